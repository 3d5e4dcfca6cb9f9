//! One filetest: its text, its companions, and the folder for what it makes.

use crate::compiler::{Build, Source, arches};
use crate::directives::{Directives, Kind, Test};
use crate::repeat::expand;
use crate::{output, run};
use anyhow::{Context, Result, ensure};
use nilas_toolchain::{NO_VECTORS, Toolchain, root, work_folder};
use std::fs;
use std::path::{Path, PathBuf};

/// The levels at which code is run, and at which clang compiles C.
pub(crate) const RUN_LEVELS: [u8; 2] = [0, 2];

pub struct TestFile {
    pub(crate) path: PathBuf,
    pub(crate) folder: PathBuf,
    pub(crate) directives: Directives,
    pub(crate) peer: Option<PathBuf>,
    /// With its loops expanded.
    pub(crate) source: Source,
}

/// Every filetest of the repository.
pub fn paths() -> Result<Vec<PathBuf>> {
    let folder = glob::Pattern::escape(&root().join("filetests").to_string_lossy());
    let mut paths = glob::glob(&format!("{folder}/*/**/*.*"))?.collect::<Result<Vec<_>, _>>()?;
    paths.retain(|path| {
        let name = path.to_string_lossy();
        let is_test = [".mach", ".ll", ".ssa", ".c"].iter().any(|end| name.ends_with(end))
            && !name.ends_with(".peer.c");
        is_test && !["src", "tests"].iter().any(|code| path.starts_with(root().join("filetests").join(code)))
    });
    Ok(paths)
}

impl TestFile {
    /// What a test is called, and where under `target/filetests/` it works.
    pub fn name(path: &Path) -> String {
        let bases = [root().join("filetests"), work_folder("").unwrap_or_default(), root().to_path_buf()];
        let short = bases.iter().find_map(|base| path.strip_prefix(base).ok());
        short.unwrap_or(path).to_string_lossy().trim_start_matches('/').to_string()
    }

    pub fn load(path: &Path) -> Result<TestFile> {
        let written = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
        let folder = work_folder(Path::new("filetests").join(TestFile::name(path)))?;
        let mut source = Source { path: path.to_path_buf(), text: expand(&written)? };
        if source.text != written {
            source.path = folder.join("expanded").with_extension(path.extension().unwrap_or_default());
            fs::write(&source.path, &source.text)?;
        }

        let companion = |extension| Some(path.with_extension(extension)).filter(|path| path.exists());
        let (mut directives, peer) = (Directives::parse(&source.text)?, companion("peer.c"));
        if let Some(output) = companion("out") {
            directives.stdout = Some(fs::read(output)?);
        }
        if (directives.stdout.is_some() || peer.is_some())
            && !directives.tests.iter().any(|test| test.kind == Kind::Run)
        {
            directives.tests.push(Test::default());
        }
        directives.is_native |= peer.is_some() || source.is_c();
        directives.needs_elf |= source.stated_arch().is_some();
        directives.only = directives.only.or_else(|| source.stated_arch());
        Ok(TestFile { path: path.to_path_buf(), folder, directives, peer, source })
    }

    /// Does all that the file asks for.
    pub fn check(&self) -> Result<()> {
        let Directives { tests, calls, .. } = &self.directives;
        ensure!(
            !tests.is_empty() || !calls.is_empty(),
            "it has no `test:` and no `run:`, so it checks nothing"
        );
        for (index, test) in tests.iter().enumerate().filter(|(_, test)| test.kind != Kind::Run) {
            output::check(self, test, index)?;
        }
        run::check(self)
    }

    /// Compiles the Mach or LLVM IR that [`TestFile::check`] runs, and no more.
    pub fn compile_what_runs(&self) -> Result<()> {
        for build in self.run_builds().iter().filter(|_| !self.source.is_c()) {
            self.source.compile(build)?;
        }
        Ok(())
    }

    /// Deletes what the test made.
    pub fn clean(self) -> Result<()> {
        Ok(fs::remove_dir_all(self.folder)?)
    }

    pub(crate) fn arches(&self) -> Vec<String> {
        self.directives.only.as_ref().map_or_else(arches, |only| only.split(' ').map(String::from).collect())
    }

    pub(crate) fn run_builds(&self) -> Vec<Build> {
        let implied = Test::default();
        let mut tests: Vec<&Test> =
            self.directives.tests.iter().filter(|test| test.kind == Kind::Run).collect();
        if tests.is_empty() && !self.directives.calls.is_empty() {
            tests.push(&implied);
        }
        tests.iter().flat_map(|test| test.builds(&self.arches(), &RUN_LEVELS)).collect()
    }

    /// What nilas reads: the file itself, or for C what clang makes of it at each of these levels.
    pub(crate) fn sources(&self, arch: &str, clang_levels: &[u8]) -> Result<Vec<Source>> {
        if !self.source.is_c() {
            return Ok(vec![self.source.clone()]);
        }
        let translate = |level| {
            let path = self.folder.join(format!("{arch}-clang-O{level}.ll"));
            let clang = Toolchain::new(arch).clang().arg(format!("-O{level}")).args(NO_VECTORS);
            clang
                .args(["-g", "-fPIE", "-w", "-S", "-emit-llvm"])
                .arg(&self.source.path)
                .writing(&path)
                .run()?;
            Ok(Source { text: fs::read_to_string(&path)?, path })
        };
        clang_levels.iter().map(translate).collect()
    }

    /// Compiles a source, and writes the assembly to the test's folder.
    pub(crate) fn write_assembly(&self, source: &Source, build: &Build) -> Result<PathBuf> {
        let stem = source.path.file_stem().unwrap_or_default().to_string_lossy();
        let path = self.folder.join(format!("{stem}-{}-O{}.s", build.arch, build.level));
        fs::write(&path, source.compile(build)?)?;
        Ok(path)
    }
}
