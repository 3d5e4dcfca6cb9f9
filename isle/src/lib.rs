//! Compiles the ISLE rules of nilas at build time.
//!
//! A `build.rs` calls [`Rules::compile`], and its crate includes `$OUT_DIR/rules.rs` in a module whose
//! parent names the context and every type that the rules declare. Each term with rules becomes
//! `constructor_TERM(&mut context, ..)`. A term that is only declared is a method of the context, or of
//! what it dereferences to, as is an `extern` extractor. The context has `fn function(&self) ->
//! &Function`, through which the patterns of `prelude.isle` and of Mach's operations read.
//!
//! Where the including crate has the feature `rule-coverage`, `rule_coverage()` gives each rule's place,
//! and whether it has fired in this process.

mod coverage;
mod instructions;
mod operations;
mod provenance;

use cranelift_isle::ast::{Def, Extern, Pattern};
use cranelift_isle::codegen::CodegenOptions;
use cranelift_isle::error::Errors;
use cranelift_isle::files::Files;
use cranelift_isle::lexer::Lexer;
use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

/// The sources of one set of rules.
pub struct Rules {
    context: String,
    sources: Vec<(String, String)>,
    rust: String,
}

impl Rules {
    /// Starts with the prelude. `context` is a type of the including crate, such as `Selector<'_>`.
    pub fn new(context: &str) -> Rules {
        let rust = include_str!("prelude.rs.in").replace("CONTEXT", context) + &operations::rust();
        Rules { context: context.into(), sources: Vec::new(), rust }
            .text("isle/src/prelude.isle", include_str!("prelude.isle"))
            .text("operations", &operations::isle())
    }

    /// Starts the rules that select an ISA's instructions: the shared ones, and a constructor for each row
    /// of the table. The crate has a `Selector<'a>` with a field `lowering`, and
    /// the table in `insts`. The output implements `nilas_lower::Select`, and has each row's `TEMPLATES`.
    pub fn lowering(rows: &[nilas_isa::Row]) -> Rules {
        Rules::new("Selector<'_>")
            .text("isle/src/lowering.isle", include_str!("lowering.isle"))
            .text("isle/src/selection.isle", include_str!("selection.isle"))
            .text("instructions", &instructions::isle(rows))
            .rust(include_str!("lowering.rs.in"))
            .rust(&instructions::rust(rows))
    }

    /// Adds the rules for an ISA that has flags, in a type `Cond`.
    pub fn with_flags(self) -> Rules {
        self.text("isle/src/flag_machines.isle", include_str!("flag_machines.isle"))
    }

    /// Adds the rules for an ISA where only loads and stores reach memory. It has no `f80`.
    pub fn load_store(self) -> Rules {
        self.text("isle/src/load_store.isle", include_str!("load_store.isle")).rust(
            "fn constructor_push_float_result(_: &mut Selector, _: Value) -> Option<()> { None }
             fn constructor_pop_float_result(_: &mut Selector) -> Option<VReg> { None }",
        )
    }

    /// Adds what the rules for vectors share, for an ISA that has them.
    pub fn with_vectors(self) -> Rules {
        self.text("isle/src/vectors.isle", include_str!("vectors.isle"))
    }

    /// Adds a file, by its path from the crate's root.
    pub fn file(self, path: &str) -> Rules {
        println!("cargo::rerun-if-changed={path}");
        let text = std::fs::read_to_string(path).unwrap_or_else(|error| panic!("{path}: {error}"));
        self.text(path, &text)
    }

    /// Adds ISLE text, under the name that errors and coverage give it.
    pub fn text(mut self, name: &str, text: &str) -> Rules {
        self.sources.push((name.into(), text.into()));
        self
    }

    /// Adds Rust items to the output.
    pub fn rust(mut self, items: &str) -> Rules {
        self.rust += items;
        self
    }

    /// Writes `$OUT_DIR/rules.rs`, or fails the build with ISLE's messages.
    pub fn compile(self) {
        println!("cargo::rustc-check-cfg=cfg(feature, values(\"rule-coverage\"))");
        let code = self.generate().unwrap_or_else(|errors| panic!("{errors}"));
        let folder = std::env::var_os("OUT_DIR").expect("a build script has an OUT_DIR");
        std::fs::write(Path::new(&folder).join("rules.rs"), code).expect("OUT_DIR is writable");
    }

    fn generate(mut self) -> Result<String, Errors> {
        let externs = implied_externs(&self.parse()?);
        self = self.text("implied externs", &externs);
        let options = CodegenOptions { exclude_global_allow_pragmas: true, ..CodegenOptions::default() };
        let code = cranelift_isle::compile::compile(self.files(), &self.parse()?, &options)?;
        let code = provenance::instrument(&call_methods(&code, &self.context), &self.sources);
        Ok(coverage::instrument(&code) + &self.rust)
    }

    fn files(&self) -> Arc<Files> {
        Arc::new(Files::from_names_and_contents(self.sources.iter().cloned()))
    }

    fn parse(&self) -> Result<Vec<Def>, Errors> {
        let mut defs = Vec::new();
        for (index, (_, text)) in self.sources.iter().enumerate() {
            let parsed = Lexer::new(index, text).and_then(cranelift_isle::parser::parse);
            defs.extend(parsed.map_err(|error| Errors::new(vec![error], self.files()))?);
        }
        Ok(defs)
    }
}

/// Makes an external constructor of each term that is declared and not defined.
fn implied_externs(defs: &[Def]) -> String {
    let defined: HashSet<&str> = defs.iter().filter_map(defined_term).collect();
    defs.iter()
        .filter_map(|def| if let Def::Decl(decl) = def { Some(decl.term.0.as_str()) } else { None })
        .filter(|term| !defined.contains(term))
        .map(|term| format!("(extern constructor {term} {term})\n"))
        .collect()
}

fn defined_term(def: &Def) -> Option<&str> {
    match def {
        Def::Rule(rule) => match &rule.pattern {
            Pattern::Term { sym, .. } => Some(&sym.0),
            _ => None,
        },
        Def::Extractor(extractor) => Some(&extractor.term.0),
        Def::Extern(Extern::Constructor { term, .. } | Extern::Extractor { term, .. }) => Some(&term.0),
        _ => None,
    }
}

/// Replaces ISLE's `Context` trait with method calls on one type, so that nothing needs forwarding.
fn call_methods(code: &str, context: &str) -> String {
    let mut output = String::from("extern crate alloc;\n");
    let mut lines = code.lines();
    while let Some(line) = lines.next() {
        if line == "pub trait Context {" {
            output += "trait Context {}\n";
            lines.find(|&line| line == "}");
            continue;
        }
        let method_call = line.split_once("C::").and_then(|(before, call)| {
            let (name, args) = call.split_once("(ctx")?;
            Some(format!("{before}ctx.{name}({}", args.trim_start_matches(", ")))
        });
        output += &match method_call {
            Some(line) => line,
            None if line.starts_with("pub fn constructor_") => line.replace("<C: Context>", ""),
            None if line == "    ctx: &mut C," => format!("    ctx: &mut {context},"),
            None => line.into(),
        };
        output.push('\n');
    }
    output
}

#[cfg(test)]
mod tests {
    use super::Rules;

    #[test]
    fn a_declared_term_is_a_method_and_a_rule_knows_its_line() {
        let rules = "(decl twice (Value) Value)\n(decl partial fold (Value) Value)\n\
                     (rule (fold (add $I32 x x)) (twice x))";
        let code = Rules::new("Folder").text("fold.isle", rules).generate().unwrap();
        assert!(code.contains("ctx.twice(v"));
        assert!(code.contains("pub fn constructor_fold(\n    ctx: &mut Folder,"));
        assert!(code.contains("\"fold.isle:3\""));
    }
}
