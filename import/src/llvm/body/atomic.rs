//! Atomic updates and fences. An update that Mach lacks becomes a loop around `compare_swap`.

use super::{Body, Typed};
use crate::llvm::cursor::{refuse, show};
use crate::llvm::types::Ty;
use nilas_ir::{Access, Inst, IntCond, Op, Ordering, Result, Type, Update, Value};

impl Body<'_, '_> {
    /// Reads an ordering. Every scope counts as the whole system.
    pub(super) fn ordering(&mut self) -> Result<Ordering> {
        if self.cursor.eat_word("syncscope") {
            self.cursor.skip_group(b"()")?;
        }
        let start = self.cursor;
        Ok(match self.cursor.word() {
            b"unordered" | b"monotonic" => Ordering::Relaxed,
            b"acquire" => Ordering::Acquire,
            b"release" => Ordering::Release,
            b"acq_rel" => Ordering::AcqRel,
            b"seq_cst" => Ordering::SeqCst,
            _ => return start.expected("an ordering, such as `seq_cst`"),
        })
    }

    #[cold]
    pub(super) fn check_atomic(&self, ty: Ty, align_log2: u8) -> Result<()> {
        if ty.mach() == Type::VOID || ty.bits() < 8 || !ty.bits().is_power_of_two() {
            return refuse(self.position(), format_args!("an atomic access to `{}`", self.types.show(ty)));
        }
        if 8u64 << align_log2 < ty.bits().into() {
            return refuse(self.position(), "an atomic access that is not aligned to its size");
        }
        Ok(())
    }

    pub(super) fn fence(&mut self) -> Result<()> {
        let ordering = self.ordering()?;
        self.builder.fence(ordering);
        Ok(())
    }

    pub(super) fn compare_swap(&mut self) -> Result<Typed> {
        self.cursor.eat_word("weak");
        let is_volatile = self.cursor.eat_word("volatile");
        let (address, expected) = (self.typed_as(Ty::PTR)?.value, self.next_typed()?);
        self.cursor.expect(b',')?;
        let new = self.typed_as(expected.ty)?;
        let ordering = match (self.ordering()?, self.ordering()?) {
            (Ordering::Release, Ordering::Acquire) => Ordering::AcqRel,
            (success, failure) => success.max(failure),
        };
        let access = self.finish_access(new.ty, Access { ordering, is_volatile, ..Access::PLAIN })?;
        self.lane_of(new, "an integer or a pointer", |lane| !lane.is_float())?;
        let results = self.swap_if_equal([address, expected.value, new.value], access);
        let ty = self.types.pair(new.ty, Ty::I1);
        Ok(self.assemble(ty, &results))
    }

    /// The old value, and whether it was replaced.
    fn swap_if_equal(&mut self, operands: [Value; 3], access: Access) -> [Value; 2] {
        let old = self.builder.push(self.builder.inst(Op::CompareSwap, &operands).with(access));
        [old, self.builder.icmp(IntCond::Eq, old, operands[1])]
    }

    pub(super) fn atomic_update(&mut self) -> Result<Typed> {
        let is_volatile = self.cursor.eat_word("volatile");
        let word = self.cursor.word();
        let (address, operand) = (self.typed_as(Ty::PTR)?.value, self.next_typed()?);
        let ordering = self.ordering()?;
        let access = self.finish_access(operand.ty, Access { ordering, is_volatile, ..Access::PLAIN })?;
        if word != b"xchg" {
            let (kind, is_of_kind): (_, fn(Ty) -> bool) =
                if word.starts_with(b"f") { ("a float", Ty::is_float) } else { ("an integer", Ty::is_int) };
            self.lane_of(operand, kind, is_of_kind)?;
        }
        let update = match word {
            b"xchg" => Update::Swap,
            b"add" => Update::Add,
            b"sub" => Update::Sub,
            b"and" => Update::And,
            b"or" => Update::Or,
            b"xor" => Update::Xor,
            b"nand" => Update::Nand,
            b"min" => Update::Smin,
            b"max" => Update::Smax,
            b"umin" => Update::Umin,
            b"umax" => Update::Umax,
            _ => return self.update_in_loop(word, address, operand, access),
        };
        let bits = if operand.ty.is_float() { self.as_integer(operand) } else { operand };
        let inst =
            Inst::new(Op::Atomic, bits.ty.mach(), &[address, bits.value]).with(Access { update, ..access });
        let old = self.builder.push(inst);
        Ok(Typed { ty: operand.ty, value: self.recast(old, operand.ty) })
    }

    fn update_in_loop(
        &mut self,
        word: &[u8],
        address: Value,
        operand: Typed,
        access: Access,
    ) -> Result<Typed> {
        let (ty, bits) = (operand.ty, Ty::int(operand.ty.bits()));
        let first =
            self.builder.load_with(bits.mach(), address, Access { ordering: Ordering::Relaxed, ..access });
        let (attempt, done) = (self.builder.handler(&[bits.mach()]), self.builder.handler(&[]));
        self.builder.jump(attempt.with(&[first]));
        self.builder.switch_to(attempt);
        let expected = self.builder.handler_param(attempt, 0);
        let old = self.recast(expected, ty);
        let Some(new) = self.updated(word, ty, [old, operand.value]) else {
            return refuse(self.position(), format_args!("`atomicrmw {}`", show(word)));
        };
        let new = self.recast(new, bits);
        let [found, is_done] = self.swap_if_equal([address, expected, new], access);
        self.builder.branch(is_done, done, attempt.with(&[found]));
        self.builder.switch_to(done);
        Ok(Typed { ty, value: old })
    }

    fn updated(&mut self, word: &[u8], ty: Ty, operands @ [old, operand]: [Value; 2]) -> Option<Value> {
        let builder = &mut self.builder;
        Some(match word {
            b"fadd" => builder.fadd(old, operand),
            b"fsub" => builder.fsub(old, operand),
            b"fmax" => builder.fmax(old, operand),
            b"fmin" => builder.fmin(old, operand),
            b"fmaximum" => self.float_intrinsic("maximum", ty, &operands)?,
            b"fminimum" => self.float_intrinsic("minimum", ty, &operands)?,
            b"usub_sat" => self.integer_intrinsic("usub.sat", ty, &operands)?,
            b"usub_cond" => {
                let (fits, less) = (builder.icmp(IntCond::Uge, old, operand), builder.sub(old, operand));
                builder.select(fits, less, old)
            }
            b"uinc_wrap" => {
                let (is_below, next) = (builder.icmp(IntCond::Ult, old, operand), builder.add(old, 1));
                builder.select(is_below, next, 0)
            }
            // Zero less one is the greatest number, so it too gives way to the operand.
            b"udec_wrap" => {
                let previous = builder.sub(old, 1);
                builder.umin(previous, operand)
            }
            _ => return None,
        })
    }
}
