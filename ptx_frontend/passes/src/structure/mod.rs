//! Gives any control flow the form that lockstep execution needs. Afterwards:
//!
//! - at most one block exits, and it does nothing else;
//! - the two edges of a branch lead to different blocks;
//! - every cycle is a natural loop with one latch, which only jumps to the header;
//! - a value leaves the loop that defines it only as an edge's argument.
//!
//! `simplify` would undo some of this, so it does not run later.

mod close_loops;
mod reducible;

use anywarp_analysis::{Cfg, Dominators, Loops};
use anywarp_ir::{Block, BlockData, Edge, Function, Terminator};

pub fn run(function: &mut Function) {
    unify_exits(function);
    reducible::run(function);
    add_latches(function);
    separate_branch_targets(function);
    close_loops::run(function);
}

fn unify_exits(function: &mut Function) {
    let cfg = Cfg::new(function);
    let exit = function.add_block();
    for block in function.blocks.keys().filter(|&block| block != exit) {
        if !cfg.is_reachable(block) {
            function.blocks[block] = BlockData::default();
        }
    }
    for &block in &cfg.order {
        let mut terminator = function.blocks[block].terminator.clone();
        for edge in terminator.edges_mut() {
            if function.blocks[edge.target].only_exits() {
                *edge = exit.into();
            }
        }
        if terminator == Terminator::Exit {
            terminator = Terminator::Jump(exit.into());
        }
        function.blocks[block].terminator = terminator;
    }
}

fn separate_branch_targets(function: &mut Function) {
    for block in function.blocks.keys() {
        if let Terminator::Branch(_, [a, b]) = &function.blocks[block].terminator
            && a.target == b.target
        {
            split_edge(function, block, 1);
        }
    }
}

fn add_latches(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    for header in Loops::new(&cfg, &dominators).headers {
        let latch = function.add_block();
        let args = (function.blocks[header].params.clone().into_iter())
            .map(|param| function.add_param(latch, function.types[param]))
            .collect();
        function.blocks[latch].terminator = Terminator::Jump(Edge { target: header, args });
        for &from in cfg.predecessors(header).iter().filter(|&&b| dominators.dominates(header, b)) {
            let edges = function.blocks[from].terminator.edges_mut();
            edges
                .iter_mut()
                .filter(|edge| edge.target == header)
                .for_each(|edge| edge.target = latch);
        }
    }
}

/// Puts an empty block on an edge. The new block passes the edge's arguments.
pub fn split_edge(function: &mut Function, from: Block, index: usize) -> Block {
    let middle = function.add_block();
    let edge = &mut function.blocks[from].terminator.edges_mut()[index];
    let edge = std::mem::replace(edge, middle.into());
    function.blocks[middle].terminator = Terminator::Jump(edge);
    middle
}
