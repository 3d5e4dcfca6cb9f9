//! Where Apple's systems depart from AAPCS64. x18 is theirs, but no target allocates it.

use crate::abi;
use nilas_ir::Module;
use nilas_isa::{Convention, StackArguments};
use nilas_lower::legalize::{Abi, VaList};

pub static CONVENTION: Convention = Convention { stack: StackArguments::Packed, ..abi::CONVENTION };

/// A `va_list` is a pointer to the next argument.
pub static ABI: Abi = Abi {
    va_list: VaList {
        size: 8,
        stack_field: 0,
        save_areas: None,
        aligns_floats_as_members: true,
        ..abi::ABI.va_list
    },
    ..abi::ABI
};

pub const STACK_SECRET: &str =
    "adrp $0, ___stack_chk_guard@GOTPAGE\n\tldr $0, [$0, ___stack_chk_guard@GOTPAGEOFF]\n\tldr $0, [$0]";

pub fn adapt(module: &mut Module) {
    // x29 must always point to a frame record.
    module.runtime.links_frames = true;
    module.runtime.conventions.values_mut().for_each(|convention| convention.has_frame_pointer = true);
    // The linker copies no library's data into a program. It does skip the GOT where it can.
    for symbol in module.symbols() {
        let declaration = &mut module[symbol];
        declaration.is_dso_local &= declaration.linkage.is_defined();
    }
}
