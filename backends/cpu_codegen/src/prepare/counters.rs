//! Splits a loop's running indices into a start for each thread and a counter for the block.
//!
//! nvcc keeps a pointer for each array and steps them all. Split, they need not be saved for each
//! warp at every barrier, and a warp's share of them never changes.

use anywarp_analysis::{Cfg, Dominators, Loops, Schedule, Uniformity};
use anywarp_ir::{BinaryOp, Block, Builder, Function, Inst, Op, Value};
use cranelift_entity::SecondaryMap;

/// One parameter that each iteration raises by the sum of `steps`.
struct Induction {
    header: Block,
    entry: Block,
    latch: Block,
    index: usize,
    steps: Vec<Value>,
}

pub fn split(function: &mut Function) {
    for induction in find(function) {
        let Induction { header, entry, latch, index, steps } = induction;
        let param = function.blocks[header].params[index];
        let counter = function.types.push(function.types[param]);
        function.blocks[header].params[index] = counter;

        let mut builder = Builder::new(function, entry);
        let zero = builder.constant(builder.ty(param), 0);
        builder.block = latch;
        let next = steps.into_iter().fold(counter, |sum, step| builder.add(sum, step));
        let mut pass = |from: Block, value: Value| {
            let edges = function.blocks[from].terminator.edges_mut();
            let edge = edges.iter_mut().find(|edge| edge.target == header).expect("a predecessor");
            std::mem::replace(&mut edge.args[index], value)
        };
        pass(latch, next);
        let args = [pass(entry, zero), counter][..].into();
        let sum =
            Inst { op: Op::Binary(BinaryOp::Add), args, results: [param][..].into(), line: 0 };
        function.blocks[header].insts.insert(0, sum);
    }
}

fn find(function: &Function) -> Vec<Induction> {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    let uniformity = Uniformity::new(function, &cfg, &Schedule::new(function, &cfg));
    let mut sums = SecondaryMap::<Value, Option<[Value; 2]>>::new();
    for inst in function.insts().filter(|inst| inst.op == Op::Binary(BinaryOp::Add)) {
        sums[inst.results[0]] = Some([inst.args[0], inst.args[1]]);
    }

    let mut found = Vec::new();
    for &header in &loops.headers {
        let &[entry, latch] = cfg.predecessors(header) else { continue };
        if loops.left_between(entry, header).is_some() {
            continue;
        }
        // With one way into the latch, what that edge passes is defined there for all threads.
        let [(_, into_latch)] = cfg.incoming(function, latch).collect::<Vec<_>>()[..] else {
            continue;
        };
        for (index, &param) in function.blocks[header].params.iter().enumerate() {
            let (mut value, mut steps) = (into_latch.args[index], Vec::new());
            while let Some([a, b]) = sums[value].filter(|_| value != param) {
                let (rest, step) = if uniformity.is_uniform(b) { (a, b) } else { (b, a) };
                steps.push(step);
                value = rest;
            }
            if value == param
                && !uniformity.is_uniform(param)
                && steps.iter().all(|&step| uniformity.is_uniform(step))
            {
                found.push(Induction { header, entry, latch, index, steps });
            }
        }
    }
    found
}
