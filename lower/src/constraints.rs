//! Reads the constraints of inline assembly, which are in LLVM's notation.

use nilas_ir::Type;
use nilas_isa::{Reg, RegClass, RegSet};

/// The constraints of one ISA.
pub struct AsmDialect {
    /// Beyond `r`, `m`, `o`, `i`, `n`, `s`, `g` and `X`, which every ISA has.
    pub letters: &'static [(char, Constraint)],
    /// By any of its names.
    pub register: fn(&str) -> Option<Reg>,
    /// `None` if the ISA has no flags.
    pub flags: Option<FlagOutputs>,
    /// The mnemonic of a jump to a label.
    pub jump: &'static str,
    /// A line that sets the operand of this number, an `i32`, to a small number. It leaves the flags alone.
    pub set: fn(usize, usize) -> String,
}

/// The outputs `{@ccNAME}`.
pub struct FlagOutputs {
    pub conditions: &'static [&'static str],
    /// The lines of a template that set the operand of this number to whether a condition holds.
    pub read: fn(&str, usize) -> String,
}

/// One way to pass an operand.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Constraint {
    /// Any number or symbol.
    Immediate,
    /// A number within these bounds, which is read as unsigned unless `min` is negative.
    Range {
        min: i64,
        max: i64,
    },
    /// The numbers of a set that is not checked, and so is chosen only if there is no other way.
    SomeImmediate,
    Class(RegClass),
    Fixed(Reg),
    /// One of a few integer registers.
    OneOf(RegSet),
    Memory,
    /// The same register as this output.
    Tied(usize),
    /// Whether the flags meet this condition afterwards.
    Flag(&'static str),
    /// The number of the label that the assembly jumped to, from 1, or else 0.
    TakenLabel,
    /// At this depth of the x87 stack.
    FloatStack(usize),
}

impl Constraint {
    /// The immediate that stands for a sign-extended constant.
    pub(crate) fn accept(self, number: i64, ty: Type) -> Option<i64> {
        match self {
            Constraint::Immediate => Some(number),
            Constraint::Range { min, max } => {
                let number = if min < 0 { number } else { number & ty.mask() as i64 };
                (min..=max).contains(&number).then_some(number)
            }
            _ => None,
        }
    }
}

impl AsmDialect {
    /// The choices in order of preference. What is not known adds none.
    pub(crate) fn parse(&self, text: &str) -> Vec<Constraint> {
        use Constraint::*;
        let mut rest = text.trim_start_matches(['=', '&', '*', '%', '~']);
        if let Ok(output) = rest.parse() {
            return vec![Tied(output)];
        }
        let mut choices = Vec::new();
        // A caret starts a name of two letters, neither of which means what it does alone.
        while let Some(letter) = rest.chars().next().filter(|&letter| letter != '^') {
            rest = &rest[letter.len_utf8()..];
            match letter {
                '{' => {
                    let name;
                    (name, rest) = rest.split_once('}').unwrap_or((rest, ""));
                    choices.extend(self.named(name));
                }
                'r' | 'p' => choices.push(Class(RegClass::Int)),
                'm' | 'o' => choices.push(Memory),
                'i' | 'n' | 's' => choices.push(Immediate),
                'g' | 'X' => {
                    choices.extend([Immediate, Class(RegClass::Int), Class(RegClass::Float), Memory])
                }
                _ => {
                    choices.extend(self.letters.iter().filter(|known| known.0 == letter).map(|known| known.1))
                }
            }
        }
        choices
    }

    fn named(&self, name: &str) -> Option<Constraint> {
        match (name, name.strip_prefix("@cc")) {
            (_, Some(name)) => self
                .flags
                .as_ref()?
                .conditions
                .iter()
                .find(|&&known| known == name)
                .map(|&known| Constraint::Flag(known)),
            ("@label", _) => Some(Constraint::TakenLabel),
            ("st" | "st(0)", _) => Some(Constraint::FloatStack(0)),
            ("st(1)", _) => Some(Constraint::FloatStack(1)),
            _ => (self.register)(name).map(Constraint::Fixed),
        }
    }
}
