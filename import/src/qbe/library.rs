//! What is known of the C library's functions by name, since the text can say nothing of a callee.

use nilas_ir::{Effects, Op, Region};

const NEVER_RETURN: &[&str] = &[
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "thrd_exit",
    "pthread_exit",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__assert",
    "__assert_fail",
    "__assert_perror_fail",
    "__stack_chk_fail",
];

/// C does not reserve these names, so a program may have its own that do return.
const REPORT_ERRORS: &[&str] = &["err", "errx", "verr", "verrx"];

const ONLY_READ: &[&str] = &["memcmp", "memchr", "strlen", "strcmp", "strncmp", "strchr", "strrchr"];

/// For a function that is defined elsewhere.
pub fn effects(name: &str) -> Effects {
    let only_reads = ONLY_READ.contains(&name);
    Effects {
        never_returns: NEVER_RETURN.contains(&name),
        is_cold: REPORT_ERRORS.contains(&name),
        // Other runtimes follow C here, as in `rt.setjmp`, and a wrong guess costs only speed.
        returns_twice: name.ends_with("setjmp") || matches!(name, "vfork" | "getcontext"),
        writes: if only_reads { Region::Nothing } else { Region::Everything },
        always_returns: only_reads,
        ..Effects::default()
    }
}

/// The functions that take a destination, a source and a length, and the operations that do the same.
pub const BLOCK_FUNCTIONS: [(&str, Op); 3] =
    [("memcpy", Op::Copy), ("memmove", Op::Move), ("memset", Op::Fill)];
