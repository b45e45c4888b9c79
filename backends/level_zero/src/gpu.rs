//! One GPU, and what its queues and kernels share.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use anywarp_device::{Address, Device, DeviceInfo, LoadedKernel, MemoryKind, Pager, QueueGroup};
use anywarp_device::{Reach, Result, Sharer};
use anywarp_spirv::FastPaths;
use level_zero_sys::ze_device_handle_t;
use once_cell::sync::OnceCell;
use parking_lot::Mutex;
use ptx_frontend::ir::{BlockShape, Program};

use crate::api::Api;
use crate::event::{Clock, Slot};
use crate::kernel::Kernel;
use crate::memory::{self, Allocation, Context};
use crate::properties::Properties;
use crate::queue::LevelZeroQueueGroup;
use crate::sharing::Ledger;
use crate::verdicts::Verdicts;
use crate::{compile, proofs};

/// Programs read flags in pinned and managed memory that they never set, and with NVIDIA's driver
/// mostly find zero. Intel's may hand out small allocations as their last user left them.
const MAX_CLEARED_BYTES: u64 = 2 << 20;

pub struct Gpu {
    pub api: &'static Api,
    pub context: Arc<Context>,
    pub handle: ze_device_handle_t,
    pub properties: Properties,
    pub verdicts: Verdicts,
    pub ledger: Mutex<Ledger>,
    pub lists_created: AtomicU32,
    pub spare_events: Mutex<Vec<Slot>>,
    pub spare_staging: Mutex<Vec<Allocation>>,
    pub clock: OnceCell<Clock>,
    pub lock_table: OnceCell<Allocation>,
    /// The names of the kernels that can trap, by their tags.
    pub trapping_kernels: Mutex<Vec<String>>,
}

impl Gpu {
    pub fn new(
        context: Arc<Context>,
        handle: ze_device_handle_t,
        properties: Properties,
        verdicts: Verdicts,
    ) -> Gpu {
        Gpu {
            api: context.api,
            context,
            handle,
            properties,
            verdicts,
            ledger: Mutex::default(),
            lists_created: AtomicU32::new(0),
            spare_events: Mutex::default(),
            spare_staging: Mutex::default(),
            clock: OnceCell::new(),
            lock_table: OnceCell::new(),
            trapping_kernels: Mutex::default(),
        }
    }
}

pub struct LevelZeroDevice(pub Arc<Gpu>);

pub fn gpu_of(device: &dyn Device) -> Option<&Arc<Gpu>> {
    (device as &dyn Any).downcast_ref::<LevelZeroDevice>().map(|device| &device.0)
}

impl Device for LevelZeroDevice {
    fn info(&self) -> &DeviceInfo {
        &self.0.properties.info
    }

    fn allocate(&self, bytes: u64, kind: MemoryKind) -> Result<Address> {
        let address = memory::allocate(&self.0, bytes, kind)?;
        if kind == MemoryKind::Device {
            // SAFETY: nothing else knows of the address yet.
            unsafe { self.0.enter_or_free(address, bytes.max(1), false) }?;
        } else if bytes <= MAX_CLEARED_BYTES {
            // SAFETY: the host reaches these kinds of memory, and nothing else knows of it yet.
            unsafe { std::ptr::write_bytes(address as *mut u8, 0, bytes as usize) };
        }
        Ok(address)
    }

    unsafe fn free(&self, address: Address) -> Result<()> {
        // SAFETY: by the caller.
        Ok(unsafe { self.0.free(address) }?)
    }

    fn free_bytes(&self, held: u64) -> u64 {
        // The driver counts our own memory only once it has been used.
        let by_us = self.info().memory_bytes.saturating_sub(held);
        memory::usable_bytes(&self.0).map_or(by_us, |by_all| by_all.min(by_us))
    }

    fn pager(&self) -> Option<&dyn Pager> {
        Some(self)
    }

    fn pool_pager(&self) -> &dyn Pager {
        self
    }

    fn sharer(&self) -> Option<&dyn Sharer> {
        self.0.properties.shares_with_processes.then_some(&*self.0)
    }

    fn reach(&self, peer: &dyn Device) -> Reach {
        gpu_of(peer).map_or(Reach::Nothing, |peer| self.0.reach(peer))
    }

    fn admit(&self, guest: &dyn Device) -> Result<()> {
        self.0.admit(gpu_of(guest).expect("a device that reaches this one"))
    }

    fn code_identity(&self) -> &str {
        &self.0.properties.code_identity
    }

    fn compile(&self, program: &Program, shape: BlockShape) -> Result<Vec<u8>> {
        let paths = proofs::proven(&self.0, FastPaths::wanted_by(program));
        compile::with_paths(&self.0, program, shape, paths)
    }

    unsafe fn load(&self, binary: &[u8]) -> Result<Arc<dyn LoadedKernel>> {
        // SAFETY: by the caller.
        Ok(Arc::new(unsafe { Kernel::load(&self.0, binary) }?))
    }

    fn resident_blocks(&self, threads: u32, shared_bytes: u32) -> Option<u32> {
        Some(self.0.properties.resident_blocks(threads, shared_bytes))
    }

    fn create_queue_group(&self) -> Box<dyn QueueGroup> {
        Box::new(LevelZeroQueueGroup::new(&self.0))
    }
}
