//! Makes a temporary of each `alloc` that is only loaded and stored, always as one type.
//!
//! The simplifier would do the same, but half of what a C compiler writes is such accesses. Here they
//! become copies, which cost no instruction of Mach.

use super::mnemonics::Kind;
use super::{Body, Operand, Statement, Temp, Val};
use cranelift_entity::SecondaryMap;
use nilas_ir::{HandlerId, Type};

#[derive(Default)]
pub struct Cells(SecondaryMap<Temp, Option<Cell>>);

#[derive(Clone, Copy)]
struct Cell {
    size: u64,
    /// `VOID` until it is accessed.
    ty: Type,
    is_stored: bool,
}

/// Which operand is the address that a statement loads or stores, and as what type.
#[inline]
fn access(statement: &Statement) -> Option<(usize, Type)> {
    match statement.kind {
        Kind::Load(_) => Some((0, statement.class)),
        Kind::LoadNarrow(_, ty) => Some((0, ty)),
        Kind::Store(ty) => Some((1, ty)),
        _ => None,
    }
}

impl Cells {
    pub fn promote(&mut self, body: &mut Body) {
        self.find(body);
        for block in body.blocks.keys() {
            for index in body.blocks[block].statements.clone() {
                self.rewrite(body, block, index);
            }
        }
    }

    fn find(&mut self, body: &Body) {
        self.0.clear();
        self.0.resize(body.temps.len());
        for statement in &body.statements[body.blocks[HandlerId::ENTRY].statements.clone()] {
            if let (Kind::Alloc(_), Some(temp), Val::Bits(size @ ..=16)) =
                (statement.kind, statement.result, statement.operands[0].val)
            {
                self.0[temp] = (!body.temps[temp].is_variable).then_some(Cell {
                    size,
                    ty: Type::VOID,
                    is_stored: false,
                });
            }
        }
        for statement in &body.statements {
            let Some((address, ty)) = access(statement) else {
                statement.operands.into_iter().for_each(|operand| self.escape(operand));
                continue;
            };
            self.escape(statement.operands[1 - address]);
            if let Some(temp) = statement.operands[address].temp() {
                let fits = |cell: &Cell| {
                    (cell.ty == Type::VOID || cell.ty == ty) && u64::from(ty.bytes()) <= cell.size
                };
                self.0[temp] = self.0[temp].filter(fits).map(|cell| Cell { ty, ..cell });
            }
        }
        body.arguments.iter().for_each(|&(_, operand)| self.escape(operand));
        body.inputs.iter().for_each(|input| self.escape(input.operand));
        body.blocks.values().for_each(|block| self.escape(block.operand));
    }

    #[inline]
    fn escape(&mut self, operand: Operand) {
        if let Some(temp) = operand.temp() {
            self.0[temp] = None;
        }
    }

    #[inline]
    fn rewrite(&mut self, body: &mut Body, block: HandlerId, index: usize) {
        let statement = &mut body.statements[index];
        let temp = match (access(statement), statement.kind) {
            (Some((address, _)), _) => statement.operands[address].temp(),
            (None, Kind::Alloc(_)) => statement.result,
            _ => None,
        };
        let Some((temp, cell)) = temp.and_then(|temp| Some((temp, self.0[temp].as_mut()?))) else { return };
        let info = &mut body.temps[temp];
        info.class = if cell.ty.bits() < 32 { Type::I32 } else { cell.ty };
        match statement.kind {
            Kind::Store(_) => {
                (statement.kind, statement.class, statement.result) = (Kind::Copy, info.class, Some(temp));
                statement.operands[1] = Operand::ABSENT;
                (info.block, info.ready_at) = (block, index as u32 + 1);
                info.is_variable = std::mem::replace(&mut cell.is_stored, true);
            }
            Kind::LoadNarrow(op, ty) => statement.kind = Kind::Extend(op, ty),
            Kind::Load(_) => statement.kind = Kind::Copy,
            _ => {
                (statement.kind, statement.result) = (Kind::Nothing, None);
                // Until a store is met, there is no assignment to come before a use.
                info.is_variable |= !cell.is_stored;
            }
        }
    }
}
