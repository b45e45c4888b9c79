//! Removes the flushing of values that cannot be subnormal, which `.ftz` code is full of, and
//! spells out the operations that flush their own results.

use anywarp_ir::edit::{self, Values};
use anywarp_ir::numeric::Float;
use anywarp_ir::{BinaryOp, Builder, Compound, Conversion, Function, Op, Type, UnaryOp, Value};
use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

const FLUSH: Op = Op::Unary(UnaryOp::FFlush);

pub fn run(function: &mut Function) {
    if !function.insts().any(|inst| inst.op == FLUSH) {
        return;
    }
    // Start from the values that may be subnormal, and follow them to those that pass them on.
    let mut work = Vec::new();
    let mut heirs = SecondaryMap::<Value, Values>::new();
    for inst in function.insts() {
        match inst.op {
            FLUSH
            | Op::Flushing(_)
            | Op::Compound(Compound::Exp2Flushing | Compound::ReciprocalRoot)
            | Op::Convert(Conversion::SignedToFloat | Conversion::UnsignedToFloat) => {}
            Op::Unary(UnaryOp::FFloor | UnaryOp::FCeil | UnaryOp::FTrunc | UnaryOp::FRoundEven) => {
            }
            Op::Const(bits) if !f32::from_bits(bits as u32).is_subnormal() => {}
            Op::Convert(Conversion::FloatToFloat) if function.types[inst.args[0]] == Type::B16 => {}
            Op::Unary(UnaryOp::FNeg | UnaryOp::FAbs)
            | Op::Binary(BinaryOp::FMin | BinaryOp::FMax)
            | Op::Select => {
                let data = &inst.args[usize::from(inst.op == Op::Select)..];
                data.iter().for_each(|&arg| heirs[arg].push(inst.results[0]));
            }
            _ => work.extend(&inst.results),
        }
    }
    let may_be_subnormal = edit::with_heirs(function, work, heirs);
    edit::rewrite(function, |_, inst| {
        (inst.op == FLUSH && !may_be_subnormal.contains(inst.args[0]))
            .then(|| smallvec![inst.args[0]])
    });
}

/// Twice the result has all its bits where the result itself would lose one to underflow.
pub fn expand(function: &mut Function) {
    let compute = |builder: &mut Builder, a, b, c: Option<Value>| match c {
        Some(c) => builder.fma(a, b, c),
        None => builder.fmul(a, b),
    };
    edit::rewrite(function, |builder, inst| {
        let Op::Flushing(_) = inst.op else { return None };
        let (a, b, c) = (inst.args[0], inst.args[1], inst.args.get(2).copied());
        let result = compute(builder, a, b, c);
        let (a, c) = (builder.fadd(a, a), c.map(|c| builder.fadd(c, c)));
        let twice = compute(builder, a, b, c);
        Some(smallvec![Float::F32.flush_result(builder, result, twice)])
    });
}
