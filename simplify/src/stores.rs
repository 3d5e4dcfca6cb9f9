//! Removes a store that is overwritten, or whose frame ends, before anything can read it.
//!
//! It looks within one handler. `fold` has removed the stores to slots that are never read.

use crate::alias::{Location, Root};
use crate::edit;
use crate::unit::Unit;
use nilas_ir::debug::SkippedStore;
use nilas_ir::{Access, HandlerId, Op, Traits, Value};
use smallvec::SmallVec;

/// How many later writes, and later reads, a store is compared with.
const WINDOW: usize = 12;

pub fn run(unit: &mut Unit) -> bool {
    unit.need_cfg();
    let (mut removals, mut skipped) = (Vec::new(), Vec::new());
    for index in 0..unit.graph.cfg.order().len() {
        let handler = unit.graph.cfg.order()[index];
        let dead = find_dead(unit, handler);
        for &store in dead.iter().filter(|_| unit.f.trail.is_some()) {
            if let Root::Slot(slot) = Location::of(unit.f, store, 0).root {
                skipped.push(SkippedStore { handler, store, slot });
            }
        }
        removals.extend((!dead.is_empty()).then_some((handler, dead)));
    }
    unit.f.note_skipped_stores(&skipped);
    for (handler, dead) in &removals {
        edit::retain(unit.f, *handler, |value| dead.binary_search(&value).is_err());
    }
    !removals.is_empty()
}

/// Walks the body backward. The result is sorted.
#[inline]
fn find_dead(unit: &mut Unit, handler: HandlerId) -> Vec<Value> {
    let mut dead = Vec::new();
    // What is written later, and how many of `readers` come after that.
    let mut written: SmallVec<[(Location, usize); WINDOW]> = SmallVec::new();
    let mut readers: SmallVec<[Value; 16]> = SmallVec::new();
    let returns = unit.f[unit.f.exit(handler)].op == Op::Return;
    for index in (0..unit.f.body(handler).len() - 1).rev() {
        let value = unit.f.body(handler)[index];
        let inst = unit.f[value];
        if !inst.op.is(Traits::READS | Traits::WRITES) {
            continue;
        }
        let is_plain_write =
            matches!(inst.op, Op::Store | Op::Fill | Op::Copy | Op::Move) && inst.get::<Access>().is_plain();
        if is_plain_write {
            let location = Location::of(unit.f, value, 0);
            let overwritten = written.iter().rfind(|later| later.0.covers(&location)).map(|later| later.1);
            let ended = (returns && matches!(location.root, Root::Slot(_))).then_some(0);
            if let Some(between) =
                overwritten.or(ended).map(|start| &readers[start..]).filter(|r| r.len() <= WINDOW)
            {
                unit.aliases.update(unit.f);
                if !between.iter().any(|&reader| unit.may_read(reader, &location)) {
                    dead.push(value);
                    continue;
                }
            }
            if written.len() == WINDOW {
                written.remove(0);
            }
            written.push((location, readers.len()));
        }
        if !is_plain_write || inst.op.is(Traits::READS) {
            readers.push(value);
        }
    }
    dead.sort_unstable();
    dead
}
