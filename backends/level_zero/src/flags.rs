//! Words of device memory that start as zero, through which kernels signal each other.
//!
//! They are set by a queue of their own, so the host never waits for a busy device.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anywarp_device::{Address, Command, MemoryKind, Queue, Result};

use crate::event::Marker;
use crate::gpu::Gpu;
use crate::list::List;
use crate::memory::Allocation;
use crate::queue::LevelZeroQueue;

pub struct Flags {
    queue: LevelZeroQueue,
    memory: Allocation,
    cleared: Arc<Marker>,
    is_clear: AtomicBool,
}

impl Flags {
    pub fn new(gpu: &Arc<Gpu>, words: u32) -> Result<Flags> {
        let memory = Allocation::new(gpu, 4 * words as usize, MemoryKind::Device)?;
        let queue = LevelZeroQueue::apart(gpu)?;
        let clear = Command::Fill { to: memory.address, pattern: 0, width: 4, count: words.into() };
        // SAFETY: the memory is freed only after a wait for this queue.
        unsafe { queue.submit(clear) }?;
        let cleared = queue.mark(false).inspect_err(|_| drop(queue.synchronize()))?;
        Ok(Flags { queue, memory, cleared, is_clear: false.into() })
    }

    /// The address, which the list's next command may use.
    pub fn address_for(&self, list: &mut List) -> Result<Address> {
        if !self.is_clear.load(Relaxed) {
            match self.cleared.has_passed() {
                true => self.cleared.status.check().map(|()| self.is_clear.store(true, Relaxed))?,
                false => list.wait_for(self.cleared.clone())?,
            }
        }
        Ok(self.memory.address)
    }

    /// Sets the first word, while kernels run.
    pub fn raise(&self) -> Result<()> {
        let set = Command::Fill { to: self.memory.address, pattern: 1, width: 4, count: 1 };
        // SAFETY: as in `new`. A marker makes the driver submit what it has batched.
        unsafe { self.queue.submit(set) }.and_then(|()| self.queue.mark(false)).map(drop)
    }
}

impl Drop for Flags {
    fn drop(&mut self) {
        drop(self.queue.synchronize());
    }
}
