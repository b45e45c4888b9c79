//! General products, in every form.

use anywarp_base::{Batch, Element, Error, Extent, Result, Scalar, Scratch, valid};
use anywarp_product::Singles;

use super::supported;
use crate::call::{Call, Setting, bytes_of};
use crate::kernels::entrywise;
use crate::parameters::{Address, Alpha, DataType, Pointer, Trans};
use crate::view::{Operand, View, dense, listed, multiply};

const PEDANTIC_MATH: i64 = 2;
const TF32_MATH: i64 = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Arithmetic {
    /// As the handle's math mode says.
    Usual,
    Pedantic,
    Tf32,
    /// Another way of trading precision for speed.
    Other,
}

#[derive(Clone, Copy)]
pub struct Types {
    factors: Element,
    /// Whether the factors are complex, with parts of that type.
    are_pairs: bool,
    output: Element,
    scalars: Element,
    arithmetic: Arithmetic,
}

impl From<Element> for Types {
    fn from(all: Element) -> Types {
        let arithmetic = Arithmetic::Usual;
        Types { factors: all, are_pairs: false, output: all, scalars: all, arithmetic }
    }
}

impl Types {
    /// From those of A, B and C, and a `cublasComputeType_t`.
    pub fn given([a, b, c]: [DataType; 3], compute: i32) -> Result<Types> {
        use {Arithmetic::*, Element::*};
        let (precision, arithmetic) = match compute {
            64 => (F16, Usual),
            65 => (F16, Pedantic),
            68 => (F32, Usual),
            69 => (F32, Pedantic),
            77 => (F32, Tf32),
            74 | 75 | 78 => (F32, Other),
            70 => (F64, Usual),
            71 => (F64, Pedantic),
            79 => (F64, Other),
            72 => (I32, Usual),
            73 => (I32, Pedantic),
            // It was once a data type.
            _ => (DataType(compute).element()?.real(), Usual),
        };
        let are_pairs = a == DataType::COMPLEX_BYTES;
        let (factors, output) = (if are_pairs { I8 } else { a.element()? }, c.element()?);
        let is_known = match (factors, output) {
            _ if are_pairs => (output, precision) == (C32, F32),
            (F16, F16) => matches!(precision, F16 | F32),
            (Bf16, Bf16) | (F16 | Bf16 | I8, F32) => precision == F32,
            (I8, I32) => precision == I32,
            _ => factors == output && !output.is_integer() && precision == output.real(),
        };
        let scalars = if output.is_complex() { output } else { precision };
        supported(a == b && is_known).map(|()| Types {
            factors,
            are_pairs,
            output,
            scalars,
            arithmetic,
        })
    }

    /// For the functions whose scalars have a fixed type, of single precision.
    pub fn scaled_by(scalars: Element, given: [DataType; 3]) -> Result<Types> {
        let types = Types::given(given, 68)?;
        supported(types.scalars == scalars).map(|()| types)
    }

    /// For the functions that also take a `cublasGemmAlgo_t`, which is only a hint.
    pub fn with_algorithm(given: [DataType; 3], compute: i32, algorithm: i32) -> Result<Types> {
        valid(given[2].exists() && matches!(algorithm, -1..=23 | 99..=115 | 999))?;
        Types::given(given, compute)
    }

    fn singles(self, call: &Call) -> Singles {
        match (self.arithmetic, call.blas.get(Setting::MathMode) & 3) {
            (_, PEDANTIC_MATH) => Singles::Exact,
            (Arithmetic::Usual, TF32_MATH) | (Arithmetic::Tf32, _) => Singles::Tf32,
            _ => Singles::Exact,
        }
    }
}

pub struct Gemm {
    types: Types,
    trans: [Trans; 2],
    sizes: [i64; 3],
    scalars: [Alpha; 2],
    operands: [Operand; 3],
}

impl Gemm {
    /// The sizes are `m`, `n` and `k`.
    pub fn new(
        types: Types,
        trans: [Trans; 2],
        sizes: [i64; 3],
        scalars: [Alpha; 2],
        operands: [Operand; 3],
    ) -> Gemm {
        Gemm { types, trans, sizes, scalars, operands }
    }

    pub fn run(&self, call: &Call, batches: i64) -> Result {
        let (scalars, matrices) = self.check(call, batches)?;
        if call.skips(self.sizes[2]) { Ok(()) } else { self.queue(call, scalars, matrices) }
    }

    #[inline(always)]
    fn check(&self, call: &Call, batches: i64) -> Result<([Scalar; 2], [Extent; 3])> {
        let Gemm { types, trans, sizes: [m, n, k], operands: [a, b, c], .. } = *self;
        valid(batches >= 0)?;
        let scalars = call.scalars(self.scalars[0], self.scalars[1], types.scalars)?;
        let [of_a, of_b, of_c] = [
            call.input(a, types.factors, trans[0].order([m, k]))?,
            call.input(b, types.factors, trans[1].order([k, n]))?,
            call.output(c, types.output, [m, n])?,
        ];
        // The manual asks this of products of integers.
        let is_aligned = |it: Operand| (it.address | it.step as u64).is_multiple_of(4);
        supported(types.output != Element::I32 || (is_aligned(a) && is_aligned(b)))?;
        let batched = |matrix: Extent| matrix.batched(batches as u64);
        Ok((scalars, [batched(of_a), batched(of_b), batched(of_c)]))
    }

    #[inline(always)]
    fn queue(&self, call: &Call, scalars: [Scalar; 2], [mut a, mut b, c]: [Extent; 3]) -> Result {
        let _scratch;
        if self.types.are_pairs && !c.is_empty() {
            let is_read = scalars[0] != Scalar::ZERO;
            let (first, second) = (widen(call, a, is_read)?, widen(call, b, is_read)?);
            (a, b, _scratch) = (first.0, second.0, [first.1, second.1]);
        }
        let matrices = [a.under(self.trans[0]), b.under(self.trans[1]), c];
        multiply(&call.stream, scalars, matrices, self.types.singles(call))
    }
}

/// A matrix of pairs of bytes, as a complex one in scratch.
fn widen(call: &Call, matrix: Extent, is_read: bool) -> Result<(Extent, Scratch<'_>)> {
    let Extent { rows, columns, batches, .. } = matrix;
    let scratch = call.stream.scratch(bytes_of(&Extent { element: Element::C32, ..matrix })?)?;
    let mut bytes = Extent { rows: 2 * rows, ..matrix };
    bytes.matrix.column_stride = bytes.matrix.column_stride.wrapping_mul(2);
    if let Batch::Stride(stride) = &mut bytes.matrix.batch {
        *stride = stride.wrapping_mul(2);
    }
    let parts = dense(scratch.address(), Element::F32, 2 * rows, columns).batched(batches);
    if is_read {
        entrywise::scale(&call.stream, parts.into(), Scalar::ONE, bytes.into())?;
    }
    Ok((dense(scratch.address(), Element::C32, rows, columns).batched(batches), scratch))
}

/// Batches in groups, each of which has its place in every array on the host.
pub struct Groups {
    pub types: Types,
    pub trans: [Pointer; 2],
    pub sizes: [Pointer; 3],
    pub scalars: [Pointer; 2],
    /// An array of pointers for all groups, and the leading dimensions.
    pub operands: [(Address, Pointer); 3],
    pub batches: Pointer,
}

impl Groups {
    pub fn run(&self, call: &Call, count: i64) -> Result {
        use {Arithmetic::*, Element::*};
        let Types { factors, output, scalars, arithmetic, .. } = self.types;
        let is_grouped = matches!(
            (factors, scalars, arithmetic),
            (F16 | Bf16, F32, Usual) | (F32, _, Usual | Pedantic | Tf32) | (F64, _, Usual)
        );
        supported(is_grouped && factors == output && !call.has_device_scalars())?;
        let (mut groups, mut before) = (Vec::new(), 0u64);
        for index in 0..usize::try_from(count).map_err(|_| Error::InvalidValue)? {
            let group = self.group(call, index, before)?;
            let batches = integer(call, self.batches, index)?;
            before = before.wrapping_add(batches as u64);
            groups.push((group.check(call, batches)?, group));
        }
        groups.iter().try_for_each(|((scalars, matrices), it)| it.queue(call, *scalars, *matrices))
    }

    fn group(&self, call: &Call, index: usize, before: u64) -> Result<Gemm> {
        let integer = |array| integer(call, array, index);
        let trans = |array: Pointer| Trans::of(array.item(index, 4).read::<i32>()?.into());
        let operand = |(pointers, steps): (Address, Pointer)| -> Result<_> {
            Ok(listed(pointers.wrapping_add(before.wrapping_mul(8)), integer(steps)?))
        };
        let Groups { types, sizes: [m, n, k], operands: [a, b, c], .. } = *self;
        Ok(Gemm {
            types,
            trans: [trans(self.trans[0])?, trans(self.trans[1])?],
            sizes: [integer(m)?, integer(n)?, integer(k)?],
            scalars: self.scalars.map(|array| Alpha(array.item(index, types.scalars.bytes()))),
            operands: [operand(a)?, operand(b)?, operand(c)?],
        })
    }
}

fn integer(call: &Call, array: Pointer, index: usize) -> Result<i64> {
    match call.integer_bytes() {
        4 => array.item(index, 4).read::<i32>().map(i64::from),
        bytes => array.item(index, bytes).read(),
    }
}
