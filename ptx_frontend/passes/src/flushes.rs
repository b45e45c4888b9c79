//! Removes the flushing of values that cannot be subnormal, which `.ftz` code is full of.

use anywarp_ir::edit::{self, Values};
use anywarp_ir::{BinaryOp, Compound, Conversion, Function, Op, Type, UnaryOp, Value};
use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

const FLUSH: Op = Op::Unary(UnaryOp::FFlush);

pub fn run(function: &mut Function) -> bool {
    if !function.insts().any(|inst| inst.op == FLUSH) {
        return false;
    }
    // Start from the values that may be subnormal, and follow them to those that pass them on.
    let mut work = function.blocks[function.entry()].params.clone();
    let mut users = SecondaryMap::<Value, Values>::new();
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
                data.iter().for_each(|&arg| users[arg].push(inst.results[0]));
            }
            _ => work.extend(&inst.results),
        }
    }
    let may_be_subnormal = edit::propagate(function, work, users);
    edit::rewrite(function, |_, inst| {
        (inst.op == FLUSH && !may_be_subnormal.contains(inst.args[0]))
            .then(|| smallvec![inst.args[0]])
    })
}
