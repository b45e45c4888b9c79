//! Anonymous memory, straight from the system.

use std::fs::File;
use std::ops::Range;
use std::os::fd::{AsRawFd, RawFd};
use std::{io, ptr};

pub const PAGE: usize = 4 << 10;

#[derive(Clone, Copy)]
pub enum Access {
    None,
    Read,
    Data,
    Code,
}

impl Access {
    fn flags(self) -> libc::c_int {
        match self {
            Access::None => libc::PROT_NONE,
            Access::Read => libc::PROT_READ,
            Access::Data => libc::PROT_READ | libc::PROT_WRITE,
            Access::Code => libc::PROT_READ | libc::PROT_EXEC,
        }
    }
}

/// Only raw addresses lead into it, so changing its pages breaks no reference.
pub struct Mapping(Range<usize>);

const ANONYMOUS: libc::c_int = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;

impl Mapping {
    pub fn new(bytes: usize, access: Access) -> io::Result<Mapping> {
        // SAFETY: the system picks addresses that nothing uses.
        let start = unsafe { libc::mmap(ptr::null_mut(), bytes, access.flags(), ANONYMOUS, -1, 0) };
        check(start != libc::MAP_FAILED)?;
        Ok(Mapping(start as usize..start as usize + bytes))
    }

    pub fn start(&self) -> usize {
        self.0.start
    }

    pub fn range(&self) -> Range<usize> {
        self.0.clone()
    }

    pub fn protect(&self, part: Range<usize>, access: Access) -> io::Result<()> {
        // SAFETY: the pages are this mapping's.
        check(unsafe { libc::mprotect(self.locate(&part), part.len(), access.flags()) } == 0)
    }

    /// The system may decline advice.
    pub fn advise(&self, part: Range<usize>, advice: libc::c_int) {
        // SAFETY: the pages are this mapping's.
        unsafe { libc::madvise(self.locate(&part), part.len(), advice) };
    }

    pub fn resident_bytes(&self, part: Range<usize>) -> usize {
        let mut pages = vec![0_u8; part.len().div_ceil(PAGE)];
        // SAFETY: there is a byte for each page.
        unsafe { libc::mincore(self.locate(&part), part.len(), pages.as_mut_ptr()) };
        pages.into_iter().filter(|state| state & 1 != 0).count() * PAGE
    }

    /// Replaces the pages, in one step, with those of a file at the offset that equals their address.
    pub fn back_with(&self, part: Range<usize>, file: &File) -> io::Result<()> {
        self.remap(part, Access::Data, libc::MAP_SHARED, file.as_raw_fd())
    }

    /// Replaces the pages with zeros that a forked child has in common with us.
    pub fn back_with_common_pages(&self, part: Range<usize>) -> io::Result<()> {
        self.remap(part, Access::Data, libc::MAP_SHARED | libc::MAP_ANONYMOUS, -1)
    }

    /// Gives the pages back, and leaves their addresses reserved and inaccessible.
    pub fn discard(&self, part: Range<usize>) -> io::Result<()> {
        self.remap(part, Access::None, ANONYMOUS, -1)
    }

    fn remap(
        &self,
        part: Range<usize>,
        access: Access,
        flags: libc::c_int,
        file: RawFd,
    ) -> io::Result<()> {
        let (start, flags) = (self.locate(&part), flags | libc::MAP_FIXED);
        let offset = if file < 0 { 0 } else { part.start as i64 };
        // SAFETY: the pages are this mapping's.
        check(
            unsafe { libc::mmap(start, part.len(), access.flags(), flags, file, offset) } == start,
        )
    }

    fn locate(&self, part: &Range<usize>) -> *mut libc::c_void {
        assert!(self.0.start <= part.start && part.end <= self.0.end);
        part.start as *mut _
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}

fn check(succeeded: bool) -> io::Result<()> {
    if succeeded { Ok(()) } else { Err(io::Error::last_os_error()) }
}
