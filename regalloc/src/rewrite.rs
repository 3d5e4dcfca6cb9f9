//! Gathers what the scan makes, and puts it into the function.
//!
//! The scan stores a value wherever it loses its register. If those stores together would run as often
//! as the value's definition, one store there takes their place. A parameter needs none at all if its
//! arguments are already in its slot.

use crate::refill;
use crate::shuffle::{Move, Place, Spare};
use crate::webs::Webs;
use cranelift_entity::EntityRef;
use nilas_ir::Position;
use nilas_isa::{
    Block, BlockEdge, BlockId, Code, Exit, FrameSlotId, MachineInst, Opcode, Operand, Origin, Reg, Role,
    Span, VReg, VRegInfo,
};

/// The `variant` of a store that one at the definition can replace.
const REPLACEABLE: u8 = 1;

#[derive(Clone, Copy)]
struct Definition {
    block: BlockId,
    /// The index of the first instruction after it.
    index: u32,
    reg: Reg,
}

#[derive(Clone, Copy)]
struct Spills {
    definition: Definition,
    /// What its stores cost, together.
    cost: f32,
    /// It is a parameter, and no edge is known to leave its slot without its value.
    is_inherited: bool,
}

/// An operand that waits for its slot.
#[derive(Clone, Copy)]
pub struct SlotUse {
    pub operand: u32,
    pub place: Place,
}

#[derive(Default)]
pub struct Output {
    insts: Vec<MachineInst>,
    blocks: Vec<Span>,
    /// By edge: what must run on it.
    edges: Vec<Span>,
    spills: Vec<Spills>,
    spilled: Vec<VReg>,
    /// Parameters, each with an argument that is in its slot only if it is stored where it is defined.
    doubtful: Vec<(VReg, VReg)>,
    pub slot_uses: Vec<SlotUse>,
}

impl Output {
    pub fn reset(&mut self, code: &Code) {
        self.insts.clear();
        self.blocks.clear();
        self.spilled.clear();
        self.slot_uses.clear();
        refill(&mut self.edges, code.edges.len(), Span::default());
        let definition = Definition { block: BlockId::ENTRY, index: 0, reg: Reg(0) };
        refill(&mut self.spills, code.vregs.len(), Spills { definition, cost: 0.0, is_inherited: false });
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.insts.len()
    }

    pub fn start_block(&mut self) {
        self.blocks.push(Span::new(self.len(), self.len()));
    }

    pub fn end_block(&mut self) {
        self.blocks.last_mut().expect("a block was started").end = self.insts.len() as u32;
    }

    pub fn end_edge(&mut self, edge: usize, start: usize) {
        self.edges[edge] = Span::new(start, self.len());
    }

    #[inline]
    pub fn push(&mut self, inst: MachineInst) {
        self.insts.push(inst);
    }

    pub fn push_move(&mut self, code: &mut Code, mut step: Move, position: Position) {
        if [step.to, step.from].contains(&Place::Spare(Spare::Borrowed)) {
            // The register holds some other value, and a debugger is told what a move says.
            step.vreg = code.vregs.push(VRegInfo { origin: Origin::Undefined, ..code.vregs[step.vreg] });
        }
        let inst = self.make_move(code, step, position);
        self.insts.push(inst);
    }

    pub fn push_spill(&mut self, code: &mut Code, step: Move, cost: f32, position: Position) {
        let inst = self.make_move(code, step, position);
        self.insts.push(MachineInst { variant: REPLACEABLE, ..inst });
        self.charge(step.vreg, cost);
    }

    /// Lets an instruction read an operand from its web's slot.
    pub fn fold(&mut self, code: &mut Code, operand: usize, vreg: VReg, leader: VReg) {
        code.operands[operand] = self.operand(operand, Place::Slot(leader), vreg, Role::Use);
    }

    /// Notes that a value is in a register from here on.
    #[inline]
    pub fn note_definition(&mut self, vreg: VReg, reg: Reg, block: BlockId) {
        self.spills[vreg.index()].definition = Definition { block, index: self.insts.len() as u32, reg };
    }

    /// Notes a parameter that starts in a register. Each of its edges then says what its slot holds.
    #[inline]
    pub fn note_parameter(&mut self, param: VReg) {
        self.spills[param.index()].is_inherited = true;
    }

    /// Notes an edge on which a parameter's slot lacks its value, unless `arg` has one store.
    #[inline]
    pub fn note_unsaved_argument(&mut self, param: VReg, arg: Option<VReg>) {
        match arg {
            Some(arg) if self.spills[param.index()].cost > 0.0 => self.doubtful.push((param, arg)),
            _ => self.spills[param.index()].is_inherited = false,
        }
    }

    fn charge(&mut self, vreg: VReg, cost: f32) {
        let spills = &mut self.spills[vreg.index()];
        if spills.cost == 0.0 {
            self.spilled.push(vreg);
        }
        spills.cost += cost.max(f32::MIN_POSITIVE);
    }

    fn operand(&mut self, index: usize, place: Place, vreg: VReg, role: Role) -> Operand {
        if let Place::Reg(reg) = place {
            return Operand::fixed(vreg, role, reg);
        }
        self.slot_uses.push(SlotUse { operand: index as u32, place });
        Operand::Spilled { vreg, slot: FrameSlotId::from_u32(0) }
    }

    fn make_move(&mut self, code: &mut Code, step: Move, position: Position) -> MachineInst {
        let start = code.operands.len();
        let to = self.operand(start, step.to, step.vreg, Role::Def);
        if let (Place::Constant, Origin::Constant(index)) = (step.from, code.vregs[step.vreg].origin) {
            let recipe = code.insts[index as usize];
            code.operands.extend_from_within(recipe.operands.range());
            code.operands[start] = to;
            return MachineInst { operands: Span::new(start, code.operands.len()), position, ..recipe };
        }
        let from = self.operand(start + 1, step.from, step.vreg, Role::Use);
        let operands = Span::push(&mut code.operands, [to, from]);
        MachineInst { opcode: Opcode::MOVE, size: step.bytes, variant: 0, operands, position }
    }

    /// Whether a value is stored where it is defined.
    fn stores_once(&self, code: &Code, vreg: VReg) -> bool {
        let Spills { definition, cost, .. } = self.spills[vreg.index()];
        // One store early leaves registers clean, which settles a near tie.
        cost >= 0.8 * crate::inst_cost(&code.blocks[definition.block])
    }

    /// Stores a parameter's arguments in its stead, where that is cheaper.
    fn settle_inheritance(&mut self, code: &Code) {
        let mut doubtful = std::mem::take(&mut self.doubtful);
        doubtful.sort_unstable();
        doubtful.dedup();
        for edges in doubtful.chunk_by(|a, b| a.0 == b.0) {
            let Spills { definition, cost, is_inherited } = self.spills[edges[0].0.index()];
            let unstored = edges.iter().filter(|&&(_, arg)| !self.stores_once(code, arg));
            let blocks = unstored.map(|(_, arg)| self.spills[arg.index()].definition.block);
            let added: f32 = blocks.map(|block| crate::inst_cost(&code.blocks[block])).sum();
            if is_inherited && added < cost.min(crate::inst_cost(&code.blocks[definition.block])) {
                edges.iter().for_each(|&(_, arg)| self.charge(arg, f32::INFINITY));
            } else {
                self.spills[edges[0].0.index()].is_inherited = false;
            }
        }
        doubtful.clear();
        self.doubtful = doubtful;
    }

    pub fn rewrite(&mut self, code: &mut Code, webs: &Webs) {
        self.settle_inheritance(code);
        let mut once = std::mem::take(&mut self.spilled);
        for vreg in &once {
            let spills = &mut self.spills[vreg.index()];
            spills.cost = if spills.is_inherited { f32::INFINITY } else { spills.cost };
        }
        once.retain(|&vreg| self.stores_once(code, vreg) && !self.spills[vreg.index()].is_inherited);
        once.sort_unstable_by_key(|vreg| {
            let Definition { block, index, .. } = self.spills[vreg.index()].definition;
            std::cmp::Reverse((block, index, *vreg))
        });
        for block in code.blocks.keys() {
            let start = code.insts.len();
            let mut rest = self.blocks[block.index()];
            while let Some(vreg) = once.pop_if(|vreg| self.spills[vreg.index()].definition.block == block) {
                let Definition { index, reg, .. } = self.spills[vreg.index()].definition;
                self.copy(code, Span { start: rest.start, end: index });
                rest.start = index;
                let info = code.vregs[vreg];
                let to = Place::Slot(webs.leader(vreg));
                let step = Move { to, from: Place::Reg(reg), vreg, class: info.class, bytes: info.bytes };
                let store = self.make_move(code, step, Position::NONE);
                code.insts.push(store);
            }
            self.copy(code, rest);
            let Block { exit, edges, .. } = code.blocks[block];
            if exit == Exit::Jump {
                self.copy(code, self.edges[edges.start as usize]);
            }
            code.blocks[block].insts = Span::new(start, code.insts.len());
            for edge in edges.range().filter(|_| exit != Exit::Jump) {
                let start = code.insts.len();
                self.copy(code, self.edges[edge]);
                if code.insts.len() > start {
                    split_edge(code, block, edge, Span::new(start, code.insts.len()));
                }
            }
        }
        self.spilled = once;
    }

    #[inline]
    fn copy(&self, code: &mut Code, span: Span) {
        for inst in &self.insts[span.range()] {
            let is_replaced = inst.opcode == Opcode::MOVE
                && inst.variant == REPLACEABLE
                && matches!(code.operands_of(inst)[0], Operand::Spilled { vreg, .. } if self.stores_once(code, vreg));
            if !is_replaced {
                code.insts.push(*inst);
            }
        }
    }
}

/// Puts a new block with these instructions on an edge.
pub fn split_edge(code: &mut Code, from: BlockId, edge: usize, insts: Span) -> BlockId {
    let onward = code.edges[edge];
    let (source, target) = (code.blocks[from], code.blocks[onward.target]);
    // An edge into or out of a loop is not part of it.
    let enters_loop =
        target.in_loop.filter(|&id| code.loops[id].header == onward.target && from < onward.target);
    let in_loop = match enters_loop {
        Some(id) => code.loops[id].parent,
        None => target.in_loop,
    };
    let block = code.blocks.push(Block {
        params: Span::default(),
        insts,
        edges: Span::push(&mut code.edges, [onward]),
        exit: Exit::Jump,
        frequency: onward.frequency,
        is_cold: source.is_cold || target.is_cold,
        in_loop,
        has_frame: false,
    });
    code.edges[edge] = BlockEdge { target: block, args: Span::default(), ..onward };
    block
}
