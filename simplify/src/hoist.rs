//! Moves what a loop does not change to just before it, inner loops first.
//!
//! Nothing leaves a cold handler, or one that runs in few of the rounds. A load or a division moves only
//! if the loop's first round was sure to reach it, or it cannot fault.

use crate::alias::Location;
use crate::edit;
use crate::unit::{Unit, is_free, is_overflow_test, is_plain_store, is_speculable};
use cranelift_entity::packed_option::PackedOption;
use cranelift_entity::{EntitySet, SecondaryMap};
use nilas_ir::analysis::{LoopId, Predecessor};
use nilas_ir::{Access, Edge, HandlerId, Inst, Op, Traits, Value, ValueList};
use smallvec::SmallVec;

/// Each hoisted value takes a register or a slot throughout the loop.
const MAX_HOISTED: usize = 32;
/// Loads stay in a loop with more handlers, or more writes, than this.
const MAX_HANDLERS: usize = 300;
const MAX_WRITES: usize = 100;
/// The share of a loop's rounds in which a handler must run.
const MIN_SHARE: f32 = 0.2;

#[derive(Default)]
pub struct Hoister {
    /// The innermost loop around each value's definition.
    homes: SecondaryMap<Value, PackedOption<LoopId>>,
    /// Each loop's own handlers and the headers of its children, in order.
    members: Vec<(LoopId, HandlerId)>,
    /// Made for a loop, and still to be looked at as a part of its parent.
    preheaders: SecondaryMap<LoopId, PackedOption<HandlerId>>,
    /// The current loop's invariant instructions, in order.
    invariants: Vec<Invariant>,
    is_invariant: EntitySet<Value>,
    is_needed: EntitySet<Value>,
    writes: Writes,
    has_frequencies: bool,
}

#[derive(Clone, Copy)]
struct Invariant {
    value: Value,
    handler: HandlerId,
}

#[derive(Default)]
struct Writes {
    of: Option<LoopId>,
    /// More than `MAX_WRITES` if the list is not whole.
    count: usize,
    list: Vec<Value>,
}

impl Hoister {
    pub fn run(&mut self, unit: &mut Unit) -> bool {
        unit.need_cfg();
        if !unit.graph.cfg.has_cycle() {
            return false;
        }
        unit.need_loops();
        self.survey(unit);
        let members = std::mem::take(&mut self.members);
        let mut changed = false;
        for own in members.chunk_by(|a, b| a.0 == b.0).rev() {
            if unit.graph.loops.is_reducible(own[0].0) {
                self.find_invariants(unit, own);
                changed |= self.hoist(unit, own[0].0);
            }
        }
        self.members = members;
        if changed {
            unit.graph.forget();
        }
        changed
    }

    fn survey(&mut self, unit: &Unit) {
        let loops = &unit.graph.loops;
        self.homes.clear();
        self.members.clear();
        self.preheaders.clear();
        self.is_invariant.clear();
        self.is_needed.clear();
        (self.writes.of, self.has_frequencies) = (None, false);
        for &handler in loops.order() {
            let Some(id) = loops.innermost(handler) else { continue };
            for &value in unit.f.params(handler).iter().chain(unit.f.body(handler)) {
                self.homes[value] = id.into();
            }
            self.members.push((id, handler));
            self.members.extend(
                loops.headed_by(handler).and_then(|id| loops.parent(id)).map(|outer| (outer, handler)),
            );
        }
        self.members.sort_by_key(|member| member.0);
    }

    fn find_invariants(&mut self, unit: &mut Unit, own: &[(LoopId, HandlerId)]) {
        let id = own[0].0;
        // The edges that pass the current handler by. With none, and no way out so far, it is sure to run.
        let (mut passing, mut is_sure) = (0, true);
        for (place, &(_, handler)) in own.iter().enumerate() {
            let (cfg, loops) = (&unit.graph.cfg, &unit.graph.loops);
            if place > 0 && is_sure {
                passing -= cfg
                    .predecessors(handler)
                    .iter()
                    .filter(|edge| !cfg.is_back_edge(edge.handler, handler))
                    .count();
            }
            if let Some(inner) = loops.innermost(handler).filter(|&inner| inner != id) {
                if let Some(preheader) = self.preheaders[inner].expand() {
                    self.scan(unit, id, preheader, handler, &mut (is_sure && passing == 0));
                }
                is_sure = false;
                continue;
            }
            let goes_on = |&next: &HandlerId| loops.contains(id, next) && !cfg.is_back_edge(handler, next);
            let (stays, edges) = (cfg.successors(handler).iter().all(goes_on), cfg.successors(handler).len());
            let mut is_reached = is_sure && passing == 0;
            is_sure &= self.scan(unit, id, handler, handler, &mut is_reached) && stays;
            passing += edges;
        }
    }

    /// Lists the invariants of a handler that runs at most as often as `like`. Tells whether it is sure
    /// to reach its exit.
    fn scan(
        &mut self,
        unit: &mut Unit,
        id: LoopId,
        handler: HandlerId,
        like: HandlerId,
        is_reached: &mut bool,
    ) -> bool {
        let mut ends = true;
        let mut index = 0;
        while let [value, next, ..] = unit.f.body(handler)[index..] {
            if handler == like && self.regroup(unit, id, handler, index) {
                continue;
            }
            index += 1;
            let f = &*unit.f;
            let op = f[value].op;
            if f[value].has_effect() {
                ends &= is_plain_store(&f[value])
                    || op == Op::Call && unit.module.call_effects(f, value).always_returns;
                *is_reached &= ends;
                continue;
            }
            let is_fixed = |&operand: &Value| self.is_fixed(unit, id, operand);
            if !f.operands(value).iter().all(is_fixed) || is_overflow_test(op) || is_overflow_test(f[next].op)
            {
                continue;
            }
            let can_move = match op {
                Op::Load => self.is_fixed_load(unit, id, value, *is_reached),
                _ => is_speculable(op) || op.is(Traits::GUARDED) && *is_reached,
            };
            if can_move && (is_free(op) || self.is_frequent(unit, id, like)) {
                self.is_invariant.insert(value);
                self.invariants.push(Invariant { value, handler });
            }
        }
        ends
    }

    #[inline]
    fn is_fixed(&self, unit: &Unit, id: LoopId, value: Value) -> bool {
        let is_outside = self.homes[value].expand().is_none_or(|home| !unit.graph.loops.encloses(id, home));
        is_outside || self.is_invariant.contains(value)
    }

    /// Turns `p[a + i]` into `p[a][i]`, if only `i` changes.
    #[inline]
    fn regroup(&mut self, unit: &mut Unit, id: LoopId, handler: HandlerId, index: usize) -> bool {
        let value = unit.f.body(handler)[index];
        let inst @ Inst { op: Op::Index, args: [base, sum, _], .. } = unit.f[value] else { return false };
        let Inst { op: Op::Add, args: [a, b, _], .. } = unit.f[sum] else { return false };
        let [fixed, varying] = match [base, a, b].map(|value| self.is_fixed(unit, id, value)) {
            [true, true, false] => [a, b],
            [true, false, true] => [b, a],
            _ => return false,
        };
        if unit.f[varying].op != Op::Param || !self.is_frequent(unit, id, handler) {
            return false;
        }
        let element = |base, index| Inst::new(Op::Index, inst.ty, &[base, index]).with(inst.get::<i64>());
        let row = edit::derive(unit.f, value, element(base, fixed));
        edit::insert(unit.f, handler, index, &[row]);
        edit::rewrite(unit.f, value, element(row, varying));
        self.homes[row] = id.into();
        true
    }

    fn is_frequent(&mut self, unit: &mut Unit, id: LoopId, handler: HandlerId) -> bool {
        if !std::mem::replace(&mut self.has_frequencies, true) {
            unit.need_frequencies();
        }
        let graph = &*unit.graph;
        let often = |handler| graph.frequencies.handler(handler);
        !graph.coldness.is_cold(handler) && often(handler) >= MIN_SHARE * often(graph.loops.header(id))
    }

    fn is_fixed_load(&mut self, unit: &mut Unit, id: LoopId, load: Value, is_reached: bool) -> bool {
        let location = Location::of(unit.f, load, 0);
        if !is_reached {
            if !location.is_always_valid(unit.f, unit.module) {
                return false;
            }
            // Its alignment may hold only where it stands, and SSE faults on a false one.
            let access: Access = unit.f[load].get();
            let align_log2 = access.align_log2.min(location.sure_align_log2(unit.f, unit.module));
            unit.f[load] = unit.f[load].with(Access { align_log2, ..access });
        }
        if is_reached && unit.is_immutable(load, &location) {
            return true;
        }
        unit.aliases.update(unit.f);
        self.writes.gather(unit, id);
        self.writes.count <= MAX_WRITES
            && !self.writes.list.iter().any(|&write| unit.may_write(write, &location))
    }

    /// Moves the invariants that are worth a register, and those that they need.
    fn hoist(&mut self, unit: &mut Unit, id: LoopId) -> bool {
        for invariant in &self.invariants {
            self.is_invariant.remove(invariant.value);
        }
        let f = &*unit.f;
        let is_worthy = |value: Value| !is_free(f[value].op) && !matches!(f[value].op, Op::Icmp | Op::Fcmp);
        let worthy = self.invariants.iter().enumerate().filter(|(_, invariant)| is_worthy(invariant.value));
        let count = worthy.take(MAX_HOISTED).last().map_or(0, |(index, _)| index + 1);
        let mut moving: SmallVec<[Invariant; 8]> = SmallVec::new();
        self.invariants.truncate(count);
        while let Some(invariant) = self.invariants.pop() {
            if self.is_needed.remove(invariant.value) || is_worthy(invariant.value) {
                self.is_needed.extend(f.operands(invariant.value).iter().copied());
                moving.push(invariant);
            }
        }
        let Some(preheader) = (!moving.is_empty()).then(|| self.preheader(unit, id)).flatten() else {
            return false;
        };
        for Invariant { value, .. } in moving.iter().rev() {
            edit::insert_last(unit.f, preheader, *value);
            self.homes[*value] = unit.graph.loops.parent(id).into();
        }
        for from in moving.chunk_by(|a, b| a.handler == b.handler) {
            edit::retain(unit.f, from[0].handler, |value| !from.iter().any(|moved| moved.value == value));
        }
        true
    }

    /// The handler through which alone a loop is entered.
    fn preheader(&mut self, unit: &mut Unit, id: LoopId) -> Option<HandlerId> {
        let (f, loops) = (&mut *unit.f, &unit.graph.loops);
        let header = loops.header(id);
        let entries: SmallVec<[Predecessor; 2]> = unit
            .graph
            .cfg
            .predecessors(header)
            .iter()
            .filter(|edge| !loops.contains(id, edge.handler))
            .copied()
            .collect();
        let preheader = match entries[..] {
            _ if entries.iter().any(|edge| f[f.exit(edge.handler)].op == Op::JumpIndirect) => return None,
            [only] if f[only.handler].edges.len() == 1 => return Some(only.handler),
            [only] => edit::split_edge(f, only.handler, only.edge as usize),
            _ => {
                let preheader = edit::add_jump(f, Edge::new(header, ValueList::new()));
                for index in 0..f.params(header).len() {
                    let param = f.add_param(preheader, f[f.params(header)[index]].ty);
                    f.handlers[preheader].edges[0].args.push(param, &mut f.lists);
                    self.homes[param] = loops.parent(id).into();
                }
                entries.iter().for_each(|edge| f[edge.handler].edges[edge.edge as usize].target = preheader);
                preheader
            }
        };
        self.preheaders[id] = preheader.into();
        Some(preheader)
    }
}

impl Writes {
    fn gather(&mut self, unit: &Unit, id: LoopId) {
        if self.of.replace(id) == Some(id) {
            return;
        }
        let (f, handlers) = (&*unit.f, unit.graph.loops.handlers(id));
        self.list.clear();
        self.count = usize::MAX;
        if handlers.len() <= MAX_HANDLERS {
            let values = handlers
                .iter()
                .flat_map(|&handler| f.body(handler).split_last().map_or(&[][..], |body| body.1));
            self.list.extend(values.filter(|&&value| f[value].has_effect()).take(MAX_WRITES + 1));
            self.count = self.list.len();
        }
    }
}
