//! Binds a front's function at its first call. Only then is the large library loaded.

use std::arch::naked_asm;
use std::ffi::{CStr, CString, c_char, c_void};
use std::os::unix::ffi::OsStringExt;
use std::sync::Once;
use std::sync::atomic::{AtomicPtr, Ordering::Release};

const BUNDLE: &str = "libanywarp_libraries.so";

/// What `front.s` has for each function. The fields are offsets from the record's own start.
#[repr(C)]
struct Export {
    slot: i32,
    /// A function that returns "not supported", as this one's result allows.
    refusal: i32,
    soname: i32,
    name: i32,
}

/// Takes an [`Export`] in `r11`, and goes on to its function with the arguments as they came.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn anywarp_bind() {
    naked_asm!(
        ".irp register, rdi, rsi, rdx, rcx, r8, r9, rax",
        "push \\register",
        ".endr",
        "sub rsp, 128",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, r11",
        "call {bind}",
        "mov r11, rax",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movups xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "add rsp, 128",
        ".irp register, rax, r9, r8, rcx, rdx, rsi, rdi",
        "pop \\register",
        ".endr",
        "jmp r11",
        bind = sym bind,
    )
}

/// It takes no lock, for a constructor may call a front while the dynamic loader holds its own.
/// Threads that race store the same address.
unsafe extern "C" fn bind(export: *const Export) -> *mut c_void {
    let at = |offset: i32| export.wrapping_byte_offset(offset as isize).cast_mut();
    // SAFETY: the front keeps to the record's layout, and is never unloaded.
    unsafe {
        let Export { slot, refusal, soname, name } = export.read();
        let found = find(CStr::from_ptr(at(soname).cast()), CStr::from_ptr(at(name).cast()));
        let function = found.unwrap_or(at(refusal).cast());
        AtomicPtr::from_ptr(at(slot).cast()).store(function, Release);
        function
    }
}

fn find(soname: &CStr, name: &CStr) -> Option<*mut c_void> {
    let bundle = open_bundle().map_err(complain).ok()?;
    let look_up = |name: &CStr| {
        // SAFETY: the handle is never closed. A miss is not left for the program's `dlerror`.
        let (address, _) = unsafe { (libc::dlsym(bundle, name.as_ptr()), libc::dlerror()) };
        (!address.is_null()).then_some(address)
    };
    let major = soname.to_bytes().rsplit(|&byte| byte == b'.').next()?;
    let for_this_soname = CString::new([name.to_bytes(), b"_so", major].concat()).ok()?;
    let found = look_up(&for_this_soname).or_else(|| look_up(name));
    if found.is_none() {
        type Lacks = unsafe extern "C" fn(*const c_char);
        // SAFETY: the bundle defines it so.
        unsafe {
            std::mem::transmute::<*mut c_void, Lacks>(look_up(c"anywarp_lacks")?)(name.as_ptr())
        };
    }
    found
}

fn open_bundle() -> Result<*mut c_void, String> {
    let path = super::folder().unwrap_or_default().join(BUNDLE);
    let path = CString::new(path.into_os_string().into_vec()).map_err(|it| it.to_string())?;
    // SAFETY: the library is ours, and a failure leaves a message.
    unsafe {
        let bundle = libc::dlopen(path.as_ptr(), libc::RTLD_NOW | libc::RTLD_LOCAL);
        if bundle.is_null() {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
        }
        Ok(bundle)
    }
}

fn complain(cause: String) {
    static SAID: Once = Once::new();
    anywarp_settings::log::start();
    SAID.call_once(|| tracing::error!("{cause}; keep the files of the installation together"));
}
