//! Finds the blocks that all 32 lanes of a warp run together, if any does. Only there may a
//! fragment be shuffled, or go on in the unit's layout.
//!
//! PTX demands it of a block with a matrix operation. The rest follows by counting lanes.

use anywarp_analysis::{Cfg, Dominators, LaneFacts, Loops, WarpUniformity};
use anywarp_ir::{Block, Function, Op, Terminator};
use cranelift_entity::{EntitySet, SecondaryMap};

/// If all of the first blocks are whole, so is the last.
type Rule = (Vec<Block>, Block);

/// No edge leads from a branch to a block with other ways in.
pub fn find(
    function: &Function,
    (cfg, dominators, loops): (&Cfg, &Dominators, &Loops),
    uniformity: &WarpUniformity,
    starts_whole: bool,
) -> EntitySet<Block> {
    let mut rules = Vec::<Rule>::new();
    // The lanes of one of these blocks are those of the others together.
    let balance = |rules: &mut Vec<Rule>, blocks: Vec<Block>| {
        let others = |last| blocks.iter().copied().filter(|&it| it != last).collect();
        rules.extend(blocks.iter().map(|&last| (others(last), last)));
    };
    for &block in &cfg.order {
        if let Terminator::Branch(condition, [a, b]) = &function.blocks[block].terminator {
            balance(&mut rules, vec![block, a.target, b.target]);
            if uniformity.is_uniform(*condition) {
                rules.extend([a, b].map(|edge| (vec![block], edge.target)));
            }
        }
        let before = cfg.predecessors(block);
        if (2..=MAX_WAYS_IN).contains(&before.len()) {
            balance(&mut rules, [before, &[block]].concat());
        }
        // Lanes that enter a loop never meet those that go round it.
        if let (true, &[entry, latch]) = (loops.is_header(block), before) {
            rules.extend([entry, latch].map(|it| (vec![block], it)));
            if goes_round_together(function, (cfg, loops), uniformity, block) {
                rules.push((vec![entry], block));
            }
        }
        let mut above = std::iter::successors(Some(block), |&it| dominators.parent(it)).skip(1);
        if let Some(start) = above.find(|&it| loops.innermost(it) == loops.innermost(block))
            && always_leads_to(function, dominators, start, block)
        {
            balance(&mut rules, vec![start, block]);
        }
    }

    let has_matrices = |&block: &Block| {
        function.blocks[block].insts.iter().any(|inst| matches!(inst.op, Op::Matrix(_)))
    };
    let known = cfg.order.iter().copied().filter(has_matrices);
    follow(&rules, known.chain(starts_whole.then(|| function.entry())).collect())
}

/// The rules for a block grow with the square of this.
const MAX_WAYS_IN: usize = 8;

fn follow(rules: &[Rule], mut work: Vec<Block>) -> EntitySet<Block> {
    let mut rules_of = SecondaryMap::<Block, Vec<&Rule>>::new();
    for rule in rules {
        rule.0.iter().for_each(|&block| rules_of[block].push(rule));
    }
    let mut whole = EntitySet::new();
    while let Some(block) = work.pop() {
        if whole.insert(block) {
            let hold =
                rules_of[block].iter().filter(|it| it.0.iter().all(|&it| whole.contains(it)));
            work.extend(hold.map(|rule| rule.1));
        }
    }
    whole
}

/// Whether no branch in the loop can part the lanes.
fn goes_round_together(
    function: &Function,
    (cfg, loops): (&Cfg, &Loops),
    uniformity: &WarpUniformity,
    header: Block,
) -> bool {
    let mut inside = cfg.order.iter().filter(|&&block| loops.contains(header, block));
    inside.all(|&block| match function.blocks[block].terminator {
        Terminator::Branch(condition, _) => uniformity.is_uniform(condition),
        _ => true,
    })
}

/// Whether each lane that runs `start` comes to `goal`, before it comes to `start` again.
fn always_leads_to(
    function: &Function,
    dominators: &Dominators,
    start: Block,
    goal: Block,
) -> bool {
    let (mut seen, mut work) = (EntitySet::new(), Vec::from_iter(function.successors(start)));
    while let Some(block) = work.pop() {
        if block != goal && seen.insert(block) {
            let ends = function.blocks[block].terminator.edges().is_empty();
            if ends || block == start || !dominators.dominates(start, block) {
                return false;
            }
            work.extend(function.successors(block));
        }
    }
    true
}
