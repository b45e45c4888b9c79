//! Which blocks get a second version, and how a warp finds that it may stay in it.

use anywarp_ir::edit::Definitions;
use anywarp_ir::{BinaryOp, Block, Comparison, Function, Inst, Op, Terminator, Type, Value};
use cranelift_entity::EntitySet;
use rustc_hash::FxHashMap;

use crate::prepare::Analyses;
use crate::shape::LANES;

/// The most operations that are copied, in all.
const MAX_COPIED: usize = 1200;

/// Where an index is least and greatest, unless it wraps around.
#[derive(Clone, Copy)]
pub enum Ends {
    /// In these lanes of a `b32`.
    Lanes([usize; 2]),
    /// In the first and the last lane of a `b64`, which counts up by one.
    Counting,
}

/// How to find that all lanes take one way out of a block.
#[derive(Clone, Copy)]
pub enum Test {
    /// They always do.
    None,
    Ballot,
    /// An ordered comparison of a bound with `args[index]`, whose ends tell for all lanes.
    Ends {
        op: Comparison,
        args: [Value; 2],
        index: usize,
        ends: Ends,
    },
}

#[derive(Default)]
pub struct Choice {
    /// The blocks that lead on into copies.
    pub tests: Vec<(Block, Test)>,
    /// In reverse postorder.
    pub copied: Vec<Block>,
    pub latches: EntitySet<Block>,
    /// Those of an index that are likely the same in all lanes, such as nvcc's counts of iterations.
    pub quotients: FxHashMap<Value, Ends>,
}

impl Choice {
    pub fn new(function: &Function, analyses: &Analyses, are_full: bool) -> Choice {
        let survey =
            Survey { function, analyses, definitions: Definitions::new(function), are_full };
        let (mut choice, mut wanted, mut room) = (Choice::default(), EntitySet::new(), MAX_COPIED);
        for &block in &analyses.cfg.order {
            if !survey.is_together(block) {
                if !wanted.contains(block) || !survey.may_copy(block, &mut room) {
                    continue;
                }
                choice.copied.push(block);
                choice.latches.extend(survey.is_latch(block).then_some(block));
                if !survey.is_in_divergent_loop(block) {
                    let insts = function.blocks[block].insts.iter();
                    let repeatable = insts.take_while(|inst| inst.op.is_pure());
                    choice.quotients.extend(repeatable.filter_map(|inst| survey.quotient(inst)));
                }
            }
            if let Some(test) = survey.test(block) {
                choice.tests.push((block, test));
                wanted.extend(function.successors(block));
            }
        }
        choice
    }
}

struct Survey<'a> {
    function: &'a Function,
    analyses: &'a Analyses,
    definitions: Definitions<'a>,
    are_full: bool,
}

impl Survey<'_> {
    fn is_together(&self, block: Block) -> bool {
        self.analyses.shapes.frontiers.waiting(block).is_empty()
            || self.function.blocks[block].only_exits()
    }

    fn is_in_divergent_loop(&self, block: Block) -> bool {
        self.analyses.loops.around(block).any(|header| !self.is_together(header))
    }

    fn is_latch(&self, block: Block) -> bool {
        let header = self.analyses.loops.innermost(block);
        self.function.successors(block).any(|next| Some(next) == header)
    }

    /// A loop is decided as a whole, at its header, since the original cannot be entered elsewhere.
    fn may_copy(&self, block: Block, room: &mut usize) -> bool {
        let Analyses { cfg, loops, .. } = self.analyses;
        if loops.around(block).any(|header| header != block && !self.is_together(header)) {
            return true;
        }
        let mut blocks = vec![block];
        if loops.is_header(block) {
            blocks = cfg.order.iter().copied().filter(|&it| loops.contains(block, it)).collect();
            let is_entry = |to| !loops.contains(block, to) || self.is_latch(to);
            let crosses_well = |&from: &Block| match self.test(from) {
                None => false,
                Some(Test::None) => true,
                Some(_) => {
                    loops.innermost(from) == Some(block)
                        && self.function.successors(from).all(is_entry)
                }
            };
            if !blocks.iter().all(crosses_well) {
                return false;
            }
        }
        // Warps in different versions would not meet.
        let insts = || blocks.iter().flat_map(|&block| &self.function.blocks[block].insts);
        let fits = insts().count() <= *room && !insts().any(|inst| inst.op.syncs_block());
        *room -= if fits { insts().count() } else { 0 };
        fits
    }

    /// `None` where the lanes are not expected to agree.
    fn test(&self, block: Block) -> Option<Test> {
        use Comparison::{Eq, LeS, LeU, LtS, LtU, Ne};
        let shapes = &self.analyses.shapes;
        let condition = match self.function.blocks[block].terminator {
            Terminator::Branch(condition, _) if !shapes[condition].is_uniform() => condition,
            _ => return Some(Test::None),
        };
        if !shapes.likely(condition).is_uniform() {
            return None;
        }
        match self.definitions.parts(condition) {
            Some((Op::Compare(Eq | Ne), args)) => {
                args.iter().all(|&arg| shapes.likely(arg).is_uniform()).then_some(Test::Ballot)
            }
            Some((Op::Compare(op @ (LtS | LeS | LtU | LeU)), &[a, b])) => {
                let (args, index) = ([a, b], usize::from(shapes[a].is_uniform()));
                let ends = self.ends(args[index]).filter(|_| shapes[args[1 - index]].is_uniform());
                Some(ends.map_or(Test::Ballot, |ends| Test::Ends { op, args, index, ends }))
            }
            _ => Some(Test::Ballot),
        }
    }

    fn quotient(&self, inst: &Inst) -> Option<(Value, Ends)> {
        let Op::Binary(BinaryOp::ShrU | BinaryOp::DivU) = inst.op else { return None };
        let (shapes, result) = (&self.analyses.shapes, inst.results[0]);
        let is_likely = shapes[result].affine().is_none() && shapes.likely(result).is_uniform();
        let ends = self.ends(inst.args[0])?;
        (is_likely && shapes[inst.args[1]].is_uniform()).then_some((result, ends))
    }

    fn ends(&self, index: Value) -> Option<Ends> {
        let affine = self.analyses.shapes[index].exact().filter(|affine| affine.group == LANES)?;
        let offset = |&lane: &usize| affine.offsets[lane];
        let counts = || affine.offsets.windows(2).all(|pair| pair[1].wrapping_sub(pair[0]) == 1);
        match self.function.types[index] {
            Type::B32 if self.are_full => {
                Some(Ends::Lanes([(0..LANES).min_by_key(offset)?, (0..LANES).max_by_key(offset)?]))
            }
            Type::B64 if self.are_full && counts() => Some(Ends::Counting),
            _ => None,
        }
    }
}
