//! The stack on which a block runs.

use anywarp_device::{Error, Result};

use crate::memory::{Access, Mapping};

/// Room for the spills of a very large kernel. Only the pages that it touches are ever backed.
const BYTES: usize = 16 << 20;
/// What a kernel that runs off the end finds.
const INACCESSIBLE_BYTES: usize = 64 << 10;

pub struct Stack(Mapping);

impl Stack {
    pub fn new() -> Result<Stack> {
        let map = || {
            let mapping = Mapping::new(BYTES, Access::None)?;
            // SAFETY: the pages are this mapping's, and the advice changes no contents.
            unsafe { libc::madvise(mapping.start() as *mut _, BYTES, libc::MADV_NOHUGEPAGE) };
            let usable = mapping.start() + INACCESSIBLE_BYTES..mapping.range().end;
            mapping.protect(usable, Access::Data).map(|()| Stack(mapping))
        };
        map().map_err(|_| Error::OutOfMemory(BYTES as u64))
    }

    pub fn top(&self) -> usize {
        self.0.range().end
    }
}
