//! The trials that run a kernel of `kernels.ptx`.

use std::sync::Arc;
use std::time::Duration;

use anywarp_device::{Address, Error, Launch, MemoryKind, Result, Rows};
use anywarp_spirv::FastPaths;
use ptx_frontend::ir::{BlockShape, WARP_SIZE};

use crate::compile;
use crate::gpu::Gpu;
use crate::imports::Import;
use crate::kernel::Kernel;
use crate::memory::Allocation;

const THREADS: u32 = 256;

fn launch_of(gpu: &Arc<Gpu>, name: &str, blocks: u32, address: Address) -> Result<Launch> {
    let (units, block) = ([include_str!("kernels.ptx")], [THREADS, 1, 1]);
    let program = ptx_frontend::check(&units)
        .and_then(|checked| ptx_frontend::lower(&units, &checked, name))
        .map_err(|error| Error::Bug(error.to_string()))?;
    let shape = BlockShape::Exact(block);
    let module = compile::translate(gpu, &program, shape, FastPaths::empty())?;
    let binary = compile::to_native(gpu, &module, shape)?;
    Ok(Launch {
        // SAFETY: it was just compiled for this GPU.
        kernel: Arc::new(unsafe { Kernel::load(gpu, &binary) }?),
        grid: [blocks, 1, 1],
        block,
        dynamic_shared_bytes: 0,
        parameters: address.to_le_bytes().into(),
        segments: [0; 4],
        cooperative: false,
    })
}

/// A kernel reads and writes some pages of the heap, at the host's addresses.
pub fn reach_imported_memory(gpu: &Arc<Gpu>) -> Result<bool> {
    const BLOCKS: u32 = 16;
    let mut words = Vec::from_iter(0..BLOCKS * THREADS);
    let (start, bytes) = (words.as_mut_ptr() as Address, size_of_val(&words[..]) as u64);
    let launch = launch_of(gpu, "triple", BLOCKS, start)?;
    // SAFETY: the words are ours, and outlive the import.
    let import = unsafe { Import::new(&gpu.context, start, bytes, true) };
    let import = import.ok_or_else(|| Error::Unsupported("the driver imports nothing".into()))?;
    // SAFETY: the memory is kept until the kernel has run.
    let (import, words) =
        super::run(gpu, (import, words), |list, _| unsafe { list.launch(&launch) })?;
    drop(import);
    Ok((0..).zip(words).all(|(index, word)| word == 3 * index))
}

/// As many warps as occupancy offers wait for each other. Other work on the GPU can keep them apart,
/// so a failure is an error, which is not remembered.
pub fn all_get_on(gpu: &Arc<Gpu>) -> Result<bool> {
    let blocks = gpu.properties.resident_blocks(THREADS, 0) * gpu.properties.info.multiprocessors;
    let host = Allocation::zeroed(gpu, 4, MemoryKind::Host)?;
    let counts = Allocation::new(gpu, 8, MemoryKind::Device)?;
    let launch = launch_of(gpu, "meet", blocks, counts.address)?;
    // The work before it ends, however long it takes, since no kernel that waits has run yet.
    // SAFETY: the memory is kept until the list has run.
    let (host, _) =
        super::run_within(Duration::MAX, gpu, (host, counts), |list, (host, counts)| unsafe {
            list.fill(counts.address, &[0], 8)?;
            list.launch(&launch)?;
            list.copy_region(Rows::one(host.address, 4), Rows::one(counts.address + 4, 4))
        })?;
    // SAFETY: the host reaches this memory, and the copy into it has ended.
    let (met, warps) = (unsafe { *(host.address as *const u32) }, blocks * THREADS / WARP_SIZE);
    (met == warps)
        .then_some(true)
        .ok_or_else(|| Error::Limit(format!("{met} of {warps} warps met")))
}
