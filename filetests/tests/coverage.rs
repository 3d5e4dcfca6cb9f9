//! Every lowering rule is used by a filetest that runs.
//!
//! Rules are counted by process, so this is a program of its own, which compiles nothing else.

use nilas_filetests::{TestFile, paths};
use rayon::prelude::*;

#[test]
fn every_lowering_rule_is_used_by_code_that_runs() -> anyhow::Result<()> {
    paths()?.par_iter().try_for_each(|path| TestFile::load(path)?.compile_what_runs())?;
    let mut unused = Vec::new();
    for (isa, rules) in [("x86_64", nilas_x86_64::rule_coverage())] {
        assert!(!rules.is_empty(), "{isa} reports no rules");
        unused.extend(rules.iter().filter(|(_, is_used)| !is_used).map(|(rule, _)| format!("{isa}: {rule}")));
    }
    assert!(unused.is_empty(), "no filetest runs these {} rules:\n{}", unused.len(), unused.join("\n"));
    Ok(())
}
