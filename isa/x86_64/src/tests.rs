//! Every row of the instruction table prints as something that both assemblers accept.

use crate::vectors::Sse;
use crate::{MACHINE, X86_64, insts::*};
use nilas_emit::{Assembly, Emitter, Options};
use nilas_ir::{Declaration, FunctionInfo, Linkage, Module, Position, SymbolKind};
use nilas_isa::*;
use nilas_toolchain::{Toolchain, work_folder};

/// The fields that are floats, though the table does not say so of an input.
fn is_float_input(opcode: Opcode, row: &Row) -> bool {
    row.name.starts_with('F')
        || row.name.starts_with("BITS_OF")
        || row.params.contains(&"Sse") && opcode != PINSR
}

fn sample_variant(opcode: Opcode, row: &Row) -> u8 {
    match opcode {
        PACKED_SHIFT => Sse::Psll as u8,
        PACKED_WITH => Sse::Shuf as u8,
        PACKED_UNARY_WITH => Sse::Pshuf as u8,
        PINSR => Sse::Pinsr as u8,
        PEXTR => Sse::Pextr as u8,
        SIGNS => Sse::Movmsk as u8,
        _ => u8::from(!row.params.is_empty() && row.params[0] != "Size"),
    }
}

fn sample_size(opcode: Opcode, row: &Row) -> u8 {
    match opcode {
        MOVZX | MOVSX_32 => 2,
        _ if row.params.contains(&"Size") => 4,
        _ => 8,
    }
}

/// An instance of a row. `memory` stands wherever it may.
fn sample(code: &mut Code, opcode: Opcode, row: &Row, memory: Operand, wanted: &str) -> MachineInst {
    let operand = |(index, field): (usize, &Field)| {
        let is_float =
            if field.is_output() { field.class == RegClass::Float } else { is_float_input(opcode, row) };
        let reg = if is_float { Reg::float(index as u8) } else { Reg::int(8 + index as u8) };
        match field.ty {
            "i64" => Operand::Imm(3),
            "Mem" => memory,
            ty if ty.contains(wanted) && wanted == "Mem" => memory,
            ty if ty.contains(wanted) && wanted == "Imm" => Operand::Imm(3),
            _ => Operand::fixed(VReg::from_u32(0), field.role, field.reg.unwrap_or(reg)),
        }
    };
    let operands = Span::push(&mut code.operands, row.fields.iter().enumerate().map(operand));
    let variant = sample_variant(opcode, row);
    MachineInst { opcode, size: sample_size(opcode, row), variant, operands, position: Position::NONE }
}

#[test]
fn every_row_assembles() {
    let mut module = Module::default();
    let mut declare = |name, linkage| {
        module
            .declare(name, Declaration::new(SymbolKind::Function(FunctionInfo::default()), linkage))
            .unwrap()
    };
    let (function, outside) = (declare("rows", Linkage::Export), declare("outside", Linkage::Import));
    let memory = Operand::Address(Address { anchor: Anchor::Symbol(outside), offset: 0, mode: 0 });
    let mut code = Code::default();
    code.frame.align = STACK_ALIGN;
    for (opcode, row) in
        (Opcode::FIRST_ROW..).map(Opcode).zip(ROWS).filter(|(_, row)| !row.template.is_empty())
    {
        for wanted in ["Reg", "Imm", "Mem"] {
            let inst = sample(&mut code, opcode, row, memory, wanted);
            code.insts.push(inst);
        }
    }
    code.blocks.push(Block {
        params: Span::default(),
        insts: Span::new(0, code.insts.len()),
        edges: Span::default(),
        exit: Exit::Stop,
        frequency: 1.0,
        is_cold: false,
        in_loop: None,
        has_frame: false,
    });

    let assembly = Assembly::new(&module, &MACHINE, &X86_64, Options::default()).unwrap();
    let (mut emitter, mut text) = (Emitter::default(), Text::default());
    emitter.lay_out(&assembly, function, &mut code);
    emitter.print(&assembly, function, None, &code, &mut text).unwrap();
    assert!(text.0.lines().count() > code.insts.len());

    let source = work_folder("rows-x86_64").unwrap().join("rows.s");
    std::fs::write(&source, text.0).unwrap();
    let toolchain = Toolchain::new("x86_64");
    for assembler in [toolchain.gcc(), toolchain.clang()] {
        assembler.arg("-c").arg(&source).writing(&source.with_extension("o")).run_silently().unwrap();
    }
}
