//! Compiles the ISLE rules of nilas at build time.
