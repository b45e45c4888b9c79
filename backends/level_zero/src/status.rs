//! Whether work in a group of queues has gone wrong, which the queues and their events all report.

use std::sync::Arc;

use anywarp_device::{Address, Command, Error, Fault, MemoryKind, Queue, Result};
use anywarp_spirv::TRAP_TAG_SHIFT;
use once_cell::sync::OnceCell;
use ptx_frontend::ir::Trap;

use crate::gpu::Gpu;
use crate::memory::Allocation;
use crate::queue::LevelZeroQueue;

pub struct Status {
    pub gpu: Arc<Gpu>,
    failure: OnceCell<Error>,
    trap_record: OnceCell<Allocation>,
    /// Kernels that wait end when it is set.
    abort_flag: OnceCell<Allocation>,
    /// The queue through which the host has set it.
    aborter: OnceCell<LevelZeroQueue>,
}

/// The number by which a trap record names a kernel.
pub fn trap_tag(gpu: &Gpu, name: &str) -> u32 {
    let mut names = gpu.trapping_kernels.lock();
    let index = names.iter().position(|known| known == name).unwrap_or_else(|| {
        names.push(name.to_owned());
        names.len() - 1
    });
    (index as u32) << TRAP_TAG_SHIFT
}

impl Status {
    pub fn new(gpu: Arc<Gpu>) -> Status {
        let (failure, trap_record, abort_flag, aborter) = Default::default();
        Status { gpu, failure, trap_record, abort_flag, aborter }
    }

    pub fn trap_record(&self) -> Result<Address> {
        let new = || Allocation::zeroed(&self.gpu, 4, MemoryKind::Host);
        Ok(self.trap_record.get_or_try_init(new)?.address)
    }

    pub fn abort_flag(&self) -> Result<Address> {
        let new = || Allocation::zeroed(&self.gpu, 4, MemoryKind::Managed);
        Ok(self.abort_flag.get_or_try_init(new)?.address)
    }

    /// Keeps the first failure, and gives it.
    pub fn fail(&self, error: impl Into<Error>) -> Error {
        if self.failure.set(error.into()).is_ok() {
            // A device that cannot do this is lost, and its kernels with it.
            let _ = self.abort_kernels();
        }
        self.failure.wait().clone()
    }

    /// Does for a failure on the host's side what a kernel that traps does itself. The device has
    /// to write the flag, as the host may not touch managed memory while kernels run.
    fn abort_kernels(&self) -> Result<()> {
        let Some(flag) = self.abort_flag.get() else { return Ok(()) };
        let new = || LevelZeroQueue::new(Arc::new(Status::new(self.gpu.clone())));
        let queue = self.aborter.get_or_try_init(new)?;
        // SAFETY: the flag is freed only after a wait for this queue.
        unsafe {
            queue.submit(Command::Fill { to: flag.address, pattern: 1, width: 4, count: 1 })
        }?;
        // Asking makes the driver submit what it has batched.
        queue.is_idle().map(drop)
    }

    pub fn check(&self) -> Result<()> {
        let trap = || self.trap().map(|trap| self.failure.get_or_init(|| trap));
        self.failure.get().or_else(trap).cloned().map_or(Ok(()), Err)
    }

    fn trap(&self) -> Option<Error> {
        // SAFETY: it is host memory of ours. The device may write it at any time.
        let record = unsafe { (self.trap_record.get()?.address as *const u32).read_volatile() };
        let trap = Trap::from_code(record % (1 << TRAP_TAG_SHIFT))?;
        let names = self.gpu.trapping_kernels.lock();
        let name = names.get((record >> TRAP_TAG_SHIFT) as usize).map_or("?", String::as_str);
        Some(Error::Fault { fault: Fault::Trap(trap), message: format!("kernel {name}: {trap}") })
    }
}

impl Drop for Status {
    fn drop(&mut self) {
        self.aborter.get().iter().for_each(|queue| drop(queue.synchronize()));
    }
}
