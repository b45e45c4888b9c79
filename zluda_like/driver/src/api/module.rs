//! Modules: code that is loaded into one context.

use std::path::Path;

use super::jit::JitReport;
use super::prelude::*;
use crate::core::{Library, Module, process};
use crate::edge::image;

fn load(module: &Out<CUmodule>, parts: &[&[u8]], report: &JitReport) -> Result {
    let context = Context::current()?;
    let library = report.run(|| Library::load(parts))?;
    let loaded = Module::load(&context, library.clone()).inspect_err(|_| library.forget())?;
    module.set(loaded.handle)
}

pub fn give_variable(
    (address, bytes): (CUdeviceptr, u64),
    address_out: &Option<Out<CUdeviceptr>>,
    bytes_out: &Option<Out<usize>>,
) -> Result {
    address_out.offer(address);
    bytes_out.offer(bytes as usize);
    valid(address_out.is_some() || bytes_out.is_some())
}

impl Api {
    pub fn cuModuleLoad(module: Out<CUmodule>, path: &Path) -> Result {
        load(&module, &image::parts_of_bytes(&image::read(path)?)?, &JitReport::default())
    }

    pub unsafe fn cuModuleLoadData(module: Out<CUmodule>, image: *const c_void) -> Result {
        // SAFETY: the program passes an image.
        load(&module, &unsafe { image::parts(image) }?, &JitReport::default())
    }

    pub unsafe fn cuModuleLoadFatBinary(module: Out<CUmodule>, image: *const c_void) -> Result {
        // SAFETY: the program passes an image.
        unsafe { Api::cuModuleLoadData(module, image) }
    }

    pub unsafe fn cuModuleLoadDataEx(
        module: Out<CUmodule>,
        image: *const c_void,
        count: usize,
        options: Items<CUjit_option>,
        values: Items<*mut c_void>,
    ) -> Result {
        // SAFETY: the program passes an image and its options.
        unsafe { load(&module, &image::parts(image)?, &JitReport::new(count, &options, &values)?) }
    }

    pub fn cuModuleUnload(module: Arc<Module>) -> Result {
        ensure(module.owns_library, NOT_PERMITTED)?;
        module.unload();
        Ok(())
    }

    /// Told that it is lazy, the runtime loads each fatbin at its first use, and a bad one fails only there.
    pub fn cuModuleGetLoadingMode(mode: Out<CUmoduleLoadingMode>) -> Result {
        let is_eager = process::get()?.settings.loads_eagerly;
        mode.set(if is_eager { CU_MODULE_EAGER_LOADING } else { CU_MODULE_LAZY_LOADING })
    }

    pub fn cuModuleGetFunction(
        function: Out<CUfunction>,
        module: Arc<Module>,
        name: &CStr,
    ) -> Result {
        valid(!name.is_empty())?;
        function.set(module.function(module.library.kernel_number(name.to_bytes())?).handle)
    }

    pub fn cuModuleGetFunctionCount(count: Out<u32>, module: Arc<Module>) -> Result {
        count.set(module.library.index().kernels.len() as u32)
    }

    pub fn cuModuleEnumerateFunctions(
        functions: Items<CUfunction>,
        capacity: usize,
        module: Arc<Module>,
    ) -> Result {
        let count = module.library.index().kernels.len().min(capacity);
        functions.fill((0..count).map(|number| module.function(number).handle))
    }

    pub fn cuModuleGetGlobal_v2(
        address: Option<Out<CUdeviceptr>>,
        bytes: Option<Out<usize>>,
        module: Arc<Module>,
        name: &CStr,
    ) -> Result {
        valid(module.library.kernel_number(name.to_bytes()).is_err())?;
        give_variable(module.variable(name.to_bytes())?, &address, &bytes)
    }
}
