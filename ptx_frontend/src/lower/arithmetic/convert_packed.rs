//! The conversions made for machine learning: to pairs, with `.relu` and `.satfinite`, and to and
//! from TensorFloat-32 and the formats of eight bits and fewer. Also `cvt.pack`.

use super::form::{ROUNDINGS, format_of};
use super::{clamp_to, compute, half, half_of, join, sources, split};
use crate::ir::numeric::{Float, Minifloat, Rounding, shift_rounding};
use crate::ir::{Builder, Type, Value};
use crate::lower::PtxType::{self, *};
use crate::lower::{Context, Opcode, Refusal, Result};

pub(super) const OPCODES: &[Opcode] = &[Opcode::new("cvt.pack", pack)];

/// The format of a result, or of each of its two elements.
#[derive(Clone, Copy)]
enum Element {
    Half(Float),
    TensorFloat,
    Mini(Minifloat),
    /// `ue8m0`: only the exponent of a single.
    Scale,
}

impl Element {
    fn of(ty: PtxType) -> Result<Element> {
        Ok(match ty {
            F16 | F16x2 => Element::Half(Float::F16),
            Bf16 | Bf16x2 => Element::Half(Float::BF16),
            Tf32 => Element::TensorFloat,
            E5m2x2 => Element::Mini(Minifloat::E5M2),
            E4m3x2 => Element::Mini(Minifloat::E4M3),
            E3m2x2 => Element::Mini(Minifloat::E3M2),
            E2m3x2 => Element::Mini(Minifloat::E2M3),
            E2m1x2 => Element::Mini(Minifloat::E2M1),
            Ue8m0x2 => Element::Scale,
            _ => return Err(unsupported()),
        })
    }
}

fn unsupported() -> Refusal {
    Refusal::unsupported("this conversion is not supported")
}

pub(super) fn take_any_type(cx: &mut Context) -> Result<PtxType> {
    cx.take_with(PtxType::from_name).ok_or_else(unsupported)
}

pub(super) fn cvt(cx: &mut Context, to: PtxType) -> Result<()> {
    let from = take_any_type(cx)?;
    let element = Element::of(to)?;
    let (rectifies, stays_finite) = (cx.take("relu"), cx.take("satfinite"));
    let ties_away = to == Tf32 && cx.take("rna");
    let mode = match element {
        _ if ties_away => Rounding::Nearest,
        Element::Half(_) | Element::TensorFloat | Element::Mini(_) => {
            cx.require_one(&ROUNDINGS[..2])?
        }
        Element::Scale => cx.require_one(&[("rz", Rounding::Zero), ("rp", Rounding::Up)])?,
    };
    let rectify =
        |b: &mut Builder, single| if rectifies { Float::F32.rectify(b, single) } else { single };
    let encode = |b: &mut Builder, single: Value| {
        let single = rectify(b, single);
        match element {
            Element::Half(format) => {
                let bits = format.round(b, single, mode);
                if stays_finite { keep_finite(b, format, bits, 1) } else { bits }
            }
            Element::TensorFloat => {
                let bits = tensor_float(b, single, mode, ties_away);
                if stays_finite { keep_finite(b, Float::F32, bits, 1 << 13) } else { bits }
            }
            Element::Mini(format) => format.round(b, single, mode),
            Element::Scale => scale(b, single, mode, stays_finite),
        }
    };
    if matches!(to, F16 | Bf16 | Tf32) {
        if from != F32 {
            return Err(Refusal::malformed("its source must be .f32"));
        }
        return compute(cx, to, [F32], |b, [single]| encode(b, single));
    }
    let singles = read_pair(cx, from)?;
    let pair = match element {
        Element::Half(format) if mode == Rounding::Nearest && !stays_finite => {
            let singles = singles.map(|single| rectify(&mut cx.b, single));
            half::round(&mut cx.b, format, &singles)
        }
        _ => {
            let codes = singles.map(|single| encode(&mut cx.b, single));
            join(&mut cx.b, codes, to.bits() / 2, to.ir())
        }
    };
    cx.write(0, to, pair)
}

/// The low and the high source, in single precision.
fn read_pair(cx: &mut Context, from: PtxType) -> Result<[Value; 2]> {
    if from == F32 {
        let [high, low] = sources(cx, [F32; 2])?;
        return Ok([low, high]);
    }
    let [pair] = sources(cx, [from])?;
    let b = &mut cx.b;
    if let (Some(format), Some(Type::B16)) = (format_of(from), half_of(from)) {
        return Ok(split(b, pair, Type::B16).map(|bits| format.widen(b, bits)));
    }
    let pair = b.resize_u(pair, Type::B32);
    let codes = [pair, b.shr_u(pair, from.bits() / 2)];
    match Element::of(from)? {
        Element::Mini(format) => Ok(codes.map(|code| format.widen(b, code))),
        Element::Scale => Ok(codes.map(|code| widen_scale(b, code))),
        Element::Half(_) | Element::TensorFloat => {
            Err(Refusal::malformed("its two types do not go together"))
        }
    }
}

/// Takes an infinity to the number before it, which is `last_place` less.
fn keep_finite(b: &mut Builder, format: Float, bits: Value, last_place: u32) -> Value {
    let magnitude = format.magnitude(b, bits);
    let (is_infinite, largest) = (b.eq(magnitude, format.infinity()), b.sub(bits, last_place));
    b.select(is_infinite, largest, bits)
}

/// A single whose last 13 bits are zero.
fn tensor_float(b: &mut Builder, single: Value, mode: Rounding, ties_away: bool) -> Value {
    let rounded = if ties_away {
        b.add(single, 1 << 12)
    } else if mode == Rounding::Nearest {
        let kept = shift_rounding(b, single, 13);
        b.shl(kept, 13)
    } else {
        single
    };
    let is_number = b.feq(single, single);
    let bits = b.select(is_number, rounded, Float::F32.nan());
    b.and(bits, -1 << 13)
}

/// The bits of 2^-127, which code zero stands for.
const SMALLEST_SCALE: u32 = 1 << 22;

fn scale(b: &mut Builder, single: Value, mode: Rounding, stays_finite: bool) -> Value {
    let magnitude = Float::F32.magnitude(b, single);
    let raised = b.add(magnitude, if mode == Rounding::Up { (1 << 23) - 1 } else { 0 });
    let (is_above_smallest, code) = (b.gt_u(magnitude, SMALLEST_SCALE), b.shr_u(raised, 23));
    let code = b.select(is_above_smallest, code, 0);
    let code = b.min_u(code, if stays_finite { 0xfe } else { 0xff });
    let is_number = b.feq(single, single);
    b.select(is_number, code, 0xff)
}

fn widen_scale(b: &mut Builder, code: Value) -> Value {
    let code = b.and(code, 0xff);
    let (is_number, power) = (b.ne(code, 0xff), b.shl(code, 23));
    let power = b.max_u(power, SMALLEST_SCALE);
    b.select(is_number, power, Float::F32.nan())
}

fn pack(cx: &mut Context) -> Result<()> {
    cx.require("sat")?;
    let (bits, signed) = cx.require_one(&[
        ("u2", (2, false)),
        ("s2", (2, true)),
        ("u4", (4, false)),
        ("s4", (4, true)),
        ("u8", (8, false)),
        ("s8", (8, true)),
        ("u16", (16, false)),
        ("s16", (16, true)),
    ])?;
    cx.take_type(&[S32])?;
    let pack_two = |b: &mut Builder, [high, low]: [Value; 2]| {
        let codes = [low, high].map(|integer| {
            let clamped = clamp_to(b, integer, bits, signed);
            b.and(clamped, (1 << bits) - 1)
        });
        join(b, codes, bits, Type::B32)
    };
    if bits == 16 {
        return compute(cx, U32, [S32; 2], pack_two);
    }
    cx.take_type(&[B32])?;
    compute(cx, U32, [S32, S32, B32], |b, [high, low, earlier]| {
        let pair = pack_two(b, [high, low]);
        join(b, [pair, earlier], 2 * bits, Type::B32)
    })
}
