//! The processors that `--cpu` can name. The rules use nothing beyond Armv8.0.

use nilas_lower::Processor;

pub static PROCESSORS: &[Processor] = &[
    Processor { name: "armv8-a", features: Vec::new },
    #[cfg(target_arch = "aarch64")]
    Processor { name: "native", features: Vec::new },
];
