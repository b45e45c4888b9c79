//! The names in `lib/anywarp` that both the `anywarp` command and what it preloads must know.

/// What programs need besides the driver, except on the NVIDIA back end.
pub const PRELOAD: &str = "libanywarp_preload.so";

/// A front's file is named by this and the soname of NVIDIA's that it bears.
pub const FRONT_PREFIX: &str = "anywarp_";

/// The search paths that get a folder of ours first, except on the NVIDIA back end.
pub const SEARCHED: [(&str, &str); 4] = [
    ("LD_LIBRARY_PATH", "libraries"),
    ("LIBRARY_PATH", "libraries"),
    ("PATH", "bin"),
    ("PYTHONPATH", "python"),
];
