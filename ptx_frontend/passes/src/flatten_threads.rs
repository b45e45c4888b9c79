//! Derives a thread's coordinates from its flat index, and folds in what the block's shape fixes.
//!
//! Warps are runs of the flat index, so this form shows how coordinates move along a warp.

use anywarp_ir::{Axis, BinaryOp, BlockShape, Builder, Function, Inst, Op, Special, Type, Value};

/// Leaves work for `simplify`: each replaced value becomes a sum with zero.
pub fn run(function: &mut Function, shape: BlockShape) -> bool {
    let mut changed = false;
    for block in function.blocks.keys() {
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let mut builder = Builder::new(function, block);
        for inst in insts {
            builder.line = inst.line;
            let value = match inst.op {
                Op::Special(Special::Thread(axis)) => coordinate(&mut builder, shape, axis),
                Op::Special(Special::BlockSize(axis)) => size(&mut builder, shape, axis),
                _ => {
                    builder.push(inst);
                    continue;
                }
            };
            let args = [value, builder.constant(Type::B32, 0)][..].into();
            builder.push(Inst { op: Op::Binary(BinaryOp::Add), args, ..inst });
            changed = true;
        }
    }
    changed
}

fn known_size(shape: BlockShape, axis: Axis) -> Option<u32> {
    match shape {
        BlockShape::Exact(size) => Some(size[axis as usize]),
        BlockShape::Linear if axis != Axis::X => Some(1),
        BlockShape::Linear | BlockShape::Any => None,
    }
}

fn size(builder: &mut Builder, shape: BlockShape, axis: Axis) -> Value {
    match known_size(shape, axis) {
        Some(size) => builder.constant(Type::B32, size.into()),
        None => builder.special(Special::BlockSize(axis)),
    }
}

fn coordinate(builder: &mut Builder, shape: BlockShape, axis: Axis) -> Value {
    let is_flat = |axis| known_size(shape, axis) == Some(1);
    if is_flat(axis) {
        return builder.constant(Type::B32, 0);
    }
    let mut index = builder.special(Special::ThreadIndex);
    for faster in Axis::ALL.into_iter().take(axis as usize) {
        index = divide(builder, shape, index, faster).0;
    }
    if Axis::ALL.into_iter().skip(axis as usize + 1).all(is_flat) {
        return index;
    }
    divide(builder, shape, index, axis).1
}

/// The quotient and the remainder by the block's size along an axis.
fn divide(builder: &mut Builder, shape: BlockShape, index: Value, axis: Axis) -> (Value, Value) {
    let divisor = size(builder, shape, axis);
    let quotient = match known_size(shape, axis) {
        Some(size) if size.is_power_of_two() => {
            return (builder.shr_u(index, size.ilog2()), builder.and(index, size - 1));
        }
        // Shifting first shows that aligned runs of lanes share one quotient.
        Some(size) => {
            let run = builder.shr_u(index, size.trailing_zeros());
            builder.binary(BinaryOp::DivU, run, size >> size.trailing_zeros())
        }
        None => builder.binary(BinaryOp::DivU, index, divisor),
    };
    let whole = builder.mul(quotient, divisor);
    (quotient, builder.sub(index, whole))
}
