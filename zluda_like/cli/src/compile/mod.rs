//! `anywarp compile`

mod explain;
mod kernels;
pub mod ptx;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use anywarp_spirv::Family;
use clap::builder::{PossibleValuesParser, TypedValueParser};

use crate::blocks;
use crate::input::Input;

/// Translate the kernels in a file, without running them
///
/// The exit status is 1 if some kernel cannot be translated.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anywarp compile ./app --target cpu --explain
  anywarp compile ./app --target spirv --device bmg -o kernels/
  anywarp compile new.ptx --target ptx --ptx-version 8.0 --sm 80 -o old.ptx")]
pub struct Arguments {
    /// PTX, a fatbin, a cubin, a library or a program
    file: PathBuf,
    #[arg(long, short)]
    target: Target,
    /// Where to write
    #[arg(long, short, value_name = "OUT", required_unless_present = "explain")]
    output: Option<PathBuf>,
    /// Specialise for blocks of this size, as a launch does [default: any size for spirv; 256 or
    /// 16,16 for cpu]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = blocks::parse)]
    block: Option<[u32; 3]>,
    /// The family of Intel GPUs to write SPIR-V for [default: a form that all of them take]
    #[arg(long, value_name = "FAMILY", value_parser = family())]
    device: Option<Family>,
    /// List the gathers, and what runs lane by lane. Build with `nvcc -lineinfo` to get lines of
    /// source, and not of PTX
    #[arg(long)]
    explain: bool,
    #[command(flatten)]
    ptx: ptx::Options,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Target {
    /// A .bin file of bare x86-64 code for each kernel, in the folder OUT
    Cpu,
    /// A .spv file for each kernel, in the folder OUT
    Spirv,
    /// PTX for an older NVIDIA driver or GPU, in the file OUT; a folder if FILE holds several units
    Ptx,
}

fn family() -> impl TypedValueParser<Value = Family> {
    let names = PossibleValuesParser::new(Family::ALL.map(Family::name));
    names.map(|name| Family::named(&name).expect("one of those"))
}

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    let Arguments { file, target, output, block, device, explain, ptx } = arguments;
    ensure!(!explain || target == Target::Cpu, "--explain is for --target cpu");
    ensure!(device.is_none() || target == Target::Spirv, "--device is for --target spirv");
    if target == Target::Ptx {
        ensure!(block.is_none(), "--block is for --target cpu or spirv");
    } else {
        ensure!(!ptx.are_given(), "--ptx-version and --sm are for --target ptx");
    }
    let input = Input::read(&file)?;
    let modules = input.modules()?;
    let (kernels, extension) = match target {
        Target::Cpu => (kernels::to_cpu(&modules, block, explain)?, "bin"),
        Target::Spirv => (kernels::to_spirv(&modules, block, device)?, "spv"),
        Target::Ptx => return ptx::run(&modules, &ptx, &output.context("give --output")?, &file),
    };
    kernels::deliver(kernels, output.as_deref(), extension, &file)
}
