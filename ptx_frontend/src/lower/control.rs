//! Branches, and the ways in which a function or a thread ends.

use super::context::Returned;
use super::memory::hint;
use super::scope::Binding;
use super::{Context, Opcode, PtxType, Refusal, Result};
use crate::ir::{Access, Block, Builder, Op, Space, Terminator, Trap, Type, Value};
use crate::syntax::Operand;

fn label(cx: &Context, name: &str) -> Result<Block> {
    match cx.resolve(name)? {
        Binding::Label(block) => Ok(block),
        _ => Err(Refusal::malformed(format!("{name} is not a label"))),
    }
}

fn name<'a>(cx: &mut Context<'a>, index: usize) -> Result<&'a str> {
    match cx.operand(index)? {
        Operand::Name(name) => Ok(name),
        _ => Err(Refusal::malformed("it needs a label")),
    }
}

fn bra(cx: &mut Context) -> Result<()> {
    cx.take("uni");
    let name = name(cx, 0)?;
    let (target, next) = (label(cx, name)?, cx.b.add_block());
    match cx.guard.take() {
        Some(guard) => cx.b.branch(guard, target, next),
        None => cx.b.jump(target),
    }
    cx.b.block = next;
    Ok(())
}

fn brx(cx: &mut Context) -> Result<()> {
    cx.take("uni");
    let index = cx.read(0, PtxType::U32)?;
    let list = name(cx, 1)?;
    let Binding::BranchTargets(targets) = cx.resolve(list)? else {
        return Err(Refusal::malformed(format!("{list} is not a list of .branchtargets")));
    };
    let mut cases = Vec::new();
    for target in targets {
        for number in 0..target.count.unwrap_or(1) {
            let suffix = target.count.map(|_| number.to_string()).unwrap_or_default();
            cases.push((cases.len() as u64, label(cx, &format!("{}{suffix}", target.name))?));
        }
    }
    switch(&mut cx.b, index, &cases);
    cx.b.block = cx.b.add_block();
    Ok(())
}

/// Ends the block with a binary search among `cases`, which ascend. Any other key traps.
pub fn switch(b: &mut Builder, key: Value, cases: &[(u64, Block)]) {
    match cases {
        [] => b.terminate(Terminator::Trap(Trap::BadTarget)),
        [(only, target)] => {
            let (found, otherwise) = (b.eq(key, *only), b.add_block());
            b.branch(found, *target, otherwise);
            b.block = otherwise;
            switch(b, key, &[]);
        }
        _ => {
            let (low, high) = cases.split_at(cases.len() / 2);
            let (is_low, sides) = (b.lt_u(key, high[0].0), [b.add_block(), b.add_block()]);
            b.branch(is_low, sides[0], sides[1]);
            for (side, cases) in sides.into_iter().zip([low, high]) {
                b.block = side;
                switch(b, key, cases);
            }
        }
    }
}

pub fn leave_function(cx: &mut Context) {
    let read = |result: &Returned| match *result {
        Returned::Register(variable) => cx.b.get(variable),
        Returned::Parameter(slot, ty) => {
            let address = cx.b.value(Op::SlotAddress(slot), &[], Type::B32);
            cx.b.load(Access::weak(Space::Local), address, ty)
        }
    };
    let results = cx.results.iter().map(read).collect();
    cx.end_block(if cx.is_kernel { Terminator::Exit } else { Terminator::Return(results) });
}

fn ret(cx: &mut Context) -> Result<()> {
    cx.take("uni");
    leave_function(cx);
    Ok(())
}

fn exit(cx: &mut Context) -> Result<()> {
    cx.end_block(Terminator::Exit);
    Ok(())
}

fn trap(cx: &mut Context) -> Result<()> {
    cx.end_block(Terminator::Trap(Trap::Instruction));
    Ok(())
}

fn nanosleep(cx: &mut Context) -> Result<()> {
    cx.take_type(&[PtxType::U32])?;
    let nanoseconds = cx.read(0, PtxType::U32)?;
    cx.b.effect(Op::Sleep, &[nanoseconds]);
    Ok(())
}

pub const OPCODES: &[Opcode] = &[
    Opcode::new("bra", bra),
    Opcode::new("brx.idx", brx),
    Opcode::new("ret", ret),
    Opcode::new("exit", exit),
    Opcode::new("trap", trap),
    Opcode::new("brkpt", trap),
    Opcode::new("nanosleep", nanosleep),
    Opcode::new("pmevent", hint),
    Opcode::new("setmaxnreg", hint),
    // A kernel starts only when the one before it has ended.
    Opcode::new("griddepcontrol", hint),
];
