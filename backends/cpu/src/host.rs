//! Facts about this machine.

use std::sync::LazyLock;

use anywarp_cpu_abi::Target;

macro_rules! has {
    ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
}

/// The best target of each width that the processor has, the widest last.
pub fn targets() -> Vec<Target> {
    let with_vnni = |target, has_vnni| if has_vnni { target | Target::VNNI } else { target };
    let mut targets = Vec::new();
    if has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe" "popcnt" "cmpxchg16b") {
        targets.push(with_vnni(Target::AVX2, has!("avxvnni")));
        if has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") {
            let mut target = with_vnni(Target::AVX512, has!("avx512vnni"));
            // Only AMD's was measured to beat FMA, and to round as FMA does.
            let vendor = raw_cpuid::CpuId::new().get_vendor_info();
            let is_amd = vendor.is_some_and(|vendor| vendor.as_str() == "AuthenticAMD");
            target.set(Target::BF16, is_amd && has!("avx512bf16"));
            targets.push(target);
        }
    }
    targets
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
