//! The loader's functions, as methods that give a `Result`.

#![allow(non_snake_case, clippy::too_many_arguments)]

use std::ffi::{c_char, c_void};
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anywarp_device::Error;
use level_zero_sys::*;
use libloading::Library;
use once_cell::sync::OnceCell;

const LOADER: &str = "libze_loader.so.1";
/// What a loader of the oldest version that we take does not have yet.
const LATER_FUNCTIONS: [&str; 1] = ["zePhysicalMemGetProperties"];

/// How many calls have failed. Any of them may have been the first sign of a lost device.
pub static FAILURES: AtomicU64 = AtomicU64::new(0);

#[derive(Clone, Copy, Debug)]
pub struct Failure {
    pub call: &'static str,
    pub code: ze_result_t,
}

pub type Call<T = ()> = Result<T, Failure>;

macro_rules! api {
    ($($getter:ident { $($slot:literal $name:ident($($argument:ident: $type:ty),*);)* })*) => {
        pub struct Api {
            $($($name: Option<unsafe extern "C" fn($($type),*) -> ze_result_t>,)*)*
            _library: Library,
        }

        impl Api {
            fn bind(library: Library) -> Result<Api, libloading::Error> {
                Ok(Api {
                    // SAFETY: the signatures are those of the headers, and the library is kept.
                    $($($name: match unsafe { library.get(stringify!($name).as_bytes()) } {
                        Err(_) if LATER_FUNCTIONS.contains(&stringify!($name)) => None,
                        found => Some(*found?),
                    },)*)*
                    _library: library,
                })
            }

            $($(
                pub unsafe fn $name(&self, $($argument: $type),*) -> Call {
                    let _call = crate::exit::enter_loader();
                    // SAFETY: the caller keeps the function's contract.
                    let answer = self.$name.map(|function| unsafe { function($($argument),*) });
                    match answer.unwrap_or(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE) {
                        ZE_RESULT_SUCCESS => Ok(()),
                        code => Err(Failure::count(stringify!($name), code)),
                    }
                }
            )*)*
        }
    };
}
level_zero_sys::functions!(api);

impl Api {
    /// The loader stays for the life of the process, as its drivers start threads.
    pub fn get() -> Result<&'static Api, Error> {
        static API: OnceCell<Api> = OnceCell::new();
        // SAFETY: the loader is made to be opened by name.
        API.get_or_try_init(|| unsafe { Library::new(LOADER) }.and_then(Api::bind)).map_err(|cause| {
            Error::Unavailable(format!(
                "cannot use the Level Zero loader: {cause}. Install version 1.14 or later of it, \
                 and Intel's GPU driver (the packages libze1 and libze-intel-gpu1)"
            ))
        })
    }
}

/// Calls a function that writes one result.
pub fn output<T: Default>(call: impl FnOnce(*mut T) -> Call) -> Call<T> {
    let mut result = T::default();
    call(&mut result).map(|()| result)
}

/// Calls a function twice: for the number of its results, and then with room for them.
pub fn enumerate<N, T>(call: impl Fn(*mut N, *mut T) -> Call) -> Call<Vec<T>>
where
    N: Copy + Default + TryInto<usize>,
    T: Clone + Default,
{
    let mut count = output(|count| call(count, std::ptr::null_mut()))?;
    let mut results = vec![T::default(); count.try_into().unwrap_or(0)];
    if !results.is_empty() {
        call(&mut count, results.as_mut_ptr())?;
    }
    Ok(results)
}

/// Reads the answer of a call that waits or polls.
pub fn is_ready(answer: Call) -> Call<bool> {
    match answer {
        Err(Failure { code: ZE_RESULT_NOT_READY, .. }) => Ok(false),
        other => other.map(|()| true),
    }
}

/// For a call that releases something, where no one is left to take an error.
pub fn released(answer: Call) {
    if let Err(failure) = answer {
        tracing::warn!("{failure}");
    }
}

pub fn text(letters: &[c_char]) -> String {
    let bytes: Vec<u8> = letters.iter().map(|&it| it as u8).take_while(|&it| it != 0).collect();
    String::from_utf8_lossy(&bytes).trim().to_owned()
}

impl Failure {
    fn count(call: &'static str, code: ze_result_t) -> Failure {
        if code != ZE_RESULT_NOT_READY {
            FAILURES.fetch_add(1, Relaxed);
        }
        let failure = Failure { call, code };
        if failure.is_loss() {
            crate::exit::HAS_LOST_A_DEVICE.store(true, Relaxed);
        }
        failure
    }

    fn is_loss(self) -> bool {
        matches!(self.code, ZE_RESULT_ERROR_DEVICE_LOST | ZE_RESULT_ERROR_DEVICE_REQUIRES_RESET)
    }

    pub fn is_out_of_memory(self) -> bool {
        matches!(
            self.code,
            ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY | ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY
        )
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match ze_result_t::NAMED.iter().find(|named| named.1 == self.code) {
            Some((name, _)) => write!(f, "{} failed with {name}", self.call),
            None => write!(f, "{} failed with code {:#x}", self.call, self.code.0),
        }
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Error {
        match failure {
            _ if failure.is_loss() => Error::Lost(format!(
                "the GPU was lost ({failure}). A kernel may have touched memory that is not \
                     its own, or under the i915 kernel driver have run for too long: see `dmesg`, \
                     and start the program again"
            )),
            _ if failure.is_out_of_memory() => {
                Error::Limit(format!("{failure}. Free some memory, or launch smaller kernels"))
            }
            _ => Error::Lost(format!(
                "{failure}. Please report this, with the output of `anywarp selftest`"
            )),
        }
    }
}
