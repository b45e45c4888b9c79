//! Makes one function of the kernel and the functions that stayed calls: the recursive ones, and
//! those too large to copy.
//!
//! Calls and returns go through a [`Hub`], and a callee takes the place to return to as its last
//! argument. Values that live across a call are spilled. A function that may be entered again
//! keeps its slots in a frame on the stack; the others keep theirs at fixed addresses.

use anywarp_ir::{
    Block, Builder, Edge, Function, FunctionId, Op, Program, Slot, Terminator, Type, Value,
    Variable,
};
use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use super::call_graph::CallGraph;
use super::hub::Hub;
use super::{edit, spill};

/// Says too whether any call had stayed. The slots must then remain in memory: as values, each
/// would be carried along every way through the hub.
pub fn run(program: Program) -> (Function, bool) {
    let CallGraph { order, recursive } = CallGraph::new(&program);
    let Program { mut functions, entry, .. } = program;
    let mut merged = std::mem::replace(&mut functions[entry], Function::new("", &[], &[]));
    if order == [entry] {
        return (merged, false);
    }
    let mut calls = cut_at_calls(&mut merged);
    let (mut hub, base) = (Hub::new(&mut merged), merged.variables.push(Type::B32));
    let mut places = SecondaryMap::<FunctionId, u32>::new();
    let mut frames = Vec::new();
    for &id in order.iter().rev().filter(|&&id| id != entry) {
        let function = &mut functions[id];
        let (own_calls, first_slot) = (cut_at_calls(function), merged.slots.next_key());
        merged.slots.extend(function.slots.values().copied());
        let blocks = edit::append(&mut merged, function, first_slot);
        let moved = |block: Block| blocks[block.as_u32() as usize];
        calls.extend(own_calls.into_iter().map(|call| Call { from: moved(call.from), ..call }));

        let has_frame = recursive.contains(id) || function.allocates();
        let prologue = enclose(&mut merged, &blocks, &hub, has_frame.then_some(base));
        places[id] = hub.add(&mut merged, prologue);
        frames.extend(has_frame.then_some(Frame { prologue, blocks }));
    }
    for Call { callee, from } in calls {
        let Edge { target: after, mut args } = merged.blocks[from].terminator.edges()[0].clone();
        let back = hub.add(&mut merged, after);
        let mut builder = Builder::new(&mut merged, from);
        let [place, back] = [places[callee], back].map(|it| builder.constant(Type::B32, it.into()));
        args.push(back);
        hub.go(&mut builder, place, &args);
    }

    let arguments = hub.arguments;
    hub.close(&mut merged);
    spill::restore_dominance(&mut merged, spill::Carrier::Memory);
    move_slots_to_frames(&mut merged, &frames, arguments, base);
    spill::settle_variables(&mut merged);
    (merged, true)
}

/// A call that ends `from`. Until it is linked, `from` jumps with the arguments to the block that
/// takes the results.
struct Call {
    callee: FunctionId,
    from: Block,
}

/// A function whose slots go on the stack.
struct Frame {
    prologue: Block,
    blocks: Vec<Block>,
}

fn cut_at_calls(function: &mut Function) -> Vec<Call> {
    let mut calls = Vec::new();
    edit::rewrite(function, |builder, inst| {
        let Op::Call(callee) = inst.op else { return None };
        let after = builder.add_block();
        calls.push(Call { callee, from: builder.block });
        builder.jump(Edge { target: after, args: inst.args.to_vec() });
        builder.block = after;
        let types: Vec<Type> = inst.results.iter().map(|&result| builder.ty(result)).collect();
        Some(types.into_iter().map(|ty| builder.function.add_param(after, ty)).collect())
    });
    calls
}

/// Puts a block before a function's own, which it gives, and one after each return. No value
/// outlives these, so they may change `base`, the address of the frame that values are spilled to.
fn enclose(merged: &mut Function, blocks: &[Block], hub: &Hub, base: Option<Variable>) -> Block {
    let (entry, prologue) = (blocks[0], merged.add_block());
    let back = merged.add_param(entry, Type::B32);
    let mut args = edit::add_params_like(merged, prologue, &merged.blocks[entry].params.clone());
    let outer = base.map(|_| merged.add_param(entry, Type::B32));
    let mut builder = Builder::new(merged, prologue);
    args.extend(base.map(|base| builder.get(base)));
    builder.jump(Edge { target: entry, args });

    for &block in blocks {
        let Terminator::Return(results) = &merged.blocks[block].terminator else { continue };
        let args: Vec<Value> = [back].iter().chain(&outer).chain(results).copied().collect();
        let epilogue = merged.add_block();
        let mut taken = edit::add_params_like(merged, epilogue, &args);
        Builder::new(merged, block).jump(Edge { target: epilogue, args });
        let (mut builder, back) = (Builder::new(merged, epilogue), taken.remove(0));
        if let Some(base) = base {
            let own = builder.get(base);
            builder.effect(Op::StackRestore, &[own]);
            builder.set(base, taken.remove(0));
        }
        hub.go(&mut builder, back, &taken);
    }
    prologue
}

fn move_slots_to_frames(merged: &mut Function, frames: &[Frame], shared: Slot, base: Variable) {
    let mut offsets = SecondaryMap::<Slot, Option<u32>>::new();
    for Frame { prologue, blocks } in frames {
        // Even a function that keeps nothing must overflow the stack if it recurses for ever.
        let (mut bytes, mut align) = (0u32, 8);
        for inst in blocks.iter().flat_map(|&block| &merged.blocks[block].insts) {
            if let Op::SlotAddress(slot) = inst.op
                && slot != shared
                && offsets[slot].is_none()
            {
                let data = merged.slots[slot];
                let offset = bytes.checked_next_multiple_of(data.align).unwrap_or(u32::MAX);
                offsets[slot] = Some(offset);
                (bytes, align) = (offset.saturating_add(data.bytes), align.max(data.align));
            }
        }
        let mut builder = Builder::new(merged, *prologue);
        let bytes = builder.constant(Type::B32, bytes.max(1).into());
        let own = builder.value(Op::StackAllocate { align }, &[bytes], Type::B32);
        builder.set(base, own);
    }
    edit::rewrite(merged, |builder, inst| {
        let Op::SlotAddress(slot) = inst.op else { return None };
        let (offset, own) = (offsets[slot]?, builder.get(base));
        Some(smallvec![builder.add(own, offset)])
    });
}
