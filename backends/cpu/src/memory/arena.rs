//! The process's one reservation of addresses, and the regions that are cut from it.

use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use anywarp_device::MemoryKind;
use parking_lot::Mutex;
use range_alloc::RangeAllocator;

use super::{Access, Mapping, PAGE};

const ARENA_BYTES: usize = 8 << 40;
const HUGE_PAGE: usize = 2 << 20;
/// Usable bytes on both sides of a region's data. Masked vector loads reach there, and so do the
/// small overruns that go unnoticed on a GPU.
const SLACK: usize = 64 << 10;
/// Regions start at different pages, so that equal indices of large arrays fall into different sets
/// of the outer caches. None starts within a page, as programs count on that for large allocations.
const STAGGERS: usize = 16;

struct Arena {
    mapping: Mapping,
    free: Mutex<RangeAllocator<usize>>,
    /// Inaccessible bytes after each region.
    gap: usize,
}

static ARENA: LazyLock<Option<Arena>> = LazyLock::new(|| {
    let sizes = std::iter::successors(Some(arena_bytes()), |bytes| Some(bytes / 2));
    let mut sizes = sizes.take_while(|&bytes| bytes >= 4 * HUGE_PAGE);
    let mapping = sizes.find_map(|bytes| Mapping::new(bytes, Access::None).ok())?;
    let all = mapping.range();
    // In a full-sized arena, no 32-bit index leads from a region to the outside.
    let margin = all.len() / 128;
    let free = RangeAllocator::new((all.start + margin).next_multiple_of(PAGE)..all.end - margin);
    // The system allows about 2^15 regions. The odd size keeps round strides from finding the next.
    let gap = (all.len() / 37_000).next_multiple_of(PAGE);
    Some(Arena { mapping, free: Mutex::new(free), gap })
});

/// How many addresses to reserve: where they are limited, half are left to the host program.
pub fn arena_bytes() -> usize {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the pointer is to a local.
    unsafe { libc::getrlimit(libc::RLIMIT_AS, &raw mut limit) };
    ARENA_BYTES.min(limit.rlim_cur as usize / 2)
}

pub fn contains(address: usize) -> bool {
    ARENA.as_ref().is_some_and(|arena| arena.mapping.range().contains(&address))
}

/// Accessible memory between two gaps.
pub struct Region {
    arena: &'static Arena,
    /// The pages and the gap after them.
    claim: Range<usize>,
    pages: Range<usize>,
    start: usize,
    kind: MemoryKind,
    /// Whether any of its pages are a file's, or about to be.
    is_shared: AtomicBool,
    /// How many are, from the first on.
    pub moved_bytes: Mutex<usize>,
}

impl Region {
    pub fn new(bytes: usize) -> Option<Region> {
        Region::of_kind(bytes, MemoryKind::Device)
    }

    /// As with NVIDIA's driver, a forked child shares pinned memory and gets no other. Were it to
    /// inherit private pages, each one that is then written would be copied, and the child be left
    /// with the old one.
    pub fn of_kind(bytes: usize, kind: MemoryKind) -> Option<Region> {
        static REGIONS: AtomicUsize = AtomicUsize::new(0);
        let arena = ARENA.as_ref().filter(|_| bytes < ARENA_BYTES)?;
        let offset = SLACK + REGIONS.fetch_add(1, Ordering::Relaxed) % STAGGERS * PAGE;
        let length = (offset + bytes + SLACK).next_multiple_of(PAGE);
        let align = if bytes >= HUGE_PAGE { HUGE_PAGE } else { PAGE };
        let claim = arena.free.lock().allocate_range(align + length + arena.gap).ok()?;
        let first = claim.start.next_multiple_of(align);
        let (pages, start) = (first..first + length, first + offset);
        let (is_shared, moved_bytes) = Default::default();
        let region = Region { arena, claim, pages, start, kind, is_shared, moved_bytes };
        if kind == MemoryKind::Host {
            return arena.mapping.back_with_common_pages(region.pages()).ok().map(|()| region);
        }
        arena.mapping.advise(region.pages(), libc::MADV_DONTFORK);
        region.set_access(Access::Data).then_some(region)
    }

    pub fn start(&self) -> usize {
        self.start
    }

    pub fn capacity(&self) -> usize {
        self.pages.end - SLACK - self.start
    }

    /// With the slack.
    pub fn pages(&self) -> Range<usize> {
        self.pages.clone()
    }

    /// Huge pages make the first touch many times cheaper.
    pub fn prefer_huge_pages(&self) {
        self.arena.mapping.advise(self.pages(), libc::MADV_HUGEPAGE);
    }

    pub fn kind(&self) -> MemoryKind {
        self.kind
    }

    /// Gives back the whole pages within a part. They stay accessible.
    pub fn release(&self, part: Range<usize>) {
        let pages = part.start.next_multiple_of(PAGE)..part.end / PAGE * PAGE;
        if !pages.is_empty() {
            let advice = if self.is_private() { libc::MADV_DONTNEED } else { libc::MADV_REMOVE };
            self.arena.mapping.advise(pages, advice);
        }
    }

    /// Not counting a file's pages.
    pub fn resident_bytes(&self) -> usize {
        if self.is_shared() { 0 } else { self.arena.mapping.resident_bytes(self.pages()) }
    }

    fn is_private(&self) -> bool {
        self.kind != MemoryKind::Host && !self.is_shared()
    }

    pub fn is_shared(&self) -> bool {
        self.is_shared.load(Ordering::Acquire)
    }

    /// Puts a file's pages in the place of some. While `fill` runs, those can only be read.
    pub fn replace(
        &self,
        pages: Range<usize>,
        file: &File,
        fill: impl FnOnce() -> io::Result<()>,
    ) -> io::Result<()> {
        let mapping = &self.arena.mapping;
        self.is_shared.store(true, Ordering::Release);
        mapping.protect(pages.clone(), Access::Read)?;
        let replaced = fill().and_then(|()| mapping.back_with(pages.clone(), file));
        mapping.advise(pages.clone(), libc::MADV_DONTFORK);
        replaced.or_else(|error| mapping.protect(pages, Access::Data).and(Err(error)))
    }

    /// Keeps the contents, and tells whether the system agreed.
    pub fn set_access(&self, access: Access) -> bool {
        self.arena.mapping.protect(self.pages(), access).is_ok()
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        if !self.is_private() {
            self.set_access(Access::Data);
            self.release(self.pages());
        }
        if self.arena.mapping.discard(self.pages()).is_ok() {
            self.arena.free.lock().free_range(self.claim.clone());
        }
    }
}
