//! Where other threads may be waiting while a block runs, under a [`Schedule`].
//!
//! That depends on which branches diverge, which depends on the values, which depend on where
//! diverged threads meet. So this drives an analysis of values and settles together with it.

use anywarp_ir::{Block, Edge, Function, Terminator, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::Schedule;

/// An analysis of how values differ between the threads that move in lockstep.
pub trait LaneFacts {
    /// Works out the block's parameters from its forward edges, and then its instructions.
    /// `merges` says that threads may arrive at different times, each with its own arguments.
    fn visit(&mut self, block: Block, merges: bool);

    /// Makes a header's parameters cover what its latch passes. Says whether they changed.
    fn widen(&mut self, back_edge: &Edge) -> bool;

    fn is_uniform(&self, condition: Value) -> bool;
}

pub struct Frontiers {
    waiting: SecondaryMap<Block, Vec<Block>>,
}

impl Frontiers {
    pub fn solve(
        function: &Function,
        schedule: &Schedule,
        facts: &mut impl LaneFacts,
    ) -> Frontiers {
        let mut frontiers = Frontiers { waiting: SecondaryMap::new() };
        let mut merges = EntitySet::new();
        let mut position = 0;
        while let Some(&block) = schedule.order.get(position) {
            facts.visit(block, merges.contains(block));
            let waiting = frontiers.waiting[block].clone();
            let terminator = &function.blocks[block].terminator;
            for target in function.successors(block).filter(|target| waiting.contains(target)) {
                merges.insert(target);
            }

            // No thread may have come to the block at all.
            frontiers.go_on(schedule, &waiting, &[]);
            position += 1;
            match terminator {
                Terminator::Branch(condition, [a, b]) if !facts.is_uniform(*condition) => {
                    frontiers.go_on(schedule, &waiting, &[a.target, b.target]);
                }
                _ => {
                    for edge in terminator.edges() {
                        let grew = frontiers.go_on(schedule, &waiting, &[edge.target]);
                        let target = schedule.position(edge.target);
                        if target < position && (facts.widen(edge) | grew) {
                            position = target;
                        }
                    }
                }
            }
        }
        frontiers
    }

    /// In the schedule's order. Where this is empty, every thread runs the block together.
    pub fn waiting(&self, block: Block) -> &[Block] {
        &self.waiting[block]
    }

    /// Notes that the earliest of these blocks runs while the others wait. Says whether it is news.
    fn go_on(&mut self, schedule: &Schedule, waiting: &[Block], targets: &[Block]) -> bool {
        let all = || waiting.iter().chain(targets).copied();
        let Some(next) = all().min_by_key(|&block| schedule.position(block)) else { return false };
        let known = &mut self.waiting[next];
        let before = known.len();
        known.extend(all().filter(|&block| block != next));
        known.sort_by_key(|&block| schedule.position(block));
        known.dedup();
        known.len() > before
    }
}
