//! The attributes, flags and metadata that change what code means, or harden it, in a
//! way that nilas does not honour. LLVM passes over a string that it does not know, and so does nilas.

use super::cursor::{Cursor, refuse, show};
use crate::extensions::{check_features, refused_feature};
use nilas_ir::Result;

/// Where an attribute stands in the way.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Obstacle {
    /// On a definition. Callers do as usual.
    ToBody,
    /// Also on a declaration or a call.
    ToCalls,
}

#[rustfmt::skip]
pub fn is_refused_keyword(word: &[u8]) -> bool {
    matches!(word, b"alignstack" | b"fn_ret_thunk_extern" | b"hybrid_patchable" | b"naked" | b"noimplicitfloat"
        | b"noredzone" | b"presplitcoroutine" | b"safestack" | b"sanitize_memtag" | b"shadowcallstack"
        | b"speculative_load_hardening")
}

#[rustfmt::skip]
pub fn obstacle(key: &str, value: &str) -> Option<Obstacle> {
    let is_on = !matches!(value, "false" | "none" | "0" | "skip" | "xray-never");
    let stops_body = match key {
        "no_callee_saved_registers" | "trap-func-name" | "aarch64_pstate_sm_enabled" | "aarch64_in_za"
        | "aarch64_out_za" | "aarch64_inout_za" | "aarch64_preserves_za" | "aarch64_in_zt0" | "aarch64_out_zt0"
        | "aarch64_inout_zt0" | "aarch64_preserves_zt0" | "bss-section" | "data-section" | "relro-section"
        | "rodata-section" => return is_on.then_some(Obstacle::ToCalls),
        "target-features" => refused_feature(value).is_some(),
        "stack-probe-size" => value.parse().is_ok_and(|bytes: u64| bytes < 4096),
        "probe-stack" => !matches!(value, "inline-asm" | "__rust_probestack"),
        "xray-instruction-threshold" => true,
        // Instrumentation
        "patchable-function" | "patchable-function-entry" | "patchable-function-prefix" | "fentry-call"
        | "instrument-function-entry" | "instrument-function-exit" | "instrument-function-entry-inlined"
        | "instrument-function-exit-inlined" | "function-instrument"
        // Hardening
        | "zero-call-used-regs" | "sign-return-address" | "branch-target-enforcement" | "guarded-control-stack"
        | "branch-protection-pauth-lr" | "ptrauth-returns" | "ptrauth-calls" | "ptrauth-indirect-gotos"
        | "ptrauth-auth-traps" | "aarch64-jump-table-hardening" | "no-jump-tables"
        // Other frames, registers and places
        | "split-stack" | "stackrealign" | "use-soft-float" | "interrupt" | "no_caller_saved_registers"
        | "indirect-tls-seg-refs" | "implicit-section-name" | "aarch64_pstate_sm_body"
        | "aarch64_pstate_sm_compatible" | "aarch64_new_za" | "aarch64_new_zt0" | "aarch64_za_state_agnostic" => is_on,
        _ => false,
    };
    stops_body.then_some(Obstacle::ToBody)
}

/// Whether a module flag asks for hardening or for another ABI, unless it is 0.
#[rustfmt::skip]
pub fn is_refused_flag(key: &str) -> bool {
    matches!(key, "cf-protection-return" | "cf-protection-branch" | "guarded-control-stack"
        | "branch-target-enforcement" | "branch-protection-pauth-lr" | "sign-return-address"
        | "sign-return-address-all" | "ptrauth-elf-got" | "ptrauth-sign-personality"
        | "aarch64-elf-pauthabi-platform" | "kcfi" | "cfguard" | "function_return_thunk_extern"
        | "indirect_branch_cs_prefix" | "override-stack-alignment")
}

/// Whether a kind of metadata on a symbol, or a named list of it, says what the object file must hold.
#[rustfmt::skip]
pub fn is_refused_metadata(kind: &str) -> bool {
    matches!(kind, "absolute_symbol" | "exclude" | "pcsections" | "kcfi_type" | "llvm.dependent-libraries"
        | "llvm.linker.options")
}

/// The error for the attribute here.
pub fn refuse_attribute<T>(mut cursor: Cursor) -> Result<T> {
    let position = cursor.position();
    let name = if cursor.peek() == b'"' { cursor.raw_string()?.as_bytes() } else { cursor.word() };
    if name == b"target-features" && cursor.eat(b'=') {
        check_features(cursor.raw_string()?, position)?;
    }
    refuse(position, format_args!("the attribute `{}`", show(name)))
}
