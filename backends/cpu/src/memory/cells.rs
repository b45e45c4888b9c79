//! Small allocations. They are cells of shared slabs, as on a GPU, because the system limits the
//! number of regions.

use anywarp_device::MemoryKind;
use rustc_hash::FxHashMap;

use super::live::LiveRegion;
use super::{PAGE, Region};

pub const LARGEST_CELL: usize = 1 << 20;
const SMALLEST_CELL: usize = 512;
const SLAB_BYTES: usize = 4 << 20;
const CELLS_IN_A_SLAB: usize = 1024;
/// Freed cells keep their pages, for the next allocations, until there is this much of them.
const WARM_BYTES: usize = 32 << 20;

/// What the cells of one slab have in common.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Class {
    pub kind: MemoryKind,
    size: usize,
}

impl Class {
    /// Cells of a page or more are a little longer than a power of two, to spread them over the
    /// caches. The largest start at pages.
    pub fn of(bytes: usize, kind: MemoryKind) -> Class {
        let size = match bytes.next_power_of_two().max(SMALLEST_CELL) {
            size @ ..PAGE => size,
            size @ ..LARGEST_CELL => size + SMALLEST_CELL,
            size => size + PAGE,
        };
        Class { kind, size }
    }

    fn cells(self) -> usize {
        (SLAB_BYTES / self.size).min(CELLS_IN_A_SLAB)
    }

    pub fn slab_bytes(self) -> usize {
        self.cells() * self.size
    }
}

#[derive(Default)]
pub struct Cells {
    /// By their starts.
    slabs: FxHashMap<usize, Slab>,
    /// The slabs that have a free cell.
    open: FxHashMap<Class, Vec<usize>>,
    warm_bytes: usize,
}

struct Slab {
    region: LiveRegion,
    class: Class,
    /// The numbers of the free cells, with the next to be taken last.
    free: Vec<u16>,
    /// How many of the last of those still have their pages.
    warm: usize,
}

pub struct Cell {
    slab: usize,
    number: u16,
}

impl Cells {
    /// The region is of the class's kind, and has [`Class::slab_bytes`].
    pub fn add_slab(&mut self, class: Class, region: Region) {
        let (start, free) = (region.start(), (0..class.cells() as u16).rev().collect());
        self.slabs.insert(start, Slab { region: LiveRegion::new(region), class, free, warm: 0 });
        self.open.entry(class).or_default().push(start);
    }

    /// A free cell, if there is one, and its address.
    pub fn take(&mut self, class: Class) -> Option<(usize, Cell)> {
        let open = self.open.get_mut(&class)?;
        let start = *open.last()?;
        let slab = self.slabs.get_mut(&start)?;
        let number = slab.free.pop()?;
        if slab.free.is_empty() {
            open.pop();
        }
        if slab.warm > 0 {
            slab.warm -= 1;
            self.warm_bytes -= class.size;
        }
        Some((start + usize::from(number) * class.size, Cell { slab: start, number }))
    }

    pub fn free(&mut self, cell: Cell) {
        let slab = self.slabs.get_mut(&cell.slab).expect("a slab outlives its cells");
        if slab.free.is_empty() {
            self.open.entry(slab.class).or_default().push(cell.slab);
        }
        slab.free.push(cell.number);
        slab.warm += 1;
        self.warm_bytes += slab.class.size;
        if self.warm_bytes > WARM_BYTES {
            self.release_free_pages();
        }
    }

    pub fn release_free_pages(&mut self) {
        self.slabs.retain(|_, slab| slab.free.len() < slab.class.cells());
        for open in self.open.values_mut() {
            open.retain(|start| self.slabs.contains_key(start));
        }
        self.slabs.values_mut().filter(|slab| slab.warm > 0).for_each(Slab::release_free_pages);
        self.warm_bytes = 0;
    }
}

impl Slab {
    /// It takes a run of small cells to cover a page.
    fn release_free_pages(&mut self) {
        self.free.sort_unstable_by(|a, b| b.cmp(a));
        let address = |number: u16| self.region.start() + usize::from(number) * self.class.size;
        for run in self.free.chunk_by(|higher, lower| higher - lower == 1) {
            self.region.release(address(run[run.len() - 1])..address(run[0] + 1));
        }
        self.warm = 0;
    }
}
