//! Files, scopes and variables.

use super::node::Node;
use super::{Meaning, Reader};
use crate::llvm::names::Name;
use nilas_ir::Symbol;
use nilas_ir::debug::{FileId, Language, Line, Provenance, Scope, ScopeId, ScopeKind, SourceFile, Static};
use std::path::Path;

/// How many classes and namespaces deep a name may be qualified.
const MAX_QUALIFIERS: usize = 64;

impl<'a> Reader<'_, 'a> {
    /// Takes the module's language and own file from this node, if it is a unit.
    pub(super) fn compile_unit(&mut self, name: Name<'a>) -> Option<FileId> {
        let node = Node::read(self.metadata, name).filter(|node| node.kind == "DICompileUnit")?;
        let is_c =
            |language: &[u8]| language.first() == Some(&b'C') && language[1..].iter().all(u8::is_ascii_digit);
        let language = node.word("language").strip_prefix(b"DW_LANG_");
        if language.or(node.word("sourceLanguageName").strip_prefix(b"DW_LNAME_")).is_some_and(is_c) {
            self.source.language = Language::C;
        }
        self.file(&node)
    }

    pub(super) fn root(&mut self, name: Name<'a>) {
        if !matches!(self.meanings.get(name), Meaning::Unread) {
            return;
        }
        match Node::read(self.metadata, name) {
            Some(node) if node.kind == "DILocalVariable" => {
                let scope = node.reference("scope").and_then(|scope| self.local_scope(scope));
                if let Some(variable) = scope.and_then(|scope| self.provenance(&node, Some(scope))) {
                    *self.meanings.entry(name) = Meaning::Variable(self.source.variables.push(variable));
                }
            }
            Some(node) => drop(self.read_local_scope(name, node)),
            None => {}
        }
    }

    pub(super) fn function(&mut self, name: Name<'a>) -> Option<ScopeId> {
        self.local_scope(name).filter(|&scope| self.source.scopes[scope].kind != ScopeKind::Block)
    }

    pub(super) fn global(&mut self, name: Name<'a>, symbol: Symbol) -> Option<()> {
        let pair = Node::read(self.metadata, name)?;
        // Any other expression says that the symbol holds only a part or a function of the variable.
        pair.field("expr").is_none_or(|expr| expr.rest().starts_with(b"!DIExpression()")).then_some(())?;
        let node = Node::read(self.metadata, pair.reference("var")?)?;
        let scope = node.reference("scope").and_then(|scope| self.local_scope(scope));
        let (module, qualifiers) = self.path(&node);
        let mut variable = self.provenance(&node, scope.or(module))?;
        variable.name.insert_str(0, &qualifiers);
        let variable = self.source.variables.push(variable);
        self.source.statics.push(Static { variable, symbol });
        Some(())
    }

    fn provenance(&mut self, node: &Node<'a>, scope: Option<ScopeId>) -> Option<Provenance> {
        let name = node.text("name");
        let parameter = node.number("arg").and_then(|number| u16::try_from(number).ok());
        (!name.is_empty() || parameter.is_some()).then_some(())?;
        let ty = self.type_in(node, "type")?;
        Some(Provenance { name, ty, scope, line: self.line(node), parameter, stamp: None })
    }

    fn file(&mut self, owner: &Node<'a>) -> Option<FileId> {
        let name = owner.reference("file")?;
        if let Meaning::File(file) = self.meanings.get(name) {
            return Some(file);
        }
        let node = Node::read(self.metadata, name).filter(|node| node.kind == "DIFile")?;
        let file = SourceFile { path: node.text("filename"), directory: node.text("directory") };
        let whole = Path::new(&file.directory).join(&file.path);
        let file = *self.files.entry(whole).or_insert_with(|| self.source.files.push(file));
        *self.meanings.entry(name) = Meaning::File(file);
        Some(file)
    }

    fn line(&mut self, node: &Node<'a>) -> Option<Line> {
        let [number, column] = ["line", "column"].map(|field| node.number(field).unwrap_or(0) as u32);
        Some(Line { file: self.file(node)?, number, column })
    }

    /// The function or block that a node stands for.
    fn local_scope(&mut self, name: Name<'a>) -> Option<ScopeId> {
        match self.meanings.get(name) {
            Meaning::Scope(scope, _) => Some(scope),
            Meaning::Unread => self.read_local_scope(name, Node::read(self.metadata, name)?),
            _ => None,
        }
    }

    /// Reads the blocks around a node first, from the outermost in.
    fn read_local_scope(&mut self, mut name: Name<'a>, mut node: Node<'a>) -> Option<ScopeId> {
        let mut blocks = Vec::new();
        let (mut scope, mut file) = loop {
            if node.kind == "DISubprogram" {
                break self.subprogram(name, &node)?;
            }
            node.kind.starts_with("DILexicalBlock").then_some(())?;
            // This also ends a cycle.
            *self.meanings.entry(name) = Meaning::Nothing;
            blocks.push((name, (node.kind == "DILexicalBlock", self.line(&node))));
            name = node.reference("scope")?;
            match self.meanings.get(name) {
                Meaning::Scope(scope, file) => break (scope, file),
                Meaning::Unread => node = Node::read(self.metadata, name)?,
                _ => return None,
            }
        };
        for (name, (is_block, line)) in blocks.into_iter().rev() {
            if is_block {
                let block = Scope { kind: ScopeKind::Block, name: String::new(), parent: Some(scope), line };
                scope = self.source.scopes.push(block);
            }
            file = line.map_or(file, |line| line.file);
            *self.meanings.entry(name) = Meaning::Scope(scope, file);
        }
        Some(scope)
    }

    fn subprogram(&mut self, name: Name<'a>, node: &Node<'a>) -> Option<(ScopeId, FileId)> {
        *self.meanings.entry(name) = Meaning::Nothing;
        (node.has_flag("spFlags", "DISPFlagDefinition") || node.word("isDefinition") == b"true")
            .then_some(())?;
        let line = self.line(node)?;
        let signature = node.reference("type").and_then(|ty| Node::read(self.metadata, ty));
        let result = signature.and_then(|signature| self.signature(&signature).next()).flatten();
        let (parent, qualifiers) = self.path(node);
        let (kind, own_name) = (ScopeKind::Function { result }, qualifiers + &node.text("name"));
        let scope = self.source.scopes.push(Scope { kind, name: own_name, parent, line: Some(line) });
        *self.meanings.entry(name) = Meaning::Scope(scope, line.file);
        Some((scope, line.file))
    }

    /// The namespace that a node is in, and the classes between the two, as in `Outer::Inner::`.
    pub(super) fn path(&mut self, node: &Node<'a>) -> (Option<ScopeId>, String) {
        let (mut module, mut qualifiers) = (None, String::new());
        if self.source.language == Language::C {
            return (module, qualifiers);
        }
        let outer = |node: &Node<'a>| {
            let outer = Node::read(self.metadata, node.reference("scope")?)?;
            matches!(outer.kind, "DINamespace" | "DIModule" | "DICompositeType").then_some(outer)
        };
        let path: Vec<_> = std::iter::successors(outer(node), outer).take(MAX_QUALIFIERS).collect();
        for step in path.iter().rev() {
            if step.kind == "DICompositeType" {
                qualifiers += &(step.text("name") + "::");
            } else {
                let known = self.modules.entry((module, step.raw_text("name")));
                module = Some(*known.or_insert_with(|| self.source.add_module(step.text("name"), module)));
            }
        }
        (module, qualifiers)
    }
}
