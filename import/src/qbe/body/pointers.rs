//! Guesses which `l` temporaries are addresses, so that the simplifier can follow them to their objects.
//!
//! Temporaries that flow into each other form a group: through copies, phis, a place in memory, and the
//! base of a sum. A group holds pointers if any member is used or made as one. A wrong guess costs a
//! `bitcast`, which is no instruction.

use super::mnemonics::Kind;
use super::{Body, Operand, Statement, Temp, Val};
use crate::qbe::types::AbiType;
use cranelift_entity::PrimaryMap;
use nilas_ir::{Op, Type};

#[derive(Default)]
pub struct Pointers {
    nodes: PrimaryMap<Temp, Node>,
}

#[derive(Clone, Copy)]
struct Node {
    /// Leads to the leader of its group.
    parent: Temp,
    /// A leader's is its group's.
    evidence: Evidence,
    /// A temporary that is loaded from this address, or stored to it.
    content: Option<Temp>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Evidence {
    Integer,
    Unknown,
    Pointer,
}

impl Pointers {
    /// Also puts the base first in each sum.
    pub fn infer(&mut self, body: &mut Body) {
        self.nodes.clear();
        self.nodes.reserve(body.temps.len());
        for parent in body.temps.keys() {
            self.nodes.push(Node { parent, evidence: Evidence::Unknown, content: None });
        }
        body.statements.iter_mut().for_each(|statement| self.statement(statement));
        for &(ty, operand) in &body.arguments {
            if matches!(ty, AbiType::Aggregate(_)) {
                self.mark(operand.temp(), Evidence::Pointer);
            }
        }
        for input in &body.inputs {
            self.flows(input.operand, body.params[input.phi]);
        }
        for temp in body.temps.keys() {
            let leader = self.leader(temp);
            self.nodes[temp].evidence = self.nodes[leader].evidence;
        }
    }

    #[inline]
    pub fn is_pointer(&self, temp: Temp) -> bool {
        self.nodes[temp].evidence == Evidence::Pointer
    }

    /// Whether the `l` at this address seems to be a pointer.
    #[inline]
    pub fn holds_pointer(&self, address: Operand) -> bool {
        address.temp().and_then(|temp| self.nodes[temp].content).is_some_and(|temp| self.is_pointer(temp))
    }

    #[inline]
    fn statement(&mut self, statement: &mut Statement) {
        let [first, second] = statement.operands;
        let long = statement.result.filter(|_| statement.class == Type::I64);
        match (statement.kind, long) {
            (Kind::Load(_), _) => self.access(first, long),
            (Kind::Store(ty), _) => self.access(second, first.temp().filter(|_| ty == Type::I64)),
            (Kind::LoadNarrow(..), _) => {
                self.access(first, None);
                self.mark(long, Evidence::Integer);
            }
            (Kind::Blit(_), _) => [first, second].into_iter().for_each(|side| self.access(side, None)),
            (Kind::VaStart | Kind::VaArg | Kind::Call(_), _) => self.access(first, None),
            (Kind::Alloc(_), _) => self.mark(long, Evidence::Pointer),
            (Kind::Copy, Some(result)) => self.flows(first, result),
            (Kind::Binary(Op::Add, _), Some(result)) => {
                if self.evidence(second) > self.evidence(first) {
                    statement.operands.swap(0, 1);
                }
                self.flows(statement.operands[0], result);
            }
            (Kind::Binary(Op::Sub, _), Some(result)) if self.evidence(second) == Evidence::Integer => {
                self.flows(first, result);
            }
            _ => self.mark(long, Evidence::Integer),
        }
    }

    #[inline]
    fn access(&mut self, address: Operand, value: Option<Temp>) {
        let Some(address) = address.temp() else { return };
        self.mark(Some(address), Evidence::Pointer);
        if let Some(value) = value {
            let content = *self.nodes[address].content.get_or_insert(value);
            self.join(content, value);
        }
    }

    #[inline]
    fn flows(&mut self, from: Operand, to: Temp) {
        match from.val {
            Val::Temp(from) => self.join(from, to),
            Val::Global(_) => self.mark(Some(to), Evidence::Pointer),
            Val::Bits(_) | Val::Absent => {}
        }
    }

    #[inline]
    fn evidence(&mut self, operand: Operand) -> Evidence {
        match operand.val {
            Val::Temp(temp) => {
                let leader = self.leader(temp);
                self.nodes[leader].evidence
            }
            Val::Global(_) => Evidence::Pointer,
            Val::Bits(_) | Val::Absent => Evidence::Integer,
        }
    }

    /// Being a pointer outweighs being an integer, as a pointer may be made by masking one.
    #[inline]
    fn mark(&mut self, temp: Option<Temp>, evidence: Evidence) {
        let Some(temp) = temp.filter(|_| evidence != Evidence::Unknown) else { return };
        let leader = self.leader(temp);
        if self.nodes[leader].evidence != Evidence::Pointer {
            self.nodes[leader].evidence = evidence;
        }
    }

    #[inline]
    fn join(&mut self, a: Temp, b: Temp) {
        let (a, b) = (self.leader(a), self.leader(b));
        self.nodes[b].parent = a;
        self.mark(Some(a), self.nodes[b].evidence);
    }

    #[inline]
    fn leader(&mut self, mut temp: Temp) -> Temp {
        while self.nodes[temp].parent != temp {
            let grandparent = self.nodes[self.nodes[temp].parent].parent;
            self.nodes[temp].parent = grandparent;
            temp = grandparent;
        }
        temp
    }
}
