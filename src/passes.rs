//! The passes of a compilation, in order, and the time that each takes.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant};
use strum::{EnumCount, EnumIter, EnumMessage, EnumString, IntoEnumIterator, IntoStaticStr, VariantNames};

/// The pipeline runs these from first to last.
#[derive(
    Clone,
    Copy,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Debug,
    EnumCount,
    EnumIter,
    EnumMessage,
    EnumString,
    IntoStaticStr,
    VariantNames,
)]
#[strum(serialize_all = "kebab-case")]
pub enum Pass {
    /// Text to Mach. A module from the builder starts after it.
    Read,
    /// Refuses a module that breaks the rules of Mach.
    Verify,
    /// Mach to better Mach.
    Simplify,
    /// Turns records into scalars and memory. The last pass over the whole module.
    Finish,
    /// Rewrites what the target has no instruction for. From here on each function goes by itself.
    Legalize,
    /// Finds the loops, the frequencies and the order of the handlers: Linear.
    Order,
    /// Selects instructions: Code.
    Lower,
    /// Assigns registers.
    Allocate,
    /// Lays out the frame, and decides where it is set up.
    Frame,
    /// Makes the ISA's improvements to finished code.
    Polish,
    /// Orders the blocks for printing.
    Layout,
    /// Prints assembly.
    Print,
}

impl Pass {
    /// From first to last.
    pub fn all() -> impl Iterator<Item = Pass> {
        Pass::iter()
    }

    /// What `--stop-after` calls it, and what it parses from.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// Whether it works on one function at a time, and needs a target.
    pub(crate) fn is_in_backend(self) -> bool {
        self >= Pass::Legalize
    }
}

/// How long each pass took. It displays as a table.
///
/// The passes over the whole module count the time that went by, and the others add up their threads'.
#[derive(Default, Debug)]
pub struct Timings([AtomicU64; Pass::COUNT]);

impl Timings {
    /// All that has been charged to a pass so far.
    pub fn of(&self, pass: Pass) -> Duration {
        Duration::from_nanos(self.0[pass as usize].load(Ordering::Relaxed))
    }

    /// Does some work and charges it to a pass.
    pub fn measure<T>(&self, pass: Pass, work: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = work();
        self.0[pass as usize].fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }
}

/// Reads the clock only if someone wants the timings.
pub(crate) fn timed<T>(timings: Option<&Timings>, pass: Pass, work: impl FnOnce() -> T) -> T {
    match timings {
        Some(timings) => timings.measure(pass, work),
        None => work(),
    }
}

impl fmt::Display for Timings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let total: Duration = Pass::all().map(|pass| self.of(pass)).sum();
        let rows = Pass::all().map(|pass| (pass.name(), self.of(pass)));
        for (name, time) in rows.chain([("total", total)]).filter(|(_, time)| !time.is_zero()) {
            let (milliseconds, percent) = (time.as_secs_f64() * 1e3, time.div_duration_f64(total) * 100.0);
            writeln!(f, "{name:<10}{milliseconds:>10.2} ms{percent:>7.1}%")?;
        }
        Ok(())
    }
}
