//! The inner loops, and tables of them for each type and set of instructions.
//!
//! Only these are generic. The code above them counts in bytes and calls through the tables.
#![expect(unsafe_op_in_unsafe_fn, reason = "each loop is raw accesses under one contract")]
#![expect(clippy::needless_range_loop, reason = "the indices name registers")]

mod arithmetic;
mod dots;
mod finish;
mod format;
mod outer;
mod pack;

use half::{bf16, f16};

pub use self::arithmetic::Sum;
use self::arithmetic::{Fma, TwoFmas};
pub use self::dots::{Dots, ROWS as DOT_ROWS};
use self::finish::{Bytes, Complexes, Each, Real};
pub use self::finish::{Finish, Parts};
use self::format::{Bf16, Bf16Pairs, BytePairs, ByteQuads, F16};
use self::format::{FeaturesOf, Format, VectorOf, Words};
pub use self::outer::{Loop, Outer};
pub use self::pack::{LeastExponent, Pack, Twins, copy_strided};
use crate::description::Element;
use crate::isa::Isa;
use crate::simd::{Avx2, Avx512, Features, Routine, Vector};

/// The most columns that a kernel takes, unless it is one vector high.
pub const COLUMNS: usize = 6;

/// Words of some columns of B. Strides are in bytes.
#[derive(Clone, Copy)]
pub struct Sliver {
    pub start: *const u8,
    /// From a word to the next along k.
    pub step: isize,
    /// From an even column to the next column, and to the next even one. The two parts of a
    /// complex number are such a pair.
    pub strides: [isize; 2],
}

impl Sliver {
    #[inline(always)]
    pub fn offset(&self, column: usize) -> isize {
        (column % 2) as isize * self.strides[0] + (column / 2) as isize * self.strides[1]
    }
}

/// `D = alpha sums + beta C`, all in the type of the sums. Strides are in bytes.
#[derive(Clone, Copy)]
pub struct Target {
    /// The bits of a word, unless it is 1.
    pub alpha: Option<u64>,
    /// The bits of a word, unless it is 0.
    pub beta: Option<u64>,
    pub c: *const u8,
    pub c_stride: isize,
    pub d: *mut u8,
    pub d_stride: isize,
}

pub type Compiled<A, R = ()> = unsafe fn(&A) -> R;

/// By the number of vectors, then of columns, each from 1.
pub type Outers = [&'static [Compiled<Outer>]; 4];

/// All that multiplies factors of one format. A complex factor counts as a real one.
pub struct Kernels {
    /// The bytes of an element, a word and a vector.
    pub element: usize,
    pub word: usize,
    pub vector: usize,
    /// The elements in a word.
    pub depth: usize,
    /// The vectors in a panel.
    pub panel: usize,
    /// What packing inverts in B to make it unsigned.
    pub flip: u32,
    pub packed: &'static Outers,
    /// Those that take over where tiny factors might be flushed.
    pub careful: &'static Outers,
    /// Those that read A where it lies.
    pub unpacked: &'static Outers,
    /// The same for a product of one column, whose few sums would mostly wait for themselves.
    pub chained: &'static Outers,
    /// By the number of columns, from 1.
    pub dots: &'static [Compiled<Dots>],
    pub along: Compiled<Pack, LeastExponent>,
    pub across: Compiled<Pack, LeastExponent>,
    pub turning: Compiled<Pack, LeastExponent>,
    pub twinning: Option<Compiled<Twins>>,
}

const fn compiled<F: Format, R: Routine>() -> Compiled<R::Arguments, R::Result> {
    FeaturesOf::<F>::compiled::<R>
}

macro_rules! outers {
    ($vectors:literal) => { outers!($vectors: 1 2 3 4 5 6) };
    ($vectors:literal: $($columns:literal)*) => {
        &const { [$(compiled::<F, outer::Kernel<F, $vectors, $columns>>()),*] }
    };
}

macro_rules! chained {
    ($vectors:literal) => {
        &const { [compiled::<F, outer::Kernel<F, $vectors, 1, 4>>()] }
    };
}

macro_rules! dots {
    ($($columns:literal)*) => { &const { [$(compiled::<F, dots::Kernel<F, $columns>>()),*] } };
}

/// What is generated for a format. Only what a constant ends up holding is compiled.
struct Tables<F>(F);

impl<F: Format> Tables<F> {
    const IS_WIDE: bool = VectorOf::<F>::PANEL == 4;
    const LOWEST: &[Compiled<Outer>] = outers!(1: 1 2 3 4 5 6 7 8);
    /// A format that is converted on the way has only a whole panel and a single vector.
    const OUTERS: Outers = match (Self::IS_WIDE, F::ELEMENT == F::WORD) {
        (true, true) => [Self::LOWEST, outers!(2), outers!(3), outers!(4)],
        (true, false) => [Self::LOWEST, &[], &[], outers!(4)],
        (false, _) => [Self::LOWEST, outers!(2), &[], &[]],
    };
    const CHAINED: Outers = match (Self::IS_WIDE, F::DEPTH) {
        (true, 1) => [chained!(1), chained!(2), chained!(3), chained!(4)],
        (false, 1) => [chained!(1), chained!(2), &[], &[]],
        _ => Self::OUTERS,
    };
    const KERNELS: Kernels = Kernels {
        element: F::ELEMENT,
        word: F::WORD,
        vector: F::VECTOR,
        depth: F::DEPTH,
        panel: VectorOf::<F>::PANEL,
        flip: if F::DEPTH == 4 { 0x8080_8080 } else { 0 },
        packed: &Tables::<Words<F::Arithmetic>>::OUTERS,
        careful: &Tables::<Words<F::Arithmetic>>::OUTERS,
        unpacked: &Self::OUTERS,
        chained: &Self::CHAINED,
        dots: if Self::IS_WIDE { dots!(1 2 3 4 5 6) } else { dots!(1 2) },
        along: compiled::<F, pack::Packing<F, pack::Along>>(),
        across: compiled::<F, pack::Packing<F, pack::Across>>(),
        turning: compiled::<F, pack::Packing<F, pack::Turning>>(),
        twinning: if F::ELEMENT == F::WORD {
            Some(compiled::<F, pack::Twinning<F>>())
        } else {
            None
        },
    };
}

impl Kernels {
    /// They would not see tiny factors in an A that is not packed.
    const BF16_PAIRS: Kernels = Kernels {
        careful: &Tables::<Words<TwoFmas>>::OUTERS,
        unpacked: &[&[]; 4],
        chained: &[&[]; 4],
        dots: &[],
        ..Tables::<Bf16Pairs>::KERNELS
    };

    #[inline]
    pub fn of(factors: Element, isa: Isa) -> &'static Kernels {
        macro_rules! either_width {
            ($format:ty) => {
                if isa.avx512 {
                    type V = Avx512;
                    &Tables::<$format>::KERNELS
                } else {
                    type V = Avx2;
                    &Tables::<$format>::KERNELS
                }
            };
        }
        match factors {
            Element::F32 | Element::C32 => either_width!(Words<Fma<V, f32>>),
            Element::F64 | Element::C64 => either_width!(Words<Fma<V, f64>>),
            Element::F16 => either_width!(F16<V>),
            Element::Bf16 if isa.bf16 => &Self::BF16_PAIRS,
            Element::Bf16 => either_width!(Bf16<V>),
            Element::I8 if isa.vnni => either_width!(ByteQuads<V>),
            // The few processors with AVX-512 and no VNNI are not worth more kernels.
            Element::I8 | Element::I32 => &Tables::<BytePairs<Avx2>>::KERNELS,
        }
    }

    /// Whether elements are words as they are.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.element == self.word
    }

    /// The words in a vector, as a power of two.
    #[inline]
    pub fn lanes(&self) -> usize {
        self.vector >> self.word.trailing_zeros()
    }
}

/// What turns sums of one type into an output of another.
#[inline]
pub fn finisher(sum: Element, output: Element, isa: Isa) -> Compiled<Finish> {
    fn of<V: Vector>(sum: Element, output: Element) -> Compiled<Finish> {
        match output {
            Element::F32 if sum == Element::I32 => V::compiled::<Each<Real<V, f32, true>>>,
            Element::F32 => V::compiled::<Each<Real<V, f32, false>>>,
            Element::F64 => V::compiled::<Each<Real<V, f64, false>>>,
            Element::F16 => V::compiled::<Each<Real<V, f16, false>>>,
            Element::Bf16 => V::compiled::<Each<Real<V, bf16, false>>>,
            Element::I32 => V::compiled::<Each<Real<V, i32, true>>>,
            Element::I8 => V::compiled::<Each<Bytes>>,
            Element::C32 => V::compiled::<Each<Complexes<f32>>>,
            Element::C64 => V::compiled::<Each<Complexes<f64>>>,
        }
    }
    if isa.avx512 { of::<Avx512>(sum, output) } else { of::<Avx2>(sum, output) }
}
