//! Compiles the lowering rules against the instruction table.

#![allow(dead_code)]

#[path = "src/insts.rs"]
mod insts;
#[path = "src/regs.rs"]
mod regs;

fn main() {
    let rules = nilas_isle::Rules::lowering(insts::ROWS).with_flags().with_vectors();
    let files = ["operands", "lower", "flags", "floats", "memory", "vectors"];
    files.iter().fold(rules, |rules, name| rules.file(&format!("src/{name}.isle"))).compile();
}
