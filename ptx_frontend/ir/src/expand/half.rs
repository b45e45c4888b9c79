//! Arithmetic on 16-bit floats, an element at a time, in single precision. That has so many more
//! bits that rounding twice changes no sum or product.

use crate::edit::Values;
use crate::numeric::{Float, pack, unpack};
use crate::{BinaryOp, Builder, HalfFormat, HalfOp, Rounding, Type, Value};

pub fn expand(b: &mut Builder, op: HalfOp, format: HalfFormat, args: &[Value]) -> Value {
    let elements: Values = if op == HalfOp::Round {
        args.iter().map(|&single| element(b, op, format, &[single])).collect()
    } else {
        let parts: Vec<_> = args.iter().map(|&arg| unpack(b, arg, Type::B16)).collect();
        let args_at = |index: usize| parts.iter().map(|part| part[index]).collect::<Values>();
        (0..parts[0].len()).map(|index| element(b, op, format, &args_at(index))).collect()
    };
    pack(b, &elements, if elements.len() == 1 { Type::B16 } else { Type::B32 })
}

fn element(b: &mut Builder, op: HalfOp, format: HalfFormat, args: &[Value]) -> Value {
    let (float, flushes) = match format {
        HalfFormat::F16 => (Float::F16, false),
        HalfFormat::FlushingF16 => (Float::F16, true),
        HalfFormat::BF16 => (Float::BF16, false),
    };
    let flush = |b: &mut Builder, bits| if flushes { float.flush(b, bits) } else { bits };
    let widen = |b: &mut Builder, bits| {
        let bits = flush(b, bits);
        float.widen(b, bits)
    };
    let binary = |b: &mut Builder, op| {
        let [x, y] = [args[0], args[1]].map(|bits| widen(b, bits));
        b.binary(op, x, y)
    };
    let single = match op {
        HalfOp::Add(fusing) => binary(b, BinaryOp::FAdd(fusing)),
        HalfOp::Sub(fusing) => binary(b, BinaryOp::FSub(fusing)),
        HalfOp::Mul(fusing) => binary(b, BinaryOp::FMul(fusing)),
        HalfOp::Min => binary(b, BinaryOp::FMin),
        HalfOp::Max => binary(b, BinaryOp::FMax),
        HalfOp::Fma => {
            let numbers = [args[0], args[1], args[2]].map(|bits| widen(b, bits));
            float.widened_fma(b, numbers)
        }
        HalfOp::Round => args[0],
        HalfOp::Neg | HalfOp::Abs => {
            let bits = flush(b, args[0]);
            return if op == HalfOp::Neg {
                b.xor(bits, float.sign())
            } else {
                float.magnitude(b, bits)
            };
        }
        HalfOp::Rectify => return float.rectify(b, args[0]),
        HalfOp::Saturate => return float.saturate(b, args[0]),
    };
    let bits = float.round(b, single, Rounding::Nearest);
    if !flushes {
        return bits;
    }
    let twice = b.fadd(single, single);
    let twice = float.round(b, twice, Rounding::Nearest);
    float.flush_result(b, bits, twice)
}
