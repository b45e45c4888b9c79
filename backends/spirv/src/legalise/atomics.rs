//! Builds the atomic operations that SPIR-V lacks from those that it has.

use anywarp_ir::edit::{self, Values};
use anywarp_ir::{Access, AtomicOp, Builder, Function, Op, Order, Space, Type, UnaryOp, Value};
use smallvec::smallvec;

use super::{Arguments, wide_atomics};
use crate::FastPaths;

pub fn expand(function: &mut Function, arguments: &mut Arguments, paths: FastPaths) {
    // Atomic instructions take nothing narrower than a word.
    let narrowest = |access: Access| match access.space {
        Space::Global if !paths.contains(FastPaths::UNCACHED_ACCESS) => Type::B32,
        _ => Type::B8,
    };
    edit::rewrite(function, |b, inst| {
        let may_race =
            |it: Access| it.is_atomic() && matches!(it.space, Space::Global | Space::Shared);
        match (inst.op, &inst.args[..]) {
            (Op::Load(access), &[address]) if may_race(access) => {
                Some(load(b, arguments, access, address, &inst.results, narrowest(access)))
            }
            (Op::Store(access), &[address, ref values @ ..]) if may_race(access) => {
                store(b, arguments, access, address, values, narrowest(access));
                Some(Values::new())
            }
            (Op::Atomic(AtomicOp::CompareSwap128, access), &[address, ref operands @ ..]) => {
                let (expected, new) = operands.split_at(2);
                Some(wide_atomics::compare_swap(b, arguments, access, address, expected, new))
            }
            (Op::Atomic(op, access), &[address, operand]) => {
                modify(b, op, access, address, operand).map(|old| smallvec![old])
            }
            _ => None,
        }
    });
}

/// The type that holds as many of a vector's elements as can be had in one access. Look-back scans
/// count on reading a status and a value together.
fn unit_of(element: Type, count: u32) -> Type {
    Type::with_bits(element.bits() * count).unwrap_or(Type::B64)
}

fn load(
    b: &mut Builder,
    arguments: &mut Arguments,
    access: Access,
    address: Value,
    like: &[Value],
    narrowest: Type,
) -> Values {
    let (element, count) = (b.ty(like[0]), like.len() as u32);
    let (unit, bytes) = (unit_of(element, count), element.bytes() * count);
    let mut units = Values::new();
    match bytes {
        _ if unit < narrowest => {
            let (address, shift) = word_around(b, address);
            let word = b.load(access, address, Type::B32);
            units.push(b.shr_u(word, shift));
        }
        ..16 => units.push(b.load(access, address, unit)),
        16.. => (0..bytes).step_by(16).for_each(|offset| {
            let address = b.add(address, offset);
            units.extend(wide_atomics::load(b, arguments, access, address));
        }),
    }
    let firsts = (0..bytes * 8).step_by(element.bits() as usize);
    firsts
        .map(|first| {
            let shifted = b.shr_u(units[first as usize / 64], first % 64);
            b.resize_u(shifted, element)
        })
        .collect()
}

fn store(
    b: &mut Builder,
    arguments: &mut Arguments,
    access: Access,
    address: Value,
    values: &[Value],
    narrowest: Type,
) {
    let element = b.ty(values[0]);
    let unit = unit_of(element, values.len() as u32);
    let units: Values = (values.chunks((unit.bits() / element.bits()) as usize))
        .map(|elements| {
            let zero = b.constant(unit.max(narrowest), 0);
            (0..).zip(elements).fold(zero, |packed, (index, &value)| {
                let wide = b.resize_u(value, b.ty(zero));
                let placed = b.shl(wide, index * element.bits());
                b.or(packed, placed)
            })
        })
        .collect();
    match units[..] {
        [value] if unit < narrowest => {
            let ((address, shift), mask) =
                (word_around(b, address), b.constant(Type::B32, unit.mask()));
            let (value, mask) = (b.shl(value, shift), b.shl(mask, shift));
            let others = b.not(mask);
            retry(b, access, address, Type::B32, |b, old| {
                let kept = b.and(old, others);
                b.or(kept, value)
            });
        }
        [value] => b.store(access, address, value),
        _ => (0u32..).step_by(16).zip(units.chunks(2)).for_each(|(offset, halves)| {
            let address = b.add(address, offset);
            wide_atomics::store(b, arguments, access, address, halves);
        }),
    }
}

/// The address of the word that holds a byte, and the byte's first bit in it.
fn word_around(b: &mut Builder, address: Value) -> (Value, Value) {
    let low = b.resize_u(address, Type::B32);
    let byte = b.and(low, 3);
    (b.and(address, -4), b.shl(byte, 3))
}

/// The old value, or `None` where SPIR-V has the operation.
fn modify(
    b: &mut Builder,
    op: AtomicOp,
    access: Access,
    address: Value,
    operand: Value,
) -> Option<Value> {
    let ty = b.ty(operand);
    match op {
        AtomicOp::Increment => Some(retry(b, access, address, ty, |b, old| {
            let (below, next) = (b.lt_u(old, operand), b.add(old, 1));
            b.select(below, next, 0)
        })),
        // Zero becomes the largest number, so one minimum covers both ways to wrap.
        AtomicOp::Decrement => Some(retry(b, access, address, ty, |b, old| {
            let previous = b.sub(old, 1);
            b.min_u(previous, operand)
        })),
        AtomicOp::FAddFlush => Some(add_flushing(b, access, address, operand)),
        AtomicOp::Add
        | AtomicOp::And
        | AtomicOp::Or
        | AtomicOp::Xor
        | AtomicOp::MinS
        | AtomicOp::MinU
        | AtomicOp::MaxS
        | AtomicOp::MaxU
        | AtomicOp::FAdd
        | AtomicOp::Exchange
        | AtomicOp::CompareSwap
        | AtomicOp::CompareSwap128 => None,
    }
}

/// An operand of 2^-100 or more absorbs any subnormal, and no sum with it is one. So the
/// hardware's own addition serves, whatever it does with them, for all but tiny operands.
fn add_flushing(b: &mut Builder, access: Access, address: Value, operand: Value) -> Value {
    let old = b.variable(Type::B32);
    let magnitude = b.unary(UnaryOp::FAbs, operand);
    let is_tiny = b.flt(magnitude, 2f64.powi(-100));
    let is_ordinary = b.not(is_tiny);
    b.when(is_ordinary, |b| {
        let seen = b.atomic(AtomicOp::FAdd, access, address, operand);
        b.set(old, seen);
    });
    b.when(is_tiny, |b| {
        let seen = retry(b, access, address, Type::B32, |b, old| {
            let [old, operand] = [old, operand].map(|value| b.unary(UnaryOp::FFlush, value));
            let sum = b.fadd(old, operand);
            b.unary(UnaryOp::FFlush, sum)
        });
        b.set(old, seen);
    });
    b.get(old)
}

/// Swaps in `update` of the old value until no other thread has come between, and gives the old
/// value. Some thread always succeeds, so lanes in lockstep cannot block each other.
fn retry(
    b: &mut Builder,
    access: Access,
    address: Value,
    ty: Type,
    update: impl FnOnce(&mut Builder, Value) -> Value,
) -> Value {
    let old = b.variable(ty);
    let guess = b.load(Access { order: Order::Relaxed, ..access }, address, ty);
    b.set(old, guess);
    b.repeat_while(|b| {
        let expected = b.get(old);
        let new = update(b, expected);
        let swap = Op::Atomic(AtomicOp::CompareSwap, access);
        let seen = b.value(swap, &[address, expected, new], ty);
        b.set(old, seen);
        b.ne(seen, expected)
    });
    b.get(old)
}
