//! Hides the states of state machines from the driver's optimiser.
//!
//! One that knows which states there are reshapes the loop in which the lanes meet, and Intel's CPU
//! runtime then no longer runs them together.

use anywarp_analysis::Loops;
use anywarp_ir::edit::{self, Values};
use anywarp_ir::{Builder, Cfg, Comparison, Dominators, Function, Op, Terminator, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::smallvec;

use super::Arguments;
use crate::Argument;

pub fn hide(function: &mut Function, arguments: &mut Arguments) {
    if !function.insts().any(|inst| inst.op.is_convergent()) {
        return;
    }
    let computed = computed_values(function);
    // The place that a call returns to is computed, and yet some ways give a constant for it.
    let mut params = EntitySet::new();
    params.extend(function.blocks.values().skip(1).flat_map(|data| &data.params).copied());
    edit::rewrite(function, |b, inst| match (inst.op, &inst.args[..]) {
        // `edit::switch` searches with these.
        (Op::Compare(Comparison::LtU), &[state, limit])
            if b.ty(state) == Type::B32
                && (params.contains(state) || !computed.contains(state))
                && !computed.contains(limit) =>
        {
            let zero = arguments.get(b, Argument::Zero);
            let hidden = b.xor(state, zero);
            Some(smallvec![b.lt_u(hidden, limit)])
        }
        _ => None,
    });
}

/// An optimiser that sees where a loop's header will branch leads jumps past it, and so gives the
/// loop a second entry.
pub fn hide_header_conditions(function: &mut Function, arguments: &mut Arguments) {
    let cfg = Cfg::new(function);
    for header in Loops::new(&cfg, &Dominators::new(&cfg)).headers {
        if let Terminator::Branch(condition, [a, b]) = function.blocks[header].terminator.clone() {
            let mut builder = Builder::new(function, header);
            let zero = arguments.get(&mut builder, Argument::Zero);
            let never = builder.ne(zero, 0);
            let hidden = builder.xor(condition, never);
            builder.branch(hidden, a, b);
        }
    }
}

/// All but those that only choose among constants.
fn computed_values(function: &Function) -> EntitySet<Value> {
    let mut work = function.blocks[function.entry()].params.to_vec();
    let mut users = SecondaryMap::<Value, Values>::new();
    for inst in function.insts() {
        match inst.op {
            Op::Const(_) => {}
            Op::Select => inst.args[1..].iter().for_each(|&arg| users[arg].push(inst.results[0])),
            _ => work.extend(&inst.results),
        }
    }
    edit::propagate(function, work, users)
}
