//! What a function's calls catch, numbered as its personality will read it.

use nilas_ir::{Clause, Symbol};
use std::collections::HashMap;

/// How an exception gets to edge 1 of an [`crate::Exit::Call`].
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Landing {
    /// The personality sends it there, if this chain of actions says so; `None` only cleans up.
    Unwinder(Option<ActionId>),
    /// A runtime jumps to the label of this number.
    Label(u32),
}

nilas_ir::ids! {
    ActionId "action";
}

/// One clause of a chain.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Action {
    /// A type's number, 0 to clean up, or minus one more than the index of a list in `exclusions`.
    pub selector: i32,
    /// An earlier action, which is tried after this one.
    pub next: Option<ActionId>,
}

#[derive(Clone, Default, Debug)]
pub struct Exceptions {
    /// They count from 1. `None` matches everything.
    pub types: Vec<Option<Symbol>>,
    pub actions: cranelift_entity::PrimaryMap<ActionId, Action>,
    /// Lists of types' numbers in LEB128, each of which ends with 0.
    pub exclusions: Vec<u8>,
    type_ids: HashMap<Option<Symbol>, i32>,
    action_ids: HashMap<Action, ActionId>,
}

impl Exceptions {
    #[inline]
    pub fn clear(&mut self) {
        if !self.types.is_empty() || !self.actions.is_empty() {
            *self = Exceptions::default();
        }
    }

    pub fn type_id(&mut self, ty: Option<Symbol>) -> i32 {
        *self.type_ids.entry(ty).or_insert_with(|| {
            self.types.push(ty);
            self.types.len() as i32
        })
    }

    /// The start of the chain for these clauses. Chains share their ends.
    pub fn add_action(&mut self, clauses: &[Clause]) -> Option<ActionId> {
        if clauses.iter().all(|clause| *clause == Clause::Cleanup) {
            return None;
        }
        clauses.iter().rev().fold(None, |next, clause| {
            let action = Action { selector: self.selector(clause), next };
            Some(*self.action_ids.entry(action).or_insert_with(|| self.actions.push(action)))
        })
    }

    fn selector(&mut self, clause: &Clause) -> i32 {
        match clause {
            Clause::Type(symbol) => self.type_id(Some(*symbol)),
            Clause::Any => self.type_id(None),
            Clause::Cleanup => 0,
            Clause::Except(symbols) => {
                let start = self.exclusions.len() as i32;
                for &symbol in symbols {
                    let number = self.type_id(Some(symbol)) as u64;
                    leb128::write::unsigned(&mut self.exclusions, number).expect("a vector has room");
                }
                self.exclusions.push(0);
                -1 - start
            }
        }
    }
}
