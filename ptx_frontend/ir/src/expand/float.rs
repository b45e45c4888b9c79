//! The whole operations of single precision that take more than a call to `numeric`.

use crate::edit::{Definitions, Values};
use crate::numeric::Float;
use crate::{BinaryOp, Builder, Compound, Flushing, Inst, Op, Rounding, Value};

/// Twice the result has all its bits where the result itself would lose one to underflow.
pub fn flushing(b: &mut Builder, op: Flushing, args: &[Value]) -> Value {
    let compute = |b: &mut Builder, args: &[Value]| match op {
        Flushing::Add => b.fadd(args[0], args[1]),
        Flushing::Sub => b.fsub(args[0], args[1]),
        Flushing::Div => b.fdiv(args[0], args[1]),
        Flushing::Mul => b.fmul(args[0], args[1]),
        Flushing::Fma => b.fma(args[0], args[1], args[2]),
    };
    let result = compute(b, args);
    // A sum that underflows is exact.
    if matches!(op, Flushing::Add | Flushing::Sub) {
        return Float::F32.flush(b, result);
    }
    let mut doubled = Values::from(args);
    doubled.iter_mut().step_by(2).for_each(|operand| *operand = b.fadd(*operand, *operand));
    let twice = compute(b, &doubled);
    Float::F32.flush_result(b, result, twice)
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
