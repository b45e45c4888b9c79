//! `C = alpha op(A) + beta op(B)`, between any orders.

use std::ffi::c_void;

use anywarp_base::{
    Element, Error, Inside, Recipe, Result, Scalar, Stream, read_scalar, unsupported, valid,
};
use anywarp_builder::{Number, either};
use anywarp_tensor::{Elementwise, Places, Tensor};

use crate::descriptors::{Layout, Transform};
use crate::float8::Float8;
use crate::operand::{COLUMN, Operand, Order, ROW, Tiling};
use crate::types::Type;

/// A scalar, a matrix and its layout, as the program gives them.
pub type Term<'a> = (*const c_void, u64, Option<&'a Layout>);

/// # Safety
/// The scalars are where the pointer mode says.
pub unsafe fn transform(
    stream: &Stream,
    how: &Transform,
    terms: [Term; 2],
    c: u64,
    layout: &Layout,
) -> Result {
    let (Type::Plain(scale), c) = (Type::of(how.scale_type)?, Operand::new(layout, 0)?.at(c)?)
    else {
        return Err(Error::NotSupported);
    };
    let mut checked = [None; 2];
    for (index, (scalar, address, layout)) in terms.into_iter().enumerate() {
        let scalar = match how.pointer_mode {
            // SAFETY: the caller's promise.
            0 => unsafe { read_scalar(scalar, scale) }?,
            1 => valid(!scalar.is_null()).map(|()| Scalar::At(scalar as u64, scale))?,
            2..=4 => return unsupported("vectors of scalars in cublasLtMatrixTransform"),
            _ => return Err(Error::InvalidValue),
        };
        let Some(layout) = layout.filter(|_| address != 0) else {
            valid(
                address == 0
                    && (c.shape().contains(&0)
                        || !matches!(scalar, Scalar::Value(..))
                        || scalar == Scalar::ZERO),
            )?;
            continue;
        };
        let layout = &Layout { batches: c.layout.batches, ..*layout };
        let operand =
            Operand::new(layout, [how.operation_a, how.operation_b][index])?.at(address)?;
        valid(operand.shape() == c.shape() && operand.layout.leading >= 0)?;
        checked[index] = Some((scalar, operand));
    }
    valid(c.is_spaced())?;
    let types = Vec::from_iter(checked.iter().flatten().map(|(_, it)| it.data_type));
    let is_mixed = types.iter().any(|&it| it != types[0]);
    if is_mixed || !go_together(*types.first().unwrap_or(&c.data_type), c.data_type, scale) {
        return Err(Error::NotSupported);
    }
    combine(stream, &c, checked, scale)
}

fn go_together(from: Type, to: Type, scale: Element) -> bool {
    use Element::*;
    let (Type::Plain(from), Type::Plain(to)) = (from, to) else { return false };
    match (from, to, scale) {
        (F16 | Bf16, F32, F32) | (F32, F16 | Bf16, F32) => true,
        (F16 | Bf16 | I8 | I32, _, F32) => from == to,
        _ => from == to && from == scale && from != I8,
    }
}

/// Converts the type and the order.
pub fn convert(stream: &Stream, to: &Operand, from: &Operand) -> Result {
    combine(stream, to, [Some((Scalar::ONE, *from)), None], from.data_type.widened())
}

fn combine(
    stream: &Stream,
    c: &Operand,
    terms: [Option<(Scalar, Operand)>; 2],
    scale: Element,
) -> Result {
    let operands = [Some(*c), terms[0].map(|it| it.1), terms[1].map(|it| it.1)];
    let key = Combine { accesses: operands.map(|it| it.as_ref().map(Access::of)), scale };
    let scalars = terms.map(|it| it.map_or(Scalar::ZERO, |it| it.0));
    let leading = operands.map(|it| it.map_or(0, |it| it.layout.leading));
    let [rows, columns] = [ROW, COLUMN].map(|axis| Tensor::index(axis, c.shape()[axis]));
    let [c, a, b] = operands.map(|it| {
        it.map_or(Tensor::NONE, |it| if it.is_listed() { it.addresses() } else { it.tensor() })
    });
    key.run(stream, (scalars, leading), [c, a, b, rows, columns])
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Access {
    data_type: Type,
    /// Where its tensor gives only each matrix: its order, and whether it is transposed.
    within: Option<(Order, bool)>,
    is_listed: bool,
    is_conjugate: bool,
}

impl Access {
    fn of(operand: &Operand) -> Access {
        let (Operand { data_type, order, is_conjugate, is_transposed, .. }, is_listed) =
            (*operand, operand.is_listed());
        let within = (is_listed || operand.tiling().is_some()).then_some((order, is_transposed));
        Access { data_type, within, is_listed, is_conjugate }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Combine {
    /// Of C, A and B.
    accesses: [Option<Access>; 3],
    scale: Element,
}

impl Elementwise<5> for Combine {
    const NAME: &str = "transform";
    /// With each operand's leading dimension.
    type Arguments = ([Scalar; 2], [i64; 3]);

    fn build(self, (scalars, leading): Inside<Self::Arguments>, places: Places<5>) {
        let (scalars, zero) =
            (scalars.map(|it| it.get(self.scale)), Number::zero(self.scale.sum()));
        places.each(|[c, a, b, row, column]| {
            let (row, column) = (row.address(), column.address());
            let place = |index: usize| {
                let (access, start) = (self.accesses[index]?, [c, a, b][index]);
                let start = if access.is_listed {
                    start.load().bits().pointer(access.data_type.stored())
                } else {
                    start
                };
                let place = access.within.map_or(start, |(order, is_transposed)| {
                    let (row, column) = if is_transposed { (column, row) } else { (row, column) };
                    start.at(order.offset(row, column, leading[index]))
                });
                Some((access, place))
            };
            let terms = (1..).zip(scalars).filter_map(|(index, scalar)| {
                let (access, place) = place(index)?;
                let term =
                    || access.data_type.load(place).conj_if(access.is_conjugate.into()) * scalar;
                Some(either(!scalar.is_zero(), term, || zero))
            });
            let sum = terms.reduce(|sum, term| sum + term).unwrap_or(zero);
            let (access, place) = place(0).expect("there is always a C");
            access.data_type.store(place, as_in_c(sum, access.data_type));
        });
    }
}

/// Unlike a product, a transform cuts off an integer's fraction, and lets a byte wrap.
fn as_in_c(number: Number, data_type: Type) -> Number {
    match data_type {
        Type::Plain(element) if element.is_integer() && !number.element().is_integer() => {
            let whole = number.lt(0.0).select(-(-number).floor(), number.floor());
            Number::from_bits(element, whole.to_int())
        }
        _ => number,
    }
}

pub fn kernels() -> Vec<Recipe> {
    use Element::*;
    let plain = [F16, Bf16, F32, F64, C32, C64, I32].map(|it| (Type::Plain(it), None));
    let tiled = [Tiling::Plain, Tiling::Turing, Tiling::Ampere]
        .map(|it| (Type::Plain(I8), Some((Order::Tiled(it), false))));
    let bytes = [Float8::E4M3, Float8::E5M2].map(|it| (Type::Byte(it), None));
    let recipe = |(data_type, within): (Type, _)| {
        let accesses =
            [Some(Access { data_type, within, is_listed: false, is_conjugate: true }); 3];
        let stored = data_type.stored();
        Combine { accesses, scale: data_type.widened() }.recipe([stored, stored, stored, I8, I8])
    };
    plain.into_iter().chain(tiled).chain(bytes).map(recipe).collect()
}
