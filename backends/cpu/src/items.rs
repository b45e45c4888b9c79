//! The numbered parts of one command, which workers take lowest first, in contiguous chunks.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

use parking_lot::Mutex;

/// Each worker gets at least about this many chunks, so that uneven items even out.
const CHUNKS_PER_WORKER: u64 = 16;

pub struct Items {
    pub count: u64,
    workers: u64,
    largest_chunk: AtomicU64,
    /// The first item that nobody has ever taken.
    next: AtomicU64,
    unfinished: AtomicU64,
    /// The starts and ends of what was given back, and whether there are any.
    returned: Mutex<BTreeMap<u64, u64>>,
    has_returned: AtomicBool,
}

impl Items {
    pub fn new(count: u64, workers: u64) -> Items {
        Items {
            count,
            workers,
            largest_chunk: count.div_ceil(workers * CHUNKS_PER_WORKER).into(),
            next: 0.into(),
            unfinished: count.into(),
            returned: Mutex::default(),
            has_returned: false.into(),
        }
    }

    pub fn hand_out_singly(&self) {
        self.largest_chunk.store(1, Relaxed);
    }

    pub fn unfinished(&self) -> u64 {
        self.unfinished.load(Relaxed)
    }

    pub fn has_untaken(&self) -> bool {
        self.next.load(Relaxed) < self.count || self.has_returned.load(Relaxed)
    }

    pub fn take(&self) -> Option<Range<u64>> {
        self.take_returned().or_else(|| {
            let left = self.count.checked_sub(self.next.load(Relaxed)).filter(|&left| left > 0)?;
            self.take_new(self.chunk_of(left))
        })
    }

    /// For a worker that is alone: each chunk is as long as all before it.
    pub fn take_ever_more(&self) -> Option<Range<u64>> {
        let length = self.next.load(Relaxed).max(self.largest_chunk.load(Relaxed));
        self.take_returned().or_else(|| self.take_new(length))
    }

    fn take_new(&self, length: u64) -> Option<Range<u64>> {
        let start = self.next.fetch_add(length, Relaxed);
        (start < self.count).then(|| start..self.count.min(start + length))
    }

    fn take_returned(&self) -> Option<Range<u64>> {
        let mut returned = self.has_returned.load(Relaxed).then(|| self.returned.lock())?;
        let (start, end) = returned.pop_first()?;
        let cut = start + self.chunk_of(end - start);
        returned.extend((cut < end).then_some((cut, end)));
        self.has_returned.store(!returned.is_empty(), Relaxed);
        Some(start..cut)
    }

    /// Chunks shrink towards the end, so that the workers finish together.
    fn chunk_of(&self, left: u64) -> u64 {
        (left / (2 * self.workers)).clamp(1, self.largest_chunk.load(Relaxed))
    }

    /// Takes all that are left, and counts them.
    pub fn take_rest(&self) -> u64 {
        let mut returned = self.returned.lock();
        self.has_returned.store(false, Relaxed);
        let sizes = std::mem::take(&mut *returned).into_iter().map(|(start, end)| end - start);
        sizes.sum::<u64>() + self.count.saturating_sub(self.next.fetch_max(self.count, Relaxed))
    }

    pub fn give_back(&self, unstarted: Range<u64>) {
        if !unstarted.is_empty() {
            let mut returned = self.returned.lock();
            returned.insert(unstarted.start, unstarted.end);
            self.has_returned.store(true, Relaxed);
        }
    }

    /// Books finished items, and tells whether they were the last.
    pub fn hand_in(&self, finished: u64) -> bool {
        finished > 0 && self.unfinished.fetch_sub(finished, AcqRel) == finished
    }
}
