//! Stands in for `dlsym`, which is how Python's bindings find the compilers' functions.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::ptr;
use std::sync::OnceLock;

use super::{Compiler, Original, TakesOptions};
use crate::{Route, jump_as_routed_by};

type Dlsym = unsafe extern "C" fn(*mut c_void, *const c_char) -> *mut c_void;

#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void {
    jump_as_routed_by!(route)
}

/// Sanitizers look up the C library's functions with `RTLD_NEXT` before they are ready to serve
/// any, so that path calls none that they replace.
unsafe extern "C" fn route(library: *mut c_void, name: *const c_char) -> Route<Dlsym, *mut c_void> {
    let is_ours = library != libc::RTLD_NEXT
        // SAFETY: `dlsym` takes a string.
        && Compiler::with_function(unsafe { CStr::from_ptr(name) }).is_some();
    Route {
        function: if is_ours { look_up_and_wrap } else { system_dlsym() },
        first_argument: library,
    }
}

pub fn system_dlsym() -> Dlsym {
    // SAFETY: glibc has this version of `dlsym` on every x86-64 system.
    unsafe {
        let address = libc::dlvsym(libc::RTLD_NEXT, c"dlsym".as_ptr(), c"GLIBC_2.2.5".as_ptr());
        std::mem::transmute::<*mut c_void, Dlsym>(address)
    }
}

unsafe extern "C" fn look_up_and_wrap(library: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: these are the arguments of `dlsym`.
    unsafe {
        let name = CStr::from_ptr(name);
        let address = super::linked::find_original(library, name);
        Original::new(name, address).and_then(wrapper_of).map_or(address, |it| it as *mut c_void)
    }
}

/// A process may hold several releases of each compiler, and each needs a wrapper of its own.
const WRAPPERS: [TakesOptions; 8] = [
    wrapper::<0>,
    wrapper::<1>,
    wrapper::<2>,
    wrapper::<3>,
    wrapper::<4>,
    wrapper::<5>,
    wrapper::<6>,
    wrapper::<7>,
];

static WRAPPED: [OnceLock<Original>; WRAPPERS.len()] = [const { OnceLock::new() }; _];

fn wrapper_of(original: Original) -> Option<TakesOptions> {
    let holds_or_takes_it = |slot: &OnceLock<Original>| {
        ptr::fn_addr_eq(slot.get_or_init(|| original).function, original.function)
    };
    Some(WRAPPERS[WRAPPED.iter().position(holds_or_takes_it)?])
}

unsafe extern "C" fn wrapper<const SLOT: usize>(
    object: *mut c_void,
    count: c_int,
    options: *const *const c_char,
) -> c_int {
    // SAFETY: the program takes this for the original function.
    unsafe { WRAPPED[SLOT].wait().call_keeping_ptx(object, count, options) }
}
