//! Reciprocals, roots and the approximate functions.

use super::elementwise;
use super::form::{FULL_WIDTH, Form, ROUNDINGS};
use crate::ir::numeric::Float;
use crate::ir::numeric::approximate::{self, reciprocal, reciprocal_root};
use crate::ir::{Builder, Compound, Elementary, Flushing, Op, Operand, Type, Value};
use crate::lower::PtxType::{self, *};
use crate::lower::{Context, Opcode, Result};

pub(super) const OPCODES: &[Opcode] = &[
    Opcode::new("rcp", rcp),
    Opcode::new("sqrt", sqrt),
    Opcode::new("rsqrt", rsqrt),
    Opcode::new("ex2", ex2),
    Opcode::new("lg2", lg2),
    Opcode::new("sin", |cx| approximation(cx, &[F32], |b, x| elementary(b, Elementary::Sin, x))),
    Opcode::new("cos", |cx| approximation(cx, &[F32], |b, x| elementary(b, Elementary::Cos, x))),
    Opcode::new("tanh", |cx| {
        approximation(cx, UP_TO_SINGLE, |b, x| elementary(b, Elementary::Tanh, x))
    }),
];

const UP_TO_SINGLE: &[PtxType] = &[F16, F16x2, Bf16, Bf16x2, F32];

type Function = fn(&mut Builder, Value) -> Value;

fn compound(b: &mut Builder, op: Compound, x: Value) -> Value {
    b.value(Op::Compound(op), &[x], Type::B32)
}

fn elementary(b: &mut Builder, function: Elementary, x: Value) -> Value {
    compound(b, Compound::Elementary(function), x)
}

fn exp2_flushing(b: &mut Builder, x: Value) -> Value {
    compound(b, Compound::Exp2Flushing, x)
}

fn rcp(cx: &mut Context) -> Result<()> {
    let form = Form::take(cx, FULL_WIDTH)?;
    // With a rounding mode, `.ftz` on a double is accepted and means nothing.
    if form.ty == F64 && cx.take("ftz") && cx.has("approx") {
        return on_high_word(cx, reciprocal);
    }
    if cx.take("approx") {
        return form.apply(cx, |b, [x]| {
            let one = 1.0.into_value(b, b.ty(x));
            approximate::quotient(b, one, x)
        });
    }
    let mode = cx.require_one(ROUNDINGS)?;
    if form.has_flushing_operation(mode) {
        return form.apply_flushing(cx, Flushing::Div, |b, [x]| [1.0.into_value(b, Type::B32), x]);
    }
    form.apply(cx, |b, [x]| {
        let one = 1.0.into_value(b, b.ty(x));
        form.underflowing(b, [one, x], |b, [one, x]| mode.divide(b, one, x))
    })
}

fn sqrt(cx: &mut Context) -> Result<()> {
    let form = Form::take(cx, FULL_WIDTH)?;
    if form.ty == F32 && cx.take("approx") {
        return form.apply(cx, |b, [x]| compound(b, Compound::Root, x));
    }
    let mode = cx.require_one(ROUNDINGS)?;
    form.apply(cx, |b, [x]| mode.square_root(b, x))
}

fn rsqrt(cx: &mut Context) -> Result<()> {
    if cx.peek_type() == Some(F64) && cx.take("ftz") {
        cx.take_type(&[F64])?;
        return on_high_word(cx, reciprocal_root);
    }
    approximation(cx, FULL_WIDTH, |b, x| match b.ty(x) {
        Type::B32 => compound(b, Compound::ReciprocalRoot, x),
        _ => reciprocal_root(b, x),
    })
}

/// The `.approx.ftz.f64` forms, which read and write only the upper 32 bits.
fn on_high_word(cx: &mut Context, function: Function) -> Result<()> {
    cx.require("approx")?;
    elementwise(cx, F64, |b, [x]| {
        let x = b.and(x, -1i64 << 32);
        let x = Float::F64.flush(b, x);
        let result = function(b, x);
        let result = Float::F64.flush(b, result);
        let is_number = b.feq(result, result);
        let result = b.select(is_number, result, Float::F64.nan());
        b.and(result, -1i64 << 32)
    })
}

fn approximation(cx: &mut Context, types: &[PtxType], function: Function) -> Result<()> {
    cx.require("approx")?;
    let form = Form::take(cx, types)?;
    form.apply(cx, |b, [x]| function(b, x))
}

fn ex2(cx: &mut Context) -> Result<()> {
    match cx.peek_type() {
        Some(F32) => {
            return self_flushing(cx, |b, x| compound(b, Compound::Exp2, x), exp2_flushing);
        }
        // A bfloat has the range of a single, and is flushed with it.
        Some(Bf16 | Bf16x2) => cx.require("ftz")?,
        _ => {}
    }
    approximation(cx, UP_TO_SINGLE, exp2_flushing)
}

fn lg2(cx: &mut Context) -> Result<()> {
    self_flushing(cx, approximate::log2, |b, x| elementary(b, Elementary::Log2Flushing, x))
}

/// A function for which `.ftz` is a shorter way, and not more work.
fn self_flushing(cx: &mut Context, keeping: Function, flushing: Function) -> Result<()> {
    let function = if cx.take("ftz") { flushing } else { keeping };
    approximation(cx, &[F32], function)
}
