//! Checks the arguments that describe a transform.

use anywarp_base::{Element, Error, Items, valid};
use anywarp_fourier::Kind;

use super::status::Failure::{InvalidSize, InvalidType};
use super::status::Result;
use crate::transform::{Shape, Transform};

/// No device has so many elements, and sums of their sizes cannot overflow.
const MOST_ELEMENTS: u64 = 1 << 48;

/// A complex transform is forward until it is run.
pub type Types = (Kind, Element);

/// From a `cufftType`.
pub fn plain(code: i32) -> Result<Types> {
    let real = if code & 0x40 == 0 { Element::F32 } else { Element::F64 };
    match code & !0x40 {
        0x29 => Ok((Kind::Forward, real)),
        0x2a => Ok((Kind::FromReal, real)),
        0x2c => Ok((Kind::ToReal, real)),
        _ => Err(InvalidType),
    }
}

/// From the `cudaDataType`s of the input, the output and the arithmetic.
pub fn extended(codes: [i32; 3]) -> Result<Types> {
    use Element::*;
    let precisions = [(F32, [0, 4]), (F64, [1, 5]), (F16, [2, 6]), (Bf16, [14, 15])];
    let found = precisions.into_iter().find(|(_, both)| codes.iter().all(|it| both.contains(it)));
    let (real, [code, _]) = found.ok_or(InvalidType)?;
    match [codes[0] == code, codes[1] == code] {
        [false, false] => Ok((Kind::Forward, real)),
        [true, false] => Ok((Kind::FromReal, real)),
        [false, true] => Ok((Kind::ToReal, real)),
        [true, true] => Err(InvalidType),
    }
}

/// The lengths are from the outermost.
pub fn simple<T: Copy + Into<i64>>(
    lengths: &[T],
    (kind, real): Types,
    batch: T,
) -> Result<Transform> {
    let mut shape = [1, 1, 1, batch.into(), 1];
    shape.iter_mut().zip(lengths.iter().rev()).for_each(|(to, &length)| *to = length.into());
    InvalidSize.unless(shape.iter().all(|&it| it > 0))?;
    let shape = shape.map(i64::cast_unsigned);
    InvalidSize.unless(shape.into_iter().fold(1, u64::saturating_mul) <= MOST_ELEMENTS)?;
    // NVIDIA's has no others either, and programs turn to singles when they are told so.
    if real.bytes() == 2 && !shape[..3].iter().all(|it| it.is_power_of_two()) {
        return Err(Error::NotSupported.into());
    }
    Ok(Transform { kind, real, shape, layouts: None })
}

/// The lengths of the array that holds the data, the stride, and the distance within the batch.
pub type Layout<T> = (Items<T>, T, T);

pub fn many<T: Copy + Into<i64>>(
    (rank, lengths): (i32, Items<T>),
    layouts: [Layout<T>; 2],
    types: impl FnOnce() -> Result<Types>,
    batch: T,
) -> Result<Transform> {
    valid((1..=3).contains(&rank))?;
    let transform = simple(lengths.first(rank as usize)?, types()?, batch)?;
    if layouts.iter().all(|it| it.0.is_null()) {
        return Ok(transform);
    }
    let [input, output] = layouts.map(|it| strides(it, rank as usize, transform.shape));
    Ok(Transform { layouts: Some([input?, output?]), ..transform })
}

fn strides<T: Copy + Into<i64>>(layout: Layout<T>, rank: usize, shape: Shape) -> Result<Shape> {
    let (lengths, stride, distance) = (layout.0.first(rank)?, layout.1.into(), layout.2.into());
    valid(stride > 0 && distance > 0)?;
    let mut strides = [stride as u64, 0, 0, distance as u64, 0];
    for axis in 1..rank {
        let length = u64::try_from(lengths[rank - axis].into()).map_err(|_| Error::InvalidValue)?;
        strides[axis] = strides[axis - 1].saturating_mul(length);
    }
    // A stride that is never taken may be anything.
    let strides: Shape = std::array::from_fn(|it| if shape[it] == 1 { 1 } else { strides[it] });
    let fits = |(stride, count): (&u64, u64)| stride.saturating_mul(count) <= MOST_ELEMENTS;
    InvalidSize.unless(strides.iter().zip(shape).all(fits)).map(|()| strides)
}
