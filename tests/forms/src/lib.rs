//! Runs thousands of forms of PTX instructions on a device, and compares the results with those
//! that real hardware gave. `docs/instruction-tests.md` describes the files and the commands.

mod answers;
mod batch;
mod cuda;
mod family;
mod inputs;
mod interpreter;
mod kind;

use std::path::Path;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

pub use answers::Answers;
pub use batch::{BLOCK_THREADS, Batch, KERNEL};
pub use cuda::Cuda;
pub use family::{Family, Form};
pub use interpreter::{Interpreter, as_ptx};

/// The folder that holds `families` and `answers`.
pub const HOME: &str = env!("CARGO_MANIFEST_DIR");

/// Something that can run PTX.
pub trait Device {
    /// The kernel's first parameter is the address of `memory`.
    fn run(&self, ptx: &str, launch: &Launch, memory: &mut [u8]) -> Result<()>;
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub shared_bytes: u32,
    /// The parameters after the first.
    pub arguments: Vec<u32>,
}

impl Launch {
    /// Along x only, with no dynamic shared memory and no further parameters.
    pub fn linear(kernel: &str, blocks: u32, threads: u32) -> Launch {
        let (grid, block) = ([blocks, 1, 1], [threads, 1, 1]);
        Launch { kernel: kernel.into(), grid, block, shared_bytes: 0, arguments: Vec::new() }
    }
}

/// Runs a family, and fails with a line for each form that differs from its recorded answers.
pub fn check(device: &dyn Device, family: &Family, home: &Path) -> Result<()> {
    let answers = Answers::load(home, family)?;
    let mut faults = Vec::new();
    for batch in Batch::all(family, answers.samples, false) {
        match batch.run(device) {
            Ok(results) => faults.extend(results.iter().filter_map(|it| answers.compare(it).err())),
            Err(error) => faults.push(error),
        }
    }
    let report: Vec<_> = faults.iter().map(|fault| format!("{fault:#}")).collect();
    ensure!(
        report.is_empty(),
        "{} differs from {}:\n{}",
        family.name,
        answers.device,
        report.join("\n")
    );
    Ok(())
}
