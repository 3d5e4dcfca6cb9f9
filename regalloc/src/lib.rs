//! Assigns registers and the stack frame.
