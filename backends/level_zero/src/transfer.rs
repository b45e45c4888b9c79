//! Copies and fills, as few commands of the kinds that Level Zero has.

use std::sync::Arc;

use anywarp_device::{Address, MemoryKind, Result, Rows};

use crate::gpu::Gpu;
use crate::list::{Engine, List};
use crate::trials;

/// A smaller copy is over before a change of engines would be.
pub const COPY_ENGINE_BYTES: u64 = 1 << 20;
/// Up to these sizes Intel's driver may wait for the list and then copy on the host, within the call.
const HOST_COPY_BYTES: u64 = 64 << 10;
const HOST_COPY_BYTES_OF_ORDINARY_MEMORY: u64 = 4 << 20;
const ROW_BYTES: u64 = 4096;

/// # Safety
/// Both sides stay valid until the copy has run.
pub unsafe fn copy(list: &mut List, to: Rows, from: Rows) -> Result<()> {
    list.switch_to(engine_for(&list.status.gpu, to, from))?;
    // SAFETY: by the caller.
    unsafe { copy_rows(list, to, from) }
}

/// A copy engine moves data over the bus while kernels run. Within a GPU, kernels copy faster.
fn engine_for(gpu: &Arc<Gpu>, to: Rows, from: Rows) -> Engine {
    use MemoryKind::{Device, Host};
    let kinds = || [to, from].map(|side| gpu.context.map.kind_at(side.address));
    let suits = to.bytes * to.count() >= COPY_ENGINE_BYTES
        && matches!(kinds(), [Some(Device), Some(Host)] | [Some(Host), Some(Device)]);
    if suits && trials::COPY_ENGINE.holds(gpu) { Engine::Copy } else { Engine::Compute }
}

/// Copies on the engine that the list is on.
///
/// # Safety
/// As for [`copy`].
pub unsafe fn copy_rows(list: &mut List, to: Rows, from: Rows) -> Result<()> {
    let map = &list.status.gpu.context.map;
    let is_region = |side: &Rows| {
        side.span() <= u32::MAX.into() && map.pieces(&[side.address], side.span()).count() == 1
    };
    // SAFETY: by the caller.
    unsafe {
        if to.count() == 1 {
            map.pieces(&[to.address, from.address], to.bytes).try_for_each(|(offset, bytes)| {
                copy_piece(list, to.address + offset, from.address + offset, bytes)
            })
        } else if is_region(&to) && is_region(&from) {
            list.copy_region(to, from)
        } else {
            let mut halves = halves(to).into_iter().zip(halves(from));
            halves.try_for_each(|(to, from)| copy_rows(list, to, from))
        }
    }
}

/// The driver always leaves a region to the device, so a copy that must not wait is made of those.
///
/// # Safety
/// As for [`copy`].
unsafe fn copy_piece(list: &mut List, to: Address, from: Address, bytes: u64) -> Result<()> {
    let map = &list.status.gpu.context.map;
    let may_wait = match [to, from].map(|side| map.kind_at(side)) {
        [Some(MemoryKind::Device), None] => bytes <= HOST_COPY_BYTES_OF_ORDINARY_MEMORY,
        [Some(MemoryKind::Device), Some(MemoryKind::Device)] => false,
        _ => bytes <= HOST_COPY_BYTES,
    };
    let (rows, rest) = (bytes / ROW_BYTES, bytes % ROW_BYTES);
    let whole = |start| Rows { rows, ..Rows::one(start, ROW_BYTES) };
    let last = |start| Rows::one(start + bytes - rest, rest);
    // SAFETY: by the caller.
    unsafe {
        if !may_wait || list.is_idle()? {
            return list.copy(to, from, bytes);
        }
        let mut regions = [(whole(to), whole(from)), (last(to), last(from))].into_iter();
        regions.try_for_each(|(to, from)| match to.bytes * to.rows {
            0 => Ok(()),
            _ => list.copy_region(to, from),
        })
    }
}

fn halves(whole: Rows) -> [Rows; 2] {
    let (slices, rows) = (whole.slices / 2, whole.rows / 2);
    match slices {
        0 => [Rows { rows, ..whole }, Rows { rows: whole.rows - rows, ..from_row(whole, rows) }],
        _ => {
            let rest = from_row(whole, slices * whole.rows);
            [Rows { slices, ..whole }, Rows { slices: whole.slices - slices, ..rest }]
        }
    }
}

fn from_row(whole: Rows, row: u64) -> Rows {
    Rows { address: whole.start_of(row), ..whole }
}

/// Level Zero fills only one row at a time, so copies double the rows that are done.
///
/// # Safety
/// The rows are of one slice, and stay valid until they have been filled.
pub unsafe fn fill(list: &mut List, to: Rows, pattern: u32, width: u8) -> Result<()> {
    let (first, pattern) = (to.address, &pattern.to_le_bytes()[..width.into()]);
    list.switch_to(Engine::Compute)?;
    // SAFETY: by the caller.
    unsafe {
        for (offset, bytes) in list.status.gpu.context.map.pieces(&[first], to.bytes) {
            list.fill(first + offset, pattern, bytes)?;
        }
        let mut done = 1;
        while done < to.rows {
            let source = Rows { rows: done.min(to.rows - done), ..to };
            copy_rows(list, Rows { address: to.start_of(done), ..source }, source)?;
            done += source.rows;
        }
    }
    Ok(())
}
