//! Libraries: code that is loaded once for every context.

use std::path::Path;

use ptx_frontend::ir::Segment;

use super::jit::JitReport;
use super::module::give_variable;
use super::prelude::*;
use crate::core::{Library, Module};
use crate::edge::image;

fn load(
    library: &Out<CUlibrary>,
    parts: &[&[u8]],
    report: &JitReport,
    options: &[CUlibraryOption],
) -> Result {
    // We keep what we need of the image, and have no use for a table of host functions.
    valid(options.iter().all(|option| option.0 < CU_LIBRARY_NUM_OPTIONS.0))?;
    library.set(report.run(|| Library::load(parts))?.handle)
}

impl Api {
    pub unsafe fn cuLibraryLoadData(
        library: Out<CUlibrary>,
        image: *const c_void,
        jit_options: Items<CUjit_option>,
        jit_values: Items<*mut c_void>,
        jit_count: usize,
        options: Items<CUlibraryOption>,
        _values: Items<*mut c_void>,
        count: usize,
    ) -> Result {
        // SAFETY: the program passes an image and its options.
        let (parts, report) = unsafe {
            (image::parts(image)?, JitReport::new(jit_count, &jit_options, &jit_values)?)
        };
        load(&library, &parts, &report, options.first(count)?)
    }

    pub unsafe fn cuLibraryLoadFromFile(
        library: Out<CUlibrary>,
        path: &Path,
        jit_options: Items<CUjit_option>,
        jit_values: Items<*mut c_void>,
        jit_count: usize,
        options: Items<CUlibraryOption>,
        _values: Items<*mut c_void>,
        count: usize,
    ) -> Result {
        // SAFETY: the program passes options.
        let report = unsafe { JitReport::new(jit_count, &jit_options, &jit_values) }?;
        load(&library, &image::parts_of_bytes(&image::read(path)?)?, &report, options.first(count)?)
    }

    pub fn cuLibraryUnload(library: Arc<Library>) -> Result {
        library.unload();
        Ok(())
    }

    pub fn cuLibraryGetKernel(kernel: Out<CUkernel>, library: Arc<Library>, name: &CStr) -> Result {
        kernel.set(library.kernel(library.kernel_number(name.to_bytes())?).handle)
    }

    pub fn cuLibraryGetKernelCount(count: Out<u32>, library: Arc<Library>) -> Result {
        count.set(library.index().kernels.len() as u32)
    }

    pub fn cuLibraryEnumerateKernels(
        kernels: Items<CUkernel>,
        capacity: usize,
        library: Arc<Library>,
    ) -> Result {
        let count = library.index().kernels.len().min(capacity);
        kernels.fill((0..count).map(|number| library.kernel(number).handle))
    }

    pub fn cuLibraryGetModule(module: Out<CUmodule>, library: Arc<Library>) -> Result {
        module.set(Module::of_library(&Context::current()?, &library)?.handle)
    }

    pub fn cuLibraryGetGlobal(
        address: Option<Out<CUdeviceptr>>,
        bytes: Option<Out<usize>>,
        library: Arc<Library>,
        name: &CStr,
    ) -> Result {
        let module = Module::of_library(&Context::current()?, &library)?;
        give_variable(module.variable(name.to_bytes())?, &address, &bytes)
    }

    /// The runtime asks before any context exists.
    pub fn cuLibraryGetManaged(
        address: Option<Out<CUdeviceptr>>,
        bytes: Option<Out<usize>>,
        library: Arc<Library>,
        name: &CStr,
    ) -> Result {
        let variable = library.variable(name.to_bytes())?;
        ensure(variable.segment == Segment::Managed, NOT_FOUND)?;
        let base = library.managed_base(Gpu::get(0)?, [0; 4])?;
        give_variable((base + variable.offset, variable.bytes), &address, &bytes)
    }
}
