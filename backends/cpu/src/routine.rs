//! Host code that is launched like a kernel. Its blocks along x are tiles, which the workers share.
//!
//! It runs outside the fault guard, which cannot unwind Rust. So it checks its addresses first.

use std::any::Any;
use std::ops::Range;
use std::sync::Arc;

use anywarp_device::{Launch, LoadedKernel, Result};

use crate::float_modes;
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
        as_host_code(|| self.routine.run(&self.parameters, tiles))
    }
}

/// Lets `work` write to device memory, and compute alike on any thread.
pub fn as_host_code<T>(work: impl FnOnce() -> T) -> T {
    let _still = sharing::keep_pages_still();
    let modes = float_modes::use_default();
    let result = work();
    modes.into_iter().for_each(float_modes::set);
    result
}
