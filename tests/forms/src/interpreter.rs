//! The reference interpreter as a device.

use anyhow::{Result, anyhow, bail};
use anywarp_interpreter::{self as interpreter, Buffer};
use anywarp_ptx_writer::{self as writer, Module, Parameter};
use ptx_frontend::hidden::HiddenParameters;
use ptx_frontend::ir::{BlockShape, Kernel, Options, Program, Segment};
use ptx_frontend::{check, lower};

use crate::{Device, Launch};

const ADDRESS: u64 = 0x7f00_0000_0000;

/// Which IR is run.
#[derive(Clone, Copy)]
pub enum Interpreter {
    /// As lowering left it. No product is fused into a sum.
    BeforePasses,
    /// As a back end gets it.
    AfterPasses,
    /// That, written as PTX and lowered again.
    AsPtx,
}

impl Device for Interpreter {
    fn run(&self, ptx: &str, launch: &Launch, memory: &mut [u8]) -> Result<()> {
        let index = check(&[ptx])?;
        let program = lower(&[ptx], &index, &launch.kernel)?;
        program.verify().map_err(|error| anyhow!("{error}"))?;

        let mut buffers = vec![Buffer { address: ADDRESS, bytes: memory.to_vec() }];
        let base = |segment: Segment| ADDRESS + ((segment as u64 + 1) << 32);
        for image in &index.segments {
            let mut bytes = vec![0; image.bytes as usize];
            let mut write = |at: u64, data: &[u8]| {
                bytes[at as usize..][..data.len()].copy_from_slice(data);
            };
            image.data.iter().for_each(|(offset, data)| write(*offset, data));
            for at in &image.addresses {
                let address = base(at.target).wrapping_add_signed(at.addend) >> at.shift;
                write(at.offset, &address.to_le_bytes()[..at.bytes.into()]);
            }
            buffers.push(Buffer { address: base(image.segment), bytes });
        }
        let mut parameters = ADDRESS.to_le_bytes().to_vec();
        parameters.extend(launch.arguments.iter().flat_map(|argument| argument.to_le_bytes()));
        let table = ADDRESS - (1 << 32);
        buffers.push(Buffer {
            address: table,
            bytes: vec![0; HiddenParameters::table_bytes(1) as usize],
        });
        let kernel = index.kernels.iter().find(|kernel| kernel.name == launch.kernel);
        if let Some(kernel) = kernel.filter(|kernel| kernel.has_hidden_parameters) {
            let hidden = HiddenParameters {
                workspace: 0,
                grid_id: 0,
                residency_table: table,
                multiprocessors: 1,
                warp_slots: 32,
                resident_blocks: 1,
                kernel: 0,
            };
            hidden.append(kernel.parameter_bytes, &mut parameters);
        }
        parameters.resize(parameters.len().max(program.parameter_bytes as usize), 0);
        let launch = interpreter::Launch {
            grid: launch.grid,
            block: launch.block,
            dynamic_shared_bytes: launch.shared_bytes,
            parameters: &parameters,
            segments: Segment::ALL.map(base),
        };
        match self {
            Interpreter::BeforePasses => interpreter::run_program(&program, &launch, &mut buffers)?,
            Interpreter::AfterPasses => {
                let kernel = anywarp_passes::run(program, BlockShape::Exact(launch.block))?;
                interpreter::run_kernel(&kernel, &launch, &mut buffers)?;
            }
            Interpreter::AsPtx => run_as_ptx(program, launch, &mut buffers)?,
        }
        memory.copy_from_slice(&buffers[0].bytes);
        Ok(())
    }
}

pub fn as_ptx(program: Program, block: [u32; 3]) -> Result<(Kernel, Module)> {
    let kernel = anywarp_passes::run(
        program,
        Options { features: writer::FEATURES, ..BlockShape::Exact(block).into() },
    )?;
    let module = writer::kernel(&kernel)?;
    Ok((kernel, module))
}

fn run_as_ptx(
    program: Program,
    launch: interpreter::Launch,
    buffers: &mut Vec<Buffer>,
) -> Result<()> {
    let (kernel, module) = as_ptx(program, launch.block)?;
    let mut parameters = Vec::new();
    for parameter in module.parameters {
        match parameter {
            Parameter::Bytes => {
                parameters.extend(&launch.parameters[..kernel.parameter_bytes as usize])
            }
            Parameter::Segment(segment) => {
                parameters.resize(parameters.len().next_multiple_of(8), 0);
                parameters.extend(launch.segments[segment as usize].to_le_bytes());
            }
            Parameter::Argument(_) => bail!("the passes give a kernel no arguments"),
        }
    }
    let units = [&*module.text];
    let program = lower(&units, &check(&units)?, &kernel.function.name)?;
    let dynamic_shared_bytes = kernel.shared_bytes + launch.dynamic_shared_bytes;
    let launch = interpreter::Launch { dynamic_shared_bytes, parameters: &parameters, ..launch };
    Ok(interpreter::run_program(&program, &launch, buffers)?)
}
