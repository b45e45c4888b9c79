//! Which kinds of memory each barrier has to order. Each costs a message and the wait for it.
//!
//! Of two accesses that need an order, one is a write. So it is enough that the first barrier after
//! a write orders its memory, and so does the last one before it.

use anywarp_analysis::{Liveness, components};
use anywarp_ir::edit::{self, Values};
use anywarp_ir::{Block, Cfg, Function, Inst, Op, Space, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rspirv::spirv::MemorySemantics;
use rustc_hash::{FxHashMap, FxHashSet};

use super::stretches::{Stretch, Stretches};

/// By each barrier's block, and its index there.
pub fn memories(function: &Function, cfg: &Cfg) -> FxHashMap<(Block, usize), MemorySemantics> {
    let mut found = FxHashMap::default();
    // A warp's barrier does nothing for the block, so the block's are worked out again without them.
    let kinds: [fn(Op) -> bool; 2] =
        [|op| op.syncs_block() || op == Op::WarpBarrier, Op::syncs_block];
    for is_barrier in kinds {
        let has_pending_loads = loads_cross_barriers(function, cfg, is_barrier);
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
            let may_overtake = space == Space::Shared || has_pending_loads;
            for &(ended, place, started) in &barriers {
                if follows_one.contains(ended) || may_overtake && leads_to_one.contains(started) {
                    found.entry(place).and_modify(|it| *it |= memory);
                }
            }
        }
    }
    found
}

/// Whether a global load may still be under way at a barrier, where a later write could overtake
/// it. One whose value has been stored, shuffled or branched on before the barrier is not.
fn loads_cross_barriers(function: &Function, cfg: &Cfg, is_barrier: fn(Op) -> bool) -> bool {
    if !function.insts().any(|inst| is_barrier(inst.op)) {
        return false;
    }
    let (mut loaded, mut users) = (Vec::new(), SecondaryMap::<Value, Values>::new());
    for inst in function.insts() {
        match inst.op {
            Op::Load(access) if access.space == Space::Global && !inst.op.is_invariant() => {
                loaded.extend(&inst.results)
            }
            op if op.is_pure() => {
                inst.args.iter().for_each(|&it| users[it].extend(inst.results.clone()))
            }
            _ => {}
        }
    }
    let (loaded, liveness) =
        (edit::propagate(function, loaded, users), Liveness::without_constants(function, cfg));
    cfg.order.iter().any(|&block| {
        let data = &function.blocks[block];
        let later = function.successors(block).flat_map(|next| liveness.live_in(next)).copied();
        let mut live: FxHashSet<Value> =
            later.chain(data.terminator.uses()).filter(|&it| loaded.contains(it)).collect();
        data.insts.iter().rev().any(|inst| {
            inst.results.iter().for_each(|result| _ = live.remove(result));
            live.extend(inst.args.iter().filter(|&&it| loaded.contains(it)));
            is_barrier(inst.op) && !live.is_empty()
        })
    })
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
