//! Gives each cycle with several entries a single one, which passes threads on by number.
//!
//! The entries share their immediate dominator, so no definition stops dominating a use.

use std::collections::BTreeMap;

use anywarp_analysis::{Cfg, Dominators, components};
use anywarp_ir::edit;
use anywarp_ir::{Block, Builder, Edge, Function, Type};
use cranelift_entity::SecondaryMap;

pub fn run(function: &mut Function) {
    let cfg = Cfg::new(function);
    let dominators = Dominators::new(&cfg);
    for entries in tangled_entries(&cfg, &dominators) {
        let dispatch = Dispatch::new(function, &entries);
        for (number, &entry) in entries.iter().enumerate() {
            // A loop that an entry heads by itself stays as it is.
            for &from in
                cfg.predecessors(entry).iter().filter(|&&b| !dominators.dominates(entry, b))
            {
                dispatch.redirect(function, from, entry, number);
            }
        }
    }
}

/// The entries of each cycle that has several: siblings in the dominator tree whose subtrees lead
/// to each other.
fn tangled_entries(cfg: &Cfg, dominators: &Dominators) -> Vec<Vec<Block>> {
    let mut leads_to = SecondaryMap::<Block, Vec<Block>>::new();
    for &block in &cfg.order {
        let Some(above) = dominators.parent(block) else { continue };
        let siblings = cfg.predecessors(block).iter().map(|&b| dominators.child_toward(above, b));
        siblings.flatten().for_each(|sibling| leads_to[sibling].push(block));
    }
    let mut cycles = components(cfg.order.iter().copied(), |it| leads_to[it].iter().copied());
    cycles.retain(|entries| entries.len() > 1);
    cycles.iter_mut().for_each(|entries| entries.sort_unstable_by_key(|&it| cfg.position(it)));
    cycles
}

/// Takes an entry's number, and then its arguments, in parameters that the entries share.
struct Dispatch {
    block: Block,
    /// For each entry, which of the block's parameters carries each of its own.
    carriers: Vec<Vec<usize>>,
}

impl Dispatch {
    fn new(function: &mut Function, entries: &[Block]) -> Dispatch {
        let block = function.add_block();
        let number = function.add_param(block, Type::B32);
        let mut pool = BTreeMap::new();
        let (mut carriers, mut edges) = (Vec::new(), Vec::new());
        for &target in entries {
            let mut seen = BTreeMap::<Type, usize>::new();
            let mut own = Vec::new();
            for param in function.blocks[target].params.clone() {
                let ty = function.types[param];
                let nth = *seen.entry(ty).and_modify(|count| *count += 1).or_default();
                own.push(*pool.entry((ty, nth)).or_insert_with(|| {
                    function.add_param(block, ty);
                    function.blocks[block].params.len() - 1
                }));
            }
            let args = own.iter().map(|&index| function.blocks[block].params[index]).collect();
            carriers.push(own);
            edges.push(Edge { target, args });
        }
        edit::switch(&mut Builder::new(function, block), number, &edges);
        Dispatch { block, carriers }
    }

    fn redirect(&self, function: &mut Function, from: Block, entry: Block, number: usize) {
        let mut terminator = function.blocks[from].terminator.clone();
        let params = function.blocks[self.block].params.clone();
        let mut builder = Builder::new(function, from);
        for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.target == entry) {
            let mut args: Vec<_> =
                params.iter().map(|&param| builder.constant(builder.ty(param), 0)).collect();
            args[0] = builder.constant(Type::B32, number as u64);
            for (&carrier, &arg) in self.carriers[number].iter().zip(&edge.args) {
                args[carrier] = arg;
            }
            *edge = Edge { target: self.block, args };
        }
        builder.terminate(terminator);
    }
}
