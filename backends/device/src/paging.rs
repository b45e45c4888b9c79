//! Addresses and memory that are had apart and then joined, on a device with memory of its own.
//! Every address and size here is a multiple of 2 MiB.

use std::fs::File;

use crate::{Address, Result};

pub trait Pager {
    /// Addresses with nothing behind them, at `hint` if that is not zero and they are free.
    fn reserve(&self, bytes: u64, hint: Address) -> Result<Address>;

    /// The most addresses to reserve before they are needed.
    fn ample_bytes(&self) -> u64 {
        u64::MAX
    }

    /// # Safety
    /// It is a whole reservation, and nothing is mapped in it.
    unsafe fn unreserve(&self, start: Address, bytes: u64) -> Result<()>;

    /// Only a device with a [`crate::Sharer`] is asked for shareable ones.
    fn create_pages(&self, bytes: u64, is_shareable: bool) -> Result<Box<dyn Pages>>;

    /// The pages behind another process's [`Pages::file`].
    fn import_pages(&self, file: File, bytes: u64) -> Result<Box<dyn Pages>>;
}

/// Device memory without an address. It is dropped only when it is mapped nowhere.
pub trait Pages: Send + Sync {
    /// What stands for shareable pages in another process.
    fn file(&self) -> Option<&File>;

    /// Lets the device reach its first bytes at `start`.
    ///
    /// # Safety
    /// The range is reserved, and nothing is mapped in it.
    unsafe fn map(&self, start: Address, bytes: u64, is_writable: bool) -> Result<()>;

    /// # Safety
    /// It is a range that [`Pages::map`] was given, and no queued work uses it.
    unsafe fn unmap(&self, start: Address, bytes: u64) -> Result<()>;
}
