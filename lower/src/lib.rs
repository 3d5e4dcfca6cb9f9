//! Lowers Linear to machine code for any target.

pub mod legalize;
