//! Stands in for the C library's functions that install signal handlers, so that a crash reporter
//! never comes between a kernel on the CPU and our own handler. Until such a kernel has run, and for
//! signals that none can raise, calls pass through.

use std::ffi::{CStr, c_int, c_void};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};
use std::{mem, ptr};

use anywarp_cpu::{is_guarded, sigaction_behind_guard};
use libc::sighandler_t;

/// Calls the function that the host would have reached without us.
macro_rules! pass_on {
    ($name:literal($($argument:ident: $type:ty),*) -> $result:ty) => {{
        static NEXT: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());
        type Function = unsafe extern "C" fn($($type),*) -> $result;
        mem::transmute::<*mut c_void, Function>(find_next($name, &NEXT))($($argument),*)
    }};
}

/// It takes no lock, as handlers install handlers.
fn find_next(name: &CStr, found: &AtomicPtr<c_void>) -> *mut c_void {
    if found.load(Relaxed).is_null() {
        // SAFETY: the names are C strings.
        let next = unsafe {
            match libc::dlsym(libc::RTLD_NEXT, name.as_ptr()) {
                // The C library comes before us.
                next if next.is_null() => {
                    libc::dlsym(libc::dlopen(c"libc.so.6".as_ptr(), libc::RTLD_LAZY), name.as_ptr())
                }
                next => next,
            }
        };
        found.store(next, Relaxed);
    }
    found.load(Relaxed)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sigaction(
    number: c_int,
    new: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: the caller keeps the function's contract.
    unsafe {
        if !is_guarded(number) {
            return pass_on!(
                c"sigaction"(number: c_int, new: *const libc::sigaction, old: *mut libc::sigaction) -> c_int
            );
        }
        let before = sigaction_behind_guard(number, new.as_ref().copied());
        if !old.is_null() {
            old.write(before);
        }
    }
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller keeps the function's contract.
    install(number, handler, libc::SA_RESTART).unwrap_or_else(|| unsafe {
        pass_on!(c"signal"(number: c_int, handler: sighandler_t) -> sighandler_t)
    })
}

/// What `signal` means in a program that is compiled as strict C.
#[unsafe(no_mangle)]
unsafe extern "C" fn __sysv_signal(number: c_int, handler: sighandler_t) -> sighandler_t {
    // SAFETY: the caller keeps the function's contract.
    install(number, handler, libc::SA_RESETHAND | libc::SA_NODEFER).unwrap_or_else(|| unsafe {
        pass_on!(c"__sysv_signal"(number: c_int, handler: sighandler_t) -> sighandler_t)
    })
}

/// Gives the handler before, unless the call is to pass through.
fn install(number: c_int, handler: sighandler_t, sa_flags: c_int) -> Option<sighandler_t> {
    // SAFETY: zeros are a valid action.
    let action = libc::sigaction { sa_sigaction: handler, sa_flags, ..unsafe { mem::zeroed() } };
    (is_guarded(number) && handler != libc::SIG_ERR)
        .then(|| sigaction_behind_guard(number, Some(action)).sa_sigaction)
}
