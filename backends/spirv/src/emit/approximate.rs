//! Approximate quotients and roots. Intel's exact ones take thirty instructions and branch.
//!
//! Each starts from an estimate whose error OpenCL bounds, and refines it into PTX's bound. So no
//! result rests on how exact some GPU happens to be.

use anywarp_ir::{Compound, Type, Value};
use rspirv::spirv::{Op, OpenclStd100Op as Cl, Word};

use super::writer::{BOOL, Ty};
use super::{Emitter, Held};

const F32: Ty = Ty::Float(Type::B32);

impl Emitter<'_> {
    pub(super) fn approximate(&mut self, op: Compound, args: &[Value]) -> Held {
        let args: Vec<Word> = args.iter().map(|&arg| self.float(arg)).collect();
        Held::Float(match op {
            Compound::ReciprocalRoot => self.reciprocal_root(args[0]),
            Compound::Root => self.root(args[0]),
            Compound::Quotient => self.quotient(args[0], args[1]),
            Compound::Fma(_)
            | Compound::Exp2
            | Compound::Exp2Flushing
            | Compound::Elementary(_)
            | Compound::Half(..)
            | Compound::DotBytes(..)
            | Compound::DotHalfWords(..) => {
                unreachable!("the passes spell out {op:?}")
            }
        })
    }

    fn reciprocal_root(&mut self, x: Word) -> Word {
        let estimate = self.w.call(Cl::rsqrt, F32, &[x]);
        let root = self.product(x, estimate);
        let refined = self.refine_root(estimate, root, estimate);
        self.unless_nan(refined, estimate)
    }

    fn root(&mut self, x: Word) -> Word {
        let estimate = self.w.call(Cl::rsqrt, F32, &[x]);
        let root = self.product(x, estimate);
        let refined = self.refine_root(root, root, estimate);
        // What is left is zero and infinity, which are their own roots, and what has none.
        let has_none = self.w.value(Op::IsNan, BOOL, &[estimate]);
        let special = self.w.select(F32, has_none, estimate, x);
        self.unless_nan(refined, special)
    }

    /// A step of Newton's method on `either` of a root and its reciprocal.
    fn refine_root(&mut self, either: Word, root: Word, reciprocal: Word) -> Word {
        let (shortfall, half) = (self.one_less_product(root, reciprocal), self.number(0.5));
        let half = self.product(either, half);
        self.w.call(Cl::fma, F32, &[half, shortfall, either])
    }

    /// The estimate has ten bits and may know no subnormals, so the divisor keeps clear of the ends
    /// of the range, and the step is of the third order.
    fn quotient(&mut self, a: Word, b: Word) -> Word {
        let size = self.w.call(Cl::fabs, F32, &[b]);
        let mut scale = self.number(1.0);
        for (beyond, sign) in [(Op::FOrdLessThan, -1), (Op::FOrdGreaterThan, 1)] {
            let [limit, inwards] = [100, -32].map(|power| self.number(2f32.powi(sign * power)));
            let is_extreme = self.w.value(beyond, BOOL, &[size, limit]);
            scale = self.w.select(F32, is_extreme, inwards, scale);
        }
        let [a, b] = [a, b].map(|it| self.product(it, scale));
        let estimate = self.w.call(Cl::half_recip, F32, &[b]);
        let shortfall = self.one_less_product(b, estimate);
        let series = self.w.call(Cl::fma, F32, &[shortfall; 3]);
        let refined = self.w.call(Cl::fma, F32, &[estimate, series, estimate]);
        let reciprocal = self.unless_nan(refined, estimate);
        self.product(a, reciprocal)
    }

    fn one_less_product(&mut self, a: Word, b: Word) -> Word {
        let args = [self.w.value(Op::FNegate, F32, &[a]), b, self.number(1.0)];
        self.w.call(Cl::fma, F32, &args)
    }

    /// At zero and infinity an estimate is exact, and refining it gives no number.
    fn unless_nan(&mut self, refined: Word, otherwise: Word) -> Word {
        let is_nan = self.w.value(Op::IsNan, BOOL, &[refined]);
        self.w.select(F32, is_nan, otherwise, refined)
    }

    fn product(&mut self, a: Word, b: Word) -> Word {
        self.w.value(Op::FMul, F32, &[a, b])
    }

    fn number(&mut self, number: f32) -> Word {
        self.w.constant(F32, number.to_bits().into())
    }
}
