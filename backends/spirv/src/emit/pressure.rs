//! Estimates how many registers a kernel needs, so that it can be built with enough at once.

use anywarp_analysis::{Cfg, Liveness, Schedule, Uniformity};
use anywarp_ir::edit::Definitions;
use anywarp_ir::{BinaryOp, Function, Op, Type, Value};
use rustc_hash::FxHashSet;

/// The most bytes that are live at once in a lane. What all lanes share takes next to no room.
pub fn live_bytes(function: &Function) -> u32 {
    let (cfg, definitions) = (Cfg::new(function), Definitions::new(function));
    let uniformity = Uniformity::new(function, &cfg, &Schedule::new(function, &cfg));
    let liveness = Liveness::without_constants(function, &cfg);
    // A constant offset is added where it is used.
    let is_offset = |value| {
        matches!(definitions.parts(value), Some((Op::Binary(BinaryOp::Add), &[_, offset]))
            if definitions.constant(offset).is_some())
    };
    let size = |value: Value| match function.types[value] {
        ty if ty == Type::B1 || uniformity.is_uniform(value) || is_offset(value) => 0,
        ty => ty.bytes(),
    };

    let mut most = 0;
    for &block in &cfg.order {
        let data = &function.blocks[block];
        let later = function.successors(block).flat_map(|next| liveness.live_in(next)).copied();
        let mut live: FxHashSet<Value> = later.chain(data.terminator.uses()).collect();
        let mut bytes: u32 = live.iter().map(|&value| size(value)).sum();
        for inst in data.insts.iter().rev() {
            most = most.max(bytes);
            bytes -=
                inst.results.iter().filter(|it| live.remove(it)).map(|&it| size(it)).sum::<u32>();
            bytes +=
                inst.args.iter().filter(|&&it| live.insert(it)).map(|&it| size(it)).sum::<u32>();
        }
        most = most.max(bytes);
    }
    most
}
