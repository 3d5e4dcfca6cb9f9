//! Calls whose results are returned at once. One to the function itself becomes a jump. Another is marked
//! as free to reuse the frame, and gets a `return` of its own.

use crate::edit;
use crate::summary::{has_private_frame, is_exact};
use crate::sweep::returned_after;
use crate::unit::{Unit, direct_callee};
use nilas_ir::{CallId, Edge, Function, HandlerId, Inst, Op, Type, Value};
use smallvec::SmallVec;

struct TailSite {
    handler: HandlerId,
    /// The call's place in the body.
    index: usize,
}

pub fn run(unit: &mut Unit) -> bool {
    if unit.is_raw {
        unit.need_cfg();
    }
    let handlers = unit.f.handlers.keys().filter(|_| !unit.f.calls.is_empty());
    let sites: SmallVec<[TailSite; 4]> = handlers.filter_map(|handler| find(unit.f, handler)).collect();
    let mut is_private = None;
    let (mut recursive, mut changed) = (SmallVec::<[TailSite; 4]>::new(), false);
    for site in sites {
        let call = unit.f.body(site.handler)[site.index];
        let id: CallId = unit.f[call].get();
        // A safepoint's frame is there to be seen.
        let own = &unit.f.calls[id];
        if unit.f[call].op == Op::Call
            && (own.keeps_frame || unit.module.runtime.map_of(own).is_some() || own.heap().is_some())
        {
            continue;
        }
        let is_recursive = direct_callee(unit.f, call) == Some(unit.symbol)
            && is_exact(unit.module, unit.symbol)
            && unit.module[unit.symbol]
                .as_function()
                .is_some_and(|own| own.signature == unit.f.calls[id].signature);
        let is_allowed = unit.f.calls[id].may_reuse_frame && !is_recursive;
        if !is_allowed && !*is_private.get_or_insert_with(|| unit.is_raw && has_private_frame(unit)) {
            continue;
        }
        unit.f.calls[id].may_reuse_frame = true;
        if is_recursive {
            recursive.push(site);
        } else if unit.f[unit.f.exit(site.handler)].op == Op::Jump {
            let results = returned(unit.f, site.handler).unwrap_or_default();
            let exit = Inst { list: unit.f.list(&results), ..Inst::new(Op::Return, Type::VOID, &[]) };
            edit::rewrite(unit.f, unit.f.exit(site.handler), exit);
            unit.f[site.handler].edges.clear();
            changed = true;
        }
    }
    if !recursive.is_empty() {
        make_loop(unit.f, &recursive);
        nilas_ir::debug::restate(unit.f);
        changed = true;
    }
    if changed {
        unit.graph.forget();
    }
    changed
}

/// What a handler returns, by itself or through one that does nothing else.
fn returned(f: &Function, handler: HandlerId) -> Option<SmallVec<[Value; 2]>> {
    let exit = f.exit(handler);
    match (f[exit].op, &f[handler].edges[..]) {
        (Op::Return, _) => Some(f.operands(exit).into()),
        (Op::Jump, [edge]) => returned_after(f, edge),
        _ => None,
    }
}

#[inline]
fn find(f: &Function, handler: HandlerId) -> Option<TailSite> {
    let (&exit, body) = f.body(handler).split_last()?;
    if f[exit].op == Op::TailCall {
        return Some(TailSite { handler, index: body.len() });
    }
    let index = body.iter().rposition(|&value| f[value].op != Op::Result).filter(|&index| {
        f[body[index]].op == Op::Call && f.calls[f[body[index]].get::<CallId>()].catch.is_none()
    })?;
    let is_result = |(place, &value): (usize, &Value)| match f[value] {
        Inst { op: Op::Result, args, attribute, .. } => args[0] == body[index] && attribute == place as u64,
        _ => value == body[index] && place == 0,
    };
    returned(f, handler)?.iter().enumerate().all(is_result).then_some(TailSite { handler, index })
}

/// Makes the entry a loop's header, to which these calls jump.
fn make_loop(f: &mut Function, sites: &[TailSite]) {
    let header = edit::split(f, HandlerId::ENTRY, 0);
    f[header].params = std::mem::take(&mut f[HandlerId::ENTRY].params);
    for index in 0..f.params(header).len() {
        let inner = f.params(header)[index];
        let param = f.add_param(HandlerId::ENTRY, f[inner].ty);
        f.handlers[HandlerId::ENTRY].edges[0].args.push(param, &mut f.lists);
        if let Some(trail) = &mut f.trail {
            trail.note_copy(HandlerId::ENTRY, inner, param);
            trail.note_copy(header, inner, inner);
        }
    }
    for site in sites {
        let handler = if site.handler == HandlerId::ENTRY { header } else { site.handler };
        let args: SmallVec<[Value; 8]> = f.operands(f.body(handler)[site.index])[1..].into();
        edit::split(f, handler, site.index);
        f[handler].edges[0] = Edge::new(header, f.list(&args));
    }
}
