//! The tests that look at text: a printed module, an error, assembly, or what a debugger says.

use crate::compiler::{Source, reread};
use crate::debugger::{Debuggee, with_line_numbers};
use crate::directives::{Kind, Placement, Test};
use crate::file::TestFile;
use anyhow::{Context, Result, bail, ensure};
use nilas::ir::text::print;
use nilas_toolchain::Toolchain;
use object::{Object, ObjectSection, ObjectSymbol};
use std::path::Path;

/// `index` is the test's place in its file.
pub fn check(file: &TestFile, test: &Test, index: usize) -> Result<()> {
    let has_checks = test.has_snapshot || !test.patterns.is_empty() || !test.placements.is_empty();
    let builds = test.builds(&file.arches(), &[2]);
    for build in &builds[..if matches!(test.kind, Kind::Compile | Kind::Debug(_)) { builds.len() } else { 1 }]
    {
        let source = &file.sources(&build.arch, &[test.clang_level.unwrap_or(2)])?[0];
        let (text, command) = match &test.kind {
            Kind::Print => (printed(source)?, source.print_command(&[])),
            Kind::Passes(passes) => {
                ensure!(
                    has_checks || !file.run_builds().is_empty(),
                    "nothing checks the result of the passes"
                );
                (print(&source.after_passes(passes)?), source.print_command(passes))
            }
            Kind::Error => {
                ensure!(has_checks, "nothing checks the message");
                let error = source
                    .try_compile(build)
                    .err()
                    .with_context(|| format!("`{}` succeeds", source.command(build)))?;
                (error.render(&TestFile::name(&file.path), &source.text), source.command(build))
            }
            Kind::Debug(debugger) => {
                ensure!(has_checks, "nothing checks what the debugger prints");
                let stem = file.folder.join(format!("debug{index}-{}", build.arch));
                let debuggee = Debuggee::build(source, build, &stem, &file.directives.link_flags)?;
                let text = std::fs::read_to_string(&file.path)?;
                let commands = test.commands.iter().map(|command| with_line_numbers(command, &text));
                (
                    debuggee.debug(*debugger, &commands.collect::<Result<Vec<_>>>()?)?,
                    source.command(build) + " -g",
                )
            }
            Kind::Compile | Kind::Run => {
                let assembly = file.write_assembly(source, build)?;
                let object = assembly.with_extension("o");
                Toolchain::new(&build.arch).gcc().arg("-c").arg(&assembly).writing(&object).run_silently()?;
                check_placements(&object, &test.placements).with_context(|| source.command(build))?;
                (std::fs::read_to_string(assembly)?, source.command(build))
            }
        };
        test.same_loops.iter().try_for_each(|loops| loops.check(&text)).with_context(|| command.clone())?;
        check_patterns(&text, &test.patterns).with_context(|| command)?;
        if test.has_snapshot {
            let arch = (test.kind == Kind::Compile && test.arch.is_none()).then_some(&*build.arch);
            check_snapshot(file, index, arch, &text);
        }
    }
    Ok(())
}

fn printed(source: &Source) -> Result<String> {
    let module = source.read()?;
    let (first, second) = (print(&module), print(&reread(&module)?));
    ensure!(first == second, "it prints as\n{first}\nbut once that is read back, as\n{second}");
    Ok(first)
}

fn check_patterns(text: &str, patterns: &[String]) -> Result<()> {
    let mut builder = filecheck::CheckerBuilder::new();
    for pattern in patterns {
        builder
            .directive(&escape_immediates(&squeeze(pattern)))
            .with_context(|| format!("in `{pattern}`"))?;
    }
    let text: String = text.lines().map(|line| squeeze(line) + "\n").collect();
    let (is_match, explanation) = builder.finish().explain(&text, filecheck::NO_VARIABLES)?;
    ensure!(is_match, "the output does not match:\n{explanation}");
    Ok(())
}

fn squeeze(line: &str) -> String {
    line.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Doubles each lone `$` that starts a number, so that `addq $1, %rax` needs no escape.
fn escape_immediates(pattern: &str) -> String {
    let escape = |part: &str| {
        let starts_number =
            |index: usize| part[index + 1..].starts_with(|c: char| c == '-' || c.is_ascii_digit());
        let repeats =
            |(index, c)| std::iter::repeat_n(c, if c == '$' && starts_number(index) { 2 } else { 1 });
        part.char_indices().flat_map(repeats).collect::<String>()
    };
    pattern.split("$$").map(escape).collect::<Vec<_>>().join("$$")
}

/// A file's first snapshot is `NAME.snap`, and its second `NAME-2.snap`.
fn check_snapshot(file: &TestFile, index: usize, arch: Option<&str>, text: &str) {
    let number = file.directives.tests[..=index].iter().filter(|test| test.has_snapshot).count();
    let mut parts = vec![file.path.file_stem().unwrap_or_default().to_string_lossy().into_owned()];
    parts.extend((number > 1).then(|| number.to_string()).into_iter().chain(arch.map(String::from)));
    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(file.path.parent().expect("a file is in a folder"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    settings.bind(|| insta::assert_snapshot!(parts.join("-"), text));
}

fn check_placements(object: &Path, placements: &[Placement]) -> Result<()> {
    let bytes = std::fs::read(object)?;
    let object = object::File::parse(&*bytes)?;
    for Placement { symbol, section } in placements {
        let Some(index) = object.symbol_by_name(symbol).and_then(|symbol| symbol.section_index()) else {
            bail!("the object does not define `{symbol}`");
        };
        let found = object.section_by_index(index)?.name()?.to_string();
        ensure!(found == *section, "`{symbol}` is in {found}, not in {section}");
    }
    Ok(())
}
