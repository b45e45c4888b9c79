//! The C functions.

use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use anywarp_base::{
    Error, FromC, Handle, Items, Out, Registry, Result, Stream, Workspace, functions, unsupported,
    valid,
};
use anywarp_cublas::{Status, VERSION_12, VERSION_13, property};
use cuda_driver_sys::CUstream;

use crate::algorithms::{self, Algorithm, Found};
use crate::attributes::{create, destroy, get, init, set};
use crate::descriptors::{Emulation, Layout, Matmul, Preference, Transform};
use crate::matmul::matmul;
use crate::problem::Problem;
use crate::transform::transform;

/// A handle has no settings: each call names its stream and its workspace.
static HANDLES: Registry<Handle> = Registry::new();
/// No search is ever kept, which is within any capacity.
static CACHE_CAPACITY: AtomicUsize = AtomicUsize::new(8192);

/// Shows that a handle is one of ours or of cuBLAS's.
struct Live;

impl FromC<usize, Error> for Live {
    unsafe fn from_c(handle: usize) -> Result<Live> {
        let is_live = anywarp_cublas::is_handle(handle) || HANDLES.get(handle).is_some();
        is_live.then_some(Live).ok_or(Error::NotInitialized)
    }
}

/// The five functions of each kind of descriptor.
macro_rules! descriptors {
    ($($kind:ident { $($field:ident: $ty:ty),* }:
        $create:ident $init:ident $destroy:ident $set:ident $get:ident;)*) => {
        functions! { Status; $(
            $create(out: *mut *mut $kind $(, $field: $ty)*) =
                |out $(, $field: $ty)*| create(out, $kind { $($field,)* ..$kind::DEFAULT });
            $init(out: *mut $kind, room: usize $(, $field: $ty)*) =
                |out, room $(, $field: $ty)*|
                    init(out, room, $kind { $($field,)* ..$kind::DEFAULT });
            $destroy(descriptor: *mut $kind) = destroy::<$kind>;
            $set(descriptor: *mut $kind, attribute: i32, value: *const c_void, size: usize) =
                set::<$kind>;
            $get(descriptor: *const $kind, attribute: i32, value: *mut c_void, room: usize,
                written: *mut usize) = get::<$kind>;
        )*}
    };
}

descriptors! {
    Layout { data_type: i32, rows: u64, columns: u64, leading: i64 }:
        cublasLtMatrixLayoutCreate cublasLtMatrixLayoutInit_internal cublasLtMatrixLayoutDestroy
        cublasLtMatrixLayoutSetAttribute cublasLtMatrixLayoutGetAttribute;
    Matmul { compute_type: i32, scale_type: i32 }:
        cublasLtMatmulDescCreate cublasLtMatmulDescInit_internal cublasLtMatmulDescDestroy
        cublasLtMatmulDescSetAttribute cublasLtMatmulDescGetAttribute;
    Transform { scale_type: i32 }:
        cublasLtMatrixTransformDescCreate cublasLtMatrixTransformDescInit_internal
        cublasLtMatrixTransformDescDestroy cublasLtMatrixTransformDescSetAttribute
        cublasLtMatrixTransformDescGetAttribute;
    Preference {}:
        cublasLtMatmulPreferenceCreate cublasLtMatmulPreferenceInit_internal
        cublasLtMatmulPreferenceDestroy cublasLtMatmulPreferenceSetAttribute
        cublasLtMatmulPreferenceGetAttribute;
    Emulation {}:
        cublasLtEmulationDescCreate cublasLtEmulationDescInit_internal cublasLtEmulationDescDestroy
        cublasLtEmulationDescSetAttribute cublasLtEmulationDescGetAttribute;
}

functions! { Status;
    cublasLtMatmul(handle: usize, how: *const Matmul, alpha: *const c_void, a: u64,
        a_layout: *const Layout, b: u64, b_layout: *const Layout, beta: *const c_void, c: u64,
        c_layout: *const Layout, d: u64, d_layout: *const Layout, algorithm: *const Algorithm,
        workspace: u64, bytes: u64, stream: CUstream) =
        |_: Live, how, alpha, a, a_layout, b, b_layout, beta, c, c_layout, d, d_layout,
            _: *const Algorithm, address, bytes, stream| {
            let problem = Problem::new(how, (a_layout, b_layout, c_layout, d_layout))?;
            let room = Workspace { address, bytes: if address == 0 { 0 } else { bytes } };
            matmul(&Stream::without_handle(stream, room)?, problem, [alpha, beta], [a, b, c, d])
        };
    cublasLtMatrixTransform(handle: usize, how: *const Transform, alpha: *const c_void, a: u64,
        a_layout: *const Layout, beta: *const c_void, b: u64, b_layout: *const Layout, c: u64,
        c_layout: *const Layout, stream: CUstream) =
        |_: Live, how, alpha, a, a_layout, beta, b, b_layout, c, c_layout, stream| {
            let stream = Stream::without_handle(stream, Workspace::default())?;
            transform(&stream, how, [(alpha, a, a_layout), (beta, b, b_layout)], c, c_layout)
        };

    cublasLtMatmulAlgoGetHeuristic(handle: usize, how: *const Matmul, a: *const Layout,
        b: *const Layout, c: *const Layout, d: *const Layout, preference: *const Preference,
        wanted: i32, results: *mut Found, count: *mut i32) =
        |_: Live, how, a, b, c, d, preference, wanted, results, count| {
            algorithms::search(how, (a, b, c, d), preference, wanted, results, count)
        };
    cublasLtMatmulAlgoCheck(handle: usize, how: *const Matmul, a: *const Layout, b: *const Layout,
        c: *const Layout, d: *const Layout, algorithm: *const Algorithm, result: *mut Found) =
        |_: Live, how, a, b, c, d, algorithm: Items<Algorithm>, result: *mut Found| {
            let algorithm = algorithm.first(1)?[0];
            let result = result.as_mut().ok_or(Error::InvalidValue)?;
            algorithms::check(how, (a, b, c, d), algorithm, result)
        };
    cublasLtMatmulAlgoGetIds(handle: usize, compute: i32, scale: i32, a: i32, b: i32, c: i32,
        d: i32, wanted: i32, ids: *mut i32, count: *mut i32) =
        |_: Live, compute, scale, a, b, c, d, wanted, ids, count| {
            algorithms::list([compute, scale, a, b, c, d], wanted, ids, count)
        };
    cublasLtMatmulAlgoInit(handle: usize, compute: i32, scale: i32, a: i32, b: i32, c: i32, d: i32,
        id: i32, out: *mut Algorithm) =
        |_: Live, compute, scale, a, b, c, d, id, out| {
            algorithms::init([compute, scale, a, b, c, d], id, out)
        };
    cublasLtMatmulAlgoCapGetAttribute(algorithm: *const Algorithm, attribute: i32,
        value: *mut c_void, room: usize, written: *mut usize) = algorithms::capability;
    cublasLtMatmulAlgoConfigGetAttribute(algorithm: *const Algorithm, attribute: i32,
        value: *mut c_void, room: usize, written: *mut usize) = algorithms::configuration;
    cublasLtMatmulAlgoConfigSetAttribute(algorithm: *mut Algorithm, attribute: i32,
        value: *const c_void, size: usize) = algorithms::configure;
    cublasLtHeuristicsCacheGetCapacity(capacity: *mut usize) =
        |out: Out<usize>| out.set(CACHE_CAPACITY.load(Relaxed));
    cublasLtHeuristicsCacheSetCapacity(capacity: usize) = set_capacity;

    cublasLtCreate(handle: *mut usize) = |out: Out<usize>| out.set(HANDLES.insert(Handle::new()?));
    cublasLtDestroy(handle: usize) =
        |handle| HANDLES.remove(handle).map(|it| it.close()).ok_or(Error::InvalidValue);
    cublasLtGetProperty(part: u32, value: *mut i32) = |part, out| property(VERSION_13, part, out);
    cublasLtGetProperty_so12(part: u32, value: *mut i32) =
        |part, out| property(VERSION_12, part, out);

    cublasLtLoggerSetLevel(level: i32) =
        |level: i32| valid((0..=6).contains(&level)).and_then(|()| log_if(level > 0));
    cublasLtLoggerSetMask(mask: i32) = |mask: i32| log_if(mask != 0);
    cublasLtLoggerSetCallback(callback: usize) = |callback: usize| log_if(callback != 0);
    cublasLtLoggerForceDisable() = || log_if(false);
}

fn set_capacity(capacity: usize) -> Result {
    let rounded = capacity.checked_next_power_of_two().ok_or(Error::InvalidValue)?;
    CACHE_CAPACITY.store(if capacity == 0 { 0 } else { rounded }, Relaxed);
    Ok(())
}

/// The library's own log can only be off.
fn log_if(is_wanted: bool) -> Result {
    if is_wanted {
        unsupported("cuBLASLt's log (ANYWARP_LOG=trace prints each call)")
    } else {
        Ok(())
    }
}

macro_rules! versions {
    ($($name:ident = $version:expr;)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> usize {
            $version as usize
        }
    )*};
}

versions! {
    cublasLtGetVersion = VERSION_13;
    cublasLtGetVersion_so12 = VERSION_12;
    cublasLtGetCudartVersion = 13_000;
    cublasLtGetCudartVersion_so12 = 12_090;
}

#[unsafe(no_mangle)]
extern "C" fn cublasLtGetStatusName(status: i32) -> *const c_char {
    anywarp_cublas::cublasGetStatusName(status)
}

#[unsafe(no_mangle)]
extern "C" fn cublasLtGetStatusString(status: i32) -> *const c_char {
    anywarp_cublas::cublasGetStatusString(status)
}
