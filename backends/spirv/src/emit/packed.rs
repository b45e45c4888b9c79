//! The GPU's own instructions for halves, dot products and matrices.

use anywarp_ir::{Element, HalfOp, Sign, Type, Value};
use rspirv::dr::Operand;
use rspirv::spirv::{
    Capability, MatrixMultiplyAccumulateOperands as Packing, Op, OpenclStd100Op as Cl,
    PackedVectorFormat, Word,
};

use super::writer::{Ty, U32, ids};
use super::{Emitter, Held};

impl Emitter<'_> {
    pub(super) fn half(&mut self, op: HalfOp, args: &[Value]) -> Held {
        let width = self.ty(args[0]);
        let ty = if width == Type::B16 { Ty::Float(width) } else { Ty::Floats(Type::B16, 2) };
        let halves = Vec::from_iter(args.iter().map(|&arg| {
            let int = self.int(arg);
            self.w.value(Op::Bitcast, ty, &[int])
        }));
        let result = match op {
            HalfOp::Add(_) => self.w.value(Op::FAdd, ty, &halves),
            HalfOp::Sub(_) => self.w.value(Op::FSub, ty, &halves),
            HalfOp::Mul(_) => self.w.value(Op::FMul, ty, &halves),
            HalfOp::Fma => self.w.call(Cl::fma, ty, &halves),
            _ => unreachable!("legalising spells out {op:?}"),
        };
        Held::Int(self.w.value(Op::Bitcast, Ty::Int(width), &[result]))
    }

    /// The form that also adds would saturate. Intel's compiler joins the sum that follows at once.
    pub(super) fn dot_bytes(&mut self, signs: [Sign; 2], args: &[Value]) -> Held {
        self.w.require(Capability::DotProduct);
        self.w.require(Capability::DotProductInput4x8BitPacked);
        let [a, b, sum] = [0, 1, 2].map(|index| self.int(args[index]));
        let (op, factors) = match signs {
            [Sign::Signed, Sign::Unsigned] => (Op::SUDot, [a, b]),
            [Sign::Unsigned, Sign::Signed] => (Op::SUDot, [b, a]),
            [Sign::Signed, _] | [_, Sign::Signed] => (Op::SDot, [a, b]),
            _ => (Op::UDot, [a, b]),
        };
        let packed = Operand::PackedVectorFormat(PackedVectorFormat::PackedVectorFormat4x8Bit);
        let product = self.w.value_with(op, U32, ids(&factors).chain([packed]).collect());
        Held::Int(self.w.value(Op::IAdd, U32, &[product, sum]))
    }

    pub(super) fn systolic(&mut self, [a, b]: [Element; 2], args: &[Value], results: &[Value]) {
        self.w.require(Capability::SubgroupMatrixMultiplyAccumulateINTEL);
        let (rows, rest) = args.split_at(a.systolic_rows().len());
        let (takes_floats, gives_floats) = (a == Element::Tf32, a.sum() == Element::F32);
        let operands = [
            self.w.word(8 * a.per_register() as u32),
            self.vector(rows, takes_floats),
            self.vector(&rest[..4], takes_floats),
            self.vector(&rest[4..], gives_floats),
        ];
        let operands = ids(&operands).chain([packing(a, b).into()]).collect();
        let (ty, element, held): (_, _, fn(Word) -> Held) = match gives_floats {
            true => (Ty::Floats(Type::B32, 4), Ty::Float(Type::B32), Held::Float),
            false => (Ty::Vector(Type::B32, 4), U32, Held::Int),
        };
        let sums = self.w.value_with(Op::SubgroupMatrixMultiplyAccumulateINTEL, ty, operands);
        for (index, &result) in (0..).zip(results) {
            self.values[result] = Some(held(self.w.extract(element, sums, index)));
        }
    }

    fn vector(&mut self, values: &[Value], of_floats: bool) -> Word {
        let (element, count) = (self.ty(values[0]), values.len() as u32);
        let read = |&value| if of_floats { self.float(value) } else { self.int(value) };
        let parts = Vec::from_iter(values.iter().map(read));
        let ty = if of_floats { Ty::Floats(element, count) } else { Ty::Vector(element, count) };
        self.w.value(Op::CompositeConstruct, ty, &parts)
    }
}

fn packing(a: Element, b: Element) -> Packing {
    use Element::*;
    let mut packing = match a {
        F16 => Packing::MATRIX_A_PACKED_FLOAT16_INTEL | Packing::MATRIX_B_PACKED_FLOAT16_INTEL,
        BF16 => Packing::MATRIX_A_PACKED_B_FLOAT16_INTEL | Packing::MATRIX_B_PACKED_B_FLOAT16_INTEL,
        Tf32 => Packing::MATRIX_ATF32INTEL | Packing::MATRIX_BTF32INTEL,
        S8 | U8 => Packing::MATRIX_A_PACKED_INT8_INTEL | Packing::MATRIX_B_PACKED_INT8_INTEL,
        S4 | U4 => Packing::MATRIX_A_PACKED_INT4_INTEL | Packing::MATRIX_B_PACKED_INT4_INTEL,
        F32 | F64 | E4M3 | E5M2 | S32 | Bit => unreachable!("no unit takes {a:?}"),
    };
    packing.set(Packing::MATRIX_A_SIGNED_COMPONENTS_INTEL, matches!(a, S8 | S4));
    packing.set(Packing::MATRIX_B_SIGNED_COMPONENTS_INTEL, matches!(b, S8 | S4));
    packing
}
