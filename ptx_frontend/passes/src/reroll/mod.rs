//! Turns a very long run of repeated instructions back into a loop.
//!
//! nvcc unrolls matrix kernels into thousands of products, with the copies and barriers between
//! them. Whole as they are, a back end would take far longer over them than they run.

mod repeats;
#[cfg(test)]
mod tests;

use anywarp_ir::{Block, BlockData, Builder, Edge, Function, Inst, Op, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use repeats::{Repeat, Steps, Term};

/// Shorter blocks compile quickly enough as they are.
const MIN_BLOCK_LENGTH: usize = 8192;

/// The function must be simplified.
pub fn run(function: &mut Function) -> bool {
    let blocks = function.blocks.len();
    let mut work: Vec<Block> = function.blocks.keys().collect();
    while let Some(block) = work.pop() {
        if function.blocks[block].insts.iter().map(|inst| weight(inst.op)).sum::<usize>()
            < MIN_BLOCK_LENGTH
        {
            continue;
        }
        let steps = Steps::new(function, block);
        if let Some(repeat) = steps.longest_repeat() {
            work.push(block);
            work.extend(roll(function, block, &steps, repeat));
        }
    }
    function.blocks.len() > blocks
}

/// Roughly how many plain operations it comes to.
fn weight(op: Op) -> usize {
    if let Op::Matrix(_) = op { 32 } else { 1 }
}

/// Splits the block in three, and gives the loop and what follows it. The last round becomes the
/// loop's body, so the values that outlive the loop keep their names.
fn roll(function: &mut Function, block: Block, steps: &Steps, repeat: Repeat) -> [Block; 2] {
    let Repeat { start, period, rounds } = repeat;
    let last_round = start + (rounds - 1) * period;
    let inst_of = |step: usize| steps.list[step].inst;
    let BlockData { insts, terminator, .. } = &mut function.blocks[block];
    let (rest, terminator) = (insts.split_off(inst_of(start)), std::mem::take(terminator));
    let original = |step: usize| &rest[inst_of(step) - inst_of(start)];
    let (body, after) = (function.add_block(), function.add_block());

    let mut b = Builder::new(function, block);
    let mut entering = vec![b.constant(Type::B32, 0)];
    b.block = body;
    let round = b.function.add_param(body, Type::B32);
    let mut again = vec![b.add(round, 1)];
    let mut carried = FxHashMap::default();
    for place in 0..period {
        let (first, inst) = (&steps.list[start + place], original(last_round + place));
        let links = steps.links(start + place, period).expect("the rounds are alike");
        b.line = inst.line;
        let mut args = inst.args.clone();
        for (index, link) in links.into_iter().enumerate() {
            let (Term { base, offset }, ty) = (first.args[index], b.ty(args[index]));
            let base = match base.and_then(|base| Some((base, steps.definition(base)?))) {
                Some((base, (step, result))) if link.moves && step < start => {
                    Some(*carried.entry(base).or_insert_with(|| {
                        entering.push(base);
                        again.push(original(step + rounds * period).results[result]);
                        b.function.add_param(body, ty)
                    }))
                }
                _ => steps.list[last_round + place].args[index].base,
            };
            args[index] = in_round(&mut b, ty, Term { base, offset }, link.stride, round);
        }
        b.push(Inst { args, ..inst.clone() });
    }
    let goes_on = b.lt_u(again[0], rounds as u32);
    b.branch(goes_on, Edge { target: body, args: again }, after);
    b.block = block;
    b.jump(Edge { target: body, args: entering });

    // Offsets from values that are still there may be used later.
    let results = |step| original(step).results.iter().copied();
    let mut gone: FxHashSet<Value> = (start..last_round).flat_map(results).collect();
    let moved: FxHashSet<usize> = (start..last_round + period).map(inst_of).collect();
    b.block = after;
    for (index, inst) in (inst_of(start)..).zip(rest) {
        if moved.contains(&index) {
            continue;
        }
        if inst.args.iter().any(|arg| gone.contains(arg)) {
            gone.extend(inst.results);
        } else {
            b.push(inst);
        }
    }
    b.terminate(terminator);
    [body, after]
}

/// `term + stride * round`
fn in_round(b: &mut Builder, ty: Type, term: Term, stride: u64, round: Value) -> Value {
    let mut value = term.base;
    if stride != 0 {
        let round = b.resize_u(round, ty);
        let advance = b.mul(round, stride);
        value = Some(value.map_or(advance, |base| b.add(base, advance)));
    }
    match value {
        None => b.constant(ty, term.offset),
        Some(value) if term.offset == 0 => value,
        Some(value) => b.add(value, term.offset),
    }
}
