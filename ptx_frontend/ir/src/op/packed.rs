//! What the whole operations on narrow elements are made of: 16-bit floats and dot products.

use super::{Fusing, Signature};
use crate::Type::{B16, B32};
use crate::{Builder, Compound, Features, Op, Value};

plain! {
/// Each takes and gives a `b16`, or a pair in a `b32`. It rounds once, to nearest even. The payload
/// of a NaN that it gives is unspecified.
pub enum HalfOp {
    Add(Fusing),
    Sub(Fusing),
    Mul(Fusing),
    Fma,
    /// These two change the sign of a NaN too, and keep its payload.
    Neg,
    Abs,
    /// A number wins over a NaN, and -0 is below +0.
    Min,
    Max,
    /// Clamps below at +0. A NaN gives 0x7fff.
    Rectify,
    /// Clamps to [+0, 1]. A NaN gives +0.
    Saturate,
    /// From one single, or from two, the low element first.
    Round,
}

pub enum HalfFormat {
    F16,
    /// Subnormal arguments count as zero, as does a result that, rounded to 11 bits, is below the
    /// smallest normal.
    FlushingF16,
    BF16,
}

/// How a dot product reads the fields of a word.
pub enum Sign {
    Signed,
    Unsigned,
    /// Their top bits are known to be clear, so either way serves.
    Clear,
}
}

impl HalfOp {
    pub(super) fn takes(self, t: &Signature) -> bool {
        let count = match self {
            HalfOp::Round => return t.is(&[B32], &[B16]) || t.is(&[B32; 2], &[B32]),
            HalfOp::Neg | HalfOp::Abs | HalfOp::Rectify | HalfOp::Saturate => 1,
            HalfOp::Add(_) | HalfOp::Sub(_) | HalfOp::Mul(_) | HalfOp::Min | HalfOp::Max => 2,
            HalfOp::Fma => 3,
        };
        t.is(&[t.ty; 3][..count], &[t.ty]) && matches!(t.ty, B16 | B32)
    }
}

impl HalfFormat {
    pub(super) fn feature(self) -> Features {
        match self {
            HalfFormat::F16 => Features::F16,
            HalfFormat::FlushingF16 => Features::FLUSHING_F16,
            HalfFormat::BF16 => Features::BF16,
        }
    }

    pub fn compute(self, b: &mut Builder, op: HalfOp, args: &[Value]) -> Value {
        let ty = if op == HalfOp::Round && args.len() == 1 { B16 } else { b.ty(args[0]) };
        b.value(Op::Compound(Compound::Half(op, self)), args, ty)
    }
}
