//! Runs file tests and random kernels on a device. `docs/compiler-tests.md` describes both.

mod assembler;
mod case;
mod comparison;
mod random;
mod shrink;
mod worker;

use std::ffi::OsString;
use std::fs;
use std::num::NonZero;
use std::ops::Range;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use anywarp_forms::{Device, Interpreter};
use clap::{Parser, Subcommand};

use case::Case;
use random::Kernel;
use worker::Worker;

#[derive(Parser)]
#[command(about)]
struct Arguments {
    #[command(subcommand)]
    action: Action,
    /// A CUDA driver; or `interpreter`; or `passes`, which is the interpreter after the passes; or
    /// `ptx`, which is that with the kernel written as PTX; or `ptxas`, which also has it assembled
    #[arg(long, global = true, default_value = "libcuda.so.1")]
    device: OsString,
    /// The seconds after which a kernel counts as hung
    #[arg(long, global = true, default_value_t = 60)]
    timeout: u64,
}

#[derive(Subcommand)]
enum Action {
    /// Run file tests
    Files {
        #[arg(required = true)]
        files: Vec<PathBuf>,
    },
    /// Compare random kernels with the interpreter
    Random {
        /// Such as 0..1000
        #[arg(value_parser = seeds)]
        seeds: Range<u64>,
        /// Shrink each kernel that differs, and write it to this folder as a file test
        #[arg(long, value_name = "FOLDER")]
        shrink_into: Option<PathBuf>,
        /// How many kernels to try at once
        #[arg(long, default_value = "1")]
        jobs: NonZero<usize>,
    },
    /// Print a random kernel as a file test
    Print { seed: u64 },
    /// Check that the IR of random kernels reads back from its text
    Text {
        #[arg(value_parser = seeds)]
        seeds: Range<u64>,
    },
    #[command(hide = true)]
    Serve,
}

fn seeds(text: &str) -> Result<Range<u64>> {
    let (start, end) = text.split_once("..").context("write a range, such as 0..1000")?;
    let seeds = start.parse()?..end.parse()?;
    ensure!(!seeds.is_empty(), "the range is empty");
    Ok(seeds)
}

fn main() -> Result<()> {
    let Arguments { action, device, timeout } = Arguments::parse();
    let worker = |device| Worker::new(device, Duration::from_secs(timeout));
    match action {
        Action::Files { files } => run_files(&worker(device), &files),
        Action::Random { seeds, shrink_into, jobs } => {
            let pair = |_| [worker("interpreter".into()), worker(device.clone())];
            let workers = (0..jobs.get()).map(pair).collect();
            let failures = comparison::run(workers, seeds.clone(), shrink_into.as_deref());
            summarise(failures, seeds.end - seeds.start)
        }
        Action::Print { seed } => {
            Kernel::new(seed).case(&Interpreter::BeforePasses).map(|case| print!("{case}"))
        }
        Action::Text { mut seeds } => {
            let kernels = seeds.end - seeds.start;
            seeds.try_for_each(|seed| {
                let case = Kernel::new(seed).case(&Interpreter::BeforePasses)?;
                case.check_text().with_context(|| format!("seed {seed}"))
            })?;
            summarise(0, kernels)
        }
        Action::Serve => worker::serve(&device),
    }
}

fn run_files(device: &dyn Device, files: &[PathBuf]) -> Result<()> {
    let run = |file| {
        let case = Case::parse(&fs::read_to_string(file)?)?;
        case.check(device).and_then(|()| case.check_form())
    };
    let mut failures = 0;
    for file in files {
        if let Err(error) = run(file) {
            println!("{}: {error:#}", file.display());
            failures += 1;
        }
    }
    summarise(failures, files.len() as u64)
}

fn summarise(failures: u64, kernels: u64) -> Result<()> {
    ensure!(failures == 0, "{failures} of {kernels} kernels failed");
    println!("{kernels} kernels agree");
    Ok(())
}
