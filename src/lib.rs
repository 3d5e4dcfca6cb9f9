//! An optimising code generator.
