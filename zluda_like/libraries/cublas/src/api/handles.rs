//! Handles, their settings, and versions.

use std::sync::Arc;

use anywarp_base::{Error, Items, Out, Result, Workspace, functions, valid};
use cuda_driver_sys::CUstream;

use super::status::Status;
use crate::call::Setting::{self, *};
use crate::call::{Blas, HANDLES, XT_HANDLES};

/// The releases whose interfaces these are, for each soname.
pub const VERSION_13: i32 = 130_100;
pub const VERSION_12: i32 = 120_901;

fn find(handle: usize) -> Result<Arc<Blas>> {
    HANDLES.get(handle).ok_or(Error::NotInitialized)
}

fn find_xt(handle: usize) -> Result<Arc<Blas>> {
    XT_HANDLES.get(handle).ok_or(Error::NotInitialized)
}

functions! { Status;
    cublasCreate_v2(handle: *mut usize) = |out: Out<usize>| out.set(HANDLES.insert(Blas::new()?));
    cublasDestroy_v2(handle: usize) =
        |it| HANDLES.remove(it).map(|blas| blas.handle.close()).ok_or(Error::NotInitialized);
    cublasSetStream_v2(handle: usize, stream: CUstream) =
        |it, stream| set_stream(&*find(it)?, stream);
    cublasGetStream_v2(handle: usize, stream: *mut CUstream) =
        |it, out: Out<CUstream>| out.set(find(it)?.handle.stream().raw());
    cublasSetWorkspace_v2(handle: usize, address: u64, bytes: u64) = set_workspace;
    cublasSetPointerMode_v2(handle: usize, mode: i32) = set_pointer_mode;
    cublasGetPointerMode_v2(handle: usize, mode: *mut i32) =
        |it, out: Out<i32>| out.set(find(it)?.handle.has_device_scalars().into());

    cublasGetVersion_v2(handle: usize, version: *mut i32) =
        |_: usize, out: Out<i32>| out.set(VERSION_13);
    cublasGetVersion_v2_so12(handle: usize, version: *mut i32) =
        |_: usize, out: Out<i32>| out.set(VERSION_12);
    cublasGetProperty(part: u32, value: *mut i32) = |part, out| property(VERSION_13, part, out);
    cublasGetProperty_so12(part: u32, value: *mut i32) =
        |part, out| property(VERSION_12, part, out);

    cublasXtCreate(handle: *mut usize) = |out: Out<usize>| out.set(XT_HANDLES.insert(Blas::new()?));
    cublasXtDestroy(handle: usize) =
        |it| XT_HANDLES.remove(it).map(drop).ok_or(Error::NotInitialized);
    cublasXtDeviceSelect(handle: usize, count: i32, devices: *const i32) = select_devices;
    cublasXtGetNumBoards(count: i32, devices: *const i32, boards: *mut i32) = count_boards;
}

#[unsafe(no_mangle)]
extern "C" fn cublasGetCudartVersion() -> usize {
    13_000
}

#[unsafe(no_mangle)]
extern "C" fn cublasGetCudartVersion_so12() -> usize {
    12_090
}

macro_rules! settings {
    ($($find:ident: $($get:ident $set:ident $setting:ident: $ty:ty = $is_valid:expr;)*;)*) => {
        functions! { Status; $($(
            $get(handle: usize, value: *mut $ty) =
                |it, out: Out<$ty>| out.set($find(it)?.get($setting) as $ty);
            $set(handle: usize, value: $ty) =
                |it, value: $ty| change(&*$find(it)?, $setting, value as i64, $is_valid);
        )*)*}
    };
}

settings! {
    find:
    cublasGetMathMode cublasSetMathMode MathMode: u32 = |_, mode| mode < 32;
    cublasGetAtomicsMode cublasSetAtomicsMode AtomicsMode: u32 = |_, mode| mode < 2;
    cublasGetSmCountTarget cublasSetSmCountTarget MultiprocessorTarget: u32 = |blas, count| {
        blas.handle.stream().device().is_ok_and(|it| count <= it.multiprocessors.into())
    };
    cublasGetEmulationStrategy cublasSetEmulationStrategy EmulationStrategy: u32 = |_, it| it < 3;
    cublasGetEmulationSpecialValuesSupport cublasSetEmulationSpecialValuesSupport
        EmulatedSpecialValues: u32 = |_, mask| mask <= 0xFFFF;
    cublasGetFixedPointEmulationMantissaControl cublasSetFixedPointEmulationMantissaControl
        MantissaControl: u32 = |_, mode| mode < 2;
    cublasGetFixedPointEmulationMaxMantissaBitCount cublasSetFixedPointEmulationMaxMantissaBitCount
        MostMantissaBits: i32 = |_, bits| bits >= 0;
    cublasGetFixedPointEmulationMantissaBitOffset cublasSetFixedPointEmulationMantissaBitOffset
        MantissaBitOffset: i32 = |_, _| true;
    cublasGetFixedPointEmulationMantissaBitCountPointer
        cublasSetFixedPointEmulationMantissaBitCountPointer MantissaBitsPointer: usize =
            |_, _| true;
    ;
    find_xt:
    cublasXtGetBlockDim cublasXtSetBlockDim XtBlockSize: i32 = |_, size| size > 0;
    cublasXtGetPinningMemMode cublasXtSetPinningMemMode XtPinning: u32 = |_, mode| mode < 2;
    ;
}

fn change(blas: &Blas, setting: Setting, value: i64, is_valid: fn(&Blas, i64) -> bool) -> Result {
    valid(is_valid(blas, value)).map(|()| blas.set(setting, value))
}

/// A workspace serves one stream, so it is forgotten.
pub fn set_stream(blas: &Blas, stream: CUstream) -> Result {
    blas.handle.set_stream(stream);
    blas.handle.set_workspace(Workspace::default());
    Ok(())
}

fn set_workspace(handle: usize, address: u64, bytes: u64) -> Result {
    let bytes = if address == 0 { 0 } else { bytes };
    find(handle).map(|blas| blas.handle.set_workspace(Workspace { address, bytes }))
}

fn set_pointer_mode(handle: usize, mode: i32) -> Result {
    let blas = find(handle)?;
    valid(mode == 0 || mode == 1).map(|()| blas.handle.set_device_scalars(mode == 1))
}

pub fn property(version: i32, part: usize, out: Out<i32>) -> Result {
    let parts = [version / 10_000, version / 100 % 100, version % 100];
    out.set(*parts.get(part).ok_or(Error::InvalidValue)?)
}

/// They are checked, but the work goes to the calling thread's device.
fn select_devices(handle: usize, count: i32, devices: Items<i32>) -> Result {
    let blas = find_xt(handle)?;
    valid(count > 0 && blas.get(XtHasDevices) == 0)?;
    for &device in devices.first(count as usize)? {
        // SAFETY: it gets a place for its result.
        let found =
            blas.handle.stream().call(|driver, _| unsafe { driver.cuDeviceGet(&mut 0, device) });
        found.map_err(|_| Error::Internal)?;
    }
    blas.set(XtHasDevices, 1);
    Ok(())
}

fn count_boards(count: i32, _: Items<i32>, boards: Out<i32>) -> Result {
    valid(count >= 0)?;
    boards.set(count)
}
