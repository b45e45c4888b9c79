//! Makes block barriers of named ones, if every one of them waits for the whole block.
//!
//! Their names then mean nothing: two that each need every thread cannot both be in progress.

use anywarp_ir::edit::{self, Definitions};
use anywarp_ir::{
    Access, AtomicOp, BarrierKind, Builder, Kernel, Op, Order, Scope, Space, Type, UnaryOp, Value,
    WARP_SIZE,
};
use smallvec::smallvec;

use super::shared_memory;

pub const SHARED_ATOMIC: Access =
    Access { space: Space::Shared, order: Order::Relaxed, scope: Scope::Block };
pub const SETTLED: Access = Access { order: Order::Settled, ..Access::weak(Space::Shared) };

pub fn run(kernel: &mut Kernel) -> bool {
    let definitions = Definitions::new(&kernel.function);
    let whole_warps = kernel.shape.threads().map(|n| u64::from(n.next_multiple_of(WARP_SIZE)));
    let all_whole = kernel.function.insts().all(|inst| match inst.op {
        Op::NamedBarrier(BarrierKind::Arrive) => false,
        Op::NamedBarrier(_) => {
            definitions.constant(inst.args[1]).is_some_and(|n| n == 0 || Some(n) == whole_warps)
        }
        _ => true,
    });
    if !all_whole {
        return false;
    }
    let counts =
        kernel.function.insts().any(|inst| inst.op == Op::NamedBarrier(BarrierKind::Count));
    let counter = counts.then(|| shared_memory::reserve(kernel, 1));
    edit::rewrite(&mut kernel.function, |builder, inst| match inst.op {
        Op::NamedBarrier(BarrierKind::Count) => {
            Some(smallvec![count_in_block(builder, counter?, inst.args[2])])
        }
        Op::NamedBarrier(_) => Some(builder.emit(Op::BlockBarrier, &[], &[])),
        _ => None,
    })
}

/// Builds a barrier that counts the threads with the flag set, in a word of shared memory.
pub fn count_in_block(builder: &mut Builder, counter: u32, flag: Value) -> Value {
    let [counter, zero] = [counter, 0].map(|n| builder.constant(Type::B32, n.into()));
    builder.store(SHARED_ATOMIC, counter, zero);
    builder.effect(Op::BlockBarrier, &[]);

    let votes = ballot(builder, flag);
    let (highest, lane) = (highest_lane(builder, votes), builder.lane());
    let speaks = builder.eq(lane, highest);
    builder.when(speaks, |builder| {
        let count = builder.unary(UnaryOp::CountOnes, votes);
        builder.atomic(AtomicOp::Add, SHARED_ATOMIC, counter, count);
    });
    builder.effect(Op::BlockBarrier, &[]);

    let count = builder.load(SETTLED, counter, Type::B32);
    builder.effect(Op::BlockBarrier, &[]);
    count
}

/// The lanes of the whole warp that have the flag set.
pub fn ballot(builder: &mut Builder, flag: Value) -> Value {
    let everyone = builder.constant(Type::B32, u64::MAX);
    builder.value(Op::Ballot, &[everyone, flag], Type::B32)
}

/// The number of the highest lane in a mask, or all ones if it is empty.
pub fn highest_lane(builder: &mut Builder, lanes: Value) -> Value {
    let zeros = builder.unary(UnaryOp::LeadingZeros, lanes);
    let last = builder.constant(Type::B32, (WARP_SIZE - 1).into());
    builder.sub(last, zeros)
}
