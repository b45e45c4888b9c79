//! Makes NVIDIA's run-time compilers keep PTX in the cubins that they build.
//!
//! Numba and most other users of NVRTC and nvJitLink hand the driver a cubin, which as a rule holds
//! only machine code. With `-lineinfo` it holds its PTX too, and still runs on an NVIDIA GPU. So
//! that option is added to the one function of each compiler that takes options, whether a program
//! is [`linked`] to the function or [`looked_up`] its address. The same is done for [`nvcc`].

mod linked;
mod looked_up;
mod nvcc;

use std::ffi::{CStr, c_char, c_int, c_void};
use std::slice;

/// The options with which a cubin holds its PTX, for `nvcc` and NVRTC alike.
const NVCC_KEEPS_PTX: [&str; 4] = ["-lineinfo", "--generate-line-info", "-G", "--device-debug"];

/// The signature that `nvrtcCompileProgram` and `nvJitLinkCreate` share.
type TakesOptions = unsafe extern "C" fn(*mut c_void, c_int, *const *const c_char) -> c_int;

#[derive(Clone, Copy)]
enum Compiler {
    Nvrtc,
    NvJitLink,
}

impl Compiler {
    fn with_function(name: &CStr) -> Option<Self> {
        match name.to_bytes() {
            b"nvrtcCompileProgram" => Some(Self::Nvrtc),
            b"nvJitLinkCreate" => Some(Self::NvJitLink),
            name => name.starts_with(b"__nvJitLinkCreate_").then_some(Self::NvJitLink),
        }
    }

    /// Whether these options ask for a cubin without PTX.
    fn drops_ptx(self, options: &[&[u8]]) -> bool {
        let has = |names: &[&str]| names.iter().any(|name| options.contains(&name.as_bytes()));
        match self {
            Self::Nvrtc => {
                let names_a_gpu = |option: &&[u8]| {
                    option.split(|byte| b"= ".contains(byte)).any(|word| word.starts_with(b"sm_"))
                };
                options.iter().any(names_a_gpu) && !has(&NVCC_KEEPS_PTX)
            }
            Self::NvJitLink => !has(&["-lineinfo", "-g", "-ptx"]),
        }
    }
}

/// One of the compilers' own functions.
#[derive(Clone, Copy)]
struct Original {
    compiler: Compiler,
    function: TakesOptions,
}

impl Original {
    /// # Safety
    /// `address` is null, or what `dlsym` gave for `name`.
    unsafe fn new(name: &CStr, address: *mut c_void) -> Option<Self> {
        let compiler = Compiler::with_function(name)?;
        // SAFETY: the functions that `with_function` names have this signature.
        let function = unsafe { std::mem::transmute::<*mut c_void, Option<TakesOptions>>(address) };
        Some(Self { compiler, function: function? })
    }

    /// # Safety
    /// The arguments suit the function.
    unsafe fn call_keeping_ptx(
        self,
        object: *mut c_void,
        count: c_int,
        options: *const *const c_char,
    ) -> c_int {
        // SAFETY: the caller's promise. Null options are the compiler's to refuse.
        unsafe {
            if count > 0 && !options.is_null() {
                let given = slice::from_raw_parts(options, count as usize);
                let texts = given.iter().filter(|option| !option.is_null());
                let texts: Vec<_> = texts.map(|&text| CStr::from_ptr(text).to_bytes()).collect();
                if self.compiler.drops_ptx(&texts) {
                    let extended = [given, &[c"-lineinfo".as_ptr()]].concat();
                    return (self.function)(object, count + 1, extended.as_ptr());
                }
            }
            (self.function)(object, count, options)
        }
    }
}
