//! Libraries: code that is loaded once for every context.

use std::path::Path;

use ptx_frontend::ir::Segment;

use super::jit::JitReport;
use super::module::give_variable;
use super::prelude::*;
use crate::core::handles::object;
use crate::core::{Library, Module, process};
use crate::edge::image;

/// A library whose image is not valid code. It loads, has no kernels, and fails where it is used.
pub struct BadLibrary {
    handle: CUlibrary,
    pub error: Error,
}

object!(BadLibrary, CUlibrary, INVALID_HANDLE);

fn load(
    library: &Out<CUlibrary>,
    parts: &[&[u8]],
    report: &JitReport,
    options: &[CUlibraryOption],
) -> Result {
    // We keep what we need of the image, and have no use for a table of host functions.
    valid(options.iter().all(|option| option.0 < CU_LIBRARY_NUM_OPTIONS.0))?;
    let bad = |error| BadLibrary::register(|handle| BadLibrary { handle, error }).handle;
    library.set(match report.run(|| Library::load(parts)) {
        Err(error @ (INVALID_IMAGE | INVALID_PTX)) => bad(error),
        // The runtime then loads all of a program's images as it starts, and gives up if one fails.
        Err(NO_BINARY_FOR_GPU) if process::get()?.settings.loads_eagerly => bad(NO_BINARY_FOR_GPU),
        loaded => loaded?.handle,
    })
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

    pub fn cuLibraryUnload(library: CUlibrary) -> Result {
        BadLibrary::unregister(library)
            .map(drop)
            .or_else(|_| Library::get(library).map(|it| it.unload()))
    }

    pub fn cuLibraryGetKernel(kernel: Out<CUkernel>, library: Arc<Library>, name: &CStr) -> Result {
        kernel.set(library.kernel(library.kernel_number(name.to_bytes())?).handle)
    }

    pub fn cuLibraryGetKernelCount(count: Out<u32>, library: CUlibrary) -> Result {
        if BadLibrary::get(library).is_ok() {
            return count.set(0);
        }
        count.set(Library::get(library)?.index().kernels.len() as u32)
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
