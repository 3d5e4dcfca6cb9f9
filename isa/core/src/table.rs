//! An ISA's instruction table: one row for each machine instruction.
//!
//! A row gives the instruction's ISLE constructor, the roles of its operands, its traits and its printed
//! form. Field `i` is operand `i`. Outputs come first, and a field that may be memory comes last, since
//! the registers of an address follow it.
//!
//! In a template, `;` ends a line, `{field}` and `{field:m}` print an operand, and any other `{x}` prints a
//! word of the ISA's choosing, such as a size suffix.

use crate::{OpcodeTraits, Reg, RegClass, RegSet, Role};

#[derive(Debug)]
pub struct Row {
    pub name: &'static str,
    /// The ISLE types of the constructor's first arguments: `Size` is the instruction's `size`, and any
    /// other its `variant`.
    pub params: &'static [&'static str],
    pub template: &'static str,
    pub field_names: &'static [&'static str],
    pub fields: &'static [Field],
    pub traits: OpcodeTraits,
    pub clobbers: RegSet,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    /// The ISLE type of an input; empty for an output. The constructor gives the first output.
    pub ty: &'static str,
    /// `Tied` and `Prefers` count from the first input.
    pub role: Role,
    /// That of an output.
    pub class: RegClass,
    pub reg: Option<Reg>,
    /// The output is an [`crate::Origin::Constant`].
    pub is_constant: bool,
}

/// Literal text of a template, and what follows it.
#[derive(Clone, Copy, Debug)]
pub struct Piece {
    pub text: crate::Short,
    pub hole: Hole,
}

#[derive(Clone, Copy, Debug)]
pub enum Hole {
    None,
    Operand { index: u8, modifier: Option<char> },
    Word(char),
}

/// The kinds of field that a table chooses from.
pub mod fields {
    use super::{Field, RegClass, Role};

    const fn field(ty: &'static str, role: Role) -> Field {
        Field { ty, role, class: RegClass::Int, reg: None, is_constant: false }
    }

    pub const OUT: Field = field("", Role::Def);
    /// Written while the inputs are still needed.
    pub const EARLY: Field = field("", Role::EarlyDef);
    /// Overwrites the first input.
    pub const TIED: Field = field("", Role::Tied(0));
    /// Cheaper in the register of the first input.
    pub const PREFERS: Field = field("", Role::Prefers(0));
    pub const CONSTANT: Field = Field { is_constant: true, ..OUT };
    pub const REG: Field = field("VReg", Role::Use);
    pub const IMM: Field = field("i64", Role::Use);
    pub const MEM: Field = field("Mem", Role::Use);
    pub const REG_IMM: Field = field("RegImm", Role::Use);
    pub const REG_MEM: Field = field("RegMem", Role::UseOrSlot);
    pub const REG_MEM_IMM: Field = field("RegMemImm", Role::UseOrSlot);
}

impl Field {
    pub const fn float(self) -> Field {
        Field { class: RegClass::Float, ..self }
    }

    pub const fn at(self, reg: Reg) -> Field {
        Field { reg: Some(reg), ..self }
    }

    /// A register input that the allocator may leave in a stack slot, unless another input is memory.
    pub const fn or_slot(self) -> Field {
        Field { role: Role::UseOrSlot, ..self }
    }

    /// An input that is still read after an output is written.
    pub const fn late(self) -> Field {
        Field { role: Role::LateUse, ..self }
    }

    #[inline]
    pub const fn is_output(&self) -> bool {
        self.ty.is_empty()
    }
}

/// Declares `ROWS`, `OPCODES` for a [`crate::Machine`], and an [`crate::Opcode`] named after each row.
#[macro_export]
macro_rules! instructions {
    ($($(#[$doc:meta])* $name:ident $(($($param:ident),*))? $template:literal
       { $($field:ident: $kind:expr),* } $($trait:ident)* $([$clobbers:expr])?;)*) => {
        #[allow(non_camel_case_types, clippy::upper_case_acronyms)]
        enum RowIndex { $($name),* }

        $(
            $(#[$doc])*
            pub const $name: $crate::Opcode = $crate::Opcode($crate::Opcode::FIRST_ROW + RowIndex::$name as u16);
        )*

        pub static ROWS: &[$crate::Row] = &[$($crate::Row {
            name: stringify!($name),
            params: &[$($(stringify!($param)),*)?],
            template: $template,
            field_names: &[$(stringify!($field)),*],
            fields: &[$($kind),*],
            traits: $crate::OpcodeTraits::empty()$(.union($crate::OpcodeTraits::$trait))*,
            clobbers: $crate::RegSet::EMPTY$(.union($clobbers))?,
        }),*];

        pub static OPCODES: &[$crate::OpcodeInfo] = &[$({
            let row = &ROWS[RowIndex::$name as usize];
            $crate::OpcodeInfo { name: row.name, traits: row.traits }
        }),*];
    };
}

/// Declares enums that an instruction's `variant` can hold. The including crate depends on `strum`.
#[macro_export]
macro_rules! variants {
    ($($(#[$doc:meta])* $name:ident { $($variant:ident),* })*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, strum::FromRepr, strum::IntoStaticStr)]
        #[strum(serialize_all = "lowercase")]
        #[repr(u8)]
        pub enum $name { $($variant),* }

        impl $name {
            #[inline]
            pub fn of(variant: u8) -> $name {
                $name::from_repr(variant).expect("the variant is of its row's kind")
            }

            #[inline]
            pub fn name(self) -> &'static str {
                self.into()
            }
        }
    )*};
}
