//! Builds a shuffle from those that a target has.

use super::super::rewriter::Rewriter;
use super::{ints, width_of};
use nilas_ir::vector::{BYTES, Shuffle};
use nilas_ir::{Inst, Op, Type, Value};

impl Rewriter<'_> {
    /// `pick` gives, for each lane of `ty`, a lane of the inputs. Those may have any type.
    pub(super) fn shuffle(
        &mut self,
        ty: Type,
        inputs: [Value; 2],
        pick: impl Fn(usize) -> Option<usize>,
    ) -> Value {
        let shuffle = Shuffle::new(self.function, inputs, width_of(ty), pick);
        let shuffled = self.as_native(&shuffle).unwrap_or_else(|| self.compose_shuffle(&shuffle));
        self.view(ty, shuffled)
    }

    /// The same for lanes of `width` bytes, if it takes at most one instruction. It may have any type.
    pub(super) fn native_shuffle(
        &mut self,
        inputs: [Value; 2],
        width: usize,
        pick: impl Fn(usize) -> Option<usize>,
    ) -> Option<Value> {
        self.as_native(&Shuffle::new(self.function, inputs, width, pick))
    }

    pub(super) fn expand_shuffle(&mut self, inst: Inst) -> Value {
        let shuffle = Shuffle::of(self.function, &inst);
        let shuffled = shuffle.as_identity().unwrap_or_else(|| self.compose_shuffle(&shuffle));
        self.view(inst.ty, shuffled)
    }

    fn as_native(&mut self, shuffle: &Shuffle) -> Option<Value> {
        shuffle.as_identity().or_else(|| {
            self.has_registers(shuffle.inputs[0]).then_some(())?;
            let [first, second] = self.inputs_as(Type::I8X16, shuffle);
            let order =
                self.lanes_constant(Type::I8X16, |byte| shuffle.picks[byte].unwrap_or(u8::MAX).into());
            self.if_native(Inst::new(Op::Shuffle, Type::I8X16, &[first, second, order]))
        })
    }

    fn inputs_as(&mut self, ty: Type, shuffle: &Shuffle) -> [Value; 2] {
        let first = self.view(ty, shuffle.inputs[0]);
        [first, if shuffle.has_one_input() { first } else { self.view(ty, shuffle.inputs[1]) }]
    }

    fn compose_shuffle(&mut self, shuffle: &Shuffle) -> Value {
        let composed = self.has_registers(shuffle.inputs[0]).then(|| {
            let is_in_place =
                (0..BYTES).all(|byte| shuffle.pick(1, byte).is_none_or(|from| from % BYTES == byte));
            None.or_else(|| (is_in_place && shuffle.is_zero[1]).then(|| self.merge_inputs(shuffle)))
                .or_else(|| self.gather_halves(shuffle))
                .or_else(|| is_in_place.then(|| self.merge_inputs(shuffle)))
                .or_else(|| self.look_up_bytes(shuffle))
                .or_else(|| self.unzip_by_packing(shuffle))
                .or_else(|| (!shuffle.has_one_input()).then(|| self.merge_inputs(shuffle)))
                .or_else(|| {
                    if shuffle.width() == 1 { self.widen_bytes(shuffle) } else { self.move_words(shuffle) }
                })
        });
        composed.flatten().unwrap_or_else(|| {
            let width = shuffle.width();
            let (inputs, count) = (self.inputs_as(ints(width), shuffle), BYTES / width);
            let picks = (0..count).map(|lane| shuffle.pick(width, lane));
            let lanes =
                picks.map(|pick| pick.map(|from| self.extract(inputs[from / count], from % count))).collect();
            self.build(ints(width), &lanes)
        })
    }

    /// Shuffles each input alone, and blends the two.
    fn merge_inputs(&mut self, shuffle: &Shuffle) -> Value {
        let is_first = |byte| shuffle.pick(1, byte).is_some_and(|from| from < BYTES);
        self.merge(shuffle, is_first)
    }

    /// Blends two shuffles, one for the chosen bytes and one for the others.
    fn merge(&mut self, shuffle: &Shuffle, is_chosen: impl Fn(usize) -> bool) -> Value {
        let [chosen, others] = [true, false].map(|side| {
            let pick = |byte| shuffle.pick(1, byte).filter(|_| is_chosen(byte) == side);
            self.shuffle(Type::I8X16, shuffle.inputs, pick)
        });
        let mask = self.lanes_constant(Type::I8X16, |byte| if is_chosen(byte) { 0xff } else { 0 });
        match self.function.is_vector_of(others, 0) {
            true => self.binary(Op::And, chosen, mask),
            false => self.blend(mask, chosen, others),
        }
    }

    /// For a target that fills each half of a vector with any two words of one input.
    fn gather_halves(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let any_such = Shuffle {
            picks: std::array::from_fn(|byte| Some([4, 12, 16, 16][byte / 4] + byte as u8 % 4)),
            ..*shuffle
        };
        (shuffle.width() >= 4 && !shuffle.has_one_input() && !shuffle.is_zero[1]).then_some(())?;
        self.as_native(&any_such)?;
        let (mut sources, mut order) = (shuffle.inputs, [None; 4]);
        for half in 0..2 {
            let picks = [0, 1].map(|lane| shuffle.pick(4, 2 * half + lane));
            let places = match picks {
                [Some(first), Some(second)] if first / 4 != second / 4 => {
                    sources[half] = self.native_shuffle(shuffle.inputs, 4, |lane| {
                        [Some(first), None, Some(second), None][lane]
                    })?;
                    [Some(0), Some(2)]
                }
                _ => {
                    sources[half] = shuffle.inputs[picks[0].or(picks[1]).unwrap_or(0) / 4];
                    picks
                }
            };
            order[2 * half..][..2]
                .copy_from_slice(&places.map(|place| place.map(|from| from % 4 + 4 * half)));
        }
        self.native_shuffle(sources, 4, |lane| order[lane])
    }

    fn look_up_bytes(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let inputs = self.inputs_as(Type::I8X16, shuffle);
        self.has(Op::Lookup, inputs[0]).then_some(())?;
        let mut found = |input: usize| {
            let index = |byte| {
                shuffle.pick(1, byte).filter(|from| from / BYTES == input).map_or(0x80, |from| from % BYTES)
            };
            let indices = self.function.constant(Inst::from_lanes(Type::I8X16, |byte| index(byte) as u128));
            self.binary(Op::Lookup, inputs[input], indices)
        };
        let first = found(0);
        if shuffle.has_one_input() || shuffle.is_zero[1] {
            return Some(first);
        }
        let second = found(1);
        Some(self.binary(Op::Or, first, second))
    }

    /// Extends the wanted half of each wider lane over the other, so that packing changes no value.
    fn unzip_by_packing(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let width = Some(shuffle.width()).filter(|&width| width <= 2)?;
        let (inputs, parity) = (0..2).find_map(|parity| Some((shuffle.as_unzip(width, parity)?, parity)))?;
        let (pack, bits) = (if width == 1 { Op::Upack } else { Op::Spack }, 8 * width as i128);
        let [first, second] = inputs.map(|input| self.view(ints(2 * width), input));
        self.is_native(&Inst::new(pack, ints(width), &[first, second])).then_some(())?;
        let mut extend = |x| match (pack, parity) {
            (Op::Upack, 0) => self.binary_with(Op::And, x, 0xff),
            (Op::Upack, _) => self.binary_with(Op::Lshr, x, bits),
            _ => {
                let raised = if parity == 0 { self.binary_with(Op::Shl, x, bits) } else { x };
                self.binary_with(Op::Ashr, raised, bits)
            }
        };
        let low = extend(first);
        let high = if inputs[0] == inputs[1] { low } else { extend(second) };
        Some(self.append(Inst::new(pack, ints(width), &[low, high])))
    }

    /// For a target that moves 16-bit lanes only within one half of a vector.
    fn move_words(&mut self, shuffle: &Shuffle) -> Option<Value> {
        // Each half first gets the pairs of lanes that it needs, if those are at most two.
        let mut pairs = [None; 4];
        let mut order = [None; 8];
        for (lane, from) in (0..8).filter_map(|lane| Some((lane, shuffle.pick(2, lane)?))) {
            let own = lane / 4 * 2..lane / 4 * 2 + 2;
            let known = own.clone().find(|&place| pairs[place] == Some(from / 2));
            let mut free = [from / 2].into_iter().chain(own.clone()).filter(|place| own.contains(place));
            let Some(place) = known.or_else(|| free.find(|&place| pairs[place].is_none())) else {
                return Some(
                    self.merge(shuffle, |byte| shuffle.pick(1, byte).is_some_and(|from| from < BYTES / 2)),
                );
            };
            (pairs[place], order[lane]) = (Some(from / 2), Some(2 * place + from % 2));
        }
        let gathered = self.native_shuffle(shuffle.inputs, 4, |place| pairs[place])?;
        (0..2).try_fold(gathered, |x, half| {
            self.native_shuffle([x; 2], 2, |lane| if lane / 4 == half { order[lane] } else { Some(lane) })
        })
    }

    /// Shuffles the bytes of one input as 16-bit lanes.
    fn widen_bytes(&mut self, shuffle: &Shuffle) -> Option<Value> {
        let (x, first) = (shuffle.inputs[0], usize::from(*shuffle.picks.iter().flatten().next()?));
        if shuffle.fits(1, |_| first).is_some() {
            let doubled = self.native_shuffle([x; 2], 1, |byte| Some(first / 8 * 8 + byte / 2))?;
            let is_needed = |lane| shuffle.pick(2, lane).is_some();
            return Some(
                self.shuffle(Type::I16X8, [doubled; 2], |lane| is_needed(lane).then_some(first % 8)),
            );
        }
        let zero = self.int(Type::I8X16, 0);
        let mut widen = |half: usize| {
            self.native_shuffle([x, zero], 1, |byte| Some(byte % 2 * BYTES + 8 * half + byte / 2))
        };
        let wide = [widen(0)?, widen(1)?];
        let halves =
            [0, 1].map(|half| self.shuffle(Type::I16X8, wide, |lane| shuffle.pick(1, 8 * half + lane)));
        self.if_native(Inst::new(Op::Upack, Type::I8X16, &halves))
    }
}
