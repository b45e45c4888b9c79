//! Arithmetic on half and bfloat precision, and on pairs of them, as whole operations.

use super::form::{Form, ROUNDINGS};
use super::{compute, each_element};
use crate::ir::numeric::Float;
use crate::ir::{Builder, Fusing, HalfFormat, HalfOp, Value};
use crate::lower::{Context, Result};

/// The NaN, of either sign, with which tensor copies mark elements that are out of bounds.
const OUT_OF_BOUNDS: u32 = 0x7ff7;

fn format(float: Float, flushes: bool) -> HalfFormat {
    match float {
        Float::BF16 => HalfFormat::BF16,
        _ if flushes => HalfFormat::FlushingF16,
        _ => HalfFormat::F16,
    }
}

/// Only an operation without a rounding modifier may be fused with another.
pub(super) fn sum_or_product(cx: &mut Context, form: Form, op: fn(Fusing) -> HalfOp) -> Result<()> {
    let fusing = if cx.take("rn") { Fusing::Never } else { Fusing::Allowed };
    apply::<2>(cx, form, op(fusing))
}

pub(super) fn apply<const N: usize>(cx: &mut Context, form: Form, op: HalfOp) -> Result<()> {
    compute(cx, form.ty, [form.ty; N], |b, args| evaluate(b, form, op, &args))
}

pub(super) fn fma(cx: &mut Context, form: Form) -> Result<()> {
    let rectifies = !form.saturates && cx.take("relu");
    cx.require_one(&ROUNDINGS[..1])?;
    let checks_bounds = cx.take("oob");
    compute(cx, form.ty, [form.ty; 3], |b, [x, y, z]| {
        let mut result = evaluate(b, form, HalfOp::Fma, &[x, y, z]);
        if rectifies {
            result = format(form.format, false).compute(b, HalfOp::Rectify, &[result]);
        }
        if !checks_bounds {
            return result;
        }
        each_element(b, form.ty, [result, x, y], |b, [result, x, y]| {
            [x, y].into_iter().fold(result, |result, factor| {
                let magnitude = form.format.magnitude(b, factor);
                let is_within = b.ne(magnitude, OUT_OF_BOUNDS);
                b.select(is_within, result, 0)
            })
        })
    })
}

/// Rounds one single, or a low and a high one, to nearest.
pub(super) fn round(b: &mut Builder, float: Float, singles: &[Value]) -> Value {
    format(float, false).compute(b, HalfOp::Round, singles)
}

fn evaluate(b: &mut Builder, form: Form, op: HalfOp, args: &[Value]) -> Value {
    let result = format(form.format, form.flushes).compute(b, op, args);
    if form.saturates { HalfFormat::F16.compute(b, HalfOp::Saturate, &[result]) } else { result }
}
