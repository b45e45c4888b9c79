//! `nvcc` is a program, so it gets the option through its environment as it starts. Setting that for
//! all programs would not do: beside `-G` the option is a warning, or with `-Werror` a failure.

use std::ffi::{CStr, OsStr, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, slice};

use super::NVCC_KEEPS_PTX;

const ADDED_FLAGS: &str = "NVCC_APPEND_FLAGS";

#[used]
#[unsafe(link_section = ".init_array")]
static AT_START: unsafe extern "C" fn(c_int, *const *const c_char) = add_option;

/// # Safety
/// The arguments are those of `main`, as glibc passes them to a library that is preloaded.
unsafe extern "C" fn add_option(count: c_int, words: *const *const c_char) {
    // SAFETY: the caller's promise.
    let words = unsafe { slice::from_raw_parts(words, count as usize) };
    // SAFETY: the same.
    let mut words = words.iter().map(|&word| unsafe { CStr::from_ptr(word) }.to_bytes());
    let program = words.next().and_then(|path| Path::new(OsStr::from_bytes(path)).file_name());
    if !program.is_some_and(|name| name.as_bytes().starts_with(b"nvcc")) {
        return;
    }
    let [first, mut last] =
        ["NVCC_PREPEND_FLAGS", ADDED_FLAGS].map(|it| env::var_os(it).unwrap_or_default());
    let keeps_ptx = |word: &[u8]| NVCC_KEEPS_PTX.iter().any(|option| option.as_bytes() == word);
    let is_inherited = [&first, &last]
        .iter()
        .any(|it| it.as_bytes().split(u8::is_ascii_whitespace).any(keeps_ptx));
    if !is_inherited && !words.any(keeps_ptx) {
        // Given to the assembler alone, it leaves the PTX as it is.
        last.push(" -Xptxas -lineinfo");
        // SAFETY: the program has not begun, so it has no other thread.
        unsafe { env::set_var(ADDED_FLAGS, last) };
    }
}
