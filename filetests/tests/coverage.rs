//! Every lowering rule is used by a filetest that runs.
//!
//! Rules are counted by process, so this is a program of its own, which compiles nothing else.

use nilas_filetests::{TestFile, arches, paths};
use rayon::prelude::*;

/// Where each rule of an ISA is, and whether it has been used.
fn coverage(arch: &str) -> Vec<(&'static str, bool)> {
    match arch {
        "x86_64" => nilas_x86_64::rule_coverage(),
        "aarch64" => nilas_aarch64::rule_coverage(),
        "riscv64" => nilas_riscv64::rule_coverage(),
        _ => panic!("add the rules of {arch} here"),
    }
}

#[test]
fn every_lowering_rule_is_used_by_code_that_runs() -> anyhow::Result<()> {
    paths()?.par_iter().try_for_each(|path| TestFile::load(path)?.compile_what_runs())?;
    let rules: Vec<_> = arches()
        .into_iter()
        .flat_map(|arch| coverage(&arch).into_iter().map(move |rule| (arch.clone(), rule)))
        .collect();
    assert!(!rules.is_empty(), "no rules are counted");
    let unused = rules.iter().filter(|(_, (_, is_used))| !is_used);
    let unused: Vec<String> = unused.map(|(arch, (rule, _))| format!("isa/{arch}/{rule}")).collect();
    assert!(unused.is_empty(), "no filetest runs these {} rules:\n{}", unused.len(), unused.join("\n"));
    Ok(())
}
