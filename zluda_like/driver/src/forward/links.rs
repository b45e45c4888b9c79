//! The inputs of the real driver's linker.

use std::slice;
use std::sync::Arc;

use anywarp_nvidia::{Driver, Patched};
use cuda_driver_sys::*;
use parking_lot::Mutex;
use ptx_frontend::container;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::images::{self, Use};
use super::origins;

/// The GPU of each link that names one.
static TARGETS: Mutex<FxHashMap<usize, u32>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));

/// # Safety
/// The arguments are the result and the arguments of `cuLinkCreate`.
pub unsafe fn note_target(
    code: CUresult,
    count: u32,
    options: *const CUjit_option,
    values: *const *mut c_void,
    link: *const CUlinkState,
) -> CUresult {
    // The bits above these mark `a` and `f` targets.
    const SM: usize = 0xffff;
    // SAFETY: the driver has accepted the options and written the link.
    unsafe {
        if code == CUDA_SUCCESS
            && let Some(at) = (0..count as usize).rfind(|&at| *options.add(at) == CU_JIT_TARGET)
        {
            TARGETS.lock().insert((*link).into(), ((*values.add(at)).addr() & SM) as u32);
        }
    }
    code
}

pub fn forget(link: CUlinkState) {
    TARGETS.lock().remove(&link.into());
    origins::set(link, None);
}

/// The bytes of a link's input. PTX ends at its NUL.
///
/// # Safety
/// The arguments are those of `cuLinkAddData`.
pub unsafe fn input<'a>(kind: CUjitInputType, data: *mut c_void, bytes: usize) -> Option<&'a [u8]> {
    // SAFETY: the caller's promise.
    let data =
        (!data.is_null()).then(|| unsafe { slice::from_raw_parts(data.cast::<u8>(), bytes) })?;
    if kind == CU_JIT_INPUT_PTX { data.split(|&byte| byte == 0).next() } else { Some(data) }
}

/// Adds the patched form of an input to a link. `None` where the input needs no patch.
pub fn add_patched(
    real: &Driver,
    link: CUlinkState,
    kind: CUjitInputType,
    data: Option<&[u8]>,
    add: impl Fn(CUjitInputType, *mut c_void, usize) -> CUresult,
) -> Option<CUresult> {
    let images = container::modules(data.filter(|_| kind != CU_JIT_INPUT_NVVM)?).ok()?.concat();
    let sm = TARGETS.lock().get(&link.into()).copied();
    let patched = images::patch(real, &images, Use::Link { sm }).ok()??;
    for refusal in patched.refusals.iter().filter(|refusal| !refusal.is_kernel) {
        anywarp_settings::log::warning(format_args!(
            "{refusal}; a kernel that calls it from another input of the link will trap"
        ));
    }
    let first = Patched { original_target: patched.original_target, ..Patched::default() };
    let mut origin = origins::of(link).map_or(first, Arc::unwrap_or_clone);
    origin.refusals.extend_from_slice(&patched.refusals);
    origins::set(link, Some(Arc::new(origin)));
    let mut codes = patched
        .inputs
        .iter()
        .map(|input| add(input.kind(), input.bytes.as_ptr().cast_mut().cast(), input.bytes.len()));
    Some(codes.find(|&code| code != CUDA_SUCCESS).unwrap_or(CUDA_SUCCESS))
}
