//! `copy`, `move` and `fill` as loops, for a module that allows no call of the C library.

use super::rewriter::Rewriter;
use nilas_ir::{Access, Inst, IntCond, Op, Type, Value};

impl Rewriter<'_> {
    pub fn loop_over_bytes(&mut self, inst: Inst) {
        let [to, source, length] = inst.args;
        let access = Access { align_log2: 0, ..inst.get() };
        let (zero, mut step) = (self.int(Type::I64, 0), self.int(Type::I64, 1));
        let (mut first, mut end) = (zero, length);
        if inst.op == Op::Move {
            // From the last byte down, if the destination lies above the source.
            let is_above = self.icmp(IntCond::Ugt, to, source);
            let (last, minus_one) = (self.binary_with(Op::Add, length, -1), self.int(Type::I64, -1));
            first = self.select(is_above, last, first);
            end = self.select(is_above, minus_one, end);
            step = self.select(is_above, minus_one, step);
        }
        let [test, body, done] = [(); 3].map(|()| self.function.add_handler());
        let index = self.function.add_param(test, Type::I64);
        let entry = self.edge(test, &[first]);
        self.jump(entry);

        self.current = test;
        let (is_done, out, on) =
            (self.icmp(IntCond::Eq, index, end), self.edge(done, &[]), self.edge(body, &[]));
        self.branch(is_done, out, on);

        self.current = body;
        let byte = if inst.op == Op::Fill {
            source
        } else {
            let from = self.byte_at(source, index);
            self.load(Type::I8, from, 0, access)
        };
        let to = self.byte_at(to, index);
        self.store(to, 0, byte, access);
        let next = self.binary(Op::Add, index, step);
        let again = self.edge(test, &[next]);
        self.jump(again);
        self.current = done;
    }

    fn byte_at(&mut self, base: Value, index: Value) -> Value {
        self.append(Inst::new(Op::Index, Type::PTR, &[base, index]).with(1i64))
    }
}
