//! SPIR-V cannot stop a launch. A thread that traps leaves a record for the host and exits, and so
//! does any thread of the context, in any kernel, that might otherwise wait for it for ever.

use anywarp_ir::{
    Access, Block, Builder, Function, Inst, Kernel, Op, Order, Scope, Space, Terminator, Trap, Type,
};

use super::Arguments;
use crate::Argument;

const FLAG: Access = Access { space: Space::Global, order: Order::Relaxed, scope: Scope::Device };

pub fn report(kernel: &mut Kernel, arguments: &mut Arguments) {
    let function = &mut kernel.function;
    let traps: Vec<_> = (function.blocks.iter())
        .filter_map(|(block, data)| match data.terminator {
            Terminator::Trap(trap) => Some((block, trap)),
            _ => None,
        })
        .collect();

    // Threads that wait only for their own block need not look, unless one of it may exit early.
    let may_end_early = kernel.waits || !traps.is_empty();
    for (block, trap) in traps {
        let b = &mut Builder::new(function, block);
        let [record, tag] =
            [Argument::TrapRecord, Argument::TrapTag].map(|it| arguments.get(b, it));
        let code = b.or(tag, trap as u32);
        // The host reads an assertion's message as soon as it sees the record.
        if trap == Trap::Assertion {
            b.effect(Op::Fence(Scope::System), &[]);
        }
        // A plain store, as a card may have no atomics on the host's memory.
        b.store(Access::weak(Space::Global), record, code);
        let flag = arguments.get(b, Argument::AbortFlag);
        b.store(FLAG, flag, code);
        b.terminate(Terminator::Exit);
    }
    for block in Vec::from_iter(function.blocks.keys()) {
        if may_end_early {
            exit_at_yields(function, block, arguments);
        } else {
            function.blocks[block].insts.retain(|inst| !is_yield(inst));
        }
    }
}

fn is_yield(inst: &Inst) -> bool {
    matches!(inst.op, Op::Yield(_))
}

fn exit_at_yields(function: &mut Function, block: Block, arguments: &mut Arguments) {
    while let Some(at) = function.blocks[block].insts.iter().rposition(is_yield) {
        let b = &mut Builder::new(function, block);
        let (exit, rest) = (b.add_block(), b.add_block());
        let data = &mut b.function.blocks[block];
        let (insts, terminator) = (data.insts.split_off(at + 1), data.terminator.clone());
        data.insts.pop();
        (b.function.blocks[rest].insts, b.function.blocks[rest].terminator) = (insts, terminator);

        let flag = arguments.get(b, Argument::AbortFlag);
        let code = b.load(FLAG, flag, Type::B32);
        let is_aborted = b.ne(code, 0);
        b.branch(is_aborted, exit, rest);
    }
}
