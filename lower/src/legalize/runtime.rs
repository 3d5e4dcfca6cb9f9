//! Calls of the C library, libgcc and libatomic, for what is not done inline.

use super::rewriter::Rewriter;
use nilas_ir::{CallSite, Inst, Linkage, Module, Op, Signature, Type, Value};

const NAMES: &str = "memcpy memmove memset __stack_chk_fail
    __divti3 __udivti3 __modti3 __umodti3
    __atomic_load_16 __atomic_store_16 __atomic_compare_exchange_16
    __addtf3 __subtf3 __multf3 __divtf3 __eqtf2 __lttf2 __letf2 __gttf2 __getf2 __unordtf2
    __extendsftf2 __extenddftf2 __extendxftf2 __trunctfsf2 __trunctfdf2 __trunctfxf2
    __floatsitf __floatditf __floattisf __floattidf __floattixf __floattitf
    __floatunsitf __floatunditf __floatuntisf __floatuntidf __floatuntixf __floatuntitf
    __fixtfsi __fixtfdi __fixsfti __fixdfti __fixxfti __fixtfti
    __fixunstfsi __fixunstfdi __fixunssfti __fixunsdfti __fixunsxfti __fixunstfti
    fmodf fmod fmodl fmodf128 fmaf fma fmal fmaf128 sqrtf sqrt sqrtl sqrtf128
    floorf floor floorl floorf128 ceilf ceil ceill ceilf128
    truncf trunc truncl truncf128 rintf rint rintl rintf128
    copysignl fabsl";

/// Imports every function that legalising may call, since it cannot change the module. A local symbol
/// that has such a name is renamed, lest it be called instead.
pub fn declare_runtime(module: &mut Module) {
    for name in NAMES.split_ascii_whitespace() {
        if let Some(symbol) = module.find(name).filter(|&symbol| module[symbol].linkage.is_local()) {
            (0..).find(|attempt| module.rename(symbol, format!("{name}.{attempt}")));
        }
        if module.find(name).is_none() {
            // Each call states its own signature.
            module.declare_function(name, Signature::default(), Linkage::Import).expect("the name is free");
        }
    }
}

/// What libgcc's names call a type.
pub(super) fn mode(ty: Type) -> &'static str {
    match ty {
        Type::I32 => "si",
        Type::I64 => "di",
        Type::I128 => "ti",
        Type::F32 => "sf",
        Type::F64 => "df",
        Type::F80 => "xf",
        _ => "tf",
    }
}

impl Rewriter<'_> {
    /// `result` is `VOID` for none.
    pub fn call_runtime(&mut self, name: &str, args: &[Value], result: Type) -> Value {
        if self.module.runtime.forbids_runtime_calls {
            return self.fail(
                format!("this needs a call of `{name}`, but the module says `no_runtime_calls`"),
                result,
            );
        }
        let Some(symbol) = self.module.find(name).filter(|&symbol| self.module[symbol].as_data().is_none())
        else {
            return self.fail(format!("this needs a call of `{name}`, which is not a function here"), result);
        };
        let mut signature = Signature::default();
        signature.params.extend(args.iter().map(|&arg| self.type_of(arg).into()));
        signature.results.extend((result != Type::VOID).then_some(result.into()));
        let callee = self.function.constant(Inst::new(Op::Symbol, Type::PTR, &[]).with(symbol));
        let mut list = self.function.list(&[callee]);
        list.extend(args.iter().copied(), &mut self.function.lists);
        let site = self.function.calls.push(CallSite::new(signature));
        self.emit(Inst { list, ..Inst::new(Op::Call, result, &[]).with(site) })
    }

    /// Calls the variant of a function of `math.h` for its arguments' type.
    pub fn call_math(&mut self, name: &str, args: &[Value]) -> Value {
        let ty = self.type_of(args[0]);
        let suffix = match ty {
            Type::F32 => "f",
            Type::F64 => "",
            Type::F80 => "l",
            _ => "f128",
        };
        self.call_runtime(&[name, suffix].concat(), args, ty)
    }
}
