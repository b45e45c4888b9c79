//! Which functions the kernel reaches, and which of them may be entered again before they return.

use anywarp_analysis::components;
use anywarp_ir::{Function, FunctionId, Op, Program};
use cranelift_entity::EntitySet;

pub struct CallGraph {
    /// Callees come before their callers, but for recursion. The kernel is last.
    pub order: Vec<FunctionId>,
    pub recursive: EntitySet<FunctionId>,
}

impl CallGraph {
    pub fn new(program: &Program) -> CallGraph {
        let called = |id| callees(&program.functions[id]);
        let mut graph = CallGraph { order: Vec::new(), recursive: EntitySet::new() };
        for group in components([program.entry], called) {
            if group.len() > 1 || called(group[0]).any(|callee| callee == group[0]) {
                graph.recursive.extend(group.iter().copied());
            }
            graph.order.extend(group);
        }
        graph
    }
}

/// One for each call.
pub fn callees(function: &Function) -> impl Iterator<Item = FunctionId> + '_ {
    let callee = |op| if let Op::Call(callee) = op { Some(callee) } else { None };
    function.insts().filter_map(move |inst| callee(inst.op))
}
