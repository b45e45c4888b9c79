//! The unpublished tables of functions without which the CUDA runtime does not start.
//!
//! A table is an array of words, most of which begin with their size in bytes. A slot that no
//! runtime has been seen to call refuses.

#[cfg(feature = "runtime-handshake")]
mod handshake;
mod libraries;

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use cuda_driver_sys::*;

use crate::api::Api;
use crate::core::context::Stored;
use crate::core::error::{INVALID_VALUE, NOT_SUPPORTED, Result};
use crate::core::handles::Object;
use crate::core::{Context, Gpu};
use crate::edge::arguments::{FromC, Out};
use crate::edge::guard;

#[repr(transparent)]
struct Table<const SLOTS: usize>([*const c_void; ROOM]);

/// NVIDIA's libraries call slots without reading the size, so each table goes on past its end.
const ROOM: usize = 64;

// SAFETY: it holds sizes and pointers to code, and never changes.
unsafe impl<const SLOTS: usize> Sync for Table<SLOTS> {}

impl<const SLOTS: usize> Table<SLOTS> {
    const fn new(functions: &[(usize, *const c_void)]) -> Self {
        let mut slots = [refuse as *const c_void; ROOM];
        slots[0] = std::ptr::without_provenance(size_of::<[usize; SLOTS]>());
        let mut next = 0;
        while next < functions.len() {
            slots[functions[next].0] = functions[next].1;
            next += 1;
        }
        Table(slots)
    }

    fn address(&self) -> *const c_void {
        self.0.as_ptr().cast()
    }
}

static RUNTIME: Table<13> = Table::new(&[
    (2, primary_context as _),
    (6, load_module as _),
    (7, acknowledge as _),
    (12, acknowledge as _),
]);
static HOOKS: Table<7> = Table::new(&[(2, call_hooks as _), (6, domain_hooks as _)]);
static STORAGE: Table<4> = Table::new(&[(0, store as _), (1, remove as _), (2, fetch as _)]);
static CHECKS: Table<4> = Table::new(&[(2, check_context as _), (3, acknowledge as _)]);
static EMPTY: Table<4> = Table::new(&[]);

pub fn find(id: &CUuuid) -> Result<*const c_void> {
    Ok(match u128::from_be_bytes(id.bytes.map(|byte| byte as u8)) {
        anywarp_edge::private::ID => (&raw const libraries::TABLE).cast(),
        0x6bd5fb6c_5bf4_e74a_8987_d93912fd9df9 => RUNTIME.address(),
        0xa094798c_2e74_2e74_93f2_0800200c0a66 => HOOKS.address(),
        0xc693336e_1121_df11_a8c3_68f355d89593 => STORAGE.address(),
        0x263e8860_7cd2_6143_92f6_bbd5006dfa7e => CHECKS.address(),
        0x42d85a81_23f6_cb47_8298_f6e78a3aecdc | 0x21318c60_9714_3248_8ca6_41ff7324c8f2 => {
            EMPTY.address()
        }
        #[cfg(feature = "runtime-handshake")]
        0xd4082055_bde6_704b_8d34_ba123c66e1f2 => handshake::TABLE.address(),
        #[cfg(not(feature = "runtime-handshake"))]
        0xd4082055_bde6_704b_8d34_ba123c66e1f2 => {
            return Err(INVALID_VALUE.because(
                "this build leaves out the CUDA runtime's handshake, so only programs that use \
                 the driver API directly can run; build with the feature `runtime-handshake`",
            ));
        }
        other => {
            tracing::debug!("there is no export table {other:032x}");
            return Err(INVALID_VALUE);
        }
    })
}

/// The handle, without retaining the context.
unsafe extern "C" fn primary_context(out: *mut CUcontext, device: CUdevice) -> CUresult {
    // SAFETY: the runtime passes a place for the result.
    guard(|| unsafe { Out::from_c(out) }?.set(Gpu::get(device)?.primary_context().handle))
}

unsafe extern "C" fn load_module(out: *mut CUmodule, wrapper: *const c_void) -> CUresult {
    // SAFETY: the runtime passes a place for the result, and a fatbin's wrapper.
    guard(|| unsafe { Api::cuModuleLoadData(Out::from_c(out)?, wrapper) })
}

/// NVIDIA's libraries try many, and do without.
extern "C" fn refuse() -> CUresult {
    guard(|| {
        tracing::info!("a private function of NVIDIA's driver is refused");
        Err(NOT_SUPPORTED)
    })
}

/// For notices to attached tools, of which there are none.
extern "C" fn acknowledge() -> CUresult {
    CUDA_SUCCESS
}

/// Flags by which a profiler asks to hear of each runtime call. They stay clear.
unsafe extern "C" fn call_hooks(out: *mut *const AtomicU32, count: *mut usize) {
    static FLAGS: [AtomicU32; 1024] = [const { AtomicU32::new(0) }; _];
    // SAFETY: the runtime passes places for both results.
    unsafe { (*out, *count) = (FLAGS.as_ptr(), FLAGS.len()) };
}

unsafe extern "C" fn domain_hooks(out: *mut *const AtomicU32, count: *mut usize) {
    static FLAGS: [AtomicU32; 14] = [const { AtomicU32::new(0) }; _];
    // SAFETY: the runtime passes places for both results.
    unsafe { (*out, *count) = (FLAGS.as_ptr(), FLAGS.len()) };
}

unsafe extern "C" fn check_context(_: CUcontext, out: *mut u32) -> CUresult {
    // SAFETY: the runtime passes a place for the result.
    guard(|| unsafe { Out::from_c(out) }?.set(0))
}

fn named_or_current(context: CUcontext) -> Result<Arc<Context>> {
    if context.0 == 0 { Context::bound() } else { Context::get(context) }
}

extern "C" fn store(
    context: CUcontext,
    key: usize,
    value: usize,
    destructor: Option<extern "C" fn(CUcontext, usize, usize)>,
) -> CUresult {
    guard(|| {
        named_or_current(context)?.storage.write().insert(key, Stored { value, destructor });
        Ok(())
    })
}

extern "C" fn remove(context: CUcontext, key: usize) -> CUresult {
    guard(|| {
        named_or_current(context)?.storage.write().remove(&key);
        Ok(())
    })
}

/// Runs in nearly every call of the runtime.
unsafe extern "C" fn fetch(out: *mut usize, context: CUcontext, key: usize) -> CUresult {
    guard(|| {
        let value = named_or_current(context)?.storage.read().get(&key).ok_or(INVALID_VALUE)?.value;
        // SAFETY: the runtime passes a place for the result.
        unsafe { Out::from_c(out) }?.set(value)
    })
}

#[test]
fn slots_that_we_lack_refuse() {
    for slot in [EMPTY.0[1], EMPTY.0[ROOM - 1], RUNTIME.0[1]] {
        // SAFETY: a caller's arguments are its own to clean up.
        let function =
            unsafe { std::mem::transmute::<*const c_void, extern "C" fn() -> CUresult>(slot) };
        assert_eq!(function(), CUDA_ERROR_NOT_SUPPORTED);
    }
    assert_eq!(EMPTY.0[0].addr(), 32);
}
