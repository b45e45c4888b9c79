//! Atomic accesses of 128 bits, which no Intel GPU has.
//!
//! PTX makes only accesses of one size atomic to each other. So within a device it is enough that
//! all of these take a lock, which their address chooses. Values are pairs of `b64`, low half first.

use anywarp_ir::edit::Values;
use anywarp_ir::{Access, AtomicOp, Builder, Op, Order, Scope, Space, Type, Value};

use super::Arguments;
use crate::{Argument, LOCK_TABLE_BYTES};

pub fn load(b: &mut Builder, arguments: &mut Arguments, access: Access, address: Value) -> Values {
    update(b, arguments, access, address, |_, _, _| ())
}

pub fn store(
    b: &mut Builder,
    arguments: &mut Arguments,
    access: Access,
    address: Value,
    new: &[Value],
) {
    update(b, arguments, access, address, |b, halves, _| write(b, access, halves, new));
}

pub fn compare_swap(
    b: &mut Builder,
    arguments: &mut Arguments,
    access: Access,
    address: Value,
    expected: &[Value],
    new: &[Value],
) -> Values {
    update(b, arguments, access, address, |b, halves, old| {
        let [low, high] = [0, 1].map(|half| b.eq(old[half], expected[half]));
        let matches = b.and(low, high);
        b.when(matches, |b| write(b, access, halves, new));
    })
}

fn write(b: &mut Builder, access: Access, halves: [Value; 2], new: &[Value]) {
    halves.into_iter().zip(new).for_each(|(half, &value)| b.store(access, half, value));
}

/// Under the lock, reads the old value and runs `change` on the halves' addresses and values.
fn update(
    b: &mut Builder,
    arguments: &mut Arguments,
    access: Access,
    address: Value,
    change: impl FnOnce(&mut Builder, [Value; 2], [Value; 2]),
) -> Values {
    let halves = [address, b.add(address, 8)];
    let slot = b.shr_u(address, 2);
    let slot = b.and(slot, LOCK_TABLE_BYTES - 4);
    let (locks, slot) = (arguments.get(b, Argument::LockTable), b.resize_u(slot, Type::B64));
    let lock = b.add(locks, slot);
    let ordered = |order| Access { space: Space::Global, order, scope: Scope::Device };

    let (old, pending) = ([Type::B64; 2].map(|ty| b.variable(ty)), b.variable(Type::B1));
    let [free, held] = [0, 1].map(|bits| b.constant(Type::B32, bits));
    let lanes = b.value(Op::ActiveMask, &[], Type::B32);
    b.set(pending, 1);
    b.repeat_while(|b| {
        let is_pending = b.get(pending);
        b.when(is_pending, |b| {
            let before = b.atomic(AtomicOp::Exchange, ordered(Order::Acquire), lock, held);
            let is_ours = b.eq(before, free);
            b.when(is_ours, |b| {
                let seen = halves.map(|half| b.load(access, half, Type::B64));
                change(b, halves, seen);
                b.store(ordered(Order::Release), lock, free);
                (0..2).for_each(|half| b.set(old[half], seen[half]));
                b.set(pending, 0);
            });
        });
        // The lanes leave together. Else a compiler could move the unlocking out of the loop, where
        // the holder would wait for the lanes that wait for it.
        let is_pending = b.get(pending);
        let waiting = b.value(Op::Ballot, &[lanes, is_pending], Type::B32);
        b.ne(waiting, 0)
    });
    old.iter().map(|&half| b.get(half)).collect()
}
