//! x86's intrinsics on integers, which libraries for big numbers, hashing and timing use.

use super::cast::Sign;
use super::{Body, Typed, Values};
use crate::llvm::types::Ty;
use nilas_ir::{InlineAsm, IntCond, Type};

impl Body<'_, '_> {
    /// `name` is what follows `llvm.x86.`.
    pub(super) fn x86_intrinsic(&mut self, name: &str, args: &[Typed]) -> Option<Typed> {
        let (stem, last) = name.rsplit_once('.').unwrap_or((name, ""));
        let ty = if last == "32" { Ty::I32 } else { Ty::I64 };
        Some(match (stem, args) {
            ("addcarry" | "subborrow", &[carry, x, y]) if [carry.ty, x.ty, y.ty] == [Ty::I8, ty, ty] => {
                self.with_carry(if stem == "addcarry" { "uadd" } else { "usub" }, carry, [x, y])?
            }
            ("bmi.pdep" | "bmi.pext" | "bmi.bzhi" | "bmi.bextr", &[x, y]) if [x.ty, y.ty] == [ty; 2] => {
                let template = format!("{} $2, $1, $0", &stem["bmi.".len()..]);
                self.assembly(&template, &["=r", "r", "r", "~{flags}"], ty, &[x.value, y.value])
            }
            ("rdtscp", []) => {
                let template = "rdtscp\n\tshlq $$32, %rdx\n\torq %rdx, %rax";
                self.assembly_for_pair(template, &["={rax}", "={rcx}", "~{rdx}"], Ty::I64)
            }
            ("rdrand" | "rdseed", []) if last != "16" => {
                self.assembly_for_pair(&format!("{stem} $0"), &["=r", "={@ccc}"], ty)
            }
            ("sse" | "sse2", &[place])
                if place.ty == Ty::PTR && matches!(last, "ldmxcsr" | "stmxcsr" | "clflush") =>
            {
                self.assembly(&format!("{last} $0"), &["*m", "~{memory}"], Ty::VOID, &[place.value])
            }
            _ => return None,
        })
    }

    /// Gives the new carry, and then the sum or the difference.
    fn with_carry(&mut self, operation: &str, carry: Typed, [x, y]: [Typed; 2]) -> Option<Typed> {
        let is_set = Typed { ty: Ty::I1, value: self.builder.icmp(IntCond::Ne, carry.value, 0) };
        let carried = self.resize(is_set, x.ty, Sign::Unsigned);
        let [partial, first] = self.overflowing(operation, x.ty, [x.value, y.value])?;
        let [result, second] = self.overflowing(operation, x.ty, [partial, carried])?;
        let carries = self.builder.or(first, second);
        let (ty, carries) = (self.types.pair(Ty::I8, x.ty), self.builder.zext(Type::I8, carries));
        Some(self.assemble(ty, &[carries, result]))
    }

    /// Assembly with no inputs, whose second output is an `i32`.
    fn assembly_for_pair(&mut self, template: &str, constraints: &[&str], first: Ty) -> Typed {
        let constraints = constraints.iter().map(|&constraint| constraint.into()).collect();
        let results = vec![first.mach(), Type::I32];
        let asm = InlineAsm { template: template.into(), constraints, results, is_volatile: true };
        let asm = self.builder.asm(asm, &[]);
        let parts: Values = (0..2).map(|index| self.builder.result(asm, index)).collect();
        let ty = self.types.pair(first, Ty::I32);
        self.assemble(ty, &parts)
    }
}
