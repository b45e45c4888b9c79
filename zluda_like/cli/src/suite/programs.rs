//! Finds the programs of a suite.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use walkdir::{DirEntry, WalkDir};

use crate::launch::CommandLine;

pub struct Program {
    pub name: String,
    pub command: CommandLine,
    /// Where it runs. Tests look for their data beside themselves.
    pub folder: PathBuf,
}

pub fn find(paths: &[PathBuf], list: Option<&Path>) -> Result<Vec<Program>> {
    let mut programs = Vec::new();
    for path in paths {
        programs.extend(under(path).with_context(|| format!("cannot run {}", path.display()))?);
    }
    if let Some(list) = list {
        programs.extend(
            listed(list).with_context(|| format!("cannot use the list {}", list.display()))?,
        );
    }
    Ok(programs)
}

fn under(path: &Path) -> Result<Vec<Program>> {
    if !fs::metadata(path)?.is_dir() {
        ensure!(is_executable(path), "it is not executable; a list of commands goes after --list");
        return Ok(vec![Program::at(path)?]);
    }
    let mut programs = Vec::new();
    let walk = WalkDir::new(path).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_build_litter(entry)) {
        let path = entry?.into_path();
        if is_executable(&path) {
            programs.push(Program::at(&path)?);
        }
    }
    ensure!(!programs.is_empty(), "the folder holds no executable");
    Ok(programs)
}

/// Shared libraries, git's hooks and CMake's probes are executable too.
fn is_build_litter(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    name.starts_with('.') || name == "CMakeFiles" || name.ends_with(".so") || name.contains(".so.")
}

fn is_executable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
}

/// Lines are split as a shell splits them, and paths start from the list's own folder.
fn listed(list: &Path) -> Result<Vec<Program>> {
    let text = fs::read_to_string(list)?.replace("\r\n", "\n");
    ensure!(!text.contains('\0'), "it is not text in UTF-8");
    let folder = folder_of(list)?;
    let mut programs = Vec::new();
    for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').split(['\n', '\r'])) {
        let line = line.trim();
        // A path may hold spaces without quotes, as `find` and `ls` write it.
        let words = match is_executable(&folder.join(line)) {
            true => vec![line.to_owned()],
            false => split(line).with_context(|| format!("line {number}"))?,
        };
        let Some(first) = words.first() else { continue };
        let mut command = CommandLine { words: words.iter().map(Into::into).collect() };
        if first.contains('/') || is_executable(&folder.join(first)) {
            command.words[0] = folder.join(first).into();
        }
        programs.push(Program { name: words.join(" "), command, folder: folder.clone() });
    }
    ensure!(!programs.is_empty(), "it names no program");
    Ok(programs)
}

/// No shell runs the line, so an operator would become an argument, and what follows it never run.
fn split(line: &str) -> Result<Vec<String>> {
    let words = shlex::split(line).context("it has an open quote, or ends with a backslash")?;
    for (at, operator) in line.match_indices(['|', '&', ';', '<', '>', '(', ')', '`']) {
        // The part before it is whole unless the character is quoted, and a word after it counts
        // unless it is in a comment.
        let before = &line[..at];
        let extended = shlex::split(&format!("{before} word"));
        if shlex::split(before).is_some_and(|whole| Some(whole) != extended) {
            bail!(
                "`{operator}` needs a shell; write the line as sh -c '...', or quote the character"
            );
        }
    }
    Ok(words)
}

fn folder_of(file: &Path) -> Result<PathBuf> {
    let mut path = path::absolute(file)?;
    path.pop();
    Ok(path)
}

impl Program {
    fn at(path: &Path) -> Result<Program> {
        Ok(Program {
            name: path.strip_prefix(".").unwrap_or(path).display().to_string(),
            command: CommandLine { words: vec![path::absolute(path)?.into()] },
            folder: folder_of(path)?,
        })
    }
}
