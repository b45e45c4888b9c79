//! The calls that we stand in front of: those that take code, and those that lead from a patched
//! module to its kernels' `PTX_VERSION`, by which CUB chooses launch shapes.
//!
//! Each function here is unsafe as the call that it wraps is, and passes its arguments on.

#![allow(non_snake_case, clippy::too_many_arguments, unsafe_op_in_unsafe_fn)]

use std::ffi::CStr;
use std::ptr::null_mut;
use std::sync::Arc;

use anywarp_nvidia::{Driver, Patched};
use cuda_driver_sys::*;

use super::images::{self, Outcome, Use};
use super::links::{self, add_patched, input};
use super::origins;
use crate::core::recorder::{self, RECORDER};
use crate::edge::exports::{self, ENTRIES, Symbol};
use crate::edge::guard;

/// Defines each wrapper as a C function, in whose body `$driver` is the real driver.
macro_rules! wrappers {
    ($driver:ident; $($symbol:ident($($argument:ident: $ty:ty),*) $body:block)*) => {
        const WRAPPED: &[Symbol] = &[$(Symbol::$symbol),*];

        pub fn of(symbol: Symbol) -> Option<*const c_void> {
            match symbol {
                $(Symbol::$symbol => Some($symbol as *const c_void),)*
                _ => None,
            }
        }

        $(unsafe extern "C" fn $symbol($($argument: $ty),*) -> CUresult {
            let Ok($driver) = Driver::get() else { return CUDA_ERROR_NOT_INITIALIZED };
            let mut code = CUDA_ERROR_UNKNOWN;
            guard(|| {
                code = $body;
                Ok(())
            });
            code
        })*
    };
}

type Values = *mut *mut c_void;

wrappers! { real;
    cuGetProcAddress(name: *const c_char, out: Values, version: i32, flags: u64) {
        substitute(name, out, version, flags, |out, version| real.cuGetProcAddress(name, out, version, flags))
    }
    cuGetProcAddress_v2(name: *const c_char, out: Values, version: i32, flags: u64, status: *mut CUdriverProcAddressQueryResult) {
        substitute(name, out, version, flags, |place, version| {
            real.cuGetProcAddress_v2(name, place, version, flags, if place == out { status } else { null_mut() })
        })
    }

    cuModuleLoadData(out: *mut CUmodule, image: *const c_void) {
        load(out, image, images::patch_at(real, image), |patched| real.cuModuleLoadData(out, patched.unwrap_or(image)))
    }
    cuModuleLoadDataEx(out: *mut CUmodule, image: *const c_void, count: u32, options: *mut CUjit_option, values: Values) {
        load(out, image, images::patch_at(real, image), |patched| {
            real.cuModuleLoadDataEx(out, patched.unwrap_or(image), count, options, values)
        })
    }
    cuModuleLoadFatBinary(out: *mut CUmodule, image: *const c_void) {
        load(out, image, images::patch_at(real, image), |patched| match patched {
            Some(patched) => real.cuModuleLoadData(out, patched),
            None => real.cuModuleLoadFatBinary(out, image),
        })
    }
    cuModuleLoad(out: *mut CUmodule, path: *const c_char) {
        load_file(real, out, path, |patched| match patched {
            Some(patched) => real.cuModuleLoadData(out, patched),
            None => real.cuModuleLoad(out, path),
        })
    }
    cuLibraryLoadData(out: *mut CUlibrary, image: *const c_void, jit: *mut CUjit_option, jit_values: Values, jit_count: u32, options: *mut CUlibraryOption, values: Values, count: u32) {
        load(out, image, images::patch_at(real, image), |patched| {
            real.cuLibraryLoadData(out, patched.unwrap_or(image), jit, jit_values, jit_count, options, values, count)
        })
    }
    cuLibraryLoadFromFile(out: *mut CUlibrary, path: *const c_char, jit: *mut CUjit_option, jit_values: Values, jit_count: u32, options: *mut CUlibraryOption, values: Values, count: u32) {
        load_file(real, out, path, |patched| match patched {
            Some(patched) => real.cuLibraryLoadData(out, patched, jit, jit_values, jit_count, options, values, count),
            None => real.cuLibraryLoadFromFile(out, path, jit, jit_values, jit_count, options, values, count),
        })
    }
    cuModuleUnload(module: CUmodule) {
        unload(module, || real.cuModuleUnload(module))
    }
    cuLibraryUnload(library: CUlibrary) {
        unload(library, || real.cuLibraryUnload(library))
    }

    cuLinkCreate(count: u32, options: *mut CUjit_option, values: Values, out: *mut CUlinkState) {
        links::note_target(real.cuLinkCreate(count, options, values, out), count, options, values, out)
    }
    cuLinkCreate_v2(count: u32, options: *mut CUjit_option, values: Values, out: *mut CUlinkState) {
        links::note_target(real.cuLinkCreate_v2(count, options, values, out), count, options, values, out)
    }
    cuLinkAddData(link: CUlinkState, kind: CUjitInputType, data: *mut c_void, bytes: usize, name: *const c_char, count: u32, options: *mut CUjit_option, values: Values) {
        let add = |kind, data, bytes| real.cuLinkAddData(link, kind, data, bytes, name, count, options, values);
        add_patched(real, link, kind, input(kind, data, bytes), add).unwrap_or_else(|| add(kind, data, bytes))
    }
    cuLinkAddData_v2(link: CUlinkState, kind: CUjitInputType, data: *mut c_void, bytes: usize, name: *const c_char, count: u32, options: *mut CUjit_option, values: Values) {
        let add = |kind, data, bytes| real.cuLinkAddData_v2(link, kind, data, bytes, name, count, options, values);
        add_patched(real, link, kind, input(kind, data, bytes), add).unwrap_or_else(|| add(kind, data, bytes))
    }
    cuLinkAddFile(link: CUlinkState, kind: CUjitInputType, path: *const c_char, count: u32, options: *mut CUjit_option, values: Values) {
        let add = |kind, data, bytes| real.cuLinkAddData(link, kind, data, bytes, path, count, options, values);
        add_patched(real, link, kind, images::read(path).as_deref(), add)
            .unwrap_or_else(|| real.cuLinkAddFile(link, kind, path, count, options, values))
    }
    cuLinkAddFile_v2(link: CUlinkState, kind: CUjitInputType, path: *const c_char, count: u32, options: *mut CUjit_option, values: Values) {
        let add = |kind, data, bytes| real.cuLinkAddData_v2(link, kind, data, bytes, path, count, options, values);
        add_patched(real, link, kind, images::read(path).as_deref(), add)
            .unwrap_or_else(|| real.cuLinkAddFile_v2(link, kind, path, count, options, values))
    }
    cuLinkComplete(link: CUlinkState, cubin: Values, bytes: *mut usize) {
        let code = real.cuLinkComplete(link, cubin, bytes);
        if let Some(origin) = origins::of(link).filter(|_| code == CUDA_SUCCESS && !cubin.is_null()) {
            origins::set_for_cubin(*cubin, origin);
        }
        code
    }
    cuLinkDestroy(link: CUlinkState) {
        links::forget(link);
        real.cuLinkDestroy(link)
    }

    cuModuleGetFunction(out: *mut CUfunction, module: CUmodule, name: *const c_char) {
        look_up(out, module, name, || real.cuModuleGetFunction(out, module, name))
    }
    cuLibraryGetKernel(out: *mut CUkernel, library: CUlibrary, name: *const c_char) {
        look_up(out, library, name, || real.cuLibraryGetKernel(out, library, name))
    }
    cuLibraryGetModule(out: *mut CUmodule, library: CUlibrary) {
        inherit(real.cuLibraryGetModule(out, library), out, 1, origins::of(library))
    }
    cuKernelGetFunction(out: *mut CUfunction, kernel: CUkernel) {
        inherit(real.cuKernelGetFunction(out, kernel), out, 1, origins::of(kernel))
    }
    cuFuncGetModule(out: *mut CUmodule, function: CUfunction) {
        inherit(real.cuFuncGetModule(out, function), out, 1, origins::of(function))
    }
    cuModuleEnumerateFunctions(out: *mut CUfunction, room: u32, module: CUmodule) {
        let mut count = 0;
        real.cuModuleGetFunctionCount(&raw mut count, module);
        inherit(real.cuModuleEnumerateFunctions(out, room, module), out, count.min(room), origins::of(module))
    }
    cuLibraryEnumerateKernels(out: *mut CUkernel, room: u32, library: CUlibrary) {
        let mut count = 0;
        real.cuLibraryGetKernelCount(&raw mut count, library);
        inherit(real.cuLibraryEnumerateKernels(out, room, library), out, count.min(room), origins::of(library))
    }
    cuFuncGetAttribute(out: *mut i32, attribute: CUfunction_attribute, function: CUfunction) {
        as_original(real.cuFuncGetAttribute(out, attribute, function), out, attribute, function)
    }
    cuKernelGetAttribute(out: *mut i32, attribute: CUfunction_attribute, kernel: CUkernel, device: CUdevice) {
        as_original(real.cuKernelGetAttribute(out, attribute, kernel, device), out, attribute, kernel)
    }
}

/// Answers with the real driver's function, or with our wrapper if that is the very function that
/// it wraps. So a variant newer than our headers never gets a wrapper with an older signature.
unsafe fn substitute(
    name: *const c_char,
    out: Values,
    version: i32,
    flags: u64,
    ask: impl Fn(Values, i32) -> CUresult,
) -> CUresult {
    let code = ask(out, version);
    if code != CUDA_SUCCESS || name.is_null() || out.is_null() || (*out).is_null() {
        return code;
    }
    let name = CStr::from_ptr(name);
    let is_version = |version| {
        let mut function = null_mut();
        ask(&raw mut function, version) == CUDA_SUCCESS && function == *out
    };
    let is_wrapped = |symbol: &&Symbol| {
        let entry = &ENTRIES[**symbol as usize];
        entry.name.as_bytes() == name.to_bytes()
            && entry.version <= version
            && is_version(entry.version)
    };
    let wrapper = || WRAPPED.iter().rfind(is_wrapped).and_then(|&symbol| of(symbol));
    if let Some(wrapper) = stand_in(name, version, flags, is_version).or_else(wrapper) {
        *out = wrapper.cast_mut();
    }
    code
}

/// Gives the `count` handles that a call has written their origin.
unsafe fn inherit<H: Into<usize> + Copy>(
    code: CUresult,
    out: *mut H,
    count: u32,
    origin: Option<Arc<Patched>>,
) -> CUresult {
    if code == CUDA_SUCCESS && !out.is_null() {
        (0..count as usize).for_each(|index| origins::set(*out.add(index), origin.clone()));
    }
    code
}

/// `real_load` gets the patched image, if there is one.
unsafe fn load<H: Into<usize> + Copy>(
    out: *mut H,
    image: *const c_void,
    outcome: Outcome,
    real_load: impl FnOnce(Option<*const c_void>) -> CUresult,
) -> CUresult {
    match outcome {
        Ok(Some(patched)) => {
            let code = real_load(Some(patched.inputs[0].bytes.as_ptr().cast()));
            if code != CUDA_SUCCESS {
                tracing::error!(
                    "NVIDIA's driver gives {code:?} for a patched module; ANYWARP_LOG=info lists the changes"
                );
            }
            inherit(code, out, 1, Some(patched))
        }
        Ok(None) => match real_load(None) {
            CUDA_SUCCESS => inherit(CUDA_SUCCESS, out, 1, origins::of_cubin(image)),
            failure => failure,
        },
        Err(error) => error.code(),
    }
}

unsafe fn load_file<H: Into<usize> + Copy>(
    real: &Driver,
    out: *mut H,
    path: *const c_char,
    real_load: impl FnOnce(Option<*const c_void>) -> CUresult,
) -> CUresult {
    let mut file = images::read(path).unwrap_or_default();
    let outcome = images::patch(real, &[&file], Use::Load);
    file.push(0);
    load(out, file.as_ptr().cast(), outcome, real_load)
}

fn unload(handle: impl Into<usize>, real_unload: impl FnOnce() -> CUresult) -> CUresult {
    let origin = origins::of(handle);
    let code = real_unload();
    origin.iter().filter(|_| code == CUDA_SUCCESS).for_each(origins::forget);
    code
}

/// Finds a kernel by name, or says why the patch left it out.
unsafe fn look_up<H: Into<usize> + Copy>(
    out: *mut H,
    module: impl Into<usize>,
    name: *const c_char,
    real_look_up: impl FnOnce() -> CUresult,
) -> CUresult {
    let origin = origins::of(module);
    let mut refusals =
        origin.iter().filter(|_| !name.is_null()).flat_map(|origin| &origin.refusals);
    if let Some(refusal) =
        refusals.find(|refusal| refusal.name.as_bytes() == CStr::from_ptr(name).to_bytes())
    {
        tracing::error!("{refusal}");
        recorder::missing(anywarp_record::Missing::Other(refusal.reason.clone()));
        return CUDA_ERROR_NOT_FOUND;
    }
    inherit(real_look_up(), out, 1, origin)
}

unsafe fn as_original(
    code: CUresult,
    out: *mut i32,
    attribute: CUfunction_attribute,
    kernel: impl Into<usize>,
) -> CUresult {
    if code == CUDA_SUCCESS
        && attribute == CU_FUNC_ATTRIBUTE_PTX_VERSION
        && let Some(origin) = origins::of(kernel)
    {
        *out = origin.original_target as i32;
    }
    code
}

/// While recording, our own export to hand out in place of what NVIDIA's `cuGetProcAddress` found.
/// `is_version` says whether the driver gives that same function for a version.
fn stand_in(
    name: &CStr,
    version: i32,
    flags: u64,
    is_version: impl Fn(i32) -> bool,
) -> Option<*const c_void> {
    RECORDER.as_ref()?;
    let per_thread = flags == u64::from(CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM.0);
    let entry = exports::variant(name.to_str().ok()?, version, per_thread)?;
    is_version(entry.version).then_some(entry.address.0)
}
