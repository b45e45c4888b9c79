//! A program's last work is often followed by no call at all, so its end is watched for.

use std::ffi::{c_int, c_void};
use std::process;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use super::timing::{self, Collect};
use super::{IS_INSIDE, contexts};
use crate::core::recorder::RECORDER;

/// The process that has given the device work.
static OWNER: OnceLock<u32> = OnceLock::new();

unsafe extern "C" {
    fn __cxa_at_quick_exit(handler: extern "C" fn(), library: *mut c_void) -> c_int;
}

pub fn watch() {
    OWNER.get_or_init(|| {
        // SAFETY: the library is never unloaded.
        unsafe {
            libc::atexit(finish);
            __cxa_at_quick_exit(finish, std::ptr::null_mut());
        }
        process::id()
    });
}

/// A forked child has our notes, but not the device.
fn is_owner() -> bool {
    OWNER.get().is_some_and(|&owner| owner == process::id())
}

extern "C" fn finish() {
    let Some(recorder) = RECORDER.as_ref().filter(|_| is_owner()) else { return };
    let was_inside = IS_INSIDE.replace(true);
    contexts::settle(recorder, None);
    timing::collect(recorder, Collect::Finished);
    IS_INSIDE.set(was_inside);
}

/// The `_exit` that the host would have reached without us, which may be a sanitizer's. It is
/// found early, as a signal's handler or a child of `vfork` may not search.
static NEXT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: extern "C" fn() = find_next;

extern "C" fn find_next() {
    // SAFETY: it takes a string.
    NEXT.store(unsafe { libc::dlsym(libc::RTLD_NEXT, c"_exit".as_ptr()) }, Relaxed);
}

/// It runs no handlers, and is how Python's workers and many test runners' children end.
#[unsafe(no_mangle)]
extern "C" fn _exit(status: c_int) -> ! {
    // A signal that has interrupted one of our calls would find that call's locks held.
    if is_owner() && !IS_INSIDE.get() {
        finish();
    }
    // SAFETY: the address is null or that of `_exit`, and neither way returns.
    unsafe {
        if let Some(next) = std::mem::transmute::<*mut c_void, Option<extern "C" fn(c_int) -> !>>(
            NEXT.load(Relaxed),
        ) {
            next(status)
        }
        libc::syscall(libc::SYS_exit_group, status);
        std::hint::unreachable_unchecked()
    }
}

#[unsafe(no_mangle)]
extern "C" fn _Exit(status: c_int) -> ! {
    _exit(status)
}
