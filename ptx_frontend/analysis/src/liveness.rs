//! Where each value is defined, and which values are live as each block starts.

use anywarp_ir::{Block, Function, Op, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::Cfg;

pub struct Liveness {
    homes: SecondaryMap<Value, Block>,
    live_in: SecondaryMap<Block, Vec<Value>>,
}

impl Liveness {
    pub fn new(function: &Function, cfg: &Cfg) -> Liveness {
        Liveness::ignoring(function, cfg, EntitySet::new())
    }

    /// A long kernel has thousands of constants, all in its entry block and so live everywhere.
    pub fn without_constants(function: &Function, cfg: &Cfg) -> Liveness {
        let mut constants = EntitySet::new();
        let entry = function.blocks[function.entry()].insts.iter();
        constants.extend(
            entry.filter(|inst| matches!(inst.op, Op::Const(_))).map(|inst| inst.results[0]),
        );
        Liveness::ignoring(function, cfg, constants)
    }

    fn ignoring(function: &Function, cfg: &Cfg, ignored: EntitySet<Value>) -> Liveness {
        let mut homes = SecondaryMap::with_default(function.entry());
        let mut uses = Vec::new();
        for &block in &cfg.order {
            function.blocks[block].definitions().for_each(|value| homes[value] = block);
            let foreign = function.blocks[block]
                .uses()
                .filter(|&value| homes[value] != block && !ignored.contains(value));
            uses.extend(foreign.map(|value| (value, block)));
        }
        uses.sort_unstable();

        let mut live_in = SecondaryMap::<Block, Vec<Value>>::new();
        let mut work = Vec::new();
        for (value, user) in uses {
            work.push(user);
            while let Some(block) = work.pop() {
                if block != homes[value] && live_in[block].last() != Some(&value) {
                    live_in[block].push(value);
                    work.extend(cfg.predecessors(block));
                }
            }
        }
        Liveness { homes, live_in }
    }

    pub fn defining_block(&self, value: Value) -> Block {
        self.homes[value]
    }

    /// Sorted, and without the block's own parameters.
    pub fn live_in(&self, block: Block) -> &[Value] {
        &self.live_in[block]
    }
}
