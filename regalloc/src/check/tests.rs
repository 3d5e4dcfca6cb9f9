//! A small function is allocated by hand, and each test plants one fault in it.

use super::*;
use nilas_isa::{
    Block, Exit, FrameSlotId, OpcodeInfo, Reg, RegClass, RegisterFile, STACK_ALIGN, Safepoint, Site, Span,
    VRegInfo,
};

const ADD: Opcode = Opcode(Opcode::FIRST_ROW);
const CALL: Opcode = Opcode(Opcode::FIRST_ROW + 1);
const OTHER: Opcode = Opcode(Opcode::FIRST_ROW + 2);
const SAVED: u8 = 3;
const FLOAT: u8 = 32;

static MACHINE: Machine = Machine {
    registers: RegisterFile {
        allocatable: RegSet::of(&[Reg(0), Reg(1), Reg(2), Reg(SAVED), Reg(FLOAT)]),
        callee_saved: RegSet::of(&[Reg(SAVED)]),
        half_saved: RegSet::EMPTY,
        frame_pointer: Reg(5),
        base_pointer: Reg(6),
        last_choice: RegSet::EMPTY,
    },
    register_names: &["reg"; 64],
    rows: &[
        OpcodeInfo { name: "add", traits: OpcodeTraits::COMMUTES },
        OpcodeInfo { name: "call", traits: OpcodeTraits::CALLS },
        OpcodeInfo { name: "other", traits: OpcodeTraits::empty() },
    ],
};

const START: u32 = 0;
const STEP: u32 = 1;
const TOTAL: u32 = 2;
const SUM: u32 = 3;
const TEMPORARY: u32 = 4;
const SEVEN: u32 = 5;
const UNDEFINED: u32 = 6;

/// ```text
/// b0:         START:0, STEP:1 = entry          -> b1(START)
/// b1(TOTAL):  SUM = add TOTAL, STEP
///             call, clobbers 0 to 2
///             early TEMPORARY = other SUM, SEVEN   -> b1(SUM), b2
/// b2:         other SUM:0
/// ```
struct Sample {
    checker: Checker,
    code: Code,
}

fn at(vreg: u32, role: Role, reg: u8) -> Operand {
    Operand::fixed(VReg::from_u32(vreg), role, Reg(reg))
}

fn free(vreg: u32, role: Role) -> Operand {
    Operand::new(VReg::from_u32(vreg), role)
}

fn in_slot(vreg: u32) -> Operand {
    Operand::Spilled { vreg: VReg::from_u32(vreg), slot: FrameSlotId::from_u32(0) }
}

fn inst(code: &mut Code, opcode: Opcode, operands: &[Operand]) -> MachineInst {
    let operands = Span::push(&mut code.operands, operands.iter().copied());
    MachineInst { opcode, size: 8, variant: 0, operands, position: Position::NONE }
}

fn add_block(code: &mut Code, params: &[u32], insts: &[MachineInst], edges: &[(u32, &[u32])]) {
    let mut list =
        |vregs: &[u32]| Span::push(&mut code.vreg_lists, vregs.iter().map(|&it| VReg::from_u32(it)));
    let params = list(params);
    let exit = [Exit::Leave, Exit::Jump, Exit::Branch][edges.len()];
    let edges = edges.iter().map(|&(to, args)| BlockEdge {
        target: BlockId::from_u32(to),
        args: list(args),
        frequency: 1.0,
    });
    let (edges, insts) =
        (Span::push(&mut code.edges, edges), Span::push(&mut code.insts, insts.iter().copied()));
    let block =
        Block { params, insts, edges, exit, frequency: 1.0, is_cold: false, in_loop: None, has_frame: false };
    code.blocks.push(block);
}

fn unallocated(first_total: u32) -> Code {
    let code = &mut Code::default();
    let seven = inst(code, OTHER, &[free(SEVEN, Role::Def), Operand::Imm(7)]);
    code.insts.push(seven);
    for origin in [Origin::Defined; 5].into_iter().chain([Origin::Constant(0), Origin::Undefined]) {
        code.vregs.push(VRegInfo { class: RegClass::Int, bytes: 8, origin });
    }
    let entry = inst(code, Opcode::ENTRY, &[at(START, Role::Def, 0), at(STEP, Role::Def, 1)]);
    add_block(code, &[], &[entry], &[(1, &[first_total])]);
    let site = code.sites.push(Site::Safepoint(Safepoint {
        is_shallow: false,
        map: nilas_ir::StackMapId::from_u32(0),
        mapped: [Reg(SAVED)].into(),
        note: None,
        objects: Vec::new(),
        registers: Reg(SAVED).into(),
        slots: Vec::new(),
    }));
    let body = [
        inst(code, ADD, &[free(SUM, Role::Tied(1)), free(TOTAL, Role::Use), free(STEP, Role::UseOrSlot)]),
        inst(code, CALL, &[Operand::Clobbers(RegSet::range(Reg(0), Reg(2))), Operand::Site(site)]),
        inst(
            code,
            OTHER,
            &[free(TEMPORARY, Role::EarlyDef), free(SUM, Role::Use), free(SEVEN, Role::LateUse)],
        ),
    ];
    add_block(code, &[TOTAL], &body, &[(1, &[SUM]), (2, &[])]);
    let leave = inst(code, OTHER, &[at(SUM, Role::Use, 0)]);
    add_block(code, &[], &[leave], &[]);
    std::mem::take(code)
}

impl Sample {
    fn new() -> Sample {
        Sample::starting_from(START)
    }

    /// ```text
    /// b0: 0 prologue, 1 entry, 2 slot <- 1, 3 SAVED <- 0
    /// b1: 0 add, 1 call, 2 constant, 3 other
    /// b2: 0 0 <- SAVED, 1 epilogue, 2 other
    /// ```
    fn starting_from(first_total: u32) -> Sample {
        let mut sample = Sample { checker: Checker::default(), code: unallocated(first_total) };
        sample.checker.record(&sample.code);
        sample.set(1, 0, &[at(SUM, Role::Tied(1), SAVED), at(TOTAL, Role::Use, SAVED), in_slot(STEP)]);
        sample.set(
            1,
            2,
            &[at(TEMPORARY, Role::EarlyDef, 0), at(SUM, Role::Use, SAVED), at(SEVEN, Role::LateUse, 1)],
        );
        sample.insert(0, 0, Opcode::PROLOGUE, &[]);
        sample.insert(0, 2, Opcode::MOVE, &[in_slot(STEP), at(STEP, Role::Use, 1)]);
        sample.insert(0, 3, Opcode::MOVE, &[at(START, Role::Def, SAVED), at(START, Role::Use, 0)]);
        sample.insert(1, 2, OTHER, &[at(SEVEN, Role::Def, 1), Operand::Imm(7)]);
        sample.insert(2, 0, Opcode::MOVE, &[at(SUM, Role::Def, 0), at(SUM, Role::Use, SAVED)]);
        sample.insert(2, 1, Opcode::EPILOGUE, &[]);
        sample.code.blocks.values_mut().skip(1).for_each(|block| block.has_frame = true);
        let frame = &mut sample.code.frame;
        frame.add_slot(8, 8);
        (frame.align, frame.local_bytes) = (STACK_ALIGN, 8);
        (frame.saved, frame.has_calls) = (Reg(SAVED).into(), true);
        sample
    }

    fn edit(&mut self, block: u32, change: impl FnOnce(&mut Vec<MachineInst>)) {
        let block = BlockId::from_u32(block);
        let mut insts = self.code.insts_of(block).to_vec();
        change(&mut insts);
        self.code.blocks[block].insts = Span::push(&mut self.code.insts, insts);
    }

    fn insert(&mut self, block: u32, index: usize, opcode: Opcode, operands: &[Operand]) {
        let inst = inst(&mut self.code, opcode, operands);
        self.edit(block, |insts| insts.insert(index, inst));
    }

    /// Replaces an instruction's first operands.
    fn set(&mut self, block: u32, index: usize, operands: &[Operand]) {
        let span = self.code.insts_of(BlockId::from_u32(block))[index].operands;
        self.code.operands[span.range()][..operands.len()].copy_from_slice(operands);
    }

    fn verdict(&self) -> Result<()> {
        self.checker.check_allocation(&self.code, &MACHINE).and_then(|()| check_frame(&self.code, &MACHINE))
    }
}

#[track_caller]
fn finds(finding: &str, plant: impl FnOnce(&mut Sample)) {
    let mut sample = Sample::new();
    plant(&mut sample);
    let error = sample.verdict().expect_err("the fault went unseen");
    assert!(error.message().contains(finding), "{error}");
}

#[test]
fn the_sample_is_right() {
    Sample::new().verdict().unwrap();
}

#[test]
fn an_undefined_argument_needs_no_move() {
    let mut sample = Sample::starting_from(UNDEFINED);
    sample.edit(0, |insts| _ = insts.remove(3));
    sample.verdict().unwrap();
}

#[test]
fn the_uses_of_a_commuting_instruction_may_change_places() {
    let mut sample = Sample::new();
    sample.set(1, 0, &[at(SUM, Role::Tied(1), 2), at(STEP, Role::Use, 2), at(TOTAL, Role::UseOrSlot, SAVED)]);
    sample.insert(1, 0, Opcode::MOVE, &[at(STEP, Role::Def, 2), in_slot(STEP)]);
    sample.insert(1, 2, Opcode::MOVE, &[at(SUM, Role::Def, SAVED), at(SUM, Role::Use, 2)]);
    sample.verdict().unwrap();
}

#[test]
fn lost_values() {
    finds("nothing of r2", |it| it.edit(0, |insts| _ = insts.remove(3)));
    finds("nothing of r1", |it| it.edit(0, |insts| _ = insts.remove(2)));
    finds("nothing of r5", |it| it.edit(1, |insts| _ = insts.remove(2)));
    // The move names the right value, but takes it from the wrong register.
    finds("nothing of r1", |it| it.set(0, 2, &[in_slot(STEP), at(STEP, Role::Use, 0)]));
    finds("only 4 bytes of r1", |it| it.edit(0, |insts| insts[2].size = 4));
    finds("nothing of r3", |it| it.edit(2, |insts| insts.swap(0, 1)));
}

#[test]
fn a_clobber_shows_on_the_second_trip_round_the_loop() {
    let operands = [at(SUM, Role::Tied(1), SAVED), at(TOTAL, Role::Use, SAVED), at(STEP, Role::UseOrSlot, 1)];
    finds("nothing of r1", |it| it.set(1, 0, &operands));
}

#[test]
fn a_parameter_from_an_earlier_trip_is_stale() {
    finds("nothing of r2", |it| {
        it.set(1, 0, &[at(SUM, Role::Tied(1), 2), at(TOTAL, Role::Use, 2)]);
        it.set(1, 1, &[Operand::Clobbers(RegSet::EMPTY)]);
        it.checker.before.operands[7] = Operand::Clobbers(RegSet::EMPTY);
        it.set(1, 3, &[at(TEMPORARY, Role::EarlyDef, 0), at(SUM, Role::Use, 2)]);
        it.set(2, 0, &[at(SUM, Role::Def, 0), at(SUM, Role::Use, 2)]);
        it.insert(1, 0, Opcode::MOVE, &[at(TOTAL, Role::Def, 2), at(TOTAL, Role::Use, SAVED)]);
    });
}

#[test]
fn early_results_overwrite_uses() {
    finds("nothing of r3", |it| it.set(1, 3, &[at(TEMPORARY, Role::EarlyDef, SAVED)]));
    finds("nothing of r5", |it| it.set(1, 3, &[at(TEMPORARY, Role::EarlyDef, 1)]));
}

#[test]
fn broken_constraints() {
    finds("tied to", |it| it.set(1, 0, &[at(SUM, Role::Tied(1), 2)]));
    finds("must be in reg", |it| it.set(2, 2, &[at(SUM, Role::Use, 1)]));
    finds("must be in a register", |it| it.set(2, 2, &[in_slot(SUM)]));
    finds("has no register", |it| it.set(1, 3, &[free(TEMPORARY, Role::EarlyDef)]));
    finds("wrong class", |it| it.set(1, 3, &[at(TEMPORARY, Role::EarlyDef, FLOAT)]));
    finds("may not be allocated", |it| it.set(1, 3, &[at(TEMPORARY, Role::EarlyDef, 4)]));
    finds("may not be written", |it| it.insert(2, 0, Opcode::MOVE, &[at(SUM, Role::Def, 4), in_slot(SUM)]));
    finds("too small", |it| it.edit(0, |insts| insts[2].size = 16));
}

#[test]
fn changed_programs() {
    finds("nor a constant", |it| it.set(1, 2, &[at(SEVEN, Role::Def, 1), Operand::Imm(8)]));
    finds("no longer computes", |it| it.set(2, 2, &[at(TOTAL, Role::Use, 0)]));
    finds("it is gone", |it| it.edit(0, |insts| _ = insts.remove(1)));
    finds("after the one that ends it", |it| {
        it.insert(1, 4, Opcode::MOVE, &[at(SUM, Role::Def, 2), in_slot(SUM)])
    });
    finds("other edges", |it| it.code.edges.swap(1, 2));
}

#[test]
fn broken_frames() {
    finds("needs the frame", |it| it.edit(0, |insts| insts[..3].rotate_left(1)));
    finds("leaves with the frame", |it| it.edit(2, |insts| _ = insts.remove(1)));
    finds("disagree", |it| it.code.blocks[BlockId::from_u32(2)].has_frame = false);
    finds("not saved", |it| it.code.frame.saved = RegSet::EMPTY);
    finds("overlaps", |it| it.code.frame.outgoing_bytes = 8);
}

#[test]
fn a_root_lasts_only_where_the_stack_map_lists_it() {
    let mut listed = Sample::new();
    listed.code.roots.insert(VReg::from_u32(SUM));
    listed.verdict().unwrap();
    finds("holds nothing", |sample| _ = sample.code.roots.insert(VReg::from_u32(STEP)));
}
