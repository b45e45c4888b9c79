//! Hides from the driver's optimiser that all threads load from one address, where that may race.
//!
//! SPIR-V lets it conclude that they get one value, and Intel's CPU runtime then keeps one copy for
//! the whole block across a barrier. In CUDA each thread keeps what it read.

use anywarp_analysis::{Schedule, Uniformity, components};
use anywarp_ir::{Cfg, Function, Inst, Op, Order, Space, Special, Value, edit};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};

use super::Arguments;
use crate::Argument;

/// A block of the function, or a part of one that starts after a barrier or ends with one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Stretch(u32);
entity_impl!(Stretch);

pub fn hide(function: &mut Function, arguments: &mut Arguments) {
    if !function.insts().any(|inst| inst.op.syncs_block()) {
        return;
    }
    let racy = racy_values(function);
    edit::rewrite(function, |b, inst| {
        inst.results.first().filter(|&&first| racy.contains(first))?;
        let (thread, zero) = (b.special(Special::ThreadIndex), arguments.get(b, Argument::Zero));
        let own_zero = b.and(thread, zero);
        let offset = b.resize_u(own_zero, b.ty(inst.args[0]));
        let address = b.add(inst.args[0], offset);
        let types = Vec::from_iter(inst.results.iter().map(|&result| b.ty(result)));
        Some(b.emit(inst.op, &[address], &types))
    });
}

/// What plain loads from a uniform address give, if a barrier may follow, and none parts them from a
/// write to their space.
fn racy_values(function: &Function) -> EntitySet<Value> {
    let cfg = Cfg::new(function);
    let uniformity = Uniformity::new(function, &cfg, &Schedule::new(function, &cfg));
    let Stretches { insts, before, after } = Stretches::new(function, &cfg);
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

/// The flow of control, with no way across a barrier.
#[derive(Default)]
struct Stretches<'f> {
    insts: PrimaryMap<Stretch, &'f [Inst]>,
    before: SecondaryMap<Stretch, Vec<Stretch>>,
    after: SecondaryMap<Stretch, Vec<Stretch>>,
}

impl<'f> Stretches<'f> {
    fn new(function: &'f Function, cfg: &Cfg) -> Stretches<'f> {
        let (mut all, mut ends) = (Stretches::default(), SecondaryMap::<_, [Stretch; 2]>::new());
        for &block in &cfg.order {
            let mut rest = &function.blocks[block].insts[..];
            let first = all.insts.next_key();
            while let Some(barrier) = rest.iter().position(|inst| inst.op.syncs_block()) {
                all.insts.push(&rest[..=barrier]);
                rest = &rest[barrier + 1..];
            }
            ends[block] = [first, all.insts.push(rest)];
        }
        for &block in &cfg.order {
            for next in function.successors(block) {
                let (from, to) = (ends[block][1], ends[next][0]);
                all.after[from].push(to);
                all.before[to].push(from);
            }
        }
        all
    }
}
