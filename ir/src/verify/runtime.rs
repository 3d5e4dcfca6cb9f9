//! Checks conventions, stack maps and heaps, and the signatures and calls that use them.

use super::declarations::{check_alignment, check_function};
use super::{refuse, require};
use crate::{
    CallSite, Convention, ConventionId, Function, Heap, InHeap, Inst, MapField, MapGroup, MapItem, Module,
    Op, Passing, Preserved, Quantity, RecordType, Register, Result, Safepoint, Signature, StackMap,
    StackMapId, Type,
};

pub(super) fn check_runtime(module: &Module) -> Result<()> {
    let runtime = &module.runtime;
    for convention in runtime.conventions.values() {
        check_convention(module, convention).map_err(|error| error.or_at(convention.position))?;
    }
    for map in runtime.stack_maps.values() {
        check_stack_map(module, map).map_err(|error| error.or_at(map.position))?;
    }
    runtime
        .heaps
        .values()
        .try_for_each(|heap| check_heap(module, heap).map_err(|error| error.or_at(heap.position)))
}

pub(super) fn check_registers(module: &Module, registers: &[Register]) -> Result<()> {
    require!(registers.iter().all(|&id| module.runtime.registers.is_valid(id)), "there is no such register");
    Ok(())
}

fn check_map_id(module: &Module, map: Option<StackMapId>) -> Result<()> {
    require!(map.is_none_or(|id| module.runtime.stack_maps.is_valid(id)), "there is no such stack map");
    Ok(())
}

fn check_convention(module: &Module, convention: &Convention) -> Result<()> {
    let Convention { arguments, results, preserved, pinned, safepoint, stack_check, stack, .. } = convention;
    let preserved = if let Preserved::Only(registers) = preserved { Some(registers) } else { None };
    for list in [arguments.as_ref(), results.as_ref(), preserved, Some(pinned)].into_iter().flatten() {
        check_registers(module, list)?;
    }
    check_map_id(module, *safepoint)?;
    if let Some(check) = stack_check {
        check_function(module, check.grow)?;
        require!(
            pinned.contains(&check.limit.base),
            "the limit of the stack must be reached from a pinned register"
        );
    }
    stack.map_or(Ok(()), |cell| check_registers(module, &[cell.base]))
}

fn check_stack_map(module: &Module, map: &StackMap) -> Result<()> {
    for field in &map.fields {
        match field {
            MapField::Item(item) => check_item(item, None)?,
            MapField::Each(group, items) => {
                if let MapGroup::Registers(registers) = group {
                    check_registers(module, registers)?;
                    require!(registers == map.registers(), "a stack map has only one list of registers");
                }
                items.iter().try_for_each(|item| check_item(item, Some(group)))?;
            }
        }
    }
    Ok(())
}

fn check_item(item: &MapItem, group: Option<&MapGroup>) -> Result<()> {
    match *item {
        MapItem::Align(bytes) => check_alignment(bytes.into())?,
        MapItem::Address { ty, .. } => {
            require!(matches!(ty, Type::PTR | Type::I32 | Type::I64), "a distance is an `i32` or an `i64`")
        }
        MapItem::Number { ty, quantity, per, .. } => {
            require!(
                ty.is_int() && (8..=64).contains(&ty.bits()),
                "a number in a stack map is `i8` to `i64`"
            );
            require!(per != 0, "this stack map divides by 0");
            let (is_known, owner) = match quantity {
                Quantity::Offset => (group == Some(&MapGroup::Slots), "slot"),
                Quantity::Index => (matches!(group, Some(MapGroup::Registers(_))), "register"),
                Quantity::Size => (group == Some(&MapGroup::Objects), "object"),
                _ => (true, ""),
            };
            require!(is_known, "`{}` belongs in `each {owner}`", <&str>::from(quantity));
        }
    }
    Ok(())
}

fn check_heap(module: &Module, heap: &Heap) -> Result<()> {
    check_registers(module, &[heap.pointer, heap.limit.base])?;
    check_function(module, heap.refill)?;
    let is_fit = module[heap.refill].as_function().is_some_and(|refill| {
        let plain = Signature { convention: None, ..refill.signature.clone() };
        plain == Signature::default() || plain == Signature::new(&[Type::I64], &[])
    });
    require!(is_fit, "a refill takes an `i64` or nothing, and has no result");
    require!(heap.merged_bytes <= Heap::MAX_OBJECT_BYTES, "at most 2^24 bytes are allocated at once");
    Ok(())
}

pub(super) fn check_boxes(module: &Module, record: &RecordType, in_heap: &InHeap) -> Result<()> {
    let heap = module.runtime.heaps.get(in_heap.heap).ok_or_else(|| refuse!("there is no such heap"))?;
    let name = &record.name;
    require!(record.allocator == Some(heap.refill), "the allocator of `{name}` must be its heap's refill");
    require!(in_heap.headers.len() == record.variants.len(), "each variant of `{name}` needs a header");
    if heap.offset != InHeap::HEADER_BYTES {
        return Err(refuse!("the heap of `{name}` needs `offset 8`, for the header").or_at(heap.position));
    }
    Ok(())
}

/// Registers of the module's own choosing hold plain scalars only.
#[inline(never)]
pub(super) fn check_declared(module: &Module, signature: &Signature, id: ConventionId) -> Result<()> {
    let convention =
        module.runtime.conventions.get(id).ok_or_else(|| refuse!("there is no such convention"))?;
    let is_plain = signature.params.iter().chain(&signature.results).all(|param| {
        let is_in_register =
            matches!(param.passing, Passing::Direct | Passing::SignExtend | Passing::ZeroExtend);
        is_in_register && module.leaves(param.ty).iter().all(|&ty| ty != Type::I128 && ty != Type::F80)
    });
    require!(
        convention.arguments.is_none() && convention.results.is_none()
            || is_plain && signature.fixed_params.is_none(),
        "the convention `{}` cannot pass `i128`, `f80`, C structs or `...`",
        convention.name
    );
    Ok(())
}

#[inline(never)]
pub(super) fn check_safepoint(
    module: &Module,
    function: &Function,
    call: &Inst,
    site: &CallSite,
) -> Result<()> {
    let Some(Safepoint { map, note, heap, .. }) = site.safepoint.as_deref() else { return Ok(()) };
    check_map_id(module, *map)?;
    require!(note.is_none_or(|note| module.get(note).is_some()), "there is no such symbol");
    require!(call.op == Op::Call, "a `tail_call` is not a safepoint");
    let Some(heap) = *heap else {
        require!(module.runtime.map_of(site).is_some(), "this call is not a safepoint, so it has no `note`");
        return Ok(());
    };
    let refill = module.runtime.heaps.get(heap).ok_or_else(|| refuse!("there is no such heap"))?.refill;
    let is_allocation = *site.callee_signature() == module.allocation_site(heap).signature;
    let operands = call.list.as_slice(&function.lists);
    require!(
        is_allocation && function[operands[0]].op == Op::Symbol && refill == function[operands[0]].get(),
        "an allocation is a call of its heap's refill"
    );
    let is_size = |bytes: i64| (1..=Heap::MAX_OBJECT_BYTES.into()).contains(&bytes);
    require!(
        function.as_int(operands[1]).is_some_and(is_size),
        "an allocation's size is a constant from 1 to 2^24"
    );
    Ok(())
}
