//! Finds the parameters that point at what a kernel updates atomically.

use anywarp_ir::edit::Definitions;
use anywarp_ir::{BinaryOp, Function, Op, Space, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::Argument;

/// Their offsets. It does not follow a pointer through memory.
pub fn parameters(function: &Function, arguments: &[Argument]) -> Vec<u32> {
    let is_update = |op| matches!(op, Op::Atomic(_, access) if access.space == Space::Global);
    let updates = function.insts().filter(|inst| is_update(inst.op));
    let mut pending: Vec<Value> = updates.map(|inst| inst.args[0]).collect();
    if pending.is_empty() {
        return Vec::new();
    }

    let mut incoming = FxHashMap::<Value, Vec<Value>>::default();
    for edge in function.blocks.values().flat_map(|block| block.terminator.edges()) {
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            incoming.entry(param).or_default().push(arg);
        }
    }
    let (definitions, mut sources) = (Definitions::new(function), FxHashSet::default());
    while let Some(value) = pending.pop() {
        if sources.insert(value) {
            pending.extend(match definitions.parts(value) {
                Some((Op::Binary(BinaryOp::Add | BinaryOp::And | BinaryOp::Or), args)) => args,
                Some((Op::Binary(BinaryOp::Sub | BinaryOp::MaxU), args)) => &args[..1],
                Some((Op::Select, args)) => &args[1..],
                _ => incoming.get(&value).map_or(&[][..], Vec::as_slice),
            });
        }
    }

    let passed = function.blocks[function.entry()].params.iter().zip(arguments);
    (passed.filter(|(param, _)| sources.contains(param)))
        .filter_map(|(_, argument)| match *argument {
            Argument::Parameter { offset, ty: Type::B64 } => Some(offset),
            _ => None,
        })
        .collect()
}
