//! Checks that debug information names only what exists, and nests as it should.

use super::require;
use crate::debug::{Form, Line, Location, ScopeId, ScopeKind, Source, SourceTypeId, Trail};
use crate::{Function, Member, Module, Op, Packed, Result};

pub fn check_source(module: &Module) -> Result<()> {
    let source = &module.source;
    for (id, scope) in &source.scopes {
        check_line(source, scope.line)?;
        require!(
            scope.parent.is_none_or(|parent| parent < id),
            "the parent of a scope must be declared before it"
        );
        match scope.kind {
            ScopeKind::Block => require!(is_local(source, scope.parent), "a block must lie in a function"),
            _ => require!(
                !is_local(source, scope.parent),
                "`{}` must lie in a module, or in nothing",
                scope.name
            ),
        }
        if let ScopeKind::Function { result } = scope.kind {
            check_types(source, result)?;
            require!(scope.line.is_some(), "the source function `{}` needs a line", scope.name);
        }
    }
    for ty in source.types.values() {
        check_types(source, ty.kind.parts())?;
        let is_module = |scope| source.scopes.get(scope).is_some_and(|scope| scope.kind == ScopeKind::Module);
        require!(ty.module.is_none_or(is_module), "the source type `{}` must lie in a module", ty.name);
    }
    for variable in source.variables.values() {
        check_line(source, variable.line)?;
        check_types(source, [variable.ty])?;
        let is_declared = variable.scope.is_none_or(|scope| source.scopes.is_valid(scope));
        require!(is_declared, "the scope of `{}` is not declared", variable.name);
    }
    for it in &source.statics {
        let is_data = module.get(it.symbol).is_some_and(|declaration| declaration.as_function().is_none());
        require!(
            is_data && source.variables.is_valid(it.variable),
            "a static variable needs a provenance and data"
        );
    }
    Ok(())
}

pub fn check_trail(module: &Module, function: &Function, trail: &Trail) -> Result<()> {
    let source = &module.source;
    let is_function =
        source.scopes.get(trail.scope).is_some_and(|it| matches!(it.kind, ScopeKind::Function { .. }));
    require!(is_function, "a body must be described by a function of the source");
    for (frame, call) in &trail.frames {
        check_location(source, trail, call)?;
        require!(
            call.frame.is_none_or(|outer| outer < frame),
            "an inlined frame must follow the one that it is in"
        );
    }
    for point in trail.points() {
        let checked =
            point.location.as_ref().map_or(Ok(()), |location| check_location(source, trail, location));
        checked.map_err(|error| error.or_at(point.position))?;
    }
    for binding in trail.bindings().map(|id| trail.binding(id)) {
        let scope = source.variables.get(binding.variable).and_then(|variable| variable.scope);
        require!(is_local(source, scope), "a phantom must bind a variable of a function or a block");
        require!(
            binding.frame.is_none_or(|frame| trail.frames.is_valid(frame)),
            "an inlined frame is not declared"
        );
    }
    for expr in trail.exprs.ids().map(|id| &trail.exprs[id]) {
        let is_valid = match expr.form {
            Form::Value(value) => function.insts.is_valid(value),
            Form::Slot(slot) => function.slots.is_valid(slot),
            Form::Symbol(symbol) => module.get(symbol).is_some(),
            Form::Apply(op @ (Op::Record | Op::Field | Op::Tag), member) => {
                let Member { record, variant, field } = Member::unpack(member);
                let variant =
                    module.records.get(record).and_then(|record| record.variants.get(usize::from(variant)));
                variant.is_some_and(|variant| match op {
                    Op::Record => variant.fields.len() == expr.args.len(),
                    _ => op == Op::Tag || usize::from(field) < variant.fields.len(),
                })
            }
            _ => true,
        };
        require!(
            is_valid,
            "a phantom mentions something that is not declared, or has the wrong number of fields"
        );
    }
    Ok(())
}

#[inline]
fn check_location(source: &Source, trail: &Trail, location: &Location) -> Result<()> {
    check_line(source, Some(location.line))?;
    require!(is_local(source, Some(location.scope)), "a location must be in a function or a block");
    require!(
        location.frame.is_none_or(|frame| trail.frames.is_valid(frame)),
        "an inlined frame is not declared"
    );
    Ok(())
}

#[inline]
fn is_local(source: &Source, scope: Option<ScopeId>) -> bool {
    scope.and_then(|scope| source.scopes.get(scope)).is_some_and(|scope| scope.kind != ScopeKind::Module)
}

#[inline]
fn check_line(source: &Source, line: Option<Line>) -> Result<()> {
    require!(line.is_none_or(|line| source.files.is_valid(line.file)), "a source file is not declared");
    Ok(())
}

fn check_types(source: &Source, types: impl IntoIterator<Item = SourceTypeId>) -> Result<()> {
    require!(types.into_iter().all(|ty| source.types.is_valid(ty)), "a source type is not declared");
    Ok(())
}
