//! The target features, by LLVM's names, that nilas cannot honour, whether input or an option asks for them.

use crate::reading::refuse;
use nilas_ir::{Position, Result};

/// The first in a list that hardens code, changes the ABI or forbids instructions that nilas uses.
#[rustfmt::skip]
pub(crate) fn refused_feature(list: &str) -> Option<&str> {
    const FAMILIES: [&str; 7] =
        ["+retpoline", "+lvi-", "+harden-sls", "+reserve-", "+call-saved-", "+tpidr", "+fix-cortex-"];
    list.split(',').find(|&feature| FAMILIES.iter().any(|family| feature.starts_with(family))
        || matches!(feature, "+seses" | "+soft-float" | "+strict-align" | "+tagged-globals" | "-sse" | "-sse2"
            | "-x87" | "-fp-armv8" | "-neon" | "-m" | "-a" | "-c"))
}

/// Fails if a list such as `+popcnt,-sse2` asks for something that nilas would not do.
pub fn check_features(list: &str, position: Position) -> Result<()> {
    refused_feature(list)
        .map_or(Ok(()), |feature| refuse(position, format_args!("the target feature `{feature}`")))
}
