//! Numbers and strings, to and from text. What is written here reads back exactly.

use crate::Type;
use rustc_apfloat::{Float, Round, ieee};
use std::fmt::{self, Write};

/// Exact decimal conversion takes time quadratic in the length.
const MAX_FLOAT_LENGTH: usize = 1200;
/// Past this power of two, a wide float is too slow to print in decimal.
const MAX_DECIMAL_POWER: i32 = 400;

/// Calls a function that is generic over the format of a float type.
macro_rules! with_format {
    ($ty:expr, $function:ident($($arg:expr),*)) => {
        match $ty {
            Type::F32 => $function::<ieee::Single>($($arg),*),
            Type::F64 => $function::<ieee::Double>($($arg),*),
            Type::F80 => $function::<ieee::X87DoubleExtended>($($arg),*),
            _ => $function::<ieee::Quad>($($arg),*),
        }
    };
}

/// Reads digits in base 10, or in base 16, 8 or 2 after `0x`, `0o` or `0b`. `_` is ignored.
pub fn read_integer(text: &str) -> Option<u128> {
    let (radix, digits) = match text.split_at_checked(2) {
        Some(("0x", digits)) => (16, digits),
        Some(("0o", digits)) => (8, digits),
        Some(("0b", digits)) => (2, digits),
        _ => (10, text),
    };
    let mut digits = digits.chars().filter(|&digit| digit != '_').peekable();
    digits.peek()?;
    digits.try_fold(0u128, |value, digit| {
        value.checked_mul(radix.into())?.checked_add(digit.to_digit(radix)?.into())
    })
}

/// The bits of the float nearest to a number that has no sign, or of `inf` or `nan`.
pub fn read_float(text: &str, ty: Type) -> Result<u128, &'static str> {
    fn read<F: Float>(text: &str) -> Option<(u128, bool)> {
        let value = match text {
            "inf" => return Some((F::INFINITY.to_bits(), true)),
            "nan" => F::NAN,
            _ => F::from_str_r(text, Round::NearestTiesToEven).ok()?.value,
        };
        Some((value.to_bits(), !value.is_infinite()))
    }
    if text.len() > MAX_FLOAT_LENGTH {
        return Err("a float has at most 1200 characters");
    }
    if text.starts_with("0x") && !text.contains(['p', 'P']) {
        return Err(
            "a hexadecimal float needs an exponent, as in `0x1.8p3`; for its bits, write `bits(0x...)`",
        );
    }
    let exponent = text.rfind(if text.starts_with("0x") { ['p', 'P'] } else { ['e', 'E'] });
    if exponent
        .is_some_and(|at| !text[at + 1..].parse::<i16>().is_ok_and(|power| power.unsigned_abs() <= 20_000))
    {
        return Err("the exponent of a float is a number of at most 20000");
    }
    match with_format!(ty, read(&text.replace('_', ""))) {
        Some((bits, true)) => Ok(bits),
        Some(_) => Err("this number is too large for its type"),
        None => Err("this is not a number"),
    }
}

pub fn sign_bit(ty: Type) -> u128 {
    1 << (ty.bits() - 1)
}

/// A float in decimal if that reads back to the same bits, and otherwise as its bits.
pub fn float(bits: u128, ty: Type) -> String {
    fn decimal<F: Float>(bits: u128) -> String {
        let value = F::from_bits(bits);
        if value.is_finite_non_zero() && value.ilogb().abs() > MAX_DECIMAL_POWER {
            return String::new();
        }
        // The last two are enough digits for any `f80` and any `f128`.
        let candidates = [6, 17, 22, 38].into_iter().map(|digits| format!("{value:.digits$}").to_lowercase());
        let mut candidates = candidates.map(|text| text.replace('+', ""));
        candidates.find(|text| text.parse::<F>().is_ok_and(|read| read.to_bits() == bits)).unwrap_or_default()
    }
    let magnitude = bits & !sign_bit(ty);
    let text = match ty {
        Type::F32 => format!("{:?}", f32::from_bits(magnitude as u32)).to_lowercase(),
        Type::F64 => format!("{:?}", f64::from_bits(magnitude as u64)).to_lowercase(),
        _ => with_format!(ty, decimal(magnitude)),
    };
    if read_float(&text, ty) != Ok(magnitude) {
        return format!("bits({bits:#x})");
    }
    let point = if text.bytes().all(|byte| byte.is_ascii_digit()) { ".0" } else { "" };
    format!("{}{text}{point}", if magnitude == bits { "" } else { "-" })
}

const ESCAPES: [(u8, u8); 6] =
    [(b'n', b'\n'), (b't', b'\t'), (b'r', b'\r'), (b'0', 0), (b'"', b'"'), (b'\\', b'\\')];

/// The bytes that the text between two quotes stands for, or the offset of a bad escape.
pub fn read_string(text: &str) -> Result<Vec<u8>, usize> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut rest = text;
    while let Some((plain, escape)) = rest.split_once('\\') {
        bytes.extend_from_slice(plain.as_bytes());
        let named = ESCAPES.iter().find(|(letter, _)| escape.as_bytes().first() == Some(letter));
        let hex = || {
            let digits = escape.strip_prefix('x')?.get(..2).filter(|digits| !digits.starts_with('+'))?;
            Some((u8::from_str_radix(digits, 16).ok()?, 3))
        };
        let (byte, length) =
            named.map(|&(_, byte)| (byte, 1)).or_else(hex).ok_or(text.len() - escape.len() - 1)?;
        bytes.push(byte);
        rest = &escape[length..];
    }
    bytes.extend_from_slice(rest.as_bytes());
    Ok(bytes)
}

/// Bytes in quotes, as printable ASCII.
pub fn quoted(bytes: &[u8]) -> impl fmt::Display {
    fmt::from_fn(move |out| {
        out.write_char('"')?;
        for &byte in bytes {
            match ESCAPES.iter().find(|&&(_, escaped)| escaped == byte) {
                Some(&(letter, _)) => write!(out, "\\{}", letter as char)?,
                None if (b' '..=b'~').contains(&byte) => out.write_char(byte as char)?,
                None => write!(out, "\\x{byte:02x}")?,
            }
        }
        out.write_char('"')
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_back(text: &str, ty: Type) -> Option<u128> {
        if let Some(bits) = text.strip_prefix("bits(") {
            return read_integer(bits.trim_end_matches(')'));
        }
        let sign = if text.starts_with('-') { sign_bit(ty) } else { 0 };
        read_float(text.trim_start_matches('-'), ty).ok().map(|bits| bits | sign)
    }

    #[test]
    fn floats_read_back_to_the_bit() {
        let mut state = 1u128;
        for ty in [Type::F32, Type::F64, Type::F80, Type::F128] {
            let edges = (0..ty.bits()).flat_map(|shift| [1 << shift, ty.mask() >> shift, ty.mask() << shift]);
            let scattered = std::iter::repeat_with(|| {
                state = state.wrapping_mul(0x2360_ed05_1fc6_5da4_4385_df64_9fcc_f645).wrapping_add(1);
                state >> (128 - ty.bits())
            });
            for bits in edges.step_by(5).chain(scattered.take(20)).map(|bits| bits & ty.mask()) {
                assert_eq!(read_back(&float(bits, ty), ty), Some(bits), "{ty} {bits:#x}");
            }
        }
    }

    #[test]
    fn floats_round_once() {
        // Just above a tie of `f32`, and exactly on it once rounded to `f64`.
        assert_eq!(read_float("1.00000005960464477539062500001", Type::F32), Ok(0x3f80_0001));
        assert_eq!(read_float("0.1", Type::F80), Ok(0x3ffb_cccc_cccc_cccc_cccd));
    }

    #[test]
    fn every_byte_reads_back() {
        let bytes: Vec<u8> = (0..=255).collect();
        let text = quoted(&bytes).to_string();
        assert_eq!(read_string(&text[1..text.len() - 1]), Ok(bytes));
    }
}
