//! Two ways to read other threads' work that never hold a loop up: repeating only because a
//! compare-and-swap lost to one of them, and counting toward a bound.

use anywarp_ir::BinaryOp::{Add, And, Mul, Or, Shl, Xor};
use anywarp_ir::Comparison::{Eq, FEq, LeS, LeU, LtS, LtU, Ne};
use anywarp_ir::Conversion::{SignExtend, ZeroExtend};
use anywarp_ir::{AtomicOp, Block, Inst, Op, Terminator, Value};
use cranelift_entity::EntitySet;

use super::cycle::{Facts, Loop};

/// A flag that makes a thread leave the loop when it is as given.
#[derive(Clone, Copy)]
struct Test {
    flag: Value,
    leaves_if: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Trend {
    Rising,
    Falling,
}

impl Loop<'_> {
    /// Whether going round takes a compare-and-swap that failed though it expected what it had seen.
    pub fn only_retries(&self) -> bool {
        let exits = self.exits(self.header).filter(|&block| self.always_runs(block));
        exits.flat_map(|block| self.tests(block)).any(|Test { flag, leaves_if }| {
            match (self.facts.definitions.parts(flag), leaves_if) {
                (Some((Op::Compare(Ne), &[a, b])), false)
                | (Some((Op::Compare(Eq | FEq), &[a, b])), true) => {
                    self.is_informed_swap(a, b) || self.is_informed_swap(b, a)
                }
                _ => false,
            }
        })
    }

    /// The bounds that the loop counts toward, and the atomic counters that it does so with.
    pub fn counted(&self) -> Vec<Value> {
        let mut found = Vec::new();
        for Test { flag, leaves_if } in self.exits(self.header).flat_map(|block| self.tests(block))
        {
            let Some((Op::Compare(comparison), &[a, b])) = self.facts.definitions.parts(flag)
            else {
                continue;
            };
            for (count, bound, is_left) in [(a, b, true), (b, a, false)] {
                let needed = if leaves_if == is_left { Trend::Falling } else { Trend::Rising };
                let counters = match comparison {
                    _ if !self.is_steady(bound) => None,
                    LtS | LeS | LtU | LeU | Eq | Ne if self.is_induction(count) => Some(Vec::new()),
                    LtS | LeS | LtU | LeU => self.counters_behind(count, needed),
                    _ => None,
                };
                found.extend(counters.into_iter().flat_map(|all| all.into_iter().chain([bound])));
            }
        }
        found
    }

    /// The tests that are each enough to leave the loop from a block.
    fn tests(&self, block: Block) -> Vec<Test> {
        let Facts { function, loops, definitions, .. } = self.facts;
        let Terminator::Branch(flag, edges) = &function.blocks[block].terminator else {
            return Vec::new();
        };
        let leaves_if = !loops.contains(self.header, edges[0].target);
        let (mut work, mut tests) = (vec![Test { flag: *flag, leaves_if }], Vec::new());
        let mut seen = rustc_hash::FxHashSet::default();
        while let Some(test @ Test { flag, leaves_if }) = work.pop() {
            match (definitions.parts(flag), leaves_if) {
                _ if !seen.insert(flag) => {}
                (Some((Op::Binary(Or), parts)), true) | (Some((Op::Binary(And), parts)), false) => {
                    work.extend(parts.iter().map(|&flag| Test { flag, leaves_if }));
                }
                (Some((Op::Binary(Xor), &[flag, one])), _)
                    if definitions.constant(one) == Some(1) =>
                {
                    work.push(Test { flag, leaves_if: !leaves_if });
                }
                _ => tests.push(test),
            }
        }
        tests
    }

    fn is_informed_swap(&self, found: Value, expected: Value) -> bool {
        let Facts { definitions, homes, .. } = self.facts;
        let Some((Op::Atomic(AtomicOp::CompareSwap, _), &[address, asked, _])) =
            definitions.parts(found)
        else {
            return false;
        };
        let was_seen = match definitions.parts(expected) {
            Some((Op::Load(_), &[from])) => from == address && self.holds(expected),
            Some(_) => false,
            None => {
                homes[expected] == self.header
                    && self.is_steady(address)
                    && self.inputs(expected).iter().all(|&(_, input)| input == found)
            }
        };
        asked == expected && was_seen
    }

    /// Whether the value takes the same step in each round.
    fn is_induction(&self, value: Value) -> bool {
        let start = self.without_offsets(value);
        self.facts.definitions.inst(start).is_none()
            && self.facts.homes[start] == self.header
            && (self.inputs(start).iter())
                .all(|&(_, next)| next != start && self.without_offsets(next) == start)
    }

    fn without_offsets(&self, mut value: Value) -> Value {
        while self.holds(value) {
            value = match self.facts.definitions.parts(value) {
                Some((Op::Binary(Add), &[rest, offset])) if self.is_steady(offset) => rest,
                Some((Op::Binary(Add), &[offset, rest])) if self.is_steady(offset) => rest,
                Some((Op::Convert(ZeroExtend | SignExtend), &[narrow])) => narrow,
                _ => break,
            };
        }
        value
    }

    /// The atomic counters that a value follows, if it is sure to have their trend. Often one
    /// thread draws the number, and hands it round by a shuffle or through memory.
    fn counters_behind(&self, value: Value, trend: Trend) -> Option<Vec<Value>> {
        let Facts { function, definitions, .. } = self.facts;
        let is_positive = |value| {
            definitions.constant(value).is_some_and(|n| function.types[value].signed(n) > 0)
        };
        let (mut work, mut seen, mut counters) = (vec![value], EntitySet::new(), Vec::new());
        while let Some(value) = work.pop() {
            if !seen.insert(value) || self.is_steady(value) {
                continue;
            }
            let Some(inst) = definitions.inst(value) else {
                work.extend(self.inputs(value).iter().map(|&(_, input)| input));
                continue;
            };
            match inst.op {
                Op::Atomic(..) if self.is_counter(inst, trend) => counters.push(value),
                Op::Binary(Add) | Op::Convert(ZeroExtend | SignExtend) => work.extend(&inst.args),
                Op::Binary(Mul | Shl) if is_positive(inst.args[1]) => work.push(inst.args[0]),
                Op::Select => work.extend(&inst.args[1..]),
                Op::Shuffle => work.push(inst.args[1]),
                Op::Load(access) if !access.is_atomic() && self.is_steady(inst.args[0]) => {
                    for write in self.writes_to(inst) {
                        let (Op::Store(_), &[_, stored]) = (write.op, &write.args[..]) else {
                            return None;
                        };
                        work.push(stored);
                    }
                }
                _ => return None,
            }
        }
        (!counters.is_empty()).then_some(counters)
    }

    /// Whether the instruction moves a number on, and nothing in the loop can move it back, as a
    /// thread does that fails to enter a semaphore. Any atomic write may be to the same address.
    fn is_counter(&self, counter: &Inst, trend: Trend) -> bool {
        let Op::Atomic(_, counted) = counter.op else { return false };
        let follows_trend = |inst: &Inst| self.trend(inst) == Some(trend);
        let may_move_it = |inst: &&Inst| match inst.op {
            Op::Atomic(AtomicOp::FAdd | AtomicOp::FAddFlush, _) => false,
            Op::Store(access) | Op::Atomic(_, access) => {
                access.is_atomic() && access.space == counted.space
            }
            _ => false,
        };
        self.is_steady(counter.args[0])
            && self.writes_to(counter).iter().copied().all(follows_trend)
            && self.insts().map(|(_, inst)| inst).filter(may_move_it).all(follows_trend)
    }

    fn trend(&self, inst: &Inst) -> Option<Trend> {
        let step = match inst.op {
            Op::Atomic(AtomicOp::Add, _) => {
                let step = self.facts.definitions.constant(inst.args[1])?;
                self.facts.function.types[inst.args[1]].signed(step)
            }
            Op::Atomic(AtomicOp::Increment, _) => 1,
            _ => 0,
        };
        (step != 0).then_some(if step > 0 { Trend::Rising } else { Trend::Falling })
    }
}
