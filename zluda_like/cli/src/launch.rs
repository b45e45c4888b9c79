//! Prepares a program's environment so that it, and all it starts, finds our driver and libraries.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use anyhow::{Result, ensure};
use anywarp_settings::layout::SEARCHED;

use crate::backend::Backend;
use crate::installation::{LIBRARY, library_folder, replacements};

const JAX_SKIPS_CHECK: &str = "JAX_SKIP_CUDA_CONSTRAINTS_CHECK";

#[derive(clap::Args, Clone)]
pub struct CommandLine {
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true, value_hint = clap::ValueHint::CommandWithArguments)]
    pub words: Vec<OsString>,
}

impl CommandLine {
    pub fn under(&self, backend: Backend) -> Result<Command> {
        let folder = library_folder()?;
        let holds = |separator| folder.as_os_str().as_bytes().contains(&separator);
        ensure!(
            !holds(b':') && !holds(b';'),
            "the dynamic loader cannot search {}; install anywarp under a path with no ':' or ';'",
            folder.display()
        );
        // LD_PRELOAD splits at spaces. A bare name is looked up in LD_LIBRARY_PATH, which does not.
        let preloadable = |name: &OsStr| if holds(b' ') { name.into() } else { folder.join(name) };

        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env("ANYWARP_BACKEND", backend.to_string());
        let mut preloads = vec![LIBRARY.into()];
        put_first(&mut command, "LD_LIBRARY_PATH", &folder);
        // AddressSanitizer otherwise aborts when it finds a library loaded before its own.
        put_first(&mut command, "ASAN_OPTIONS", "verify_asan_link_order=0");
        if !backend.is_nvidia() {
            preloads.extend(replacements(&folder)?);
            for (variable, ours) in SEARCHED {
                put_first(&mut command, variable, folder.join(ours));
            }
            // Code that is compiled at run time otherwise reaches the driver without its PTX.
            command.env("CUPY_COMPILE_WITH_PTX", "1");
            // JAX otherwise gives CUDA up, as NVIDIA's profiling library does not start on our driver.
            command.env(JAX_SKIPS_CHECK, env::var_os(JAX_SKIPS_CHECK).unwrap_or("1".into()));
        }
        // Ours come last, since a sanitizer's runtime must be first.
        let append = |list: OsString, name: &OsString| joined(&list, preloadable(name).as_os_str());
        command.env("LD_PRELOAD", preloads.iter().fold(inherited("LD_PRELOAD"), append));
        Ok(command)
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot run {}", program.display())]
pub struct CannotStart {
    program: OsString,
    source: io::Error,
}

impl CannotStart {
    pub fn new(command: &Command, source: io::Error) -> CannotStart {
        CannotStart { program: command.get_program().into(), source }
    }

    /// What a shell would exit with.
    pub fn exit_code(&self) -> u8 {
        if self.source.kind() == io::ErrorKind::NotFound { 127 } else { 126 }
    }
}

/// Adds an item at the start of a list that the program gets.
fn put_first(command: &mut Command, variable: &str, item: impl AsRef<OsStr>) {
    let set = command.get_envs().find_map(|(name, list)| list.filter(|_| name == variable));
    let list = set.map_or_else(|| inherited(variable), OsString::from);
    command.env(variable, joined(item.as_ref(), &list));
}

fn inherited(name: &str) -> OsString {
    // Without a PATH the C library searches these, and ours must not take their place.
    env::var_os(name).unwrap_or_else(|| if name == "PATH" { "/bin:/usr/bin" } else { "" }.into())
}

/// Two lists as one. An empty item would put the current folder on a search path.
fn joined(first: &OsStr, second: &OsStr) -> OsString {
    let lists: Vec<&OsStr> = [first, second].into_iter().filter(|list| !list.is_empty()).collect();
    lists.join(OsStr::new(":"))
}
