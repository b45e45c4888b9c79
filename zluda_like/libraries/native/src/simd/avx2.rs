//! Registers of 256 bits.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Avx2Vnni, Part, Vector, lanewise};

#[derive(Clone, Copy)]
pub struct Avx2(pub(super) __m256i);

impl Avx2 {
    inlined! {
        fn half(self) -> __m128i { _mm256_castsi256_si128(self.0) }
        fn upper_half(self) -> __m128i { _mm256_extracti128_si256::<1>(self.0) }
        fn from_half(half: __m128i) -> Self { Self(_mm256_castsi128_si256(half)) }
        fn lanes() -> __m256i { _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7) }

        // Masks cover whole lanes of four bytes. The bytes after them are moved one by one.
        fn mask(bytes: usize) -> __m256i {
            _mm256_cmpgt_epi32(_mm256_set1_epi32((bytes / 4) as i32), Self::lanes())
        }

        fn read_part(from: *const u8, bytes: usize) -> Self {
            let whole = Self(_mm256_maskload_epi32(from.cast(), Self::mask(bytes)));
            let (odd, count) = (from.add(bytes & !3), bytes % 4);
            if count == 0 {
                return whole;
            }
            let mut last = 0;
            for byte in [0, count / 2, count - 1] {
                last |= u32::from(*odd.add(byte)) << (8 * byte);
            }
            let lane = _mm256_cmpeq_epi32(_mm256_set1_epi32((bytes / 4) as i32), Self::lanes());
            whole.or(Self::splat32(last).and(Self(lane)))
        }

        fn write_part(self, to: *mut u8, bytes: usize) {
            _mm256_maskstore_epi32(to.cast(), Self::mask(bytes), self.0);
            // No output's element is written in single bytes.
            if !bytes.is_multiple_of(4) {
                let last = transmute::<__m256i, [u16; 16]>(self.0)[(bytes / 2 - 1) % 16];
                to.add(bytes - 2).cast::<u16>().write_unaligned(last);
            }
        }
    }
}

impl Vector for Avx2 {
    const BYTES: usize = 32;
    const PANEL: usize = 2;
    type Vnni = Avx2Vnni;

    lanewise! {
        and(other) = _mm256_and_si256;
        or(other) = _mm256_or_si256;
        xor(other) = _mm256_xor_si256;
        add_i16(other) = _mm256_add_epi16;
        min_u16(other) = _mm256_min_epu16;
        add_i32(other) = _mm256_add_epi32;
        sub_i32(other) = _mm256_sub_epi32;
        mul_i32(other) = _mm256_mullo_epi32;
        dot_i16(other) = _mm256_madd_epi16;
        add_dot_bytes(unsigned, signed) = _mm256_dpbusd_avx_epi32;
        add_f32(other) = _mm256_add_ps;
        mul_f32(other) = _mm256_mul_ps;
        fma_f32(factor, addend) = _mm256_fmadd_ps;
        add_f64(other) = _mm256_add_pd;
        mul_f64(other) = _mm256_mul_pd;
        fma_f64(factor, addend) = _mm256_fmadd_pd;
        i32_to_f32() = _mm256_cvtepi32_ps;
    }

    inlined! {
        fn read(from: *const u8, bytes: usize, part: Part) -> Self {
            match (bytes, part) {
                (32, None) => Self(_mm256_loadu_si256(from.cast())),
                (16, None) => Self::from_half(_mm_loadu_si128(from.cast())),
                (_, None) => Self::from_half(_mm_loadu_si64(from)),
                (_, Some(part)) => Self::read_part(from, part),
            }
        }

        fn write(self, to: *mut u8, bytes: usize, part: Part) {
            match (bytes, part) {
                // Masked stores are slow on many processors.
                (_, Some(part)) if part < bytes => self.write_part(to, part),
                (32, _) => _mm256_storeu_si256(to.cast(), self.0),
                _ => _mm_storeu_si128(to.cast(), self.half()),
            }
        }

        fn exchange(self, other: Self, bytes: usize) -> (Self, Self) {
            let (a, b) = (self.0, other.0);
            let (even, odd) = match bytes {
                4 => (
                    _mm256_blend_epi32::<0xaa>(a, _mm256_slli_epi64::<32>(b)),
                    _mm256_blend_epi32::<0xaa>(_mm256_srli_epi64::<32>(a), b),
                ),
                8 => (_mm256_unpacklo_epi64(a, b), _mm256_unpackhi_epi64(a, b)),
                _ => (
                    _mm256_permute2x128_si256::<0x20>(a, b),
                    _mm256_permute2x128_si256::<0x31>(a, b),
                ),
            };
            (Self(even), Self(odd))
        }

        fn least_u16(self) -> u16 {
            let least = _mm_minpos_epu16(_mm_min_epu16(self.half(), self.upper_half()));
            _mm_cvtsi128_si32(least) as u16
        }

        fn unless_nan_f32(self, test: Self, other: Self) -> Self {
            let is_nan = _mm256_cmp_ps::<_CMP_UNORD_Q>(transmute(test.0), transmute(test.0));
            Self(transmute(_mm256_blendv_ps(transmute(self.0), transmute(other.0), is_nan)))
        }

        fn splat32(bits: u32) -> Self { Self(_mm256_set1_epi32(bits as i32)) }
        fn splat64(bits: u64) -> Self { Self(_mm256_set1_epi64x(bits as i64)) }
        fn shift_left32(self, bits: u32) -> Self {
            Self(_mm256_sllv_epi32(self.0, Self::splat32(bits).0))
        }
        fn shift_right32(self, bits: u32) -> Self {
            Self(_mm256_srlv_epi32(self.0, Self::splat32(bits).0))
        }
        fn u8_to_u32(self) -> Self { Self(_mm256_cvtepu8_epi32(self.half())) }
        fn i8_to_i16(self) -> Self { Self(_mm256_cvtepi8_epi16(self.half())) }
        fn i8_to_i32(self) -> Self { Self(_mm256_cvtepi8_epi32(self.half())) }
        fn u16_to_u32(self) -> Self { Self(_mm256_cvtepu16_epi32(self.half())) }
        fn u32_to_u16(self) -> Self {
            Self::from_half(_mm_packus_epi32(self.half(), self.upper_half()))
        }
        fn f16_to_f32(self) -> Self { Self(transmute(_mm256_cvtph_ps(self.half()))) }
        fn f32_to_f16(self) -> Self {
            Self::from_half(_mm256_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(transmute(self.0)))
        }
    }
}
