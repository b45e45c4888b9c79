//! What kernels need of their thread. A host thread gets its own state back afterwards.

use std::{mem, ptr};

use anywarp_device::{Error, Result};

use super::SIGNALS;
use crate::float_modes;
use crate::memory::{Access, Mapping};

/// Room for the largest register state, and for a handler of the host's that runs before ours.
const SIGNAL_STACK_BYTES: usize = 256 << 10;

pub struct SignalStack(Mapping);

/// The state that a thread had. It must be dropped on that thread.
pub struct Takeover {
    signal_stack: libc::stack_t,
    /// Only if it blocked a signal that a fault raises.
    signal_mask: Option<libc::sigset_t>,
    float_modes: u32,
}

// SAFETY: the pointer is only handed back to the system.
unsafe impl Send for Takeover {}

impl SignalStack {
    pub fn new() -> Result<SignalStack> {
        let mapping = Mapping::new(SIGNAL_STACK_BYTES, Access::Data);
        mapping.map(SignalStack).map_err(|_| Error::OutOfMemory(SIGNAL_STACK_BYTES as u64))
    }
}

impl Takeover {
    /// The stack must outlive it.
    pub fn new(stack: &SignalStack) -> Takeover {
        let ours = libc::stack_t {
            ss_sp: stack.0.start() as *mut _,
            ss_flags: 0,
            ss_size: SIGNAL_STACK_BYTES,
        };
        // SAFETY: zeros are valid for all three, and each pointer is to a local.
        unsafe {
            let (mut signal_stack, mut faults, mut mask) = mem::zeroed();
            libc::sigaltstack(&raw const ours, &raw mut signal_stack);
            SIGNALS.iter().for_each(|&signal| _ = libc::sigaddset(&raw mut faults, signal));
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &raw const faults, &raw mut mask);
            let blocked = SIGNALS.iter().any(|&it| libc::sigismember(&raw const mask, it) == 1);
            Takeover {
                signal_stack,
                signal_mask: blocked.then_some(mask),
                float_modes: float_modes::get(),
            }
        }
    }
}

impl Drop for Takeover {
    fn drop(&mut self) {
        // SAFETY: all is as the thread had it.
        unsafe {
            libc::sigaltstack(&raw const self.signal_stack, ptr::null_mut());
            if let Some(mask) = &self.signal_mask {
                libc::pthread_sigmask(libc::SIG_SETMASK, mask, ptr::null_mut());
            }
        }
        float_modes::set(self.float_modes);
    }
}
