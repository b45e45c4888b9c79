//! The memory behind the allocations of a device's graphs. A launch has it only while it runs, so
//! graphs that run one after another share it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anywarp_device::{Address, poll};
use rustc_hash::FxHashMap;

use super::memory::Owned;
use crate::core::error::{OUT_OF_MEMORY, Result};
use crate::core::memory::Gauge;
use crate::core::pool::granule::{Granule, Slot};
use crate::core::{Context, Gpu, pool};

/// By their starts.
type Slots = BTreeMap<Address, Slot>;

#[derive(Default)]
pub struct Stock {
    pub reserved: Gauge,
    placed: BTreeMap<Address, Placed>,
    /// The sizes and addresses of the granules that have no user.
    idle: BTreeSet<(u64, Address)>,
    /// Leases that have yet to begin, and count on those.
    awaited: usize,
    /// Leases that have begun, and end with their launches.
    running: usize,
}

struct Placed {
    granule: Granule,
    bytes: u64,
    users: usize,
}

impl Stock {
    /// Makes sure that there are granules enough to fill all these slots at once.
    fn provide(&mut self, slots: &Slots) -> Result {
        let mut movable: FxHashMap<u64, usize> = FxHashMap::default();
        for (_, placed) in self.placed.iter().filter(|(start, _)| !slots.contains_key(start)) {
            *movable.entry(placed.bytes).or_default() += 1;
        }
        let mut lacking = Vec::new();
        for slot in slots.values().filter(|slot| !self.placed.contains_key(&slot.start)) {
            match movable.get_mut(&slot.bytes()) {
                Some(count @ 1..) => *count -= 1,
                _ => lacking.push(slot.clone()),
            }
        }
        self.grow(&lacking)
    }

    fn grow(&mut self, slots: &[Slot]) -> Result {
        slots.iter().zip(Granule::fill(slots)?).for_each(|(slot, it)| self.enter(slot, it));
        Ok(())
    }

    fn enter(&mut self, slot: &Slot, granule: Granule) {
        self.placed.insert(slot.start, Placed { granule, bytes: slot.bytes(), users: 0 });
        self.idle.insert((slot.bytes(), slot.start));
        self.reserved.add(slot.bytes());
    }

    fn take_idle(&mut self, (bytes, start): (u64, Address)) -> Option<Granule> {
        self.idle.take(&(bytes, start))?;
        self.reserved.current -= bytes;
        self.placed.remove(&start).map(|placed| placed.granule)
    }

    /// Gives empty slots idle granules while there are some, and then new ones.
    fn fill(&mut self, slots: &[&Slot]) -> Result {
        let mut lacking = Vec::new();
        let mut moved = Vec::new();
        for &slot in slots {
            let donor = self.idle.range((slot.bytes(), 0)..(slot.bytes() + 1, 0)).next().copied();
            match donor.and_then(|donor| self.take_idle(donor)) {
                Some(granule) => moved.push((slot, granule.move_to(slot).map(|()| granule)?)),
                None => lacking.push(slot.clone()),
            }
        }
        moved.into_iter().for_each(|(slot, granule)| self.enter(slot, granule));
        self.grow(&lacking)
    }

    fn occupy(&mut self, start: Address) {
        let placed = self.placed.get_mut(&start).expect("it has been filled");
        placed.users += 1;
        self.idle.remove(&(placed.bytes, start));
    }

    fn vacate(&mut self, start: Address) {
        let placed = self.placed.get_mut(&start).expect("it has a user");
        placed.users -= 1;
        if placed.users == 0 {
            self.idle.insert((placed.bytes, start));
        }
    }

    /// Frees the granules that no launch uses or will.
    pub fn trim(&mut self) {
        if self.awaited == 0 {
            self.free_within(0..Address::MAX);
        }
    }

    pub fn free_within(&mut self, addresses: Range<Address>) {
        let within: Vec<_> = self.placed.range(addresses).map(|(&at, it)| (it.bytes, at)).collect();
        within.into_iter().for_each(|granule| drop(self.take_idle(granule)));
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Term {
    OneLaunch,
    UntilFreed,
}

/// Memory for some allocations on one device, from [`Lease::begin`] until it is dropped.
pub struct Lease {
    gpu: &'static Gpu,
    slots: Slots,
    term: Term,
    has_begun: AtomicBool,
    _allocations: Vec<Arc<Owned>>,
}

impl Lease {
    pub fn new(gpu: &'static Gpu, allocations: Vec<Arc<Owned>>, term: Term) -> Arc<Lease> {
        let slots = allocations.iter().flat_map(|owned| &owned.slots);
        let slots = slots.map(|slot| (slot.start, slot.clone())).collect();
        gpu.graph_memory.lock().awaited += 1;
        Arc::new(Lease { gpu, slots, term, has_begun: false.into(), _allocations: allocations })
    }

    /// Sets aside at a launch what the lease will need beside others, so that a lack is told then.
    pub fn provide<'a>(&self, beside: impl Iterator<Item = &'a Lease>) -> Result {
        let mut stock = self.gpu.graph_memory.lock();
        if self.slots.keys().all(|start| stock.placed.contains_key(start)) {
            return Ok(());
        }
        let mut slots = self.slots.clone();
        let beside = beside.filter(|other| other.gpu.ordinal == self.gpu.ordinal);
        slots.extend(beside.flat_map(|other| other.slots.clone()));
        stock.provide(&slots)
    }

    /// Call it once, when the stream reaches the launch. If launches in other streams have the
    /// memory that it needs, it waits for them.
    pub fn begin(&self, context: &Context) -> Result {
        poll(|| {
            let may_get_more = self.gpu.graph_memory.lock().running > 0;
            match pool::with_room(self.gpu, || self.try_to_begin()) {
                Err(OUT_OF_MEMORY) if may_get_more => context.check_work().map(|()| false),
                outcome => outcome.map(|()| true),
            }
        })
    }

    fn try_to_begin(&self) -> Result {
        let mut stock = self.gpu.graph_memory.lock();
        // Those that have a granule come first, so that it is not moved to another.
        let (full, empty): (Vec<_>, Vec<_>) =
            self.slots.values().partition(|slot| stock.placed.contains_key(&slot.start));
        full.iter().for_each(|slot| stock.occupy(slot.start));
        stock
            .fill(&empty)
            .inspect_err(|_| full.iter().for_each(|slot| stock.vacate(slot.start)))?;
        empty.iter().for_each(|slot| stock.occupy(slot.start));
        stock.awaited -= 1;
        stock.running += usize::from(self.term == Term::OneLaunch);
        self.has_begun.store(true, Relaxed);
        Ok(())
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let mut stock = self.gpu.graph_memory.lock();
        if *self.has_begun.get_mut() {
            self.slots.keys().for_each(|&start| stock.vacate(start));
            stock.running -= usize::from(self.term == Term::OneLaunch);
        } else {
            stock.awaited -= 1;
        }
    }
}
