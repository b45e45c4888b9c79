//! Work that runs in order, apart from the caller.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use crate::{Address, Error, LoadedKernel, Result, Rows};

/// Queues that fail together, as the streams of a context do.
///
/// Once a command fails in one of them, kernels that wait are ended, later copies, fills, launches
/// and waits are dropped, events still complete, and every queue reports that failure.
pub trait QueueGroup: Send + Sync {
    fn create_queue(&self) -> Result<Box<dyn Queue>>;

    /// Gives the first failure, if there has been one. It does not wait.
    fn check(&self) -> Result<()>;

    /// Fails the group as a command would.
    fn fail(&self, error: Error);
}

/// Runs commands one after another. Queues do not hold each other up, except through events.
/// Dropping a queue lets its work finish.
pub trait Queue: Send + Sync {
    /// # Safety
    /// The memory that the command names stays valid until it has run.
    unsafe fn submit(&self, command: Command) -> Result<()>;

    /// An event that completes when all that was submitted so far has run.
    fn signal(&self, timed: bool) -> Result<Arc<dyn Event>>;

    fn is_idle(&self) -> Result<bool>;

    /// On a device that runs the host's code: does brief work on the calling thread, as if it were
    /// a command, if the queue is idle and has not failed. Says whether it did.
    fn run_if_idle(&self, _work: &mut dyn FnMut()) -> bool {
        false
    }

    /// Even after a failure, it returns only when no command uses memory any longer.
    fn synchronize(&self) -> Result<()>;
}

pub enum Command {
    /// Either side may be ordinary host memory.
    Copy {
        to: Address,
        from: Address,
        bytes: u64,
    },
    /// Writes the low `width` bytes of `pattern`, `count` times.
    Fill {
        to: Address,
        pattern: u32,
        width: u8,
        count: u64,
    },
    /// Both sides have the same numbers of bytes, rows and slices.
    CopyRows {
        to: Rows,
        from: Rows,
    },
    /// The rows are of one slice, and each holds a whole number of patterns.
    FillRows {
        to: Rows,
        pattern: u32,
        width: u8,
    },
    Launch(Launch),
    /// Holds later commands until the event, which may be another device's, has completed.
    Wait(Arc<dyn Event>),
    /// Runs on a thread of the back end's, even after a failure.
    Host(Box<dyn FnOnce() + Send>),
}

pub struct Launch {
    pub kernel: Arc<dyn LoadedKernel>,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub dynamic_shared_bytes: u32,
    pub parameters: Vec<u8>,
    /// The segments' addresses, in the order of [`ptx_frontend::ir::Segment::ALL`].
    pub segments: [Address; 4],
    /// Whether all blocks must be live at once.
    pub cooperative: bool,
}

impl Launch {
    /// Up to eight bytes of the parameters, as a number.
    pub fn parameter(&self, offset: u32, bytes: usize) -> u64 {
        let piece = self.parameters.iter().skip(offset as usize).take(bytes);
        piece.rfold(0, |high, &byte| high << 8 | u64::from(byte))
    }
}

pub trait Event: Any + Send + Sync {
    fn is_complete(&self) -> Result<bool>;

    fn wait(&self) -> Result<()>;

    /// When a timed event completed, in nanoseconds on the device's clock.
    fn timestamp(&self) -> Result<u64>;
}

/// Waits for something that tells nobody when it happens.
pub fn poll<E>(holds: impl Fn() -> std::result::Result<bool, E>) -> std::result::Result<(), E> {
    const LONGEST_PAUSE: Duration = Duration::from_micros(500);
    let mut pause = Duration::from_micros(1);
    while !holds()? {
        std::thread::sleep(pause);
        pause = LONGEST_PAUSE.min(2 * pause);
    }
    Ok(())
}
