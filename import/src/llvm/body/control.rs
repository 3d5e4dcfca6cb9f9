//! Terminators, and the weights of their edges.

use super::cast::Sign;
use super::phi::BlockId;
use super::{Body, Typed};
use crate::llvm::cursor::fail;
use crate::llvm::metadata::Element;
use crate::llvm::types::Ty;
use nilas_ir::{Case, Edge, Inst, IntCond, Op, Result, Type, Value};
use smallvec::SmallVec;

/// The weight that LLVM gives the outcome that `llvm.expect` names, beside 1 for the others.
const EXPECTED_WEIGHT: u32 = 2000;

type Weights = SmallVec<[u32; 2]>;

impl Body<'_, '_> {
    pub(super) fn branch(&mut self) -> Result<()> {
        self.start_terminator();
        if self.cursor.peek() == b'l' {
            let (_, block) = self.destination()?;
            let edge = self.edge_to(block, 0);
            self.builder.push_exit(Inst::new(Op::Jump, Type::VOID, &[]), [edge]);
            return Ok(());
        }
        let condition = self.typed_as(Ty::I1)?.value;
        let mut next_edge = |index| {
            self.cursor.expect(b',')?;
            self.destination().map(|(_, block)| self.edge_to(block, index))
        };
        let mut edges = [next_edge(0)?, next_edge(1)?];
        if self.cursor.peek() == b',' || !self.expected.is_empty() {
            let likely = self.expected_outcome(condition).map(|is_taken| usize::from(!is_taken));
            for (edge, weight) in edges.iter_mut().zip(self.weights(2, likely)?) {
                edge.weight = weight;
            }
        }
        self.builder.push_exit(Inst::new(Op::Branch, Type::VOID, &[condition]), edges);
        Ok(())
    }

    fn expected_outcome(&self, condition: Value) -> Option<bool> {
        if let Some(&bits) = self.expected.get(&condition) {
            return Some(bits != 0);
        }
        let function = self.builder.function();
        let test = Some(&function[condition]).filter(|test| test.op == Op::Icmp)?;
        let other = Some(&function[test.args[1]]).filter(|other| other.op == Op::Int)?;
        let is_equal = *self.expected.get(&test.args[0])? == other.bits();
        match test.get() {
            IntCond::Eq => Some(is_equal),
            IntCond::Ne => Some(!is_equal),
            _ => None,
        }
    }

    /// Reads the trailer, and gives a weight for each of so many destinations, or none at all.
    fn weights(&mut self, count: usize, likely: Option<usize>) -> Result<Weights> {
        if let Some(profile) = self.trailer()?.profile {
            let mut elements = self.unit.metadata.elements_at(profile).take(count + 3);
            if elements.next() == Some(Element::Text("branch_weights")) {
                // To Mach, 0 would mean that nothing is known.
                let weight = |element| {
                    if let Element::Int(weight) = element { Some((weight as u32).max(1)) } else { None }
                };
                let weights: Weights = elements.filter_map(weight).collect();
                if weights.len() == count {
                    return Ok(weights);
                }
            }
        }
        let weights =
            |likely| (0..count).map(|index| if index == likely { EXPECTED_WEIGHT } else { 1 }).collect();
        Ok(likely.map(weights).unwrap_or_default())
    }

    pub(super) fn switch(&mut self) -> Result<()> {
        let Typed { ty, value } = self.typed()?;
        if !ty.is_int() {
            return self.types.mismatch("an integer", ty, self.position());
        }
        self.start_terminator();
        self.cursor.expect(b',')?;
        let (_, default) = self.destination()?;
        let cases = self.cases(ty)?;
        let expected = self.expected.get(&value);
        let likely = expected
            .map(|expected| cases.iter().position(|case| case.0 == *expected).map_or(0, |case| case + 1));
        let weights = self.weights(cases.len() + 1, likely)?;
        let value = self.extended(ty, value, Sign::Unsigned);
        if ty.bits() > 64 {
            self.wide_switch(Typed { ty, value }, default, &cases);
            return Ok(());
        }
        let mut edges = Vec::new();
        self.shared_edge_to(default, &mut edges);
        let case =
            |&(value, block)| Case { value: value as u64, edge: self.shared_edge_to(block, &mut edges) };
        let cases: Vec<_> = cases.iter().map(case).collect();
        for (edge, weight) in [0].into_iter().chain(cases.iter().map(|case| case.edge as usize)).zip(weights)
        {
            edges[edge].weight = edges[edge].weight.saturating_add(weight);
        }
        self.dispatch(Op::Switch, value, cases, edges);
        Ok(())
    }

    fn cases(&mut self, ty: Ty) -> Result<Vec<(u128, BlockId)>> {
        let mut cases = Vec::new();
        self.cursor.expect(b'[')?;
        while !self.cursor.eat(b']') {
            let position = self.cursor.position();
            let found = self.types.parse(&mut self.cursor)?;
            self.types.expect_same(ty, found, position)?;
            let Some(bits) = self.cursor.scalar_literal(ty)? else {
                return self.cursor.expected("an integer");
            };
            self.cursor.expect(b',')?;
            cases.push((bits & ty.mask(), self.destination()?.1));
        }
        let mut values: Vec<_> = cases.iter().map(|case| case.0).collect();
        values.sort_unstable();
        match values.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => fail(self.position(), format_args!("this switch has two cases for {}", pair[0])),
            None => Ok(cases),
        }
    }

    /// Mach's `switch` stops at 64 bits, so a wider one is a chain of comparisons.
    fn wide_switch(&mut self, operand: Typed, default: BlockId, cases: &[(u128, BlockId)]) {
        for &(bits, block) in cases {
            let case = self.number(operand.ty, bits);
            let (is_equal, next) =
                (self.builder.icmp(IntCond::Eq, operand.value, case), self.builder.handler(&[]));
            let edges = [self.edge_to(block, 0), self.builder.edge(next)];
            self.builder.push_exit(Inst::new(Op::Branch, Type::VOID, &[is_equal]), edges);
            self.builder.switch_to(next);
        }
        let edge = self.edge_to(default, 0);
        self.builder.push_exit(Inst::new(Op::Jump, Type::VOID, &[]), [edge]);
    }

    pub(super) fn indirect_branch(&mut self) -> Result<()> {
        let address = self.typed_as(Ty::PTR)?.value;
        self.start_terminator();
        self.cursor.expect(b',')?;
        self.cursor.expect(b'[')?;
        let (mut cases, mut edges, mut count) = (Vec::new(), Vec::new(), 0);
        while self.cursor.has_element(count, b']')? {
            let (name, block) = self.destination()?;
            if let Some(&label) = self.unit.labels().get(&(self.definition.symbol, name))
                && let edge = self.shared_edge_to(block, &mut edges)
                && edge as usize == cases.len()
            {
                cases.push(Case { value: label.into(), edge });
            }
            count += 1;
        }
        if cases.is_empty() {
            self.builder.unreachable();
        } else {
            self.dispatch(Op::JumpIndirect, address, cases, edges);
        }
        Ok(())
    }

    pub(super) fn dispatch(&mut self, op: Op, value: Value, cases: Vec<Case>, edges: Vec<Edge>) {
        let cases = self.builder.function_mut().cases.push(cases);
        self.builder.push_exit(Inst::new(op, Type::VOID, &[value]).with(cases), edges);
    }

    pub(super) fn ret(&mut self) -> Result<()> {
        let (result, position) = (self.definition.prototype.result, self.cursor.position());
        let ty = self.types.parse(&mut self.cursor)?;
        self.types.expect_same(result.ty, ty, position)?;
        let mut results = SmallVec::new();
        if ty != Ty::VOID {
            let operand = self.operand(ty)?;
            self.send(operand, result.manner, &mut results);
        }
        if results.len() > 2
            && let Some(info) = self.unit.module[self.definition.symbol].as_function()
        {
            results = self.convert_for(&info.signature.results, &results);
        }
        self.builder.ret(&results);
        Ok(())
    }

    /// After an exit in the middle of a block, its rest goes to a handler that nothing reaches.
    pub(super) fn continue_unreached(&mut self) {
        let rest = self.builder.handler(&[]);
        self.builder.switch_to(rest);
    }
}
