//! The local memory of kernels that need much of it, such as those with a stack.
//!
//! Intel's driver would back it for every hardware thread of the GPU, whatever the grid, and anew for
//! each kernel: a gigabyte for a recursive one. Here the kernels of a context take turns with one
//! allocation, and a grid runs in batches of as many blocks as that has room for.

use std::sync::{Arc, Weak};

use anywarp_device::{Address, Error, MemoryKind, Result};
use parking_lot::Mutex;

use crate::event::Marker;
use crate::gpu::Gpu;
use crate::list::List;
use crate::memory::{Allocation, Share, usable_bytes};

/// It is larger only where the blocks that must run together need more.
const USUAL_BYTES: u64 = 96 << 20;

#[derive(Default)]
pub struct Arena(Mutex<State>);

#[derive(Default)]
struct State {
    memory: Option<Arc<(Allocation, Share)>>,
    /// A list keeps its markers until they have passed.
    last_use: Weak<Marker>,
}

/// A box of a launch's blocks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Batch {
    pub first: [u32; 3],
    pub size: [u32; 3],
    pub arena: Address,
}

impl Arena {
    pub fn reserve(&self, gpu: &Gpu, least_bytes: u64) -> Result<()> {
        let memory = &mut self.0.lock().memory;
        if memory.as_ref().is_none_or(|it| it.1.bytes < least_bytes) {
            let share = gpu.budget.take(least_bytes.max(USUAL_BYTES))?;
            if usable_bytes(gpu).is_some_and(|left| left < share.bytes) {
                return Err(Error::OutOfMemory(share.bytes));
            }
            let allocation = Allocation::new(gpu, share.bytes as usize, MemoryKind::Device)?;
            *memory = Some(Arc::new((allocation, share)));
        }
        Ok(())
    }

    /// Appends the batches of a launch for which enough was reserved, after the last one's.
    pub fn lend(
        list: &mut List,
        grid: [u32; 3],
        block_bytes: u64,
        append: impl Fn(&mut List, Batch) -> Result<()>,
    ) -> Result<()> {
        let status = list.status.clone();
        let mut state = status.arena.0.lock();
        let memory = state.memory.clone().expect("reserved when the launch was queued");
        let (arena, blocks) = (memory.0.address, memory.1.bytes / block_bytes);
        state.last_use.upgrade().map_or(Ok(()), |marker| list.wait_for(marker))?;
        let appended = Batch::all(grid, blocks, arena).try_for_each(|batch| append(list, batch));
        list.keep(memory)?;
        state.last_use = Arc::downgrade(&list.mark_here()?);
        appended
    }
}

impl Batch {
    pub fn whole(size: [u32; 3]) -> Batch {
        Batch { first: [0; 3], size, arena: 0 }
    }

    /// In the order of the blocks' indices: each is a part of a row, whole rows or whole slices.
    fn all(grid: [u32; 3], most_blocks: u64, arena: Address) -> impl Iterator<Item = Batch> {
        let [width, height, _] = grid.map(u64::from);
        let steps = [1, width, width * height].map(|unit| (most_blocks / unit).max(1));
        let spans = move |axis: usize| {
            let (end, step) = (grid[axis], steps[axis].min(grid[axis].into()) as u32);
            (0..end).step_by(step as usize).map(move |first| (first, step.min(end - first)))
        };
        let rows = spans(2).flat_map(move |z| spans(1).map(move |y| (y, z)));
        rows.flat_map(move |(y, z)| {
            spans(0).map(move |x| Batch { first: [x.0, y.0, z.0], size: [x.1, y.1, z.1], arena })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_hold_each_block_once_and_in_order() {
        let indices = |[width, height, _]: [u32; 3], Batch { first, size, .. }| {
            (0..size.iter().product()).map(move |at: u32| {
                let [x, y, z] = [at % size[0], at / size[0] % size[1], at / size[0] / size[1]];
                first[0] + x + width * (first[1] + y + height * (first[2] + z))
            })
        };
        for grid in [[1, 1, 1], [17, 1, 1], [5, 7, 1], [3, 4, 5], [1, 1, 9]] {
            for most in 1..70 {
                let batches = Batch::all(grid, most, 0)
                    .inspect(|it| assert!(it.size.iter().product::<u32>() <= most as u32));
                assert!(batches.flat_map(|it| indices(grid, it)).eq(0..grid.iter().product()));
            }
        }
    }
}
