//! The directives that are particular to ELF.

pub const LOCAL_PREFIX: &str = ".L";
