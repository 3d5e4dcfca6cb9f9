//! The columns of Code: which value each register holds, and which rule made each instruction.
//!
//! Later passes move instructions and change their operands in place, so an instruction is known by where
//! its operands start.

use crate::Recorder;
use crate::page::{Block, Column, Kind, Parts, Row, Stage};
use crate::things::{Sort, ThingId};
use cranelift_entity::{EntityRef, SecondaryMap};
use nilas_isa::{
    Address, Anchor, BlockId, Code, CodePrinter, FrameSlotId, Machine, MachineInst, Opcode, OpcodeTraits,
    Operand, Origin, VReg, ValueMap,
};
use nilas_lower::RuleUse;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub(crate) struct Identities {
    registers: SecondaryMap<VReg, Option<ThingId>>,
    slots: SecondaryMap<FrameSlotId, Option<ThingId>>,
    blocks: Vec<ThingId>,
    selections: FxHashMap<(Opcode, u32), Selection>,
    rules: Vec<&'static str>,
}

/// How an instruction came about.
#[derive(Clone)]
struct Selection {
    /// The value that was being lowered.
    value: Option<ThingId>,
    rules: Vec<usize>,
}

impl Identities {
    pub fn into_rules(self) -> Vec<&'static str> {
        self.rules
    }

    /// A constant is copied to where it is wanted, so it is known by its register.
    fn selection(&self, code: &Code, inst: &MachineInst) -> Option<&Selection> {
        let of = |inst: &MachineInst| self.selections.get(&(inst.opcode, inst.operands.start));
        of(inst).or_else(|| {
            let Origin::Constant(index) = code.vregs[vreg_of(code.operands_of(inst).first()?)?].origin else {
                return None;
            };
            of(code.insts.get(index as usize).filter(|recipe| recipe.opcode == inst.opcode)?)
        })
    }
}

pub(crate) fn vreg_of(operand: &Operand) -> Option<VReg> {
    match *operand {
        Operand::Reg(operand) => Some(operand.vreg),
        Operand::Spilled { vreg, .. } => Some(vreg),
        _ => None,
    }
}

fn kind_of(code: &Code, machine: &Machine, inst: &MachineInst) -> Kind {
    let spilled =
        code.operands_of(inst).iter().position(|operand| matches!(operand, Operand::Spilled { .. }));
    match (inst.opcode, spilled) {
        (Opcode::ENTRY, _) => Kind::Note,
        _ if machine.has(inst, OpcodeTraits::CALLS | OpcodeTraits::TAIL_CALLS) => Kind::Call,
        (Opcode::MOVE, None) => Kind::Copy,
        (_, None) => Kind::Work,
        (Opcode::MOVE, Some(0)) => Kind::Spill,
        _ if machine.has(inst, OpcodeTraits::SPILLS) => Kind::Spill,
        _ => Kind::Reload,
    }
}

impl Recorder<'_> {
    /// Takes in what lowering made of the last Mach, before any Code is shown.
    pub fn note_lowering(&mut self, values: &ValueMap, log: &[RuleUse]) {
        self.code.blocks = self.graph.iter().map(|node| node.block.thing).collect();
        for (value, thing) in std::mem::take(&mut self.mach.slots).iter() {
            if let (&Some(thing), Some(slot)) = (thing, values.slot(value)) {
                let slot = self.slot(slot);
                self.things.link(thing, slot);
            }
        }
        let things = std::mem::take(&mut self.mach.values);
        for (value, thing) in things.iter() {
            if let (&Some(thing), Some(vreg)) = (thing, values.register(value)) {
                let register = self.register(vreg);
                self.things.link(thing, register);
            }
        }
        let mut numbers = FxHashMap::default();
        let mut number = |rule: &'static str| {
            *numbers.entry(rule).or_insert_with(|| {
                self.code.rules.push(rule);
                self.code.rules.len() - 1
            })
        };
        for uses in log.chunk_by(|a, b| a.root == b.root) {
            let outermost = uses.last().filter(|last| last.emitted.is_none()).map(|last| number(last.rule));
            for (rule, key) in uses.iter().filter_map(|it| Some((it.rule, it.emitted?))) {
                let mut rules: Vec<_> = outermost.into_iter().chain([number(rule)]).collect();
                rules.dedup();
                self.code.selections.insert(key, Selection { value: things[uses[0].root], rules });
            }
        }
    }

    /// Adds a column that has these blocks, in this order.
    pub fn show_code(&mut self, stage: Stage, printer: CodePrinter, order: impl Iterator<Item = BlockId>) {
        let (code, blocks) = (printer.code, self.blocks(printer.code));
        let mut rows: Vec<Row> = printer.preamble().lines().map(Row::note).collect();
        for (_, info) in &code.vregs {
            if let Origin::Constant(index) = info.origin {
                let recipe = &code.insts[index as usize];
                rows.push(Row { kind: Kind::Note, ..self.instruction(printer, "    constant ", recipe) });
            }
        }
        for block in order {
            let start = rows.len();
            let mut head = self.head(code, block);
            self.arguments(&mut head.parts, code.params_of(block)).text(":");
            rows.push(head);
            rows.extend(code.insts_of(block).iter().map(|inst| self.instruction(printer, "    ", inst)));
            for edge in code.edges_of(block) {
                let mut row = Row::note("    → ");
                self.things.mention(&mut row.parts, blocks[edge.target.index()].thing);
                self.arguments(&mut row.parts, code.args_of(edge));
                rows.push(row);
            }
            rows[start..].iter_mut().for_each(|row| row.block = Some(block.index()));
        }
        self.columns.push(Column { stage, rows, blocks });
    }

    /// By number.
    pub(crate) fn blocks(&mut self, code: &Code) -> Vec<Block> {
        for block in code.blocks.keys().skip(self.code.blocks.len()) {
            self.code.blocks.push(self.things.add(Sort::Handler, &block.to_string()));
        }
        let things = &self.code.blocks;
        let describe = |(id, block): (BlockId, &nilas_isa::Block)| {
            let (thing, header) =
                (things[id.index()], block.in_loop.map(|id| things[code.loops[id].header.index()]));
            Block { thing, handler: thing, frequency: block.frequency, is_cold: block.is_cold, header }
        };
        let mut blocks: Vec<Block> = code.blocks.iter().map(describe).collect();
        for from in code.blocks.keys() {
            for edge in code.edges_of(from).iter().filter(|edge| edge.target.index() >= self.graph.len()) {
                blocks[edge.target.index()].handler = blocks[from.index()].handler;
            }
        }
        blocks
    }

    pub(crate) fn head(&self, code: &Code, block: BlockId) -> Row {
        let mut row = Row { kind: Kind::Head, block: Some(block.index()), ..Row::default() };
        row.parts.text(if code.blocks[block].is_cold { "cold " } else { "" });
        self.things.mention(&mut row.parts, self.code.blocks[block.index()]);
        row
    }

    fn arguments<'p>(&mut self, parts: &'p mut Parts, vregs: &[VReg]) -> &'p mut Parts {
        for (index, &vreg) in vregs.iter().enumerate() {
            let register = self.register(vreg);
            self.things.mention(parts.text(if index == 0 { "(" } else { ", " }), register);
        }
        parts.text(if vregs.is_empty() { "" } else { ")" })
    }

    /// The row of an instruction, still without its text.
    pub(crate) fn bare_row(&self, printer: CodePrinter, inst: &MachineInst) -> Row {
        let selection = self.code.selection(printer.code, inst);
        Row {
            kind: kind_of(printer.code, printer.machine, inst),
            line: self.source.line_at(inst.position),
            about: selection.and_then(|selection| selection.value).into_iter().collect(),
            rules: selection.map(|selection| selection.rules.clone()).unwrap_or_default(),
            ..Row::default()
        }
    }

    fn instruction(&mut self, printer: CodePrinter, indent: &str, inst: &MachineInst) -> Row {
        let mut row = self.bare_row(printer, inst);
        row.parts.text(indent).text(&printer.mnemonic(inst));
        for (index, operand) in printer.code.operands_of(inst).iter().enumerate() {
            let text = printer.operand(operand);
            row.parts.text(if index == 0 { " " } else { ", " });
            match (vreg_of(operand), *operand) {
                (Some(vreg), _) => {
                    let (role, name) = text.split_at(text.rfind(' ').map_or(0, |space| space + 1));
                    row.parts.text(role).link(name, vec![self.register(vreg)])
                }
                (_, Operand::Address(Address { anchor: Anchor::Slot(slot), .. })) => {
                    row.parts.link(&text, vec![self.slot(slot)])
                }
                _ => row.parts.text(&text),
            };
        }
        row
    }

    pub(crate) fn register(&mut self, vreg: VReg) -> ThingId {
        *self.code.registers[vreg].get_or_insert_with(|| self.things.add(Sort::Register, &vreg.to_string()))
    }

    fn slot(&mut self, slot: FrameSlotId) -> ThingId {
        *self.code.slots[slot].get_or_insert_with(|| self.things.add(Sort::Slot, &slot.to_string()))
    }
}
