//! The instructions that the routines may use.

use std::arch::is_x86_feature_detected as has;
use std::sync::LazyLock;

/// What may be used beyond x86-64-v3, if the processor has it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    pub avx512: bool,
    /// Dot products of bytes in the widest registers.
    pub vnni: bool,
    /// AVX512-BF16, where its dot product rounds as two FMAs do.
    pub bf16: bool,
}

impl Isa {
    pub const AVX2: Isa = Isa { avx512: false, vnni: false, bf16: false };

    #[inline]
    pub fn best() -> Isa {
        static BEST: LazyLock<Isa> = LazyLock::new(|| {
            assert!(has!("avx2") && has!("fma") && has!("f16c") && has!("bmi2"), "no x86-64-v3");
            let avx512 =
                has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl");
            let vnni = if avx512 { has!("avx512vnni") } else { has!("avxvnni") };
            // Only AMD's processors have SSE4a.
            Isa { avx512, vnni, bf16: avx512 && has!("avx512bf16") && has!("sse4a") }
        });
        *BEST
    }

    /// As much of it as the processor has.
    #[inline]
    pub(crate) fn available(self) -> Isa {
        let best = Isa::best();
        let avx512 = self.avx512 && best.avx512;
        let vnni = self.vnni && if avx512 { best.vnni } else { has!("avxvnni") };
        Isa { avx512, vnni, bf16: avx512 && self.bf16 && best.bf16 }
    }
}
