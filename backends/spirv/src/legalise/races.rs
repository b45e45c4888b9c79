//! Hides from the driver's optimiser that all threads load from one address, where that may race.
//!
//! SPIR-V lets it conclude that they get one value, and Intel's CPU runtime then keeps one copy for
//! the whole block across a barrier. In CUDA each thread keeps what it read.

use anywarp_analysis::{Schedule, Uniformity, components};
use anywarp_ir::{Cfg, Function, Inst, Op, Order, Space, Special, Value, edit};
use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap, entity_impl};

use super::Arguments;
use crate::Argument;

/// A block of the function, or its part between two barriers.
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

/// What plain loads from a uniform address give, if no barrier parts them from a write to their space.
fn racy_values(function: &Function) -> EntitySet<Value> {
    let cfg = Cfg::new(function);
    let uniformity = Uniformity::new(function, &cfg, &Schedule::new(function, &cfg));
    let mut racy = EntitySet::new();
    for insts in between_barriers(function, &cfg) {
        for space in [Space::Global, Space::Shared] {
            let within =
                || insts.iter().filter(|it| it.op.access().is_some_and(|to| to.space == space));
            if within().any(|inst| inst.op.writes_memory()) {
                let is_plain =
                    |it: &&&Inst| matches!(it.op, Op::Load(from) if from.order == Order::Weak);
                let loads =
                    within().filter(is_plain).filter(|it| uniformity.is_uniform(it.args[0]));
                racy.extend(loads.flat_map(|inst| inst.results.iter().copied()));
            }
        }
    }
    racy
}

/// Groups the instructions that threads may be running at one time.
fn between_barriers<'f>(function: &'f Function, cfg: &Cfg) -> Vec<Vec<&'f Inst>> {
    let mut stretches = PrimaryMap::<Stretch, &[Inst]>::new();
    let mut ends = SecondaryMap::<_, [Stretch; 2]>::new();
    for &block in &cfg.order {
        ends[block][0] = stretches.next_key();
        for part in function.blocks[block].insts.split(|inst| inst.op.syncs_block()) {
            ends[block][1] = stretches.push(part);
        }
    }
    let mut neighbours = SecondaryMap::<Stretch, Vec<Stretch>>::new();
    for &block in &cfg.order {
        for next in function.successors(block) {
            let (from, to) = (ends[block][1], ends[next][0]);
            neighbours[from].push(to);
            neighbours[to].push(from);
        }
    }
    let groups = components(stretches.keys(), |stretch| neighbours[stretch].iter().copied());
    groups
        .into_iter()
        .map(|group| group.into_iter().flat_map(|it| stretches[it]).collect())
        .collect()
}
