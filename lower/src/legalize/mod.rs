//! Rewrites a function until lowering has a rule for everything in it.

mod target;

pub use target::{Abi, Leaf, SaveArea, StructClass, StructPart, Target, VaList, leaves};
