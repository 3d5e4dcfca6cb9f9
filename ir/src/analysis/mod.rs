//! What can be known of a function's graph of handlers.
//!
//! Each analysis starts from `default()`, and `compute` refills it without allocating anew. All take
//! near-linear time and constant stack on any graph, and speak only of handlers that the entry reaches.

mod cfg;
mod coldness;
mod dominators;
mod frequencies;
mod frontiers;
mod loops;
mod odds;
#[cfg(test)]
mod tests;

pub use cfg::{Cfg, Predecessor};
pub use coldness::{Coldness, rare_instruction};
pub use dominators::Dominators;
pub use frequencies::Frequencies;
pub use frontiers::Frontiers;
pub use loops::{LoopId, Loops};

/// Stands for an index that is absent.
const NONE: u32 = u32::MAX;

/// Makes a table hold so many of one value, in the memory that it has.
pub fn refill<T: Clone>(table: &mut Vec<T>, len: usize, value: T) {
    table.clear();
    table.resize(len, value);
}
