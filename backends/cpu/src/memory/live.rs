//! The regions that hold allocations. Copies and fills run outside the fault guard, so they may
//! name no other part of the arena, and they keep their regions until they are done.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Weak};

use anywarp_device::{Address, Error, Fault, Result};
use parking_lot::RwLock;

use super::{Region, arena};

/// By their first pages.
static LIVE: RwLock<BTreeMap<usize, Weak<Region>>> = RwLock::new(BTreeMap::new());

/// How many have left it.
static RETIRED: AtomicU64 = AtomicU64::new(0);

/// A region that copies and fills may use.
pub struct LiveRegion(Arc<Region>);

/// Keeps memory accessible, even if it is freed. The host's own memory needs none.
pub struct Hold {
    _region: Option<Arc<Region>>,
}

impl LiveRegion {
    pub fn new(region: Region) -> LiveRegion {
        let region = Arc::new(region);
        LIVE.write().insert(region.pages().start, Arc::downgrade(&region));
        LiveRegion(region)
    }

    /// The region, unless there is a [`Hold`] on it. The last of those then drops it.
    pub fn retire(self) -> Option<Region> {
        let region = self.0.clone();
        drop(self);
        Arc::into_inner(region)
    }
}

impl Deref for LiveRegion {
    type Target = Region;

    fn deref(&self) -> &Region {
        &self.0
    }
}

pub fn regions() -> Vec<Arc<Region>> {
    LIVE.read().values().filter_map(Weak::upgrade).collect()
}

/// The region with this address among its pages.
pub fn region_at(address: usize) -> Option<Arc<Region>> {
    let nearest = LIVE.read().range(..=address).next_back().and_then(|(_, it)| it.upgrade());
    nearest.filter(|region| region.pages().contains(&address))
}

impl Drop for LiveRegion {
    fn drop(&mut self) {
        LIVE.write().remove(&self.0.pages().start);
        RETIRED.fetch_add(1, Ordering::Release);
    }
}

/// The region whose capacity has all of a range.
fn region_with(start: usize, bytes: u64) -> Option<Arc<Region>> {
    let end = start.saturating_add(bytes as usize);
    region_at(start).filter(|it| start >= it.start() && end - it.start() <= it.capacity())
}

/// Whether all of a range can be read and written, or `None` if its start is not the device's.
///
/// A small product is done sooner than its operands are looked up. So a thread remembers the last
/// few regions that it found, until any is retired.
pub fn is_device_memory(address: Address, bytes: u64) -> Option<bool> {
    thread_local! {
        /// Each one's start and end, and the count of retired regions from before it was found.
        static FOUND: [Cell<[u64; 3]>; 4] = const { [const { Cell::new([0; 3]) }; 4] };
    }
    let (retired, end) = (RETIRED.load(Ordering::Acquire), address.saturating_add(bytes));
    FOUND.with(|found| {
        let holds = |[first, last, then]: [u64; 3]| {
            then == retired && (first..last).contains(&address) && end <= last
        };
        if found.iter().any(|region| holds(region.get())) {
            return Some(true);
        }
        let region =
            arena::contains(address as usize).then(|| region_with(address as usize, bytes))?;
        if let Some(region) = &region {
            let newest =
                [region.start() as u64, (region.start() + region.capacity()) as u64, retired];
            found.iter().fold(newest, |newer, place| place.replace(newer));
        }
        Some(region.is_some())
    })
}

impl Hold {
    pub fn new(address: Address, bytes: u64) -> Result<Hold> {
        let start = address as usize;
        if bytes == 0 || !arena::contains(start) {
            return Ok(Hold { _region: None });
        }
        match region_with(start, bytes) {
            Some(region) => Ok(Hold { _region: Some(region) }),
            None => Err(Error::Fault {
                fault: Fault::IllegalAddress,
                message: format!(
                    "a copy or fill names {bytes} bytes at {address:#x}, which are not allocated; \
                     free memory only after its last use, in graphs too"
                ),
            }),
        }
    }
}
