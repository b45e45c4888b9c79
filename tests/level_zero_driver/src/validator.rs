//! What `spirv-val` checks, by its library: a driver gives its host no children.

use std::error::Error;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::LazyLock;
use std::{env, ptr};

use libloading::Library;

const SPV_ENV_UNIVERSAL_1_4: c_int = 20;

#[repr(C)]
struct Diagnostic {
    position: [usize; 3],
    error: *const c_char,
}

type Create = unsafe extern "C" fn(c_int) -> *mut c_void;
type Validate = unsafe extern "C" fn(*mut c_void, *const u32, usize, *mut *mut Diagnostic) -> c_int;
type Destroy = unsafe extern "C" fn(*mut c_void);

static TOOLS: LazyLock<Library> = LazyLock::new(|| {
    let path = env::var_os("TEST_GPU_VALIDATOR").expect("scripts/with-test-gpu sets it");
    // SAFETY: the library is made to be opened.
    unsafe { Library::new(path) }.expect("SPIRV-Tools")
});

pub fn validate(spirv: &[u8]) -> Result<(), Box<dyn Error>> {
    let words: Vec<u32> = spirv.as_chunks().0.iter().map(|&it| u32::from_ne_bytes(it)).collect();
    let mut diagnostic = ptr::null_mut();
    // SAFETY: the signatures are those of libspirv.h, and each object is destroyed after its use.
    unsafe {
        let context = TOOLS.get::<Create>(b"spvContextCreate")?(SPV_ENV_UNIVERSAL_1_4);
        let check = TOOLS.get::<Validate>(b"spvValidateBinary")?;
        let code = check(context, words.as_ptr(), words.len(), &raw mut diagnostic);
        let text =
            diagnostic.as_ref().map(|it| CStr::from_ptr(it.error).to_string_lossy().into_owned());
        TOOLS.get::<Destroy>(b"spvDiagnosticDestroy")?(diagnostic.cast());
        TOOLS.get::<Destroy>(b"spvContextDestroy")?(context);
        if code == 0 { Ok(()) } else { Err(text.unwrap_or_default().into()) }
    }
}
