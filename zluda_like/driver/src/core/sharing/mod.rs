//! Memory and events that other processes open. Each lies in a file in memory, which the other
//! process reaches through `/proc` and maps.

pub mod event;
pub mod memory;

use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;

use anywarp_device::Address;
use cuda_driver_sys::c_void;
use libc::{MAP_FAILED, MAP_SHARED, PROT_READ, PROT_WRITE};

use super::error::MAP_FAILED as CANNOT_OPEN;
use super::error::{INVALID_CONTEXT, OUT_OF_MEMORY, Result, ensure};
use super::kept_file::{KeptFile, Place};

const PAGE_BYTES: u64 = 4096;

/// What a program carries from one process to another, in the 64 bytes of a handle.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Ticket {
    /// Says what is shared. Its last byte is the format's version.
    magic: [u8; 8],
    place: Place,
    /// Tells the file from a later one with the same descriptor.
    inode: u64,
    offset: u64,
    bytes: u64,
    unused: u64,
}

impl Ticket {
    fn new(magic: [u8; 8], file: &KeptFile, offset: u64, bytes: u64) -> Ticket {
        Ticket { magic, place: file.place, inode: file.inode, offset, bytes, unused: 0 }
    }

    pub fn from_bytes(bytes: [u8; 64]) -> Ticket {
        // SAFETY: its fields are numbers, with no padding between them.
        unsafe { std::mem::transmute(bytes) }
    }

    pub fn to_bytes(self) -> [u8; 64] {
        // SAFETY: as above.
        unsafe { std::mem::transmute(self) }
    }

    fn is_for(&self, file: &File) -> bool {
        file.metadata().is_ok_and(|found| found.ino() == self.inode)
    }

    pub fn open(&self) -> Result<File> {
        ensure(self.place.process != u64::from(std::process::id()), INVALID_CONTEXT)?;
        let path = self.place.path();
        // Whatever else has that descriptor by now must not be opened.
        let is_there = std::fs::metadata(&path).is_ok_and(|found| found.ino() == self.inode);
        let file = is_there.then(|| self.place.open().ok());
        file.flatten().ok_or_else(|| {
            CANNOT_OPEN.because(format_args!(
                "cannot open what process {} shared; it must still hold it, and run as this user \
                 in this container",
                self.place.process
            ))
        })
    }
}

/// The whole pages that hold a range.
fn pages_around(start: u64, bytes: u64) -> Range<u64> {
    start - start % PAGE_BYTES..(start + bytes).next_multiple_of(PAGE_BYTES)
}

/// A forked child would keep the memory behind these pages after we have freed it.
pub fn withhold_from_children(pages: Range<Address>) {
    let (start, bytes) = (pages.start as *mut c_void, (pages.end - pages.start) as usize);
    // SAFETY: the advice changes nothing in this process.
    unsafe { libc::madvise(start, bytes, libc::MADV_DONTFORK) };
}

/// Some pages of a file, mapped until this is dropped.
pub struct View(Range<Address>);

impl View {
    fn new(file: &File, pages: Range<u64>) -> Result<View> {
        let (bytes, access) = (pages.end - pages.start, PROT_READ | PROT_WRITE);
        let (anywhere, offset) = (std::ptr::null_mut(), pages.start as i64);
        // SAFETY: the system picks addresses that nothing uses.
        let start = unsafe {
            libc::mmap(anywhere, bytes as usize, access, MAP_SHARED, file.as_raw_fd(), offset)
        };
        ensure(start != MAP_FAILED, OUT_OF_MEMORY)?;
        let pages = start as Address..start as Address + bytes;
        withhold_from_children(pages.clone());
        Ok(View(pages))
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: the pages are this view's.
        unsafe { libc::munmap(self.0.start as *mut c_void, (self.0.end - self.0.start) as usize) };
    }
}
