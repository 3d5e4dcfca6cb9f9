//! Calling conventions as data, and where they put a signature's arguments and results.

use crate::{Reg, RegClass, RegSet};
use nilas_ir::{Param, Passing, Signature, Type};
use smallvec::SmallVec;

#[derive(Debug)]
pub struct Convention {
    /// By [`RegClass`].
    pub arguments: [&'static [Reg]; 2],
    /// By [`RegClass`]. The legaliser returns any more through memory.
    pub results: [&'static [Reg]; 2],
    /// What a call does not preserve.
    pub clobbers: RegSet,
    pub result_pointer: ResultPointer,
    /// Where a [`Passing::Environment`] goes.
    pub environment: Reg,
    pub groups: Groups,
    pub stack: StackArguments,
    pub widening: Widening,
    pub unnamed: UnnamedRegisters,
    /// Where a variadic call says how many float registers it uses.
    pub float_count: Option<Reg>,
    /// What a linker's stub may change on the way to a callee.
    pub linker_scratch: RegSet,
    /// What a prologue's stack check may change.
    pub check_scratch: Reg,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum ResultPointer {
    /// It is an ordinary argument, and the callee gives it back as its result.
    Returned,
    /// It is an ordinary argument.
    First,
    /// It has a register of its own.
    In(Reg),
}

/// How a [`Passing::Group`] takes registers.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Groups {
    /// If it goes on the stack, later arguments may use the registers that are left.
    LeaveRegisters,
    /// If it goes on the stack, no later argument of its class has a register. An integer pair that is
    /// aligned to 16 bytes starts at an even register.
    CloseRegisters,
    /// Its first members take the registers that are left, and the others go on the stack. A variadic
    /// pair that is aligned to 16 bytes starts at an even register.
    Split,
}

/// What stands above a narrow integer that crosses a call.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Widening {
    /// One that asks for it is extended to 32 bits. The receiver does not rely on that.
    To32Bits,
    /// It is extended to 64, and every `i32` is extended by its sign, even an unsigned one.
    To64Bits,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Extension {
    Sign,
    Zero,
}

/// Where a variadic function saves the argument registers that no parameter takes.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum UnnamedRegisters {
    /// Those of both classes, anywhere in its frame.
    InSlot,
    /// The integer ones, where they seem to be the first of the stack arguments.
    BelowStackArguments,
}

/// How arguments lie on the stack.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum StackArguments {
    /// Each starts a new word.
    Words,
    /// Apple's way. Named ones take only their own size, and no pair skips a register. Variadic ones
    /// never take a register, and each starts a new word. A group of floats is aligned as its members.
    Packed,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Location {
    Reg(Reg),
    /// So many bytes into the stack arguments.
    Stack(u32),
    /// An `f80` result, on the x87 stack. The first is on top.
    FloatStack,
}

/// Where each of a list of parameters or results goes.
#[derive(Clone, Default, Debug)]
pub struct Assignment {
    pub locations: SmallVec<[Location; 8]>,
    /// How many registers of each class are used up.
    pub registers: [usize; 2],
    /// Saturates, so that a caller can refuse what is too large.
    pub stack_bytes: u32,
    pub stack_align: u32,
    /// How many of the first parameters take no more of the stack than their own size.
    pub packed: usize,
}

const WORD: u32 = 8;
const FLOAT_STACK_RESULTS: usize = 2;

impl RegClass {
    #[inline]
    pub fn of(ty: Type) -> RegClass {
        if ty.is_float_or_vector() { RegClass::Float } else { RegClass::Int }
    }
}

impl Widening {
    /// What the sender does.
    #[inline]
    pub fn extension(self, param: Param) -> Option<Extension> {
        match param.passing {
            _ if param.ty.bits() >= 32 => {
                (self == Widening::To64Bits && param.ty == Type::I32).then_some(Extension::Sign)
            }
            Passing::SignExtend => Some(Extension::Sign),
            Passing::ZeroExtend => Some(Extension::Zero),
            _ => None,
        }
    }

    /// What the receiver may rely on. LLVM extends an `i32` only if it is marked, and then as it is marked.
    pub fn promise(self, param: Param) -> Option<Extension> {
        let is_marked = param.ty != Type::I32 || param.passing == Passing::SignExtend;
        self.extension(param).filter(|_| self == Widening::To64Bits && is_marked)
    }

    /// The type that it widens to.
    #[inline]
    pub fn result(self) -> Type {
        if self == Widening::To64Bits { Type::I64 } else { Type::I32 }
    }
}

impl Convention {
    pub fn assign_arguments(&self, signature: &Signature) -> Assignment {
        self.assign_arguments_to(signature, self.arguments)
    }

    /// The same, with other registers. They serve no group.
    pub fn assign_arguments_to(&self, signature: &Signature, registers: [&[Reg]; 2]) -> Assignment {
        let mut assignment = Assignment::default();
        let mut params = signature.params.as_slice();
        let is_packed = self.stack == StackArguments::Packed;
        if is_packed {
            assignment.packed = signature.fixed_params.map_or(params.len(), |count| count as usize);
        }
        while let [param, ..] = params {
            let mut taken = 1;
            if is_packed && !assignment.is_packing() {
                assignment.registers =
                    [0, 1].map(|class| registers[class].len().max(self.arguments[class].len()));
            }
            match (param.passing, self.result_pointer) {
                (Passing::ResultPointer, ResultPointer::In(reg)) => {
                    assignment.locations.push(Location::Reg(reg))
                }
                (Passing::Environment, _) => assignment.locations.push(Location::Reg(self.environment)),
                (Passing::StackCopy { size, align_log2 }, _) => {
                    assignment.align_stack(WORD.max(1 << align_log2));
                    assignment.take_stack(size.saturating_add(WORD - 1) / WORD * WORD);
                }
                (Passing::Group { align_log2, .. }, _) if self.groups == Groups::Split => {
                    let is_named = signature
                        .fixed_params
                        .is_none_or(|count| assignment.locations.len() < count as usize);
                    if align_log2 > 3 && !is_named {
                        assignment.skip_odd_register();
                    }
                    assignment.take_aligned(param.ty, registers, 1 << align_log2);
                }
                (Passing::Group { count, align_log2 }, _) => {
                    taken = usize::from(count).clamp(1, params.len());
                    self.assign_group(&mut assignment, &params[..taken], 1 << align_log2);
                }
                _ => assignment.take(param.ty, registers),
            }
            params = &params[taken..];
        }
        assignment.align_stack(WORD);
        assignment
    }

    pub fn assign_results(&self, signature: &Signature) -> Assignment {
        self.assign_results_to(signature, self.results)
    }

    pub fn assign_results_to(&self, signature: &Signature, registers: [&[Reg]; 2]) -> Assignment {
        let mut assignment = Assignment::default();
        let mut stacked = 0;
        for result in &signature.results {
            if result.ty == Type::F80 && stacked < FLOAT_STACK_RESULTS {
                stacked += 1;
                assignment.locations.push(Location::FloatStack);
            } else {
                assignment.take(result.ty, registers);
            }
        }
        assignment.align_stack(WORD);
        assignment
    }

    fn assign_group(&self, assignment: &mut Assignment, members: &[Param], align: u32) {
        let first_class = RegClass::of(members[0].ty) as usize;
        let closes = self.groups == Groups::CloseRegisters;
        let is_int = first_class == RegClass::Int as usize;
        if closes && align >= 16 && is_int && !assignment.is_packing() {
            assignment.skip_odd_register();
        }
        let fits = [RegClass::Int, RegClass::Float].into_iter().all(|class| {
            let needed = members.iter().filter(|member| RegClass::of(member.ty) == class).count();
            needed == 0
                || assignment.registers[class as usize] + needed <= self.arguments[class as usize].len()
        });
        if fits {
            return members.iter().for_each(|member| assignment.take(member.ty, self.arguments));
        }
        if closes {
            assignment.registers[first_class] = self.arguments[first_class].len();
        }
        let is_as_member = self.stack == StackArguments::Packed && !is_int;
        assignment.align_stack(if is_as_member { members[0].ty.align() } else { align });
        for member in members {
            assignment.stack_bytes = assignment.stack_bytes.next_multiple_of(member.ty.align());
            assignment.take_stack(member.ty.align());
        }
    }
}

impl Assignment {
    /// Whether the next parameter is packed.
    fn is_packing(&self) -> bool {
        self.locations.len() < self.packed
    }

    fn skip_odd_register(&mut self) {
        let used = &mut self.registers[RegClass::Int as usize];
        *used = used.next_multiple_of(2);
    }

    #[inline]
    fn take(&mut self, ty: Type, registers: [&[Reg]; 2]) {
        self.take_aligned(ty, registers, 1);
    }

    /// The alignment is for the stack, if it is more than the type's own.
    fn take_aligned(&mut self, ty: Type, registers: [&[Reg]; 2], align: u32) {
        let class = RegClass::of(ty) as usize;
        match registers[class].get(self.registers[class]) {
            Some(&reg) if ty != Type::F80 => {
                self.registers[class] += 1;
                self.locations.push(Location::Reg(reg));
            }
            _ => {
                self.align_stack(ty.align().max(align));
                self.take_stack(ty.align());
            }
        }
    }

    fn align_stack(&mut self, align: u32) {
        self.stack_align = self.stack_align.max(align);
        let align = if self.is_packing() { align } else { align.max(WORD) };
        self.stack_bytes = self.stack_bytes.next_multiple_of(align).min(1 << 31);
    }

    fn take_stack(&mut self, bytes: u32) {
        self.locations.push(Location::Stack(self.stack_bytes));
        self.stack_bytes = self.stack_bytes.saturating_add(bytes).min(1 << 31);
    }
}
