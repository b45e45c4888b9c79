//! The copy engine has caches and a clock of its own, which must agree with those of kernels.

use std::slice;
use std::sync::Arc;

use anywarp_device::{Event, MemoryKind, Result, Rows};

use crate::event::Marker;
use crate::gpu::Gpu;
use crate::list::Engine;
use crate::memory::Allocation;
use crate::transfer::copy_rows;

/// A size and a pitch that suit no wide access.
const ROW_BYTES: usize = 1021;
const ROWS: usize = 259;
const BYTES: usize = ROW_BYTES * ROWS;
/// The second overwrites what the first has left in the caches, and copies by rows.
const ROUNDS: usize = 2;

/// Data go in by the copy engine, across by a kernel, and out by the copy engine.
pub fn agrees_with_kernels(gpu: &Arc<Gpu>) -> Result<bool> {
    let given = Vec::from_iter((0..ROUNDS * BYTES).map(|index| (index % 251) as u8));
    let host = Allocation::zeroed(gpu, 2 * given.len(), MemoryKind::Host)?;
    let device = Allocation::new(gpu, 2 * BYTES, MemoryKind::Device)?;
    // SAFETY: the host reaches this memory, and nothing else knows of it yet.
    unsafe { (host.address as *mut u8).copy_from(given.as_ptr(), given.len()) };

    let mut moments = Vec::new();
    let (host, _) = super::run(gpu, (host, device), |list, (host, device)| {
        (0..ROUNDS).try_for_each(|round| {
            let part = |memory: &Allocation, index: usize| {
                let start = memory.address + (index * BYTES) as u64;
                match round {
                    0 => Rows::one(start, BYTES as u64),
                    _ => Rows { rows: ROWS as u64, ..Rows::one(start, ROW_BYTES as u64) },
                }
            };
            let stops =
                [part(host, round), part(device, 0), part(device, 1), part(host, ROUNDS + round)];
            for (leg, engine) in
                [Engine::Copy, Engine::Compute, Engine::Copy].into_iter().enumerate()
            {
                list.switch_to(engine)?;
                // SAFETY: both sides lie in memory that is kept until the list has run.
                unsafe { copy_rows(list, stops[leg + 1], stops[leg]) }?;
                moments.push(Marker::new(&list.status, true).inspect(|it| list.mark(it.clone()))?);
            }
            Ok(())
        })
    })?;

    let times = moments.iter().map(|it| it.timestamp()).collect::<Result<Vec<_>>>()?;
    let patience = super::PATIENCE.as_nanos() as u64;
    // SAFETY: the host reaches this memory, and the copies into it have ended.
    let halves = unsafe { slice::from_raw_parts(host.address as *const u8, 2 * given.len()) };
    Ok(halves[given.len()..] == given
        && times.is_sorted()
        && times[times.len() - 1] - times[0] < patience)
}
