//! In a block of one thread, a warp operation has no one to meet. Intel's CPU runtime cannot
//! compile one there.

use anywarp_ir::edit;
use anywarp_ir::{Function, Op, Type};
use smallvec::smallvec;

pub fn run(function: &mut Function) {
    edit::rewrite(function, |b, inst| {
        Some(smallvec![match inst.op {
            Op::Shuffle => inst.args[1],
            Op::Ballot => {
                let vote = b.resize_u(inst.args[1], Type::B32);
                b.and(vote, inst.args[0])
            }
            Op::ActiveMask => b.constant(Type::B32, 1),
            _ => return None,
        }])
    });
}
