//! Vectors. A length below 1 is no error, nor is an increment below 1: a routine on one vector
//! then takes it as empty.

use anywarp_base::{Element, Error, Extent, Result, Scalar, valid};

use super::supported;
use crate::call::Call;
use crate::kernels::map::{Map, Op};
use crate::kernels::reduce::{self, Reduce};
use crate::parameters::{DataType, Pointer};
use crate::view::Operand;

fn alone(x: Operand, element: Element, n: i64) -> [Extent; 2] {
    [x.vector(element, if x.step > 0 { n } else { 0 }); 2]
}

pub fn scal(call: &Call, e: Element, n: i64, alpha: Scalar, x: Operand) -> Result {
    let map = Map { op: Op::Scale, element: e, by_real: is_real(alpha) };
    map.run(&call.stream, alone(x, e, n), &[alpha])
}

/// Any of the operations on two vectors.
pub fn map(
    call: &Call,
    op: Op,
    e: Element,
    n: i64,
    xy: [Operand; 2],
    scalars: &[Scalar],
) -> Result {
    let by_real = op == Op::Rotate && is_real(scalars[1]);
    Map { op, element: e, by_real }.run(&call.stream, xy.map(|it| it.vector(e, n)), scalars)
}

fn is_real(scalar: Scalar) -> bool {
    match scalar {
        Scalar::Value(_, imaginary) => imaginary == 0.0,
        Scalar::At(_, element) => !element.is_complex(),
    }
}

pub fn rotm(call: &Call, e: Element, n: i64, xy: [Operand; 2], parameters: Pointer) -> Result {
    let scalars = (0..5).map(|index| call.scalar(parameters.item(index, e.bytes()), e));
    map(call, Op::Transform, e, n, xy, &scalars.collect::<Result<Vec<_>>>()?)
}

pub fn dot(
    call: &Call,
    e: Element,
    conjugates: bool,
    n: i64,
    xy: [Operand; 2],
    result: Pointer,
) -> Result {
    let mut vectors = xy.map(|it| it.vector(e, n));
    vectors[0].matrix.conjugate = conjugates;
    // NVIDIA's library finds this when it copies the result.
    (!result.is_null()).then_some(()).ok_or(Error::ExecutionFailed)?;
    deliver(call, Reduce(reduce::Op::Dot, e), vectors, result)
}

/// Any of the sums and searches of one vector.
pub fn measure(
    call: &Call,
    op: reduce::Op,
    e: Element,
    n: i64,
    x: Operand,
    result: Pointer,
) -> Result {
    valid(!result.is_null())?;
    deliver(call, Reduce(op, e), alone(x, e, n), result)
}

/// A result for the host is waited for.
fn deliver(call: &Call, kernel: Reduce, vectors: [Extent; 2], result: Pointer) -> Result {
    let (stream, mut room) = (&call.stream, [0; 16]);
    let bytes = &mut room[..kernel.result_bytes(call.integer_bytes())];
    match (call.has_device_scalars(), vectors[0].is_empty()) {
        (true, true) => stream.zero(result.address(), bytes.len() as u64),
        (true, false) => kernel.run(stream, vectors, result.address(), bytes.len()),
        (false, true) => result.write_bytes(bytes),
        (false, false) => {
            let scratch = stream.scratch(bytes.len() as u64)?;
            kernel.run(stream, vectors, scratch.address(), bytes.len())?;
            stream.download(bytes, scratch.address())?;
            result.write_bytes(bytes)
        }
    }
}

/// The type of an `Ex` function's vectors, which all have one, if its other types are those that
/// follow from it.
pub fn element_of<const N: usize>(
    vectors: &[DataType],
    others: [DataType; N],
    allowed: impl FnOnce(Element, [Element; N]) -> bool,
) -> Result<Element> {
    let element = vectors[0].element()?;
    supported(!element.is_integer() && vectors.iter().all(|&it| it == vectors[0]))?;
    let mut elements = [element; N];
    for (place, other) in elements.iter_mut().zip(others) {
        *place = other.element()?;
    }
    supported(allowed(element, elements)).map(|()| element)
}

/// Some of those functions tell a type that does not exist from one that they do not take.
pub fn existing(types: &[DataType]) -> Result {
    valid(types.iter().all(|it| it.exists()))
}
