//! Replaces variables with values and block parameters.
//!
//! Each variable is solved alone, and on demand: a block in the iterated dominance frontier of its
//! assignments gets a parameter only once a read is found to see it. So the form is pruned, and
//! the work follows the size of the result. Blocks keep their numbers and their parameters.

use std::collections::BTreeMap;

use anywarp_analysis::{Cfg, Dominators};
use anywarp_ir::edit::{self, Aliases};
use anywarp_ir::{Block, BlockData, Function, Op, Type, Value, Variable};
use cranelift_entity::SecondaryMap;

use super::simplify::remove_trivial_params;

pub fn build(function: &mut Function) {
    if function.variables.is_empty() {
        return;
    }
    let cfg = Cfg::new(function);
    for (_, data) in function.blocks.iter_mut().filter(|&(block, _)| !cfg.is_reachable(block)) {
        *data = BlockData::default();
    }

    let mut aliases = Aliases::default();
    let accesses = take_accesses(function, &cfg, &mut aliases);
    let first_new = Value::from_u32(function.types.len() as u32);
    let tree = Tree::new(function, &cfg);
    let mut zeros = BTreeMap::new();
    for (variable, accesses) in accesses.iter().filter(|(_, found)| !found.reads.is_empty()) {
        let ty = function.variables[variable];
        let mut solver = Solver::new(function, &tree, ty, &accesses.writes, &mut zeros);
        for &(block, result) in &accesses.reads {
            aliases.set(result, solver.at_start(block));
        }
        solver.pass_arguments(&cfg);
    }

    edit::prepend(function, function.entry(), |builder| {
        for (ty, zero) in zeros {
            aliases.set(zero, builder.constant(ty, 0));
        }
    });
    function.variables.clear();
    aliases.apply(function);
    remove_trivial_params(function, &cfg, |param| param >= first_new);
}

#[derive(Clone, Default)]
struct Accesses {
    /// The last value that each block sets.
    writes: Vec<(Block, Value)>,
    /// The results of reads that come before any write in their block.
    reads: Vec<(Block, Value)>,
}

/// Removes every `Get` and `Set`, and settles the reads that follow a write in the same block.
fn take_accesses(
    function: &mut Function,
    cfg: &Cfg,
    aliases: &mut Aliases,
) -> SecondaryMap<Variable, Accesses> {
    let mut accesses = SecondaryMap::<Variable, Accesses>::new();
    for &block in &cfg.order {
        function.blocks[block].insts.retain(|inst| {
            let (Op::Get(variable) | Op::Set(variable)) = inst.op else { return true };
            let Accesses { writes, reads } = &mut accesses[variable];
            match (inst.args.first(), writes.last_mut().filter(|write| write.0 == block)) {
                (Some(&value), Some(write)) => write.1 = value,
                (Some(&value), None) => writes.push((block, value)),
                (None, Some(write)) => aliases.set(inst.results[0], write.1),
                (None, None) => reads.push((block, inst.results[0])),
            }
            false
        });
    }
    accesses
}

struct Tree {
    dominators: Dominators,
    frontiers: SecondaryMap<Block, Vec<Block>>,
    /// The preorder numbers of each block's subtree: its own, and one past the last.
    spans: SecondaryMap<Block, (usize, usize)>,
}

impl Tree {
    fn new(function: &Function, cfg: &Cfg) -> Tree {
        let dominators = Dominators::new(cfg);
        let mut frontiers = SecondaryMap::<Block, Vec<Block>>::new();
        for &join in &cfg.order {
            for &from in cfg.predecessors(join) {
                let mut above = Some(from);
                while let Some(block) = above.filter(|_| above != dominators.parent(join))
                    && frontiers[block].last() != Some(&join)
                {
                    frontiers[block].push(join);
                    above = dominators.parent(block);
                }
            }
        }
        let mut spans = SecondaryMap::<Block, (usize, usize)>::new();
        let preorder = edit::dominator_preorder(function, &dominators);
        for (number, &block) in preorder.iter().enumerate().rev() {
            let last_child = dominators.children(block).last();
            spans[block] = (number, last_child.map_or(number + 1, |&child| spans[child].1));
        }
        Tree { dominators, frontiers, spans }
    }
}

/// A block where the variable may get a new value.
#[derive(Default)]
struct Site {
    written: Option<Value>,
    is_join: bool,
    param: Option<Value>,
}

struct Solver<'a> {
    function: &'a mut Function,
    tree: &'a Tree,
    ty: Type,
    zeros: &'a mut BTreeMap<Type, Value>,
    sites: BTreeMap<Block, Site>,
    /// From each of these preorder numbers to the next, the nearest site that dominates.
    nearest: Vec<(usize, Option<Block>)>,
    /// Blocks whose new parameter has no arguments yet.
    unfinished: Vec<Block>,
}

impl<'a> Solver<'a> {
    fn new(
        function: &'a mut Function,
        tree: &'a Tree,
        ty: Type,
        writes: &[(Block, Value)],
        zeros: &'a mut BTreeMap<Type, Value>,
    ) -> Solver<'a> {
        let written = |&(block, value)| (block, Site { written: Some(value), ..Site::default() });
        let mut sites: BTreeMap<Block, Site> = writes.iter().map(written).collect();
        let mut work: Vec<Block> = sites.keys().copied().collect();
        while let Some(block) = work.pop() {
            for &join in &tree.frontiers[block] {
                if !std::mem::replace(&mut sites.entry(join).or_default().is_join, true) {
                    work.push(join);
                }
            }
        }

        let mut in_preorder: Vec<Block> = sites.keys().copied().collect();
        in_preorder.sort_unstable_by_key(|&block| tree.spans[block].0);
        let (mut nearest, mut open) = (vec![(0, None)], Vec::new());
        for next in in_preorder.into_iter().map(Some).chain([None]) {
            let start = next.map_or(usize::MAX, |block| tree.spans[block].0);
            while let Some(closed) = open.pop_if(|block| tree.spans[*block].1 <= start) {
                nearest.push((tree.spans[closed].1, open.last().copied()));
            }
            nearest.push((start, next));
            open.extend(next);
        }
        Solver { function, tree, ty, zeros, sites, nearest, unfinished: Vec::new() }
    }

    fn at_start(&mut self, block: Block) -> Value {
        match self.sites.get_mut(&block).filter(|site| site.is_join) {
            Some(site) => *site.param.get_or_insert_with(|| {
                self.unfinished.push(block);
                self.function.add_param(block, self.ty)
            }),
            None => match self.tree.dominators.parent(block) {
                Some(parent) => self.at_end(parent),
                None => self.zero(),
            },
        }
    }

    fn at_end(&mut self, block: Block) -> Value {
        let number = self.tree.spans[block].0;
        match self.nearest[self.nearest.partition_point(|&(start, _)| start <= number) - 1].1 {
            Some(site) => self.sites[&site].written.unwrap_or_else(|| self.at_start(site)),
            None => self.zero(),
        }
    }

    fn zero(&mut self) -> Value {
        *self.zeros.entry(self.ty).or_insert_with(|| self.function.types.push(self.ty))
    }

    fn pass_arguments(mut self, cfg: &Cfg) {
        while let Some(join) = self.unfinished.pop() {
            for &from in cfg.predecessors(join) {
                let value = self.at_end(from);
                let edges = self.function.blocks[from].terminator.edges_mut().iter_mut();
                edges.filter(|edge| edge.target == join).for_each(|edge| edge.args.push(value));
            }
        }
    }
}
