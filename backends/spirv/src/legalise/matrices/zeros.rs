//! A sum that comes to zero is positive in CUDA, so +0 is added to what the unit gives. A sum that
//! only goes back into the unit can do without, which leaves its loop nothing but the product.

use anywarp_ir::edit::{Definitions, Values};
use anywarp_ir::{BinaryOp, Function, Inst, Matrix, Op, Terminator, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

pub fn leave_signs_open(function: &mut Function) {
    let (seen, definitions) = (seen_values(function), Definitions::new(function));
    let mut raw = SecondaryMap::<Value, Option<Value>>::new();
    for inst in function.insts() {
        if let (Op::Binary(BinaryOp::FAdd(_)), &[sum, zero]) = (inst.op, &inst.args[..])
            && definitions.constant(zero) == Some(0)
            && definitions.inst(sum).is_some_and(|inst| addends(inst) > 0)
        {
            raw[inst.results[0]] = Some(sum);
        }
    }
    let open = |value: &mut Value| *value = raw[*value].unwrap_or(*value);
    for block in function.blocks.keys() {
        for inst in &mut function.blocks[block].insts {
            let count = addends(inst);
            inst.args.iter_mut().rev().take(count).for_each(open);
        }
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let passed = edge.args.iter_mut().zip(&function.blocks[edge.target].params);
            passed.filter(|it| !seen.contains(*it.1)).for_each(|it| open(it.0));
        }
        function.blocks[block].terminator = terminator;
    }
}

/// How many of its last arguments are floats for the unit to add to.
fn addends(inst: &Inst) -> usize {
    match inst.op {
        Op::Matrix(Matrix::Systolic(a, _)) if a.sum() == anywarp_ir::Element::F32 => 4,
        _ => 0,
    }
}

/// Those that come to be used as anything else.
fn seen_values(function: &Function) -> EntitySet<Value> {
    let (mut work, mut arguments) = (Vec::<Value>::new(), SecondaryMap::<Value, Values>::new());
    for data in function.blocks.values() {
        for inst in &data.insts {
            work.extend(inst.args.iter().rev().skip(addends(inst)));
        }
        if let Terminator::Branch(condition, _) = data.terminator {
            work.push(condition);
        }
        for edge in data.terminator.edges() {
            let params = &function.blocks[edge.target].params;
            params.iter().zip(&edge.args).for_each(|(&param, &arg)| arguments[param].push(arg));
        }
    }
    let mut seen = EntitySet::new();
    while let Some(value) = work.pop() {
        if seen.insert(value) {
            work.extend(&arguments[value]);
        }
    }
    seen
}
