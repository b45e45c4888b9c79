//! Compares random kernels with the interpreter, several at a time.

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{fs, thread};

use anyhow::{Context, Result};

use crate::random::Kernel;
use crate::shrink::shrink;
use crate::worker::Worker;

const PROGRESS_STEP: u64 = 1000;

/// Each pair is an oracle and a device, and gets a thread. Gives the number of kernels that fail.
pub fn run(pairs: Vec<[Worker; 2]>, seeds: Range<u64>, shrink_into: Option<&Path>) -> u64 {
    let (next, failures) = (AtomicU64::new(seeds.start), AtomicU64::new(0));
    let work = |pair: [Worker; 2]| loop {
        let seed = next.fetch_add(1, Relaxed);
        if seed >= seeds.end {
            return;
        }
        let done = seed - seeds.start;
        if done > 0 && done.is_multiple_of(PROGRESS_STEP) {
            println!("{done} kernels so far, {} failed", failures.load(Relaxed));
        }
        if let Err(error) = compare(seed, &pair, shrink_into) {
            println!("seed {seed}: {error:#}");
            failures.fetch_add(1, Relaxed);
        }
    };
    thread::scope(|scope| pairs.into_iter().for_each(|pair| drop(scope.spawn(|| work(pair)))));
    failures.into_inner()
}

fn compare(seed: u64, [oracle, device]: &[Worker; 2], shrink_into: Option<&Path>) -> Result<()> {
    let kernel = Kernel::new(seed);
    let outcome = kernel.case(oracle).context("the interpreter fails")?.check(device);
    let (Err(error), Some(folder)) = (&outcome, shrink_into) else { return outcome };
    println!("shrinking seed {seed} ({error:#})");
    let small = shrink(kernel, oracle, |case| case.check(device).is_err()).case(oracle)?;
    let file = folder.join(format!("seed_{seed}.ptx"));
    fs::create_dir_all(folder)?;
    fs::write(&file, small.to_string())?;
    outcome.context(format!("shrunk to {} lines in {}", small.ptx.lines().count(), file.display()))
}
