//! What every importer does alike: it refuses input with a position, and reads bodies in parallel.

use nilas_ir::{Error, Position, Result};
use rayon::prelude::*;
use std::fmt::Display;

/// Below this much text, waking other threads costs more than it saves.
const PARALLEL_BYTES: usize = 1 << 16;

#[cold]
pub fn fail<T>(position: Position, message: impl Display) -> Result<T> {
    Err(Error::new(position, message.to_string()))
}

/// The error for valid input that nilas cannot compile.
#[cold]
pub fn refuse<T>(position: Position, what: impl Display) -> Result<T> {
    fail(position, format_args!("{what} is not supported"))
}

pub fn check_length(text: &str) -> Result<()> {
    if text.len() >= nilas_ir::debug::Trail::MAX_TEXT_BYTES {
        return fail(Position(0), "a module may have at most 2 GiB of text");
    }
    Ok(())
}

/// Reads each item of a text on the current rayon pool. A scratch serves one item after another.
pub fn in_parallel<Item: Sync, Scratch, Body: Send>(
    text: &str,
    items: &[Item],
    new_scratch: impl Fn() -> Scratch + Send + Sync,
    read: impl Fn(&mut Scratch, &Item) -> Body + Send + Sync,
) -> Vec<Body> {
    if text.len() < PARALLEL_BYTES || rayon::current_num_threads() == 1 {
        let mut scratch = new_scratch();
        return items.iter().map(|item| read(&mut scratch, item)).collect();
    }
    items.par_iter().map_init(new_scratch, read).collect()
}
