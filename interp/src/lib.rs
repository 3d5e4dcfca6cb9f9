//! Runs Mach: the definition of its meaning.
