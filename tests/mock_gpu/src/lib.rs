//! A mock of Linux's xe kernel driver, preloaded into a process, so that Intel's real driver starts
//! with no GPU and no debug keys. `scripts/with-mock-gpu` sets it up, and lists its settings.
//!
//! It answers the calls on the first render node, and walks the commands that are submitted. Waits,
//! events, timestamps and the copy engine's copies are real. Kernels take time and compute nothing.

mod cards;
mod control;
mod engine;
mod gpu;
mod memory;
mod query;
mod requests;

use std::ffi::{CStr, c_char, c_int, c_ulong, c_void};
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::{env, io};

use cards::CARD;
use gpu::GPU;

const RENDER_NODE: &CStr = c"/dev/dri/renderD128";
const NODE_IN_SYSFS: &CStr = c"/sys/class/drm/renderD128/device/uevent";
/// The letter in the number of each of DRM's requests.
const DRM_REQUEST: u8 = b'd';

/// An `errno` if it fails.
type Answer = Result<(), c_int>;

/// # Safety
/// As for the C library's, whose last argument is variadic and travels in the same register.
#[unsafe(no_mangle)]
unsafe extern "C" fn ioctl(file: c_int, request: c_ulong, argument: *mut c_void) -> c_int {
    let [number, letter, ..] = request.to_le_bytes();
    // SAFETY: by the caller.
    unsafe {
        if letter != DRM_REQUEST {
            return libc::syscall(libc::SYS_ioctl, file, request, argument) as c_int;
        }
        let Err(code) = requests::answer(number, argument) else { return 0 };
        *libc::__errno_location() = code;
    }
    -1
}

fn describe_node() -> c_int {
    let driver = env::var("MOCK_GPU_SYSFS").unwrap_or("xe".into());
    let (reader, mut writer) = io::pipe().expect("a pipe");
    writeln!(writer, "DRIVER={driver}\nPCI_ID=8086:{:04X}", CARD.pci_id).expect("room in the pipe");
    reader.into_raw_fd()
}

macro_rules! open {
    ($($name:ident)*) => {$(
        /// # Safety
        /// As for [`ioctl`].
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
            // SAFETY: by the caller.
            unsafe {
                match (!path.is_null()).then(|| CStr::from_ptr(path)) {
                    Some(path) if path == RENDER_NODE => GPU.lock().memory.open(),
                    Some(path) if path == NODE_IN_SYSFS => describe_node(),
                    _ => libc::syscall(libc::SYS_openat, libc::AT_FDCWD, path, flags, mode) as c_int,
                }
            }
        }
    )*};
}
open!(open open64 __open_2 __open64_2);
