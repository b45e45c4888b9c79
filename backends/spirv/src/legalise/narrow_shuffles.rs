//! Hides from Intel's compiler that a shuffled word holds only 16 bits.
//!
//! Before mid-2026 it narrows such a shuffle, and in doing so moves it to where the result is cut
//! down again. If that is behind a branch, the lanes that it reads from are no longer there.

use anywarp_ir::edit::{self, Values};
use anywarp_ir::{Compound, Conversion, Function, Op, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::smallvec;

use super::Arguments;
use crate::Argument;

pub fn hide(function: &mut Function, arguments: &mut Arguments) {
    if !function.insts().any(|inst| inst.op == Op::Shuffle) {
        return;
    }
    let widened = widened_values(function);
    edit::rewrite(function, |b, inst| match (inst.op, &inst.args[..]) {
        (Op::Shuffle, &[members, value, lane]) if widened.contains(value) => {
            let zero = arguments.get(b, Argument::Zero);
            let hidden = b.xor(value, zero);
            Some(smallvec![b.value(Op::Shuffle, &[members, hidden, lane], Type::B32)])
        }
        _ => None,
    });
}

/// All in which an optimiser might find 16 bits with zeros above them.
fn widened_values(function: &Function) -> EntitySet<Value> {
    use anywarp_ir::BinaryOp::*;
    let (mut work, mut users) = (Vec::new(), SecondaryMap::<Value, Values>::new());
    for inst in function.insts() {
        match inst.op {
            Op::Convert(Conversion::ZeroExtend | Conversion::SignExtend)
                if function.types[inst.args[0]] == Type::B16 =>
            {
                work.push(inst.results[0]);
            }
            Op::Compound(Compound::Half(..)) => work.push(inst.results[0]),
            Op::Binary(FAdd(_) | FSub(_) | FMul(_) | FDiv | FMin | FMax) => {}
            Op::Binary(_)
            | Op::Select
            | Op::Convert(Conversion::Truncate | Conversion::ZeroExtend) => {
                inst.args.iter().for_each(|&arg| users[arg].push(inst.results[0]));
            }
            _ => {}
        }
    }
    edit::propagate(function, work, users)
}
