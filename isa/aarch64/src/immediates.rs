//! Which numbers fit in an instruction, and the shortest ways to the others.

use crate::regs::{FAR, SP, Sized};
use nilas_isa::{Reg, Text, put};

const HALFWORD: u64 = 0xffff;

/// Whether `add` and `sub` take it: 12 bits, which may be shifted by 12.
#[inline]
pub fn is_arithmetic(number: u64) -> bool {
    number & !0xfff == 0 || number & !0xff_f000 == 0
}

/// Whether the bitwise operations take it: one rotated run of ones, repeated to fill the register.
pub fn is_logical(number: u64, size: u8) -> bool {
    let bits = if size == 8 { number } else { (number & 0xffff_ffff) * 0x1_0000_0001 };
    let runs = (bits & !bits.rotate_left(1)).count_ones();
    runs.is_power_of_two() && bits == bits.rotate_left(64 / runs)
}

/// Whether `fmov` takes it: a sign, three bits of exponent and four of fraction.
pub fn is_float(number: f64) -> bool {
    number.to_bits() << 16 == 0 && (0.125..=31.0).contains(&number.abs())
}

fn halfwords(size: u8) -> impl Iterator<Item = u32> + Clone {
    (0..u32::from(size) * 8).step_by(16)
}

/// Where the halfwords of two numbers differ.
fn differences(a: u64, b: u64, size: u8) -> impl Iterator<Item = u32> {
    halfwords(size).filter(move |shift| (a ^ b) >> shift & HALFWORD != 0)
}

/// A number that one `mov` makes, and that leaves the fewest halfwords to `movk`.
fn seed(number: u64, size: u8) -> u64 {
    let with = |shift: u32, source: u64| number & !(HALFWORD << shift) | source & HALFWORD << shift;
    let over = |background: u64| {
        let shift = differences(number, background, size).next().unwrap_or(0);
        background & !(HALFWORD << shift) | number & HALFWORD << shift
    };
    if over(0) == number || is_logical(number, size) {
        return number;
    }
    let patches = [0, u64::MAX, number.rotate_left(32)];
    let patterns = halfwords(size).flat_map(|shift| patches.map(|source| with(shift, source)));
    let seeds = [over(0), over(u64::MAX)].into_iter().chain(patterns.filter(|&bits| is_logical(bits, size)));
    seeds.min_by_key(|&seed| differences(number, seed, size).count()).unwrap_or(number)
}

/// How many instructions [`print_number`] prints.
pub fn cost(number: i64, size: u8) -> u32 {
    1 + differences(number as u64, seed(number as u64, size), size).count() as u32
}

pub fn print_number(text: &mut Text, dst: Sized, number: i64) {
    let (bits, size) = (number as u64, dst.1);
    let seed = seed(bits, size);
    put!(*text, "\tmov ", dst, ", #", if size == 8 { seed as i64 } else { (seed as i32).into() }, '\n');
    for shift in differences(bits, seed, size) {
        put!(*text, "\tmovk ", dst, ", #", bits >> shift & HALFWORD, ", lsl #", shift, '\n');
    }
}

/// Prints at most five instructions. The stack pointer moves in one step, and the base is not [`FAR`].
pub fn print_sum(text: &mut Text, dst: Reg, base: Reg, offset: i64) {
    let (to, from, distance) = (Sized(dst, 8), Sized(base, 8), offset.unsigned_abs());
    let mnemonic = if offset < 0 { "\tsub " } else { "\tadd " };
    if distance == 0 {
        put!(*text, "\tmov ", to, ", ", from, '\n');
    } else if is_arithmetic(distance) {
        put!(*text, mnemonic, to, ", ", from, ", #", distance, '\n');
    } else if distance >> 24 == 0 && dst != SP {
        put!(*text, mnemonic, to, ", ", from, ", #", distance & !0xfff, '\n');
        put!(*text, mnemonic, to, ", ", to, ", #", distance & 0xfff, '\n');
    } else {
        print_number(text, Sized(FAR, 8), distance as i64);
        put!(*text, mnemonic, to, ", ", from, ", ", Sized(FAR, 8), '\n');
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    #[test]
    fn the_logical_immediates_are_the_encodable_ones() {
        let mut encodable = HashSet::new();
        for period in [2, 4, 8, 16, 32, 64] {
            for ones in 1..period {
                let bits = (0..64).step_by(period).fold(0u64, |bits, at| bits | ((1 << ones) - 1) << at);
                encodable.extend((0..64).map(|count| bits.rotate_right(count)));
            }
        }
        assert_eq!(encodable.len(), 5334);
        for near in encodable.iter().flat_map(|&bits| (0..64).map(move |bit| bits ^ 1 << bit).chain([bits])) {
            assert_eq!(is_logical(near, 8), encodable.contains(&near), "{near:#x}");
        }
    }

    #[test]
    fn a_number_takes_the_fewest_moves() {
        let numbers = [0, -1, 0x1234_0000_0000, -0x1235, 0x00ff_00ff_00ff_1234, 0x1234_5678_9abc_def0];
        assert_eq!(numbers.map(|number| cost(number, 8)), [1, 1, 1, 1, 2, 4]);
    }
}
