//! Registers of 512 bits.

use std::arch::x86_64::*;
use std::mem::transmute;

use super::{Avx2, Avx512Vnni, Part, Vector, lanewise};

#[derive(Clone, Copy)]
pub struct Avx512(__m512i);

/// For each size of unit, from 4 bytes to 32: where [`Vector::exchange`] finds the even ones.
const EVEN_UNITS: [[u32; 16]; 4] = [
    [0, 16, 2, 18, 4, 20, 6, 22, 8, 24, 10, 26, 12, 28, 14, 30],
    [0, 1, 16, 17, 4, 5, 20, 21, 8, 9, 24, 25, 12, 13, 28, 29],
    [0, 1, 2, 3, 16, 17, 18, 19, 8, 9, 10, 11, 24, 25, 26, 27],
    [0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23],
];

impl Avx512 {
    inlined! {
        fn half(self) -> __m256i { _mm512_castsi512_si256(self.0) }
        fn quarter(self) -> __m128i { _mm512_castsi512_si128(self.0) }
        fn from_half(half: __m256i) -> Self { Self(_mm512_castsi256_si512(half)) }
        fn mask(bytes: usize) -> u64 { _bzhi_u64(u64::MAX, bytes as u32) }
    }

    /// Adds the products of each pair of `bf16`, the second first, and flushes subnormals.
    ///
    /// # Safety
    /// The processor has AVX512-BF16.
    #[inline(always)]
    pub unsafe fn add_dot_bf16(self, a: Self, b: Self) -> Self {
        let [a, b] = transmute::<[__m512i; 2], [__m512bh; 2]>([a.0, b.0]);
        Self(transmute(_mm512_dpbf16_ps(transmute(self.0), a, b)))
    }
}

impl Vector for Avx512 {
    const BYTES: usize = 64;
    const PANEL: usize = 4;
    type Vnni = Avx512Vnni;

    lanewise! {
        and(other) = _mm512_and_si512;
        or(other) = _mm512_or_si512;
        xor(other) = _mm512_xor_si512;
        add_i16(other) = _mm512_add_epi16;
        min_u16(other) = _mm512_min_epu16;
        add_i32(other) = _mm512_add_epi32;
        sub_i32(other) = _mm512_sub_epi32;
        mul_i32(other) = _mm512_mullo_epi32;
        dot_i16(other) = _mm512_madd_epi16;
        add_dot_bytes(unsigned, signed) = _mm512_dpbusd_epi32;
        add_f32(other) = _mm512_add_ps;
        mul_f32(other) = _mm512_mul_ps;
        fma_f32(factor, addend) = _mm512_fmadd_ps;
        add_f64(other) = _mm512_add_pd;
        mul_f64(other) = _mm512_mul_pd;
        fma_f64(factor, addend) = _mm512_fmadd_pd;
        i32_to_f32() = _mm512_cvtepi32_ps;
    }

    inlined! {
        fn read(from: *const u8, bytes: usize, part: Part) -> Self {
            let from_quarter = _mm512_castsi128_si512;
            match (bytes, part) {
                (64, None) => Self(_mm512_loadu_si512(from.cast())),
                (32, None) => Self::from_half(_mm256_loadu_si256(from.cast())),
                (_, None) => Self(from_quarter(_mm_loadu_si128(from.cast()))),
                (64, Some(part)) => Self(_mm512_maskz_loadu_epi8(Self::mask(part), from.cast())),
                (32, Some(part)) => {
                    Self::from_half(_mm256_maskz_loadu_epi8(Self::mask(part) as u32, from.cast()))
                }
                (_, Some(part)) => {
                    Self(from_quarter(_mm_maskz_loadu_epi8(Self::mask(part) as u16, from.cast())))
                }
            }
        }

        fn write(self, to: *mut u8, bytes: usize, part: Part) {
            match (bytes, part) {
                (64, None) => _mm512_storeu_si512(to.cast(), self.0),
                (32, None) => _mm256_storeu_si256(to.cast(), self.half()),
                (_, None) => _mm_storeu_si128(to.cast(), self.quarter()),
                (64, Some(part)) => _mm512_mask_storeu_epi8(to.cast(), Self::mask(part), self.0),
                (_, Some(part)) => {
                    _mm256_mask_storeu_epi8(to.cast(), Self::mask(part) as u32, self.half());
                }
            }
        }

        fn exchange(self, other: Self, bytes: usize) -> (Self, Self) {
            let even: __m512i = transmute(EVEN_UNITS[bytes.ilog2() as usize - 2]);
            let odd = _mm512_add_epi32(even, _mm512_set1_epi32(bytes as i32 / 4));
            let first = _mm512_permutex2var_epi32(self.0, even, other.0);
            (Self(first), Self(_mm512_permutex2var_epi32(self.0, odd, other.0)))
        }

        fn least_u16(self) -> u16 {
            Avx2(self.half()).min_u16(Avx2(_mm512_extracti64x4_epi64::<1>(self.0))).least_u16()
        }

        fn unless_nan_f32(self, test: Self, other: Self) -> Self {
            let is_nan = _mm512_cmp_ps_mask::<_CMP_UNORD_Q>(transmute(test.0), transmute(test.0));
            Self(_mm512_mask_blend_epi32(is_nan, self.0, other.0))
        }

        fn splat32(bits: u32) -> Self { Self(_mm512_set1_epi32(bits as i32)) }
        fn splat64(bits: u64) -> Self { Self(_mm512_set1_epi64(bits as i64)) }
        fn shift_left32(self, bits: u32) -> Self {
            Self(_mm512_sllv_epi32(self.0, Self::splat32(bits).0))
        }
        fn shift_right32(self, bits: u32) -> Self {
            Self(_mm512_srlv_epi32(self.0, Self::splat32(bits).0))
        }
        fn u8_to_u32(self) -> Self { Self(_mm512_cvtepu8_epi32(self.quarter())) }
        fn i8_to_i16(self) -> Self { Self(_mm512_cvtepi8_epi16(self.half())) }
        fn i8_to_i32(self) -> Self { Self(_mm512_cvtepi8_epi32(self.quarter())) }
        fn u16_to_u32(self) -> Self { Self(_mm512_cvtepu16_epi32(self.half())) }
        fn u32_to_u16(self) -> Self { Self::from_half(_mm512_cvtepi32_epi16(self.0)) }
        fn f16_to_f32(self) -> Self { Self(transmute(_mm512_cvtph_ps(self.half()))) }
        fn f32_to_f16(self) -> Self {
            Self::from_half(_mm512_cvtps_ph::<_MM_FROUND_TO_NEAREST_INT>(transmute(self.0)))
        }
    }
}
