//! Rewrites a kernel until each operation has an equal in SPIR-V, and every thread of a block
//! reaches every barrier.

mod arena;
mod arguments;
mod atomics;
mod barriers;
mod lone_thread;
mod races;
mod states;
#[cfg(test)]
mod tests;
mod traps;
mod updates;
mod wide_atomics;

use anywarp_ir::edit::Definitions;
use anywarp_ir::{BinaryOp, Function, Kernel, Op, Special, Value, WARP_SIZE};
use anywarp_passes::manager::apply;
use anywarp_passes::{simplify, ssa, structure};

use crate::{Argument, Interface, Target};
use arguments::Arguments;

/// The function takes its arguments as the entry block's parameters, has no trap, and reads
/// [`Op::Clock`] in the device's own ticks.
pub struct Legal {
    pub kernel: Kernel,
    pub interface: Interface,
    /// Whether the kernel could tell a warp from a sub-group of another size.
    pub needs_whole_warps: bool,
}

pub fn run(mut kernel: Kernel, has_dynamic_shared: bool, _: Target) -> Legal {
    let mut arguments = Arguments::default();
    let is_lone = kernel.shape.threads() == Some(1);
    let needs_whole_warps = !is_lone && knows_of_warps(&kernel.function);

    let k = &mut kernel;
    apply("traps", k, |k| traps::report(k, &mut arguments));
    apply("atomics", k, |k| atomics::expand(&mut k.function, &mut arguments));
    if is_lone {
        apply("lone_thread", k, |k| lone_thread::run(&mut k.function));
    }
    apply("structure", k, |k| restore_form(&mut k.function));
    if barriers::may_be_missed(&k.function) {
        apply("merge_barriers", k, |k| barriers::merge(k, has_dynamic_shared));
        apply("structure", k, |k| restore_form(&mut k.function));
    }
    apply("races", k, |k| races::hide(&mut k.function, &mut arguments));
    apply("states", k, |k| states::hide(&mut k.function, &mut arguments));
    if k.is_general {
        apply("headers", k, |k| states::hide_header_conditions(&mut k.function, &mut arguments));
    }
    let arena_bytes = arena::bytes(k);
    if arena_bytes > 0 {
        apply("arena", k, |k| arena::use_for_local_memory(k, &mut arguments));
    }
    apply("arguments", k, |k| arguments.pass_launch_facts(k));

    let mut arguments = arguments.into_list();
    arguments.extend(has_dynamic_shared.then_some(Argument::SharedMemory));
    let (name, shared_bytes) = (kernel.function.name.clone(), kernel.shared_bytes);
    let (waits, updated) = (kernel.waits, updates::parameters(&kernel.function, &arguments));
    let interface = Interface { name, arguments, shared_bytes, arena_bytes, waits, updated };
    Legal { kernel, interface, needs_whole_warps }
}

fn restore_form(function: &mut Function) {
    ssa::build(function);
    simplify::run(function);
    structure::run(function);
}

/// Code that synchronises a warp through volatile memory alone races silently in a narrower
/// sub-group, so any hint of it counts.
fn knows_of_warps(function: &Function) -> bool {
    let definitions = Definitions::new(function);
    function.insts().any(|inst| {
        // An update is whole whatever the other lanes do.
        let is_update = inst.op.reads_memory() && inst.op.writes_memory();
        inst.op.is_convergent()
            || inst.op.syncs_warp()
            || inst.op.communicates() && !is_update
            || inst.results.iter().any(|&result| is_lane(&definitions, result))
    })
}

/// Whether the value is the thread's number in its warp.
pub fn is_lane(definitions: &Definitions, value: Value) -> bool {
    matches!(definitions.parts(value), Some((Op::Binary(BinaryOp::And), &[index, mask]))
        if matches!(definitions.parts(index), Some((Op::Special(Special::ThreadIndex), _)))
            && definitions.constant(mask) == Some((WARP_SIZE - 1).into()))
}
