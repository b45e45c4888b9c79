//! The known-answer kernels by which the compiler's fast paths prove themselves.
//!
//! Each takes a buffer of zeros and a seed, makes its own inputs, and stores its results. The GPU
//! runs it with that one path on, and must leave what the reference interpreter leaves.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anywarp_device::{Command, Error, Launch, MemoryKind, Queue, Result, poll};
use anywarp_interpreter::Buffer;
use anywarp_spirv::FastPaths;
use ptx_frontend::ir::{BlockShape, Program};

use crate::compile;
use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::memory::Allocation;
use crate::queue::LevelZeroQueue;
use crate::status::Status;

const BLOCKS: u32 = 8;
const THREADS: u32 = 32;
const BUFFER_BYTES: usize = 32 << 10;
/// The GPU may be busy with a kernel that waits for the very thread that wants the verdict.
const PATIENCE: Duration = Duration::from_secs(10);

struct Proof {
    path: FastPaths,
    name: &'static str,
    /// It follows `edges.ptx`.
    kernel: &'static str,
    /// What to put for words in the kernel's text.
    words: &'static [(&'static str, &'static str)],
}

const PROOFS: [Proof; 0] = [];

/// Those of the wanted paths that the GPU has, and has proved.
pub fn proven(gpu: &Arc<Gpu>, wanted: FastPaths) -> FastPaths {
    let candidates = proofs(gpu).filter(|proof| wanted.contains(proof.path));
    candidates.filter(|proof| proof.holds(gpu)).map(|proof| proof.path).collect()
}

/// The name of each path that the GPU has, and its verdict.
pub fn verdicts(gpu: &Arc<Gpu>) -> Vec<(&'static str, bool)> {
    proofs(gpu).map(|proof| (proof.name, proof.holds(gpu))).collect()
}

fn proofs(gpu: &Gpu) -> impl Iterator<Item = &'static Proof> + use<> {
    let paths = gpu.properties.family.fast_paths();
    PROOFS.iter().filter(move |proof| paths.contains(proof.path))
}

impl Proof {
    fn holds(&self, gpu: &Arc<Gpu>) -> bool {
        gpu.verdicts.holds(self.name, || {
            let program = self.program().map_err(|error| Error::Bug(error.to_string()))?;
            let shape = BlockShape::Exact([THREADS, 1, 1]);
            match compile::with_paths(gpu, &program, shape, self.path) {
                Ok(binary) => Ok(run(gpu, &binary)? == interpret(&program)?),
                // An older compiler does not know the extension.
                Err(Error::Bug(refusal)) => {
                    tracing::info!("{refusal}");
                    Ok(false)
                }
                Err(error) => Err(error),
            }
        })
    }

    fn program(&self) -> std::result::Result<Program, ptx_frontend::Error> {
        let text = [include_str!("edges.ptx"), self.kernel].concat();
        let text =
            self.words.iter().fold(text, |text, (word, meaning)| text.replace(word, meaning));
        let units = [text.as_str()];
        ptx_frontend::lower(&units, &ptx_frontend::check(&units)?, "proof")
    }
}

/// The buffer, and a seed that keeps compilers from working the results out themselves.
fn parameters(buffer: u64) -> Vec<u8> {
    [buffer, 0x9e37_79b1].map(u64::to_le_bytes).concat()
}

fn interpret(program: &Program) -> Result<Vec<u8>> {
    let mut buffer = Buffer { address: 1 << 32, bytes: vec![0; BUFFER_BYTES] };
    let launch = anywarp_interpreter::Launch {
        grid: [BLOCKS, 1, 1],
        block: [THREADS, 1, 1],
        dynamic_shared_bytes: 0,
        parameters: &parameters(buffer.address),
        segments: [0; 4],
    };
    anywarp_interpreter::run_program(program, &launch, &mut buffer)
        .map_err(|fault| Error::Bug(fault.to_string()))?;
    Ok(buffer.bytes)
}

fn run(gpu: &Arc<Gpu>, binary: &[u8]) -> Result<Vec<u8>> {
    // SAFETY: it was just compiled for this GPU.
    let kernel = Arc::new(unsafe { Kernel::load(gpu, binary) }?);
    let on_device = Allocation::new(gpu, BUFFER_BYTES, MemoryKind::Device)?;
    let on_host = Allocation::zeroed(gpu, BUFFER_BYTES, MemoryKind::Host)?;
    let (device, host, bytes) = (on_device.address, on_host.address, BUFFER_BYTES as u64);
    let launch = Launch {
        kernel,
        grid: [BLOCKS, 1, 1],
        block: [THREADS, 1, 1],
        dynamic_shared_bytes: 0,
        parameters: parameters(device),
        segments: [0; 4],
        cooperative: false,
    };
    let commands = [
        Command::Fill { to: device, pattern: 0, width: 4, count: bytes / 4 },
        Command::Launch(launch),
        Command::Copy { to: host, from: device, bytes },
    ];
    let (queue, start) = (LevelZeroQueue::new(Arc::new(Status::new(gpu.clone())))?, Instant::now());
    // SAFETY: the buffers are freed only once the queue has run dry.
    let submitted = commands.into_iter().try_for_each(|command| unsafe { queue.submit(command) });
    let ended = poll(|| match queue.is_idle()? {
        false if start.elapsed() > PATIENCE => Err(Error::Limit("the GPU is busy".into())),
        is_idle => Ok(is_idle),
    });
    if let Err(error) = ended {
        std::mem::forget((queue, on_device, on_host));
        return Err(error);
    }
    submitted?;
    // SAFETY: the host reaches this memory, and the copy into it has ended.
    Ok(unsafe { std::slice::from_raw_parts(host as *const u8, BUFFER_BYTES) }.to_vec())
}
