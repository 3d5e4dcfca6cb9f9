//! Nested lets, as a tree in which each names the one around it.

use super::{ExprId, Fuel, OutOfFuel};
use cranelift_entity::PrimaryMap;

crate::ids! {
    LetId "let";
}

#[derive(Clone, Copy, Debug)]
pub struct Let {
    /// What it binds. It hides any outer let of the same.
    pub key: u32,
    pub value: ExprId,
    pub outer: Option<LetId>,
    depth: u32,
}

#[derive(Clone, Default, Debug)]
pub struct Lets(pub(super) PrimaryMap<LetId, Let>);

impl Lets {
    #[inline]
    pub(super) fn add(&mut self, outer: Option<LetId>, key: u32, value: ExprId) -> LetId {
        let depth = outer.map_or(0, |outer| self.0[outer].depth + 1);
        self.0.push(Let { key, value, outer, depth })
    }

    /// Each comes after the one around it.
    pub fn all(&self) -> impl ExactSizeIterator<Item = &Let> {
        self.0.values()
    }
}

/// The value of every key inside one let. Moving costs the distance in the tree.
pub struct View {
    values: Vec<ExprId>,
    /// From the outermost let in.
    path: Vec<Entered>,
    descent: Vec<LetId>,
    /// The keys that the last move touched, some perhaps twice or to no effect.
    pub touched: Vec<u32>,
}

struct Entered {
    id: LetId,
    hidden: ExprId,
}

impl View {
    /// Outside every let.
    pub fn new(key_count: usize) -> View {
        let values = vec![ExprId::MISSING; key_count];
        View { values, path: Vec::new(), descent: Vec::new(), touched: Vec::new() }
    }

    #[inline]
    pub fn value(&self, key: u32) -> ExprId {
        self.values[key as usize]
    }

    #[inline]
    pub fn innermost(&self) -> Option<LetId> {
        self.path.last().map(|entered| entered.id)
    }

    #[inline]
    pub fn move_to(&mut self, lets: &Lets, target: Option<LetId>, fuel: &mut Fuel) -> Result<(), OutOfFuel> {
        self.touched.clear();
        if target != self.innermost() {
            self.travel(lets, target);
        }
        fuel.burn(self.touched.len())
    }

    fn travel(&mut self, lets: &Lets, mut shared: Option<LetId>) {
        while let Some(id) = shared
            && self.path.get(lets.0[id].depth as usize).is_none_or(|entered| entered.id != id)
        {
            self.descent.push(id);
            shared = lets.0[id].outer;
        }
        while let Some(Entered { id, hidden }) = self.path.pop_if(|entered| Some(entered.id) != shared) {
            self.values[lets.0[id].key as usize] = hidden;
            self.touched.push(lets.0[id].key);
        }
        while let Some(id) = self.descent.pop() {
            self.enter(lets, id);
            self.touched.push(lets.0[id].key);
        }
    }

    #[inline]
    fn enter(&mut self, lets: &Lets, id: LetId) {
        let Let { key, value, .. } = lets.0[id];
        self.path.push(Entered { id, hidden: std::mem::replace(&mut self.values[key as usize], value) });
    }

    /// Adds a let here and moves into it, unless it would change nothing. Tells whether it did.
    #[inline]
    pub(super) fn bind(&mut self, lets: &mut Lets, key: u32, value: ExprId) -> bool {
        let is_new = self.value(key) != value;
        if is_new {
            let id = lets.add(self.innermost(), key, value);
            self.enter(lets, id);
        }
        is_new
    }
}
