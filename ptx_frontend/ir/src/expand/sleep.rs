//! Sleeping by the clock. Threads that back off need it: without it, those that fail can keep each
//! other out for ever.

use crate::{BinaryOp, Builder, Op, Scope, Type, Value};

/// Shorter sleeps only spare a GPU's memory some polling, and PTX allows a sleep of zero.
const SHORTEST: u32 = 4_000;
/// As in PTX.
const LONGEST: u32 = 1_000_000;

pub fn expand(b: &mut Builder, nanoseconds: Value) {
    let is_long = b.ge_u(nanoseconds, SHORTEST);
    b.when(is_long, |b| {
        let longest = b.constant(Type::B32, LONGEST.into());
        let length = b.binary(BinaryOp::MinU, nanoseconds, longest);
        let (length, start) = (b.resize_u(length, Type::B64), b.value(Op::Clock, &[], Type::B64));
        b.repeat_while(|b| {
            b.effect(Op::Yield(Scope::System), &[]);
            let now = b.value(Op::Clock, &[], Type::B64);
            let passed = b.sub(now, start);
            b.lt_u(passed, length)
        });
    });
}
