//! Threads that stay out of the host program's way.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::{Duration, Instant};
use std::{io, mem, ptr};

/// Starts a thread that blocks every signal but the given ones, so that the host's own threads
/// still get those sent to the process.
pub fn spawn(
    name: &str,
    stack_bytes: usize,
    signals: &[libc::c_int],
    body: impl FnOnce() + Send + 'static,
) -> io::Result<()> {
    // SAFETY: zeros are a valid signal set, and each pointer is to a local.
    let callers_mask = unsafe {
        let (mut mask, mut callers_mask) = mem::zeroed();
        libc::sigfillset(&raw mut mask);
        for &signal in signals {
            libc::sigdelset(&raw mut mask, signal);
        }
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const mask, &raw mut callers_mask);
        callers_mask
    };
    let thread = std::thread::Builder::new().name(name.into()).stack_size(stack_bytes).spawn(body);
    // SAFETY: the mask is the one that was read above.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &raw const callers_mask, ptr::null_mut()) };
    thread.map(drop)
}

/// The number of the core that the calling thread has at the moment.
pub fn core() -> usize {
    // SAFETY: this query has no preconditions.
    unsafe { libc::sched_getcpu() }.max(0) as usize
}

/// Polls before a sleep, for as long as that tends to pay. It does not when waits are long, nor on
/// a busy machine, where the thread that is waited for may need this very core.
#[derive(Default)]
pub struct Spinner {
    /// Waits since the last one that polling ended.
    misses: AtomicU32,
}

impl Spinner {
    /// Enough for a sleeping thread to wake and run a short kernel.
    const LIMIT: Duration = Duration::from_micros(50);
    const TOLERATED_MISSES: u32 = 4;
    /// After those, one wait in this many tries again.
    const RETRY: u32 = 64;

    /// Tells whether the condition came to hold.
    pub fn spin_until(&self, condition: impl Fn() -> bool) -> bool {
        let misses = self.misses.load(Relaxed);
        let tries = misses < Self::TOLERATED_MISSES || misses.is_multiple_of(Self::RETRY);
        let holds = tries && spin(Self::LIMIT, condition);
        if !holds {
            self.misses.fetch_add(1, Relaxed);
        } else if misses != 0 {
            self.misses.store(0, Relaxed);
        }
        holds
    }
}

/// Polls for at most this long, and tells whether the condition came to hold.
pub fn spin(limit: Duration, condition: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            return false;
        }
        std::hint::spin_loop();
    }
    true
}
