//! Writes the files that a command was asked for, and never over one that it reads.

use std::env;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};

use crate::launch::CommandLine;

/// Fails unless each output can be written, and is neither an input nor another output, under any
/// name. This is found out before the work, and a file that exists keeps its contents.
pub fn check(
    outputs: impl IntoIterator<Item = impl AsRef<Path>>,
    inputs: impl IntoIterator<Item = impl AsRef<Path>>,
) -> Result<()> {
    let inputs = inputs.into_iter().map(|it| (identity(it.as_ref()), it.as_ref().to_owned()));
    let inputs = Vec::from_iter(inputs.filter(|(file, _)| file.is_some()));
    let (mut earlier, mut created) = (std::collections::HashMap::new(), Vec::new());
    let mut check_one = |path: &Path| {
        let existed = path.exists();
        if let Some((_, input)) = inputs.iter().find(|(file, _)| *file == identity(path)) {
            bail!("that would overwrite the input {}; name another output", input.display());
        }
        // To open a named pipe is to wait for its reader, and to close it ends the reading.
        if !existed || path.is_dir() || path.is_file() {
            File::options().append(true).create(true).open(path)?;
        }
        if !existed {
            created.push(path.canonicalize()?);
        }
        if let Some(other) = identity(path).and_then(|it| earlier.insert(it, path.to_owned())) {
            bail!("it is the same file as the output {}; name another", other.display());
        }
        Ok(())
    };
    let outcome = outputs
        .into_iter()
        .try_for_each(|path| check_one(path.as_ref()).with_context(|| cannot_write(path.as_ref())));
    created.into_iter().try_for_each(fs::remove_file)?;
    outcome
}

/// Only a regular file has contents to lose.
fn identity(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()))
}

/// The files that a command may read if it runs in `folder`: the program, and what its arguments name.
pub fn read_by(command: &CommandLine, folder: &Path) -> Vec<PathBuf> {
    let value = |word: &OsStr| {
        let value = word.as_bytes().splitn(2, |&byte| byte == b'=').nth(1)?;
        Some(folder.join(OsStr::from_bytes(value)))
    };
    let search = env::var_os("PATH").unwrap_or_default();
    let found =
        env::split_paths(&search).map(|it| it.join(&command.words[0])).find(|it| it.is_file());
    let named = command.words.iter().flat_map(|word| [Some(folder.join(word)), value(word)]);
    named.chain([found]).flatten().collect()
}

pub fn save(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    save_with(path, |file| Ok(file.write_all(contents.as_ref())?))
}

/// For contents that are too large to hold.
pub fn save_with(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<File>) -> Result<()>,
) -> Result<()> {
    let attempt = || {
        let mut file = BufWriter::new(File::create(path)?);
        write(&mut file)?;
        anyhow::Ok(file.flush()?)
    };
    attempt().with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}
