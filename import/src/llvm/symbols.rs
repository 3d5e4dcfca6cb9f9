//! The headers of functions, variables, aliases and ifuncs.
//!
//! All are declared before any initialiser is read, since one may mention any symbol.

use super::Unit;
use super::abi::{Passed, Prototype};
use super::attributes::{FramePointer, FunctionAttributes};
use super::body::{define_jump_setter, library_function, resumer};
use super::cursor::{Cursor, fail, refuse, show};
use super::data::DataReader;
use super::names::Name;
use super::outline::{Item, ItemKind, Outline};
use super::placement::eat_qualifier;
use super::refusals::refuse_attribute;
use super::types::{Shape, Ty, Types};
use nilas_ir::{
    Data, Declaration, Function, FunctionInfo, Linkage, Module, Position, Result, Symbol, SymbolKind,
};
use rustc_hash::FxHashSet;

/// A function whose body is still to be read.
pub struct Definition<'a> {
    pub symbol: Symbol,
    pub prototype: Prototype<'a>,
    pub attributes: FunctionAttributes,
    /// Where its personality is named.
    pub personality: Option<Position>,
    /// Of the opening brace.
    pub start: Position,
    pub item: Item,
}

/// A variable, alias or ifunc that has been read up to its value.
struct Global<'a> {
    name: Name<'a>,
    /// `None` for the lists that LLVM reserves.
    symbol: Option<Symbol>,
    ty: Ty,
    rest: Cursor<'a>,
    item: Item,
}

struct Reader<'r, 'a> {
    unit: &'r mut Unit<'a>,
    types: &'r mut Types<'a>,
    definitions: Vec<Definition<'a>>,
    globals: Vec<Global<'a>>,
    verbatim: FxHashSet<Symbol>,
    /// The library functions that the declared intrinsics become calls of.
    wanted: Vec<(String, FunctionInfo)>,
    wants_jump_setter: bool,
}

impl Definition<'_> {
    pub fn complete(&self, module: &mut Module, body: Function) -> Result<()> {
        if let SymbolKind::Function(info) = &mut module[self.symbol].kind {
            info.keeps_frame_pointer |=
                self.attributes.frame_pointer == FramePointer::UnlessLeaf && !body.calls.is_empty();
        }
        module.define_function(self.symbol, body)
    }
}

impl<'a> Unit<'a> {
    pub(super) fn read_symbols(
        &mut self,
        outline: &Outline<'a>,
        types: &mut Types<'a>,
    ) -> Result<Vec<Definition<'a>>> {
        let (definitions, globals, verbatim, wanted, wants_jump_setter) = Default::default();
        let mut reader =
            Reader { unit: self, types, definitions, globals, verbatim, wanted, wants_jump_setter };
        for &item in &outline.items {
            match item.kind {
                ItemKind::Global => reader.global_header(item)?,
                ItemKind::Function => reader.function(item)?,
                _ => {}
            }
        }
        reader.wanted.extend(reader.definitions.iter().any(|it| it.personality.is_some()).then(resumer));
        for (name, info) in std::mem::take(&mut reader.wanted) {
            reader.unit.module.declare(name, Declaration::new(SymbolKind::Function(info), Linkage::Import));
        }
        if reader.wants_jump_setter {
            define_jump_setter(&mut reader.unit.module)?;
        }

        for global in std::mem::take(&mut reader.globals) {
            reader.global_rest(global)?;
        }
        reader.shorten_aliases()?;
        reader.personalities()?;
        Ok(reader.definitions)
    }
}

impl<'a> Reader<'_, 'a> {
    fn declare(&mut self, name: Name<'a>, declaration: Declaration) -> Result<Option<Symbol>> {
        let (module, position) = (&mut self.unit.module, declaration.position);
        let text = name.symbol_name(position, self.unit.system)?;
        let symbol = match module.find(&text) {
            None => module.declare(text, declaration),
            Some(old) if !name.is_verbatim() && !self.verbatim.contains(&old) => {
                return fail(position, format_args!("`@{name}` is declared twice"));
            }
            Some(_) if !declaration.linkage.is_defined() => None,
            Some(old) if matches!(module[old].linkage, Linkage::Import | Linkage::WeakImport) => {
                module[old] = declaration;
                self.globals.retain(|global| global.symbol != Some(old));
                self.unit.prototypes.remove(&old);
                Some(old)
            }
            Some(_) => return fail(position, format_args!("`{text}` is defined twice")),
        };
        self.verbatim.extend(symbol.filter(|_| name.is_verbatim()));
        Ok(symbol)
    }

    fn global_header(&mut self, item: Item) -> Result<()> {
        let mut cursor = self.unit.start.moved_to(item.start);
        let name = cursor.name()?;
        cursor.expect(b'=')?;
        let mut declaration = Declaration::new(SymbolKind::Data(Data::default()), Linkage::Export);
        declaration.position = item.start;
        while eat_qualifier(&mut cursor, &mut declaration)? {}
        let (start, unknown) = (cursor, Symbol::from_u32(0));
        match (cursor.word(), &mut declaration.kind) {
            (b"global", _) => {}
            // So far only `externally_initialized` keeps it, and then its contents are not the text's.
            (b"constant", SymbolKind::Data(data)) => data.is_constant = !declaration.is_kept,
            (b"alias", kind) => *kind = SymbolKind::Alias { target: unknown, offset: 0 },
            (b"ifunc", kind) => *kind = SymbolKind::Resolved { resolver: unknown },
            _ => return start.expected("`global`, `constant`, `alias` or `ifunc`"),
        }
        let ty = self.types.parse(&mut cursor)?;
        if name.reserved().is_some() {
            self.globals.push(Global { name, symbol: None, ty, rest: cursor, item });
        } else if let symbol @ Some(_) = self.declare(name, declaration)? {
            self.globals.push(Global { name, symbol, ty, rest: cursor, item });
        }
        Ok(())
    }

    fn global_rest(&mut self, global: Global<'a>) -> Result<()> {
        let Global { name, ty, rest, item, .. } = global;
        let mut reader = DataReader::new(self.unit, self.types, rest);
        let Some(symbol) = global.symbol else {
            let pieces = reader.initialiser(ty)?;
            return self.unit.reserved_list(name, &pieces, item.start);
        };
        let mut declaration = self.unit.module[symbol].clone();
        let is_import = matches!(declaration.linkage, Linkage::Import | Linkage::WeakImport);
        match &mut declaration.kind {
            SymbolKind::Data(data) if !is_import => data.pieces = reader.initialiser(ty)?,
            SymbolKind::Alias { target, offset } => (*target, *offset) = reader.aliasee()?,
            SymbolKind::Resolved { resolver } => *resolver = reader.aliasee()?.0,
            _ => {}
        }
        let mut cursor = reader.cursor;
        declaration.align = 0;
        while cursor.eat(b',') {
            self.unit.debug.notice(name, cursor);
            if !self.unit.eat_placement(&mut cursor, name, &mut declaration)? {
                return cursor.expected("`section`, `align`, `comdat` or metadata");
            }
        }
        let mut attributes = FunctionAttributes::default();
        self.unit.eat_attribute_group(&mut cursor, &mut attributes);
        if let Some(position) = attributes.refused.filter(|_| !is_import) {
            return refuse_attribute(cursor.moved_to(position));
        }
        if declaration.align == 0 {
            let layout = self.types.layout(ty).filter(|_| declaration.as_data().is_some());
            declaration.align = layout.map_or(1, |layout| layout.align as u32);
        }
        self.unit.module[symbol] = declaration;
        item.expect_end(&cursor)
    }

    fn personalities(&mut self) -> Result<()> {
        for definition in &self.definitions {
            let Some(position) = definition.personality else { continue };
            let symbol =
                DataReader::new(self.unit, self.types, self.unit.start.moved_to(position)).personality()?;
            if let SymbolKind::Function(info) = &mut self.unit.module[definition.symbol].kind {
                info.personality = symbol;
            }
        }
        Ok(())
    }

    /// Makes every alias name a place in a definition, never another alias.
    fn shorten_aliases(&mut self) -> Result<()> {
        let module = &mut self.unit.module;
        for symbol in module.symbols() {
            let (mut chain, mut end) = (Vec::new(), symbol);
            while let SymbolKind::Alias { target, offset } = module[end].kind {
                chain.push((end, offset));
                end = target;
                if chain.len() > module.symbols().len() {
                    return fail(module[symbol].position, "this alias leads back to itself");
                }
            }
            if !chain.is_empty() && !module[end].linkage.is_defined() {
                return fail(
                    module[symbol].position,
                    "an alias must name something that this module defines",
                );
            }
            if !chain.is_empty() && module[end].as_data().is_some_and(|data| data.is_thread_local) {
                return refuse(module[symbol].position, "an alias of a thread-local variable");
            }
            let mut offset = 0i64;
            for (link, step) in chain.into_iter().rev() {
                offset = offset.wrapping_add(step);
                module[link].kind = SymbolKind::Alias { target: end, offset };
            }
        }
        Ok(())
    }

    fn function(&mut self, item: Item) -> Result<()> {
        let mut cursor = self.unit.start.moved_to(item.start);
        let is_definition = cursor.word() == b"define";
        let linkage = if is_definition { Linkage::Export } else { Linkage::Import };
        let mut declaration = Declaration::new(SymbolKind::Function(FunctionInfo::default()), linkage);
        while cursor.peek() == b'!' {
            cursor.skip_attachment()?;
        }
        while eat_qualifier(&mut cursor, &mut declaration)? {}
        if is_definition && declaration.linkage == Linkage::Import {
            declaration.linkage = Linkage::Export;
        }
        let is_import = matches!(declaration.linkage, Linkage::Import | Linkage::WeakImport);
        if is_import == is_definition || declaration.linkage == Linkage::Common {
            return fail(item.start, "this linkage does not suit the function");
        }
        if !is_definition && self.intrinsic_declaration(cursor) {
            return Ok(());
        }
        let position = cursor.position();
        let convention = cursor.convention()?;
        if !convention.is_as_in_llc(self.unit.arch) && !declaration.linkage.is_local() {
            return refuse(position, "this calling convention on a function that other modules see");
        }
        let result = self.result(&mut cursor)?;
        declaration.position = cursor.position();
        let name = cursor.expect_name(b'@')?;
        let mut prototype = self.prototype(&mut cursor, result)?;
        let (attributes, personality) = self.function_suffix(&mut cursor, name, &mut declaration)?;
        prototype.heed_features(convention, declaration.linkage, || self.unit.features(&attributes));
        let refused = if is_definition { attributes.refused } else { attributes.refused_in_calls };
        let signature = match (prototype.signature(self.types, self.unit.arch, self.unit.system), refused) {
            (_, Some(position)) => return refuse_attribute(cursor.moved_to(position)),
            (signature, _) if is_definition => signature?,
            // Only a call of it would need the signature, and that is refused in its turn.
            (signature, _) => item.expect_end(&cursor).map(|()| signature.unwrap_or_default())?,
        };
        let features = attributes.features.filter(|_| is_definition);
        let prefix = declaration.as_function().map(|info| info.prefix.clone()).unwrap_or_default();
        declaration.kind = SymbolKind::Function(FunctionInfo {
            prefix,
            signature,
            effects: prototype.with_copies(attributes.effects()),
            inline: attributes.inline,
            keeps_frame_pointer: attributes.frame_pointer == FramePointer::Always,
            personality: None,
            stack_protector: attributes.stack_protector,
            features: features
                .map(|index| self.unit.feature_lists[index as usize].clone())
                .unwrap_or_default(),
        });
        let Some(symbol) = self.declare(name, declaration)? else { return Ok(()) };
        if !prototype.is_plain() {
            self.unit.prototypes.insert(symbol, prototype.clone());
        }
        if is_definition {
            let start = cursor.position();
            self.definitions.push(Definition { symbol, prototype, attributes, personality, start, item });
        }
        Ok(())
    }

    /// Whether an intrinsic is declared here. It is no symbol, but may need a library function.
    fn intrinsic_declaration(&mut self, start: Cursor<'a>) -> bool {
        let mut cursor = start;
        let Some(name) = cursor.skip_to(b'@').and_then(|()| cursor.name()).ok().and_then(Name::reserved)
        else {
            return false;
        };
        self.wants_jump_setter |= name == "eh.sjlj.setjmp";
        let mut head = start;
        if let Ok(prototype) = self.result(&mut head).and_then(|result| self.prototype(&mut cursor, result)) {
            let lane = |passed: &Passed| self.types.lane(passed.ty);
            let params: Vec<_> = prototype.params.iter().map(lane).collect();
            let result = match self.types.shape(prototype.result.ty) {
                Some(Shape::Struct { .. }) => Ty::VOID,
                _ => lane(&prototype.result),
            };
            self.wanted.extend(library_function(name, &params, result, self.unit.arch, self.unit.system));
        }
        true
    }

    fn result(&mut self, cursor: &mut Cursor<'a>) -> Result<Passed> {
        let manner = cursor.manner(self.types)?;
        let position = cursor.position();
        Ok(Passed { ty: self.types.parse(cursor)?, manner, position })
    }

    fn prototype(&mut self, cursor: &mut Cursor<'a>, result: Passed) -> Result<Prototype<'a>> {
        let mut prototype = Prototype::new(result);
        cursor.expect(b'(')?;
        while cursor.has_element(prototype.params.len(), b')')? {
            if cursor.eat_word("...") {
                prototype.fixed_params = Some(prototype.params.len() as u32);
                cursor.expect(b')')?;
                break;
            }
            let position = cursor.position();
            let ty = self.types.parse(cursor)?;
            prototype.params.push(Passed { ty, manner: cursor.manner(self.types)?, position });
            prototype.names.push(if cursor.peek() == b'%' { Some(cursor.name()?) } else { None });
        }
        Ok(prototype)
    }

    /// Reads what stands between the parameters and the body. Also tells where a personality is named.
    fn function_suffix(
        &mut self,
        cursor: &mut Cursor<'a>,
        name: Name<'a>,
        declaration: &mut Declaration,
    ) -> Result<(FunctionAttributes, Option<Position>)> {
        let (mut attributes, mut personality) = (FunctionAttributes::default(), None);
        declaration.is_mergeable = cursor.eat_word("unnamed_addr");
        // No front end writes this: LLVM's optimiser infers it.
        self.unit.module.is_optimised |= cursor.eat_word("local_unnamed_addr");
        cursor.address_space()?;
        loop {
            self.unit.debug.notice(name, *cursor);
            if self.unit.eat_attribute_group(cursor, &mut attributes)
                || attributes.eat(cursor, &mut self.unit.feature_lists)?
                || self.unit.eat_placement(cursor, name, declaration)?
            {
                continue;
            }
            match cursor.peek_word() {
                b"personality" => {
                    cursor.word();
                    personality = Some(cursor.position());
                    let mut reader = DataReader::new(self.unit, self.types, *cursor);
                    reader.skip_pointer()?;
                    *cursor = reader.cursor;
                }
                word @ (b"gc" | b"prefix" | b"prologue") => {
                    return refuse(cursor.position(), format_args!("`{}` on a function", show(word)));
                }
                _ => return Ok((attributes, personality)),
            }
        }
    }
}
