//! Has NVIDIA's assembler compile what the PTX writer makes of a kernel.

use std::io::Write;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use anywarp_forms::{Device, Interpreter, Launch, as_ptx};
use ptx_frontend::{check, lower};

/// [`Interpreter::AsPtx`], for the kernels that the `ptxas` in `PATH` accepts.
pub struct Assembler;

impl Device for Assembler {
    fn run(&self, ptx: &str, launch: &Launch, memory: &mut [u8]) -> Result<()> {
        let (_, module) = as_ptx(lower(&[ptx], &check(&[ptx])?, &launch.kernel)?, launch.block)?;
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(module.text.as_bytes())?;
        // For a virtual architecture it checks the text and generates no code.
        let ptxas = Command::new("ptxas").arg("-arch=compute_90").arg(file.path()).output();
        let ptxas = ptxas.context("ptxas must be in PATH")?;
        ensure!(ptxas.status.success(), "{}", String::from_utf8_lossy(&ptxas.stderr));
        Interpreter::AsPtx.run(ptx, launch, memory)
    }
}
