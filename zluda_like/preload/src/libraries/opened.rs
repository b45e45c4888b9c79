//! Stands in for `dlopen`, by which Python's packages load the copies of NVIDIA's that they bring.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

use anywarp_settings::layout::FRONT_PREFIX;

use super::path_of;
use crate::{Route, jump_as_routed_by};

/// The caller stays the caller, so its own `RUNPATH` and `$ORIGIN` hold for every other file.
#[unsafe(naked)]
#[unsafe(no_mangle)]
unsafe extern "C" fn dlopen(file: *const c_char, mode: c_int) -> *mut c_void {
    jump_as_routed_by!(route)
}

unsafe extern "C" fn route(file: *const c_char) -> Route<*mut c_void, *const c_char> {
    // SAFETY: `dlopen` takes a string or null.
    let front = (!file.is_null()).then(|| front_for(path_of(unsafe { CStr::from_ptr(file) })));
    Route {
        // A sanitizer's stand-in may come next, so no version is named.
        // SAFETY: it takes a string.
        function: unsafe { libc::dlsym(libc::RTLD_NEXT, c"dlopen".as_ptr()) },
        first_argument: front.flatten().map_or(file, CStr::as_ptr),
    }
}

/// The preloaded front that serves a file such as `libcublas.so.12`, `/opt/libcublas.so.12.9.1.4`
/// or `libcublas.so`. The last gets the release that it links to, or else the newest.
fn front_for(file: &Path) -> Option<&'static CStr> {
    let name = file.file_name()?.as_bytes();
    if !name.ends_with(b".so") {
        return first_front(&|soname| begins(name, soname));
    }
    let newest = first_front(&|soname| begins(soname, name))?;
    let is_searched = !file.as_os_str().as_bytes().contains(&b'/');
    match file.canonicalize() {
        Ok(target) if !is_searched && target.extension() != file.extension() => front_for(&target),
        _ => Some(newest),
    }
}

/// Whether `start` is the whole of `name`, or all before one of its dots.
fn begins(name: &[u8], start: &[u8]) -> bool {
    matches!(name.strip_prefix(start), Some([] | [b'.', ..]))
}

/// The path of the first front whose soname suits, in the order in which they were preloaded.
fn first_front(suits: &dyn Fn(&[u8]) -> bool) -> Option<&'static CStr> {
    type Search<'a> = (&'a dyn Fn(&[u8]) -> bool, Option<&'static CStr>);
    unsafe extern "C" fn visit(it: *mut libc::dl_phdr_info, _: usize, data: *mut c_void) -> c_int {
        // SAFETY: the data is the search below. A front's name lasts, as it is never unloaded.
        let ((suits, found), path) =
            unsafe { (&mut *data.cast::<Search>(), CStr::from_ptr((*it).dlpi_name)) };
        let name = path_of(path).file_name().unwrap_or_default().as_bytes();
        *found = name.strip_prefix(FRONT_PREFIX.as_bytes()).is_some_and(suits).then_some(path);
        found.is_some().into()
    }
    let mut search: Search = (suits, None);
    // SAFETY: `visit` gets the data that it expects.
    unsafe { libc::dl_iterate_phdr(Some(visit), ptr::from_mut(&mut search).cast()) };
    search.1
}
