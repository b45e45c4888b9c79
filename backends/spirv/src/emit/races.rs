//! Finds the plain loads that may race, although all threads load from one address.
//!
//! SPIR-V would let an optimiser conclude that they get one value, and keep one copy for the whole
//! block across a barrier. In CUDA each thread keeps what it read. So such a load is volatile.

use anywarp_analysis::{Schedule, Uniformity, components};
use anywarp_ir::{Cfg, Function, Op, Order, Space, Value};
use cranelift_entity::EntitySet;

use super::stretches::{Stretch, Stretches};

/// What plain loads from a uniform address give, if a barrier may follow, and none parts them from a
/// write to their space.
pub fn racy_values(function: &Function) -> EntitySet<Value> {
    if !function.insts().any(|inst| inst.op.syncs_block()) {
        return EntitySet::new();
    }
    let cfg = Cfg::new(function);
    let uniformity = Uniformity::new(function, &cfg, &Schedule::new(function, &cfg));
    let Stretches { insts, before, after, .. } = Stretches::new(function, &cfg, Op::syncs_block);
    let ends_at_barrier = |&it: &Stretch| insts[it].last().is_some_and(|it| it.op.syncs_block());
    let mut leads_to_barrier = EntitySet::new();
    let roots = insts.keys().filter(ends_at_barrier);
    leads_to_barrier
        .extend(components(roots, |it| before[it].iter().copied()).into_iter().flatten());

    let mut racy = EntitySet::new();
    // Threads may be anywhere in one such group at one time.
    for group in components(insts.keys(), |it| before[it].iter().chain(&after[it]).copied()) {
        let writes = group.iter().flat_map(|&it| insts[it]).filter(|it| it.op.writes_memory());
        let written = Vec::from_iter([Space::Global, Space::Shared].into_iter().filter(|&space| {
            writes.clone().any(|it| it.op.access().is_some_and(|to| to.space == space))
        }));
        for inst in
            group.iter().filter(|&&it| leads_to_barrier.contains(it)).flat_map(|&it| insts[it])
        {
            if let Op::Load(from) = inst.op
                && from.order == Order::Weak
                && written.contains(&from.space)
                && uniformity.is_uniform(inst.args[0])
            {
                racy.extend(inst.results.iter().copied());
            }
        }
    }
    racy
}
