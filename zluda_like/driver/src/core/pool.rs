//! Memory pools, for allocation in stream order.
//!
//! An allocation is made at once. A freed block goes back to its pool with the point in the stream
//! at which it falls idle, and is reused by that stream at once or by any other after that point.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anywarp_device::{Address, MemoryKind};
use cuda_driver_sys::*;
use parking_lot::Mutex;

use super::error::{INVALID_VALUE, OUT_OF_MEMORY, Result, ensure};
use super::handles::{Object, object};
use super::kept_file::KeptFile;
use super::memory::{self, Allocation, Gauge, Memory, Origin};
use super::stream::Marker;
use super::{Gpu, Stream};

/// Whether any pool has ever been given a block back, so that waits need to trim.
static IN_USE: AtomicBool = AtomicBool::new(false);

pub struct Pool {
    pub handle: CUmemoryPool,
    pub gpu: &'static Gpu,
    kind: MemoryKind,
    max_bytes: u64,
    pub sharing: Sharing,
    pub state: Mutex<State>,
}

object!(Pool, CUmemoryPool, INVALID_VALUE);

pub enum Sharing {
    Private,
    Exportable,
    /// It stands for another process's pool, whose exported memory is in the file.
    Imported(KeptFile),
}

pub struct State {
    pub used: Gauge,
    pub reserved: Gauge,
    /// How much may stay reserved when the host waits for the device.
    pub release_threshold: u64,
    /// The three `CU_MEMPOOL_ATTR_REUSE_*` switches. We use the second, and never need the others.
    pub reuse: [bool; 3],
    /// What other devices were granted.
    pub access: BTreeMap<CUdevice, CUmemAccess_flags>,
    idle: Vec<Idle>,
}

struct Idle {
    memory: Arc<Memory>,
    /// The stream that freed it, and when.
    since: Option<(u64, Marker)>,
}

impl Idle {
    fn is_unused(&self) -> bool {
        // A failed stream runs nothing more.
        self.since.as_ref().is_none_or(|(_, marker)| marker.is_complete().unwrap_or(true))
    }
}

impl Pool {
    pub fn create(gpu: &'static Gpu, kind: MemoryKind, max: u64, sharing: Sharing) -> Arc<Pool> {
        let state = Mutex::new(State {
            used: Gauge::default(),
            reserved: Gauge::default(),
            release_threshold: 0,
            reuse: [true; 3],
            access: BTreeMap::new(),
            idle: Vec::new(),
        });
        let max_bytes = if max == 0 { u64::MAX } else { max };
        Pool::register(|handle| Pool { handle, gpu, kind, max_bytes, sharing, state })
    }

    pub fn kind(&self) -> MemoryKind {
        self.kind
    }

    pub fn is_default(&self) -> bool {
        self.gpu.default_pool(self.kind).handle == self.handle
    }

    pub fn allocate(self: &Arc<Self>, bytes: u64, stream: &Stream) -> Result<Address> {
        let mut state = self.state.lock();
        let opportunistic = state.reuse[1];
        let fits = |block: &Idle| {
            (bytes..=bytes.saturating_mul(2)).contains(&block.memory.bytes)
                && match &block.since {
                    Some((freer, _)) => *freer == stream.id || opportunistic && block.is_unused(),
                    None => true,
                }
        };
        let memory = match state.idle.iter().rposition(fits) {
            Some(found) => state.idle.swap_remove(found).memory,
            None => {
                // Blocks of the wrong size would otherwise pile up in a program that never waits.
                let keep = state.release_threshold.min(state.used.high.saturating_mul(2));
                state.trim_to(keep);
                self.grow(&mut state, bytes).or_else(|_| {
                    state.trim_to(0);
                    self.grow(&mut state, bytes)
                })?
            }
        };
        state.used.add(bytes);
        let range = Allocation::new(self.gpu, memory.address, bytes, self.kind);
        Allocation { origin: Origin::Pooled { pool: self.clone(), memory }, ..range }.insert()
    }

    fn grow(&self, state: &mut State, bytes: u64) -> Result<Arc<Memory>> {
        ensure(state.reserved.current.saturating_add(bytes) <= self.max_bytes, OUT_OF_MEMORY)?;
        let memory = Memory::new(self.gpu, bytes, self.kind)?;
        state.reserved.add(bytes);
        Ok(Arc::new(memory))
    }
}

impl State {
    /// Gives unused blocks back to the device, until at most this much is reserved.
    pub fn trim_to(&mut self, bytes: u64) {
        self.idle.retain(|block| {
            let keep = self.reserved.current <= bytes || !block.is_unused();
            if !keep {
                self.reserved.current -= block.memory.bytes;
            }
            keep
        });
    }
}

/// Returns an allocation to its pool, after a stream's work so far or at once.
pub fn free(base: Address, stream: Option<&Stream>) -> Result {
    let since = stream.map(|stream| stream.mark(false).map(|at| (stream.id, at))).transpose()?;
    let allocation = memory::remove(base)?;
    let Origin::Pooled { pool, memory } = &allocation.origin else { return Err(INVALID_VALUE) };
    let mut state = pool.state.lock();
    state.used.current -= allocation.bytes;
    match (Pool::get(pool.handle), stream) {
        (Err(_), Some(stream)) => {
            // The pool was destroyed, and may go with this allocation.
            let memory = memory.clone();
            stream.then(move || drop(memory))?;
        }
        _ => state.idle.push(Idle { memory: memory.clone(), since }),
    }
    IN_USE.store(true, Relaxed);
    Ok(())
}

pub fn trim_all_to_thresholds() {
    if IN_USE.load(Relaxed) {
        for pool in Pool::all() {
            let mut state = pool.state.lock();
            let threshold = state.release_threshold;
            state.trim_to(threshold);
        }
    }
}

impl Drop for State {
    fn drop(&mut self) {
        for (_, marker) in self.idle.iter().filter_map(|block| block.since.as_ref()) {
            // After a failure nothing uses the block either.
            let _ = marker.wait();
        }
    }
}
