//! The processors that `--cpu` can name, with those of their extensions that rules make use of.

use nilas_lower::Processor;

const V2: [&str; 4] = ["popcnt", "ssse3", "sse4.1", "sse4.2"];
const V3: [&str; 7] = ["popcnt", "ssse3", "sse4.1", "sse4.2", "lzcnt", "bmi", "bmi2"];

pub static PROCESSORS: &[Processor] = &[
    Processor { name: "x86-64", features: Vec::new },
    Processor { name: "x86-64-v2", features: || V2.to_vec() },
    Processor { name: "x86-64-v3", features: || V3.to_vec() },
    #[cfg(target_arch = "x86_64")]
    Processor { name: "native", features: detect },
];

#[cfg(target_arch = "x86_64")]
fn detect() -> Vec<&'static str> {
    use std::is_x86_feature_detected as has;
    let present = [
        has!("popcnt"),
        has!("ssse3"),
        has!("sse4.1"),
        has!("sse4.2"),
        has!("lzcnt"),
        has!("bmi1"),
        has!("bmi2"),
    ];
    V3.into_iter().zip(present).filter_map(|(name, is_present)| is_present.then_some(name)).collect()
}
