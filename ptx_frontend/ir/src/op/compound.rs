//! Whole operations. Lowering keeps each in one piece, and a target that has its feature gets it
//! so. For the others, and for the interpreter, [`expand`](crate::expand) spells it out.

use super::properties::*;
use super::{Elementary, HalfFormat, HalfOp, Rounding, Sign};
use crate::Features;
use crate::Type::B32;

operations! {
pub enum Compound(t) {
    /// `(a, b, c)`
    Fma(mode: Rounding) => PURE, t.is(&[B32; 3], &[B32]), Features::DIRECTED_FMA;
    /// This one and the next four approximate, within the bounds that PTX gives.
    Exp2 => PURE, t.is(&[B32], &[B32]), Features::EXP2;
    /// Gives zero in place of a subnormal.
    Exp2Flushing => PURE, t.is(&[B32], &[B32]), Features::EXP2;
    ReciprocalRoot => PURE, t.is(&[B32], &[B32]), Features::RECIPROCAL_ROOT;
    Root => PURE | SLOW, t.is(&[B32], &[B32]), Features::FAST_ROOT;
    /// `(a, b)`: within two places, and within one if `a` is one.
    Quotient => PURE | SLOW, t.is(&[B32; 2], &[B32]), Features::FAST_QUOTIENT;
    Elementary(function: Elementary) => PURE | SLOW, t.is(&[B32], &[B32]), Features::ELEMENTARY;
    Half(op: HalfOp, format: HalfFormat) => PURE, op.takes(t), format.feature();
    /// `(a, b, c)`: adds to `c` the products of the four bytes of `a` with those of `b`. It wraps.
    DotBytes(a: Sign, b: Sign) => PURE, t.is(&[B32; 3], &[B32]), Features::DOT_BYTES;
    /// The same, of the two halves of `a` with the two low bytes of `b`.
    DotHalfWords(a: Sign, b: Sign) => PURE, t.is(&[B32; 3], &[B32]), Features::DOT_HALF_WORDS;
}
}

impl Compound {
    /// A minimax fit of 2^x on [0, 1], lowest power first.
    pub const EXP2_FIT: [f64; 7] =
        [1.0, 0.69314706, 0.24022909, 0.055486184, 0.009673775, 0.001248229, 0.00021565972];
}
