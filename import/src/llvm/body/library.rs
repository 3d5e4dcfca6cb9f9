//! The intrinsics that are calls of the C library or of the compiler's runtime.
//!
//! Bodies cannot add symbols, so the function is declared when the intrinsic is.

use super::cast::Sign;
use super::{Body, Typed, Values, intrinsic};
use crate::System;
use crate::llvm::abi::Arch;
use crate::llvm::types::Ty;
use nilas_ir::{CallSite, Effects, FunctionInfo, Region, Signature, Slot, Type, Value};

/// The function that an intrinsic with these scalar types becomes. A struct result counts as `VOID`.
pub fn library_function(
    name: &str,
    params: &[Ty],
    result: Ty,
    arch: Option<Arch>,
    system: System,
) -> Option<(String, FunctionInfo)> {
    let (stem, first) = (intrinsic::stem(name), *params.first()?);
    let (suffix, mode) = match first {
        Ty::FLOAT => ("f", "sf"),
        Ty::FP80 => ("l", "xf"),
        Ty::FP128 if arch == Some(Arch::Aarch64) => ("l", "tf"),
        Ty::FP128 => ("f128", "tf"),
        _ => ("", "df"),
    };
    let float = if first == Ty::HALF { Type::F64 } else { first.mach() };
    let signature = match stem {
        "clear_cache" => {
            let signature = Signature::new(&[Type::PTR; 2], &[]);
            return Some(("__clear_cache".into(), FunctionInfo { signature, ..FunctionInfo::default() }));
        }
        "experimental.memset.pattern" if system == System::Apple => {
            let signature = Signature::new(&[Type::PTR, Type::PTR, Type::I64], &[]);
            return Some(("memset_pattern16".into(), FunctionInfo { signature, ..FunctionInfo::default() }));
        }
        _ if !float.is_float() => return None,
        "sincos" if system == System::Apple => return None,
        "sin" | "cos" | "tan" | "asin" | "acos" | "atan" | "sinh" | "cosh" | "tanh" | "exp" | "exp2"
        | "exp10" | "log" | "log2" | "log10" | "round" | "rint" | "nearbyint" => {
            Signature::new(&[float], &[float])
        }
        "pow" | "atan2" => Signature::new(&[float; 2], &[float]),
        "powi" | "ldexp" => Signature::new(&[float, Type::I32], &[float]),
        "lround" | "llround" | "lrint" | "llrint" => Signature::new(&[float], &[Type::I64]),
        "frexp" | "modf" => Signature::new(&[float, Type::PTR], &[float]),
        "sincos" => Signature::new(&[float, Type::PTR, Type::PTR], &[]),
        _ => return None,
    };
    // As in LLVM, an intrinsic is taken not to set `errno`.
    let writes = if result == Ty::VOID { Region::Arguments } else { Region::Nothing };
    let effects = Effects { reads: Region::Nothing, writes, always_returns: true, ..Effects::default() };
    let name = match stem {
        "powi" => format!("__powi{mode}2"),
        "exp10" if system == System::Apple => format!("__exp10{suffix}"),
        _ => format!("{stem}{suffix}"),
    };
    Some((name, FunctionInfo { signature, effects, ..FunctionInfo::default() }))
}

impl Body<'_, '_> {
    pub(super) fn library_call(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Option<Value> {
        let types: Vec<_> = args.iter().map(|arg| arg.ty).collect();
        let (name, info) = library_function(stem, &types, ty, self.unit.arch, self.unit.system)?;
        let callee = self.builder.address(self.unit.module.find(&name)?);
        if !types.iter().map(|ty| ty.mach()).eq(info.signature.params.iter().map(|param| param.ty)) {
            return None;
        }
        let values: Values = args.iter().map(|arg| arg.value).collect();
        let site = CallSite { effects: info.effects, ..CallSite::new(info.signature) };
        let value = self.builder.call_with(site, callee, &values);
        let is_long = ty.is_int() && self.builder.type_of(value) == Type::I64;
        Some(if is_long { self.resize(Typed { ty: Ty::I64, value }, ty, Sign::Signed) } else { value })
    }

    /// Stores so many copies of a scalar. Only for Apple's library does clang ask for that.
    pub(super) fn fill_with_pattern(&mut self, stem: &str, [to, pattern, count]: [Typed; 3]) -> Option<()> {
        const PATTERN_BYTES: u32 = 16;
        let is_plain = (8..=128).contains(&pattern.ty.bits()) && !pattern.ty.is_odd();
        let bytes = (is_plain && count.ty == Ty::I64).then(|| pattern.ty.mach().align())?;
        let slot = self.builder.sized_slot(Slot { size: PATTERN_BYTES.into(), align: PATTERN_BYTES });
        for offset in (0..PATTERN_BYTES).step_by(bytes as usize) {
            let place = self.builder.offset(slot, offset.into());
            self.builder.store(place, pattern.value);
        }
        let length = Typed { ty: Ty::I64, value: self.builder.mul(count.value, i64::from(bytes)) };
        self.library_call(stem, Ty::VOID, &[to, Typed { ty: Ty::PTR, value: slot }, length]).map(drop)
    }

    /// An intrinsic with two results, of which C gives one or both through pointers.
    pub(super) fn library_call_for_pair(&mut self, stem: &str, ty: Ty, args: &[Typed]) -> Option<Typed> {
        let (&[operand], "frexp" | "modf" | "sincos") = (args, stem) else { return None };
        let second = if stem == "frexp" { Ty::I32 } else { operand.ty };
        if !operand.ty.mach().is_float() || ty != self.types.pair(operand.ty, second) {
            return None;
        }
        let mut args = vec![operand];
        for _ in 0..if stem == "sincos" { 2 } else { 1 } {
            args.push(Typed { ty: Ty::PTR, value: self.builder.sized_slot(Slot { size: 16, align: 16 }) });
        }
        let returned = self.library_call(stem, Ty::VOID, &args)?;
        let stored: Values =
            args[1..].iter().map(|slot| self.builder.load(second.mach(), slot.value)).collect();
        let results = if let [second] = stored[..] { [returned, second] } else { [stored[0], stored[1]] };
        Some(self.assemble(ty, &results))
    }
}
