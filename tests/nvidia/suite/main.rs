//! What can be checked of NVIDIA's formats and of the NVIDIA back end without a GPU.

mod command;
mod forms;
mod forwarding;
mod images;
mod programs;
mod writer;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anywarp_rewrite::{Dialect, Plan, Rewritten};
use anywarp_tests::{Nvcc, Run, tool};
use ptx_frontend::syntax::{self, Target, Version};
use tempfile::{TempDir, tempdir};

fn home() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

/// `answer.cu`, built by the newest nvcc.
fn answer(flags: &str) -> PathBuf {
    Nvcc::cuda13().flags(flags).build(home().join("answer.cu"))
}

fn written(text: &str) -> (TempDir, [PathBuf; 1]) {
    let folder = tempdir().unwrap();
    let path = folder.path().join("module.ptx");
    fs::write(&path, text).unwrap();
    (folder, [path])
}

/// Drivers and GPUs from the newest down, at each step where rules change.
fn dialects() -> [Dialect; 8] {
    [(90, 90), (80, 90), (88, 86), (74, 80), (78, 75), (65, 70), (88, 60), (63, 52)].map(
        |(tenths, sm)| Dialect { version: Version { major: tenths / 10, minor: tenths % 10 }, sm },
    )
}

fn rewrite(ptx: &str, dialect: Dialect) -> Rewritten {
    Plan::new(&[ptx], dialect).unwrap().apply()
}

/// Has the oldest `ptxas` that reads the dialect check the PTX, without generating code.
/// The error quotes each line that it rejects.
fn assemble(ptx: &str, dialect: Dialect) -> Result<(), String> {
    let toolkit = match dialect.version.major {
        ..=7 => "ptxas11",
        8 => "cuda12",
        _ => "cuda13",
    };
    let header = syntax::parse_items(ptx).unwrap().0;
    assert!(dialect.accepts(header.version, header.target), "{header}");
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("patched.ptx"), ptx).unwrap();
    // A newer `ptxas` reads old targets, but compiles for none of them.
    let architecture = Target { sm: dialect.sm, ..header.target }.to_string();
    let architecture = architecture.replace("sm_", "-arch=compute_");
    let ptxas = Run::command(Command::new(tool(toolkit).join("bin/ptxas"))).current_dir(&folder);
    let relocatable = ptx.contains(".extern").then_some("--compile-only");
    let outcome = ptxas.args([&architecture, "patched.ptx"]).args(relocatable).finish();
    if outcome.status.success() {
        return Ok(());
    }
    let quoted =
        outcome.stderr.lines().filter(|message| !message.contains("warning")).map(|message| {
            let line = message.split([' ', ';']).find_map(|word| word.parse::<usize>().ok());
            let text = line.and_then(|line| ptx.lines().nth(line - 1)).unwrap_or_default();
            format!("{dialect:?} {message}: {text:.300}\n")
        });
    Err(quoted.collect())
}
