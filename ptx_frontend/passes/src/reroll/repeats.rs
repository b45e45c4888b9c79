//! Finds the rounds of an unrolled loop in a block.

use anywarp_ir::edit::Definitions;
use anywarp_ir::{BinaryOp, Block, Function, Op, Type, Value};
use cranelift_entity::SecondaryMap;
use smallvec::SmallVec;

/// A shorter body would pay too much for its loop.
const MIN_PERIOD: usize = 1024;
/// The search gives up when it has gone over the block this many times.
const MAX_SWEEPS: usize = 8;

/// `base + offset`, or a constant. Unrolling leaves rounds that differ in their offsets.
#[derive(Clone, Copy)]
pub struct Term {
    pub base: Option<Value>,
    pub offset: u64,
}

/// An instruction that is more than a term.
pub struct Step {
    /// Its place in the block.
    pub inst: usize,
    pub args: SmallVec<[Term; 4]>,
    op: Op,
    /// Those of the arguments, and then of the results.
    types: SmallVec<[Type; 8]>,
    /// The last step that needs a result, or `usize::MAX` if something after them all does.
    needed_until: usize,
}

/// How an argument changes from one round to the next.
#[derive(Clone, Copy, PartialEq)]
pub struct Link {
    /// Whether its base is computed anew in each round.
    pub moves: bool,
    pub stride: u64,
}

#[derive(Clone, Copy)]
pub struct Repeat {
    pub start: usize,
    pub period: usize,
    pub rounds: usize,
}

pub struct Steps {
    pub list: Vec<Step>,
    definitions: SecondaryMap<Value, Option<(usize, usize)>>,
}

fn term(definitions: &Definitions, mut value: Value) -> Term {
    let mut offset = 0u64;
    loop {
        match definitions.parts(value) {
            Some((Op::Const(bits), _)) => {
                return Term { base: None, offset: offset.wrapping_add(bits) };
            }
            Some((Op::Binary(BinaryOp::Add), &[base, addend]))
                if let Some(bits) = definitions.constant(addend) =>
            {
                (value, offset) = (base, offset.wrapping_add(bits));
            }
            _ => return Term { base: Some(value), offset },
        }
    }
}

impl Steps {
    pub fn new(function: &Function, block: Block) -> Steps {
        let definitions = Definitions::new(function);
        let term = |value| term(&definitions, value);
        let mut steps = Steps { list: Vec::new(), definitions: SecondaryMap::new() };
        for (place, inst) in function.blocks[block].insts.iter().enumerate() {
            if inst.results.first().is_some_and(|&result| term(result).base != Some(result)) {
                continue;
            }
            let step = steps.list.len();
            let args: SmallVec<[Term; 4]> = inst.args.iter().copied().map(term).collect();
            args.iter().for_each(|&arg| steps.need(arg, step));
            for (index, &result) in inst.results.iter().enumerate() {
                steps.definitions[result] = Some((step, index));
            }
            let types =
                inst.args.iter().chain(&inst.results).map(|&it| function.types[it]).collect();
            steps.list.push(Step { inst: place, args, op: inst.op, types, needed_until: step });
        }
        let others = function.blocks.iter().filter(|&(other, _)| other != block);
        let elsewhere = others.flat_map(|(_, data)| data.uses());
        for value in elsewhere.chain(function.blocks[block].terminator.uses()) {
            steps.need(term(value), usize::MAX);
        }
        steps
    }

    fn need(&mut self, term: Term, until: usize) {
        if let Some((step, _)) = term.base.and_then(|base| self.definition(base)) {
            self.list[step].needed_until = until;
        }
    }

    /// The step that gives a value, and which of its results that is.
    pub fn definition(&self, value: Value) -> Option<(usize, usize)> {
        self.definitions[value]
    }

    /// What becomes of a step's arguments a period later, if that is the same step of a next round.
    /// A loop keeps only one round's values, so none may be needed for longer.
    pub fn links(&self, at: usize, period: usize) -> Option<SmallVec<[Link; 4]>> {
        let (step, next) = (&self.list[at], self.list.get(at + period)?);
        if step.op != next.op || step.types != next.types || step.needed_until > at + period {
            return None;
        }
        let link = |((arg, next), &ty): ((&Term, &Term), &Type)| {
            let stride = next.offset.wrapping_sub(arg.offset) & ty.mask();
            let moves = arg.base != next.base;
            if moves {
                let (from, result) = self.definition(arg.base?)?;
                if from + period < at || self.definition(next.base?)? != (from + period, result) {
                    return None;
                }
            }
            (ty != Type::B1 || stride == 0).then_some(Link { moves, stride })
        };
        step.args.iter().zip(&next.args).zip(&step.types).map(link).collect()
    }

    /// Looks around one point of the block, which a run that is worth rolling covers.
    pub fn longest_repeat(&self) -> Option<Repeat> {
        let length = self.list.len();
        let anchor = length / 3;
        let saving = |repeat: Repeat| (repeat.rounds - 1) * repeat.period;
        let (mut best, mut looked_at) = (None, 0);
        let weight: usize = self.list.iter().map(|step| super::weight(step.op)).sum();
        for period in (MIN_PERIOD * length).div_ceil(weight.max(1)).max(1)..=length / 3 {
            let is_steady = |&at: &usize| {
                self.links(at, period)
                    .is_some_and(|now| Some(now) == self.links(at + period, period))
            };
            let before = (0..anchor).rev().take_while(is_steady).count();
            let steady = before + (anchor..length).take_while(is_steady).count();
            let repeat = Repeat { start: anchor - before, period, rounds: steady / period + 2 };
            if steady >= period && saving(repeat) > best.map_or(length / 4, saving) {
                best = Some(repeat);
            }
            looked_at += steady;
            if looked_at > MAX_SWEEPS * length {
                break;
            }
        }
        best
    }
}
