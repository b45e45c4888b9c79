//! How registers hold a matrix's elements.

use crate::numeric::{Float, Minifloat, unpack};
use crate::{Builder, Element, Type, Value};

impl Element {
    /// The bits of a single that a `Tf32` has.
    pub const TF32_MASK: u32 = 0xffff_e000;

    /// The elements in the registers, each as a value of [`Element::sum`]. Bits stay together.
    pub fn decode(self, b: &mut Builder, registers: &[Value]) -> Vec<Value> {
        registers.iter().flat_map(|&register| self.terms(b, register)).collect()
    }

    fn terms(self, b: &mut Builder, register: Value) -> Vec<Value> {
        use Element::*;
        let bits = self.bits() as u32;
        match self {
            F16 | BF16 => {
                let format = if self == F16 { Float::F16 } else { Float::BF16 };
                unpack(b, register, Type::B16).iter().map(|&half| format.widen(b, half)).collect()
            }
            Tf32 => vec![b.and(register, Element::TF32_MASK)],
            E4M3 | E5M2 => {
                let format = if self == E4M3 { Minifloat::E4M3 } else { Minifloat::E5M2 };
                U8.terms(b, register).into_iter().map(|code| format.widen(b, code)).collect()
            }
            S8 | U8 | S4 | U4 => (1..=32 / bits)
                .map(|place| {
                    let top = b.shl(register, 32 - place * bits);
                    match self {
                        S8 | S4 => b.shr_s(top, 32 - bits),
                        _ => b.shr_u(top, 32 - bits),
                    }
                })
                .collect(),
            F32 | F64 | S32 | Bit => vec![register],
        }
    }
}
