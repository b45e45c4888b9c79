//! The last changes to the IR, which only the CPU wants.

mod adjacent;
mod by_lane;
mod counters;
mod pauses;
mod two_way;

use anywarp_analysis::{Cfg, Dominators, Loops, Schedule};
use anywarp_ir::{Function, Kernel, WARP_SIZE};
use anywarp_passes::{simplify, structure};

use crate::shape::Shapes;
pub use pauses::{Pause, find_pauses};

/// Gives the lines of the loops that now run lane by lane.
pub fn run(kernel: &mut Kernel) -> Vec<u32> {
    let mut survey = Survey::new(kernel);
    let mut lines = Vec::new();
    // A lane that waits must let the others run.
    if !kernel.waits && !kernel.is_general {
        survey.pass(kernel, |function, survey| {
            lines = by_lane::run(function, survey);
            !lines.is_empty()
        });
    }
    survey.pass(kernel, adjacent::join);
    survey.pass(kernel, two_way::split);
    if has_several_warps(kernel) {
        counters::split(&mut kernel.function);
        pauses::end_blocks_at_barriers(&mut kernel.function);
    }
    lines
}

/// What the passes know about the kernel.
struct Survey {
    cfg: Cfg,
    loops: Loops,
    shapes: Shapes,
}

impl Survey {
    /// Also structures the kernel's control flow.
    fn new(kernel: &mut Kernel) -> Survey {
        structure::run(&mut kernel.function);
        let cfg = Cfg::new(&kernel.function);
        let shapes = Shapes::new(kernel, &cfg, &Schedule::new(&kernel.function, &cfg));
        Survey { loops: Loops::new(&cfg, &Dominators::new(&cfg)), cfg, shapes }
    }

    /// Runs a pass, which tells whether it changed anything.
    fn pass(&mut self, kernel: &mut Kernel, pass: impl FnOnce(&mut Function, &Survey) -> bool) {
        if pass(&mut kernel.function, self) {
            simplify::run(&mut kernel.function);
            *self = Survey::new(kernel);
        }
    }
}

fn has_several_warps(kernel: &Kernel) -> bool {
    kernel.shape.threads().is_none_or(|threads| threads > WARP_SIZE)
}
