//! What is known of the C library's functions by name, since the text can say nothing of a callee.

use nilas_ir::{Effects, Function, Linkage, Module, Op, Region, Symbol, Type};

const NEVER_RETURN: &[&str] = &[
    "abort",
    "exit",
    "_exit",
    "_Exit",
    "quick_exit",
    "thrd_exit",
    "pthread_exit",
    "longjmp",
    "_longjmp",
    "siglongjmp",
    "__longjmp_chk",
    "__assert",
    "__assert_fail",
    "__assert_perror_fail",
    "__stack_chk_fail",
];

/// C does not reserve these names, so a program may have its own that do return.
const REPORT_ERRORS: &[&str] = &["err", "errx", "verr", "verrx"];

const ONLY_READ: &[&str] = &["memcmp", "memchr", "strlen", "strcmp", "strncmp", "strchr", "strrchr"];

/// For a function that is defined elsewhere.
pub fn effects(name: &str) -> Effects {
    let only_reads = ONLY_READ.contains(&name);
    Effects {
        never_returns: NEVER_RETURN.contains(&name),
        is_cold: REPORT_ERRORS.contains(&name),
        // Other runtimes follow C here, as in `rt.setjmp`, and a wrong guess costs only speed.
        returns_twice: name.ends_with("setjmp") || matches!(name, "vfork" | "getcontext"),
        writes: if only_reads { Region::Nothing } else { Region::Everything },
        always_returns: only_reads,
        ..Effects::default()
    }
}

/// The functions that take a destination, a source and a length, and the operations that do the same.
pub const BLOCK_FUNCTIONS: [(&str, Op); 3] =
    [("memcpy", Op::Copy), ("memmove", Op::Move), ("memset", Op::Fill)];

/// The functions of one float that are operations too.
pub const FLOAT_FUNCTIONS: [(&str, Op, Type); 4] = [
    ("sqrt", Op::Sqrt, Type::F64),
    ("sqrtf", Op::Sqrt, Type::F32),
    ("fabs", Op::Fabs, Type::F64),
    ("fabsf", Op::Fabs, Type::F32),
];

/// Imports that let a program see whether a function was inlined, which QBE never does.
pub struct Observers {
    /// Inlined arithmetic could be folded or shared as if the rounding never changed.
    changes_rounding: bool,
    /// They give their caller's frame, from which a backtrace skips a fixed number.
    frame_readers: Vec<Symbol>,
}

impl Observers {
    pub fn of(module: &Module) -> Observers {
        let imports = |endings: &[&str]| -> Vec<Symbol> {
            let is_named =
                |symbol: Symbol| endings.iter().any(|ending| module.name(symbol).ends_with(ending));
            module
                .symbols()
                .filter(|&symbol| module[symbol].linkage == Linkage::Import && is_named(symbol))
                .collect()
        };
        Observers {
            changes_rounding: !imports(&["setround", "fesetenv"]).is_empty(),
            frame_readers: imports(&["getfp"]),
        }
    }

    pub fn forbid_inlining(&self, body: &Function) -> bool {
        let mut insts = body.insts.values();
        (self.changes_rounding || !self.frame_readers.is_empty())
            && insts.any(|inst| {
                self.changes_rounding && inst.ty.is_float()
                    || inst.op == Op::Symbol && self.frame_readers.contains(&inst.get::<Symbol>())
            })
    }
}
