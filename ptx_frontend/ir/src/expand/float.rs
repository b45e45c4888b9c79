//! The whole operations of single precision that take more than a call to `numeric`.

use crate::edit::Definitions;
use crate::numeric::Float;
use crate::{BinaryOp, Builder, Compound, Inst, Op, Rounding, Value};

/// Twice the result has all its bits where the result itself would lose one to underflow.
pub fn flushing(builder: &mut Builder, a: Value, b: Value, c: Option<Value>) -> Value {
    let compute = |builder: &mut Builder, a, c: Option<Value>| match c {
        Some(c) => builder.fma(a, b, c),
        None => builder.fmul(a, b),
    };
    let result = compute(builder, a, c);
    let (a, c) = (builder.fadd(a, a), c.map(|c| builder.fadd(c, c)));
    let twice = compute(builder, a, c);
    Float::F32.flush_result(builder, result, twice)
}

/// Whether it is how `expf` rounds down: a saturated fraction times a constant, plus a far larger one.
pub fn adds_a_floor(definitions: &Definitions, inst: &Inst) -> bool {
    let number = |value| definitions.constant(value).map(|bits| f32::from_bits(bits as u32));
    if inst.op == Op::Compound(Compound::Fma(Rounding::Down))
        && let Some((Op::Select, &[_, clamped, zero])) = definitions.parts(inst.args[0])
        && let Some((Op::Binary(BinaryOp::MinU), &[_, one])) = definitions.parts(clamped)
        && let [Some(0.0), Some(1.0), Some(scale), Some(shift)] =
            [zero, one, inst.args[1], inst.args[2]].map(number)
    {
        return 1.0 <= scale && 4.0 * scale < shift && shift < 2f32.powi(64);
    }
    false
}

/// The sum is positive and so close to `z` that their difference is exact.
pub fn add_floor(builder: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    let nearest = builder.fma(x, y, z);
    let taken = builder.fsub(z, nearest);
    let error = builder.fma(x, y, taken);
    let (is_too_high, below) = (builder.flt(error, 0.0), builder.sub(nearest, 1));
    builder.select(is_too_high, below, nearest)
}
