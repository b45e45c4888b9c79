//! Passes each value that outlives its loop along the edges that leave the loop.
//!
//! Threads leave in different iterations, and each must keep the value that it saw last.

use anywarp_analysis::{Cfg, Dominators, Liveness, Loops};
use anywarp_ir::{Block, Function, Value, Variable};
use cranelift_entity::SecondaryMap;

use super::split_edge;
use crate::{edit, ssa};

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let loops = Loops::new(&cfg, &Dominators::new(&cfg));
    if loops.headers.is_empty() {
        return;
    }
    let liveness = Liveness::without_constants(function, &cfg);

    let mut carriers = SecondaryMap::<Value, Option<Variable>>::new();
    let mut captures = SecondaryMap::<Block, Vec<(Variable, Value)>>::new();
    for &from in &cfg.order {
        for (index, to) in function.successors(from).enumerate().collect::<Vec<_>>() {
            let Some(header) = loops.left_between(from, to) else { continue };
            let mut leaving = liveness.live_in(to).to_vec();
            leaving.retain(|&value| loops.contains(header, liveness.defining_block(value)));
            if leaving.is_empty() {
                continue;
            }
            let mut landing = to;
            if cfg.predecessors(to).len() > 1 {
                landing = split_edge(function, from, index);
                let passed = function.blocks[landing].terminator.uses();
                leaving
                    .extend(passed.filter(|&v| loops.contains(header, liveness.defining_block(v))));
                leaving.sort_unstable();
                leaving.dedup();
            }
            for value in leaving {
                let ty = function.types[value];
                let carrier = *carriers[value].get_or_insert_with(|| function.variables.push(ty));
                captures[landing].push((carrier, function.add_param(landing, ty)));
                function.blocks[from].terminator.edges_mut()[index].args.push(value);
            }
        }
    }

    edit::demote(function, &carriers);
    for block in function.blocks.keys() {
        edit::prepend(function, block, |builder| {
            captures[block].iter().for_each(|&(carrier, param)| builder.set(carrier, param));
        });
    }
    ssa::build(function);
}
