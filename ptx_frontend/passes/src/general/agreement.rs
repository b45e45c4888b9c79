//! Makes a block's threads agree on the loaded values that decide which barrier they come to.
//!
//! Threads that load from one address may get different values, since another thread or the host
//! may store to it between them. Here they all take the value that one of them got, which is what
//! they would see if they loaded at the same moment:
//!
//! ```text
//! barrier                     unless nothing has happened since the last
//! scratch = load address
//! barrier
//! value = scratch
//! ```

use std::collections::BTreeSet;

use anywarp_analysis::{Cfg, Exits, Schedule, Uniformity};
use anywarp_ir::edit::Definitions;
use anywarp_ir::{Access, Block, Builder, Function, Inst, Kernel, Op, Space, Terminator, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::{flood, is_barrier_block};
use crate::barriers::SETTLED;
use crate::{shared_memory, structure};

/// The loads that the threads must agree on for all barriers to converge, if that is enough.
/// `after_waits` gives the blocks in which a new barrier might keep a thread from what another
/// waits for.
pub fn needed(
    original: &Function,
    after_waits: impl FnOnce() -> EntitySet<Block>,
) -> Option<Vec<Value>> {
    // The blocks and the loads keep their numbers.
    let mut function = original.clone();
    structure::run(&mut function);
    let cfg = Cfg::new(&function);
    let schedule = Schedule::new(&function, &cfg);
    let as_it_is = Uniformity::new(&function, &cfg, &schedule);
    if as_it_is.barriers_converge(&function, Exits::Count) {
        return Some(Vec::new());
    }
    let after_waits = after_waits();
    let at_best = Uniformity::if_agreed(&function, &cfg, &schedule, &|b| !after_waits.contains(b));
    // Back ends do better with a barrier that no thread has left.
    let exits = [Exits::Count, Exits::Ignore]
        .into_iter()
        .find(|&exits| at_best.barriers_converge(&function, exits))?;
    let is_doubtful = |value| at_best.is_uniform(value) && !as_it_is.is_uniform(value);
    Some(Search { function: &function, cfg: &cfg, schedule: &schedule, exits }.loads(is_doubtful))
}

struct Search<'a> {
    function: &'a Function,
    cfg: &'a Cfg,
    schedule: &'a Schedule,
    exits: Exits,
}

impl Search<'_> {
    fn loads(&self, is_doubtful: impl Fn(Value) -> bool) -> Vec<Value> {
        let Search { function, cfg, .. } = *self;
        let mut work = Vec::new();
        let mut inputs = SecondaryMap::<Value, Vec<Value>>::new();
        for &block in &cfg.order {
            let terminator = &function.blocks[block].terminator;
            for edge in terminator.edges() {
                let params = function.blocks[edge.target].params.iter();
                params.zip(&edge.args).for_each(|(&param, &arg)| inputs[param].push(arg));
            }
            let &Terminator::Branch(condition, _) = terminator else { continue };
            if !is_doubtful(condition) {
                continue;
            }
            match self.until_rejoined(block) {
                Some(blocks) => {
                    let params = blocks.into_iter().flat_map(|it| &function.blocks[it].params);
                    params.for_each(|&param| inputs[param].push(condition));
                }
                None => work.push(condition),
            }
        }

        let definitions = Definitions::new(function);
        let (mut seen, mut loads) = (EntitySet::new(), Vec::new());
        while let Some(value) = work.pop() {
            if is_doubtful(value) && seen.insert(value) {
                let inst = definitions.inst(value);
                let is_load =
                    |inst: &Inst| matches!(inst.op, Op::Load(it) if it.space != Space::Param);
                loads.extend(inst.is_some_and(is_load).then_some(value));
                work.extend(inst.map_or(&inputs[value][..], |inst| &inst.args));
            }
        }
        loads
    }

    /// The blocks that follow a branch, as far as the one where its ways join. Gives `None` if
    /// there is a barrier before that.
    fn until_rejoined(&self, branch: Block) -> Option<Vec<Block>> {
        let mut seen = EntitySet::new();
        let mut found = Vec::new();
        let mut ahead = BTreeSet::new();
        let mut block = branch;
        loop {
            for next in self.function.successors(block) {
                let is_gone =
                    self.exits == Exits::Ignore && self.function.blocks[next].only_exits();
                if !is_gone && seen.insert(next) {
                    found.push(next);
                    ahead.insert(self.schedule.position(next));
                }
            }
            let Some(first) = ahead.pop_first().filter(|_| !ahead.is_empty()) else {
                return Some(found);
            };
            block = self.schedule.order[first];
            if is_barrier_block(self.function, block) {
                return None;
            }
        }
    }
}

pub fn enforce(kernel: &mut Kernel, loads: &[Value]) {
    let mut scratch = SecondaryMap::<Value, Option<u32>>::new();
    for &load in loads {
        scratch[load] = Some(shared_memory::reserve_for(kernel, kernel.function.types[load]));
    }
    let function = &mut kernel.function;
    let cfg = Cfg::new(function);
    let is_agreed = |inst: &Inst| inst.results.iter().any(|&result| scratch[result].is_some());
    let blocks: Vec<(Block, bool)> = (cfg.order.iter().copied())
        .filter(|&block| function.blocks[block].insts.iter().any(is_agreed))
        .map(|block| (block, is_quiet_before(function, &cfg, block)))
        .collect();

    for (block, mut is_quiet) in blocks {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut builder = Builder::new(function, block);
        // Loads that stand together share a barrier.
        let mut offered = Vec::<(Value, Value)>::new();
        for mut inst in insts {
            builder.line = inst.line;
            let is_needed = offered.iter().any(|(value, _)| inst.args.contains(value));
            if is_needed || is_agreed(&inst) && !is_quiet {
                settle(&mut builder, &mut offered);
                is_quiet = true;
            }
            is_quiet &= !disturbs(&inst);
            let mut own = Vec::new();
            for result in &mut inst.results {
                let Some(offset) = scratch[*result] else { continue };
                let address = builder.constant(Space::Shared.address_type(), offset.into());
                offered.push((*result, address));
                *result = builder.function.types.push(builder.ty(*result));
                own.push((address, *result));
            }
            builder.push(inst);
            for (address, value) in own {
                builder.store(Access::weak(Space::Shared), address, value);
            }
        }
        if !offered.is_empty() {
            settle(&mut builder, &mut offered);
        }
    }
}

/// Builds a barrier, and defines each value from its scratch address.
fn settle(builder: &mut Builder, offered: &mut Vec<(Value, Value)>) {
    builder.effect(Op::BlockBarrier, &[]);
    for (value, address) in offered.drain(..) {
        let (args, results) = ([address][..].into(), [value][..].into());
        builder.push(Inst { op: Op::Load(SETTLED), args, results, line: builder.line });
    }
}

/// Whether a thread has done nothing since its last barrier that entitles it to a newer value than
/// another's, and has not been through the block and so read its scratch.
fn is_quiet_before(function: &Function, cfg: &Cfg, block: Block) -> bool {
    let before = |block| {
        cfg.predecessors(block).iter().copied().filter(|&from| !is_barrier_block(function, from))
    };
    let since_barrier = flood(before(block), before, &mut EntitySet::new());
    (since_barrier.into_iter())
        .all(|other| other != block && !function.blocks[other].insts.iter().any(disturbs))
}

fn disturbs(inst: &Inst) -> bool {
    let is_private = inst.op.access().is_some_and(|access| access.space == Space::Local);
    inst.op.communicates() || inst.op.writes_memory() && !is_private
}
