//! How LLVM's parameters and results become Mach's, so that they travel where llc puts them.
//!
//! An aggregate travels as its leaves. A vector travels as the Mach vectors that hold it, or as the
//! scalar that takes the same place. On aarch64 an array of one type is a group of registers.

use super::attributes::Convention;
use super::cursor::{fail, refuse};
use super::names::Name;
use super::types::{Shape, Ty, Types};
use crate::System;
use nilas_ir::{Effects, Linkage, Param, Passing, Position, Region, Result, Signature, Type};
use smallvec::SmallVec;

/// How many float registers take arguments, on every target.
const FLOAT_ARGUMENT_REGISTERS: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arch {
    X86_64,
    Aarch64,
}

/// What the attributes of a parameter or a result say about passing it.
#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub enum Manner {
    #[default]
    Plain,
    SignExtend,
    ZeroExtend,
    StackCopy {
        size: u32,
        align_log2: u8,
    },
    ResultPointer,
    StackAligned {
        align_log2: u8,
    },
}

/// A parameter or a result, as LLVM has it.
#[derive(Clone, Copy)]
pub struct Passed {
    pub ty: Ty,
    pub manner: Manner,
    pub position: Position,
}

#[derive(Clone)]
pub struct Prototype<'a> {
    pub result: Passed,
    pub params: SmallVec<[Passed; 8]>,
    pub fixed_params: Option<u32>,
    /// Of a function's header: one for each parameter.
    pub names: Vec<Option<Name<'a>>>,
    /// Other compilers may pass a vector of more than 128 bits in one register.
    may_use_wide_registers: bool,
}

impl Arch {
    pub fn of_triple(triple: &str) -> Option<Arch> {
        match triple.split('-').next() {
            Some("x86_64" | "amd64") => Some(Arch::X86_64),
            Some("aarch64" | "arm64") => Some(Arch::Aarch64),
            _ => None,
        }
    }
}

impl Prototype<'_> {
    pub fn new(result: Passed) -> Self {
        Prototype {
            result,
            params: SmallVec::new(),
            fixed_params: None,
            names: Vec::new(),
            may_use_wide_registers: false,
        }
    }

    /// `features` gives those of the function that is defined, or that makes the call. A local function
    /// with a convention of its own is called by no other compiler.
    #[inline]
    pub fn heed_features<'f>(
        &mut self,
        convention: Convention,
        callee: Linkage,
        features: impl FnOnce() -> &'f [String],
    ) {
        self.may_use_wide_registers =
            self.params.iter().chain([&self.result]).any(|passed| passed.ty.is_compound())
                && (convention == Convention::C || !callee.is_local())
                && features().iter().any(|feature| feature.trim_start_matches('+').starts_with("avx"));
    }

    pub fn is_plain(&self) -> bool {
        self.params.iter().chain([&self.result]).all(|passed| passed.manner == Manner::Plain)
    }

    #[inline]
    pub fn signature(&self, types: &Types, arch: Option<Arch>, system: System) -> Result<Signature> {
        let mut signature = Signature::default();
        for (index, &param) in self.params.iter().enumerate() {
            let first = signature.params.len();
            if param.ty.mach() != Type::VOID {
                signature.params.push(scalar(param, types)?);
                // It travels as an `f32`, which would push what follows two bytes further.
                if param.ty == Ty::HALF
                    && system == System::Apple
                    && overflows_float_registers(&signature.params)
                {
                    return refuse(param.position, "passing a `half` on the stack");
                }
            } else {
                signature.params.extend(self.leaves(param, types, arch)?);
                place_compound(param, &mut signature.params, first, types, arch)?;
            }
            if arch == Some(Arch::X86_64) && (param.ty.is_compound() || param.ty.is_odd()) {
                split_pairs(&mut signature, first);
            }
            if self.fixed_params == Some(index as u32 + 1) {
                signature.fixed_params = Some(signature.params.len() as u32);
            }
        }
        if self.fixed_params == Some(0) {
            signature.fixed_params = Some(0);
        }
        if self.result.ty.mach() != Type::VOID {
            signature.results.push(scalar(self.result, types)?);
        } else if self.result.ty != Ty::VOID {
            signature.results.extend(self.leaves(self.result, types, arch)?);
            if arch == Some(Arch::X86_64) {
                use_x87_stack(self.result.ty, &mut signature.results, types);
            }
        }
        Ok(signature)
    }

    fn leaves(&self, passed: Passed, types: &Types, arch: Option<Arch>) -> Result<SmallVec<[Param; 4]>> {
        types.parts(passed.ty, passed.position)?;
        if !matches!(passed.manner, Manner::Plain | Manner::StackAligned { .. }) {
            return misplaced_attribute(passed, types);
        }
        let mut params = SmallVec::new();
        for leaf in types.leaves(passed.ty) {
            let is_too_wide =
                (self.may_use_wide_registers || leaf.ty != passed.ty) && types.bits(leaf.ty) > 128;
            match carrier(leaf.ty, types, arch).filter(|_| !is_too_wide) {
                Some(ty) if ty.is_compound() => {
                    params.extend(types.part_types(ty).into_iter().map(Param::from))
                }
                Some(ty) => params.push(register_type(ty).into()),
                None => {
                    return refuse(
                        passed.position,
                        format_args!("passing or returning `{}`", types.show(leaf.ty)),
                    );
                }
            }
        }
        Ok(params)
    }

    /// LLVM leaves the copying of a `byval` argument out of what a function reads. Mach does not.
    #[inline]
    pub fn with_copies(&self, mut effects: Effects) -> Effects {
        if matches!(effects.reads, Region::Nothing | Region::Private)
            && self.params.iter().any(|param| matches!(param.manner, Manner::StackCopy { .. }))
        {
            effects.reads = Region::Arguments;
        }
        effects
    }
}

/// The scalar as which a leaf travels, or the leaf itself if it travels as its parts.
pub fn carrier(leaf: Ty, types: &Types, arch: Option<Arch>) -> Option<Ty> {
    let (lane, is_x86) = (types.lane(leaf), arch == Some(Arch::X86_64));
    match (types.lanes(leaf), types.bits(leaf)) {
        (None, _) => Some(leaf),
        _ if lane.is_odd() || lane == Ty::I1 => None,
        (Some(1), _) if is_x86 || lane.is_float() => Some(lane),
        (Some(count), _) if types.packing(leaf).is_none() || !count.is_power_of_two() && !is_x86 => None,
        (_, 128..) => types.lanes(leaf).is_some_and(u32::is_power_of_two).then_some(leaf),
        _ if is_x86 => Some(leaf),
        (_, bits) => (bits == 64 || arch == Some(Arch::Aarch64) && lane.is_int()).then_some(Ty::DOUBLE),
    }
}

#[inline]
fn register_type(scalar: Ty) -> Type {
    if scalar == Ty::HALF { Type::F32 } else { scalar.mach() }
}

#[inline]
fn scalar(passed: Passed, types: &Types) -> Result<Param> {
    let (ty, mach) = (passed.ty, register_type(passed.ty));
    let passing = match passed.manner {
        Manner::Plain | Manner::StackAligned { align_log2: ..=3 } => Passing::Direct,
        Manner::StackAligned { align_log2 } if mach.align() >> align_log2 > 0 => Passing::Direct,
        Manner::StackAligned { align_log2 } => Passing::Group { count: 1, align_log2 },
        Manner::SignExtend | Manner::ZeroExtend if ty.is_int() && mach.bits() >= 64 => Passing::Direct,
        Manner::SignExtend if ty.is_int() => Passing::SignExtend,
        Manner::ZeroExtend if ty.is_int() => Passing::ZeroExtend,
        Manner::StackCopy { size, align_log2 } if ty == Ty::PTR => Passing::StackCopy { size, align_log2 },
        Manner::ResultPointer if ty == Ty::PTR => Passing::ResultPointer,
        _ => return misplaced_attribute(passed, types),
    };
    Ok(Param { ty: mach, passing })
}

fn misplaced_attribute<T>(passed: Passed, types: &Types) -> Result<T> {
    fail(
        passed.position,
        format_args!("an attribute here does not suit the type `{}`", types.show(passed.ty)),
    )
}

/// Settles where the leaves of a parameter go, which are those from `first` on.
fn place_compound(
    passed: Passed,
    params: &mut [Param],
    first: usize,
    types: &Types,
    arch: Option<Arch>,
) -> Result<()> {
    let leaves = types.leaves(passed.ty);
    let Some(head) = leaves.first() else { return Ok(()) };
    if arch == Some(Arch::Aarch64) {
        let is_array = matches!(types.shape(passed.ty), Some(Shape::Array { .. }));
        if is_array && leaves.iter().all(|leaf| leaf.ty == head.ty) {
            let Ok(count) = (params.len() - first).try_into() else {
                return refuse(passed.position, "passing an array of more than 255 elements");
            };
            if head.ty == Ty::HALF && overflows_float_registers(params) {
                return refuse(passed.position, "passing an array of `half` on the stack");
            }
            let align_log2 = match passed.manner {
                Manner::StackAligned { align_log2 } => align_log2,
                _ => types.layout(passed.ty).map_or(0, |layout| layout.align.trailing_zeros() as u8),
            };
            params[first].passing = Passing::Group { count, align_log2: align_log2.clamp(3, 4) };
        } else {
            align_wide_integers(passed.ty, &mut params[first..], types);
        }
    } else if arch.is_none() && leaves.iter().any(|leaf| leaf.ty.is_compound() && types.bits(leaf.ty) == 64) {
        // Such a vector takes 16 bytes of x86-64's stack, and 8 of another's.
        if overflows_float_registers(params) {
            return refuse(passed.position, "passing a 64-bit vector on the stack");
        }
    }
    Ok(())
}

/// On aarch64 an integer of more than 128 bits starts as one of 128 does.
fn align_wide_integers(ty: Ty, mut params: &mut [Param], types: &Types) {
    if types.wide_bits(ty).is_some() {
        params[0].passing = Passing::Group { count: 2, align_log2: 4 };
    } else if types.lane(ty).is_compound() && !params.is_empty() {
        for member in (0..types.member_count(ty)).filter_map(|index| types.member(ty, index)) {
            let own;
            (own, params) = params.split_at_mut(types.leaves(member.ty).len());
            align_wide_integers(member.ty, own, types);
        }
    }
}

/// On x86-64 only a plain `i128` stays together. The words of the parameters from `first` on may part.
fn split_pairs(signature: &mut Signature, first: usize) {
    for index in (first..signature.params.len()).rev() {
        if signature.params[index].ty == Type::I128 {
            signature.params[index] = Type::I64.into();
            signature.params.insert(index, Type::I64.into());
        }
    }
}

/// On x86-64 a `float` or a `double` that finds two registers taken comes back on the x87 stack.
fn use_x87_stack(ty: Ty, results: &mut [Param], types: &Types) {
    const INT_RESULTS: usize = 3;
    if results.len() < 3 {
        return;
    }
    let words = |result: &Param| result.ty.bits().div_ceil(64) as usize;
    let (floats, ints): (Vec<&Param>, Vec<_>) =
        results.iter().partition(|result| result.ty.is_float_or_vector());
    if !matches!(floats.len(), 3 | 4)
        || floats.iter().any(|result| result.ty == Type::F80)
        || ints.into_iter().map(words).sum::<usize>() > INT_RESULTS
    {
        return;
    }
    let floats =
        types.leaves(ty).into_iter().zip(results).filter(|(_, result)| result.ty.is_float_or_vector());
    for (_, result) in floats.skip(2).filter(|(leaf, _)| matches!(leaf.ty, Ty::FLOAT | Ty::DOUBLE)) {
        result.ty = Type::F80;
    }
}

fn overflows_float_registers(params: &[Param]) -> bool {
    let mut floats = params.iter().filter(|param| param.ty.is_float_or_vector() && param.ty != Type::F80);
    floats.nth(FLOAT_ARGUMENT_REGISTERS).is_some()
}
