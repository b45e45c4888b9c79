//! Rewrites a kernel until each operation has an equal in SPIR-V, and every thread of a block
//! reaches every barrier.

mod arguments;
mod atomics;
mod barriers;
mod lone_thread;
mod states;
mod traps;
mod wide_atomics;

use anywarp_ir::edit::Definitions;
use anywarp_ir::{BinaryOp, Function, Kernel, Op, Special, Value, WARP_SIZE};

use crate::Argument;
use arguments::Arguments;

/// The function takes its arguments as the entry block's parameters, has no trap, and reads
/// [`Op::Clock`] in the device's own ticks.
pub struct Legal {
    pub kernel: Kernel,
    pub arguments: Vec<Argument>,
    /// Whether the kernel could tell a warp from a sub-group of another size.
    pub needs_whole_warps: bool,
}

pub fn run(mut kernel: Kernel, has_dynamic_shared: bool) -> Legal {
    let mut arguments = Arguments::default();
    let is_lone = kernel.shape.threads() == Some(1);
    let needs_whole_warps = !is_lone && knows_of_warps(&kernel.function);

    traps::report(&mut kernel, &mut arguments);
    atomics::expand(&mut kernel.function, &mut arguments);
    if is_lone {
        lone_thread::drop_meetings(&mut kernel.function);
    }
    restore_form(&mut kernel.function);
    if barriers::may_be_missed(&kernel.function) {
        barriers::merge(&mut kernel, has_dynamic_shared);
        restore_form(&mut kernel.function);
    }
    states::hide(&mut kernel.function, &mut arguments);
    arguments.pass_launch_facts(&mut kernel);

    let mut arguments = arguments.into_list();
    arguments.extend(has_dynamic_shared.then_some(Argument::SharedMemory));
    Legal { kernel, arguments, needs_whole_warps }
}

fn restore_form(function: &mut Function) {
    anywarp_passes::ssa::build(function);
    anywarp_passes::simplify::run(function);
    anywarp_passes::structure::run(function);
}

/// Code that synchronises a warp through volatile memory alone races silently in a narrower
/// sub-group, so any hint of it counts.
fn knows_of_warps(function: &Function) -> bool {
    let definitions = Definitions::new(function);
    function.insts().any(|inst| match inst.op {
        Op::Shuffle | Op::Ballot | Op::ActiveMask | Op::WarpBarrier | Op::Fence(_) => true,
        Op::Load(access) | Op::Store(access) => access.is_atomic(),
        _ => inst.results.iter().any(|&result| is_lane(&definitions, result)),
    })
}

/// Whether the value is the thread's number in its warp.
pub fn is_lane(definitions: &Definitions, value: Value) -> bool {
    matches!(definitions.parts(value), Some((Op::Binary(BinaryOp::And), &[index, mask]))
        if matches!(definitions.parts(index), Some((Op::Special(Special::ThreadIndex), _)))
            && definitions.constant(mask) == Some((WARP_SIZE - 1).into()))
}
