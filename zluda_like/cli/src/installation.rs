//! Finds the rest of the product, relative to this executable.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use anywarp_settings::layout::{FRONT_PREFIX, PRELOAD};

pub const LIBRARY: &str = "libcuda.so.1";

/// `lib/anywarp`, which holds [`LIBRARY`] and the CPU compiler.
pub fn library_folder() -> Result<PathBuf> {
    let executable = env::current_exe().context("cannot find this executable")?;
    let folder = executable.ancestors().take(3).last().unwrap_or(&executable).join("lib/anywarp");
    ensure!(
        folder.join(LIBRARY).exists(),
        "{} is missing; keep bin/ and lib/ of the installation together",
        folder.join(LIBRARY).display()
    );
    Ok(folder)
}

/// The files of that folder to preload after [`LIBRARY`] where the GPU is not NVIDIA's. Of a
/// library's sonames the newest comes first, and serves those who name no version.
pub fn replacements(folder: &Path) -> Result<Vec<OsString>> {
    let entries =
        fs::read_dir(folder).with_context(|| format!("cannot list {}", folder.display()))?;
    let mut names = Vec::from_iter(entries.flatten().map(|entry| entry.file_name()));
    names.retain(|name| name.as_bytes().starts_with(FRONT_PREFIX.as_bytes()));
    names.sort_by(|a, b| (b.len(), b).cmp(&(a.len(), a)));
    names.insert(0, PRELOAD.into());
    Ok(names)
}
