//! The flow of control, with no way across a barrier.

use anywarp_ir::{Block, Cfg, Function, Inst, Op};
use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};

/// A block of the function, or a part of one that starts after a barrier or ends with one.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Stretch(u32);
entity_impl!(Stretch);

#[derive(Default)]
pub struct Stretches<'f> {
    pub insts: PrimaryMap<Stretch, &'f [Inst]>,
    pub before: SecondaryMap<Stretch, Vec<Stretch>>,
    pub after: SecondaryMap<Stretch, Vec<Stretch>>,
    /// Each barrier's block and its index there, between the stretches on either side.
    pub barriers: Vec<(Stretch, (Block, usize), Stretch)>,
}

impl<'f> Stretches<'f> {
    pub fn new(function: &'f Function, cfg: &Cfg, is_barrier: fn(Op) -> bool) -> Stretches<'f> {
        let (mut all, mut ends) = (Stretches::default(), SecondaryMap::<_, [Stretch; 2]>::new());
        for &block in &cfg.order {
            let (insts, mut start) = (&function.blocks[block].insts, 0);
            let first = all.insts.next_key();
            for index in (0..insts.len()).filter(|&index| is_barrier(insts[index].op)) {
                let ended = all.insts.push(&insts[start..=index]);
                all.barriers.push((ended, (block, index), all.insts.next_key()));
                start = index + 1;
            }
            ends[block] = [first, all.insts.push(&insts[start..])];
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
