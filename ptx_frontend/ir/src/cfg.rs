//! The order and the predecessors of a function's blocks.

use cranelift_entity::{EntitySet, SecondaryMap};

use crate::{Block, Edge, Function};

pub struct Cfg {
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<Block>,
    positions: SecondaryMap<Block, Option<u32>>,
    predecessors: SecondaryMap<Block, Vec<Block>>,
}

impl Cfg {
    pub fn new(function: &Function) -> Cfg {
        let mut order = Vec::new();
        let mut seen = EntitySet::new();
        seen.insert(function.entry());
        let mut path = vec![(function.entry(), function.successors(function.entry()))];
        while let Some((block, successors)) = path.last_mut() {
            match successors.next_back() {
                Some(next) if seen.insert(next) => path.push((next, function.successors(next))),
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();

        let mut positions = SecondaryMap::new();
        let mut predecessors = SecondaryMap::<Block, Vec<Block>>::new();
        for (position, &block) in (0..).zip(&order) {
            positions[block] = Some(position);
            for next in function.successors(block) {
                if predecessors[next].last() != Some(&block) {
                    predecessors[next].push(block);
                }
            }
        }
        Cfg { order, positions, predecessors }
    }

    pub fn is_reachable(&self, block: Block) -> bool {
        self.positions[block].is_some()
    }

    /// The block's place in `order`. Unreachable blocks come last.
    pub fn position(&self, block: Block) -> u32 {
        self.positions[block].unwrap_or(u32::MAX)
    }

    /// Each reachable predecessor once, in `order`.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.predecessors[block]
    }

    /// The edges into a block, each with the block that it leaves.
    pub fn incoming<'a>(
        &'a self,
        function: &'a Function,
        block: Block,
    ) -> impl Iterator<Item = (Block, &'a Edge)> {
        self.predecessors(block).iter().flat_map(move |&from| {
            let edges = function.blocks[from].terminator.edges().iter();
            edges.filter(move |edge| edge.target == block).map(move |edge| (from, edge))
        })
    }

    /// The blocks from which one that satisfies `is_goal` can be reached, those included.
    pub fn reaching(&self, is_goal: impl Fn(Block) -> bool) -> EntitySet<Block> {
        let mut found = EntitySet::new();
        let mut work: Vec<Block> = self.order.iter().copied().filter(|&b| is_goal(b)).collect();
        while let Some(block) = work.pop() {
            if found.insert(block) {
                work.extend(self.predecessors(block));
            }
        }
        found
    }
}
