//! Arithmetic on single and double precision. The 16-bit formats are handed on to [`half`].

use super::form::{FULL_WIDTH, Form, ROUNDINGS};
use super::{compute, elementwise, half};
use crate::ir::numeric::{Float, Rounding, approximate};
use crate::ir::{
    BinaryOp, Builder, Comparison, Compound, Flushing, Fusing, HalfOp, Op, Operand, Type, UnaryOp,
    Value,
};
use crate::lower::PtxType::{self, *};
use crate::lower::{Context, Opcode, Result};

pub(super) const OPCODES: &[Opcode] =
    &[Opcode::new("fma", fma), Opcode::new("copysign", copysign), Opcode::new("testp", testp)];

const TYPES: &[PtxType] = &[F16, F16x2, Bf16, Bf16x2, F32, F64];

pub(super) fn add(cx: &mut Context) -> Result<()> {
    sum(cx, BinaryOp::FAdd, HalfOp::Add, Rounding::add)
}

pub(super) fn sub(cx: &mut Context) -> Result<()> {
    sum(cx, BinaryOp::FSub, HalfOp::Sub, Rounding::subtract)
}

/// Only an operation without a rounding modifier may be fused with another.
fn sum(
    cx: &mut Context,
    fusable: fn(Fusing) -> BinaryOp,
    on_halves: fn(Fusing) -> HalfOp,
    rounded: fn(Rounding, &mut Builder, Value, Value) -> Value,
) -> Result<()> {
    let form = Form::take_saturating(cx)?;
    if form.format.is_half() {
        return half::sum_or_product(cx, form, on_halves);
    }
    match cx.take_one(ROUNDINGS) {
        Some(mode) => form.apply(cx, |b, [x, y]| rounded(mode, b, x, y)),
        None => form.apply(cx, |b, [x, y]| b.binary(fusable(Fusing::Allowed), x, y)),
    }
}

pub(super) fn mul(cx: &mut Context) -> Result<()> {
    let form = Form::take_saturating(cx)?;
    if form.format.is_half() {
        return half::sum_or_product(cx, form, HalfOp::Mul);
    }
    match cx.take_one(ROUNDINGS) {
        // As this, it is never fused.
        Some(mode) if form.has_flushing_operation(mode) => {
            form.apply_flushing(cx, Flushing::Fma, |b, [x, y]| {
                [x, y, (-0.0).into_value(b, Type::B32)]
            })
        }
        Some(mode) => {
            form.apply(cx, |b, xy| form.underflowing(b, xy, |b, [x, y]| mode.multiply(b, x, y)))
        }
        None if form.flushes => form.apply_flushing(cx, Flushing::Mul, |_, xy: [_; 2]| xy),
        None => form.apply(cx, |b, [x, y]| b.binary(BinaryOp::FMul(Fusing::Allowed), x, y)),
    }
}

/// The oldest PTX gave this no rounding modifier.
pub(super) fn mad(cx: &mut Context) -> Result<()> {
    let form = Form::take_saturating(cx)?;
    if form.format.is_half() {
        return half::fma(cx, form);
    }
    let mode = cx.take_one(ROUNDINGS).unwrap_or(Rounding::Nearest);
    fused(cx, form, mode)
}

fn fma(cx: &mut Context) -> Result<()> {
    let form = Form::take_saturating(cx)?;
    if form.format.is_half() {
        return half::fma(cx, form);
    }
    let mode = cx.require_one(ROUNDINGS)?;
    fused(cx, form, mode)
}

fn fused(cx: &mut Context, form: Form, mode: Rounding) -> Result<()> {
    if form.has_flushing_operation(mode) {
        return form.apply_flushing(cx, Flushing::Fma, |_, xyz: [_; 3]| xyz);
    }
    form.apply(cx, |b, xyz| match mode {
        Rounding::Nearest => mode.fma(b, xyz),
        _ => form.underflowing(b, xyz, |b, xyz| match form.format {
            Float::F32 => b.value(Op::Compound(Compound::Fma(mode)), &xyz, Type::B32),
            _ => mode.fma(b, xyz),
        }),
    })
}

pub(super) fn div(cx: &mut Context) -> Result<()> {
    let form = Form::take(cx, FULL_WIDTH)?;
    if form.ty == F32 && cx.take("approx") {
        // It multiplies by the reciprocal, which past 2^126 underflows to zero.
        return form.apply(cx, |b, [x, y]| {
            let (size, infinite) = (b.unary(UnaryOp::FAbs, y), b.fmul(y, f64::INFINITY));
            let is_huge = b.fgt(size, 2f64.powi(126));
            let y = b.select(is_huge, infinite, y);
            approximate::quotient(b, x, y)
        });
    }
    if form.ty == F32 && cx.take("full") {
        return form.apply(cx, |b, [x, y]| approximate::quotient(b, x, y));
    }
    let mode = cx.require_one(ROUNDINGS)?;
    if form.has_flushing_operation(mode) {
        return form.apply_flushing(cx, Flushing::Div, |_, xy: [_; 2]| xy);
    }
    form.apply(cx, |b, xy| form.underflowing(b, xy, |b, [x, y]| mode.divide(b, x, y)))
}

pub(super) fn abs(cx: &mut Context) -> Result<()> {
    change_sign(cx, UnaryOp::FAbs, HalfOp::Abs)
}

pub(super) fn neg(cx: &mut Context) -> Result<()> {
    change_sign(cx, UnaryOp::FNeg, HalfOp::Neg)
}

fn change_sign(cx: &mut Context, op: UnaryOp, on_halves: HalfOp) -> Result<()> {
    let form = Form::take(cx, TYPES)?;
    if form.format.is_half() {
        return half::apply::<1>(cx, form, on_halves);
    }
    elementwise(cx, form.ty, |b, [bits]| {
        let bits = form.flush(b, bits);
        b.unary(op, bits)
    })
}

pub(super) fn min(cx: &mut Context) -> Result<()> {
    extreme(cx, BinaryOp::FMin, HalfOp::Min)
}

pub(super) fn max(cx: &mut Context) -> Result<()> {
    extreme(cx, BinaryOp::FMax, HalfOp::Max)
}

fn extreme(cx: &mut Context, op: BinaryOp, on_halves: HalfOp) -> Result<()> {
    let form = Form::take(cx, TYPES)?;
    let (format, keeps_nan, by_magnitude) =
        (form.format, form.ty != F64 && cx.take("NaN"), form.ty != F64 && cx.take("abs"));
    if format.is_half() && !keeps_nan && !by_magnitude {
        return half::apply::<2>(cx, form, on_halves);
    }
    let xors_signs = by_magnitude && cx.take("xorsign");
    let choose = |b: &mut Builder, operands: [Value; 2]| {
        let [x, y] = operands.map(|bits| {
            let number = form.input(b, bits);
            if by_magnitude { b.unary(UnaryOp::FAbs, number) } else { number }
        });
        let chosen = b.binary(op, x, y);
        let mut chosen = format.round(b, chosen, Rounding::Nearest);
        if xors_signs {
            let signs = b.xor(operands[0], operands[1]);
            chosen = format.copy_sign(b, signs, chosen);
        }
        if keeps_nan {
            let (has_nan, nan) =
                (b.compare(Comparison::FUnordered, x, y), b.constant(format.ty(), format.nan()));
            chosen = b.select(has_nan, nan, chosen);
        }
        chosen
    };
    if form.ty == F32 && cx.operand_count() == 4 && !xors_signs {
        elementwise(cx, form.ty, |b, [x, y, z]| {
            let first = choose(b, [x, y]);
            choose(b, [first, z])
        })
    } else {
        elementwise(cx, form.ty, choose)
    }
}

fn copysign(cx: &mut Context) -> Result<()> {
    let form = Form::take(cx, FULL_WIDTH)?;
    form.apply(cx, |b, [from, to]| form.format.copy_sign(b, from, to))
}

fn testp(cx: &mut Context) -> Result<()> {
    let form = Form::take(cx, FULL_WIDTH)?;
    let (normal, infinity) = (form.format.smallest_normal(), form.format.infinity());
    // Each class is a range of magnitudes, except that zero counts as normal.
    let (lowest, highest) = cx.require_one(&[
        ("finite", (0, infinity - 1)),
        ("infinite", (infinity, infinity)),
        ("number", (0, infinity)),
        ("notanumber", (infinity + 1, form.format.nan())),
        ("normal", (normal, infinity - 1)),
        ("subnormal", (1, normal - 1)),
    ])?;
    compute(cx, Pred, [form.ty], |b, [bits]| {
        let magnitude = form.format.magnitude(b, bits);
        let place = b.sub(magnitude, lowest);
        let is_inside = b.le_u(place, highest - lowest);
        let is_normal_zero =
            if lowest == normal { b.eq(magnitude, 0) } else { b.constant(Type::B1, 0) };
        b.or(is_inside, is_normal_zero)
    })
}
