//! Conversions.

use anywarp_ir::{Conversion, Inst, Type};

use super::writer::{Writer, width};

impl Writer<'_> {
    pub fn convert(&mut self, op: Conversion, inst: &Inst) {
        let [result, value] = self.operands(inst);
        let (from, to) = (self.ty(inst.args[0]), self.ty(inst.results[0]));
        let (name, to_kind, from_kind) = match op {
            Conversion::Truncate if to == Type::B1 => {
                let lowest = self.temporary(from);
                put!(self, "and.{} {lowest}, {value}, 1;", value.ty());
                return put!(self, "setp.ne.{} {result}, {lowest}, 0;", value.ty());
            }
            Conversion::ZeroExtend | Conversion::SignExtend if from == Type::B1 => {
                let set = if op == Conversion::SignExtend { to.mask() } else { 1 };
                return put!(self, "selp.{} {result}, {set:#x}, 0, {value};", result.ty());
            }
            Conversion::Truncate | Conversion::ZeroExtend => {
                put!(self, "cvt.u{}.u{} {result}, {value};", width(to), width(from));
                return self.clear_above(result, to);
            }
            Conversion::SignExtend => ("cvt", 's', 's'),
            Conversion::FloatToFloat if to > from => ("cvt", 'f', 'f'),
            Conversion::FloatToFloat => ("cvt.rn", 'f', 'f'),
            Conversion::SignedToFloat => ("cvt.rn", 'f', 's'),
            Conversion::UnsignedToFloat => ("cvt.rn", 'f', 'u'),
            Conversion::FloatToSigned => ("cvt.rzi", 's', 'f'),
            Conversion::FloatToUnsigned => ("cvt.rzi", 'u', 'f'),
        };
        self.plain(format_args!("{name}.{to_kind}{}.{from_kind}{}", to.bits(), from.bits()), inst);
        // Where either side has 64 bits, the GPU takes a NaN to the top bit alone.
        if from_kind == 'f' && to_kind != 'f' && from.max(to) == Type::B64 {
            let is_number = self.temporary(Type::B1);
            put!(self, "setp.num.f{} {is_number}, {value}, {value};", from.bits());
            put!(self, "selp.{} {result}, {result}, 0, {is_number};", result.ty());
        }
    }
}
