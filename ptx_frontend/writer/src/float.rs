//! Arithmetic on single and double precision.

use anywarp_ir::{BinaryOp, Comparison, Compound, Conversion, Inst, Op, Rounding, Type, UnaryOp};

use super::writer::Writer;

/// Whether one NaN among the arguments is as good as another.
pub fn reads_numbers(op: Op) -> bool {
    use BinaryOp::{FAdd, FDiv, FMax, FMin, FMul, FSub};
    use Comparison::{FEq, FLe, FLt, FUnordered};
    use Compound::{Exp2, Exp2Flushing, Fma, Quotient, ReciprocalRoot, Root};
    use Conversion::{FloatToFloat, FloatToSigned, FloatToUnsigned};
    use UnaryOp::{FCeil, FFloor, FRoundEven, FSqrt, FTrunc};
    matches!(
        op,
        Op::Fma
            | Op::Compound(Fma(_) | Exp2 | Exp2Flushing | ReciprocalRoot | Root | Quotient)
            | Op::Unary(FSqrt | FFloor | FCeil | FTrunc | FRoundEven)
            | Op::Binary(FAdd(_) | FSub(_) | FMul(_) | FDiv | FMin | FMax)
            | Op::Compare(FEq | FLt | FLe | FUnordered)
            | Op::Convert(FloatToFloat | FloatToSigned | FloatToUnsigned)
    )
}

impl Writer<'_> {
    pub fn float(&mut self, name: &str, inst: &Inst) {
        let bits = self.ty(inst.results[0]).bits();
        self.plain(format_args!("{name}.f{bits}"), inst);
    }

    pub fn round_to_whole(&mut self, mode: &str, inst: &Inst) {
        let bits = self.ty(inst.results[0]).bits();
        self.plain(format_args!("cvt.{mode}.f{bits}.f{bits}"), inst);
    }

    /// `neg` and `abs` cost nothing before arithmetic, but they may change a NaN's other bits.
    pub fn change_sign(&mut self, op: UnaryOp, inst: &Inst) {
        let ([result, value], bits) = (self.operands(inst), self.ty(inst.results[0]).bits());
        let sign = 1u64 << (bits - 1);
        let (name, on_bits, mask) =
            if op == UnaryOp::FNeg { ("neg", "xor", sign) } else { ("abs", "and", sign - 1) };
        if self.read_as_bits.contains(inst.results[0]) {
            put!(self, "{on_bits}.b{bits} {result}, {value}, {mask:#x};");
        } else {
            self.float(name, inst);
        }
    }

    pub fn flush(&mut self, inst: &Inst) {
        if !self.read_as_bits.contains(inst.results[0]) {
            return self.plain("cvt.ftz.f32.f32", inst);
        }
        let ([result, value], is_tiny) = (self.operands(inst), self.temporary(Type::B1));
        put!(self, "setp.eq.ftz.f32 {is_tiny}, {value}, 0f00000000;");
        put!(self, "and.b32 {result}, {value}, 0x80000000;");
        put!(self, "selp.b32 {result}, {result}, {value}, {is_tiny};");
    }

    pub fn compound(&mut self, op: Compound, inst: &Inst) {
        let name = match op {
            Compound::Fma(Rounding::Nearest) => "fma.rn",
            Compound::Fma(Rounding::Zero) => "fma.rz",
            Compound::Fma(Rounding::Down) => "fma.rm",
            Compound::Fma(Rounding::Up) => "fma.rp",
            Compound::Exp2 => "ex2.approx",
            Compound::Exp2Flushing => "ex2.approx.ftz",
            Compound::ReciprocalRoot => "rsqrt.approx",
            Compound::Root => "sqrt.approx",
            Compound::Quotient
                if self.definitions.constant(inst.args[0]) == Some(1f32.to_bits().into()) =>
            {
                let [result, _, divisor] = self.operands(inst);
                return put!(self, "rcp.approx.f32 {result}, {divisor};");
            }
            Compound::Quotient => "div.full",
            Compound::Elementary(_) => unreachable!("the passes spell out {op:?}"),
            Compound::Half(op, format) => return self.half(op, format, inst),
            Compound::DotBytes(a, b) => return self.dot("dp4a", [a, b], inst),
            Compound::DotHalfWords(a, b) => return self.dot("dp2a.lo", [a, b], inst),
        };
        self.float(name, inst);
    }
}
