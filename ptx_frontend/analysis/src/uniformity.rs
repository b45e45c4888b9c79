//! Which values are the same for all the threads of a block that compute them together.
//!
//! A load from memory that can be written is not: a store may come between two threads' loads.

use anywarp_ir::{Block, Edge, Function, Inst, Op, Order, Space, Special, Value};
use cranelift_entity::EntitySet;

use super::{Cfg, Frontiers, LaneFacts, Schedule, has_barrier};

pub struct Uniformity {
    varying: EntitySet<Value>,
    /// Where threads wait if the whole block moves in lockstep.
    pub frontiers: Frontiers,
}

/// Whether a thread that has exited counts as missing from a barrier.
#[derive(Clone, Copy, PartialEq)]
pub enum Exits {
    Count,
    Ignore,
}

impl Uniformity {
    pub fn new(function: &Function, cfg: &Cfg, schedule: &Schedule) -> Uniformity {
        Uniformity::if_agreed(function, cfg, schedule, &|_| false)
    }

    /// As it would be if, in some blocks, a plain load from one address gave all threads one value.
    pub fn if_agreed(
        function: &Function,
        cfg: &Cfg,
        schedule: &Schedule,
        agrees: &dyn Fn(Block) -> bool,
    ) -> Uniformity {
        let mut facts = Facts { function, cfg, agrees, varying: EntitySet::new() };
        let frontiers = Frontiers::solve(function, schedule, &mut facts);
        Uniformity { varying: facts.varying, frontiers }
    }

    pub fn is_uniform(&self, value: Value) -> bool {
        !self.varying.contains(value)
    }

    /// Whether all threads are sure to come to each barrier at once.
    pub fn barriers_converge(&self, function: &Function, exits: Exits) -> bool {
        let is_gone =
            |&block: &Block| exits == Exits::Ignore && function.blocks[block].only_exits();
        (function.blocks.iter().filter(|(_, data)| has_barrier(data)))
            .all(|(block, _)| self.frontiers.waiting(block).iter().all(is_gone))
    }
}

struct Facts<'f> {
    function: &'f Function,
    cfg: &'f Cfg,
    agrees: &'f dyn Fn(Block) -> bool,
    varying: EntitySet<Value>,
}

impl LaneFacts for Facts<'_> {
    fn visit(&mut self, block: Block, merges: bool) {
        let data = &self.function.blocks[block];
        for (_, edge) in self.cfg.incoming(self.function, block) {
            self.widen(edge);
        }
        if merges {
            self.varying.extend(data.params.iter().copied());
        }
        for inst in &data.insts {
            if self.varies(block, inst) {
                self.varying.extend(inst.results.iter().copied());
            }
        }
    }

    fn widen(&mut self, edge: &Edge) -> bool {
        let mut changed = false;
        for (&param, &arg) in self.function.blocks[edge.target].params.iter().zip(&edge.args) {
            changed |= self.varying.contains(arg) && self.varying.insert(param);
        }
        changed
    }

    fn is_uniform(&self, condition: Value) -> bool {
        !self.varying.contains(condition)
    }
}

impl Facts<'_> {
    fn varies(&self, block: Block, inst: &Inst) -> bool {
        let any = |args: &[Value]| args.iter().any(|&arg| self.varying.contains(arg));
        match inst.op {
            Op::Special(Special::ThreadIndex | Special::Thread(_)) => true,
            Op::Load(access) if access.space == Space::Param || access.order == Order::Settled => {
                any(&inst.args)
            }
            Op::Load(access) if matches!(access.space, Space::Global | Space::Shared) => {
                access.is_atomic() || !(self.agrees)(block) || any(&inst.args)
            }
            Op::NamedBarrier(_) => any(&inst.args[..2]),
            op => !op.is_pure() || any(&inst.args),
        }
    }
}
