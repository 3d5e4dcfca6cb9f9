//! Turns Mach into better Mach.
