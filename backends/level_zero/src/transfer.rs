//! Copies and fills, as few commands of the kinds that Level Zero has.

use anywarp_device::{Result, Rows};

use crate::list::List;

/// # Safety
/// Both sides stay valid until the copy has run.
pub unsafe fn copy(list: &mut List, to: Rows, from: Rows) -> Result<()> {
    let context = &list.status.gpu.context;
    let is_region = |side: &Rows| {
        side.span() <= u32::MAX.into() && context.pieces(&[side.address], side.span()).count() == 1
    };
    // SAFETY: by the caller.
    unsafe {
        if to.count() == 1 {
            context.pieces(&[to.address, from.address], to.bytes).try_for_each(|(offset, bytes)| {
                list.copy(to.address + offset, from.address + offset, bytes)
            })
        } else if is_region(&to) && is_region(&from) {
            list.copy_region(to, from)
        } else {
            halves(to).into_iter().zip(halves(from)).try_for_each(|(to, from)| copy(list, to, from))
        }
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
    // SAFETY: by the caller.
    unsafe {
        for (offset, bytes) in list.status.gpu.context.pieces(&[first], to.bytes) {
            list.fill(first + offset, pattern, bytes)?;
        }
        let mut done = 1;
        while done < to.rows {
            let source = Rows { rows: done.min(to.rows - done), ..to };
            copy(list, Rows { address: to.start_of(done), ..source }, source)?;
            done += source.rows;
        }
    }
    Ok(())
}
