//! Arithmetic on 16-bit floats, and dot products.

use anywarp_ir::{HalfFormat, HalfOp, Inst, Sign, Type};

use super::writer::Writer;

/// The others are written as their expansions: PTX's forms of them treat a NaN in another way.
pub fn instruction_for(op: HalfOp) -> Option<&'static str> {
    match op {
        HalfOp::Add(_) => Some("add.rn"),
        HalfOp::Sub(_) => Some("sub.rn"),
        HalfOp::Mul(_) => Some("mul.rn"),
        HalfOp::Fma => Some("fma.rn"),
        HalfOp::Min => Some("min"),
        HalfOp::Max => Some("max"),
        HalfOp::Round => Some("cvt.rn"),
        HalfOp::Neg | HalfOp::Abs | HalfOp::Rectify | HalfOp::Saturate => None,
    }
}

pub fn needs_hopper(op: HalfOp, format: HalfFormat) -> bool {
    format == HalfFormat::BF16 && matches!(op, HalfOp::Add(_) | HalfOp::Sub(_) | HalfOp::Mul(_))
}

impl Writer<'_> {
    pub fn half(&mut self, op: HalfOp, format: HalfFormat, inst: &Inst) {
        let name = instruction_for(op).expect("the others are expanded");
        let element = if format == HalfFormat::BF16 { "bf16" } else { "f16" };
        let pair = if self.ty(inst.results[0]) == Type::B32 { "x2" } else { "" };
        match (op, pair) {
            (HalfOp::Round, "") => self.plain(format_args!("{name}.{element}.f32"), inst),
            (HalfOp::Round, _) => {
                let [result, low, high] = self.operands(inst);
                put!(self, "{name}.{element}x2.f32 {result}, {high}, {low};");
            }
            _ => self.plain(format_args!("{name}.{element}{pair}"), inst),
        }
    }

    pub fn dot(&mut self, name: &str, signs: [Sign; 2], inst: &Inst) {
        let [a, b] = signs.map(|sign| if sign == Sign::Signed { "s32" } else { "u32" });
        self.plain(format_args!("{name}.{a}.{b}"), inst);
    }
}
