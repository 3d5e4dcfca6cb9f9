//! A set of values, at a byte each: quicker to fill and ask than bits.

use cranelift_entity::EntityRef;
use nilas_ir::analysis::refill;
use nilas_ir::{Function, Value};

#[derive(Default)]
pub struct Marks(Vec<bool>);

impl Marks {
    /// Empties the set, and makes room for the values that the function has now.
    pub fn reset(&mut self, f: &Function) {
        refill(&mut self.0, f.insts.len(), false);
    }

    /// Tells whether it is new.
    #[inline]
    pub fn insert(&mut self, value: Value) -> bool {
        !std::mem::replace(&mut self.0[value.index()], true)
    }

    #[inline]
    pub fn insert_all(&mut self, values: &[Value]) {
        values.iter().for_each(|value| self.0[value.index()] = true);
    }

    #[inline]
    pub fn contains(&self, value: Value) -> bool {
        self.0.get(value.index()) == Some(&true)
    }

    pub fn iter(&self) -> impl Iterator<Item = Value> {
        self.0.iter().enumerate().filter(|mark| *mark.1).map(|mark| Value::new(mark.0))
    }
}
