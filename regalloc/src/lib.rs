//! Assigns registers and the stack frame. It sees no Mach and no opcode.
//!
//! Allocation is a plan and a scan. The plan colours whole webs of values by how often they are used,
//! and is only advice. The scan then walks the blocks, hot ones first, follows the plan where it can,
//! and inserts the moves, spills and reloads that make the code right. Cold blocks come last and adapt
//! to the hot ones at both ends.

mod check;
mod frame;
mod graph;
mod liveness;
mod occupancy;
mod plan;
mod rewrite;
mod roots;
mod saves;
mod scan;
mod shuffle;
mod slots;
mod webs;

pub use check::{Checker, check_frame};
pub use frame::lay_out_frame;
pub use roots::drop_root_marks;

use nilas_ir::Position;
use nilas_ir::analysis::refill;
use nilas_isa::{Block, Code, Machine, Reg, RegClass, RegSet, RegisterFile, VRegInfo};

/// What the room for an instruction costs, as so many runs of it for each call of the function.
const ROOM_COST: f32 = 0.16;

/// Keeps its memory from one function to the next.
#[derive(Default)]
pub struct Allocator {
    /// It chooses from only so many registers of each class, which tests how it spills.
    pub register_limit: Option<u8>,
    graph: graph::Graph,
    liveness: liveness::Liveness,
    webs: webs::Webs,
    plan: plan::Plan,
    scan: scan::Scratch,
    output: rewrite::Output,
    slots: slots::Slots,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Effort {
    /// No plan, and a result that leaves its block has a slot of its own.
    Quick,
    Full,
}

/// An instruction, in practice inline assembly, wants more registers than there are.
#[derive(Clone, Copy, Debug)]
pub struct OutOfRegisters {
    pub position: Position,
}

impl Allocator {
    pub fn allocate(
        &mut self,
        code: &mut Code,
        machine: &Machine,
        effort: Effort,
    ) -> Result<(), OutOfRegisters> {
        let Allocator { register_limit, graph, liveness, webs, plan, scan, output, slots } = self;
        let registers = &mut Registers::new(code, &machine.registers);
        register_limit.inspect(|&count| registers.limit(count));
        graph.compute(code);
        liveness.compute(code, graph, effort);
        webs.reset(code);
        plan.reset(code, graph, liveness);
        if effort == Effort::Full {
            webs.find_operand_affinities(code, machine, liveness);
        }
        webs.join(code, graph, liveness);
        if effort == Effort::Full {
            plan::Planner { plan, code, machine, graph, liveness, webs, registers }.run();
        } else {
            registers.unsaved = RegSet::EMPTY;
        }
        output.reset(code);
        scan::Scan::new(
            code,
            machine,
            scan::Analyses { graph, liveness, webs, plan },
            *registers,
            scan,
            output,
        )
        .run()?;
        output.rewrite(code, webs);
        slots.assign(code, output, graph, liveness, webs);
        if !code.sites.is_empty() {
            roots::find(code);
        }
        Ok(())
    }
}

/// The registers that one function may use.
#[derive(Clone, Copy)]
struct Registers {
    allocatable: RegSet,
    /// The frame and base pointers, where the function has them.
    pinned: RegSet,
    /// Callee-saved and not used yet, so that the first use has a price.
    unsaved: RegSet,
    callee_saved: RegSet,
    half_saved: RegSet,
    last_choice: RegSet,
}

impl Registers {
    fn new(code: &Code, file: &RegisterFile) -> Registers {
        let mut pinned = RegSet::EMPTY;
        if code.frame.has_frame_pointer {
            pinned.insert(file.frame_pointer);
        }
        if code.frame.has_base_pointer() {
            pinned.insert(file.base_pointer);
        }
        let RegisterFile { allocatable, half_saved, last_choice, .. } = *file;
        let callee_saved = code.frame.departures.callee_saved(file);
        Registers {
            allocatable: allocatable - pinned - code.frame.departures.pinned,
            pinned,
            unsaved: callee_saved,
            callee_saved,
            half_saved,
            last_choice,
        }
    }

    /// Keeps so many of each class, of which a third are callee-saved if there are such.
    #[cold]
    fn limit(&mut self, count: u8) {
        let mut kept = RegSet::EMPTY;
        for class in [RegClass::Int, RegClass::Float].map(|class| self.allocatable & class.all()) {
            let (saved, others) = (class & self.callee_saved, class - self.callee_saved);
            let order = saved.iter().take((count / 3).into()).chain(others.iter()).chain(saved.iter());
            order.take(count.into()).for_each(|reg| kept.insert(reg));
        }
        self.allocatable = kept;
    }

    #[inline]
    fn fit_for(&self, value: &VRegInfo) -> RegSet {
        let too_narrow = if value.bytes > 8 { self.half_saved } else { RegSet::EMPTY };
        (self.allocatable & value.class.all()) - too_narrow
    }

    /// The one whose use is least likely to be regretted.
    #[inline]
    fn cheapest(&self, regs: RegSet) -> Option<Reg> {
        let regs = narrow(regs, regs - self.callee_saved);
        narrow(regs, regs - self.last_choice).first()
    }
}

/// Those of `regs` that are `preferred`, or all of them if none is.
#[inline]
fn narrow(regs: RegSet, preferred: RegSet) -> RegSet {
    if (regs & preferred).is_empty() { regs } else { regs & preferred }
}

/// What one more instruction costs in a block: its runs, and in hot code its room.
#[inline]
fn inst_cost(block: &Block) -> f32 {
    block.frequency + if block.is_cold { 0.0 } else { ROOM_COST }
}

/// A key that sorts by a weight that is not negative, then by the id in its lower half.
#[inline]
fn rank(weight: f32, id: u32) -> u64 {
    u64::from(weight.to_bits()) << 32 | u64::from(id)
}
