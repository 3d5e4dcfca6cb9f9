//! What a module says of itself: its target, its flags, its assembly and its attribute groups.

use super::Unit;
use super::abi::Arch;
use super::attributes::FunctionAttributes;
use super::cursor::{Cursor, fail, refuse};
use super::metadata::{Element, Elements};
use super::names::Name;
use super::outline::{ItemKind, Outline};
use super::refusals::{is_refused_flag, is_refused_metadata};
use super::types::Types;
use crate::System;
use nilas_ir::{Position, Result};

impl<'a> Unit<'a> {
    pub(super) fn read_settings(&mut self, outline: &Outline<'a>, types: &mut Types<'a>) -> Result<()> {
        for item in &outline.items {
            let mut cursor = self.start.moved_to(item.start);
            match item.kind {
                ItemKind::Setting if matches!(cursor.peek(), b'^' | b'u') => continue,
                ItemKind::Setting => self.setting(&mut cursor)?,
                ItemKind::Attributes => self.attribute_group(&mut cursor)?,
                ItemKind::NamedMetadata => self.named_metadata(&mut cursor)?,
                ItemKind::Comdat => self.comdat(&mut cursor)?,
                ItemKind::Type => {
                    types.parse(&mut { cursor })?;
                    cursor.name()?;
                    cursor.expect(b'=')?;
                    cursor.expect_word("type")?;
                    types.parse(&mut cursor)?;
                }
                ItemKind::Global | ItemKind::Function => continue,
            }
            item.expect_end(&cursor)?;
        }
        Ok(())
    }

    fn setting(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        if cursor.eat_word("module") {
            cursor.expect_word("asm")?;
            let text = cursor.string()?;
            // LLVM's assembler takes this for granted, and GNU's does not.
            let ending = if text.trim() == ".intel_syntax" { " noprefix" } else { "" };
            self.module.assembly.push(text + ending);
            return Ok(());
        }
        cursor.eat_word("target");
        let start = *cursor;
        let key = cursor.word();
        cursor.expect(b'=')?;
        let position = cursor.position();
        let text = cursor.raw_string()?;
        match key {
            b"source_filename" => {}
            b"datalayout" => {
                check_data_layout(text, position)?;
                if let Some(name) = architecture_of_layout(text) {
                    self.state_target(name, position)?;
                }
            }
            // What llvmlite writes when nobody chose a target.
            b"triple" if text.is_empty() || text.starts_with("unknown") => {}
            b"triple" => self.state_target(text, position)?,
            _ => return start.expected("`triple` or `datalayout`"),
        }
        Ok(())
    }

    /// Takes in a triple, or the architecture that a data layout stands for. The fuller one is kept.
    fn state_target(&mut self, triple: &str, position: Position) -> Result<()> {
        let arch = Arch::of_triple(triple);
        if arch.zip(self.arch).is_some_and(|(new, old)| new != old) {
            return fail(position, "the triple and the data layout are for different targets");
        }
        if self.module.triple.is_none() || triple.contains('-') {
            (self.arch, self.module.triple) = (arch, Some(triple.into()));
            self.system = System::of_triple(triple);
        }
        Ok(())
    }

    fn attribute_group(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        cursor.expect_word("attributes")?;
        let position = cursor.position();
        let name = cursor.expect_name(b'#')?;
        cursor.expect(b'=')?;
        cursor.expect(b'{')?;
        let mut attributes = FunctionAttributes::default();
        while !cursor.eat(b'}') {
            if !attributes.eat(cursor, &mut self.feature_lists)? {
                return cursor.expected("a function attribute that nilas knows");
            }
        }
        match self.attribute_groups.entry(name).replace(attributes) {
            Some(_) => fail(position, format_args!("`#{name}` is defined twice")),
            None => Ok(()),
        }
    }

    fn named_metadata(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let position = cursor.position();
        let name = cursor.name()?;
        cursor.expect(b'=')?;
        if matches!(name, Name::Text(kind) if is_refused_metadata(kind))
            && Elements::at(*cursor).next().is_some()
        {
            return refuse(position, format_args!("`!{name}`"));
        }
        if name == Name::Text("llvm.module.flags") {
            let flags = || {
                Elements::at(*cursor)
                    .filter_map(|it| if let Element::Node(flag) = it { Some(flag) } else { None })
            };
            let is_abi =
                |flag| matches!(self.metadata.elements(flag).nth(1), Some(Element::Text("target-abi")));
            // Under the one ABI that a module may name, the medium model is what reaches relative to the code.
            let code_models = if flags().any(is_abi) { &[0, 1, 3][..] } else { &[0, 1] };
            flags().try_for_each(|flag| self.module_flag(flag, code_models))?;
        }
        cursor.skip_metadata()
    }

    fn module_flag(&mut self, flag: Name<'a>, code_models: &[u64]) -> Result<()> {
        let mut elements = self.metadata.elements(flag).skip(1);
        let Some(Element::Text(key)) = elements.next() else { return Ok(()) };
        let given = elements.next();
        let value = if let Some(Element::Int(value)) = given { value } else { 0 };
        let position = self.metadata.nodes.get(flag).unwrap_or(Position::NONE);
        match key {
            "PIE Level" => self.module.is_program = value > 0,
            "SemanticInterposition" => self.module.is_interposable = value > 0,
            // Any other passes floats elsewhere.
            "target-abi" if !matches!(given, Some(Element::Text("lp64d"))) => {
                return refuse(position, "a `target-abi` other than `lp64d`");
            }
            "Code Model" if !code_models.contains(&value) => {
                return refuse(position, "a code model other than the small one");
            }
            _ if value > 0 && is_refused_flag(key) || key.starts_with("stack-protector-guard") => {
                return refuse(position, format_args!("the module flag `{key}`"));
            }
            _ => {}
        }
        Ok(())
    }

    fn comdat(&mut self, cursor: &mut Cursor<'a>) -> Result<()> {
        let name = cursor.name()?;
        cursor.expect(b'=')?;
        cursor.expect_word("comdat")?;
        let position = cursor.position();
        match cursor.word() {
            b"any" => {}
            b"nodeduplicate" => _ = self.loose_groups.insert(name),
            _ => return refuse(position, "a COMDAT of a kind other than `any` or `nodeduplicate`"),
        }
        Ok(())
    }
}

/// Accepts the layouts that the importer assumes: little-endian, 64-bit and naturally aligned.
fn check_data_layout(layout: &str, position: Position) -> Result<()> {
    for entry in layout.split('-') {
        let mut fields = entry.split(':');
        let (head, first, second) = (fields.next().unwrap_or_default(), fields.next(), fields.next());
        let is_assumed = match head.split_at_checked(1) {
            Some(("E", _)) => false,
            Some(("p", "" | "0")) => (first, second) == (Some("64"), Some("64")),
            Some(("i", "1")) => first == Some("8"),
            Some(("f", "80")) => first == Some("128"),
            Some(("i" | "f" | "v", bits)) => first == Some(bits),
            Some(("a", _)) => matches!(first, Some("0" | "8")),
            Some(("A" | "G" | "P", space)) => space == "0",
            _ => true,
        };
        if !is_assumed {
            let what = "nilas needs a little-endian, 64-bit data layout with natural alignment";
            return fail(position, format_args!("{what}, but this one says `{entry}`"));
        }
    }
    Ok(())
}

/// By an entry that only one target's layout has.
fn architecture_of_layout(layout: &str) -> Option<&'static str> {
    layout.split('-').find_map(|entry| match entry {
        "f80:128" => Some("x86_64"),
        "i16:16:32" => Some("aarch64"),
        _ => None,
    })
}
