//! Checks all that a module holds but the bodies of its functions.

use super::types::check_value_type;
use super::{refuse, require};
use crate::analysis::Cfg;
use crate::{
    Data, Declaration, Function, Layout, LayoutId, Linkage, Module, Op, Param, Passing, Piece, Place,
    RecordType, Region, Result, Shape, Signature, Symbol, SymbolKind, Type,
};
use cranelift_entity::{EntityRef, EntitySet};

/// A record held by value is taken apart into at most so many values.
const MAX_RECORD_PARTS: usize = 4096;
const MAX_ALIAS_DEPTH: usize = 64;

/// Checks symbols, data, layouts, record types and alias classes.
pub fn verify_declarations(module: &Module) -> Result<()> {
    for (class, info) in module.alias_classes.iter().skip(1) {
        require!(info.parent < class, "the alias class `{}` is declared before its parent", info.name);
    }
    super::debug::check_source(module)?;
    super::runtime::check_runtime(module)?;
    module.layouts.keys().try_for_each(|id| check_layout(module, id))?;
    let mut record_parts = Vec::new();
    for record in module.records.values() {
        record_parts.push(check_record(module, record, &record_parts)?);
    }
    for symbol in module.symbols() {
        let declaration = &module[symbol];
        check_symbol(module, symbol, declaration)
            .map_err(|error| error.in_function(module.name(symbol)).or_at(declaration.position))?;
    }
    for hook in module.constructors.iter().chain(&module.destructors) {
        check_function(module, hook.function)?;
    }
    check_missing_bodies(module)
}

pub(crate) fn check_layout(module: &Module, id: LayoutId) -> Result<()> {
    let layout = &module.layouts[id];
    let name = || layout.name.clone().unwrap_or_else(|| id.to_string());
    check_alignment(layout.align.into())?;
    require!(layout.size <= Layout::MAX_SIZE, "`{}` has more than 2^47 bytes", name());
    let size_of = |part: LayoutId| if part < id { module.layouts[part].size } else { u64::MAX };
    let holds_parts = match &layout.shape {
        Shape::Scalar(ty) => ty.bits() != 0 && u64::from(ty.bytes()) <= layout.size,
        Shape::Opaque => true,
        Shape::Array { element, count } => {
            *element < id && size_of(*element).saturating_mul(*count) <= layout.size
        }
        Shape::Fields(fields) | Shape::Union(fields) => {
            fields.iter().all(|field| field.offset.saturating_add(size_of(field.layout)) <= layout.size)
        }
    };
    require!(holds_parts, "the parts of `{}` must be declared earlier, and lie within its size", name());
    Ok(())
}

/// Gives the number of parts in a record, from those of the earlier ones.
fn check_record(module: &Module, record: &RecordType, earlier: &[usize]) -> Result<usize> {
    let name = &record.name;
    require!(!record.variants.is_empty(), "the record type `{name}` has no variant");
    require!(record.variants.len() <= 1 << 16, "the record type `{name}` has more than 65536 variants");
    let mut parts = 1;
    for field in record.variants.iter().flat_map(|variant| &variant.fields) {
        check_value_type(module, field.ty)?;
        let inner = field.ty.as_record().map_or(Some(&1), |inner| earlier.get(inner.index()));
        parts +=
            inner.ok_or_else(|| refuse!("`{name}` holds by value a record that is not declared earlier"))?;
        require!(
            parts <= MAX_RECORD_PARTS,
            "the record type `{name}` has more than {MAX_RECORD_PARTS} parts"
        );
    }
    if let Some(in_heap) = &record.in_heap {
        super::runtime::check_boxes(module, record, in_heap)?;
    } else if let Some(allocator) = record.allocator {
        let signature = declaration(module, allocator)?.as_function().map(|info| &info.signature);
        if signature != Some(&Signature::new(&[Type::I64], &[Type::PTR])) {
            let error = refuse!("the allocator of `{name}` must be a function from `i64` to `ptr`");
            return Err(error.or_at(module[allocator].position));
        }
    }
    Ok(parts)
}

fn check_symbol(module: &Module, symbol: Symbol, declaration: &Declaration) -> Result<()> {
    let (name, linkage) = (module.name(symbol), declaration.linkage);
    require!(!name.is_empty() && !name.contains('\0'), "a symbol's name cannot be empty or hold a NUL");
    check_alignment(declaration.align.into())?;
    let is_imported = matches!(linkage, Linkage::Import | Linkage::WeakImport);
    let has_body = module.bodies[symbol].is_some();
    let has_contents = has_body || declaration.as_data().is_some_and(|data| !data.pieces.is_empty());
    require!(!(is_imported && has_contents), "`@{name}` is imported, so it cannot be defined here");
    require!(!has_body || declaration.as_function().is_some(), "only a function can have a body");
    if linkage == Linkage::Common {
        require!(declaration.as_data().is_some_and(is_zeroed), "only zeroed data can be `common`");
    }
    match &declaration.kind {
        SymbolKind::Function(info) => {
            for region in [info.effects.reads, info.effects.writes] {
                let is_known =
                    !matches!(region, Region::Class(class) if !module.alias_classes.is_valid(class));
                require!(is_known, "there is no such alias class");
            }
            let Signature { params, fixed_params, .. } = &info.signature;
            require!(fixed_params.is_none_or(|fixed| fixed as usize == params.len()), "`...` must come last");
            info.personality.map_or(Ok(()), |symbol| check_function(module, symbol))?;
            check_signature(module, &info.signature)
        }
        SymbolKind::Data(data) => check_data(module, data),
        SymbolKind::Alias { .. } => {
            let target = aliased(module, symbol)?;
            require!(
                is_imported || target.linkage.is_defined(),
                "an alias needs a target that is defined here"
            );
            Ok(())
        }
        SymbolKind::Resolved { resolver } => check_function(module, *resolver),
    }
}

fn is_zeroed(data: &Data) -> bool {
    data.pieces.iter().all(|piece| match piece {
        Piece::Bytes(bytes) => bytes.iter().all(|&byte| byte == 0),
        piece => matches!(piece, Piece::Zeros(_)),
    })
}

fn check_data(module: &Module, data: &Data) -> Result<()> {
    let mut size = 0u64;
    for piece in &data.pieces {
        size = size.saturating_add(piece.size());
        if let Piece::Distance { bytes, .. } = piece {
            require!(matches!(bytes, 1 | 2 | 4 | 8), "a distance has 1, 2, 4 or 8 bytes");
        }
        for place in places(piece) {
            match place {
                Place::Label(label) => check_function(module, label.function)?,
                Place::Symbol(symbol) => require!(
                    !is_thread_local(module, symbol)?,
                    "data cannot hold the address of `@{}`, which differs by thread",
                    module.name(symbol)
                ),
            }
        }
    }
    require!(
        !data.pieces.iter().rev().skip(1).any(|piece| *piece == Piece::StackMaps),
        "nothing may follow `stack_maps`"
    );
    require!(size <= Layout::MAX_SIZE, "data has at most 2^47 bytes");
    Ok(())
}

fn places(piece: &Piece) -> impl Iterator<Item = Place> + use<> {
    let places = match *piece {
        Piece::Address { target, .. } => [Some(target), None],
        Piece::Distance { to, from, .. } => [Some(to), Some(from)],
        Piece::Bytes(_) | Piece::Zeros(_) | Piece::StackMaps => [None, None],
    };
    places.into_iter().flatten()
}

#[inline]
pub(super) fn check_signature(module: &Module, signature: &Signature) -> Result<()> {
    let params = &signature.params[..];
    let fixed = signature.fixed_params.map_or(params.len(), |fixed| fixed as usize);
    require!(fixed <= params.len(), "there are fewer arguments than fixed parameters");
    for (index, param) in params.iter().enumerate() {
        check_value_type(module, param.ty)?;
        require!(index < fixed || param.ty.bits() != 0, "a record cannot be a variadic argument");
        if param.passing != Passing::Direct {
            let is_result = matches!(param.passing, Passing::StructResult(_));
            require!(!is_result || index == 0, "`struct_result` must be the first parameter");
            require!(
                !is_result || signature.results.is_empty(),
                "`struct_result` leaves no room for other results"
            );
            let is_first = || params[..index].iter().all(|it| matches!(it.passing, Passing::StructResult(_)));
            require!(
                param.passing != Passing::Environment || is_first(),
                "only `struct_result` may come before `env`"
            );
            check_passing(module, &params[index..])?;
        }
    }
    for (index, result) in signature.results.iter().enumerate() {
        check_value_type(module, result.ty)?;
        match result.passing {
            Passing::Direct => {}
            Passing::SignExtend | Passing::ZeroExtend | Passing::Group { .. } => {
                check_passing(module, &signature.results[index..])?;
            }
            _ => {
                let error = refuse!("a result cannot be passed through memory");
                return Err(error.with_help("make the first parameter a `ptr struct_result(LAYOUT)`"));
            }
        }
    }
    signature.convention.map_or(Ok(()), |id| super::runtime::check_declared(module, signature, id))
}

/// Checks how the first of these parameters is passed.
fn check_passing(module: &Module, params: &[Param]) -> Result<()> {
    let Param { ty, passing } = params[0];
    match passing {
        Passing::Direct => {}
        Passing::SignExtend | Passing::ZeroExtend => require!(ty.is_int(), "`{ty}` cannot be extended"),
        Passing::Group { count, align_log2 } => {
            require!((1..=params.len()).contains(&count.into()), "a register group runs past the parameters");
            check_alignment(1u64.unbounded_shl(align_log2.into()))?;
        }
        Passing::Environment => {
            require!(matches!(ty, Type::I64 | Type::PTR), "an `env` is an `i64` or a `ptr`")
        }
        _ if ty != Type::PTR => return Err(refuse!("what is passed through memory is a `ptr`, not `{ty}`")),
        Passing::Struct(layout) | Passing::StructResult(layout) => {
            require!(module.layouts.is_valid(layout), "there is no such layout");
        }
        Passing::StackCopy { align_log2, .. } => check_alignment(1u64.unbounded_shl(align_log2.into()))?,
        Passing::ResultPointer => {}
    }
    Ok(())
}

/// A function that others cannot see may lack a body, as it does once it is removed, if nothing uses it.
fn check_missing_bodies(module: &Module) -> Result<()> {
    let lacks_body = |&symbol: &Symbol| {
        module[symbol].as_function().is_some()
            && module[symbol].linkage.is_defined()
            && module.bodies[symbol].is_none()
    };
    let mut used = None;
    for symbol in module.symbols().filter(lacks_body) {
        let is_seen = matches!(module[symbol].linkage, Linkage::Export | Linkage::Weak);
        if is_seen || used.get_or_insert_with(|| used_symbols(module)).contains(symbol) {
            let error = refuse!("`@{}` has no body, and is not imported", module.name(symbol));
            return Err(error.or_at(module[symbol].position));
        }
    }
    Ok(())
}

fn used_symbols(module: &Module) -> EntitySet<Symbol> {
    let mut used = EntitySet::new();
    let mut cfg = Cfg::default();
    for function in module.bodies.values().flatten() {
        super::body::compute_graph(&mut cfg, function);
        used.extend(symbols_in(function, &cfg).filter(|&symbol| module.get(symbol).is_some()));
    }
    used
}

fn symbols_in(function: &Function, cfg: &Cfg) -> impl Iterator<Item = Symbol> {
    let uses = cfg.order().iter().flat_map(|&handler| function.uses(handler));
    uses.filter_map(|value| function.insts.get(value))
        .filter(|inst| inst.op == Op::Symbol)
        .map(|inst| inst.get())
}

fn declaration(module: &Module, symbol: Symbol) -> Result<&Declaration> {
    module.get(symbol).ok_or_else(|| refuse!("{symbol} is not a symbol of this module"))
}

/// The declaration at the end of a chain of aliases.
fn aliased(module: &Module, mut symbol: Symbol) -> Result<&Declaration> {
    for _ in 0..=MAX_ALIAS_DEPTH {
        match declaration(module, symbol)? {
            Declaration { kind: SymbolKind::Alias { target, .. }, .. } => symbol = *target,
            end => return Ok(end),
        }
    }
    Err(refuse!("aliases form a cycle, or a chain of more than {MAX_ALIAS_DEPTH}"))
}

pub(crate) fn is_thread_local(module: &Module, symbol: Symbol) -> Result<bool> {
    Ok(aliased(module, symbol)?.as_data().is_some_and(|data| data.is_thread_local))
}

pub(super) fn check_function(module: &Module, symbol: Symbol) -> Result<()> {
    require!(aliased(module, symbol)?.as_data().is_none(), "`@{}` is not a function", module.name(symbol));
    Ok(())
}

pub(crate) fn check_alignment(align: u64) -> Result<()> {
    require!(align.is_power_of_two() && align <= 1 << 31, "an alignment is a power of two, at most 2^31");
    Ok(())
}
