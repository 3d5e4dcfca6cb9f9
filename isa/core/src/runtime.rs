//! A module's declared conventions on one target, and what they ask of a function and of its calls.

use crate::{
    Assignment, Code, Convention, FrameSlotId, Machine, MachineInst, Operand, Reg, RegClass, RegSet,
    RegisterFile,
};
use cranelift_entity::PrimaryMap;
use nilas_ir::{
    ConventionId, Error, HeapObject, Module, NamedRegister, Position, Preserved, Register, Result, Signature,
    StackMapId, Symbol,
};
use std::sync::Arc;

nilas_ir::ids! {
    SiteId "site";
}

/// A [`nilas_ir::Runtime`] with the target's registers in place of their names.
pub struct Runtime {
    pub c: &'static Convention,
    pub registers: PrimaryMap<Register, Reg>,
    pub conventions: PrimaryMap<ConventionId, Declared>,
    /// The registers that each format lists, in its order.
    pub mapped: PrimaryMap<StackMapId, Arc<[Reg]>>,
    allocatable: RegSet,
}

pub struct Declared {
    /// By [`RegClass`].
    pub arguments: [Vec<Reg>; 2],
    pub results: [Vec<Reg>; 2],
    /// Apart from the pinned ones. A call loses its results' registers even if they are here.
    pub preserved: RegSet,
    pub pinned: RegSet,
    pub stack_check: Option<StackCheck>,
    pub stack: Option<OtherStack>,
}

/// How a function's duties differ from those of the C convention.
#[derive(Clone, Copy, Default, Debug)]
pub struct Departures {
    /// Not allocated.
    pub pinned: RegSet,
    /// Those of `pinned` that it must give back, since only its callees share them.
    pub borrowed: RegSet,
    /// Callee-saved in C, but not here.
    pub unpreserved: RegSet,
    /// Preserved here, but not in C. They are saved in slots, not by the prologue.
    pub also_preserved: RegSet,
    /// It has a frame pointer only where it needs a frame.
    pub has_lazy_frame_pointer: bool,
    pub stack_check: Option<StackCheck>,
}

/// A word in memory.
#[derive(Clone, Copy, Debug)]
pub struct Cell {
    pub base: Reg,
    pub offset: i32,
}

/// See [`nilas_ir::StackCheck`]. The prologue starts with it.
#[derive(Clone, Copy, Debug)]
pub struct StackCheck {
    pub limit: Cell,
    pub margin: u16,
    pub leaf_bytes: u16,
    pub grow: Symbol,
    /// It holds nothing at a prologue.
    pub scratch: Reg,
}

#[derive(Clone, Copy, Debug)]
pub struct OtherStack {
    pub pointer: Cell,
    /// Holds the caller's own stack pointer during the call.
    pub keeper: Reg,
}

#[derive(Clone, Debug)]
pub enum Site {
    Safepoint(Safepoint),
    OtherStack(OtherStack),
}

#[derive(Clone, Debug)]
pub struct Safepoint {
    pub map: StackMapId,
    /// The registers that the format lists, in its order.
    pub mapped: Arc<[Reg]>,
    pub note: Option<Symbol>,
    pub objects: Vec<HeapObject>,
    /// See [`nilas_ir::Convention::is_shallow`].
    pub is_shallow: bool,
    /// Where the roots are. The allocator fills in both.
    pub registers: RegSet,
    pub slots: Vec<FrameSlotId>,
}

impl Runtime {
    /// Fails if the module names a register that the target lacks, or asks the impossible of one.
    pub fn new(module: &Module, machine: &Machine, c: &'static Convention) -> Result<Runtime> {
        let declared = &module.runtime;
        let registers = declared.registers.values().map(|register| find_register(machine, register));
        let mut runtime = Runtime {
            c,
            registers: registers.collect::<Result<_>>()?,
            conventions: PrimaryMap::new(),
            mapped: PrimaryMap::new(),
            allocatable: machine.registers.allocatable,
        };
        for map in declared.stack_maps.values() {
            runtime.mapped.push(runtime.list(map.registers()).collect());
        }
        for convention in declared.conventions.values() {
            let refusal =
                |fault| Error::new(convention.position, format!("in `{}`, {fault}", convention.name));
            runtime.conventions.push(runtime.resolve(convention, &machine.registers).map_err(refusal)?);
        }
        Ok(runtime)
    }

    fn list(&self, registers: &[Register]) -> impl Iterator<Item = Reg> {
        registers.iter().map(|&register| self.registers[register])
    }

    fn set(&self, registers: &[Register]) -> RegSet {
        self.list(registers).fold(RegSet::EMPTY, |set, reg| set | reg.into())
    }

    fn cell(&self, cell: nilas_ir::Cell) -> Cell {
        Cell { base: self.registers[cell.base], offset: cell.offset }
    }

    fn resolve(
        &self,
        convention: &nilas_ir::Convention,
        file: &RegisterFile,
    ) -> std::result::Result<Declared, &str> {
        let pinned = self.set(&convention.pinned);
        let frame_pointer =
            if convention.has_frame_pointer { file.frame_pointer.into() } else { RegSet::EMPTY };
        if !(pinned & (RegClass::Float.all() | file.frame_pointer.into())).is_empty() {
            return Err("a float register or the frame pointer is pinned");
        }
        let arguments =
            self.by_class(convention.arguments.as_deref(), self.c.arguments, pinned | frame_pointer)?;
        let results = self.by_class(convention.results.as_deref(), self.c.results, pinned | frame_pointer)?;
        let mut preserved = match &convention.preserved {
            Preserved::AsInC => self.allocatable - self.c.clobbers,
            Preserved::All => self.allocatable,
            Preserved::Only(registers) => self.set(registers),
        };
        preserved = (preserved | frame_pointer) - pinned;
        let passed = RegSet::of(&arguments[0]) | RegSet::of(&results[0]);
        let scratch = self.c.check_scratch;
        if convention.stack_check.is_some() {
            if (passed | pinned).contains(scratch) {
                return Err("the register that the stack check needs is taken");
            }
            preserved.remove(scratch);
        }
        let stack_check = convention.stack_check.map(|check| {
            let nilas_ir::StackCheck { limit, margin, leaf_bytes, grow } = check;
            StackCheck { limit: self.cell(limit), margin, leaf_bytes, grow, scratch }
        });
        let stack = convention.stack.map(|pointer| {
            let pointer = self.cell(pointer);
            let taken = passed | RegSet::of(&[pointer.base, file.frame_pointer]);
            let keeper = ((preserved & file.callee_saved & RegClass::Int.all()) - taken).first();
            keeper
                .map(|keeper| OtherStack { pointer, keeper })
                .ok_or("no preserved register can keep the stack pointer")
        });
        Ok(Declared { arguments, results, preserved, pinned, stack_check, stack: stack.transpose()? })
    }

    fn by_class(
        &self,
        list: Option<&[Register]>,
        default: [&[Reg]; 2],
        reserved: RegSet,
    ) -> std::result::Result<[Vec<Reg>; 2], &'static str> {
        let all: Vec<Reg> = list.map_or_else(|| default.concat(), |list| self.list(list).collect());
        if (RegSet::of(&all) & (self.allocatable - reserved)).len() as usize != all.len() {
            return Err("a register for an argument or a result is pinned, reserved or named twice");
        }
        Ok([RegClass::Int, RegClass::Float]
            .map(|class| all.iter().copied().filter(|reg| reg.class() == class).collect()))
    }

    /// Whether any call or function may differ from C's.
    #[inline]
    pub fn is_declared(&self) -> bool {
        !(self.conventions.is_empty() && self.registers.is_empty() && self.mapped.is_empty())
    }

    #[inline]
    pub fn declared(&self, signature: &Signature) -> Option<&Declared> {
        signature.convention.map(|id| &self.conventions[id])
    }

    #[inline]
    pub fn assign_arguments(&self, signature: &Signature) -> Assignment {
        let own = self.declared(signature).map(|it| it.arguments.each_ref().map(Vec::as_slice));
        self.c.assign_arguments_to(signature, own.unwrap_or(self.c.arguments))
    }

    #[inline]
    pub fn assign_results(&self, signature: &Signature) -> Assignment {
        self.c.assign_results_to(signature, self.result_registers(signature))
    }

    #[inline]
    pub fn result_registers(&self, signature: &Signature) -> [&[Reg]; 2] {
        self.declared(signature).map_or(self.c.results, |it| it.results.each_ref().map(Vec::as_slice))
    }

    /// What a callee neither preserves nor shares.
    #[inline]
    pub fn clobbers(&self, signature: &Signature) -> RegSet {
        self.declared(signature).map_or(self.c.clobbers, |it| self.allocatable - it.preserved - it.pinned)
    }
}

fn find_register(machine: &Machine, register: &NamedRegister) -> Result<Reg> {
    let usable = machine.registers.allocatable | RegClass::Float.all();
    let named = |name: &String| {
        usable.iter().find(|reg| !name.is_empty() && machine.register_names[reg.index()] == name)
    };
    register
        .choices
        .iter()
        .find_map(named)
        .ok_or_else(|| no_such_register(register.position, &register.choices))
}

fn no_such_register(position: Position, choices: &[String]) -> Error {
    Error::new(
        position,
        format!("this target has no register `{}` that a module can use", choices.join("` or `")),
    )
}

impl Departures {
    /// What the prologue saves, if the function changes it.
    #[inline]
    pub fn callee_saved(&self, file: &RegisterFile) -> RegSet {
        file.callee_saved - self.unpreserved
    }
}

impl StackCheck {
    /// How many bytes a frame of this size asks for, unless it needs no check.
    pub fn wanted_bytes(&self, code: &Code, frame_size: i64) -> Option<i64> {
        let is_exempt = !code.frame.has_deep_calls && frame_size <= self.leaf_bytes.into();
        (!is_exempt).then_some(frame_size + i64::from(self.margin))
    }
}

impl Site {
    /// Whether the callee does with the room that any checked frame leaves below it.
    pub fn is_shallow(&self) -> bool {
        self.safepoint().is_none_or(|safepoint| safepoint.is_shallow)
    }

    pub fn safepoint(&self) -> Option<&Safepoint> {
        if let Site::Safepoint(safepoint) = self { Some(safepoint) } else { None }
    }
}

impl Code {
    #[inline]
    pub fn site_of(&self, inst: &MachineInst) -> Option<SiteId> {
        self.operands_of(inst).iter().rev().find_map(|operand| match *operand {
            Operand::Site(site) => Some(site),
            _ => None,
        })
    }
}
