//! The dominator tree, by the iteration of Cooper, Harvey and Kennedy.

use cranelift_entity::SecondaryMap;

use super::Cfg;
use crate::Block;

pub struct Dominators {
    parents: SecondaryMap<Block, Option<Block>>,
    children: SecondaryMap<Block, Vec<Block>>,
    /// The preorder numbers of each subtree: its first, and how many.
    subtrees: SecondaryMap<Block, (u32, u32)>,
}

impl Dominators {
    pub fn new(cfg: &Cfg) -> Dominators {
        let parents = immediate_dominators(cfg);
        let mut children = SecondaryMap::<Block, Vec<Block>>::new();
        let mut subtrees = SecondaryMap::<Block, (u32, u32)>::new();
        for &block in cfg.order.iter().rev() {
            subtrees[block].1 += 1;
            if let Some(parent) = parents[block] {
                subtrees[parent].1 += subtrees[block].1;
                children[parent].push(block);
            }
        }
        for &block in &cfg.order {
            children[block].reverse();
            let mut next = subtrees[block].0 + 1;
            for &child in &children[block] {
                subtrees[child].0 = next;
                next += subtrees[child].1;
            }
        }
        Dominators { parents, children, subtrees }
    }

    /// The immediate dominator. The entry has none.
    pub fn parent(&self, block: Block) -> Option<Block> {
        self.parents[block]
    }

    /// In reverse postorder.
    pub fn children(&self, block: Block) -> &[Block] {
        &self.children[block]
    }

    /// How many blocks it dominates, itself included.
    pub fn subtree_size(&self, block: Block) -> u32 {
        self.subtrees[block].1
    }

    /// The child of `above` that dominates `below`, if there is one.
    pub fn child_toward(&self, above: Block, below: Block) -> Option<Block> {
        let (children, number) = (self.children(above), self.subtrees[below].0);
        let earlier = &children[..children.partition_point(|&it| self.subtrees[it].0 <= number)];
        earlier.last().copied().filter(|&child| self.dominates(child, below))
    }

    /// Every block dominates itself.
    pub fn dominates(&self, above: Block, below: Block) -> bool {
        let (first, count) = self.subtrees[above];
        (first..first + count).contains(&self.subtrees[below].0)
    }
}

fn immediate_dominators(cfg: &Cfg) -> SecondaryMap<Block, Option<Block>> {
    const UNKNOWN: usize = usize::MAX;
    let mut parents = vec![UNKNOWN; cfg.order.len()];
    parents[0] = 0;
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (position, &block) in cfg.order.iter().enumerate().skip(1) {
            // Latest first: a block with many predecessors then climbs the tree only once.
            let common = (cfg.predecessors(block).iter().rev())
                .map(|&from| cfg.position(from) as usize)
                .filter(|&from| parents[from] != UNKNOWN)
                .reduce(|mut a, mut b| {
                    while a != b {
                        (a, b) = (parents[a.max(b)], a.min(b));
                    }
                    a
                })
                .unwrap_or(UNKNOWN);
            changed |= std::mem::replace(&mut parents[position], common) != common;
        }
    }
    let mut map = SecondaryMap::new();
    for (&block, parent) in cfg.order.iter().zip(parents).skip(1) {
        map[block] = Some(cfg.order[parent]);
    }
    map
}
