//! The approximations that the hardware makes in one instruction. No specification bounds their
//! errors, so a GPU has to prove that they are within PTX's.

use anywarp_ir::{Compound, Type, Value};
use rspirv::spirv::{Op, OpenclStd100Op as Cl, Word};

use super::writer::{BOOL, Ty};
use super::{Emitter, Held};

const F32: Ty = Ty::Float(Type::B32);

impl Emitter<'_> {
    pub(super) fn native(&mut self, op: Compound, x: Value) -> Held {
        let x = self.float(x);
        if op == Compound::ReciprocalRoot {
            return Held::Float(self.w.call(Cl::native_rsqrt, F32, &[x]));
        }
        let [least, zero, half] = [-126f32, 0.0, 0.5].map(|it| self.single(it));
        let underflows = self.w.value(Op::FOrdLessThan, BOOL, &[x, least]);
        if op == Compound::Exp2Flushing {
            let power = self.w.call(Cl::native_exp2, F32, &[x]);
            return Held::Float(self.w.select(F32, underflows, zero, power));
        }
        // A subnormal is the square of a number that the hardware is sure to have.
        let halved = self.w.value(Op::FMul, F32, &[x, half]);
        let exponent = self.w.select(F32, underflows, halved, x);
        let power = self.w.call(Cl::native_exp2, F32, &[exponent]);
        let square = self.w.value(Op::FMul, F32, &[power, power]);
        Held::Float(self.w.select(F32, underflows, square, power))
    }

    fn single(&mut self, number: f32) -> Word {
        self.w.constant(F32, number.to_bits().into())
    }
}
