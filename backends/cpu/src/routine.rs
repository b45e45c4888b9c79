//! Host code that is launched like a kernel. Its blocks along x are tiles, which the workers share.
//!
//! It runs outside the fault guard, which cannot unwind Rust. So it checks its addresses first.

use std::any::Any;
use std::cell::Cell;
use std::ops::Range;
use std::sync::Arc;

use anywarp_device::{Launch, LoadedKernel, Result};

use crate::float_modes;
use crate::guard::Stack;
use crate::memory::sharing;

/// Each method gets the launch's parameters, and does not panic.
pub trait Routine: Send + Sync {
    /// Runs once for each launch, before any tile.
    fn check(&self, parameters: &[u8]) -> Result<()>;

    fn run(&self, parameters: &[u8], tiles: Range<u64>) -> Result<()>;
}

pub struct RoutineKernel(pub Arc<dyn Routine>);

impl LoadedKernel for RoutineKernel {}

impl RoutineKernel {
    pub(crate) fn of(launch: &Launch) -> Option<Arc<dyn Routine>> {
        (&*launch.kernel as &dyn Any).downcast_ref::<RoutineKernel>().map(|it| it.0.clone())
    }
}

/// One launch of a routine.
pub struct Tiles {
    routine: Arc<dyn Routine>,
    parameters: Vec<u8>,
    count: u64,
}

impl Tiles {
    pub fn new(routine: Arc<dyn Routine>, launch: Launch) -> Tiles {
        Tiles { routine, parameters: launch.parameters, count: launch.grid[0].into() }
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn check(&self) -> Result<()> {
        self.routine.check(&self.parameters)
    }

    pub fn run(&self, tiles: Range<u64>) -> Result<()> {
        let mut result = Ok(());
        as_host_code(&mut || result = self.routine.run(&self.parameters, tiles.clone()))?;
        result
    }
}

/// Lets `work` write to device memory, and run alike on any thread: one of the host's may have
/// other floating-point modes, and less stack than a factorisation takes. It must not panic.
pub fn as_host_code(work: &mut dyn FnMut()) -> Result<()> {
    thread_local!(static KEPT: Cell<Option<Stack>> = const { Cell::new(None) });
    let mut stack = KEPT.try_with(Cell::take).ok().flatten().map_or_else(Stack::new, Ok)?;
    let _still = sharing::keep_pages_still();
    let modes = float_modes::use_default();
    stack.run(work);
    modes.into_iter().for_each(float_modes::set);
    // A thread that is ending keeps nothing.
    _ = KEPT.try_with(|kept| kept.set(Some(stack)));
    Ok(())
}
