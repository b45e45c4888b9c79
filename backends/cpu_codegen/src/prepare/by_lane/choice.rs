//! Which loops are faster for one lane at a time.

use anywarp_ir::edit::Definitions;
use anywarp_ir::{BinaryOp, Block, Function, Inst, Op, Space, Terminator};

use crate::dependents::dependents;
use crate::prepare::Analyses;

/// In operations of scalar code: what a gather costs each lane, idle lanes counted in.
const GATHER_COST: usize = 10;

/// `body` starts with the loop's header.
pub fn is_faster_by_lane(function: &Function, analyses: &Analyses, body: &[Block]) -> bool {
    let insts = || body.iter().flat_map(|&block| &function.blocks[block].insts);
    let (mut vector_cost, mut scalar_cost) = (0, 0);
    for inst in insts() {
        scalar_cost += 1;
        if let Op::Load(_) | Op::Store(_) = inst.op {
            let likely = analyses.shapes.likely(inst.args[0]);
            if likely.affine().is_none() {
                vector_cost += GATHER_COST;
            } else if likely.flat_group().is_none() {
                scalar_cost += GATHER_COST;
            }
        }
    }
    scalar_cost < vector_cost
        && insts().all(works_alone)
        && lanes_leave_apart(function, analyses, body)
        && !chases_pointers(function, body)
        && !is_remainder(function, analyses, body[0])
}

fn works_alone(inst: &Inst) -> bool {
    match inst.op {
        Op::Load(access) | Op::Store(access) => access.space != Space::Local && !access.is_atomic(),
        Op::Atomic(..) => inst.results.len() == 1,
        op => op.is_pure(),
    }
}

fn lanes_leave_apart(function: &Function, analyses: &Analyses, body: &[Block]) -> bool {
    body.iter().any(|&block| match &function.blocks[block].terminator {
        Terminator::Branch(condition, edges) => {
            edges.iter().any(|edge| !analyses.loops.contains(body[0], edge.target))
                && analyses.shapes.likely(*condition).affine().is_none()
        }
        _ => false,
    })
}

/// Whether the loop counts off the few iterations that an unrolled one leaves over. Mispredicting
/// its end would cost each lane more than the gathers do.
fn is_remainder(function: &Function, analyses: &Analyses, header: Block) -> bool {
    let Some((_, edge)) = analyses.cfg.incoming(function, header).next() else { return false };
    let definitions = Definitions::new(function);
    let is_low_bits = |value| matches!(definitions.parts(value), Some((Op::Binary(BinaryOp::And), &[_, mask])) if definitions.constant(mask) == Some(3));
    edge.args.iter().any(|&start| match definitions.parts(start) {
        Some((Op::Binary(BinaryOp::Sub), &[_, count])) => is_low_bits(count),
        _ => is_low_bits(start),
    })
}

/// Whether an address depends on what an earlier iteration loaded, as in a search. One lane would
/// wait for each load, where a warp waits for 32 at once.
fn chases_pointers(function: &Function, body: &[Block]) -> bool {
    let insts = || body.iter().flat_map(|&block| &function.blocks[block].insts);
    let loads = || insts().filter(|inst| matches!(inst.op, Op::Load(_)));
    let loaded = dependents(function, body, loads().flat_map(|load| &load.results));
    let carried = function.blocks[body[0]].params.iter().filter(|&&param| loaded.contains(param));
    let chased = dependents(function, body, carried);
    loads().any(|load| chased.contains(load.args[0]))
}
