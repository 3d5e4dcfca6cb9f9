//! Reads other compilers' IR into Mach.
