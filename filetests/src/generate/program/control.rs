//! The graph of a generated function, from its entry to its return.

use super::{Body, Callee, MEMORY_BYTES, Typed, World};
use anyhow::Result;
use nilas::ir::{FunctionBuilder, HandlerId, IntCond, Module, Slot, Successor, Type, Value};

impl<'a> Body<'a> {
    /// Makes the entry, which gives every variable and every byte of the buffer a value.
    pub fn start(module: &'a mut Module, world: &'a mut World, own: Callee) -> Body<'a> {
        let mut build = FunctionBuilder::with_raw_ids(module, own.symbol);
        let (rounds, ty) = (world.pick(&[1, 3, 8]), world.any_type(build.module()));
        let [hash, budget, has_payload, variable] =
            [Type::I64, Type::I32, Type::I1, ty].map(|ty| build.variable(ty));
        let (poison, buffer) = (
            build.poison(ty),
            build.sized_slot(Slot { size: MEMORY_BYTES, align: world.pick(&[16, 16, 16, 64]) }),
        );
        build.set(hash, 1);
        build.set(budget, rounds as i64 - 1);
        build.set(has_payload, 0);
        build.set(variable, poison);
        let recent = (0..own.signature.params.len()).map(|index| build.param(index)).collect();
        let (variables, stations, payload) = (Vec::new(), Vec::new(), Typed { variable, ty });
        let mut body = Body {
            build,
            world,
            own,
            variables,
            recent,
            hash,
            budget,
            rounds,
            payload,
            has_payload,
            buffer,
            stations,
            station: 0,
        };
        body.choose_buffer();
        body.add_variables();
        body
    }

    fn add_variables(&mut self) {
        let params = self.recent.clone();
        for index in 0..params.len() + self.world.pick(&[1, 2, 4, 8, 16, 36]) {
            let value = params.get(index).copied().unwrap_or_else(|| {
                let ty = self.world.any_type(self.build.module());
                self.expression(ty, 1)
            });
            let ty = self.build.type_of(value);
            let variable = self.build.variable(ty);
            self.build.set(variable, value);
            self.variables.push(Typed { variable, ty });
        }
    }

    pub fn finish(mut self) -> Result<Callee> {
        let count = self.world.pick(&[1, 2, 3, 5, 8, 14]);
        self.stations =
            (0..=count).map(|index| self.new_handler(if index == 0 { u8::MAX } else { 8 })).collect();
        self.build.jump(self.stations[0]);
        let from_entry = self.recent[..self.world.random.usize(..=self.recent.len().min(6))].to_vec();
        for station in 0..=count {
            self.build.switch_to(self.stations[station]);
            (self.station, self.recent) = (station, from_entry.clone());
            for _ in 0..self.world.random.usize(..5) {
                self.statement(2);
            }
            if station < count { self.exit() } else { self.conclude() }
        }
        self.build.define()?;
        Ok(self.own)
    }

    /// One in `odds` is cold.
    pub fn new_handler(&mut self, odds: u8) -> HandlerId {
        if self.world.random.u8(..odds) == 0 { self.build.cold_handler(&[]) } else { self.build.handler(&[]) }
    }

    /// One of the next few stations.
    fn ahead(&mut self) -> HandlerId {
        let distance = self.world.pick(&[1, 1, 1, 2, 2, 3]);
        self.stations[(self.station + distance).min(self.stations.len() - 1)]
    }

    /// An edge with random hints.
    pub fn successor(&mut self, handler: HandlerId) -> Successor<'static> {
        match self.world.random.u8(..10) {
            0 => Successor::from(handler).cold(),
            1 => Successor::from(handler).weighted(self.world.random.u32(1..3000)),
            _ => handler.into(),
        }
    }

    fn exit(&mut self) {
        let (next, other) = (self.stations[self.station + 1], self.ahead());
        match self.world.random.u8(..16) {
            0..2 => self.build.jump(other),
            2..7 => self.branch(other, next),
            7..12 => self.loop_back(next),
            12 | 13 => self.switch(next),
            14 => self.jump_indirect([next, other]),
            _ => {
                let early = self.new_handler(3);
                self.branch(early, next);
                self.build.switch_to(early);
                self.conclude();
            }
        }
    }

    pub fn branch(&mut self, yes: HandlerId, no: HandlerId) {
        let (condition, yes, no) = (self.expression(Type::I1, 2), self.successor(yes), self.successor(no));
        self.build.branch(condition, yes, no);
    }

    fn loop_back(&mut self, next: HandlerId) {
        let (budget, back) =
            (self.build.get(self.budget), self.stations[self.world.random.usize(..=self.station)]);
        let (rest, mut goes_back) = (self.build.sub(budget, 1), self.build.icmp(IntCond::Sgt, budget, 0));
        self.build.set(self.budget, rest);
        if self.world.random.u8(..3) == 0 {
            let wish = self.expression(Type::I1, 1);
            goes_back = self.build.and(goes_back, wish);
        }
        let back = self.successor(back);
        self.build.branch(goes_back, back, next);
    }

    fn switch(&mut self, default: HandlerId) {
        let ty = self.world.pick(&[Type::I8, Type::I16, Type::I32, Type::I64]);
        let (first, step) = (self.world.bits(ty) as u64, self.world.pick(&[1, 1, 1, 3, 1000]));
        let key = self.expression(ty, 1);
        // Most keys should hit a case.
        let key = self.build.and(key, 15);
        let key = self.build.mul(key, step as i64 & (ty.mask() >> 1) as i64);
        let first_key = self.build.int(ty, first.into());
        let key = self.build.add(key, first_key);
        let mut values: Vec<u64> = (0..self.world.random.u64(1..20))
            .map(|index| first.wrapping_add(index * step) & ty.mask() as u64)
            .collect();
        values.retain(|_| self.world.random.u8(..5) > 0);
        values.sort_unstable();
        values.dedup();
        let cases: Vec<_> = values.into_iter().map(|value| (value as i64, self.ahead())).collect();
        self.build.switch(key, default, cases);
    }

    fn jump_indirect(&mut self, targets: [HandlerId; 2]) {
        let numbers = [0, 1].map(|index| 2 * self.station as u32 + index);
        let (condition, [yes, no]) =
            (self.expression(Type::I1, 1), numbers.map(|number| self.build.label(number)));
        let address = self.build.select(condition, yes, no);
        self.build.jump_indirect(address, numbers.into_iter().zip(targets));
    }

    /// Returns, with most of the variables in the hash.
    fn conclude(&mut self) {
        for Typed { variable, .. } in self.variables.clone() {
            if self.world.random.u8(..4) > 0 {
                let value = self.build.get(variable);
                self.absorb(value);
            }
        }
        let hash = self.build.get(self.hash);
        if let Some(callee) =
            self.callee(Some(&self.own.signature.clone())).filter(|_| self.world.random.bool())
        {
            let memory = self.build.address(self.world.memory);
            self.build.store(memory, hash);
            let arguments = self.arguments(&callee);
            return self.build.tail_call(callee.symbol, &arguments);
        }
        let more = self.own.signature.results[1..].to_vec();
        let results: Vec<Value> =
            [hash].into_iter().chain(more.iter().map(|result| self.expression(result.ty, 1))).collect();
        self.build.ret(&results);
    }
}
