//! The operations on vectors that have an attribute or a type of their own.

use super::{FunctionBuilder, Operand};
use crate::{FloatCond, Inst, IntCond, Module, Op, Type, Value};
use std::ops::Deref;

impl<M: Deref<Target = Module>> FunctionBuilder<M> {
    /// One lane of a vector, counted from 0.
    pub fn extract_lane(&mut self, vector: Value, lane: usize) -> Value {
        self.append(self.inst(Op::ExtractLane, &[vector]).with(lane as i64))
    }

    /// The vector, with another value in one lane.
    pub fn insert_lane(&mut self, vector: Value, value: impl Operand, lane: usize) -> Value {
        let value = value.into_value(self, self.type_of(vector).lane());
        self.append(self.inst(Op::InsertLane, &[vector, value]).with(lane as i64))
    }

    /// `pick` gives, for each lane of the result, a lane of the two vectors, or `None` for poison.
    pub fn shuffle(&mut self, first: Value, second: Value, pick: impl Fn(usize) -> Option<usize>) -> Value {
        let ty = self.type_of(first).with_int_lanes();
        if !ty.is_vector() {
            return self.misuse(format_args!("`shuffle` needs a vector, but has `{ty}`"));
        }
        let index = |lane| pick(lane).filter(|&index| index < 2 * ty.lane_count());
        let order = self.intern(Inst::from_lanes(ty, |lane| index(lane).map_or(u128::MAX, |at| at as u128)));
        self.apply(Op::Shuffle, &[first, second, order])
    }

    /// See [`Op::Blend`].
    pub fn blend(&mut self, mask: Value, if_set: Value, if_clear: impl Operand) -> Value {
        let if_clear = self.beside(if_set, if_clear);
        self.apply(Op::Blend, &[mask, if_set, if_clear])
    }

    /// See [`Op::IcmpLanes`].
    pub fn icmp_lanes(&mut self, cond: IntCond, left: Value, right: impl Operand) -> Value {
        let right = self.beside(left, right);
        self.append(self.inst(Op::IcmpLanes, &[left, right]).with(cond))
    }

    /// All ones in the lanes where the comparison holds, and 0 in the others.
    pub fn fcmp_lanes(&mut self, cond: FloatCond, left: Value, right: impl Operand) -> Value {
        let right = self.beside(left, right);
        self.append(self.inst(Op::FcmpLanes, &[left, right]).with(cond))
    }

    /// See [`Op::Spack`].
    pub fn spack(&mut self, to: Type, low: Value, high: Value) -> Value {
        self.append(Inst::new(Op::Spack, to, &[low, high]))
    }

    /// See [`Op::Upack`].
    pub fn upack(&mut self, to: Type, low: Value, high: Value) -> Value {
        self.append(Inst::new(Op::Upack, to, &[low, high]))
    }

    /// See [`Op::Dot`].
    pub fn dot(&mut self, to: Type, left: Value, right: Value) -> Value {
        self.append(Inst::new(Op::Dot, to, &[left, right]))
    }
}
