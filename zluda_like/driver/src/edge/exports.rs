//! The library's symbols and a table of them, from the list in `cuda-driver-sys`.

#![allow(non_snake_case, non_camel_case_types, clippy::too_many_arguments)]

use std::ffi::CStr;

use cuda_driver_sys::*;

pub struct Entry {
    pub symbol: &'static CStr,
    /// What `cuGetProcAddress` calls it, from `version` on.
    pub name: &'static str,
    pub version: i32,
    /// Whether the null stream means the calling thread's own.
    pub per_thread: bool,
    /// The parameters' names, with spaces between.
    pub parameters: &'static str,
    pub address: Address,
}

pub struct Address(pub *const c_void);

// SAFETY: it points to code.
unsafe impl Sync for Address {}

/// Expands to the first branch for a plain symbol, and to the second for a per-thread variant.
macro_rules! by_variant {
    ({ $($plain:tt)* } { $($per_thread:tt)* }) => { $($plain)* };
    ($_:ident { $($plain:tt)* } { $($per_thread:tt)* }) => { $($per_thread)* };
}

pub(crate) use by_variant;

macro_rules! export {
    ($($symbol:ident($($argument:ident: $ty:ty),*) $name:literal $version:literal
        $(per_thread $plain:ident)?;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq)]
        #[allow(clippy::enum_variant_names)]
        pub enum Symbol {
            $($symbol,)*
        }

        /// In the order of [`Symbol`]: by name, and then by variant and version.
        pub static ENTRIES: [Entry; [$(Symbol::$symbol),*].len()] = [$(Entry {
            symbol: c_string(concat!(stringify!($symbol), "\0")),
            name: $name,
            version: $version,
            per_thread: by_variant!($($plain)? { false } { true }),
            parameters: stringify!($($argument)*),
            address: Address($symbol as *const c_void),
        }),*];

        // `dispatch` defines them. Those who call one from inside the library do so as any client.
        unsafe extern "C" {
            $(pub fn $symbol($($argument: $ty),*) -> CUresult;)*
        }
    };
}

for_each_function!(export);

impl Symbol {
    pub fn entry(self) -> &'static Entry {
        &ENTRIES[self as usize]
    }

    pub fn works_before_init(self) -> bool {
        let name = self.entry().name;
        ["cuInit", "cuDriverGetVersion", "cuGetProcAddress", "cuGetExportTable"].contains(&name)
            || name.starts_with("cuGetError")
            || name.starts_with("cuLogs")
    }

    pub fn works_in_host_functions(self) -> bool {
        self.works_before_init() || self == Symbol::cuThreadExchangeStreamCaptureMode
    }
}

/// Every symbol that goes by a name.
pub fn named(name: &str) -> &'static [Entry] {
    let from = &ENTRIES[ENTRIES.partition_point(|entry| entry.name < name)..];
    &from[..from.partition_point(|entry| entry.name == name)]
}

/// The newest symbol of a name that is not above `version`.
pub fn variant(name: &str, version: i32, per_thread: bool) -> Option<&'static Entry> {
    let fits = |entry: &&Entry| entry.version <= version && (per_thread || !entry.per_thread);
    named(name).iter().filter(fits).max_by_key(|entry| (entry.per_thread, entry.version))
}

const fn c_string(text: &'static str) -> &'static CStr {
    match CStr::from_bytes_with_nul(text.as_bytes()) {
        Ok(text) => text,
        Err(_) => panic!("a symbol holds a NUL"),
    }
}

#[test]
fn names_are_sorted_for_searching() {
    assert!(ENTRIES.is_sorted_by_key(|entry| entry.name));
}
