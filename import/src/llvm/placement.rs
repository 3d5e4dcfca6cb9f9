//! The words of a symbol's header that say who sees it and where it goes.

use super::Unit;
use super::cursor::{Cursor, refuse};
use super::metadata::Element;
use super::names::Name;
use super::refusals::{is_refused_metadata, refuse_attribute};
use nilas_ir::{Declaration, Linkage, Result, SymbolKind, Visibility};

/// Reads one of the words that come before a function's result or a variable's kind.
pub fn eat_qualifier(cursor: &mut Cursor, declaration: &mut Declaration) -> Result<bool> {
    cursor.address_space()?;
    let word = cursor.peek_word();
    match (word, &mut declaration.kind) {
        (b"private", _) => declaration.linkage = Linkage::Private,
        (b"internal", _) => declaration.linkage = Linkage::Local,
        (b"available_externally", _) => declaration.linkage = Linkage::Available,
        (b"linkonce" | b"weak" | b"weak_odr", _) => declaration.linkage = Linkage::Weak,
        (b"linkonce_odr", _) => declaration.linkage = Linkage::Shared,
        (b"common", _) => declaration.linkage = Linkage::Common,
        (b"extern_weak", _) => declaration.linkage = Linkage::WeakImport,
        (b"external", _) => declaration.linkage = Linkage::Import,
        (b"dso_local", _) => declaration.is_dso_local = true,
        (b"hidden", _) => declaration.visibility = Visibility::Hidden,
        (b"protected", _) => declaration.visibility = Visibility::Protected,
        (b"unnamed_addr", _) => declaration.is_mergeable = true,
        (b"externally_initialized", _) => declaration.is_kept = true,
        (b"thread_local", SymbolKind::Data(data)) => data.is_thread_local = true,
        (
            b"appending"
            | b"dso_preemptable"
            | b"default"
            | b"local_unnamed_addr"
            | b"dllimport"
            | b"dllexport",
            _,
        ) => {}
        _ => return Ok(false),
    }
    cursor.advance(word.len());
    if word == b"thread_local" && cursor.peek() == b'(' {
        cursor.expect(b'(')?;
        declaration.is_initial_exec = matches!(cursor.word(), b"initialexec" | b"localexec");
        cursor.expect(b')')?;
    }
    Ok(true)
}

impl<'a> Unit<'a> {
    /// Reads one of the clauses that say where a symbol goes, or a metadata attachment.
    pub(super) fn eat_placement(
        &self,
        cursor: &mut Cursor<'a>,
        name: Name<'a>,
        declaration: &mut Declaration,
    ) -> Result<bool> {
        let start = *cursor;
        match cursor.word() {
            b"section" => declaration.section = Some(cursor.string()?).filter(|section| !section.is_empty()),
            b"align" => declaration.align = 1 << cursor.alignment()?,
            b"comdat" => {
                let mut group = name;
                if cursor.eat(b'(') {
                    group = cursor.expect_name(b'$')?;
                    cursor.expect(b')')?;
                }
                if self.loose_groups.contains(&group) {
                    retain_companion(declaration);
                } else {
                    declaration.group =
                        Some(group.symbol_name(start.position(), crate::System::Elf)?.into_owned());
                }
            }
            b"no_sanitize_address" | b"no_sanitize_hwaddress" | b"sanitize_address_dyninit" => {}
            b"partition" | b"code_model" | b"sanitize_memtag" => return refuse_attribute(start),
            // After a declaration, a name with `=` behind it starts the next item.
            b"" if cursor.peek() == b'!' && cursor.name().is_ok() && cursor.peek() != b'=' => {
                self.attachment(start, declaration)?;
                cursor.skip_metadata()?
            }
            _ => {
                *cursor = start;
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn attachment(&self, mut cursor: Cursor<'a>, declaration: &mut Declaration) -> Result<()> {
        let position = cursor.position();
        match (cursor.name()?, &mut declaration.kind) {
            (Name::Text("associated"), _) => retain_companion(declaration),
            // The words that the callers of `-fsanitize=function` look for.
            (Name::Text("func_sanitize"), SymbolKind::Function(info)) => {
                for element in self.metadata.elements_at(cursor.position()) {
                    let Element::Int(word) = element else { break };
                    info.prefix.extend((word as u32).to_le_bytes());
                }
            }
            (Name::Text(kind), _) if is_refused_metadata(kind) => {
                return refuse(position, format_args!("`!{kind}`"));
            }
            _ => {}
        }
        Ok(())
    }
}

/// Data that the linker must keep as long as it keeps another symbol is simply always kept.
fn retain_companion(declaration: &mut Declaration) {
    declaration.is_retained |= declaration.as_data().is_some();
}
