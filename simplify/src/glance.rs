//! One quick look at a function that another optimiser has been over, in place of `fold` and `sweep`.
//!
//! Such code has little to gain from them, unless an importer had to expand something. The look tells the
//! signs of that. On its way it mends what splitting an address into `index` and `offset` leaves behind.
//! Dead instructions stay, and lowering skips them.

use crate::edit;
use crate::unit::{Unit, direct_callee};
use nilas_ir::{Function, HandlerId, Inst, Op, Value};

/// With how many earlier ones of its handler an `index` is compared.
const RECENT_INDICES: usize = 4;

/// Tells whether the function needs nothing more.
pub fn run(unit: &mut Unit) -> bool {
    let (mut is_tidy, mut has_aliases) = (true, false);
    for handler in unit.f.handlers.keys() {
        let (mut indices, mut has_repeats) = (0, false);
        let f = &*unit.f;
        for &value in f.body(handler) {
            let inst = &f[value];
            is_tidy &= match inst.op {
                Op::Load | Op::Store | Op::Jump | Op::Return => continue,
                Op::Offset => {
                    has_repeats |= f[inst.args[0]].op == Op::Offset;
                    continue;
                }
                Op::Index => {
                    indices += 1;
                    !is_literal(f, inst.args[1])
                }
                Op::Call => {
                    direct_callee(f, value).is_none_or(|callee| unit.summaries[callee].inlining.is_none())
                }
                _ => !may_fold(f, inst),
            };
        }
        if !is_tidy {
            break;
        }
        if has_repeats || indices > 1 {
            has_aliases |= share_addresses(unit.f, handler);
        }
    }
    if has_aliases {
        unit.f.resolve_aliases();
        nilas_ir::debug::settle(unit.f);
    }
    is_tidy
}

#[inline]
fn is_literal(f: &Function, value: Value) -> bool {
    matches!(f[value].op, Op::Int | Op::Float | Op::Poison | Op::Undef)
}

/// Whether an instruction has a form that no optimiser would have left.
#[inline]
fn may_fold(f: &Function, inst: &Inst) -> bool {
    let [a, b, c] = inst.args;
    let Some(first) = f.insts.get(a) else { return false };
    let with_constants = || is_literal(f, b) && is_literal(f, first.args[1]);
    match (inst.op, first.op) {
        (Op::Tag | Op::Field, _) | (_, Op::Poison | Op::Undef) => true,
        (Op::Select, _) => first.op == Op::Int || [b, c].iter().any(|&arm| f[arm].op == Op::Poison),
        (Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Icmp, Op::Int) => true,
        (_, Op::Int | Op::Float) => b == Value::NONE || is_literal(f, b),
        (Op::Trunc, Op::Trunc | Op::Zext | Op::Sext)
        | (Op::Zext, Op::Zext)
        | (Op::Sext, Op::Sext | Op::Zext)
        | (Op::Bitcast, Op::Bitcast) => true,
        // A part of what was just put together.
        (Op::Trunc | Op::Lshr, Op::Or) => first.args[..2].iter().any(|&part| f[part].op == Op::Zext),
        (Op::And, Op::And) | (Op::Lshr, Op::Shl) | (Op::Xor, Op::Xor) if with_constants() => true,
        (Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Shl | Op::Lshr | Op::Ashr, _) => {
            f.as_int(b) == Some(0)
        }
        _ => false,
    }
}

/// Joins offsets of offsets, and replaces an `index` by a recent one that equals it. Tells whether it did that.
fn share_addresses(f: &mut Function, handler: HandlerId) -> bool {
    let (mut recent, mut count, mut has_aliases) = ([Value::NONE; RECENT_INDICES], 0, false);
    for place in 0..f.body(handler).len() {
        let value = f.body(handler)[place];
        let inst = &f[value];
        match inst.op {
            Op::Offset if let inner @ Inst { op: Op::Offset, .. } = f[inst.args[0]] => {
                edit::rewrite(f, value, inner.with(inner.get::<i64>().wrapping_add(inst.get())));
            }
            Op::Index => {
                let is_equal = |&&other: &&Value| {
                    (f[other].args, f[other].attribute, f[other].flags)
                        == (inst.args, inst.attribute, inst.flags)
                };
                if let Some(&earlier) = recent.iter().take(count).find(is_equal) {
                    edit::replace(f, value, earlier);
                    has_aliases = true;
                } else {
                    recent[count % RECENT_INDICES] = value;
                    count += 1;
                }
            }
            _ => {}
        }
    }
    has_aliases
}
