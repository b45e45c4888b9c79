//! One device's allocations. A large one has a region to itself, and a small one is a cell.

use std::collections::VecDeque;

use anywarp_device::{Address, MemoryKind};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::cells::{Cell, Cells, Class, LARGEST_CELL};
use super::live::{self, LiveRegion};
use super::{Access, Region};

/// Programs free and allocate the same sizes in a loop, and fresh pages cost more than most
/// kernels. So some freed regions keep their pages, though not their access.
const KEPT_REGIONS: usize = 16;
const KEPT_BYTES: usize = 256 << 20;

pub struct Heap {
    capacity: u64,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    used: u64,
    /// With the size of each.
    live: FxHashMap<Address, (u64, Place)>,
    cells: Cells,
    /// The oldest first.
    kept: VecDeque<Region>,
}

enum Place {
    Cell(Cell),
    Region(LiveRegion),
}

impl Heap {
    pub fn new(capacity: u64) -> Heap {
        Heap { capacity, state: Mutex::default() }
    }

    pub fn allocate(&self, bytes: u64, kind: MemoryKind) -> Option<Address> {
        let mut state = self.state.lock();
        let used = state.used.checked_add(bytes).filter(|&used| used <= self.capacity)?;
        let (start, place) = match bytes as usize {
            bytes @ ..=LARGEST_CELL => state.take_cell(Class::of(bytes, kind))?,
            bytes => state.take_region(bytes, kind)?,
        };
        state.used = used;
        state.live.insert(start as Address, (bytes, place));
        Some(start as Address)
    }

    pub fn free(&self, address: Address) {
        let mut state = self.state.lock();
        let Some((bytes, place)) = state.live.remove(&address) else { return };
        state.used -= bytes;
        match place {
            Place::Cell(cell) => state.cells.free(cell),
            Place::Region(region) => region.retire().into_iter().for_each(|it| state.keep(it)),
        }
    }

    pub fn release_spare_memory(&self) {
        self.state.lock().release_spare_memory();
    }

    /// How much of the machine's memory is in allocations of a kind, or kept for them.
    pub fn resident_bytes(&self, kind: MemoryKind) -> u64 {
        let count = |it: &Region| if it.kind() == kind { it.resident_bytes() as u64 } else { 0 };
        let kept: u64 = self.state.lock().kept.iter().map(count).sum();
        kept + live::regions().iter().map(|region| count(region)).sum::<u64>()
    }
}

impl State {
    fn take_cell(&mut self, class: Class) -> Option<(usize, Place)> {
        let (start, cell) = self.cells.take(class).or_else(|| {
            let region = self.new_region(class.slab_bytes(), class.kind)?;
            self.cells.add_slab(class, region);
            self.cells.take(class)
        })?;
        Some((start, Place::Cell(cell)))
    }

    fn take_region(&mut self, bytes: usize, kind: MemoryKind) -> Option<(usize, Place)> {
        let kept = self.take_kept(bytes, kind);
        let region =
            kept.or_else(|| self.new_region(bytes, kind).inspect(Region::prefer_huge_pages))?;
        Some((region.start(), Place::Region(LiveRegion::new(region))))
    }

    fn new_region(&mut self, bytes: usize, kind: MemoryKind) -> Option<Region> {
        Region::of_kind(bytes, kind).or_else(|| {
            self.release_spare_memory();
            Region::of_kind(bytes, kind)
        })
    }

    fn take_kept(&mut self, bytes: usize, kind: MemoryKind) -> Option<Region> {
        let fits = |region: &Region| {
            region.kind() == kind && (bytes..bytes + bytes / 8).contains(&region.capacity())
        };
        let region = self.kept.remove(self.kept.iter().rposition(fits)?)?;
        region.set_access(Access::Data).then_some(region)
    }

    fn keep(&mut self, region: Region) {
        if region.capacity() <= KEPT_BYTES && !region.is_shared() && region.set_access(Access::None)
        {
            self.kept.push_back(region);
        }
        while self.kept.len() > KEPT_REGIONS
            || self.kept.iter().map(Region::capacity).sum::<usize>() > KEPT_BYTES
        {
            self.kept.pop_front();
        }
    }

    fn release_spare_memory(&mut self) {
        self.kept.clear();
        self.cells.release_free_pages();
        self.live.shrink_to_fit();
    }
}
