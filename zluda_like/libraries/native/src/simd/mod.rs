//! A vector register of either width, as untyped bits.
#![expect(unsafe_op_in_unsafe_fn, reason = "each function is intrinsics under one contract")]
#![expect(clippy::missing_transmute_annotations, reason = "all are between views of a register")]
#![expect(clippy::useless_transmute, reason = "one macro serves integers and floats")]

/// Declares functions that become part of the kernel that calls them, and so get its features.
macro_rules! inlined {
    ($(fn $name:ident($($parameters:tt)*) $(-> $result:ty)? $body:block)*) => {$(
        #[inline(always)]
        unsafe fn $name($($parameters)*) $(-> $result)? $body
    )*};
}
pub(crate) use inlined;

mod avx2;
mod avx512;

use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

pub use avx2::Avx2;
pub use avx512::Avx512;

/// An inner loop, with its arguments.
pub trait Routine {
    type Arguments;
    type Result;

    /// # Safety
    /// The arguments describe valid memory, and the caller has the features that it needs.
    unsafe fn run(arguments: &Self::Arguments) -> Self::Result;
}

/// A set of instructions.
pub trait Features {
    /// The routine, compiled for them.
    ///
    /// # Safety
    /// The processor has them, and the arguments describe valid memory.
    unsafe fn compiled<R: Routine>(arguments: &R::Arguments) -> R::Result;
}

macro_rules! features {
    ($($name:ident: $($list:literal)*;)*) => {$(
        impl Features for $name {
            #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2")]
            $(#[target_feature(enable = $list)])*
            unsafe fn compiled<R: Routine>(arguments: &R::Arguments) -> R::Result {
                R::run(arguments)
            }
        }
    )*};
}

pub struct Avx2Vnni;
pub struct Avx512Vnni;
pub struct Avx512Bf16;

features! {
    Avx2: ;
    Avx2Vnni: "avxvnni";
    Avx512: "avx512f,avx512bw,avx512dq,avx512vl";
    Avx512Vnni: "avx512f,avx512bw,avx512dq,avx512vl" "avx512vnni";
    Avx512Bf16: "avx512f,avx512bw,avx512dq,avx512vl" "avx512bf16";
}

/// How many bytes or elements of an access exist, where not all do. The rest read as zeros.
pub type Part = Option<usize>;

/// The part, in units that are `factor` times smaller.
#[inline(always)]
pub fn times(part: Part, factor: usize) -> Part {
    part.map(|count| count * factor)
}

/// Asks for a cache line. Any address will do.
#[inline(always)]
pub fn prefetch(address: *const u8) {
    // SAFETY: a prefetch cannot fault, and every x86-64 processor has it.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(address.cast()) }
}

/// Widening takes the low part of a register, and narrowing gives it.
///
/// # Safety
/// Every function needs the register's [`Features`], and pointers to as many bytes as it is told.
#[expect(clippy::missing_safety_doc, reason = "the trait states it for all")]
pub trait Vector: Copy + Features {
    const BYTES: usize;
    /// How many vectors of rows a kernel sums at once, beside six columns.
    const PANEL: usize;
    type Vnni: Features;

    /// Reads `bytes`, which is a whole register, a half or a quarter.
    unsafe fn read(from: *const u8, bytes: usize, part: Part) -> Self;
    unsafe fn write(self, to: *mut u8, bytes: usize, part: Part);
    unsafe fn splat32(bits: u32) -> Self;
    unsafe fn splat64(bits: u64) -> Self;
    /// In units of `bytes`: the even ones of both in turn, and the odd ones of both in turn.
    unsafe fn exchange(self, other: Self, bytes: usize) -> (Self, Self);

    unsafe fn and(self, other: Self) -> Self;
    unsafe fn or(self, other: Self) -> Self;
    unsafe fn xor(self, other: Self) -> Self;
    unsafe fn shift_left32(self, bits: u32) -> Self;
    unsafe fn shift_right32(self, bits: u32) -> Self;
    unsafe fn add_i16(self, other: Self) -> Self;
    unsafe fn min_u16(self, other: Self) -> Self;
    unsafe fn least_u16(self) -> u16;
    unsafe fn add_i32(self, other: Self) -> Self;
    unsafe fn sub_i32(self, other: Self) -> Self;
    unsafe fn mul_i32(self, other: Self) -> Self;
    /// The sum of the products of each pair of `i16`.
    unsafe fn dot_i16(self, other: Self) -> Self;
    /// Adds the products of each four unsigned and signed bytes. It needs [`Self::Vnni`].
    unsafe fn add_dot_bytes(self, unsigned: Self, signed: Self) -> Self;

    unsafe fn add_f32(self, other: Self) -> Self;
    unsafe fn mul_f32(self, other: Self) -> Self;
    unsafe fn fma_f32(self, factor: Self, addend: Self) -> Self;
    unsafe fn add_f64(self, other: Self) -> Self;
    unsafe fn mul_f64(self, other: Self) -> Self;
    unsafe fn fma_f64(self, factor: Self, addend: Self) -> Self;
    /// `self`, but `other` where `test` is a NaN.
    unsafe fn unless_nan_f32(self, test: Self, other: Self) -> Self;

    unsafe fn u8_to_u32(self) -> Self;
    unsafe fn i8_to_i16(self) -> Self;
    unsafe fn i8_to_i32(self) -> Self;
    unsafe fn u16_to_u32(self) -> Self;
    unsafe fn u32_to_u16(self) -> Self;
    unsafe fn i32_to_f32(self) -> Self;
    unsafe fn f16_to_f32(self) -> Self;
    unsafe fn f32_to_f16(self) -> Self;

    inlined! {
        fn zero() -> Self { Self::splat32(0) }
        fn load(from: *const u8, part: Part) -> Self { Self::read(from, Self::BYTES, part) }
        fn store(self, to: *mut u8, part: Part) { self.write(to, Self::BYTES, part) }
        fn bf16_to_f32(self) -> Self { self.u16_to_u32().shift_left32(16) }

        // AVX512-BF16 would flush subnormals.
        fn f32_to_bf16(self) -> Self {
            let is_odd = self.shift_right32(16).and(Self::splat32(1));
            let rounded = self.add_i32(is_odd).add_i32(Self::splat32(0x7fff)).shift_right32(16);
            rounded.unless_nan_f32(self, Self::splat32(0x7fff)).u32_to_u16()
        }
    }
}

/// Declares operations that are one intrinsic on registers of another type.
macro_rules! lanewise {
    ($($name:ident($($operand:ident),*) = $intrinsic:expr;)*) => {$(
        #[inline(always)]
        unsafe fn $name(self $(, $operand: Self)*) -> Self {
            use std::mem::transmute;
            Self(transmute($intrinsic(transmute(self.0) $(, transmute($operand.0))*)))
        }
    )*};
}
use lanewise;
