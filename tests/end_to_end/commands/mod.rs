//! The commands besides `run`, each on `subject.cu`.

mod cache;
mod compare;
mod compile;
mod doctor;
mod help;
mod inspect;
mod outputs;
mod packages;
mod page;
mod profile;
mod suite;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anywarp_tests::{Nvcc, Outcome, Run, repository};
use serde_json::Value;
use tempfile::TempDir;

const SCALE: &str = "_Z5scaleILi2EEvPf";

/// Of its two kernels, `future` is from a PTX that does not exist yet.
const PARTLY_UNKNOWN: &str = ".version 99.0\n.target sm_70\n.address_size 64
.entry plain() { ret; }
.entry future() { unheard.of; ret; }";

fn subject_source() -> PathBuf {
    repository().join("tests/end_to_end/commands/subject.cu")
}

/// A user's folder, with a space in its name, the program `./subject` and a cache that lasts.
struct Desk(TempDir);

impl Desk {
    fn new() -> Desk {
        let desk = Desk(TempDir::with_prefix("my desk ").unwrap());
        let subject = Nvcc::cuda13().flags("-lineinfo -lcuda").build(subject_source());
        std::os::unix::fs::symlink(subject, desk.path("subject")).unwrap();
        desk
    }

    fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// `anywarp`, with arguments that are split as a shell splits them.
    fn anywarp(&self, arguments: &str) -> Run {
        let run = Run::anywarp(shlex::split(arguments).unwrap());
        run.current_dir(&self.0).cache(self.path("cache")).backend("cpu")
    }

    fn run(&self, arguments: &str) -> Outcome {
        self.anywarp(arguments).finish()
    }

    fn other(&self, program: impl AsRef<Path>) -> Run {
        Run::command(Command::new(program.as_ref())).current_dir(&self.0).backend("cpu")
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    fn json(&self, name: &str) -> Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    fn files_in(&self, folder: &str) -> Vec<String> {
        let entries = fs::read_dir(self.path(folder)).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }
}

#[track_caller]
fn printed_json(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|error| panic!("{error}: {outcome}"))
}

fn items(array: &Value) -> &[Value] {
    array.as_array().unwrap_or_else(|| panic!("{array} is no array"))
}

/// The command did nothing but name the cause, in one line.
#[track_caller]
fn assert_refused(outcome: Outcome, parts: &[&str]) {
    outcome.assert_exit_code(2).assert_stderr_has(parts);
    assert_eq!((outcome.stderr.lines().count(), &*outcome.stdout), (1, ""), "{outcome}");
}

/// Whether some line has just these words, however they are spaced.
#[track_caller]
fn assert_row(text: &str, row: &str) {
    let is_it = |line: &str| line.split_whitespace().eq(row.split_whitespace());
    assert!(text.lines().any(is_it), "no row {row:?} in:\n{text}");
}
