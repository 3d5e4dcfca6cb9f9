//! Inline assembly, and `callbr`, which is assembly that may jump to a block.
//!
//! A `callbr` gets one more output, which says which label was taken. A `switch` on it goes to the block.

use super::call::{Operands, Tail};
use super::phi::BlockId;
use super::{Body, Typed, Values};
use crate::llvm::abi::{Arch, Prototype};
use crate::llvm::cursor::fail;
use crate::llvm::refusals::refuse_attribute;
use nilas_ir::{Case, InlineAsm, Op, Result, Type, Value};

const LABEL: &str = "!i";

impl Body<'_, '_> {
    /// Reads what follows `asm`.
    pub(super) fn inline_asm(&mut self, prototype: &mut Prototype, tail: Tail) -> Result<Typed> {
        let mut asm = self.asm_text()?;
        let mut operands = Operands::new();
        self.arguments(prototype, &mut operands)?;
        let signature = prototype.signature(self.types, self.unit.arch, self.unit.system)?;
        let wanted: Vec<_> = signature.results.iter().map(|result| result.ty).collect();
        let outputs = asm.constraints.iter().filter(|text| is_direct_output(text));
        asm.results = outputs.map(Some).chain(std::iter::repeat(None)).zip(&wanted).map(held_type).collect();
        let mut args = self.send_all(prototype, &operands);
        self.fit_to_registers(&asm.constraints, &mut args);
        let blocks = if tail == Tail::Branch { self.asm_destinations()? } else { Vec::new() };
        if let [_, labels @ ..] = &blocks[..] {
            self.add_labels(&mut asm, &mut args, labels.len())?;
        }

        let (asm, mut index) = (self.builder.asm(asm, &args), 0);
        let result = self.receive_result(prototype.result.ty, |body| {
            index += 1;
            let held = body.builder.result(asm, index - 1);
            body.with_type(held, wanted[index - 1])
        });
        if !blocks.is_empty() {
            let taken = self.builder.result(asm, wanted.len());
            self.leave_asm(taken, &blocks);
        }
        Ok(result)
    }

    /// Reads up to the arguments.
    fn asm_text(&mut self) -> Result<InlineAsm> {
        let is_volatile = self.cursor.eat_word("sideeffect");
        let uses_stack = self.cursor.eat_word("alignstack");
        let is_intel = self.cursor.eat_word("inteldialect");
        if self.cursor.peek_word() == b"unwind" {
            return refuse_attribute(self.cursor);
        }
        let mut template = self.cursor.string()?;
        if is_intel && self.unit.arch.is_none_or(|arch| arch == Arch::X86_64) {
            template = format!("${{:intel}}\n\t{template}\n\t${{:att}}");
        }
        self.cursor.expect(b',')?;
        let mut constraints: Vec<_> = self.cursor.string()?.split_terminator(',').map(String::from).collect();
        constraints.extend(uses_stack.then(|| "~{stack}".into()));
        Ok(InlineAsm { template, constraints, results: Vec::new(), is_volatile })
    }

    fn fit_to_registers(&mut self, constraints: &[String], args: &mut [Value]) {
        let inputs = constraints.iter().filter(|text| !is_direct_output(text) && *text != LABEL);
        for (text, arg) in inputs.zip(args) {
            let text = text.parse().map_or(Some(text), |output: usize| constraints.get(output));
            *arg = self.with_type(*arg, held_type((text, &self.builder.type_of(*arg))));
        }
    }

    fn with_type(&mut self, value: Value, ty: Type) -> Value {
        if self.builder.type_of(value) == ty { value } else { self.builder.bitcast(ty, value) }
    }

    /// The block that follows if the assembly runs to its end, and then those of its labels.
    fn asm_destinations(&mut self) -> Result<Vec<BlockId>> {
        self.cursor.expect_word("to")?;
        let mut blocks = vec![self.destination()?.1];
        self.cursor.expect(b'[')?;
        while self.cursor.has_element(blocks.len() - 1, b']')? {
            blocks.push(self.destination()?.1);
        }
        Ok(blocks)
    }

    /// The labels are the last operands. Adds the output that says which was taken.
    fn add_labels(&mut self, asm: &mut InlineAsm, args: &mut Values, count: usize) -> Result<()> {
        let output = asm.constraints.iter().take_while(|text| !text.starts_with('~')).count();
        let Some(first) = output.checked_sub(count) else {
            return fail(self.position(), "each label of a `callbr` needs a constraint");
        };
        // LLVM 14 passes each label as a `blockaddress`.
        for text in asm.constraints[first..output].iter_mut().filter(|text| *text != LABEL) {
            if args.pop().is_none_or(|arg| self.builder.function()[arg].op != Op::Label) {
                return fail(self.position(), "the labels of a `callbr` must be its last operands");
            }
            *text = LABEL.into();
        }
        asm.constraints.insert(output, "={@label}".into());
        asm.results.push(Type::I32);
        asm.is_volatile = true;
        Ok(())
    }

    fn leave_asm(&mut self, taken: Value, blocks: &[BlockId]) {
        self.start_terminator();
        let mut edges = Vec::new();
        let case = |(&block, value)| Case { value, edge: self.shared_edge_to(block, &mut edges) };
        let cases = blocks.iter().zip(0..).map(case).filter(|case| case.edge > 0).collect();
        self.dispatch(Op::Switch, taken, cases, edges);
    }
}

fn is_direct_output(constraint: &str) -> bool {
    constraint.starts_with('=') && !constraint.contains('*')
}

/// Mach keeps floats and integers in their own registers, so one that asks for the other kind changes type.
fn held_type((constraint, &ty): (Option<&String>, &Type)) -> Type {
    match (constraint.map(|text| text.trim_start_matches(['=', '&'])), ty) {
        (Some("r"), Type::F32) => Type::I32,
        (Some("r"), Type::F64) => Type::I64,
        (Some("x" | "w"), Type::I32) => Type::F32,
        (Some("x" | "w"), Type::I64) => Type::F64,
        _ => ty,
    }
}
