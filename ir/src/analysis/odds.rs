//! Guesses how likely each of a handler's edges is, given that the handler runs.
//!
//! Coldness counts first, then weights, then whether an edge leaves a loop, then what a branch compares
//! and where it leads.

use super::{Cfg, Coldness, Loops};
use crate::{FloatCond, Function, HandlerId, IntCond, Op, Type, Value};

/// Each of these is relative to an ordinary edge.
const COLD: f32 = 1.0 / 2000.0;
const LOOP_EXIT: f32 = 1.0 / 31.0;
const UNLIKELY: f32 = 0.6;
const NOT_A_NUMBER: f32 = 1.0 / 256.0;

pub(super) struct Odds<'a> {
    pub function: &'a Function,
    pub cfg: &'a Cfg,
    pub loops: &'a Loops,
    pub coldness: &'a Coldness,
}

impl Odds<'_> {
    /// Fills in one probability for each edge. They sum to 1.
    pub fn estimate(&self, handler: HandlerId, shares: &mut [f32]) {
        if shares.len() < 2 {
            return shares.fill(1.0);
        }
        let edges = &self.function[handler].edges;
        let is_cold = |edge| self.coldness.is_cold_edge(self.cfg, handler, edge);
        if edges.iter().enumerate().all(|(index, edge)| edge.weight > 0 || is_cold(index)) {
            shares.iter_mut().zip(edges).for_each(|(share, edge)| *share = edge.weight as f32);
        } else {
            self.guess(handler, shares);
        }
        let hot: f32 = shares.iter().enumerate().filter(|share| !is_cold(share.0)).map(|share| share.1).sum();
        for (index, share) in shares.iter_mut().enumerate() {
            *share = if is_cold(index) { COLD } else { *share / hot };
        }
        let total: f32 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= total);
    }

    fn guess(&self, handler: HandlerId, shares: &mut [f32]) {
        let exit = &self.function[self.function.exit(handler)];
        for (share, &target) in shares.iter_mut().zip(self.cfg.successors(handler)) {
            *share = if self.loops.is_exit(handler, target) { LOOP_EXIT } else { 1.0 };
        }
        if exit.op == Op::Branch && shares[0] == shares[1] {
            let exits =
                [0, 1].map(|edge| self.function[self.function.exit(self.cfg.successors(handler)[edge])].op);
            // Tail calls often go round, like a loop.
            shares[0] *= match exits {
                [Op::Return, Op::TailCall] => UNLIKELY,
                [Op::TailCall, Op::Return] => 1.0 / UNLIKELY,
                _ => odds_of_truth(self.function, exit.args[0]),
            };
        }
    }
}

/// How much likelier a condition is to hold than not. Pointers and floats tend to differ, and integers
/// tend to be neither zero nor negative.
fn odds_of_truth(function: &Function, condition: Value) -> f32 {
    use IntCond::*;
    let inst = &function[condition];
    match inst.op {
        Op::Icmp => {
            let is_pointer = function[inst.args[0]].ty == Type::PTR;
            match (inst.get(), if is_pointer { Some(0) } else { function.as_int(inst.args[1]) }) {
                _ if tests_one_bit(function, inst.args[0]) => 1.0,
                (Eq, Some(0 | -1)) | (Slt, Some(0 | 1)) | (Sle, Some(0 | -1)) if !is_pointer => UNLIKELY,
                (Ne, Some(0 | -1)) | (Sge, Some(0 | 1)) | (Sgt, Some(0 | -1)) if !is_pointer => {
                    1.0 / UNLIKELY
                }
                (Eq, Some(0)) => UNLIKELY,
                (Ne, Some(0)) => 1.0 / UNLIKELY,
                _ => 1.0,
            }
        }
        Op::Fcmp => match inst.get() {
            FloatCond::Oeq | FloatCond::Ueq => UNLIKELY,
            FloatCond::One | FloatCond::Une => 1.0 / UNLIKELY,
            FloatCond::Uno => NOT_A_NUMBER,
            FloatCond::Ord => 1.0 / NOT_A_NUMBER,
            _ => 1.0,
        },
        _ => 1.0,
    }
}

/// A flag is as likely set as clear.
fn tests_one_bit(function: &Function, value: Value) -> bool {
    let inst = &function[value];
    inst.op == Op::And && function.as_int(inst.args[1]).is_some_and(|mask| mask.count_ones() == 1)
}
