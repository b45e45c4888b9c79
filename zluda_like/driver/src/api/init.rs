//! Start-up, error texts, and finding the other functions.

use super::export_tables;
use super::prelude::*;
use crate::core::process;
use crate::edge::exports;

impl Api {
    pub fn cuInit(flags: u32) -> Result {
        valid(flags == 0)?;
        process::initialize()
    }

    pub fn cuDriverGetVersion(version: Out<i32>) -> Result {
        version.set(process::DRIVER_VERSION)
    }

    pub fn cuGetErrorName(code: CUresult, name: Out<*const c_char>) -> Result {
        give_text(code.name(), &name)
    }

    pub fn cuGetErrorString(code: CUresult, text: Out<*const c_char>) -> Result {
        give_text(describe(code).or(code.name()), &text)
    }

    pub fn cuGetExportTable(table: Out<*const c_void>, id: &CUuuid) -> Result {
        table.set(std::ptr::null())?;
        table.set(export_tables::find(id)?)
    }

    pub fn cuGetProcAddress(
        name: &CStr,
        function: &mut *mut c_void,
        version: i32,
        flags: u64,
    ) -> Result {
        Api::cuGetProcAddress_v2(name, function, version, flags, None)?;
        ensure(!function.is_null(), NOT_FOUND)
    }

    /// Gives the newest variant of the function that is no newer than `version`.
    pub fn cuGetProcAddress_v2(
        name: &CStr,
        function: &mut *mut c_void,
        version: i32,
        flags: u64,
        status: Option<Out<CUdriverProcAddressQueryResult>>,
    ) -> Result {
        let per_thread = u64::from(CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM.0);
        valid(flags <= per_thread)?;
        let name = name.to_string_lossy();
        let found = exports::variant(&name, version, flags == per_thread);
        *function = found.map_or(std::ptr::null_mut(), |entry| entry.address.0.cast_mut());
        status.offer(match found {
            Some(_) => CU_GET_PROC_ADDRESS_SUCCESS,
            None if exports::named(&name).is_empty() => CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND,
            None => CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT,
        });
        Ok(())
    }

    /// With no profiler attached, NVIDIA's driver too only checks the context.
    pub fn cuProfilerStart() -> Result {
        Context::current().map(drop)
    }

    pub fn cuProfilerStop() -> Result {
        Context::current().map(drop)
    }
}

fn give_text(text: Option<&'static CStr>, out: &Out<*const c_char>) -> Result {
    out.set(text.map_or(std::ptr::null(), CStr::as_ptr))?;
    valid(text.is_some())
}
