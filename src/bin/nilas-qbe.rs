//! The `nilas` command, for builds that run `qbe`: it reads only QBE's IL, by default from standard input.

#[path = "nilas/main.rs"]
mod command;

fn main() -> std::process::ExitCode {
    command::main()
}
