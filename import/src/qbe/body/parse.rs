//! Parses a body into blocks of statements, and checks all but the types of operands and the phis' edges.

use super::mnemonics::{Kind, MNEMONICS};
use super::{Block, Body, Call, Exit, Input, Label, Operand, Statement, Target, Temp, TempInfo, Val};
use crate::qbe::definitions::{Header, Unit};
use crate::qbe::scanner::Scanner;
use crate::qbe::types::{AbiType, letter};
use nilas_ir::text::NameMap;
use nilas_ir::{Error, HandlerId, Result, Type};

/// About how much text there is for each of these.
const BYTES_PER_TEMP: usize = 32;
const BYTES_PER_STATEMENT: usize = 24;
const BYTES_PER_LABEL: usize = 256;

#[derive(Default)]
pub struct Names<'a> {
    temps: NameMap<'a, Temp>,
    labels: NameMap<'a, Label>,
}

struct Parser<'a, 'b> {
    unit: &'b Unit<'a>,
    scanner: Scanner<'a>,
    body: &'b mut Body,
    names: &'b mut Names<'a>,
    block: HandlerId,
    /// The current block has no jump yet.
    is_open: bool,
}

/// What stands before an instruction's name.
#[derive(Clone, Copy)]
struct Assignment {
    temp: Temp,
    ty: AbiType,
}

pub fn parse<'a>(unit: &Unit<'a>, header: &Header<'a>, body: &mut Body, names: &mut Names<'a>) -> Result<()> {
    names.temps.reset(header.length / BYTES_PER_TEMP);
    names.labels.reset(header.length / BYTES_PER_LABEL);
    body.clear();
    body.temps.reserve(header.length / BYTES_PER_TEMP);
    body.statements.reserve(header.length / BYTES_PER_STATEMENT);
    let mut parser =
        Parser { unit, scanner: header.body, body, names, block: HandlerId::ENTRY, is_open: false };
    for &(ty, position) in &header.params {
        let name = header.body.moved_to(position);
        parser.scanner = name;
        let temp = parser.temp()?;
        if parser.body.temps[temp].class != Type::VOID {
            return Err(name.error(format_args!("two parameters are named `{}`", name.token())));
        }
        parser.assign(temp, ty.class(), name)?;
        parser.body.params.push(temp);
    }
    parser.scanner = header.body;
    parser.blocks()?;
    parser.check_names()
}

impl Body {
    fn clear(&mut self) {
        let Body { temps, labels, blocks, statements, params, calls, arguments, inputs } = self;
        temps.clear();
        labels.clear();
        blocks.clear();
        statements.clear();
        params.clear();
        calls.clear();
        arguments.clear();
        inputs.clear();
    }
}

impl<'a> Parser<'a, '_> {
    fn blocks(&mut self) -> Result<()> {
        self.scanner.expect(b'{')?;
        self.scanner.syntax.is_in_body = true;
        loop {
            match self.scanner.peek() {
                b'@' => self.start_block()?,
                b'}' if self.is_open => {
                    let error = self.scanner.error("the last block does not end with a jump");
                    return Err(error.with_help("end it with `ret`, `jmp`, `jnz` or `hlt`"));
                }
                b'}' if !self.body.blocks.is_empty() => return Ok(()),
                _ if !self.is_open => {
                    return self.scanner.expected("a label, such as `@name`, to start a block");
                }
                _ => self.line()?,
            }
            self.scanner.end_line()?;
        }
    }

    fn start_block(&mut self) -> Result<()> {
        let start = self.scanner;
        let target = self.target()?;
        if self.is_open {
            self.body.blocks[self.block].targets.push(target);
        }
        let (params, statements) = (self.body.params.len(), self.body.statements.len());
        self.block = self.body.blocks.push(Block {
            params: if self.body.blocks.is_empty() { 0 } else { params }..params,
            statements: statements..statements,
            exit: Exit::Jump,
            operand: Operand::ABSENT,
            targets: Default::default(),
            position: target.position,
        });
        self.is_open = true;
        match self.body.labels[target.label].replace(self.block) {
            Some(_) => Err(start.error(format_args!("`{}` is defined twice", start.token()))),
            None => Ok(()),
        }
    }

    #[inline]
    fn line(&mut self) -> Result<()> {
        let start = self.scanner;
        let mut assignment = None;
        if self.scanner.peek() == b'%' {
            let temp = self.temp()?;
            assignment = Some(Assignment { temp, ty: self.result_type()? });
        }
        let name = self.scanner;
        let Some(mut kind) = MNEMONICS.get(self.scanner.word()) else { return unknown_instruction(name) };
        let fits = match assignment {
            _ if matches!(kind, Kind::Call(_)) => true,
            Some(Assignment { ty: AbiType::Base(ty), .. }) => kind.results().contains(&ty),
            Some(_) => false,
            None => kind.results().is_empty(),
        };
        if !fits {
            return Err(wrong_result(name, kind));
        }
        let (result, ty) = assignment.map(|it| (it.temp, it.ty)).unzip();
        let class = ty.map_or(Type::VOID, AbiType::class);
        match kind {
            Kind::Exit(exit) => return self.exit(exit, start),
            Kind::Phi => self.phi(result.expect("a phi has a result"), name)?,
            _ => {
                let operands = self.operands(&mut kind, ty)?;
                self.body.statements.push(Statement {
                    kind,
                    class,
                    result,
                    operands,
                    position: start.position(),
                });
                self.body.blocks[self.block].statements.end += 1;
            }
        }
        result.map_or(Ok(()), |temp| self.assign(temp, class, start))
    }

    /// Reads `=w`.
    #[inline(always)]
    fn result_type(&mut self) -> Result<AbiType> {
        if self.scanner.eat_printed("=w ") {
            Ok(AbiType::Base(Type::I32))
        } else if self.scanner.eat_printed("=l ") {
            Ok(AbiType::Base(Type::I64))
        } else {
            self.scanner.expect(b'=')?;
            self.unit.aggregates.abi_type(&mut self.scanner)
        }
    }

    #[inline]
    fn operands(&mut self, kind: &mut Kind, result: Option<AbiType>) -> Result<[Operand; 2]> {
        if *kind == Kind::Line {
            let line = self.scanner.number_up_to(u32::MAX.into())?;
            let column =
                if self.scanner.eat(b',') { self.scanner.number_up_to(u32::MAX.into())? } else { 0 };
            return Ok([line, column].map(|bits| Operand { val: Val::Bits(bits), ..Operand::ABSENT }));
        }
        let mut operands = [self.operand()?, Operand::ABSENT];
        if kind.has_two_operands() {
            self.scanner.expect(b',')?;
            operands[1] = self.operand()?;
        }
        match kind {
            Kind::Blit(length) => {
                self.scanner.expect(b',')?;
                *length = self.scanner.number_up_to(i32::MAX as u64)? as u32;
            }
            Kind::Call(index) => *index = self.arguments(result)?,
            _ => {}
        }
        Ok(operands)
    }

    /// Gives the index of the call.
    fn arguments(&mut self, result: Option<AbiType>) -> Result<u32> {
        let (first, mut fixed) = (self.body.arguments.len(), None);
        self.scanner.expect(b'(')?;
        while !self.scanner.eat(b')') {
            let index = self.body.arguments.len() - first;
            if fixed.is_none() && self.scanner.eat_word("...") {
                fixed = Some(index);
            } else {
                let ty = self.unit.aggregates.param_type(&mut self.scanner, index)?.on(self.unit.system);
                let operand = self.operand()?;
                self.body.arguments.push((ty, operand));
            }
            self.scanner.end_element(b')')?;
        }
        self.body.calls.push(Call { result, arguments: first..self.body.arguments.len(), fixed });
        Ok(self.body.calls.len() as u32 - 1)
    }

    fn phi(&mut self, result: Temp, name: Scanner) -> Result<()> {
        let block = &mut self.body.blocks[self.block];
        if self.block == HandlerId::ENTRY {
            return Err(name.error("the first block has no predecessor, so it cannot have a `phi`"));
        }
        if self.body.statements[block.statements.clone()].last().is_some() {
            return Err(name.error("a `phi` must come before the other instructions of its block"));
        }
        let phi = block.params.end;
        block.params.end += 1;
        self.body.params.push(result);
        while !self.scanner.is_at_line_end() {
            let input = Input { from: self.target()?, to: self.block, phi, operand: self.operand()? };
            self.body.inputs.push(input);
            if !self.scanner.eat(b',') {
                break;
            }
        }
        Ok(())
    }

    fn exit(&mut self, exit: Exit, start: Scanner) -> Result<()> {
        let has_operand = exit == Exit::Branch || exit == Exit::Return && !self.scanner.is_at_line_end();
        let operand = if has_operand { self.operand()? } else { Operand::ABSENT };
        let targets = match exit {
            Exit::Jump => [self.target()?].into_iter().collect(),
            Exit::Branch => [self.next_target()?, self.next_target()?].into(),
            Exit::Return | Exit::Halt => Default::default(),
        };
        let block = &mut self.body.blocks[self.block];
        (block.exit, block.operand, block.targets, block.position) =
            (exit, operand, targets, start.position());
        self.is_open = false;
        Ok(())
    }

    fn next_target(&mut self) -> Result<Target> {
        self.scanner.expect(b',')?;
        self.target()
    }

    #[inline]
    fn target(&mut self) -> Result<Target> {
        let position = self.scanner.position();
        let name = self.scanner.name(b'@')?;
        let label = self.names.labels.get_or_add(name.as_bytes(), || self.body.labels.push(None));
        Ok(Target { label, position })
    }

    #[inline(always)]
    fn operand(&mut self) -> Result<Operand> {
        let position = self.scanner.position();
        let val = match self.scanner.peek() {
            b'%' => Val::Temp(self.temp()?),
            _ => self.constant()?,
        };
        Ok(Operand { val, position })
    }

    fn constant(&mut self) -> Result<Val> {
        if let Some(bits) = self.scanner.eat_constant()? {
            return Ok(Val::Bits(bits));
        }
        self.scanner.eat_word("extern");
        let says_thread = self.scanner.eat_word("thread");
        let start = self.scanner;
        if start.peek() != b'$' {
            return start.expected("a value, such as `%name`, `$name` or a number");
        }
        let module = &self.unit.module;
        let symbol = module.find(&self.scanner.global(self.unit.system)?).expect("every global was declared");
        if says_thread && !module[symbol].as_data().is_some_and(|data| data.is_thread_local) {
            return Err(start.error(format_args!("`{}` is not `thread` data", start.token())));
        }
        Ok(Val::Global(symbol))
    }

    #[inline]
    fn temp(&mut self) -> Result<Temp> {
        let first_mention = self.scanner.position();
        let name = self.scanner.name(b'%')?;
        let new =
            TempInfo { class: Type::VOID, block: self.block, ready_at: 0, is_variable: false, first_mention };
        Ok(self.names.temps.get_or_add(name.as_bytes(), || self.body.temps.push(new)))
    }

    #[inline(always)]
    fn assign(&mut self, temp: Temp, class: Type, at: Scanner) -> Result<()> {
        let info = &mut self.body.temps[temp];
        (info.block, info.ready_at) = (self.block, self.body.statements.len() as u32);
        info.is_variable = info.class != Type::VOID;
        info.class = match info.class {
            old if old == Type::VOID || old == class => class,
            // An `l` may stand for a `w`.
            old if old.is_int() && class.is_int() => Type::I32,
            old => {
                let error = at.error(format_args!("`{}` is assigned values of two types", at.token()));
                return Err(error.with_label(format!(
                    "`{}` here, but `{}` above",
                    letter(class),
                    letter(old)
                )));
            }
        };
        Ok(())
    }

    fn check_names(&self) -> Result<()> {
        let (Names { temps, labels }, body) = (&*self.names, &*self.body);
        if let Some(unassigned) = body.temps.values().find(|temp| temp.class == Type::VOID) {
            let mut at = self.scanner.moved_to(unassigned.first_mention);
            let error = at.error(format_args!("`{}` is never assigned", at.token()));
            let known = temps.names(|temp| body.temps[temp].class != Type::VOID);
            return Err(error.suggesting("%", at.name(b'%')?, known.iter().map(String::as_str)));
        }
        let jumps = || body.blocks.values().flat_map(|block| &block.targets);
        let mut mentions = jumps().chain(body.inputs.iter().map(|input| &input.from));
        if let Some(target) = mentions.find(|target| body.labels[target.label].is_none()) {
            let mut at = self.scanner.moved_to(target.position);
            let error = at.error(format_args!("there is no block `{}`", at.token()));
            let known = labels.names(|label| body.labels[label].is_some());
            return Err(error.suggesting("@", at.name(b'@')?, known.iter().map(String::as_str)));
        }
        if let Some(target) = jumps().find(|&&target| body.block_of(target) == HandlerId::ENTRY) {
            let error = self.scanner.moved_to(target.position).error("nothing may jump to the first block");
            return Err(error.with_help("put an empty block before it"));
        }
        Ok(())
    }
}

#[cold]
fn unknown_instruction(name: Scanner) -> Result<()> {
    if !name.peek().is_ascii_alphabetic() {
        return name.expected("an instruction");
    }
    let error = name.error(format_args!("there is no instruction `{}`", name.token()));
    Err(error.suggesting("", name.token(), MNEMONICS.names(|_| true).iter().map(String::as_str)))
}

#[cold]
fn wrong_result(name: Scanner, kind: Kind) -> Error {
    let letters: Vec<String> = kind.results().iter().map(|&ty| format!("`{}`", letter(ty))).collect();
    let message = match letters.split_last() {
        None => "has no result".into(),
        Some((only, [])) => format!("needs a result of type {only}"),
        Some((last, others)) => format!("needs a result of type {} or {last}", others.join(", ")),
    };
    name.error(format_args!("`{}` {message}", name.token()))
}
