//! Skips empty blocks, and joins each block to its only predecessor.

use anywarp_analysis::Cfg;
use anywarp_ir::edit::{self, Aliases};
use anywarp_ir::{Block, Edge, Function, Terminator};
use cranelift_entity::SecondaryMap;

/// Says whether a branch became a jump, which may leave its condition dead.
pub fn run(function: &mut Function) -> bool {
    let lost_a_branch = skip_empty_blocks(function);
    join_chains(function);
    edit::renumber_blocks(function);
    lost_a_branch
}

fn skip_empty_blocks(function: &mut Function) -> bool {
    let cfg = Cfg::new(function);
    let mut shortcuts = SecondaryMap::<Block, Option<Edge>>::new();
    let mut lost_a_branch = false;
    for &block in cfg.order.iter().rev() {
        let data = &mut function.blocks[block];
        for edge in data.terminator.edges_mut() {
            if let Some(shortcut) = &shortcuts[edge.target] {
                *edge = shortcut.clone();
            }
        }
        if let Terminator::Branch(_, [a, b]) = &data.terminator
            && a == b
        {
            data.terminator = Terminator::Jump(a.clone());
            lost_a_branch = true;
        }
        // Skipping a header could make one loop of two, and its threads would meet elsewhere.
        let is_header =
            cfg.predecessors(block).iter().any(|&b| cfg.position(b) >= cfg.position(block));
        if let Terminator::Jump(edge) = &data.terminator
            && data.insts.is_empty()
            && data.params.is_empty()
            && !is_header
        {
            shortcuts[block] = Some(edge.clone());
        }
    }
    lost_a_branch
}

fn join_chains(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut aliases = Aliases::default();
    for &block in &cfg.order {
        while let Terminator::Jump(edge) = &function.blocks[block].terminator
            && cfg.predecessors(edge.target).len() == 1
        {
            let Edge { target, args } = edge.clone();
            let next = std::mem::take(&mut function.blocks[target]);
            aliases.set_all(&next.params, &args);
            function.blocks[block].insts.extend(next.insts);
            function.blocks[block].terminator = next.terminator;
        }
    }
    aliases.apply(function);
}
