//! Buffers, and the GPU's addresses for them.
//!
//! The render node is one huge sparse file, and each buffer is a range of it. So the driver's `mmap`
//! needs no help, and memory that nobody touches costs nothing.

use std::collections::BTreeMap;
use std::ffi::c_int;
use std::ptr;

use libc::{FALLOC_FL_KEEP_SIZE, FALLOC_FL_PUNCH_HOLE, MAP_NORESERVE, MAP_SHARED};

const FILE_BYTES: u64 = 1 << 42;
const BUFFER_ALIGN: u64 = 64 << 10;
const ADDRESS_MASK: u64 = (1 << 48) - 1;
/// Where the page lies that the driver writes to order its accesses over PCI.
pub const BARRIER_OFFSET: u64 = 1 << 20;

pub struct Memory {
    file: c_int,
    /// Where the whole file is mapped.
    base: u64,
    end: u64,
    buffers: BTreeMap<u32, Buffer>,
    /// By the GPU's address.
    bindings: BTreeMap<u64, Binding>,
}

struct Buffer {
    offset: u64,
    bytes: u64,
    is_on_device: bool,
}

#[derive(Clone, Copy)]
struct Binding {
    bytes: u64,
    host_address: u64,
}

impl Memory {
    pub fn new() -> Memory {
        // SAFETY: the file is new, and the system chooses where it is mapped.
        let (file, base) = unsafe {
            let file = libc::memfd_create(c"mock GPU".as_ptr(), libc::MFD_CLOEXEC);
            libc::ftruncate(file, FILE_BYTES as i64);
            let (access, flags) = (libc::PROT_READ | libc::PROT_WRITE, MAP_SHARED | MAP_NORESERVE);
            (file, libc::mmap(ptr::null_mut(), FILE_BYTES as usize, access, flags, file, 0))
        };
        assert_ne!(base, libc::MAP_FAILED, "the mock's memory cannot be mapped");
        let (buffers, bindings) = Default::default();
        Memory { file, base: base as u64, end: 2 * BARRIER_OFFSET, buffers, bindings }
    }

    pub fn open(&self) -> c_int {
        // SAFETY: the file stays open.
        unsafe { libc::fcntl(self.file, libc::F_DUPFD_CLOEXEC, 0) }
    }

    /// Like the kernel, it lets the buffers add up to more than the card has.
    pub fn create(&mut self, handle: u32, bytes: u64, is_on_device: bool) -> Option<()> {
        let end = self.end.checked_add(bytes).filter(|&end| end < FILE_BYTES)?;
        self.buffers.insert(handle, Buffer { offset: self.end, bytes, is_on_device });
        self.end = end.next_multiple_of(BUFFER_ALIGN);
        Some(())
    }

    pub fn close(&mut self, handle: u32) -> Option<()> {
        let Buffer { offset, bytes, .. } = self.buffers.remove(&handle)?;
        let mode = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE;
        // SAFETY: no other buffer ever has that range.
        unsafe { libc::fallocate(self.file, mode, offset as i64, bytes as i64) };
        Some(())
    }

    pub fn offset_of(&self, handle: u32) -> Option<u64> {
        Some(self.buffers.get(&handle)?.offset)
    }

    pub fn host_address_of(&self, handle: u32) -> Option<u64> {
        Some(self.base + self.offset_of(handle)?)
    }

    pub fn device_bytes(&self) -> u64 {
        self.buffers.values().filter(|it| it.is_on_device).map(|it| it.bytes).sum()
    }

    pub fn bind(&mut self, address: u64, bytes: u64, host_address: u64) {
        self.unbind(address, bytes);
        self.bindings.insert(address & ADDRESS_MASK, Binding { bytes, host_address });
    }

    pub fn unbind(&mut self, address: u64, bytes: u64) {
        let address = address & ADDRESS_MASK;
        self.split_at(address);
        self.split_at(address + bytes);
        self.bindings.extract_if(address..address + bytes, |_, _| true).for_each(drop);
    }

    fn split_at(&mut self, address: u64) {
        if let Some((&start, first)) = self.bindings.range_mut(..address).next_back()
            && address - start < first.bytes
        {
            let kept = address - start;
            let rest =
                Binding { bytes: first.bytes - kept, host_address: first.host_address + kept };
            first.bytes = kept;
            self.bindings.insert(address, rest);
        }
    }

    /// Where the host finds the GPU's address, and how many bytes follow it there.
    pub fn translate(&self, address: u64) -> Option<(*mut u8, u64)> {
        let address = address & ADDRESS_MASK;
        let (start, binding) = self.bindings.range(..=address).next_back()?;
        let left = binding.bytes.checked_sub(address - start).filter(|&left| left > 0)?;
        Some(((binding.host_address + address - start) as *mut u8, left))
    }
}
