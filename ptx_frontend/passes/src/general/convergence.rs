//! Finds the warp operations whose lanes may have to meet at different instructions.
//!
//! In lockstep an operation acts among the lanes that are at it. That is right unless some lane
//! that waits elsewhere is on its way to an operation of the same kind, with the same members.

use anywarp_analysis::{Cfg, Frontiers, Schedule, WarpUniformity};
use anywarp_ir::edit::Definitions;
use anywarp_ir::{Block, Function, Op, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{flood, is_barrier_block};
use crate::structure;

/// An operation, with its members if they are constant.
type Kind = (Op, Option<u64>);

/// The blocks that hold such operations, and all that follows them up to a barrier that stays.
pub fn scattered(original: &Function, barriers_stay: bool) -> EntitySet<Block> {
    let mut found = EntitySet::new();
    if !original.insts().any(|inst| inst.op.syncs_warp()) {
        return found;
    }
    // The blocks keep their numbers.
    let mut function = original.clone();
    structure::run(&mut function);
    let cfg = Cfg::new(&function);
    let definitions = Definitions::new(&function);
    let schedule = Schedule::new(&function, &cfg);
    let mut uniformity = WarpUniformity::new(&function, &cfg, &definitions);
    let frontiers = Frontiers::solve(&function, &schedule, &mut uniformity);
    let kinds = kinds(&function, &cfg, &definitions, &frontiers);
    let separates = |block| barriers_stay && is_barrier_block(&function, block);

    let mut leading_to = FxHashMap::default();
    let mut starts = Vec::new();
    for &block in cfg.order.iter().filter(|&&block| !frontiers.waiting(block).is_empty()) {
        for &kind in &kinds[block] {
            let leads =
                leading_to.entry(kind).or_insert_with(|| leading(kind, &cfg, &kinds, separates));
            for &other in frontiers.waiting(block).iter().filter(|&&other| leads.contains(other)) {
                starts.extend([block, other]);
            }
        }
    }
    flood(starts, |block| function.successors(block).filter(|&next| !separates(next)), &mut found);
    found
}

/// Each block's operations, without those whose members are the lanes that are active anyway.
fn kinds(
    function: &Function,
    cfg: &Cfg,
    definitions: &Definitions,
    frontiers: &Frontiers,
) -> SecondaryMap<Block, Vec<Kind>> {
    let mut active_in = SecondaryMap::<Value, Option<Block>>::new();
    let mut kinds = SecondaryMap::<Block, Vec<Kind>>::new();
    for &block in &cfg.order {
        let none_left_since = |earlier| {
            frontiers.waiting(block).iter().all(|b| frontiers.waiting(earlier).contains(b))
        };
        for inst in &function.blocks[block].insts {
            if inst.op == Op::ActiveMask {
                active_in[inst.results[0]] = Some(block);
            } else if inst.op.syncs_warp() && !active_in[inst.args[0]].is_some_and(none_left_since)
            {
                kinds[block].push((inst.op, definitions.constant(inst.args[0])));
            }
        }
        kinds[block].dedup();
    }
    kinds
}

/// The blocks from which a lane can come to an operation like `kind` without the others' help.
fn leading(
    (op, members): Kind,
    cfg: &Cfg,
    kinds: &SecondaryMap<Block, Vec<Kind>>,
    separates: impl Fn(Block) -> bool,
) -> EntitySet<Block> {
    let matches =
        |&(other, theirs): &Kind| other == op && members.zip(theirs).is_none_or(|(a, b)| a == b);
    let needs_everyone = |&(_, theirs): &Kind| theirs == Some(Type::B32.mask());
    let first_stop =
        |block: Block| kinds[block].iter().find(|kind| matches(kind) || needs_everyone(kind));
    let goals = cfg.order.iter().copied().filter(|&block| first_stop(block).is_some_and(matches));
    let is_passable = |&block: &Block| first_stop(block).is_none() && !separates(block);
    let mut found = EntitySet::new();
    flood(goals, |block| cfg.predecessors(block).iter().copied().filter(is_passable), &mut found);
    found
}
