//! Source types. One gets its id when it is first mentioned, and its contents later.

use super::node::{Node, reference};
use super::{Meaning, Reader};
use crate::llvm::names::Name;
use nilas_ir::debug::{
    Derivation, Encoding, Enumerator, FieldPlace, SourceField, SourceType, SourceTypeId, TypeKind,
    VariantCase,
};

const POINTER_BYTES: u64 = 8;

impl<'a> Reader<'_, 'a> {
    pub(super) fn type_in(&mut self, node: &Node<'a>, field: &str) -> Option<SourceTypeId> {
        self.type_named(node.reference(field)?)
    }

    fn type_named(&mut self, name: Name<'a>) -> Option<SourceTypeId> {
        match self.meanings.get(name) {
            Meaning::Type(id) => Some(id),
            Meaning::Unread => {
                let id = self.source.add_type("", 0, TypeKind::Opaque);
                *self.meanings.entry(name) = Meaning::Type(id);
                self.unread_types.push((name, id));
                Some(id)
            }
            _ => None,
        }
    }

    /// The result of a subroutine type, then its parameters.
    pub(super) fn signature(&mut self, node: &Node<'a>) -> impl Iterator<Item = Option<SourceTypeId>> {
        let members = node.list(self.metadata, "types").into_iter();
        members.map(|mut member| self.type_named(reference(&mut member)?))
    }

    pub(super) fn finish_types(&mut self) {
        while let Some((name, id)) = self.unread_types.pop() {
            let Some(node) = Node::read(self.metadata, name) else { continue };
            let Some(kind) = self.kind(&node) else { continue };
            let (module, qualifiers) = self.path(&node);
            let name = Some(node.text("name")).filter(|name| !name.is_empty()).map(|name| qualifiers + &name);
            let size = match kind {
                TypeKind::Derived(Derivation::Pointer | Derivation::Reference, _) => POINTER_BYTES,
                _ => node.number("size").unwrap_or(0).div_ceil(8),
            };
            self.source.types[id] = SourceType { name: name.unwrap_or_default(), module, size, kind };
        }
    }

    fn kind(&mut self, node: &Node<'a>) -> Option<TypeKind> {
        let mut derived = |derivation| TypeKind::Derived(derivation, self.type_in(node, "baseType"));
        Some(match node.word("tag").strip_prefix(b"DW_TAG_").unwrap_or_default() {
            _ if node.kind == "DIBasicType" => {
                encoding(node.word("encoding")).map_or(TypeKind::Opaque, TypeKind::Base)
            }
            _ if node.kind == "DISubroutineType" => {
                let mut types = self.signature(node);
                TypeKind::Function { result: types.next().flatten(), params: types.flatten().collect() }
            }
            _ if node.has_flag("flags", "DIFlagFwdDecl") => TypeKind::Opaque,
            b"pointer_type" => derived(Derivation::Pointer),
            b"reference_type" | b"rvalue_reference_type" => derived(Derivation::Reference),
            b"const_type" => derived(Derivation::Const),
            b"volatile_type" => derived(Derivation::Volatile),
            b"typedef" | b"restrict_type" | b"atomic_type" | b"template_alias" => derived(Derivation::Alias),
            b"structure_type" | b"class_type" => self.structure(node),
            b"union_type" => TypeKind::Union(self.fields(&node.nodes(self.metadata, "elements"))),
            b"array_type" => {
                let counts =
                    node.nodes(self.metadata, "elements").iter().map(|range| range.number("count")).collect();
                TypeKind::Array { element: self.type_in(node, "baseType")?, counts }
            }
            b"enumeration_type" => {
                let case =
                    |it: &Node| Some(Enumerator { name: it.text("name"), value: it.integer("value")? });
                TypeKind::Enum(node.nodes(self.metadata, "elements").iter().filter_map(case).collect())
            }
            _ => TypeKind::Opaque,
        })
    }

    fn structure(&mut self, node: &Node<'a>) -> TypeKind {
        let elements = node.nodes(self.metadata, "elements");
        let Some(part) = elements.iter().find(|element| element.word("tag") == b"DW_TAG_variant_part") else {
            return TypeKind::Struct(self.fields(&elements));
        };
        let tag = part.reference("discriminator").and_then(|tag| Node::read(self.metadata, tag));
        let [tag_offset, tag_size] =
            ["offset", "size"].map(|field| tag.as_ref().and_then(|tag| tag.number(field)).unwrap_or(0) / 8);
        let members = part.nodes(self.metadata, "elements");
        let case = |member: Node<'a>| VariantCase {
            name: member.text("name"),
            tag: member.integer("extraData").map(|tag| tag as u64),
            fields: self.type_in(&member, "baseType"),
        };
        let cases = members.into_iter().map(case).collect();
        TypeKind::Variant { tag_offset, tag_size, cases }
    }

    fn fields(&mut self, elements: &[Node<'a>]) -> Vec<SourceField> {
        let field = |member: &Node<'a>| {
            let offset = member.number("offset").unwrap_or(0);
            let place = match member.word("tag") {
                _ if ["DIFlagStaticMember", "DIFlagVirtual"]
                    .iter()
                    .any(|flag| member.has_flag("flags", flag)) =>
                {
                    None
                }
                b"DW_TAG_inheritance" => Some(FieldPlace::Base(offset / 8)),
                b"DW_TAG_member" if member.has_flag("flags", "DIFlagBitField") => {
                    Some(FieldPlace::Bits { offset, width: member.number("size")? })
                }
                b"DW_TAG_member" => Some(FieldPlace::Offset(offset / 8)),
                _ => None,
            };
            Some(SourceField {
                place: place?,
                name: member.text("name"),
                ty: self.type_in(member, "baseType")?,
            })
        };
        elements.iter().filter_map(field).collect()
    }
}

fn encoding(word: &[u8]) -> Option<Encoding> {
    Some(match word.strip_prefix(b"DW_ATE_")? {
        b"signed" => Encoding::Signed,
        b"unsigned" | b"address" => Encoding::Unsigned,
        b"float" => Encoding::Float,
        b"complex_float" => Encoding::Complex,
        b"boolean" => Encoding::Bool,
        b"signed_char" => Encoding::SignedChar,
        b"unsigned_char" => Encoding::UnsignedChar,
        b"UTF" => Encoding::Unicode,
        _ => return None,
    })
}
