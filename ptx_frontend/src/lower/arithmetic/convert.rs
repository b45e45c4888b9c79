//! `cvt` among the integers and the four ordinary float formats.

use super::form::{ROUNDINGS, format_of};
use super::{clamp_to, compute, convert_packed, extend, half};
use crate::ir::numeric::{Float, Rounding, rounding};
use crate::ir::{Builder, Conversion, Type, Value};
use crate::lower::PtxType::{self, *};
use crate::lower::{Context, Opcode, Refusal, Result};

pub(super) const OPCODES: &[Opcode] =
    &[Opcode::new("cvt", cvt).except("stochastic rounding (.rs) and .s2f6x2")];

const SCALARS: &[PtxType] = &[U8, U16, U32, U64, S8, S16, S32, S64, F16, Bf16, F32, F64];

const WHOLE_ROUNDINGS: &[(&str, Rounding)] = &[
    ("rni", Rounding::Nearest),
    ("rzi", Rounding::Zero),
    ("rmi", Rounding::Down),
    ("rpi", Rounding::Up),
];

fn cvt(cx: &mut Context) -> Result<()> {
    cx.allow_wide_registers();
    if cx.has("rs") {
        return Err(Refusal::unsupported("stochastic rounding is not supported"));
    }
    let to = convert_packed::take_any_type(cx)?;
    if !SCALARS.contains(&to) || cx.has("relu") || cx.has("satfinite") {
        return convert_packed::cvt(cx, to);
    }
    let from = cx.take_type(SCALARS)?;
    let saturates = cx.take("sat");
    // The hardware ignores `.ftz` on the way to a half.
    let flushes = (to == F32 || from == F32) && cx.take("ftz") && to != F16;
    let flush = |b: &mut Builder, bits| match flushes && from == F32 {
        true => Float::F32.flush(b, bits),
        false => bits,
    };
    let finish = |b: &mut Builder, format: Float, bits| match saturates {
        true => format.saturate(b, bits),
        false => bits,
    };
    match (format_of(from), format_of(to)) {
        (None, None) => compute(cx, to, [from], |b, [x]| {
            let x = if saturates { clamp_integer(b, x, from, to) } else { x };
            extend(b, x, from.is_signed(), to.ir())
        }),
        (None, Some(format)) => {
            let mode = cx.require_one(ROUNDINGS)?;
            compute(cx, to, [from], |b, [x]| {
                let bits = integer_to_float(b, x, from.is_signed(), format, mode);
                finish(b, format, bits)
            })
        }
        (Some(format), None) => {
            let mode = cx.require_one(WHOLE_ROUNDINGS)?;
            compute(cx, to, [from], |b, [bits]| {
                let bits = flush(b, bits);
                let x = format.widen(b, bits);
                float_to_integer(b, x, to, mode)
            })
        }
        (Some(source), Some(format)) => {
            let whole = if to == from { cx.take_one(WHOLE_ROUNDINGS) } else { None };
            let mode = match to.bits() < from.bits() {
                true => cx.require_one(ROUNDINGS)?,
                false => cx.take_one(ROUNDINGS).unwrap_or(Rounding::Nearest),
            };
            compute(cx, to, [from], |b, [bits]| {
                let bits = flush(b, bits);
                let x = source.widen(b, bits);
                let x = whole.map_or(x, |mode| mode.to_whole(b, x));
                let mut bits = match mode {
                    Rounding::Nearest if format.is_half() && from != F64 => {
                        half::round(b, format, &[x])
                    }
                    _ => format.round(b, x, mode),
                };
                if flushes && from == F64 {
                    let twice = b.fadd(x, x);
                    let twice = format.round(b, twice, mode);
                    bits = format.flush_result(b, bits, twice);
                } else if flushes && from == Bf16 {
                    bits = format.flush(b, bits);
                }
                finish(b, format, bits)
            })
        }
    }
}

/// Clamps to the range of `to`, at the width of `from`.
fn clamp_integer(b: &mut Builder, x: Value, from: PtxType, to: PtxType) -> Value {
    let highest = |ty: PtxType| ty.ir().mask() >> u32::from(ty.is_signed());
    let limit = highest(to).min(highest(from));
    if !from.is_signed() {
        return b.min_u(x, limit);
    }
    let raised = b.max_s(x, if to.is_signed() { !limit } else { 0 });
    b.min_s(raised, limit)
}

fn integer_to_float(b: &mut Builder, x: Value, signed: bool, to: Float, mode: Rounding) -> Value {
    let computed = if to == Float::F64 { Float::F64 } else { Float::F32 };
    let is_exact = b.ty(x).bits() <= computed.fraction_bits();
    let x = extend(b, x, signed, b.ty(x).max(Type::B32));
    let result = rounding::from_integer(b, x, signed, computed.ty());
    let number = match to {
        _ if is_exact => result.nearest,
        Float::F32 | Float::F64 => result.round(b, mode),
        // What single precision cannot hold exactly is far too large for a half.
        Float::F16 => result.nearest,
        Float::BF16 => result.round_to_odd(b),
    };
    to.round(b, number, mode)
}

fn float_to_integer(b: &mut Builder, x: Value, to: PtxType, mode: Rounding) -> Value {
    let whole = if mode == Rounding::Zero { x } else { mode.to_whole(b, x) };
    let integer = if to.bits() < 32 {
        let word = b.convert(Conversion::FloatToSigned, whole, Type::B32);
        let clamped = clamp_to(b, word, to.bits(), to.is_signed());
        b.resize_u(clamped, to.ir())
    } else if to.is_signed() {
        b.convert(Conversion::FloatToSigned, whole, to.ir())
    } else {
        b.convert(Conversion::FloatToUnsigned, whole, to.ir())
    };
    if b.ty(x) != Type::B64 && to.bits() < 64 {
        return integer;
    }
    // Where either side has 64 bits, a NaN gives the top bit alone.
    let is_number = b.feq(x, x);
    b.select(is_number, integer, 1u64 << (to.bits() - 1))
}
