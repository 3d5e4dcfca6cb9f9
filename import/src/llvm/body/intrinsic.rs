//! Intrinsics: those that act on memory, the stack or control, and the way to the others.
//!
//! Each function here gives `None` for a name that it does not know, or for arguments that do not
//! suit the name.

use super::cast::Sign;
use super::{Body, Typed, Values};

use crate::llvm::types::Ty;
use nilas_ir::{Access, Flags, Inst, Op, Result, Type, Value};

/// A frame further up than this is no use to anyone, and its chain of loads would be long.
const MAX_FRAME_DEPTH: u128 = 128;
/// The longest `memcpy.inline` or `memset.inline`, and the pieces in which it is done.
const MAX_INLINE_BYTES: u128 = 1 << 12;
const INLINE_PIECE_BYTES: u128 = 64;

/// An intrinsic's name without the types that end it.
#[inline]
pub fn stem(name: &str) -> &str {
    let is_type = |window: &[u8]| matches!(window, [b'.', b'i' | b'f' | b'p' | b'v', b'0'..=b'9']);
    name.as_bytes().windows(3).position(is_type).map_or(name, |end| &name[..end])
}

/// Whether a call that has no result may simply be dropped.
#[inline]
pub fn is_only_a_hint(stem: &str) -> bool {
    matches!(
        stem,
        "lifetime.start"
            | "lifetime.end"
            | "assume"
            | "experimental.noalias.scope.decl"
            | "va_end"
            | "donothing"
            | "sideeffect"
            | "invariant.end"
            | "var.annotation"
            | "fake.use"
            | "pseudoprobe"
            | "pcmarker"
    ) || stem.starts_with("dbg.")
}

impl Body<'_, '_> {
    pub(super) fn intrinsic(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Result<Option<Typed>> {
        if let Some(result) = self.vector_intrinsic(stem, ty, args) {
            return Ok(Some(result));
        }
        let portable = match ty {
            Ty::VOID => self.action(stem, args)?.map(|()| Typed::VOID),
            _ if self.types.wide_bits(ty).is_some() => self.wide_intrinsic(stem, ty, args),
            _ => self.lanewise_intrinsic(stem, ty, args).or_else(|| self.whole_intrinsic(stem, ty, args)),
        };
        Ok(portable.or_else(|| self.machine_intrinsic(stem, args)))
    }

    pub(super) fn known_argument(&self, arg: Typed) -> Option<u128> {
        if arg.ty.is_compound() { None } else { self.known_bits(arg.ty, arg.value) }
    }

    fn action(&mut self, stem: &str, args: &[Typed]) -> Result<Option<()>> {
        let known = |index: usize| args.get(index).and_then(|&arg| self.known_argument(arg));
        if args.iter().any(|arg| arg.ty.is_compound()) {
            return Ok(None);
        }
        match (stem, args) {
            ("memcpy" | "memcpy.inline" | "memmove" | "memset" | "memset.inline", &[to, from, length, _]) => {
                let access = Access { is_volatile: known(3) != Some(0), ..Access::PLAIN };
                let op = match stem {
                    "memmove" => Op::Move,
                    "memset" | "memset.inline" => Op::Fill,
                    _ => Op::Copy,
                };
                let length = self.integer_as_i64(length)?;
                let block = Inst::new(op, Type::VOID, &[to.value, from.value, length]).with(access);
                if stem.ends_with(".inline") {
                    return Ok(self.block_without_calls(block));
                }
                self.builder.push(block);
            }
            ("va_start", [list]) => self.builder.va_start(list.value),
            ("va_copy", [to, from]) => self.builder.va_copy(to.value, from.value),
            ("stackrestore", [saved]) => self.builder.stack_restore(saved.value),
            ("prefetch", [address, ..]) => match (known(1), known(2), known(3)) {
                (Some(is_write @ ..2), Some(locality @ ..4), Some(1)) => {
                    self.builder.prefetch(address.value, (is_write * 4 + locality) as u8);
                }
                (.., Some(0)) => {}
                _ => return Ok(None),
            },
            ("trap" | "ubsantrap", _) => {
                self.builder.trap();
                self.continue_unreached();
            }

            ("experimental.memset.pattern", &[to, pattern, count, _]) if known(3) == Some(0) => {
                return Ok(self.fill_with_pattern(stem, [to, pattern, count]));
            }
            ("clear_cache", [from, to]) => {
                return Ok(self.library_call(stem, Ty::VOID, &[*from, *to]).map(drop));
            }
            _ => return Ok(None),
        }
        Ok(Some(()))
    }

    /// Does a `copy` or a `fill` in pieces so short that none becomes a call.
    fn block_without_calls(&mut self, block: Inst) -> Option<()> {
        let [to, from, length] = block.args;
        let length = self.known_bits(Ty::I64, length).filter(|&length| length <= MAX_INLINE_BYTES)?;
        for start in (0..length).step_by(INLINE_PIECE_BYTES as usize) {
            let to = self.builder.offset(to, start as i64);
            let from = if block.op == Op::Fill { from } else { self.builder.offset(from, start as i64) };
            let bytes = self.number(Ty::I64, INLINE_PIECE_BYTES.min(length - start));
            self.builder.push(Inst { args: [to, from, bytes], ..block });
        }
        Some(())
    }

    /// An intrinsic whose result is computed lane by lane, or a scalar one of the same kind.
    fn lanewise_intrinsic(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let (lanes, lane) = (self.types.lanes(ty), self.types.lane(ty));
        let fits =
            |arg: &Typed| !arg.ty.is_compound() || lanes.is_some() && self.types.lanes(arg.ty) == lanes;
        if lane.is_compound() || !args.iter().all(fits) {
            return None;
        }
        let mut parts = Values::new();
        for index in 0..lanes.unwrap_or(1) as usize {
            let scalar = |&arg: &Typed| Typed { ty: self.types.lane(arg.ty), value: self.lane(arg, index) };
            let args: smallvec::SmallVec<[Typed; 4]> = args.iter().map(scalar).collect();
            let value = self.scalar_intrinsic(stem, lane, &args)?;
            parts.push(Some(value).filter(|&value| self.builder.type_of(value) == lane.mach())?);
        }
        Some(self.of_lanes(ty, &parts))
    }

    pub(super) fn scalar_intrinsic(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Option<Value> {
        if args.iter().any(|arg| arg.ty == Ty::HALF) {
            return self.half_intrinsic(stem, ty, args);
        }
        let values: Values = args.iter().map(|arg| arg.value).collect();
        let is_closed = args.first().is_some_and(|first| first.ty == ty);
        if is_closed
            && ty.is_int()
            && let Some(value) = self.integer_intrinsic(stem, ty, &values)
        {
            return Some(value);
        }
        if is_closed
            && ty.is_float()
            && let Some(value) = self.float_intrinsic(stem, ty, &values)
        {
            return Some(value);
        }
        Some(match (stem, args) {
            ("expect" | "expect.with.probability", [operand, expected, odds @ ..]) => {
                let odds = odds
                    .first()
                    .map_or(Some(1f64.to_bits().into()), |odds| self.known_bits(odds.ty, odds.value));
                if odds.is_some_and(|bits| f64::from_bits(bits as u64) > 0.99) {
                    self.expected
                        .extend(self.known_bits(ty, expected.value).map(|bits| (operand.value, bits)));
                }
                operand.value
            }
            (
                "threadlocal.address"
                | "launder.invariant.group"
                | "strip.invariant.group"
                | "ssa.copy"
                | "annotation"
                | "ptr.annotation"
                | "arithmetic.fence",
                [operand, ..],
            ) => operand.value,
            ("eh.typeid.for", [description]) => self.type_id(description.value)?,
            ("is.constant", [operand]) => {
                self.number(ty, self.known_bits(operand.ty, operand.value).is_some().into())
            }
            ("objectsize", [_, wants_least, ..]) => {
                self.number(ty, if self.known_bits(Ty::I1, wants_least.value)? == 1 { 0 } else { u128::MAX })
            }
            ("allow.ubsan.check" | "allow.runtime.check", _) => self.number(ty, 1),
            ("invariant.start", _) => self.builder.poison(ty.mach()),
            ("scmp", &[left, right]) if ty.is_int() => self.three_way(ty, [left, right], Sign::Signed)?,
            ("ucmp", &[left, right]) if ty.is_int() => self.three_way(ty, [left, right], Sign::Unsigned)?,
            ("fptosi.sat", [operand]) if ty.is_int() => {
                self.saturating_conversion(operand.value, ty, Sign::Signed)
            }
            ("fptoui.sat", [operand]) if ty.is_int() => {
                self.saturating_conversion(operand.value, ty, Sign::Unsigned)
            }
            ("is.fpclass", &[operand, classes]) if operand.ty.is_float() => {
                self.is_in_classes(operand, self.known_bits(classes.ty, classes.value)? as u32)
            }
            _ if ty == Ty::PTR => self.address_intrinsic(stem, args)?,
            _ => self.library_call(stem, ty, args)?,
        })
    }

    fn address_intrinsic(&mut self, stem: &str, args: &[Typed]) -> Option<Value> {
        Some(match (stem, args) {
            ("stacksave", []) => self.builder.stack_save(),
            ("frameaddress" | "returnaddress", [depth]) => {
                let depth =
                    self.known_bits(depth.ty, depth.value).filter(|&depth| depth <= MAX_FRAME_DEPTH)?;
                if stem == "returnaddress" && depth == 0 {
                    return Some(self.builder.return_address());
                }
                // On every target a frame's record is the caller's frame address, then the return address.
                let own = self.builder.frame_address();
                let frame = (0..depth).fold(own, |frame, _| self.builder.load(Type::PTR, frame));
                if stem == "frameaddress" {
                    return Some(frame);
                }
                let place = self.builder.offset(frame, 8);
                self.builder.load(Type::PTR, place)
            }
            ("load.relative", &[table, offset]) if offset.ty.is_int() => {
                let offset = self.resize(offset, Ty::I64, Sign::Signed);
                let entry = self.builder.index(table.value, offset, 1);
                let access = Access { is_immutable: true, ..Access::aligned(Type::I32) };
                let distance = self.builder.load_with(Type::I32, entry, access);
                // The result lies in another object than the table, so it cannot be an `index` of it.
                let (base, distance) = (self.as_integer(table), self.builder.sext(Type::I64, distance));
                let address = self.builder.add(base.value, distance);
                self.builder.bitcast(Type::PTR, address)
            }
            ("ptrmask", &[pointer, mask]) => {
                let address = self.as_integer(pointer).value;
                let masked = self.builder.and(address, mask.value);
                self.builder.bitcast(Type::PTR, masked)
            }
            _ => return None,
        })
    }

    /// An intrinsic that gives a struct, or that takes its vectors whole.
    fn whole_intrinsic(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        if let Some(operation) = stem.strip_suffix(".with.overflow") {
            let &[left, right] = args else { return None };
            if self.types.wide_bits(left.ty).is_some() && left.ty == right.ty {
                return self.wide_overflowing(operation, left, right);
            }
            let lane = Some(self.types.lane(left.ty)).filter(|lane| lane.is_int() && left.ty == right.ty)?;
            let (mut results, mut overflows) = (Values::new(), Values::new());
            for (left, right) in self.lanes(left).into_iter().zip(self.lanes(right)) {
                let [result, overflow] = self.overflowing(operation, lane, [left, right])?;
                results.push(result);
                overflows.push(overflow);
            }
            let mask = self.types.with_lanes_of(Ty::I1, left.ty);
            let members = [self.of_lanes(left.ty, &results), self.of_lanes(mask, &overflows)];
            let results: Values = members.into_iter().flat_map(|member| self.values(member)).collect();
            let ty = self.types.pair(left.ty, mask);
            return Some(self.assemble(ty, &results));
        }
        match stem.strip_prefix("vector.reduce.") {
            Some(operation) => self.reduce(operation, args),
            None => self.library_call_for_pair(stem, ty, args),
        }
    }

    /// Folds the lanes in order, after the start value if there is one.
    fn reduce(&mut self, operation: &str, args: &[Typed]) -> Option<Typed> {
        let ty = self.types.lane(args.last()?.ty);
        if ty.is_compound() || args.iter().any(|arg| self.types.lane(arg.ty) != ty) {
            return None;
        }
        let lanes: Values = args.iter().flat_map(|&arg| self.lanes(arg)).collect();
        let mut value = lanes[0];
        for &lane in &lanes[1..] {
            value = match (super::arithmetic::binary_op(operation.as_bytes()), operation) {
                (Some(op), _) => self.scalar_binary(op, Flags::empty(), ty, [value, lane]),
                (_, "fmax" | "fmin") => self.builder.apply(operation.parse().ok()?, &[value, lane]),
                _ if ty.is_float() => {
                    self.float_intrinsic(operation.strip_prefix('f')?, ty, &[value, lane])?
                }
                _ if ty.is_int() => self.integer_intrinsic(operation, ty, &[value, lane])?,
                _ => return None,
            };
        }
        Some(Typed { ty, value })
    }
}
