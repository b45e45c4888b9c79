//! The known-answer kernels by which the compiler's fast paths prove themselves.
//!
//! Each takes a buffer of zeros and a seed, makes its own inputs, and stores its results. The GPU
//! runs it with that one path on, and must leave what the reference interpreter leaves.

use std::sync::Arc;

use anywarp_device::{Error, Launch, MemoryKind, Result};
use anywarp_interpreter::Buffer;
use anywarp_spirv::{FastPaths, Module};
use ptx_frontend::ir::{BlockShape, Program};

use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::memory::Allocation;
use crate::{compile, trials};

const BLOCKS: u32 = 8;
const THREADS: u32 = 32;
const ROUNDS: u64 = 1 << 16;
const BUFFER_BYTES: usize = 32 << 10;

struct Proof {
    path: FastPaths,
    name: &'static str,
    /// It follows `edges.ptx`.
    kernel: &'static str,
    words: Words,
}

/// What to put for words in a kernel's text.
type Words = &'static [(&'static str, &'static str)];

/// A function of PTX for each operation and type, named after them.
macro_rules! reductions {
    ($($op:ident $ty:ident),*) => {
        concat!($(
            ".func (.reg .b32 all) ", stringify!($op), "_", stringify!($ty), "(.reg .b32 own) { ",
            ".reg .b32 theirs; mov.b32 all, own; ", reductions!(@steps $op $ty 16 8 4 2 1), "}\n",
        )*)
    };
    (@steps $op:ident $ty:ident $($distance:literal)*) => {
        concat!($(
            "shfl.sync.bfly.b32 theirs, all, ", $distance, ", 31, -1; ",
            stringify!($op), ".", stringify!($ty), " all, all, theirs; ",
        )*)
    };
}

const FLOATS: &str = include_str!("float_matrices.ptx");
const INTEGERS: &str = include_str!("integer_matrices.ptx");
const FENCE: &str = include_str!("system_fence.ptx");

/// A `FORMAT` gives the bits of the sign, of one, of the fraction's top and end, and of infinity.
#[rustfmt::skip]
const PROOFS: [Proof; 13] = [
    Proof::new(FastPaths::UNCACHED_ACCESS, "uncached loads and stores", include_str!("uncached_access.ptx"), &[]),
    Proof::new(FastPaths::SYSTEM_FENCE, "fence for the system", FENCE, &[]),
    Proof::new(FastPaths::EVICTING_FENCE, "fence that writes caches back", FENCE, &[]),
    Proof::new(FastPaths::DOT_PRODUCTS, "dot products", include_str!("dot_products.ptx"), &[]),
    Proof::new(FastPaths::HALVES, "arithmetic on halves", include_str!("halves.ptx"), &[]),
    Proof::new(FastPaths::EXTREMES, "minimum and maximum", include_str!("extremes.ptx"), &[]),
    Proof::new(FastPaths::APPROXIMATIONS, "approximations", include_str!("approximations.ptx"), &[]),
    Proof::new(FastPaths::REDUCTIONS, "reductions of a warp", include_str!("reductions.ptx"), &[
        ("REDUCTIONS", reductions!(add f32, min f32, max f32, add s32, min s32, max s32, min u32, max u32)),
    ]),
    Proof::new(FastPaths::F16_MATRICES, "matrix units for f16", FLOATS, &[
        ("SHAPE", "m16n8k16"), ("TYPE", "f16"),
        ("FORMAT", "0x80008000, 0x3c003c00, 0x3000300, 0x70007, 0x7c007c00"),
    ]),
    Proof::new(FastPaths::BF16_MATRICES, "matrix units for bf16", FLOATS, &[
        ("SHAPE", "m16n8k16"), ("TYPE", "bf16"),
        ("FORMAT", "0x80008000, 0x3f803f80, 0x600060, 0x70007, 0x7f807f80"),
    ]),
    // The low 13 bits are set too, and must not count.
    Proof::new(FastPaths::TF32_MATRICES, "matrix units for tf32", FLOATS, &[
        ("SHAPE", "m16n8k8"), ("TYPE", "tf32"),
        ("FORMAT", "0x80000000, 0x3f800000, 0x601fff, 0xffff, 0x7f800000"),
    ]),
    Proof::new(FastPaths::INT8_MATRICES, "matrix units for 8-bit integers", INTEGERS, &[
        ("SHAPE", "m16n8k32"), ("BITS", "8"),
    ]),
    Proof::new(FastPaths::INT4_MATRICES, "matrix units for 4-bit integers", INTEGERS, &[
        ("SHAPE", "m16n8k64"), ("BITS", "4"),
    ]),
];

/// Translates with the fast paths that the program has a use for, and that the GPU has proved.
pub fn translate(gpu: &Arc<Gpu>, program: &Program, shape: BlockShape) -> Result<Module> {
    let mut paths = FastPaths::wanted_by(program) & gpu.properties.family.fast_paths();
    loop {
        let module = compile::translate(gpu, program, shape, paths)?;
        let unproven = module.paths - proven(gpu, module.paths);
        if unproven.is_empty() {
            return Ok(module);
        }
        paths -= unproven;
    }
}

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
    const fn new(path: FastPaths, name: &'static str, kernel: &'static str, words: Words) -> Proof {
        Proof { path, name, kernel, words }
    }

    fn holds(&self, gpu: &Arc<Gpu>) -> bool {
        gpu.verdicts.holds(self.name, || {
            let program = self.program().map_err(|error| Error::Bug(error.to_string()))?;
            let shape = BlockShape::Exact([THREADS, 1, 1]);
            let module = compile::translate(gpu, &program, shape, self.path)?;
            assert_eq!(module.paths, self.path, "the proof of {} does not try them", self.name);
            match compile::to_native(gpu, &module, shape) {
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

/// The buffer; a seed that keeps compilers from working the results out themselves; and the rounds
/// of a search for errors, which finds none however long it is.
fn parameters(buffer: u64, rounds: u64) -> Vec<u8> {
    [buffer, rounds << 32 | 0x9e37_79b1].map(u64::to_le_bytes).concat()
}

fn interpret(program: &Program) -> Result<Vec<u8>> {
    let mut buffer = Buffer { address: 1 << 32, bytes: vec![0; BUFFER_BYTES] };
    let launch = anywarp_interpreter::Launch {
        grid: [BLOCKS, 1, 1],
        block: [THREADS, 1, 1],
        dynamic_shared_bytes: 0,
        parameters: &parameters(buffer.address, 1),
        segments: [0; 4],
    };
    anywarp_interpreter::run_program(program, &launch, &mut buffer)
        .map_err(|fault| Error::Bug(fault.to_string()))?;
    Ok(buffer.bytes)
}

fn run(gpu: &Arc<Gpu>, binary: &[u8]) -> Result<Vec<u8>> {
    // SAFETY: it was just compiled for this GPU.
    let kernel = Arc::new(unsafe { Kernel::load(gpu, binary) }?);
    let buffers = [
        Allocation::new(gpu, BUFFER_BYTES, MemoryKind::Device)?,
        Allocation::zeroed(gpu, BUFFER_BYTES, MemoryKind::Host)?,
    ];
    let ([device, host], bytes) = (buffers.each_ref().map(|it| it.address), BUFFER_BYTES as u64);
    let launch = Launch {
        kernel,
        grid: [BLOCKS, 1, 1],
        block: [THREADS, 1, 1],
        dynamic_shared_bytes: 0,
        parameters: parameters(device, ROUNDS),
        segments: [0; 4],
        cooperative: false,
    };
    // SAFETY: the buffers are kept until the list has run.
    let _buffers = trials::run(gpu, buffers, |list, _| unsafe {
        list.fill(device, &[0], bytes)?;
        list.launch(&launch)?;
        list.copy(host, device, bytes)
    })?;
    // SAFETY: the host reaches this memory, and the copy into it has ended.
    Ok(unsafe { std::slice::from_raw_parts(host as *const u8, BUFFER_BYTES) }.to_vec())
}
