//! Shows Code to people, at any stage. Nothing reads it back.
//!
//! A register operand is `r7`, or `r7:rax` once it has or demands a register. A role other than a plain
//! use stands before it.

use crate::{
    Address, Anchor, BlockEdge, BlockId, Code, Exit, Machine, MachineInst, Operand, Origin, RegSet, Role,
};
use nilas_ir::{Module, Symbol};
use std::fmt::{Display, Formatter, Result, from_fn};

/// The text of one function.
pub fn print_code(module: &Module, symbol: Symbol, code: &Code, machine: &Machine) -> String {
    let dump = CodePrinter { module, code, machine };
    format!("code @{} {{\n{}}}\n", module.name(symbol), from_fn(|f| dump.function(f)))
}

/// Prints the pieces of a function, for a tool that arranges them itself.
#[derive(Clone, Copy)]
pub struct CodePrinter<'a> {
    pub module: &'a Module,
    pub code: &'a Code,
    pub machine: &'a Machine,
}

fn list<T: Display>(items: impl Iterator<Item = T>) -> String {
    items.map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}

impl CodePrinter<'_> {
    /// The lines about the frame and the pool.
    pub fn preamble(&self) -> String {
        from_fn(|f| self.frame_and_pool(f)).to_string()
    }

    fn frame_and_pool(&self, f: &mut Formatter) -> Result {
        let code = self.code;
        if !code.frame.saved.is_empty() {
            writeln!(f, "    saved {}", self.registers(code.frame.saved))?;
        }
        for (id, slot) in &code.frame.slots {
            writeln!(f, "    {id}: {} bytes, align {}, at {}", slot.size, slot.align, slot.offset)?;
        }
        for (id, entry) in &code.pool {
            writeln!(f, "    {id}: {} bytes, {:#x}", entry.bytes, entry.bits)?;
        }
        Ok(())
    }

    fn function(&self, f: &mut Formatter) -> Result {
        let code = self.code;
        self.frame_and_pool(f)?;
        for (vreg, info) in &code.vregs {
            match info.origin {
                Origin::Defined => {}
                Origin::Constant(index) => {
                    writeln!(f, "    constant {}", self.inst(&code.insts[index as usize]))?
                }
                Origin::Undefined => writeln!(f, "    undefined {vreg}")?,
            }
        }
        code.blocks.keys().try_for_each(|block| self.block(f, block))
    }

    fn block(&self, f: &mut Formatter, id: BlockId) -> Result {
        let (code, block) = (self.code, &self.code.blocks[id]);
        write!(f, "{}{id}", if block.is_cold { "cold " } else { "" })?;
        if !block.params.is_empty() {
            write!(f, "({})", list(code.params_of(id).iter()))?;
        }
        write!(f, ":  ; frequency {:.3}", block.frequency)?;
        if let Some(id) = block.in_loop {
            write!(f, ", in {id}")?;
        }
        writeln!(f, "{}", if block.has_frame { ", has frame" } else { "" })?;
        for inst in code.insts_of(id) {
            writeln!(f, "    {}", self.inst(inst))?;
        }
        let edges = list(code.edges_of(id).iter().map(|edge| self.edge(edge)));
        match block.exit {
            Exit::Jump | Exit::Branch | Exit::Call(_) => writeln!(f, "    -> {edges}"),
            Exit::Table(cases) | Exit::Indirect(cases) => {
                let cases =
                    code.cases[cases.range()].iter().map(|case| format!("{} => {}", case.value, case.edge));
                writeln!(f, "    -> {edges}  ; cases {}", list(cases))
            }
            Exit::Leave | Exit::Stop => Ok(()),
        }
    }

    fn edge(&self, edge: &BlockEdge) -> String {
        match self.code.args_of(edge) {
            [] => edge.target.to_string(),
            args => format!("{}({})", edge.target, list(args.iter())),
        }
    }

    pub fn mnemonic(&self, inst: &MachineInst) -> String {
        let mut text = self.machine.info(inst).name.to_string();
        if inst.size != 0 {
            text += &format!(".{}", inst.size);
        }
        if inst.variant != 0 {
            text += &format!("/{}", inst.variant);
        }
        text
    }

    fn inst(&self, inst: &MachineInst) -> String {
        let text = self.mnemonic(inst);
        let operands = list(self.code.operands_of(inst).iter().map(|operand| self.operand(operand)));
        if operands.is_empty() { text } else { format!("{text} {operands}") }
    }

    pub fn operand(&self, operand: &Operand) -> String {
        match *operand {
            Operand::Reg(operand) => {
                let role = match operand.role {
                    Role::Use | Role::UseOrSlot => String::new(),
                    Role::LateUse => "late ".into(),
                    Role::Def | Role::Prefers(_) => "def ".into(),
                    Role::EarlyDef => "early ".into(),
                    Role::Tied(index) => format!("tied({index}) "),
                };
                let reg = operand.reg.map(|reg| format!(":{}", self.machine.register_names[reg.index()]));
                format!("{role}{}{}", operand.vreg, reg.unwrap_or_default())
            }
            Operand::Spilled { vreg, slot } => format!("{vreg}:{slot}"),
            Operand::Imm(value) => value.to_string(),
            Operand::Address(address) => self.address(address),
            Operand::Site(site) => site.to_string(),
            Operand::Clobbers(regs) => format!("clobbers({})", self.registers(regs)),
        }
    }

    fn address(&self, Address { anchor, offset, mode }: Address) -> String {
        let anchor = match anchor {
            Anchor::None => String::new(),
            Anchor::Slot(slot) => slot.to_string(),
            Anchor::Incoming => "incoming".into(),
            Anchor::Outgoing => "outgoing".into(),
            Anchor::Symbol(symbol) => format!("@{}", self.module.name(symbol)),
            Anchor::Runtime(string) => format!("{:?}", self.code.strings[string]),
            Anchor::Pool(entry) => entry.to_string(),
            Anchor::Label(index) => format!("label({})", self.code.labels[index as usize].number),
            Anchor::Table => "table".into(),
        };
        format!("[{anchor}{offset:+} mode {mode}]")
    }

    fn registers(&self, regs: RegSet) -> String {
        list(regs.iter().map(|reg| self.machine.register_names[reg.index()]))
    }
}
