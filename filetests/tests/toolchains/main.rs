//! The output suits GNU as and clang's assembler, ld.bfd and lld, programs and shared libraries.

use anyhow::{Context, Result};
use nilas::{Language, Options, Target};
use nilas_toolchain::{Tool, Toolchain, root, work_folder};
use std::path::Path;

const EXPECTED: &str = "overflow\nrare\n84 2.5 17 8 9 1 1\n";

#[test]
fn every_assembler_and_linker_takes_the_output() -> Result<()> {
    for (&target, has_own_sections) in Target::all()
        .iter()
        .filter(|target| !target.is_apple())
        .flat_map(|target| [(target, false), (target, true)])
    {
        let (toolchain, folder) = (Toolchain::new(target.architecture()), work_folder("toolchains")?);
        let (function_sections, data_sections) = (has_own_sections, has_own_sections);
        let options =
            Options { target: Some(target), function_sections, data_sections, ..Options::default() };
        let [assembly, object, main] = ["library.s", "library.o", "program.o"].map(|name| folder.join(name));
        std::fs::write(
            &assembly,
            nilas::compile_text(include_str!("library.mach"), Language::Mach, &options)?,
        )?;
        toolchain
            .gcc()
            .arg("-c")
            .arg(root().join("filetests/tests/toolchains/program.c"))
            .writing(&main)
            .run()?;

        for assembler in [toolchain.gcc(), toolchain.clang()] {
            let assembler = assembler.arg("-c").arg(&assembly).writing(&object);
            assembler.run_silently()?;
            for linker in [toolchain.gcc(), toolchain.gcc_with_lld()] {
                let linker = linker.args(["-Wl,--gc-sections", "-Wl,-z,text"]);
                link_in_every_way(&toolchain, &linker, [&main, &object])
                    .with_context(|| assembler.to_string())?;
            }
        }
    }
    Ok(())
}

fn link_in_every_way(toolchain: &Toolchain, linker: &Tool, [main, object]: [&Path; 2]) -> Result<()> {
    let (library, program) = (object.with_extension("so"), main.with_extension(""));
    linker.clone().arg("-shared").arg(object).writing(&library).run_silently()?;
    for (kind, code) in [("-pie", object), ("-no-pie", object), ("-static", object), ("-pie", &library)] {
        let link = linker.clone().arg(kind).args([main, code]).writing(&program);
        link.run_silently()?;
        assert_eq!(String::from_utf8(toolchain.program(&program).run()?)?, EXPECTED, "{link}");
    }
    Ok(())
}
