//! Atomic operations that a target lacks: a loop around `compare_swap`, or libatomic for 16 bytes.

use super::rewriter::Rewriter;
use nilas_ir::{Access, Inst, IntCond, Op, Ordering, Type, Update, Value};

/// C's `memory_order_seq_cst`, which serves for every ordering.
const SEQUENTIALLY_CONSISTENT: i128 = 5;

impl Rewriter<'_> {
    pub fn expand_atomic(&mut self, inst: Inst) -> Value {
        let [address, operand, new] = inst.args;
        let order = self.int(Type::I32, SEQUENTIALLY_CONSISTENT);
        match inst.op {
            Op::Load => {
                let bits = self.call_runtime("__atomic_load_16", &[address, order], Type::I128);
                self.cast(Op::Bitcast, inst.ty, bits)
            }
            Op::Store => {
                let bits = self.cast(Op::Bitcast, Type::I128, operand);
                self.call_runtime("__atomic_store_16", &[address, bits, order], Type::VOID)
            }
            Op::CompareSwap => {
                // The slot ends up holding what memory held, whether or not that was expected.
                let slot = self.spare_slot();
                self.store(slot, 0, operand, Access::PLAIN);
                self.call_runtime(
                    "__atomic_compare_exchange_16",
                    &[address, slot, new, order, order],
                    Type::VOID,
                );
                self.load(Type::I128, slot, 0, Access::PLAIN)
            }
            _ => self.update_in_loop(address, operand, inst.get()),
        }
    }

    fn update_in_loop(&mut self, address: Value, operand: Value, access: Access) -> Value {
        let ty = self.type_of(operand);
        let first = self.load(ty, address, 0, Access { ordering: Ordering::Relaxed, ..access });
        let (retry, done) = (self.function.add_handler(), self.function.add_handler());
        let mut enter = self.edge(retry, &[first]);
        self.split_args(&mut enter);
        self.jump(enter);

        self.current = retry;
        let expected = self.function.add_param(retry, ty);
        self.split_params(retry);
        let new = self.updated(access.update, expected, operand);
        let seen = self.emit(Inst::new(Op::CompareSwap, ty, &[address, expected, new]).with(access));
        let has_changed = self.icmp(IntCond::Ne, seen, expected);
        let (mut again, leave) = (self.edge(retry, &[seen]), self.edge(done, &[]));
        self.split_args(&mut again);
        self.branch(has_changed, again, leave);
        self.current = done;
        seen
    }

    fn updated(&mut self, update: Update, old: Value, operand: Value) -> Value {
        let op = match update {
            Update::Swap => return operand,
            Update::Add => Op::Add,
            Update::Sub => Op::Sub,
            Update::And | Update::Nand => Op::And,
            Update::Or => Op::Or,
            Update::Xor => Op::Xor,
            Update::Smin => Op::Smin,
            Update::Smax => Op::Smax,
            Update::Umin => Op::Umin,
            Update::Umax => Op::Umax,
        };
        let ty = self.type_of(old);
        let int = if ty == Type::PTR { Type::I64 } else { ty };
        let (old, operand) = (self.cast(Op::Bitcast, int, old), self.cast(Op::Bitcast, int, operand));
        let new = self.binary(op, old, operand);
        let new = if update == Update::Nand { self.not(new) } else { new };
        self.cast(Op::Bitcast, ty, new)
    }
}
