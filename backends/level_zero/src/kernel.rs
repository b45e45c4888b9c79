//! A loaded kernel, and how a launch's arguments reach it.

use std::any::Any;
use std::ptr;
use std::sync::Arc;

use anywarp_device::{Error, Launch, LoadedKernel, MemoryKind, Result};
use anywarp_spirv::{Argument, Interface, LOCK_TABLE_BYTES, clock_scale};
use level_zero_sys::*;
use parking_lot::Mutex;

use crate::api::output;
use crate::compile::{Built, check_shared_memory};
use crate::gpu::Gpu;
use crate::list::List;
use crate::memory::Allocation;
use crate::status;

/// Kernels get addresses as plain numbers, so the driver must keep all memory resident.
const ANY_MEMORY: u32 = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
    | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
    | ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;

pub struct Kernel {
    gpu: Arc<Gpu>,
    interface: Interface,
    built: Built,
    trap_tag: u32,
    /// Arguments are state of the handle, so this is held from setting them to the append.
    settings: Mutex<Settings>,
}

/// What the handle was last given, which need not be given again.
struct Settings {
    threads: u32,
    arguments: Vec<Option<u64>>,
}

impl LoadedKernel for Kernel {}

impl Kernel {
    /// # Safety
    /// The bytes are what `compile` gave for this kind of device.
    pub unsafe fn load(gpu: &Arc<Gpu>, binary: &[u8]) -> Result<Kernel> {
        let (interface, native): (Interface, &[u8]) =
            postcard::from_bytes(binary).map_err(|error| Error::Bug(error.to_string()))?;
        // SAFETY: by the caller.
        let built = unsafe {
            Built::new(gpu, ZE_MODULE_FORMAT_NATIVE, native, "", &interface.entry_point())
        }
        .map_err(|(failure, _)| failure)?;
        // SAFETY: no other thread has the kernel yet.
        unsafe { gpu.api.zeKernelSetIndirectAccess(built.kernel, ANY_MEMORY) }?;

        let can_trap = interface.arguments.contains(&Argument::TrapTag);
        let trap_tag = if can_trap { status::trap_tag(gpu, &interface.name) } else { 0 };
        let settings = Settings { threads: 0, arguments: vec![None; interface.arguments.len()] };
        Ok(Kernel { gpu: gpu.clone(), interface, built, trap_tag, settings: settings.into() })
    }

    pub fn of(launch: &Launch) -> Arc<Kernel> {
        let kernel: Arc<dyn Any + Send + Sync> = launch.kernel.clone();
        kernel.downcast().expect("a kernel runs on the device that loaded it")
    }

    /// Whether it can trap, or be ended by another's trap.
    pub fn may_end_early(&self) -> bool {
        self.interface.arguments.contains(&Argument::AbortFlag)
    }

    /// Refuses a launch that is past the device's limits, before it is queued.
    pub fn check(&self, launch: &Launch) -> Result<()> {
        check_shared_memory(&self.gpu, &self.interface, launch.dynamic_shared_bytes)?;
        let refuse = |what: &str, asked: &dyn std::fmt::Debug, limit: &dyn std::fmt::Debug| {
            Err(Error::Limit(format!(
                "kernel {} was launched with {asked:?} {what}, and {} allows it {limit:?}. Launch \
                 fewer, or use the CPU back end",
                self.interface.name, self.gpu.properties.info.name
            )))
        };
        let (threads, max_grid) = (launch.block.iter().product(), self.gpu.properties.max_grid);
        if threads > self.built.max_threads {
            return refuse("threads in a block", &threads, &self.built.max_threads);
        }
        if launch.grid.iter().zip(max_grid).any(|(&blocks, most)| blocks > most) {
            return refuse("blocks", &launch.grid, &max_grid);
        }
        if launch.cooperative {
            let blocks: u64 = launch.grid.iter().map(|&it| u64::from(it)).product();
            let most = self.max_cooperative_blocks(threads, launch.dynamic_shared_bytes)?;
            if blocks > most.into() {
                return refuse("cooperating blocks", &blocks, &most);
            }
        }
        Ok(())
    }

    fn max_cooperative_blocks(&self, threads: u32, dynamic_shared_bytes: u32) -> Result<u32> {
        if !self.gpu.properties.engines.are_cooperative {
            return Ok(0);
        }
        let mut settings = self.settings.lock();
        self.set_block(&mut settings, threads, dynamic_shared_bytes)?;
        // SAFETY: the kernel is alive, and locked.
        Ok(output(|most| unsafe {
            self.gpu.api.zeKernelSuggestMaxCooperativeGroupCount(self.built.kernel, most)
        })?)
    }

    /// # Safety
    /// The list keeps the kernel, and the memory that it uses stays valid, until it has run.
    pub unsafe fn append(&self, list: &mut List, launch: &Launch) -> Result<()> {
        let (api, kernel) = (self.gpu.api, self.built.kernel);
        let mut settings = self.settings.lock();
        self.set_block(&mut settings, launch.block.iter().product(), launch.dynamic_shared_bytes)?;
        for (index, &argument) in self.interface.arguments.iter().enumerate() {
            let Some(ty) = argument.ty() else { continue };
            let value = self.value_of(argument, list, launch)?;
            if settings.arguments[index] != Some(value) {
                let (size, bytes) = (ty.bytes() as usize, value.to_le_bytes());
                // SAFETY: the kernel is locked, and the value has at least that many bytes.
                unsafe {
                    api.zeKernelSetArgumentValue(kernel, index as u32, size, bytes.as_ptr().cast())
                }?;
                settings.arguments[index] = Some(value);
            }
        }

        let [x, y, z] = launch.grid;
        let grid = ze_group_count_t { groupCountX: x, groupCountY: y, groupCountZ: z };
        let append = match launch.cooperative {
            true => crate::api::Api::zeCommandListAppendLaunchCooperativeKernel,
            false => crate::api::Api::zeCommandListAppendLaunchKernel,
        };
        // SAFETY: the list and the kernel are both ours alone now; the rest is by the caller.
        Ok(unsafe {
            append(api, list.handle, kernel, &grid, Default::default(), 0, ptr::null_mut())
        }?)
    }

    /// Work-groups are flat, as a sub-group never spans two rows.
    fn set_block(&self, settings: &mut Settings, threads: u32, dynamic_bytes: u32) -> Result<()> {
        let (api, kernel) = (self.gpu.api, self.built.kernel);
        if settings.threads != threads {
            // SAFETY: the kernel is alive, and locked.
            unsafe { api.zeKernelSetGroupSize(kernel, threads, 1, 1) }?;
            settings.threads = threads;
        }
        let bytes = (self.interface.shared_bytes + dynamic_bytes).max(1).next_multiple_of(16);
        if let [others @ .., Argument::SharedMemory] = &self.interface.arguments[..]
            && settings.arguments[others.len()] != Some(bytes.into())
        {
            let index = others.len() as u32;
            // SAFETY: as above. A work-group pointer takes a size and no value.
            unsafe { api.zeKernelSetArgumentValue(kernel, index, bytes as usize, ptr::null()) }?;
            settings.arguments[others.len()] = Some(bytes.into());
        }
        Ok(())
    }

    fn value_of(&self, argument: Argument, list: &mut List, launch: &Launch) -> Result<u64> {
        Ok(match argument {
            Argument::Parameter { offset, ty } => {
                let piece =
                    launch.parameters.iter().skip(offset as usize).take(ty.bytes() as usize);
                piece.rfold(0, |high, &byte| high << 8 | u64::from(byte))
            }
            Argument::ParameterBuffer => list.stage_parameters(&launch.parameters)?,
            Argument::Segment(segment) => launch.segments[segment as usize],
            Argument::BlockSize(axis) => launch.block[axis as usize].into(),
            Argument::DynamicSharedBytes => launch.dynamic_shared_bytes.into(),
            Argument::ClockScale => clock_scale(self.gpu.properties.core_megahertz),
            Argument::TrapRecord => list.status.trap_record()?,
            Argument::TrapTag => self.trap_tag.into(),
            Argument::AbortFlag => list.status.abort_flag()?,
            Argument::LockTable => {
                let new = || {
                    Allocation::zeroed(&self.gpu, LOCK_TABLE_BYTES as usize, MemoryKind::Managed)
                };
                self.gpu.lock_table.get_or_try_init(new)?.address
            }
            Argument::Zero => 0,
            Argument::SharedMemory => unreachable!("it has no value"),
        })
    }
}
