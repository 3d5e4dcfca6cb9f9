//! The arguments and results of `run:` lines, as bits: how they are written, and the edge values.

use anyhow::{Result, anyhow, ensure};
use nilas::ir::{Inst, Type};
use rustc_apfloat::Float;
use rustc_apfloat::ieee::{Double, Quad, Single, X87DoubleExtended};

/// Where instructions, immediates and conversions change their behaviour. Each is cut to the type.
#[rustfmt::skip]
const INTEGER_EDGES: &[i128] = &[
    0, 1, 2, 7, -1, -2, 0x7f, 0x80, 0xff, -0x80, 0x8000,
    0x7fff_ffff, 0x8000_0000, 0xffff_ffff, 1 << 32, -0x8000_0000, -0x8000_0001,
    1 << 63, (1 << 64) - 1, 1 << 64, -1 << 63,
    // Rounded twice on the way to `f32`, these come out wrong.
    0x4000_0040_0000_0001, 0x8000_0080_0000_0001,
    0x1234_5678_9abc_def0_0fed_cba9_8765_43a1,
];

#[rustfmt::skip]
const FLOAT_EDGES: &[&str] = &[
    "0.0", "-0.0", "1.0", "-1.0", "0.1", "-0.5", "1.5", "2.5", "-128.5", "255.5", "32768.0",
    "0.49999999999999994", "4503599627370495.5", "1.0000000596046447754",
    "2147483647.0", "2147483648.0", "-2147483649.0", "4294967296.0",
    "9223372036854775807.0", "1.3e19", "18446744073709551616.0", "-9223372036854775808.0", "1.8e38",
    "inf", "-inf", "nan",
];

/// Enough vectors of two lanes to hold every edge.
const VECTOR_EDGES: usize = 15;

/// What the tests need of one float format.
struct Format {
    parse: fn(&str) -> Option<u128>,
    is_nan: fn(u128) -> bool,
    extremes: [u128; 2],
}

fn format(ty: Type) -> Option<Format> {
    fn of<F: Float>() -> Option<Format> {
        Some(Format {
            parse: |text| Some(if text == "nan" { F::NAN } else { text.parse().ok()? }.to_bits()),
            is_nan: |bits| F::from_bits(bits).is_nan(),
            extremes: [F::SMALLEST.to_bits(), F::largest().to_bits()],
        })
    }
    match ty {
        Type::F32 => of::<Single>(),
        Type::F64 => of::<Double>(),
        Type::F80 => of::<X87DoubleExtended>(),
        Type::F128 => of::<Quad>(),
        _ => None,
    }
}

pub fn edges(ty: Type) -> Vec<u128> {
    if ty.is_vector() {
        // The edges of a lane go round and round, one further on each time.
        let lanes = edges(ty.lane());
        let nth = |index: usize| lanes[(index + index / lanes.len()) % lanes.len()];
        let vector = |number: usize| Inst::from_lanes(ty, |lane| nth(number * ty.lane_count() + lane)).bits();
        return (0..VECTOR_EDGES).map(vector).collect();
    }
    let mut all: Vec<u128> = match format(ty) {
        Some(format) => {
            FLOAT_EDGES.iter().filter_map(|text| (format.parse)(text)).chain(format.extremes).collect()
        }
        None => {
            let (width, least) = (u128::from(ty.bits()), 1u128 << (ty.bits() - 1));
            let own = [least - 1, least, least + 1, width - 1, width, width + 1, width / 2];
            INTEGER_EDGES.iter().map(|&edge| edge as u128).chain(own).map(|edge| edge & ty.mask()).collect()
        }
    };
    all.sort_unstable();
    all.dedup();
    all
}

pub fn parse(ty: Type, text: &str) -> Result<u128> {
    if let Some(lanes) = text.strip_prefix('[').and_then(|text| text.strip_suffix(']')) {
        let lanes =
            lanes.split_whitespace().map(|lane| parse(ty.lane(), lane)).collect::<Result<Vec<_>>>()?;
        ensure!(ty.is_vector() && lanes.len() == ty.lane_count(), "`{text}` is not a value of type {ty}");
        return Ok(Inst::from_lanes(ty, |lane| lanes[lane]).bits());
    }
    let malformed = || anyhow!("`{text}` is not a value of type {ty}");
    if let Some(format) = format(ty).filter(|_| !text.starts_with("0x")) {
        return (format.parse)(text).ok_or_else(malformed);
    }
    let digits = text.trim_start_matches('-').replace('_', "");
    let size = match (&*digits, digits.strip_prefix("0x")) {
        ("true", _) => 1,
        ("false" | "null", _) => 0,
        (_, Some(hex)) => u128::from_str_radix(hex, 16).map_err(|_| malformed())?,
        _ => digits.parse().map_err(|_| malformed())?,
    };
    ensure!(size <= ty.mask(), "`{text}` does not fit in {ty}");
    Ok(if text.starts_with('-') { size.wrapping_neg() & ty.mask() } else { size })
}

pub fn is_nan(ty: Type, bits: u128) -> bool {
    format(ty).is_some_and(|format| (format.is_nan)(bits))
}
