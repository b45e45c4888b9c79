//! Modules. Each passes `spirv-val`, and is held to what Intel's GPU compiler would accept.
//!
//! A native binary is the model, the options and the SPIR-V, one after another.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_char};
use std::path::Path;
use std::sync::{Arc, Weak};
use std::{env, fs, slice};

use level_zero_sys::*;
use parking_lot::Mutex;
use rspirv::dr;

use crate::device::{self, Context};
use crate::settings::{self, Model};
use crate::{Answer, compiler, enumerate, handles, opencl, stand_in, validator};

pub struct Module {
    _context: Arc<Context>,
    pub device: ze_device_handle_t,
    pub model: &'static Model,
    pub has_large_registers: bool,
    pub program: Arc<opencl::Program>,
    native: Vec<u8>,
}

struct Log(String);

pub unsafe fn zeModuleCreate(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    description: *const ze_module_desc_t,
    out: *mut ze_module_handle_t,
    log: *mut ze_module_build_log_handle_t,
) -> Answer {
    let (context, model) = (handles::get(context.0)?, device::model(device)?);
    // SAFETY: by the caller.
    let (format, input, options) = unsafe {
        let ze_module_desc_t { format, inputSize, pInputModule, pBuildFlags, .. } = *description;
        let options = CStr::from_ptr(pBuildFlags).to_string_lossy();
        (format, slice::from_raw_parts(pInputModule, inputSize), options)
    };
    let native = match format {
        ZE_MODULE_FORMAT_NATIVE => input.to_vec(),
        _ => {
            settings::log(&format!("compile {options}"));
            [format!("{}\n{options}\n", model.name).as_bytes(), input].concat()
        }
    };
    let [name, options, spirv] = native.splitn(3, |&it| it == b'\n').collect::<Vec<_>>()[..] else {
        return Err(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY);
    };
    if name != model.name.as_bytes() {
        return Err(ZE_RESULT_ERROR_INVALID_NATIVE_BINARY);
    }

    let options = String::from_utf8_lossy(options);
    let has_large_registers = options.contains("-ze-opt-large-register-file");
    let program = dr::load_bytes(spirv).map_err(|error| error.to_string()).and_then(|module| {
        compiler::check(model, &options, &module)?;
        build(spirv, module)
    });
    let message = program.as_ref().err().cloned().unwrap_or_default();
    // SAFETY: by the caller.
    unsafe {
        if !log.is_null() {
            *log = ze_module_build_log_handle_t(handles::add(Log(message)));
        }
        let program = program.map_err(|_| ZE_RESULT_ERROR_MODULE_BUILD_FAILURE)?;
        let module =
            Module { _context: context, device, model, has_large_registers, program, native };
        *out = ze_module_handle_t(handles::add(module));
    }
    Ok(())
}

/// A native binary is loaded right after it was compiled, and need not be built twice.
fn build(spirv: &[u8], module: dr::Module) -> Result<Arc<opencl::Program>, String> {
    static BUILT: Mutex<BTreeMap<String, Weak<opencl::Program>>> = Mutex::new(BTreeMap::new());
    static LAST: Mutex<Option<Arc<opencl::Program>>> = Mutex::new(None);
    let hash = blake3::hash(spirv).to_hex()[..16].to_owned();
    if let Some(program) = BUILT.lock().get(&hash).and_then(Weak::upgrade) {
        return Ok(program);
    }
    if let Some(folder) = env::var_os("TEST_GPU_SAVE") {
        let path = Path::new(&folder).join(&hash).with_extension("spv");
        fs::write(path, spirv).map_err(|error| error.to_string())?;
    }
    validator::validate(spirv).map_err(|error| format!("spirv-val: {error}"))?;
    let program = Arc::new(opencl::Program::build(&stand_in::rewrite(module)?)?);
    BUILT.lock().insert(hash, Arc::downgrade(&program));
    *LAST.lock() = Some(program.clone());
    Ok(program)
}

pub fn zeModuleDestroy(module: ze_module_handle_t) -> Answer {
    handles::remove::<Module>(module.0)
}

pub unsafe fn zeModuleGetNativeBinary(
    module: ze_module_handle_t,
    size: *mut usize,
    out: *mut u8,
) -> Answer {
    // SAFETY: by the caller.
    unsafe { enumerate(size, out, &handles::get::<Module>(module.0)?.native) }
}

pub fn zeModuleBuildLogDestroy(log: ze_module_build_log_handle_t) -> Answer {
    handles::remove::<Log>(log.0)
}

pub unsafe fn zeModuleBuildLogGetString(
    log: ze_module_build_log_handle_t,
    size: *mut usize,
    out: *mut c_char,
) -> Answer {
    let text = format!("{}\0", handles::get::<Log>(log.0)?.0);
    // SAFETY: by the caller.
    unsafe { enumerate(size, out.cast(), text.as_bytes()) }
}
