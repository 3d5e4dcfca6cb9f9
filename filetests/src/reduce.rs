//! Shrinks a Mach filetest that fails, for as long as it fails in the same way.

use crate::TestFile;
use crate::directives::directive;
use anyhow::{Context, Result};
use nilas::ir::Module;
use nilas::ir::text::{parse, print};
use std::path::{Path, PathBuf};

struct Case<'a> {
    directives: &'a [&'a str],
    module: &'a Module,
}

/// Writes the smaller test beside the original, and gives its path.
pub fn reduce(original: &Path) -> Result<PathBuf> {
    let text = crate::repeat::expand(&std::fs::read_to_string(original)?)?;
    let mut directives: Vec<&str> = text.lines().filter(|line| directive(line).is_some()).collect();
    let (module, path) = (parse(&text)?, original.with_extension("reduced.mach"));
    let symptom =
        Case { directives: &directives, module: &module }.symptom(&path).context("it does not fail")?;
    let fails = |case: Case| case.symptom(&path).as_ref() == Some(&symptom);
    for index in (0..directives.len()).rev() {
        let line = directives.remove(index);
        if !fails(Case { directives: &directives, module: &module }) {
            directives.insert(index, line);
        }
    }
    let module = nilas::reduce(module, |module| fails(Case { directives: &directives, module }));
    std::fs::write(&path, Case { directives: &directives, module: &module }.text())?;
    Ok(path)
}

impl Case<'_> {
    fn text(&self) -> String {
        format!("{}\n\n{}", self.directives.join("\n"), print(self.module))
    }

    /// How it fails, apart from the numbers.
    fn symptom(&self, path: &Path) -> Option<String> {
        let check = || {
            std::fs::write(path, self.text())?;
            TestFile::load(path)?.check()
        };
        let Ok(outcome) = std::panic::catch_unwind(std::panic::AssertUnwindSafe(check)) else {
            return Some("panic".into());
        };
        let openings: String = outcome
            .err()?
            .chain()
            .flat_map(|cause| cause.to_string().lines().next().map(String::from))
            .collect();
        Some(openings.replace(|letter: char| letter.is_ascii_hexdigit(), ""))
    }
}
