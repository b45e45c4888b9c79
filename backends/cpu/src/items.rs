//! The numbered parts of one command, which workers take in contiguous chunks.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::atomic::{AtomicBool, AtomicU64};

use crossbeam_utils::CachePadded;
use parking_lot::Mutex;

use crate::thread;

/// Each worker gets at least about this many chunks, so that uneven items even out.
const CHUNKS_PER_WORKER: u64 = 16;

#[derive(Clone, Copy)]
pub enum Order {
    LowestFirst,
    /// Each core starts on a share of its own, whose data it may still have from the command
    /// before, and then helps with the others. Fewer than `worth_taking` items take less time to do
    /// than to fetch.
    ByCore {
        worth_taking: u64,
    },
}

struct Share {
    /// The first item that nobody has ever taken.
    next: AtomicU64,
    end: u64,
}

pub struct Items {
    pub count: u64,
    workers_per_share: u64,
    smallest_chunk: u64,
    largest_chunk: AtomicU64,
    shares: Box<[CachePadded<Share>]>,
    unfinished: CachePadded<AtomicU64>,
    /// The starts and ends of what was given back, and whether there are any.
    returned: Mutex<BTreeMap<u64, u64>>,
    has_returned: AtomicBool,
}

impl Share {
    fn left(&self) -> u64 {
        self.end.saturating_sub(self.next.load(Relaxed))
    }

    fn take(&self, length: u64) -> Option<Range<u64>> {
        let start = self.next.fetch_add(length, Relaxed);
        (start < self.end).then(|| start..self.end.min(start + length))
    }
}

impl Items {
    pub fn new(count: u64, workers: u64, order: Order) -> Items {
        let (shares, smallest_chunk) = match order {
            Order::LowestFirst => (1, 1),
            Order::ByCore { worth_taking } => (workers.min(count), worth_taking),
        };
        let start = |share| (u128::from(count) * u128::from(share) / u128::from(shares)) as u64;
        let share = |it| CachePadded::new(Share { next: start(it).into(), end: start(it + 1) });
        Items {
            count,
            workers_per_share: workers / shares,
            smallest_chunk,
            largest_chunk: count.div_ceil(workers * CHUNKS_PER_WORKER).max(smallest_chunk).into(),
            shares: (0..shares).map(share).collect(),
            unfinished: CachePadded::new(count.into()),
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
        self.shares.iter().any(|share| share.left() > 0) || self.has_returned.load(Relaxed)
    }

    pub fn take(&self) -> Option<Range<u64>> {
        let (earlier, from_own) = self.shares.split_at(thread::core() % self.shares.len());
        let mut shares = from_own.iter().chain(earlier).filter(|share| share.left() > 0);
        self.take_returned().or_else(|| shares.find_map(|it| it.take(self.chunk_of(it.left()))))
    }

    /// For a worker that is alone, and takes the lowest first: each chunk is as long as all before it.
    pub fn take_ever_more(&self) -> Option<Range<u64>> {
        let all = &self.shares[0];
        let length = all.next.load(Relaxed).max(self.largest_chunk.load(Relaxed));
        self.take_returned().or_else(|| all.take(length))
    }

    fn take_returned(&self) -> Option<Range<u64>> {
        let mut returned = self.has_returned.load(Relaxed).then(|| self.returned.lock())?;
        let (start, end) = returned.pop_first()?;
        let cut = end.min(start + self.chunk_of(end - start));
        returned.extend((cut < end).then_some((cut, end)));
        self.has_returned.store(!returned.is_empty(), Relaxed);
        Some(start..cut)
    }

    /// Chunks shrink towards the end, so that the workers finish together.
    fn chunk_of(&self, left: u64) -> u64 {
        let even = left / (2 * self.workers_per_share);
        even.max(self.smallest_chunk).min(self.largest_chunk.load(Relaxed))
    }

    /// Takes all that are left, and counts them.
    pub fn take_rest(&self) -> u64 {
        let mut returned = self.returned.lock();
        self.has_returned.store(false, Relaxed);
        let sizes = std::mem::take(&mut *returned).into_iter().map(|(start, end)| end - start);
        let rest =
            |share: &Share| share.end.saturating_sub(share.next.fetch_max(share.end, Relaxed));
        sizes.chain(self.shares.iter().map(|share| rest(share))).sum()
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
