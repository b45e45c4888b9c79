//! Finds the loops that may go round until another thread does something.
//!
//! A loop is taken to wait unless it is shown to end alone: its exits depend on something that the
//! loop changes, and on nothing that it learns from other threads, however that reaches them.
//! [`progress`] knows the reads of other threads' work that cannot hold a loop up.

mod causes;
mod cycle;
mod progress;

use anywarp_ir::{AtomicOp, Block, Builder, Function, Inst, Op, Order, Scope, Space, Value};
use cranelift_entity::SecondaryMap;

use super::is_barrier_block;
use causes::Memory;
use cycle::{Facts, Loop};

pub struct Polls {
    loops: SecondaryMap<Block, Option<Poll>>,
}

#[derive(Clone)]
pub struct Poll {
    /// Where the threads may be that it waits for.
    scope: Scope,
    pub turns: Turns,
    /// In order.
    latches: Vec<Block>,
}

/// How often a thread in the loop must let the others of its block run.
#[derive(Clone, Copy, PartialEq)]
pub enum Turns {
    EachRound,
    /// The loop is more likely at work than waiting.
    NowAndThen,
    /// It passes a barrier anyway, or waits only for the clock.
    Never,
}

impl Polls {
    /// The function's cycles are natural loops, and its barriers have blocks of their own.
    pub fn new(function: &Function) -> Polls {
        let facts = Facts::new(function);
        let mut loops = SecondaryMap::new();
        facts.each_loop(|cycle| loops[cycle.header] = cycle.poll());
        Polls { loops }
    }

    /// Whether a thread may wait for another block, another kernel or the host.
    pub fn leave_the_block(&self) -> bool {
        self.loops.values().flatten().any(|poll| poll.scope == Scope::System)
    }

    /// Whether the block heads a loop that needs a machine.
    pub fn takes_turns(&self, header: Block) -> bool {
        self.loops[header].as_ref().is_some_and(|poll| poll.turns != Turns::Never)
    }

    pub fn turns_on_edge(&self, from: Block, to: Block) -> Turns {
        let poll = self.loops[to].as_ref().filter(|poll| poll.latches.binary_search(&from).is_ok());
        poll.map_or(Turns::Never, |poll| poll.turns)
    }

    /// Ends each round with an [`Op::Yield`], in the loops that no machine will do that for.
    pub fn add_yields(&self, function: &mut Function) {
        for (header, poll) in self.loops.iter() {
            let Some(poll) = poll.as_ref().filter(|poll| poll.turns == Turns::Never) else {
                continue;
            };
            for &latch in &poll.latches {
                let mut terminator = function.blocks[latch].terminator.clone();
                for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.target == header) {
                    let block = function.add_block();
                    let mut builder = Builder::new(function, block);
                    builder.effect(Op::Yield(poll.scope), &[]);
                    builder.jump(std::mem::replace(edge, block.into()));
                }
                function.blocks[latch].terminator = terminator;
            }
        }
    }
}

impl Loop<'_> {
    fn poll(&self) -> Option<Poll> {
        if self.only_retries() {
            return None;
        }
        let (scope, turns) = self.wait()?;
        let meets_the_block = |&block: &Block| {
            is_barrier_block(self.facts.function, block) && self.always_runs(block)
        };
        let turns = if self.body.iter().any(meets_the_block) { Turns::Never } else { turns };
        Some(Poll { scope, turns, latches: self.latches.clone() })
    }

    fn wait(&self) -> Option<(Scope, Turns)> {
        let direct = self.causes_of_exit(Memory::Ignored, &[]);
        let causes = match self.insts().any(|(_, inst)| sees_others(inst)) {
            true => self.causes_of_exit(Memory::Followed, &self.counted()),
            false => direct.clone(),
        };
        let causes = || causes.iter().filter_map(|&value| self.facts.definitions.inst(value));

        let acquires = self.insts().any(|(_, inst)| acquires(inst));
        let polled = |inst: &Inst| match inst.op {
            Op::Load(access) | Op::Atomic(_, access)
                if matches!(access.space, Space::Global | Space::Shared) =>
            {
                let is_reread = acquires && access.order == Order::Weak;
                (access.is_atomic() || is_reread).then_some(access.space)
            }
            _ => None,
        };
        let reads_clock = causes().any(|inst| inst.op == Op::Clock);
        if causes().any(|inst| polled(inst).is_some()) {
            let spins = |inst: &Inst| {
                polled(inst).is_some()
                    && !matches!(inst.op, Op::Atomic(AtomicOp::Add | AtomicOp::Increment, _))
                    && self.is_steady(inst.args[0])
            };
            let is_global = causes().any(|inst| polled(inst) == Some(Space::Global));
            let scope = if is_global || reads_clock { Scope::System } else { Scope::Block };
            Some((scope, if causes().any(spins) { Turns::EachRound } else { Turns::NowAndThen }))
        } else if reads_clock {
            Some((Scope::System, Turns::Never))
        } else {
            // It is endless, or spins on a plain read. That is a race, but one that works on a GPU.
            let is_stuck = !direct.iter().any(|&value| self.evolves(value));
            is_stuck.then_some((Scope::System, Turns::NowAndThen))
        }
    }

    /// Whether the loop itself may make the value differ from round to round.
    fn evolves(&self, value: Value) -> bool {
        let Some(inst) = self.facts.definitions.inst(value) else {
            let is_reread =
                |&(_, input): &(Block, Value)| self.holds(input) && self.is_steady(input);
            return self.facts.homes[value] == self.header
                && !self.inputs(value).iter().all(is_reread);
        };
        match inst.op {
            Op::Load(access) => {
                access.order == Order::Settled
                    || self.writes_to(inst).iter().any(|write| matches!(write.op, Op::Store(_)))
            }
            op => !op.is_pure() && op != Op::Shuffle,
        }
    }
}

/// Whether the instruction lets a thread see what others have written since.
fn sees_others(inst: &Inst) -> bool {
    matches!(inst.op, Op::Fence(_) | Op::Clock)
        || matches!(inst.op, Op::Load(access) | Op::Atomic(_, access) if access.is_atomic())
}

/// Whether it does so for plain reads too.
fn acquires(inst: &Inst) -> bool {
    matches!(inst.op, Op::Fence(_))
        || matches!(inst.op, Op::Load(access) | Op::Atomic(_, access)
            if matches!(access.order, Order::Acquire | Order::AcquireRelease))
}
