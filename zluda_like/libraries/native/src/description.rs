//! What a matrix product is, as plain data. Every form of it, native or generated, starts here.

pub use anywarp_element::Element;

/// `D = alpha A B + beta C`, `batches` times. A is `m` by `k`, B is `k` by `n`, and C and D are `m`
/// by `n`. A transposed factor is one whose strides are swapped, and a vector has one column.
///
/// As in BLAS, C is not read if `beta` is 0, nor are A and B if `alpha` or `k` is 0. C is D itself
/// or does not overlap it, and may repeat a row or a column by a stride of 0.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Product {
    pub m: u64,
    pub n: u64,
    pub k: u64,
    pub batches: u64,
    /// The type of A and B.
    pub factors: Element,
    /// The type in which products are summed: [`Element::sum`] of the factors'.
    pub sum: Element,
    /// The type of C and D.
    pub output: Element,
    pub a: Matrix,
    pub b: Matrix,
    pub c: Matrix,
    pub d: Matrix,
    pub alpha: Scalar,
    pub beta: Scalar,
}

/// Where the elements of a matrix lie. Strides count elements, and may be negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Matrix {
    /// That of the first row's first element, or with [`Batch::Pointers`] that of the array.
    pub address: u64,
    /// From one row to the next: 1 in a column-major matrix.
    pub row_stride: i64,
    pub column_stride: i64,
    pub batch: Batch,
    /// Whether it stands for its complex conjugate. Only A and B may.
    pub conjugate: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batch {
    /// Each matrix lies this many elements after the one before.
    Stride(i64),
    /// An array has an address for each matrix, which begins `offset` elements after it. The array
    /// is read when the work runs.
    Pointers { offset: i64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Scalar {
    /// The real and the imaginary part. Every element type fits exactly.
    Value(f64, f64),
    /// An element that is read when the work runs.
    At(u64, Element),
}

impl Product {
    /// Whether its three types go together.
    #[inline]
    pub fn has_known_types(&self) -> bool {
        use Element::{Bf16, F16, F32, I8, I32};
        self.sum == self.factors.sum()
            && match (self.factors, self.output) {
                (F16 | Bf16 | I8, F32) | (I8, I32) => true,
                (I32, _) => false,
                (factors, output) => factors == output,
            }
    }

    /// The same work, as `D' = alpha B' A' + beta C'`.
    #[inline]
    pub fn transposed(&self) -> Product {
        let [a, b, c, d] = [self.b, self.a, self.c, self.d].map(Matrix::transposed);
        Product { m: self.n, n: self.m, a, b, c, d, ..*self }
    }
}

impl Matrix {
    /// One matrix, whose columns begin `leading` elements apart.
    #[inline]
    pub const fn column_major(address: u64, leading: i64) -> Matrix {
        let batch = Batch::Stride(0);
        Matrix { address, row_stride: 1, column_stride: leading, batch, conjugate: false }
    }

    #[inline]
    pub const fn transposed(self) -> Matrix {
        Matrix { row_stride: self.column_stride, column_stride: self.row_stride, ..self }
    }
}

impl Scalar {
    pub const ZERO: Scalar = Scalar::Value(0.0, 0.0);
    pub const ONE: Scalar = Scalar::Value(1.0, 0.0);

    /// Its real and its imaginary part.
    ///
    /// # Safety
    /// The host can read its address, if it has one.
    #[inline(always)]
    pub unsafe fn read(self) -> (f64, f64) {
        let (address, element) = match self {
            Scalar::Value(real, imaginary) => return (real, imaginary),
            Scalar::At(address, element) => (address, element),
        };
        macro_rules! part {
            ($type:ty, $index:literal) => {
                // SAFETY: the caller's promise.
                f64::from(unsafe { (address as *const $type).add($index).read_unaligned() })
            };
        }
        match element {
            Element::F16 => (part!(half::f16, 0), 0.0),
            Element::Bf16 => (part!(half::bf16, 0), 0.0),
            Element::F32 => (part!(f32, 0), 0.0),
            Element::F64 => (part!(f64, 0), 0.0),
            Element::C32 => (part!(f32, 0), part!(f32, 1)),
            Element::C64 => (part!(f64, 0), part!(f64, 1)),
            Element::I8 => (part!(i8, 0), 0.0),
            Element::I32 => (part!(i32, 0), 0.0),
        }
    }
}
