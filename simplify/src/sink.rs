//! Moves work that only cold handlers need into them. Each that needs it gets its own copy.
//!
//! One walk from the last handler to the first meets every use of a value before its definition.

use crate::edit::{self, Copier};
use crate::marks::Marks;
use crate::unit::{Unit, is_free, is_overflow_test, is_plain_store, is_speculable};
use cranelift_entity::SecondaryMap;
use nilas_ir::{Access, Function, HandlerId, Op, Traits, Value};
use smallvec::SmallVec;

/// A value that more cold handlers use stays where it is.
const MAX_USERS: usize = 8;

type Users = SmallVec<[HandlerId; 4]>;

#[derive(Default)]
pub struct Sinker {
    /// The values that a hot handler needs.
    stays: Marks,
    /// An index into `users`, counted from 1.
    user_lists: SecondaryMap<Value, u32>,
    users: Vec<Users>,
    /// Where each value goes. Users come before what they use.
    moves: Vec<(HandlerId, Value)>,
    copier: Copier,
}

fn is_movable(op: Op) -> bool {
    is_speculable(op) || op == Op::Record || op.is(Traits::GUARDED)
}

impl Sinker {
    pub fn run(&mut self, unit: &mut Unit) -> bool {
        unit.need_cfg();
        if unit.graph.cfg.order().len() == 1 {
            return false;
        }
        unit.need_coldness();
        let has_split = split_cold_edges(unit);
        if has_split {
            unit.graph.forget();
            unit.need_coldness();
        }
        if !self.note_cold_uses(unit) {
            return has_split;
        }
        for &handler in unit.graph.cfg.order().iter().rev() {
            if !unit.graph.coldness.is_cold(handler) && self.choose(unit, handler) {
                edit::retain(unit.f, handler, |value| self.stays.contains(value));
            }
        }
        let changed = !self.moves.is_empty();
        self.place(unit.f);
        changed || has_split
    }

    fn note_cold_uses(&mut self, unit: &Unit) -> bool {
        let f = &*unit.f;
        self.stays.reset(f);
        self.user_lists.clear();
        self.users.clear();
        for &handler in unit.graph.cfg.order().iter().filter(|&&handler| unit.graph.coldness.is_cold(handler))
        {
            let operands = f.body(handler).iter().flat_map(|&value| f.operands(value));
            for &value in operands.chain(f[handler].edges.iter().flat_map(|edge| f.edge_args(edge))) {
                self.note_use(f, value, handler);
            }
        }
        !self.users.is_empty()
    }

    fn note_use(&mut self, f: &Function, value: Value, handler: HandlerId) {
        if !is_movable(f[value].op) {
            return;
        }
        if self.user_lists[value] == 0 {
            self.users.push(Users::new());
            self.user_lists[value] = self.users.len() as u32;
        }
        let users = &mut self.users[self.user_lists[value] as usize - 1];
        if users.len() <= MAX_USERS && !users.contains(&handler) {
            users.push(handler);
        }
    }

    /// Decides for each instruction of a hot handler, and tells whether any leaves.
    fn choose(&mut self, unit: &Unit, handler: HandlerId) -> bool {
        let (f, before) = (&*unit.f, self.moves.len());
        f[handler].edges.iter().for_each(|edge| self.stays.insert_all(f.edge_args(edge)));
        // Memory that never changes may still be freed.
        let (mut is_written, mut may_be_freed, mut is_tested) = (false, false, false);
        for &value in f.body(handler).iter().rev() {
            let inst = &f[value];
            let list =
                if self.stays.contains(value) || is_tested { 0 } else { self.user_lists[value] as usize };
            let is_next = |&user: &HandlerId| matches!(unit.graph.cfg.predecessors(user), [only] if only.handler == handler);
            let keeps_meaning = |users: &&Users| {
                inst.op != Op::Load
                    || !inst.has_effect()
                        && !if inst.get::<Access>().is_immutable { may_be_freed } else { is_written }
                        && users.iter().all(is_next)
            };
            match self
                .users
                .get(list.wrapping_sub(1))
                .filter(|users| users.len() <= MAX_USERS)
                .filter(keeps_meaning)
            {
                Some(users) => {
                    for user in users.clone() {
                        self.moves.push((user, value));
                        f.operands(value).iter().for_each(|&operand| self.note_use(f, operand, user));
                    }
                }
                None => {
                    self.stays.insert(value);
                    self.stays.insert_all(f.operands(value));
                    let has_effect = inst.has_effect() && !inst.op.is(Traits::EXIT);
                    is_written |= has_effect;
                    // An atomic store may tell another thread to free it.
                    may_be_freed |= has_effect && !is_plain_store(inst);
                }
            }
            is_tested = is_overflow_test(inst.op) && self.stays.contains(value);
        }
        self.moves.len() > before
    }

    fn place(&mut self, f: &mut Function) {
        self.moves.sort_by_key(|&(handler, _)| handler);
        for moves in self.moves.chunk_by(|a, b| a.0 == b.0) {
            self.copier.reset();
            let copies: SmallVec<[Value; 8]> =
                moves.iter().rev().map(|&(_, value)| self.copier.inst(f, None, value)).collect();
            edit::map_uses(f, moves[0].0, |_, value| self.copier.get(value));
            copies.iter().for_each(|&copy| f.adopt_point(copy, f.body(moves[0].0)[0]));
            edit::insert(f, moves[0].0, 0, &copies);
        }
        self.moves.clear();
    }
}

/// Gives a handler to each cold edge whose arguments may be worth computing on it.
fn split_cold_edges(unit: &mut Unit) -> bool {
    let (f, cfg, coldness) = (&mut *unit.f, &unit.graph.cfg, &unit.graph.coldness);
    let mut changed = false;
    for &handler in cfg.order().iter().filter(|&&handler| !coldness.is_cold(handler)) {
        for index in 0..f[handler].edges.len() {
            let is_work = |&arg: &Value| is_movable(f[arg].op) && !is_free(f[arg].op);
            if coldness.is_cold_edge(cfg, handler, index)
                && matches!(f[f.exit(handler)].op, Op::Branch | Op::Switch)
                && f.edge_args(&f[handler].edges[index]).iter().any(is_work)
            {
                edit::split_edge(f, handler, index);
                changed = true;
            }
        }
    }
    changed
}
