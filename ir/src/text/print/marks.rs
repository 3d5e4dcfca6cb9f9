//! Text with ids in place of local names, for a tool that links what it shows. It cannot be read back.

use crate::{HandlerId, Value};
use std::fmt::{Display, Formatter, Result};

/// Stands on both sides of a mark. Names and strings print it as an escape.
const DELIMITER: char = '\x01';

/// What a mark stands for.
#[derive(Clone, Copy)]
pub enum Spot {
    /// For a value's name. The results of one call all have the call's.
    Value(Value),
    /// For a handler's name.
    Handler(HandlerId),
    /// Starts the line that starts a handler.
    Head(HandlerId),
    /// Starts the line of an instruction.
    Instruction(Value),
}

/// A piece of a line.
pub enum Marked<'a> {
    /// As it is always printed.
    Text(&'a str),
    /// A mark.
    Spot(Spot),
}

impl Display for Spot {
    fn fmt(&self, out: &mut Formatter) -> Result {
        let (letter, id) = match *self {
            Spot::Value(value) => ('v', value.as_u32()),
            Spot::Handler(handler) => ('h', handler.as_u32()),
            Spot::Head(handler) => ('H', handler.as_u32()),
            Spot::Instruction(value) => ('i', value.as_u32()),
        };
        write!(out, "{DELIMITER}{letter}{id}{DELIMITER}")
    }
}

impl Marked<'_> {
    /// Takes apart a line from [`super::print_marked`].
    pub fn pieces(line: &str) -> impl Iterator<Item = Marked<'_>> {
        line.split(DELIMITER).enumerate().map(|(index, piece)| {
            if index % 2 == 0 {
                return Marked::Text(piece);
            }
            let id = piece[1..].parse().expect("a mark has an id");
            Marked::Spot(match &piece[..1] {
                "v" => Spot::Value(Value::from_u32(id)),
                "h" => Spot::Handler(HandlerId::from_u32(id)),
                "H" => Spot::Head(HandlerId::from_u32(id)),
                _ => Spot::Instruction(Value::from_u32(id)),
            })
        })
    }
}
