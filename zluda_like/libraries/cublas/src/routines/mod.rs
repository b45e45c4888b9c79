//! One routine for each family of functions. It checks all of its arguments before it queues work.

pub mod factor;
pub mod gemm;
pub mod givens;
pub mod level1;
pub mod level2;
pub mod level3;
mod pieces;

use anywarp_base::{Error, Result};

fn supported(condition: bool) -> Result {
    condition.then_some(()).ok_or(Error::NotSupported)
}

/// For the functions of NVIDIA's that leave a negative count of batches to their launch to refuse.
pub fn launchable(batches: i64) -> Result<i64> {
    (batches >= 0).then_some(batches).ok_or(Error::ExecutionFailed)
}
