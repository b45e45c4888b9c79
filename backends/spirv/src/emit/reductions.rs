//! Five shuffles that reduce a warp's values, or scan its integers, as one instruction of SPIR-V's.
//!
//! The hardware folds a register in halves, and so does a fifth of the work. For floats that is the
//! order of shuffles that start at a distance of 16.

use anywarp_ir::edit::Definitions;
use anywarp_ir::{self as ir, BinaryOp, Comparison, Function, Inst, Type, Value, WARP_SIZE};
use cranelift_entity::SecondaryMap;
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, GroupOperation, Op, Scope};
use rustc_hash::FxHashMap;

use super::writer::{Ty, U32};
use super::{Emitter, Held};
use crate::FastPaths;
use crate::legalise::{Pattern, is_lane};

const STEPS: usize = WARP_SIZE.ilog2() as usize;

/// What becomes of an instruction.
#[derive(Clone, Copy)]
pub enum Part {
    /// The last shuffle, where the lanes are still together.
    Whole {
        op: BinaryOp,
        kind: GroupOperation,
        input: Value,
        result: Value,
    },
    Dropped,
}

/// `result = op(input, shuffled)`
struct Step {
    op: BinaryOp,
    input: Value,
    shuffled: Value,
    result: Value,
    pattern: Pattern,
    /// In a scan, the first lanes keep their input. This is the value between that and the sum.
    guard: Option<Value>,
}

/// By the first result of each instruction that is part of a reduction.
pub fn find(function: &Function, definitions: &Definitions) -> FxHashMap<Value, Part> {
    let (mut uses, mut homes) = (SecondaryMap::<Value, u32>::new(), SecondaryMap::new());
    for (block, data) in &function.blocks {
        data.uses().for_each(|value| uses[value] += 1);
        data.definitions().for_each(|value| homes[value] = Some(block));
    }
    let mut parts = FxHashMap::default();
    for last in function.insts().filter_map(|inst| step(definitions, inst)) {
        let earlier = |later: &Step| step(definitions, definitions.inst(later.input)?);
        let steps = Vec::from_iter(std::iter::successors(Some(last), earlier).take(STEPS));
        let Some([last, others @ .., first]) = steps.first_chunk::<STEPS>() else { continue };
        let is_one_chain = steps.iter().all(|it| {
            (it.op, it.guard.is_some()) == (last.op, last.guard.is_some())
                && homes[it.shuffled] == homes[last.shuffled]
                && it.guard.iter().chain([&it.shuffled]).all(|&value| uses[value] == 1)
                && !parts.contains_key(&it.result)
        });
        let is_private = (others.iter().chain([first]).zip(&steps))
            .all(|(it, next)| uses[it.result] == next.uses_of_input(definitions));
        let (kind, is_complete) = match last.guard {
            Some(_) => (GroupOperation::InclusiveScan, scans_the_warp(&steps)),
            None => (GroupOperation::Reduce, covers_the_warp(&steps)),
        };
        if is_one_chain && is_private && is_complete {
            let values =
                steps.iter().flat_map(|it| [it.shuffled, it.result].into_iter().chain(it.guard));
            parts.extend(values.map(|value| (value, Part::Dropped)));
            let whole = Part::Whole { op: last.op, kind, input: first.input, result: last.result };
            parts.insert(last.shuffled, whole);
        }
    }
    parts
}

/// A scan's step is `select(early, input, input + shuffled)` or `input + select(early, 0, shuffled)`.
fn step(definitions: &Definitions, inst: &Inst) -> Option<Step> {
    let result = *inst.results.first()?;
    let (sum, outer) = match early_lanes(definitions, result) {
        Some((count, [early, late])) => (late, Some((count, early))),
        None => (result, None),
    };
    let (ir::Op::Binary(op), &[x, y]) = definitions.parts(sum)? else { return None };
    instruction(op)?;
    [(x, y), (y, x)].into_iter().find_map(|(input, other)| {
        let (shuffled, guard) = match (outer, early_lanes(definitions, other)) {
            (Some((count, early)), _) => (early == input).then_some((other, Some((count, sum))))?,
            (None, Some((count, [zero, late]))) if definitions.constant(zero) == Some(0) => {
                (late, Some((count, other)))
            }
            (None, _) => (other, None),
        };
        let (ir::Op::Shuffle, &[members, value, lane]) = definitions.parts(shuffled)? else {
            return None;
        };
        let pattern = Pattern::of(definitions, lane)?;
        let looks_back =
            |(count, _)| op == BinaryOp::Add && pattern == Pattern::Rotate(WARP_SIZE - count);
        (value == input
            && definitions.constant(members) == Some(u32::MAX.into())
            && guard.is_none_or(looks_back))
        .then_some(Step { op, input, shuffled, result, pattern, guard: guard.map(|it| it.1) })
    })
}

/// If the value is one thing in the first lanes and another in the rest: how many, and the two.
fn early_lanes(definitions: &Definitions, value: Value) -> Option<(u32, [Value; 2])> {
    let (ir::Op::Select, &[is_early, early, late]) = definitions.parts(value)? else { return None };
    let (ir::Op::Compare(Comparison::LtU), &[lane, count]) = definitions.parts(is_early)? else {
        return None;
    };
    let count = definitions.constant(count).filter(|&count| count < WARP_SIZE.into())?;
    is_lane(definitions, lane).then_some((count as u32, [early, late]))
}

impl Step {
    fn uses_of_input(&self, definitions: &Definitions) -> u32 {
        if early_lanes(definitions, self.result).is_some() { 3 } else { 2 }
    }
}

fn scans_the_warp(steps: &[Step]) -> bool {
    (0..STEPS)
        .all(|bit| steps.iter().any(|it| it.pattern == Pattern::Rotate(WARP_SIZE - (1 << bit))))
}

/// The steps come last first.
fn covers_the_warp(steps: &[Step]) -> bool {
    let distance = |step: &Step| match step.pattern {
        Pattern::Rotate(distance) | Pattern::Xor(distance) => distance,
    };
    if (0..).zip(steps).all(|(bit, step)| distance(step) == 1 << bit) {
        return true;
    }
    // Half way round is the same in both patterns.
    let rotations = steps.iter().filter(|it| matches!(it.pattern, Pattern::Rotate(1..16))).count();
    (0..STEPS).all(|bit| steps.iter().any(|step| distance(step) == 1 << bit))
        && (rotations == 0 || rotations == STEPS - 1)
        && !matches!(steps[0].op, BinaryOp::FAdd(_))
}

/// With whether it takes floats.
fn instruction(op: BinaryOp) -> Option<(Op, bool)> {
    Some(match op {
        BinaryOp::Add => (Op::GroupIAdd, false),
        BinaryOp::MinS => (Op::GroupSMin, false),
        BinaryOp::MinU => (Op::GroupUMin, false),
        BinaryOp::MaxS => (Op::GroupSMax, false),
        BinaryOp::MaxU => (Op::GroupUMax, false),
        BinaryOp::FAdd(_) => (Op::GroupFAdd, true),
        BinaryOp::FMin => (Op::GroupFMin, true),
        BinaryOp::FMax => (Op::GroupFMax, true),
        _ => return None,
    })
}

impl Emitter<'_> {
    pub(super) fn reduction(&mut self, part: Part) {
        let Part::Whole { op, kind, input, result } = part else { return };
        self.taken |= FastPaths::REDUCTIONS;
        self.w.require(Capability::Groups);
        let (op, of_floats) = instruction(op).expect("a step has one");
        let (ty, input) = match of_floats {
            true => (Ty::Float(Type::B32), self.float(input)),
            false => (U32, self.int(input)),
        };
        let scope = Operand::IdScope(self.w.word(Scope::Subgroup as u32));
        let operands = vec![scope, kind.into(), Operand::IdRef(input)];
        let all = self.w.value_with(op, ty, operands);
        self.values[result] = Some(if of_floats { Held::Float(all) } else { Held::Int(all) });
    }
}
