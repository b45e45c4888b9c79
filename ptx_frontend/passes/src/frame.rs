//! Lays out a thread's local memory: the stack, and the slots that are still used.

use anywarp_ir::{Access, Builder, Function, Kernel, Op, Slot, SlotData, Space, Trap, Type, Value};
use cranelift_entity::SecondaryMap;
use smallvec::smallvec;

use super::{Error, edit, spill, ssa};

/// CUDA's limit for one thread.
pub const MAX_LOCAL_BYTES: u32 = 512 << 10;

/// The stack is twice the limit and this much more, for our frames may be larger than NVIDIA's.
const SPARE_STACK_BYTES: u32 = 30 << 10;

pub fn run(kernel: &mut Kernel, stack_limit: u32) -> Result<bool, Error> {
    let function = &mut kernel.function;
    let uses_frame = |op| {
        matches!(
            op,
            Op::SlotAddress(_) | Op::StackSave | Op::StackRestore | Op::StackAllocate { .. }
        )
    };
    if !function.insts().any(|inst| uses_frame(inst.op)) {
        function.slots.clear();
        return Ok(false);
    }
    let stack_bytes = if function.allocates() { 2 * stack_limit + SPARE_STACK_BYTES } else { 0 };
    build_stack(function, stack_bytes);
    let bytes = place_slots(kernel) - u64::from(stack_bytes);
    if bytes > MAX_LOCAL_BYTES.into() {
        return Err(Error::LocalMemory { kernel: kernel.function.name.clone(), bytes });
    }
    Ok(true)
}

/// Puts the slots after the local memory that the kernel has already, and gives their end.
pub fn place_slots(kernel: &mut Kernel) -> u64 {
    let function = &mut kernel.function;
    let mut offsets = SecondaryMap::<Slot, Option<u64>>::new();
    let mut end = u64::from(kernel.local_bytes);
    for inst in function.insts() {
        if let Op::SlotAddress(slot) = inst.op
            && offsets[slot].is_none()
        {
            let offset = end.next_multiple_of(function.slots[slot].align.into());
            offsets[slot] = Some(offset);
            end = offset + u64::from(function.slots[slot].bytes);
        }
    }
    kernel.local_bytes = end.next_multiple_of(16) as u32;
    edit::rewrite(function, |builder, inst| {
        let Op::SlotAddress(slot) = inst.op else { return None };
        Some(smallvec![builder.constant(Type::B32, offsets[slot]?)])
    });
    function.slots.clear();
    end
}

/// Makes the stack a slot like any other.
fn build_stack(function: &mut Function, bytes: u32) {
    let stack = function.slots.push(SlotData { bytes, align: 1 });
    let top = function.variables.push(Type::B32);
    let end = edit::prepend(function, function.entry(), |builder| {
        let start = builder.value(Op::SlotAddress(stack), &[], Type::B32);
        builder.set(top, start);
        builder.add(start, bytes)
    });
    edit::rewrite(function, |builder, inst| match inst.op {
        Op::StackSave => Some(smallvec![builder.get(top)]),
        Op::StackRestore => {
            builder.set(top, inst.args[0]);
            Some(smallvec![])
        }
        Op::StackAllocate { align } => {
            let old_top = builder.get(top);
            let rounded_up = builder.add(old_top, align - 1);
            let start = builder.and(rounded_up, align.wrapping_neg());
            // Capped, so that the sum cannot wrap.
            let taken = builder.min_u(inst.args[0], bytes + 1);
            let new_top = builder.add(start, taken);
            let fits = builder.le_u(new_top, end);
            edit::trap_unless(builder, fits, Trap::StackOverflow);
            builder.set(top, new_top);
            Some(smallvec![start])
        }
        _ => None,
    });
    if bytes == 0 { ssa::build(function) } else { spill::settle_variables(function) }
}

/// Stores a value of any type in local memory, where it takes [`Type::bytes`].
pub fn save(builder: &mut Builder, base: Value, offset: u32, value: Value) {
    let address = builder.add(base, offset);
    let value = builder.resize_u(value, builder.ty(value).max(Type::B8));
    builder.store(Access::weak(Space::Local), address, value);
}

pub fn restore(builder: &mut Builder, base: Value, offset: u32, ty: Type) -> Value {
    let address = builder.add(base, offset);
    let value = builder.load(Access::weak(Space::Local), address, ty.max(Type::B8));
    builder.resize_u(value, ty)
}
