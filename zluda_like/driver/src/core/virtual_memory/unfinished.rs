//! Addresses that the program has unmapped or freed while work that may use them was queued.
//!
//! The call returns at once, and the pages stay until that work has ended.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anywarp_device::Address;
use parking_lot::Mutex;

use crate::core::error::Result;
use crate::core::stream::Marker;

/// They are finished in order, so a reservation outlasts its mappings.
static REMOVALS: Mutex<VecDeque<Removal>> = Mutex::new(VecDeque::new());
static HAS_ANY: AtomicBool = AtomicBool::new(false);

struct Removal {
    addresses: Range<Address>,
    ends: Vec<Marker>,
    finish: Box<dyn FnOnce() -> Result + Send>,
}

impl Removal {
    fn overlaps(&self, other: &Range<Address>) -> bool {
        self.addresses.start < other.end && other.start < self.addresses.end
    }
}

/// Runs `finish` once the markers have passed, and after earlier removals of the same addresses.
pub fn remove(
    addresses: Range<Address>,
    ends: Vec<Marker>,
    finish: impl FnOnce() -> Result + Send + 'static,
) -> Result {
    finish_removals();
    let mut removals = REMOVALS.lock();
    if ends.is_empty() && !removals.iter().any(|earlier| earlier.overlaps(&addresses)) {
        return finish();
    }
    removals.push_back(Removal { addresses, ends, finish: Box::new(finish) });
    HAS_ANY.store(true, Relaxed);
    Ok(())
}

/// Finishes those whose work has ended.
pub fn finish_removals() {
    if !HAS_ANY.load(Relaxed) {
        return;
    }
    let has_passed = |end: &Marker| !matches!(end.is_complete(), Ok(false));
    let mut removals = REMOVALS.lock();
    while let Some(removal) = removals.pop_front_if(|it| it.ends.iter().all(has_passed)) {
        // The call has returned, so nobody is left to take an error.
        let _ = (removal.finish)();
    }
    HAS_ANY.store(!removals.is_empty(), Relaxed);
}

/// Waits until the addresses can be mapped again.
pub fn make_way(addresses: Range<Address>) {
    let ends: Vec<_> = {
        let removals = REMOVALS.lock();
        let count = removals.iter().rposition(|it| it.overlaps(&addresses)).map_or(0, |at| at + 1);
        removals.range(..count).flat_map(|removal| removal.ends.clone()).collect()
    };
    // Their failures are their contexts' to report.
    ends.iter().for_each(|end| _ = end.wait());
    finish_removals();
}
