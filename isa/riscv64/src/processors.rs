//! The processors that `--cpu` can name. The rules use nothing beyond RV64GC.

use nilas_lower::Processor;

pub static PROCESSORS: &[Processor] = &[
    Processor { name: "rv64gc", features: Vec::new },
    #[cfg(target_arch = "riscv64")]
    Processor { name: "native", features: Vec::new },
];
