//! `libanywarp_libraries.so`: every library that takes the place of one of NVIDIA's.
//!
//! Programs never name this file. They load a front (`front.s`) for each soname in `libraries.txt`,
//! and the first call through one loads this. A library's crate exports its functions under
//! NVIDIA's names. One that differs between sonames is exported as `NAME_so12` too, and the front
//! whose soname ends in 12 prefers that.

use std::collections::BTreeSet;
use std::ffi::{CStr, c_char};
use std::panic::catch_unwind;
use std::path::Path;

use anywarp_cudnn as _;
use anywarp_nvml as _;
use anywarp_record::{Event, FOLDER_VARIABLE, Folder, Missing};
use parking_lot::Mutex;

/// Tells the user, and `anywarp suite`, of a call to a function that no crate here exports.
///
/// # Safety
/// `name` is a string.
#[unsafe(no_mangle)]
unsafe extern "C" fn anywarp_lacks(name: *const c_char) {
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    // SAFETY: the caller's promise.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned();
    _ = catch_unwind(|| {
        if !SAID.lock().insert(name.clone()) {
            return;
        }
        anywarp_settings::log::start();
        anywarp_settings::log::warning(format_args!(
            "{name} is not supported; docs/library-functions.md lists what is"
        ));
        let folder = std::env::var_os(FOLDER_VARIABLE);
        if let Some(Ok((folder, _))) = folder.map(|path| Folder::open(Path::new(&path))) {
            _ = folder.append(Event::Refused(Missing::Call(name)));
        }
    });
}
