//! Keeps a global address in its register if many accesses lie at constant offsets from it.
//!
//! When a kernel spills, Intel's compiler builds it again, and works every address out anew at its
//! access, from the thread's number on. That saves one register here, and makes the kernel half as
//! long again. It stops at a maximum, which a zero that it cannot know leaves in place.

use anywarp_ir::edit::{self, Definitions};
use anywarp_ir::{BinaryOp, Function, Op, Type, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::smallvec;

use super::Arguments;
use crate::Argument;

const MANY_OFFSETS: u32 = 16;

pub fn keep(function: &mut Function, arguments: &mut Arguments) {
    let (definitions, mut offsets) =
        (Definitions::new(function), SecondaryMap::<Value, u32>::new());
    let accesses = function.insts().filter(|inst| inst.op.access().is_some());
    for address in FxHashSet::from_iter(accesses.map(|inst| inst.args[0])) {
        if let Some((Op::Binary(BinaryOp::Add), &[base, offset])) = definitions.parts(address)
            && definitions.constant(offset).is_some()
            && function.types[base] == Type::B64
        {
            offsets[base] += 1;
        }
    }
    edit::rewrite(function, |b, inst| {
        let is_base = matches!(inst.results[..], [result] if offsets[result] >= MANY_OFFSETS);
        (is_base && matches!(inst.op, Op::Binary(_))).then(|| {
            let (base, zero) =
                (b.value(inst.op, &inst.args, Type::B64), arguments.get(b, Argument::Zero));
            let zero = b.resize_u(zero, Type::B64);
            smallvec![b.max_u(base, zero)]
        })
    });
}
