//! Which numbers fit in an instruction, and the shortest ways to the others.

use crate::regs::{FAR, SP, name};
use nilas_isa::{Reg, Text, put};
use smallvec::{SmallVec, smallvec};

/// What one instruction does to the register in which a number is made.
#[derive(Clone, Copy)]
enum Step {
    /// `li`, which the assembler does well for 32 bits: as `lui`, `addiw` or both.
    Load(i32),
    ShiftLeft(u32),
    ShiftRight(u32),
    Add(i64),
}

type Steps = SmallVec<[Step; 8]>;

/// Whether an instruction takes it: 12 bits with a sign.
#[inline]
pub fn is_small(number: i64) -> bool {
    (-2048..2048).contains(&number)
}

/// The small part of a number, without which it is a multiple of 4096.
#[inline]
pub fn low_part(number: i64) -> i64 {
    number << 52 >> 52
}

/// Two small numbers that have this sum.
#[inline]
pub fn two_addends(number: i64) -> Option<(i64, i64)> {
    let first = number.clamp(-2048, 2047);
    is_small(number - first).then_some((first, number - first))
}

fn from_the_top(number: i64) -> Steps {
    if let Ok(word) = number.try_into() {
        return smallvec![Step::Load(word)];
    }
    let (low, rest) = (low_part(number), number.wrapping_sub(low_part(number)));
    let mut shift = rest.trailing_zeros();
    // `lui` brings twelve zeros with it.
    if !is_small(rest >> shift) && i32::try_from(rest >> (shift - 12)).is_ok() {
        shift -= 12;
    }
    let mut steps = from_the_top(rest >> shift);
    steps.push(Step::ShiftLeft(shift));
    steps.extend((low != 0).then_some(Step::Add(low)));
    steps
}

fn steps(number: i64) -> Steps {
    let plain = from_the_top(number);
    if number < 0 || length(&plain) <= 2 {
        return plain;
    }
    let zeros = number.leading_zeros();
    let mut masked = from_the_top(!(!number << zeros));
    masked.push(Step::ShiftRight(zeros));
    if length(&masked) < length(&plain) { masked } else { plain }
}

fn length(steps: &[Step]) -> usize {
    let is_double =
        |step: &&Step| matches!(**step, Step::Load(word) if !is_small(word.into()) && word << 20 != 0);
    steps.len() + steps.iter().filter(is_double).count()
}

/// How many instructions [`print_number`] stands for.
pub fn cost(number: i64) -> usize {
    length(&steps(number))
}

pub fn print_number(text: &mut Text, dst: Reg, number: i64) {
    let dst = name(dst);
    for step in steps(number) {
        match step {
            Step::Load(word) => put!(*text, "\tli ", dst, ", ", word, '\n'),
            Step::ShiftLeft(count) => put!(*text, "\tslli ", dst, ", ", dst, ", ", count, '\n'),
            Step::ShiftRight(count) => put!(*text, "\tsrli ", dst, ", ", dst, ", ", count, '\n'),
            Step::Add(low) => put!(*text, "\taddi ", dst, ", ", dst, ", ", low, '\n'),
        }
    }
}

/// The stack pointer moves in one step, and the base is not [`FAR`].
pub fn print_sum(text: &mut Text, dst: Reg, base: Reg, offset: i64) {
    let (to, from) = (name(dst), name(base));
    match two_addends(offset) {
        Some((0, _)) => put!(*text, "\tmv ", to, ", ", from, '\n'),
        Some((only, 0)) => put!(*text, "\taddi ", to, ", ", from, ", ", only, '\n'),
        Some((first, second)) if dst != SP => {
            put!(*text, "\taddi ", to, ", ", from, ", ", first, "\n\taddi ", to, ", ", to, ", ", second, '\n')
        }
        _ => {
            print_number(text, FAR, offset);
            put!(*text, "\tadd ", to, ", ", from, ", t1\n");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_steps_make_the_number() {
        let seeds = [1, -1, 0x7ff, 0x800, 0x7fff_f800, 0xffff_ffff, 0x1234_5678_9abc_def1, i64::MAX, -0x801];
        for number in
            seeds.into_iter().flat_map(|seed| (0..64).map(move |count| i64::rotate_left(seed, count)))
        {
            let made = steps(number).into_iter().fold(0i64, |made, step| match step {
                Step::Load(word) => word.into(),
                Step::ShiftLeft(count) => made << count,
                Step::ShiftRight(count) => (made as u64 >> count) as i64,
                Step::Add(low) => made.wrapping_add(low),
            });
            assert_eq!(made, number);
        }
    }

    #[test]
    fn a_number_takes_few_instructions() {
        assert_eq!(
            [-2048, 0x1000, 0x1001, 0xffff_ffff, 0x1_2345 << 32, i64::MIN].map(cost),
            [1, 1, 2, 2, 2, 2]
        );
    }
}
