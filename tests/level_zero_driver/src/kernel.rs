//! Kernels, whose arguments and group size are state that a launch takes a copy of.

use std::ffi::{CStr, c_void};
use std::sync::Arc;
use std::{env, slice};

use level_zero_sys::*;
use parking_lot::{Mutex, MutexGuard};

use crate::module::Module;
use crate::opencl::{self, Argument};
use crate::{Answer, device, handles, memory, require, settings};

pub struct Kernel {
    module: Arc<Module>,
    code: opencl::Kernel,
    state: Mutex<State>,
}

#[derive(Clone)]
struct State {
    arguments: Vec<Option<Argument>>,
    threads: u32,
    resident: ze_kernel_indirect_access_flags_t,
}

impl Kernel {
    fn lock(&self) -> Answer<MutexGuard<'_, State>> {
        let state = self.state.try_lock();
        require(state.is_some(), "two threads use one kernel at once")?;
        state.ok_or(ZE_RESULT_ERROR_UNKNOWN)
    }

    /// Checks a launch, and gives what runs it. That is told whether the launch is cooperative.
    pub fn capture(self: Arc<Self>, grid: ze_group_count_t) -> Answer<impl FnOnce(bool) + Send> {
        let State { arguments, threads, resident } = self.lock()?.clone();
        require(resident == 0b111, "memory that is reached by plain addresses is not resident")?;
        let arguments: Option<Vec<Argument>> = arguments.into_iter().collect();
        require(arguments.is_some() && threads > 0, "an argument or the group size was never set")?;
        let arguments = arguments.unwrap_or_default();
        require(
            !addresses(&arguments).any(|it| memory::is_out_of_reach(self.module.device, it)),
            "a peer's memory is not resident",
        )?;
        let dynamic =
            arguments.iter().map(|it| if let Argument::Shared(bytes) = it { *bytes } else { 0 });
        if self.code.shared_bytes + dynamic.sum::<usize>() > self.module.model.shared_bytes as usize
        {
            return Err(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
        }
        let grid = [grid.groupCountX, grid.groupCountY, grid.groupCountZ];
        let is_lost =
            settings::is_wrong("imports") && addresses(&arguments).any(memory::is_imported);
        Ok(move |cooperates| {
            if !is_lost {
                self.code.run(&arguments, grid, threads, cooperates);
            }
        })
    }
}

/// The arguments that may be addresses.
fn addresses(arguments: &[Argument]) -> impl Iterator<Item = usize> {
    arguments.iter().filter_map(|argument| match argument {
        Argument::Value(bytes) => bytes[..].try_into().map(usize::from_le_bytes).ok(),
        Argument::Shared(_) => None,
    })
}

pub unsafe fn zeKernelCreate(
    module: ze_module_handle_t,
    description: *const ze_kernel_desc_t,
    out: *mut ze_kernel_handle_t,
) -> Answer {
    let module = handles::get::<Module>(module.0)?;
    // SAFETY: by the caller.
    let name = unsafe { CStr::from_ptr((*description).pKernelName) };
    let code = module.program.kernel(name).ok_or(ZE_RESULT_ERROR_INVALID_KERNEL_NAME)?;
    let state =
        Mutex::new(State { arguments: vec![None; code.arguments], threads: 0, resident: 0 });
    // SAFETY: by the caller.
    unsafe { *out = ze_kernel_handle_t(handles::add(Kernel { module, code, state })) };
    Ok(())
}

pub fn zeKernelDestroy(kernel: ze_kernel_handle_t) -> Answer {
    handles::remove::<Kernel>(kernel.0)
}

pub unsafe fn zeKernelGetProperties(
    kernel: ze_kernel_handle_t,
    out: *mut ze_kernel_properties_t,
) -> Answer {
    // SAFETY: by the caller.
    let (kernel, out) = (handles::get::<Kernel>(kernel.0)?, unsafe { &mut *out });
    let spills = env::var_os("TEST_GPU_SPILLS").is_some() && !kernel.module.has_large_registers;
    out.spillMemSize = if spills { 4096 } else { 0 };
    (out.maxSubgroupSize, out.maxNumSubgroups) = (32, kernel.module.model.max_threads / 32);
    Ok(())
}

pub fn zeKernelSetGroupSize(kernel: ze_kernel_handle_t, x: u32, y: u32, z: u32) -> Answer {
    let kernel = handles::get::<Kernel>(kernel.0)?;
    require(y == 1 && z == 1, "sub-groups would not span the rows of this group")?;
    if x > kernel.module.model.max_threads {
        return Err(ZE_RESULT_ERROR_INVALID_GROUP_SIZE_DIMENSION);
    }
    kernel.lock()?.threads = x;
    Ok(())
}

pub unsafe fn zeKernelSetArgumentValue(
    kernel: ze_kernel_handle_t,
    index: u32,
    bytes: usize,
    value: *const c_void,
) -> Answer {
    let argument = match value.is_null() {
        true => Argument::Shared(bytes),
        // SAFETY: by the caller.
        false => Argument::Value(unsafe { slice::from_raw_parts(value.cast(), bytes) }.to_vec()),
    };
    let kernel = handles::get::<Kernel>(kernel.0)?;
    let mut state = kernel.lock()?;
    let place = state.arguments.get_mut(index as usize);
    *place.ok_or(ZE_RESULT_ERROR_INVALID_KERNEL_ARGUMENT_INDEX)? = Some(argument);
    Ok(())
}

pub fn zeKernelSetIndirectAccess(
    kernel: ze_kernel_handle_t,
    flags: ze_kernel_indirect_access_flags_t,
) -> Answer {
    handles::get::<Kernel>(kernel.0)?.lock()?.resident = flags;
    Ok(())
}

pub unsafe fn zeKernelSuggestMaxCooperativeGroupCount(
    kernel: ze_kernel_handle_t,
    out: *mut u32,
) -> Answer {
    let model = handles::get::<Kernel>(kernel.0)?.module.model;
    // SAFETY: by the caller.
    unsafe { *out = device::cooperating_groups(model) };
    Ok(())
}
