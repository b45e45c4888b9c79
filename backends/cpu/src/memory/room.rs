//! How much device memory the process can have beside everything else on the machine.

use std::path::Path;

use anywarp_device::MemoryKind;
use parking_lot::Mutex;

use super::Heap;
use super::machine::Machine;

/// Left for the host program and the compiler to grow into. The answer follows the machine only in
/// steps of half as much, since programs compare it before and after their own allocations.
const HEADROOM_BYTES: u64 = 128 << 20;

pub struct Room {
    pub machine: Machine,
    last: Mutex<Option<Reading>>,
}

#[derive(Clone, Copy)]
struct Reading {
    available: u64,
    /// With what the device has already.
    room: u64,
}

impl Room {
    pub fn new() -> Room {
        Room { machine: Machine::new(Path::new("/")), last: Mutex::default() }
    }

    pub fn bytes(&self, heap: &Heap) -> u64 {
        let headroom = HEADROOM_BYTES.min(self.machine.total_bytes / 16);
        let is_near = |old: u64, new: u64| old.abs_diff(new) < headroom / 2;
        let mut last = self.last.lock();
        let available = self.machine.available_bytes();
        // Counting the heap's pages is the slow part.
        let reading = last.filter(|last| is_near(last.available, available)).unwrap_or_else(|| {
            // Exported and virtual memory lie in files, and so does pinned memory, which is not ours.
            let pinned = heap.resident_bytes(MemoryKind::Host);
            let in_files = self.machine.shared_bytes().saturating_sub(pinned);
            let room = available + heap.resident_bytes(MemoryKind::Device) + in_files;
            let steady = last.map(|last| last.room).filter(|&old| is_near(old, room));
            Reading { available, room: steady.unwrap_or(room) }
        });
        last.insert(reading).room.min(self.machine.total_bytes).saturating_sub(headroom)
    }
}
