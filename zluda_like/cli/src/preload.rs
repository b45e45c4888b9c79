//! `anywarp preload`

use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use crate::installation::{LIBRARY, library_folder, replacements};

/// Print the value of LD_PRELOAD that gives a program the driver and the libraries
///
/// It serves where `anywarp run` cannot stand in front of the program, and is the same for every
/// back end.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  LD_PRELOAD=$(anywarp preload) ./app
  anywarp preload | sed 's/^/LD_PRELOAD=/' >> service.env")]
pub struct Arguments {}

pub fn main(Arguments {}: Arguments) -> Result<ExitCode> {
    let folder = library_folder()?;
    ensure!(
        !folder.as_os_str().as_bytes().iter().any(|byte| b": ".contains(byte)),
        "LD_PRELOAD cannot name {}, which has a space or ':' in it; use `anywarp run`",
        folder.display()
    );
    let names = [LIBRARY.into()].into_iter().chain(replacements(&folder)?);
    let list = std::env::join_paths(names.map(|name| folder.join(name)))?;
    io::stdout().write_all(&[list.as_bytes(), b"\n"].concat())?;
    Ok(ExitCode::SUCCESS)
}
