//! No part of xtask: the program that `install.rs` builds against a nilas that has only the host's target.

use nilas::ir::{FunctionBuilder, Linkage, Module, Signature, Type};
use nilas::{Language, Options, Result, Target};
use std::num::NonZeroUsize;

fn main() -> Result<()> {
    let foreign = if cfg!(target_arch = "x86_64") { "aarch64" } else { "x86_64" };
    let for_foreign = format!("target \"{foreign}-unknown-linux-gnu\"");
    for (feature, error) in [
        (foreign, foreign.parse::<Target>().err()),
        (foreign, nilas::compile_text(&for_foreign, Language::Mach, &Options::default()).err()),
        ("llvm", nilas::read("", Language::Llvm).err()),
        ("qbe", nilas::read("", Language::Qbe).err()),
    ] {
        let error = error.expect("it was left out");
        assert!(error.message().contains(&format!("the feature `{feature}`")), "{error}");
    }

    let mut module = Module::default();
    let mut signature = Signature::new(&[], &[Type::I32]);
    let main = module.declare_function("main", signature.clone(), Linkage::Export)?;
    signature.params.push(Type::PTR.into());
    let puts = module.import_function("puts", signature)?;
    let mut builder = FunctionBuilder::new(&mut module, main);
    let (text, status) = (builder.string("built"), builder.int(Type::I32, 0));
    builder.call(puts, &[text]);
    builder.ret(&[status]);
    builder.define()?;
    print!("{}", nilas::with_threads(NonZeroUsize::MIN, || nilas::compile(module, &Options::default()))?);
    Ok(())
}
