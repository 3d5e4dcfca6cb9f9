//! The intrinsics that stand for an instruction of the module's target, as inline assembly.

use super::cast::Sign;
use super::{Body, Typed};
use crate::llvm::abi::Arch;
use crate::llvm::types::Ty;
use nilas_ir::{InlineAsm, Slot, Type, Value};

impl Body<'_, '_> {
    /// `None` if the target has no such intrinsic, with these arguments.
    pub(super) fn machine_intrinsic(&mut self, stem: &str, args: &[Typed]) -> Option<Typed> {
        let arch = self.unit.arch?;
        let mut action = |template: &str| {
            self.assembly(template, &["~{memory}"], Ty::VOID, &[]);
            Typed::VOID
        };
        Some(match (arch, stem, args) {
            (Arch::X86_64, "debugtrap", []) => action("int3"),
            (
                Arch::X86_64,
                "x86.sse2.pause" | "x86.sse2.lfence" | "x86.sse2.mfence" | "x86.sse.sfence",
                [],
            ) => action(stem.rsplit('.').next()?),
            (Arch::X86_64, "thread.pointer", []) => self.assembly("movq %fs:0, $0", &["=r"], Ty::PTR, &[]),
            (Arch::X86_64, "readcyclecounter" | "x86.rdtsc", []) => {
                let template = "rdtsc\n\tshlq $$32, %rdx\n\torq %rdx, %rax";
                self.assembly(template, &["={rax}", "~{rdx}", "~{flags}"], Ty::I64, &[])
            }
            (Arch::X86_64, "x86.xgetbv", &[register]) if register.ty == Ty::I32 => {
                let template = "xgetbv\n\tshlq $$32, %rdx\n\torq %rdx, %rax";
                self.assembly(
                    template,
                    &["={rax}", "{rcx}", "~{rdx}", "~{flags}"],
                    Ty::I64,
                    &[register.value],
                )
            }
            (Arch::X86_64, "eh.sjlj.setjmp", &[buffer]) if buffer.ty == Ty::PTR => {
                self.set_jump(buffer.value)?
            }
            (Arch::X86_64, "eh.sjlj.longjmp", &[buffer]) if buffer.ty == Ty::PTR => {
                self.long_jump(buffer.value)
            }
            (Arch::X86_64, "get.rounding", []) => self.x87_rounding(),
            (Arch::Aarch64, "debugtrap", []) => action("brk #0xf000"),
            (Arch::Aarch64, "aarch64.hint" | "aarch64.dmb" | "aarch64.dsb" | "aarch64.isb", [option]) => {
                let option = self.known_argument(*option)?;
                let template = format!("{} #{option}", stem.rsplit('.').next()?);
                self.assembly(&template, &["~{memory}"], Ty::VOID, &[])
            }
            (Arch::Aarch64, "thread.pointer", []) => {
                self.assembly("mrs $0, tpidr_el0", &["=r"], Ty::PTR, &[])
            }
            (Arch::Aarch64, "readcyclecounter", []) => {
                self.assembly("mrs $0, cntvct_el0", &["=r"], Ty::I64, &[])
            }
            (Arch::Aarch64, "get.rounding", []) => {
                let control = self.assembly("mrs $0, fpcr", &["=r"], Ty::I64, &[]);
                self.rounding_mode(control, 22, [1, 2, 3, 0])
            }
            (Arch::X86_64, ..) => self.x86_intrinsic(stem.strip_prefix("x86.")?, args)?,
            _ => return None,
        })
    }

    fn x87_rounding(&mut self) -> Typed {
        let slot = self.builder.sized_slot(Slot { size: 2, align: 2 });
        self.assembly("fnstcw $0", &["=*m"], Ty::VOID, &[slot]);
        let control = Typed { ty: Ty::int(16), value: self.builder.load(Type::I16, slot) };
        self.rounding_mode(control, 10, [1, 3, 2, 0])
    }

    /// C's `FLT_ROUNDS`, from the two bits of a control register that index `modes`.
    fn rounding_mode(&mut self, control: Typed, first_bit: i64, modes: [u128; 4]) -> Typed {
        let control = self.resize(control, Ty::I32, Sign::Unsigned);
        let table = self.number(Ty::I32, modes.into_iter().rev().fold(0, |table, mode| table << 2 | mode));
        let doubled = self.builder.lshr(control, first_bit - 1);
        let place = self.builder.and(doubled, 6);
        let entry = self.builder.lshr(table, place);
        Typed { ty: Ty::I32, value: self.builder.and(entry, 3) }
    }

    pub(super) fn assembly(&mut self, template: &str, constraints: &[&str], ty: Ty, args: &[Value]) -> Typed {
        let asm = InlineAsm {
            template: template.into(),
            constraints: constraints.iter().map(|&constraint| constraint.into()).collect(),
            results: (ty != Ty::VOID).then(|| ty.mach()).into_iter().collect(),
            is_volatile: true,
        };
        Typed { ty, value: self.builder.asm(asm, args) }
    }
}
