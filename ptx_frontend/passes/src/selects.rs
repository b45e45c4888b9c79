//! Replaces a branch with selects where both ways are short, pure, and meet again at once.

use anywarp_analysis::Cfg;
use anywarp_ir::{Block, Builder, Edge, Function, Inst, Op, Terminator};

use super::simplify;

/// The most instructions that a way may hold, and the most selects that a branch may become.
const MAX_COST: usize = 8;
const MAX_NESTING: usize = 3;

pub fn run(function: &mut Function) -> bool {
    for depth in 0..MAX_NESTING {
        if depth > 0 {
            simplify::run(function);
        }
        let cfg = Cfg::new(function);
        if cfg.order.iter().filter(|&&block| flatten(function, &cfg, block)).count() == 0 {
            return depth > 0;
        }
    }
    true
}

fn flatten(function: &mut Function, cfg: &Cfg, block: Block) -> bool {
    let Terminator::Branch(condition, edges) = &function.blocks[block].terminator else {
        return false;
    };
    let condition = *condition;
    let [(first, if_set), (second, if_clear)] =
        edges.each_ref().map(|edge| way(function, cfg, edge));
    let differing = if_set.args.iter().zip(&if_clear.args).filter(|(a, b)| a != b).count();
    if if_set.target != if_clear.target || differing > MAX_COST {
        return false;
    }
    let (insts, mut joined, others) =
        ([first, second].concat(), if_set.clone(), if_clear.args.clone());
    function.blocks[block].insts.extend(insts);
    let mut builder = Builder::new(function, block);
    for (arg, other) in joined.args.iter_mut().zip(others).filter(|(arg, other)| *arg != other) {
        *arg = builder.select(condition, *arg, other);
    }
    builder.jump(joined);
    true
}

/// What can be run ahead on the way along an edge, and the edge that follows it.
fn way<'f>(function: &'f Function, cfg: &Cfg, edge: &'f Edge) -> (&'f [Inst], &'f Edge) {
    let data = &function.blocks[edge.target];
    let is_short = data.insts.len() <= MAX_COST && data.insts.iter().all(|inst| is_cheap(inst.op));
    match &data.terminator {
        Terminator::Jump(next)
            if is_short && data.params.is_empty() && cfg.predecessors(edge.target).len() == 1 =>
        {
            (&data.insts, next)
        }
        _ => (&[], edge),
    }
}

fn is_cheap(op: Op) -> bool {
    op.is_pure() && !op.is_slow()
}
