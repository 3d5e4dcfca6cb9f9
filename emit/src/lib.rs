//! Lays out machine code and prints it as assembly.
