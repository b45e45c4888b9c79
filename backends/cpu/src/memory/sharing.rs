//! Moves memory into a file that other processes map, while it is in use.
//!
//! Memory starts out private, since only then can it have huge pages. A region moves whole and for
//! good, a stretch at a time. Meanwhile the stretch is read-only: a kernel that writes to it faults,
//! waits in the handler and tries again. Copies keep out of the way by [`keep_pages_still`], as they
//! may run on a thread that takes no signals.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::FileExt;
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use super::{PAGE, arena, live};

const STRETCH_BYTES: usize = 8 << 20;

/// The standard library's lock neither allocates nor uses thread-local state, so it suits a handler.
static STILLNESS: RwLock<()> = RwLock::new(());

/// While the result lives, all device memory can be written.
pub fn keep_pages_still() -> RwLockReadGuard<'static, ()> {
    STILLNESS.read().unwrap_or_else(PoisonError::into_inner)
}

/// For a write that the system refused: waits until it can be repeated, if a move was the cause.
pub fn outwait_move(address: usize) -> bool {
    let was_moving =
        arena::contains(address) && live::region_at(address).is_some_and(|it| it.is_shared());
    was_moving.then(keep_pages_still).is_some()
}

/// Moves the region of an allocation to the offset that equals its address, unless it is there.
pub fn move_into(address: usize, file: &File) -> io::Result<()> {
    let region = live::region_at(address).ok_or(io::ErrorKind::NotFound)?;
    let (pages, mut moved) = (region.pages(), region.moved_bytes.lock());
    for start in pages.clone().skip(*moved).step_by(STRETCH_BYTES) {
        let stretch = start..pages.end.min(start + STRETCH_BYTES);
        let _alone = STILLNESS.write().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the pages are read-only meanwhile.
        region.replace(stretch.clone(), file, || unsafe { copy(stretch.clone(), file) })?;
        *moved += stretch.len();
    }
    Ok(())
}

/// Pages of zeros become holes, so that memory which was never touched still costs nothing.
///
/// # Safety
/// The pages can be read, and do not change.
unsafe fn copy(pages: Range<usize>, file: &File) -> io::Result<()> {
    let mode = libc::FALLOC_FL_PUNCH_HOLE | libc::FALLOC_FL_KEEP_SIZE;
    // SAFETY: the call touches no memory, and the caller vouches for the pages.
    let contents = unsafe {
        libc::fallocate(file.as_raw_fd(), mode, pages.start as i64, pages.len() as i64);
        std::slice::from_raw_parts(pages.start as *const [u8; PAGE], pages.len() / PAGE)
    };
    let mut runs = contents.split(|page| *page == [0; PAGE]).map(<[_]>::as_flattened);
    runs.try_for_each(|run| file.write_all_at(run, run.as_ptr() as u64))
}
