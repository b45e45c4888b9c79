//! NVML's statuses, and how its functions are declared.

use std::ffi::{CStr, c_char, c_int};

use anywarp_edge::Failure;

pub type Result<T = ()> = std::result::Result<T, Error>;
pub type Out<T> = anywarp_edge::Out<T, Error>;
pub type Items<T> = anywarp_edge::Items<T, Error>;

#[derive(Clone, Copy, Debug)]
pub enum Error {
    Uninitialized = 1,
    InvalidArgument = 2,
    NotSupported = 3,
    NotFound = 6,
    InsufficientSize = 7,
    DriverNotLoaded = 9,
    FunctionNotFound = 13,
    VersionMismatch = 25,
    Unknown = 999,
}

impl Failure for Error {
    const INVALID: Error = Error::InvalidArgument;
    const BUG: Error = Error::Unknown;
}

/// Declares functions by their names, and each parameter as `name: C's type => the body's type`.
/// They fail before `nvmlInit`, unless they are `always` ready.
macro_rules! functions {
    ($($(#[$ready:ident])? fn $($name:ident)|+ ($($parameters:tt)*) $body:block)*) => {
        $($crate::edge::functions!(@names [$($ready)?] $($name)+, ($($parameters)*) $body);)*
    };
    (@names $ready:tt $($name:ident)+, $parameters:tt $body:block) => {
        $($crate::edge::functions!(@one $ready $name $parameters $body);)+
    };
    (@one [$($ready:ident)?] $name:ident ($($argument:ident: $raw:ty => $checked:ty),* $(,)?)
        $body:block) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $raw),*) -> std::ffi::c_int {
            let needs_session = stringify!($($ready)?) != "always";
            $crate::edge::call(stringify!($name), needs_session, &|| {
                // SAFETY: the caller keeps the contract that NVML documents for these arguments.
                $(let $argument: $checked = unsafe {
                    anywarp_edge::FromC::<_, $crate::edge::Error>::from_c($argument)
                }?;)*
                $body
            })
        }
    };
}

pub(crate) use functions;

pub fn call(name: &str, needs_session: bool, body: &dyn Fn() -> Result) -> c_int {
    anywarp_settings::log::start();
    let result = anywarp_edge::guard(|| {
        if needs_session {
            crate::session::census()?;
        }
        body()
    });
    tracing::trace!("{name} = {result:?}");
    result.map_or_else(|error| error as c_int, |()| 0)
}

/// NVML writes all of a text or none.
pub fn write_whole(place: Items<c_char>, capacity: usize, text: &str) -> Result {
    Error::unless(!place.is_null())?;
    if text.len() >= capacity {
        return Err(Error::InsufficientSize);
    }
    place.write_text(capacity, text).map(drop)
}

/// The first field of a record that has versions.
pub const fn version_of<Record>(number: u32) -> u32 {
    number << 24 | size_of::<Record>() as u32
}

/// By their numbers. Programs match them, so they are NVIDIA's.
const STATUSES: [&CStr; 31] = [
    c"Success",
    c"Uninitialized",
    c"Invalid Argument",
    c"Not Supported",
    c"Insufficient Permissions",
    c"Already Initialized",
    c"Not Found",
    c"Insufficient Size",
    c"Insufficient External Power",
    c"Driver Not Loaded",
    c"Timeout",
    c"Interrupt Request Issue",
    c"NVML Shared Library Not Found",
    c"Function Not Found",
    c"Corrupted infoROM",
    c"GPU is lost",
    c"GPU requires reset",
    c"GPU access blocked by the operating system",
    c"Driver/library version mismatch",
    c"In use by another client",
    c"Insufficient Memory",
    c"No data",
    c"vGPU ECC not supported",
    c"Insufficient Resources",
    c"Invalid Frequency",
    c"Argument version mismatch",
    c"Requested functionality has been deprecated",
    c"System is not in ready state",
    c"No supported GPUs were found",
    c"Resource not in correct state to perform requested operation",
    c"Reset type is not supported for given device",
];

#[unsafe(no_mangle)]
extern "C" fn nvmlErrorString(status: c_int) -> *const c_char {
    STATUSES.get(status as usize).unwrap_or(&c"Unknown Error").as_ptr()
}
