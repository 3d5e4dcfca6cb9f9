//! Lets a caller limit the threads without depending on rayon.

use nilas_ir::{Error, Position, Result};
use std::num::NonZeroUsize;

/// Does some work, within which nilas reads and compiles on at most so many threads.
///
/// Each call starts its own threads, so put many compilations in one.
///
/// ```
/// use nilas::{Language, Options};
/// use std::num::NonZeroUsize;
///
/// let compile = || nilas::compile_text("func @f() { return }", Language::Mach, &Options::default());
/// assert_eq!(nilas::with_threads(NonZeroUsize::MIN, compile)?, compile()?);
/// # Ok::<(), nilas::Error>(())
/// ```
pub fn with_threads<T: Send>(threads: NonZeroUsize, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build();
    pool.map_err(|error| Error::new(Position::NONE, format!("cannot start {threads} threads: {error}")))?
        .install(work)
}
