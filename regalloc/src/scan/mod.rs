//! Walks the blocks in order, tracking what each register holds, and gives every operand its place.
//!
//! A value that is in no register is in its web's slot, or is a constant. A register that is given up
//! still remembers its value until something overwrites it, which saves many reloads.

mod choose;
mod demands;
mod edges;
mod instruction;

use crate::graph::{Graph, Point};
use crate::liveness::{Liveness, NEVER, SegmentId};
use crate::plan::Plan;
use crate::rewrite::Output;
use crate::shuffle::{Move, Place, Shuffle};
use crate::webs::Webs;
use crate::{OutOfRegisters, Registers};
use cranelift_entity::EntityRef;
use nilas_ir::Position;
use nilas_isa::{BlockId, Code, Machine, Origin, Reg, RegSet, Span, VReg};

#[derive(Default)]
pub struct Scratch {
    values: Vec<Tracked>,
    exits: Vec<ExitState>,
    exit_holdings: Vec<Holding>,
    undecided: Vec<SegmentId>,
    shuffle: Shuffle,
}

pub struct Analyses<'a> {
    pub graph: &'a Graph,
    pub liveness: &'a mut Liveness,
    pub webs: &'a Webs,
    pub plan: &'a Plan,
}

/// What the scan knows of a value in the current block.
#[derive(Clone, Copy)]
struct Tracked {
    /// The last point at which it is live. It lies in the past for a value with no segment here.
    end: Point,
    next_use: Point,
    /// At a join: how often it arrives in a register.
    arrivals: f32,
    /// Where it was put last; see [`Scan::location`].
    reg: Reg,
    home: Option<Reg>,
    owns_home: bool,
    is_live_out: bool,
    /// At a join: its register on the hottest edge.
    arrives_in: Option<Reg>,
    arrives_unsaved: bool,
}

#[derive(Clone, Copy)]
struct Holding {
    reg: Reg,
    vreg: VReg,
}

#[derive(Clone, Copy)]
struct ExitState {
    holdings: Span,
    unsaved: RegSet,
}

pub struct Scan<'a> {
    code: &'a mut Code,
    machine: &'a Machine,
    graph: &'a Graph,
    liveness: &'a mut Liveness,
    webs: &'a Webs,
    plan: &'a Plan,
    registers: Registers,
    scratch: &'a mut Scratch,
    output: &'a mut Output,

    holders: [VReg; Reg::COUNT],
    /// Those whose entry in `holders` is true.
    known: RegSet,
    /// Those that may not be overwritten without first being emptied.
    busy: RegSet,
    /// Those whose value is not in its slot.
    dirty: RegSet,

    block: BlockId,
    /// What it costs to add an instruction here.
    inst_cost: f32,
    now: Point,
    position: Position,
    /// Those that the current instruction reads or has defined so far.
    locked: RegSet,
    /// Those that the current instruction demands or clobbers.
    reserved: RegSet,
}

const UNTRACKED: Tracked = Tracked {
    end: 0,
    next_use: NEVER,
    arrivals: 0.0,
    reg: Reg(0),
    home: None,
    owns_home: false,
    is_live_out: false,
    arrives_in: None,
    arrives_unsaved: false,
};

impl<'a> Scan<'a> {
    pub fn new(
        code: &'a mut Code,
        machine: &'a Machine,
        Analyses { graph, liveness, webs, plan }: Analyses<'a>,
        registers: Registers,
        scratch: &'a mut Scratch,
        output: &'a mut Output,
    ) -> Scan<'a> {
        crate::refill(&mut scratch.values, code.vregs.len(), UNTRACKED);
        scratch.exits.clear();
        scratch.exit_holdings.clear();
        Scan {
            code,
            machine,
            graph,
            liveness,
            webs,
            plan,
            registers,
            scratch,
            output,
            holders: [VReg::from_u32(0); Reg::COUNT],
            known: RegSet::EMPTY,
            busy: RegSet::EMPTY,
            dirty: RegSet::EMPTY,
            block: BlockId::ENTRY,
            inst_cost: 1.0,
            now: 0,
            position: Position::NONE,
            locked: RegSet::EMPTY,
            reserved: RegSet::EMPTY,
        }
    }

    pub fn run(&mut self) -> Result<(), OutOfRegisters> {
        for block in self.code.blocks.keys() {
            self.block = block;
            self.inst_cost = crate::inst_cost(&self.code.blocks[block]);
            self.now = self.graph.first_point(block);
            self.output.start_block();
            self.enter_block();
            self.now += 1;
            for index in self.code.blocks[block].insts.range() {
                self.place_operands(self.code.insts[index])?;
                self.now += 2;
            }
            self.output.end_block();
            self.save_exit();
        }
        self.mend_edges();
        Ok(())
    }

    #[inline]
    fn value(&self, vreg: VReg) -> &Tracked {
        &self.scratch.values[vreg.index()]
    }

    #[inline]
    fn value_mut(&mut self, vreg: VReg) -> &mut Tracked {
        &mut self.scratch.values[vreg.index()]
    }

    #[inline]
    fn track(&mut self, id: SegmentId) -> VReg {
        let segment = &self.liveness.segments[id];
        let value = &mut self.scratch.values[segment.vreg.index()];
        *value = Tracked {
            end: segment.to,
            next_use: segment.first_use,
            reg: value.reg,
            home: segment.home,
            owns_home: segment.owns_home,
            is_live_out: segment.is_live_out,
            ..UNTRACKED
        };
        segment.vreg
    }

    #[inline]
    fn holds(&self, reg: Reg, vreg: VReg) -> bool {
        self.known.contains(reg) && self.holders[reg.index()] == vreg
    }

    /// The register that a value can be read from, busy or not.
    #[inline]
    fn location(&self, vreg: VReg) -> Option<Reg> {
        Some(self.value(vreg).reg).filter(|&reg| self.holds(reg, vreg))
    }

    /// Whether a value is still needed once the current instruction has read its operands.
    #[inline]
    fn survives(&self, vreg: VReg) -> bool {
        self.value(vreg).end >= self.now
    }

    /// The register that the plan keeps for a value here.
    #[inline]
    fn owned_home(&self, vreg: VReg) -> Option<Reg> {
        let value = self.value(vreg);
        value.home.filter(|_| value.owns_home && value.end + 1 >= self.now)
    }

    #[inline]
    fn origin(&self, vreg: VReg) -> Origin {
        self.code.vregs[vreg].origin
    }

    #[inline]
    fn fit_for(&self, vreg: VReg) -> RegSet {
        self.registers.fit_for(&self.code.vregs[vreg])
    }

    /// Notes that a register holds a value, which need not stay.
    #[inline]
    fn remember(&mut self, reg: Reg, vreg: VReg) {
        self.holders[reg.index()] = vreg;
        self.known.insert(reg);
        self.value_mut(vreg).reg = reg;
    }

    #[inline]
    fn occupy(&mut self, reg: Reg, vreg: VReg) {
        self.remember(reg, vreg);
        self.busy.insert(reg);
    }

    #[inline]
    fn release(&mut self, regs: RegSet) {
        self.busy = self.busy - regs;
        self.dirty = self.dirty - regs;
    }

    #[inline]
    fn slot_of(&self, vreg: VReg) -> Place {
        Place::Slot(self.webs.leader(vreg))
    }

    /// A move of a value from wherever it is.
    #[inline]
    fn move_to(&self, to: Place, vreg: VReg) -> Move {
        let info = &self.code.vregs[vreg];
        let from = match self.location(vreg) {
            Some(reg) => Place::Reg(reg),
            None if info.origin == Origin::Defined => self.slot_of(vreg),
            None => Place::Constant,
        };
        Move { to, from, vreg, class: info.class, bytes: info.bytes }
    }

    /// Puts a value into a register that is not busy, and leaves the tracking to the caller.
    #[inline]
    fn copy_to(&mut self, reg: Reg, vreg: VReg) {
        if !self.holds(reg, vreg) && self.origin(vreg) != Origin::Undefined {
            let step = self.move_to(Place::Reg(reg), vreg);
            self.output.push_move(self.code, step, self.position);
        }
    }

    /// Moves a value's register, or loads it.
    fn transfer(&mut self, vreg: VReg, to: Reg) {
        self.copy_to(to, vreg);
        if let Some(from) = self.location(vreg) {
            let was_dirty = self.dirty.contains(from);
            self.release(from.into());
            if was_dirty {
                self.dirty.insert(to);
            }
        }
        self.occupy(to, vreg);
    }

    /// Makes sure that a register's value is in its slot.
    #[inline]
    fn save(&mut self, reg: Reg) {
        if self.dirty.contains(reg) {
            self.dirty.remove(reg);
            let vreg = self.holders[reg.index()];
            let step = self.move_to(self.slot_of(vreg), vreg);
            self.output.push_spill(self.code, step, self.inst_cost, self.position);
        }
    }

    /// Makes the moves that the shuffle has gathered, leaving the registers in `kept` alone.
    fn run_shuffle(&mut self, kept: RegSet) {
        if self.scratch.shuffle.is_empty() {
            return;
        }
        let usable = self.registers.allocatable - self.registers.callee_saved;
        for &step in self.scratch.shuffle.order(usable - kept, usable) {
            self.output.push_move(self.code, step, self.position);
            if let Place::Reg(reg) = step.to {
                self.known.remove(reg);
            }
        }
        self.release(self.busy - self.known);
    }

    /// Notes that a value has just got its register, and is in no slot yet.
    #[inline]
    fn note_definition(&mut self, vreg: VReg, reg: Reg) {
        self.output.note_definition(vreg, reg, self.block);
        if self.liveness.value(vreg).is_stored {
            self.dirty.remove(reg);
            let step = self.move_to(Place::Slot(vreg), vreg);
            self.output.push_move(self.code, step, Position::NONE);
        }
    }
}
