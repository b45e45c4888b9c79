//! Removes the instructions and block parameters that no effect depends on.

use anywarp_ir::edit::{self, Values};
use anywarp_ir::{Function, Terminator, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

pub fn run(function: &mut Function) {
    let mut inputs = SecondaryMap::<Value, Values>::new();
    let mut work = Vec::<Value>::new();
    for data in function.blocks.values() {
        for inst in &data.insts {
            if !inst.op.is_removable() {
                work.extend(&inst.args);
            } else {
                inst.results.iter().for_each(|&result| inputs[result] = inst.args.clone());
            }
        }
        match &data.terminator {
            Terminator::Branch(condition, _) => work.push(*condition),
            Terminator::Return(values) => work.extend(values),
            Terminator::Jump(_) | Terminator::Exit | Terminator::Trap(_) => {}
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                inputs[param].push(arg);
            }
        }
    }

    let mut live = EntitySet::new();
    while let Some(value) = work.pop() {
        if live.insert(value) {
            work.extend(&inputs[value]);
        }
    }
    for data in function.blocks.values_mut() {
        data.insts.retain(|inst| {
            !inst.op.is_removable() || inst.results.iter().any(|&result| live.contains(result))
        });
    }
    edit::retain_params(function, |param| live.contains(param));
}
