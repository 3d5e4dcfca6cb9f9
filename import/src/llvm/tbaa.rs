//! Turns type-based alias metadata into alias classes.
//!
//! A scalar type is a class under its parent. A field is a class under its type, named after the
//! innermost struct that holds it: LLVM lets two accesses through structs overlap only if that struct
//! and the offset agree. What is not understood has no class, and so overlaps everything.

use super::cursor::MAX_NESTING;
use super::metadata::{Element, Metadata};
use super::names::{Name, Table};
use nilas_ir::{AliasClass, Module};
use rustc_hash::{FxHashMap, FxHashSet};
use std::rc::Rc;

/// A scalar type reads as a struct whose one field, at offset 0, is its parent.
struct TypeNode<'a> {
    name: &'a str,
    fields: Vec<Field<'a>>,
}

struct Field<'a> {
    ty: Name<'a>,
    offset: u64,
}

#[derive(PartialEq, Eq, Hash)]
struct ClassKey<'a> {
    name: &'a str,
    /// Of a field.
    offset: Option<u64>,
    parent: AliasClass,
}

struct Reader<'r, 'a> {
    metadata: &'r Metadata<'a>,
    module: &'r mut Module,
    nodes: FxHashMap<Name<'a>, Option<Rc<TypeNode<'a>>>>,
    /// By content, since two nodes that say the same are the same.
    classes: FxHashMap<ClassKey<'a>, AliasClass>,
    class_names: FxHashSet<String>,
    /// Types under different roots may overlap, so only the first root counts.
    root: Option<&'a str>,
}

/// The class of each tuple that is an access tag.
pub fn read<'a>(
    metadata: &Metadata<'a>,
    tuples: &[Name<'a>],
    module: &mut Module,
) -> Table<'a, Option<AliasClass>> {
    let class_names = module.alias_classes.values().map(|class| class.name.clone()).collect();
    let (nodes, classes) = Default::default();
    let mut reader = Reader { metadata, module, nodes, classes, class_names, root: None };
    let mut tags = Table::default();
    tags.reset(metadata.start.rest().len());
    for &tuple in tuples {
        if let Some(class) = reader.tag(tuple) {
            *tags.entry(tuple) = Some(class);
        }
    }
    tags
}

impl<'a> Reader<'_, 'a> {
    fn tag(&mut self, tag: Name<'a>) -> Option<AliasClass> {
        let mut elements = self.metadata.elements(tag);
        let Element::Node(mut outer) = elements.next()? else { return None };
        let (Element::Node(access), Element::Int(mut offset)) = (elements.next()?, elements.next()?) else {
            return None;
        };
        let scalar = self.scalar(access, 0)?;
        if outer == access {
            return Some(scalar);
        }
        for _ in 0..MAX_NESTING {
            let node = self.node(outer)?;
            let field = node.fields[..node.fields.partition_point(|field| field.offset <= offset)].last()?;
            if field.ty == access {
                let offset = (node.fields.len() > 1 || offset > 0).then_some(field.offset);
                return Some(self.class(ClassKey { name: node.name, offset, parent: scalar }));
            }
            (outer, offset) = (field.ty, offset.checked_sub(field.offset)?);
        }
        None
    }

    fn scalar(&mut self, ty: Name<'a>, depth: u32) -> Option<AliasClass> {
        let node = self.node(ty)?;
        match node.fields[..] {
            [] => (*self.root.get_or_insert(node.name) == node.name).then_some(AliasClass::ALL),
            [Field { ty, offset: 0 }] if depth < MAX_NESTING => {
                let parent = self.scalar(ty, depth + 1)?;
                Some(self.class(ClassKey { name: node.name, offset: None, parent }))
            }
            _ => None,
        }
    }

    fn node(&mut self, name: Name<'a>) -> Option<Rc<TypeNode<'a>>> {
        let read = || {
            let mut elements = self.metadata.elements(name);
            let Element::Text(name) = elements.next()? else { return None };
            let mut fields = Vec::new();
            while let Some(Element::Node(ty)) = elements.next() {
                let Element::Int(offset) = elements.next().unwrap_or(Element::Int(0)) else { return None };
                fields.push(Field { ty, offset });
            }
            Some(Rc::new(TypeNode { name, fields }))
        };
        self.nodes.entry(name).or_insert_with(read).clone()
    }

    fn class(&mut self, key: ClassKey<'a>) -> AliasClass {
        *self.classes.entry(key).or_insert_with_key(|key| {
            let stem = if key.name.is_empty() { "anonymous" } else { key.name };
            let mut name = key.offset.map_or_else(|| stem.into(), |offset| format!("{stem}.{offset}"));
            while !self.class_names.insert(name.clone()) {
                name = format!("{name}.{}", self.class_names.len());
            }
            self.module.alias_class(&name, key.parent)
        })
    }
}
