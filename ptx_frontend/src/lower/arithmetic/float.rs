//! Arithmetic on half, bfloat, single and double precision, and on pairs of them.

use super::form::{FULL_WIDTH, Form, ROUNDINGS};
use super::{compute, elementwise, half_fusion};
use crate::ir::numeric::{Float, Rounding, approximate};
use crate::ir::{
    BinaryOp, Builder, Comparison, Compound, Flushing, Fusing, Op, Type, UnaryOp, Value,
};
use crate::lower::PtxType::{self, *};
use crate::lower::{Context, Opcode, Result};

pub(super) const OPCODES: &[Opcode] =
    &[Opcode::new("fma", fma), Opcode::new("copysign", copysign), Opcode::new("testp", testp)];

const TYPES: &[PtxType] = &[F16, F16x2, Bf16, Bf16x2, F32, F64];

pub(super) fn add(cx: &mut Context) -> Result<()> {
    sum(cx, BinaryOp::FAdd, Rounding::add)
}

pub(super) fn sub(cx: &mut Context) -> Result<()> {
    sum(cx, BinaryOp::FSub, Rounding::subtract)
}

/// Only an operation without a rounding modifier may be fused with another.
fn sum(
    cx: &mut Context,
    fusable: fn(Fusing) -> BinaryOp,
    rounded: fn(Rounding, &mut Builder, Value, Value) -> Value,
) -> Result<()> {
    let form = Form::take_saturating(cx)?;
    match cx.take_one(form.roundings()) {
        Some(mode) => form.apply(cx, |b, [x, y]| rounded(mode, b, x, y)),
        None if form.format.is_half() => half_fusion::sum(cx, form, fusable(Fusing::Never)),
        None => form.apply(cx, |b, [x, y]| b.binary(fusable(Fusing::Allowed), x, y)),
    }
}

pub(super) fn mul(cx: &mut Context) -> Result<()> {
    let form = Form::take_saturating(cx)?;
    match cx.take_one(form.roundings()) {
        Some(mode) => {
            form.apply(cx, |b, xy| form.underflowing(b, xy, |b, [x, y]| mode.multiply(b, x, y)))
        }
        None if form.format.is_half() => half_fusion::product(cx, form),
        None if form.flushes => form.apply_flushing::<2>(cx, Flushing::Mul),
        None => form.apply(cx, |b, [x, y]| b.binary(BinaryOp::FMul(Fusing::Allowed), x, y)),
    }
}

/// The oldest PTX gave this no rounding modifier.
pub(super) fn mad(cx: &mut Context) -> Result<()> {
    let form = Form::take_saturating(cx)?;
    let mode = cx.take_one(form.roundings()).unwrap_or(Rounding::Nearest);
    fused(cx, form, mode)
}

fn fma(cx: &mut Context) -> Result<()> {
    let mut form = Form::take_saturating(cx)?;
    if form.format.is_half() && form.clamp.is_none() && cx.take("relu") {
        form.clamp = Some(Float::rectify);
    }
    let mode = cx.require_one(form.roundings())?;
    if form.format.is_half() && cx.take("oob") {
        return fma_within_bounds(cx, form);
    }
    fused(cx, form, mode)
}

fn fused(cx: &mut Context, form: Form, mode: Rounding) -> Result<()> {
    if form.flushes && form.format == Float::F32 && mode == Rounding::Nearest {
        return form.apply_flushing::<3>(cx, Flushing::Fma);
    }
    form.apply(cx, |b, xyz| match mode {
        Rounding::Nearest => form.format.widened_fma(b, xyz),
        _ => form.underflowing(b, xyz, |b, xyz| match form.format {
            Float::F32 => b.value(Op::Compound(Compound::Fma(mode)), &xyz, Type::B32),
            _ => mode.fma(b, xyz),
        }),
    })
}

/// The NaN, of either sign, with which tensor copies mark elements that are out of bounds.
const OUT_OF_BOUNDS: u32 = 0x7ff7;

fn fma_within_bounds(cx: &mut Context, form: Form) -> Result<()> {
    let single = Form { ty: if form.format == Float::F16 { F16 } else { Bf16 }, ..form };
    elementwise(cx, form.ty, |b, [x, y, z]| {
        let result = single.evaluate(b, [x, y, z], |b, xyz| form.format.widened_fma(b, xyz));
        [x, y].into_iter().fold(result, |result, factor| {
            let magnitude = form.format.magnitude(b, factor);
            let is_within = b.ne(magnitude, OUT_OF_BOUNDS);
            b.select(is_within, result, 0)
        })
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
    form.apply(cx, |b, xy| form.underflowing(b, xy, |b, [x, y]| mode.divide(b, x, y)))
}

pub(super) fn abs(cx: &mut Context) -> Result<()> {
    change_sign(cx, UnaryOp::FAbs, |format, b, bits| format.magnitude(b, bits))
}

pub(super) fn neg(cx: &mut Context) -> Result<()> {
    change_sign(cx, UnaryOp::FNeg, |format, b, bits| b.xor(bits, format.sign()))
}

fn change_sign(
    cx: &mut Context,
    op: UnaryOp,
    on_half: fn(Float, &mut Builder, Value) -> Value,
) -> Result<()> {
    let form = Form::take(cx, TYPES)?;
    elementwise(cx, form.ty, |b, [bits]| {
        let bits = form.flush(b, bits);
        if form.format.is_half() { on_half(form.format, b, bits) } else { b.unary(op, bits) }
    })
}

pub(super) fn min(cx: &mut Context) -> Result<()> {
    extreme(cx, BinaryOp::FMin)
}

pub(super) fn max(cx: &mut Context) -> Result<()> {
    extreme(cx, BinaryOp::FMax)
}

fn extreme(cx: &mut Context, op: BinaryOp) -> Result<()> {
    let form = Form::take(cx, TYPES)?;
    let (format, keeps_nan, by_magnitude) =
        (form.format, form.ty != F64 && cx.take("NaN"), form.ty != F64 && cx.take("abs"));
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
