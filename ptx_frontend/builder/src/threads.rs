//! Where a thread stands in its launch, and what threads do together.

use anywarp_ir::numeric::{pack, unpack};
use anywarp_ir::{Axis, Builder, Op, Special, Type, Value, WARP_SIZE};

use crate::current::{emit, type_of, with_kernel};
use crate::{Element, Held, Int, IntoInt, Number, for_range, shared, when};

fn special(special: Special) -> Int {
    Int(emit(|b| b.special(special)))
}

pub fn thread(axis: Axis) -> Int {
    special(Special::Thread(axis))
}

/// The thread's number in its block, x varying fastest. Each run of 32 is a warp.
pub fn thread_index() -> Int {
    special(Special::ThreadIndex)
}

pub fn lane() -> Int {
    thread_index() & (WARP_SIZE - 1)
}

pub fn block_index(axis: Axis) -> Int {
    special(Special::BlockIndex(axis))
}

pub fn grid_size(axis: Axis) -> Int {
    special(Special::GridSize(axis))
}

fn threads_in_block() -> u32 {
    with_kernel(|kernel| kernel.shape.threads()).expect("the shape is exact")
}

/// Shares the 64-bit indices below `count` among the threads of all blocks along x.
pub fn for_each_in_grid(count: Int, body: impl FnOnce(Int)) {
    let threads = threads_in_block();
    let first = block_index(Axis::X).wide() * threads + thread_index();
    for_range(first, count, grid_size(Axis::X).wide() * threads, body);
}

/// Waits for the whole block, and orders its accesses to memory.
pub fn barrier() {
    emit(|b| b.effect(Op::BlockBarrier, &[]));
}

/// The value that another lane has. All 32 lanes take part.
pub fn shuffle<T: Held>(value: T, from: impl IntoInt) -> T {
    let from = from.into_int().narrow() & (WARP_SIZE - 1);
    value.map_parts(&mut |part| emit(|b| shuffle_part(b, part, from.0)))
}

fn shuffle_part(b: &mut Builder, part: Value, from: Value) -> Value {
    let ty = b.ty(part);
    if ty == Type::B64 {
        let words = unpack(b, part, Type::B32);
        let moved = [words[0], words[1]].map(|word| shuffle_part(b, word, from));
        return pack(b, &moved, ty);
    }
    let (members, word) = (b.constant(Type::B32, u64::MAX), b.resize_u(part, Type::B32));
    let moved = b.value(Op::Shuffle, &[members, word, from], Type::B32);
    b.resize_u(moved, ty)
}

/// Joins the values of all 32 lanes in a fixed order, and gives each of them the result. `join`
/// must be commutative, and keep the type.
pub fn warp_reduce<T: Held>(value: T, join: impl Fn(T, T) -> T) -> T {
    let distances = (0..WARP_SIZE.ilog2()).rev().map(|bit| 1 << bit);
    distances.fold(value, |value, distance: u32| join(value, shuffle(value, lane() ^ distance)))
}

/// The same for a block of whole warps, all of whose threads take part.
pub fn block_reduce<T: Held>(value: T, join: impl Fn(T, T) -> T) -> T {
    let (value, warps) = (warp_reduce(value, &join), threads_in_block() / WARP_SIZE);
    let mut arrays = Vec::new();
    value.map_parts(&mut |part| {
        let element = if type_of(part) == Type::B64 { Element::F64 } else { Element::I32 };
        let array = *arrays.push_mut(shared(element, warps));
        let bits = Number::from_bits(element, Int(part));
        when(lane().eq(0), || array.at(thread_index().split(WARP_SIZE).0).store(bits));
        part
    });
    barrier();
    let of_warp = |warp: u32| {
        let mut arrays = arrays.iter();
        value.map_parts(&mut |part| {
            let bits = arrays.next().expect("each part has one").at(warp).load().bits();
            emit(|b| b.resize_u(bits.0, b.ty(part)))
        })
    };
    let result = (1..warps).fold(of_warp(0), |joined, warp| join(joined, of_warp(warp)));
    // In a loop, the next round writes the arrays again.
    barrier();
    result
}
