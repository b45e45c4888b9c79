//! Which kinds of memory each barrier has to order. Each costs a message and the wait for it.
//!
//! Of two accesses that need an order, one is a write. So it is enough that the first barrier after
//! a write orders its memory, and so does the last one before it.

use anywarp_analysis::components;
use anywarp_ir::{Block, Cfg, Function, Inst, Op, Space};
use cranelift_entity::{EntitySet, SecondaryMap};
use rspirv::spirv::MemorySemantics;
use rustc_hash::FxHashMap;

use super::stretches::{Stretch, Stretches};

/// By each barrier's block, and its index there.
pub fn memories(function: &Function, cfg: &Cfg) -> FxHashMap<(Block, usize), MemorySemantics> {
    let mut found = FxHashMap::default();
    // A warp's barrier does nothing for the block, so the block's are worked out again without them.
    let kinds: [fn(Op) -> bool; 2] =
        [|op| op.syncs_block() || op == Op::WarpBarrier, Op::syncs_block];
    for is_barrier in kinds {
        let Stretches { insts, before, after, barriers } =
            Stretches::new(function, cfg, is_barrier);
        found.extend(barriers.iter().map(|it| (it.1, MemorySemantics::empty())));
        for (space, memory) in [
            (Space::Shared, MemorySemantics::WORKGROUP_MEMORY),
            (Space::Global, MemorySemantics::CROSS_WORKGROUP_MEMORY),
        ] {
            let spread = |ways: &SecondaryMap<Stretch, Vec<Stretch>>| {
                let writers =
                    insts.keys().filter(|&it| insts[it].iter().any(|it| changes(it, space)));
                let mut reached = EntitySet::new();
                reached.extend(
                    components(writers, |it| ways[it].iter().copied()).into_iter().flatten(),
                );
                reached
            };
            let (follows_one, leads_to_one) = (spread(&after), spread(&before));
            for &(ended, place, started) in &barriers {
                if follows_one.contains(ended) || leads_to_one.contains(started) {
                    found.entry(place).and_modify(|it| *it |= memory);
                }
            }
        }
    }
    found
}

/// What a thread learns from outside the block counts too, as a barrier passes it on to the others.
fn changes(inst: &Inst, space: Space) -> bool {
    match inst.op.access() {
        Some(access) if !access.orders_others() => {
            access.space == space && (inst.op.writes_memory() || inst.op.communicates())
        }
        _ => inst.op.communicates(),
    }
}
