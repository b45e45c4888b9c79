//! The time between `nvmlInit` and `nvmlShutdown`, and the handles of devices.

use std::ffi::c_uint;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use anywarp_edge::FromC;

use crate::edge::{Error, Result, functions};
use crate::{Census, Gpu};

/// Of the first `nvmlInit` that succeeded. Handles point into it.
static CENSUS: OnceLock<Census> = OnceLock::new();
static SESSIONS: AtomicUsize = AtomicUsize::new(0);

pub fn census() -> Result<&'static Census> {
    CENSUS.get().filter(|_| SESSIONS.load(SeqCst) > 0).ok_or(Error::Uninitialized)
}

/// `nvmlDevice_t`
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Handle(pub *const Gpu);

impl FromC<Handle, Error> for &'static Gpu {
    unsafe fn from_c(handle: Handle) -> Result<Self> {
        census()?.gpus.iter().find(|gpu| std::ptr::eq(*gpu, handle.0)).ok_or(Error::InvalidArgument)
    }
}

fn open() -> Result {
    if CENSUS.get().is_none() {
        _ = CENSUS.set(Census::take_apart().ok_or(Error::DriverNotLoaded)?);
    }
    SESSIONS.fetch_add(1, SeqCst);
    Ok(())
}

functions! {
    #[always]
    fn nvmlInit | nvmlInit_v2 () { open() }

    // The flags are about attaching to hardware, which this never does.
    #[always]
    fn nvmlInitWithFlags (_flags: c_uint => c_uint) { open() }

    fn nvmlShutdown () {
        let left = SESSIONS.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
        left.map(drop).map_err(|_| Error::Uninitialized)
    }
}
