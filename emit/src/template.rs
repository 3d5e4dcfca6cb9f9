//! Prints instructions from templates: the rows of an ISA's table, and inline assembly.

use crate::Printer;
use nilas_isa::{ASM_LABEL_SIZE, Address, Anchor, Code, Hole, MachineInst, Opcode, Operand, Piece, put};

/// How an ISA fills the holes of templates.
pub trait OperandSyntax {
    /// Prints the first of `operands`; the registers of an address follow it.
    fn operand(&self, printer: &mut Printer, operands: &[Operand], size: u8, modifier: Option<char>);

    fn word(&self, printer: &mut Printer, inst: &MachineInst, key: char);

    /// As `operand`, unless the modifier makes no sense. The size of memory is 0, so an address with a
    /// size is a symbol that is given as an immediate.
    fn asm_operand(
        &self,
        printer: &mut Printer,
        operands: &[Operand],
        size: u8,
        modifier: Option<char>,
    ) -> Option<()>;

    /// What starts a comment.
    fn comment(&self) -> &'static str;
}

#[inline]
pub fn print_row(
    syntax: &impl OperandSyntax,
    printer: &mut Printer,
    inst: &MachineInst,
    templates: &[&[Piece]],
) {
    let operands = printer.code.operands_of(inst);
    for piece in templates[usize::from(inst.opcode.0 - Opcode::FIRST_ROW)] {
        put!(printer.text, piece.text);
        match piece.hole {
            Hole::None => {}
            Hole::Operand { index, modifier } => {
                syntax.operand(printer, &operands[index.into()..], inst.size, modifier)
            }
            Hole::Word(key) => syntax.word(printer, inst, key),
        }
    }
}

/// Prints inline assembly, whose operands are as `nilas_lower` lays them out.
pub fn print_asm(syntax: &impl OperandSyntax, printer: &mut Printer, inst: &MachineInst) {
    let (mut rest, operands) = (asm_template(printer.code, inst), &printer.code.operands_of(inst)[1..]);
    let uid = format!("{}_{}", printer.function.as_u32(), printer.fresh_label().number());
    let mut statement = Statement { operands, uid, is_intel: false };
    put!(printer.text, '\t');
    while let Some((text, escape)) = rest.split_once('$') {
        put!(printer.text, text);
        let (name, after) = split_escape(escape);
        rest = after;
        match name {
            "$" => put!(printer.text, '$'),
            // Of `$(first$|second$)`, the second is in Intel's syntax.
            "(" if statement.is_intel => rest = after.split_once("$|").map_or("", |(_, after)| after),
            "(" | ")" => {}
            "|" => rest = after.split_once("$)").map_or("", |(_, after)| after),
            ":intel" | ":att" => {
                statement.is_intel = name == ":intel";
                put!(printer.text, if statement.is_intel { ".intel_syntax noprefix" } else { ".att_syntax" });
            }
            ":uid" => put!(printer.text, statement.uid.as_str()),
            ":comment" => put!(printer.text, syntax.comment()),
            ":private" => put!(printer.text, printer.format.label_prefix()),
            _ if statement.print_operand(syntax, printer, name).is_some() => {}
            _ => printer
                .fail(inst.position, format!("this assembly has no operand that can print as `${{{name}}}`")),
        }
    }
    put!(printer.text, rest, '\n');
}

/// How many instructions inline assembly may stand for. With a directive there is no telling, so then it is
/// more than any conditional branch reaches over.
pub fn asm_line_bound(code: &Code, inst: &MachineInst) -> u32 {
    const UNBOUNDED: u32 = 1 << 20;
    let has_directive = |line: &str| line.split(':').any(|part| part.trim_start().starts_with('.'));
    let lines = asm_template(code, inst).split(['\n', ';']);
    lines.fold(0, |count, line| if has_directive(line) { UNBOUNDED } else { UNBOUNDED.min(count + 1) })
}

fn asm_template<'a>(code: &'a Code, inst: &MachineInst) -> &'a str {
    match code.operands_of(inst)[0] {
        Operand::Address(Address { anchor: Anchor::Runtime(template), .. }) => &code.strings[template],
        _ => unreachable!("assembly has a template"),
    }
}

/// Splits what follows a dollar sign into a name and the rest.
fn split_escape(text: &str) -> (&str, &str) {
    if let Some(braced) = text.strip_prefix('{') {
        return braced.split_once('}').unwrap_or((text, ""));
    }
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    text.split_at(if digits > 0 { digits } else { text.chars().next().map_or(0, char::len_utf8) })
}

/// One piece of inline assembly, as it is being printed.
struct Statement<'a> {
    operands: &'a [Operand],
    /// Unique in the module.
    uid: String,
    is_intel: bool,
}

impl Statement<'_> {
    /// They start with the size of the operand of this number, unless that was left out.
    fn operands_from(&self, mut number: u64) -> Option<&[Operand]> {
        let mut operands = self.operands;
        loop {
            let (count, length) = match *operands.first()? {
                Operand::Imm(left_out @ ..0) => (left_out.unsigned_abs(), 1),
                _ if number == 0 => return Some(operands),
                _ => (1, 2),
            };
            let rest = operands.get(length..)?;
            operands = &rest[rest.iter().position(|operand| matches!(operand, Operand::Imm(_)))?..];
            number = number.checked_sub(count)?;
        }
    }

    fn print_operand(&self, syntax: &impl OperandSyntax, printer: &mut Printer, name: &str) -> Option<()> {
        let (number, modifier) = match name.split_once(':') {
            Some((number, modifier)) => (number, Some(modifier.parse().ok()?)),
            None => (name, None),
        };
        let operands = self.operands_from(number.parse().ok()?)?;
        let &[Operand::Imm(size), ref operands @ ..] = operands else { return None };
        if let (ASM_LABEL_SIZE, &[Operand::Imm(label), ..]) = (size as u8, operands) {
            put!(printer.text, printer.format.label_prefix(), "goto", self.uid.as_str(), '_', label);
            return Some(());
        }
        let start = printer.text.0.len();
        syntax.asm_operand(printer, operands, size as u8, modifier)?;
        // Intel's registers and numbers are AT&T's without the sigil. Its addresses are quite different.
        if self.is_intel && printer.text.0[start..].starts_with(['%', '$']) {
            printer.text.0.remove(start);
        }
        (!self.is_intel || size > 0 && modifier != Some('a')).then_some(())
    }
}
