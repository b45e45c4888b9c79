//! Facts about this machine.

use std::sync::LazyLock;

use anywarp_cpu_abi::Target;

macro_rules! has {
    ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
}

pub fn best_target() -> Option<Target> {
    if !has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe" "popcnt" "cmpxchg16b") {
        return None;
    }
    let v4 = has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl");
    Some(if v4 { Target::AVX512 } else { Target::AVX2 })
}

pub fn processor_name() -> String {
    let brand = raw_cpuid::CpuId::new().get_processor_brand_string();
    brand.as_ref().map_or("x86-64", |brand| brand.as_str().trim()).into()
}

/// Nanoseconds on a monotonic clock.
pub extern "C" fn clock() -> u64 {
    static START: LazyLock<std::time::Instant> = LazyLock::new(std::time::Instant::now);
    START.elapsed().as_nanos() as u64
}
