//! The memory that a pool holds, and what of it is free. A pool is paged, or else has a block for
//! each allocation.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;

use anywarp_device::{Address, MemoryKind};

use super::granule::{GRANULE_BYTES, Granule, Slot};
use super::space::Space;
use super::vacancies::Point;
use super::{Free, Pool};
use crate::core::error::{OUT_OF_MEMORY, Result, ensure};
use crate::core::memory::{Gauge, Memory};
use crate::core::{Gpu, Stream};

const FIRST_SPAN_BYTES: u64 = 4 << 30;

pub struct Store {
    gpu: &'static Gpu,
    kind: MemoryKind,
    max_bytes: u64,
    pub reserved: Gauge,
    space: Space,
    /// Both go by their addresses.
    granules: BTreeMap<Address, (Slot, Arc<Granule>)>,
    blocks: BTreeMap<Address, Arc<Memory>>,
    /// For each stream, the frees that are not known to have run, the oldest first.
    pending: BTreeMap<u64, VecDeque<Free>>,
    /// Whether all that is held was in use at the last trim, and nothing has fallen idle since.
    is_trimmed: bool,
}

pub struct Request<'a> {
    pub bytes: u64,
    pub stream: &'a Stream,
    /// The frees that the stream comes after, or will once it has waited for `awaited`.
    pub seen: &'a [Point],
    pub awaited: &'a [Free],
    /// The store grows beyond this only if what it has will not do.
    pub ample: u64,
}

impl Request<'_> {
    /// Called once the request is sure to be met, since a wait in vain could last for ever.
    fn wait(&self) -> Result {
        self.awaited.iter().try_for_each(|free| {
            self.stream.wait_for(free.marker.clone())?;
            self.stream.frees.lock().add(free);
            Ok(())
        })
    }
}

impl Store {
    pub fn new(gpu: &'static Gpu, kind: MemoryKind, max_bytes: u64) -> Store {
        Store {
            gpu,
            kind,
            max_bytes: max_bytes.checked_next_multiple_of(GRANULE_BYTES).unwrap_or(u64::MAX),
            reserved: Gauge::default(),
            space: Space::new(gpu, FIRST_SPAN_BYTES),
            granules: BTreeMap::new(),
            blocks: BTreeMap::new(),
            pending: BTreeMap::new(),
            is_trimmed: true,
        }
    }

    /// Where free memory lies at the wrong addresses, it moves in stream order.
    pub fn take_range(&mut self, request: &Request, pool: &Arc<Pool>) -> Result<Address> {
        let range = self.space.find(request.bytes, request.seen)?;
        let is_empty = |slot: &Slot| !self.granules.contains_key(&slot.start);
        let empty: Vec<_> = self.space.slots(range.clone()).filter(is_empty).collect();
        // A move leaves the next round of a loop the same gaps to fill, so growing comes first.
        let mut backed = Point::IDLE;
        if self.grow(&empty, request.ample.min(self.max_bytes)).is_ok() {
            request.wait()?;
        } else {
            let donors = self.donors(&empty, &range, request.seen);
            let (targets, rest) = empty.split_at(donors.len());
            self.grow(rest, self.max_bytes)?;
            request.wait()?;
            if !donors.is_empty() {
                backed = self.move_granules(&donors, targets, request.stream, pool)?;
            }
        }
        self.space.take(range.clone(), backed);
        Ok(range.start)
    }

    /// Fills empty slots, unless more than `limit` would then be reserved.
    fn grow(&mut self, slots: &[Slot], limit: u64) -> Result {
        let growth = slots.iter().map(Slot::bytes).sum();
        ensure(growth == 0 || self.reserved.current + growth <= limit, OUT_OF_MEMORY)?;
        for (slot, granule) in slots.iter().zip(Granule::fill(slots)?) {
            self.granules.insert(slot.start, (slot.clone(), Arc::new(granule)));
        }
        self.reserved.add(growth);
        Ok(())
    }

    /// Slots outside a range whose granules could fill the empty ones in it.
    fn donors(&self, empty: &[Slot], range: &Range<Address>, seen: &[Point]) -> Vec<Slot> {
        let can_give = |slot: &&Slot| {
            let own = slot.addresses();
            empty.first().is_some_and(|empty| empty.bytes() == slot.bytes())
                && (own.end <= range.start || range.end <= own.start)
                && self.space.vacant.is_usable(own, seen)
        };
        let slots = self.granules.values().map(|(slot, _)| slot);
        slots.filter(can_give).take(empty.len()).cloned().collect()
    }

    /// Gives the point from which the granules are in their new slots.
    fn move_granules(
        &mut self,
        from: &[Slot],
        to: &[Slot],
        stream: &Stream,
        pool: &Arc<Pool>,
    ) -> Result<Point> {
        let book = |(from, to): (&Slot, &Slot)| {
            let (_, granule) = self.granules.remove(&from.start).expect("a donor has one");
            self.granules.insert(to.start, (to.clone(), granule.clone()));
            self.space.vacant.remove(from.addresses());
            (granule, from.addresses(), to.clone())
        };
        let (moves, pool): (Vec<_>, _) = (from.iter().zip(to).map(book).collect(), pool.clone());
        stream.then_or_fail(move || {
            moves.iter().try_for_each(|(granule, _, to)| granule.move_to(to))?;
            let vacant = &mut pool.state.lock().store.space.vacant;
            moves.into_iter().for_each(|(_, from, _)| vacant.insert(from, Point::BARE));
            Ok(())
        })?;
        Ok(self.expect(stream.mark_free()?))
    }

    pub fn take_block(&mut self, request: &Request) -> Result<Arc<Memory>> {
        let lengths = request.bytes..=request.bytes.saturating_mul(2);
        let found = self.space.vacant.fitting(lengths, request.seen).next();
        if let Some(range) = found {
            request.wait()?;
            self.space.vacant.remove(range.clone());
            return Ok(self.blocks[&range.start].clone());
        }
        self.trim_to(request.ample.saturating_sub(request.bytes));
        let allocate = |bytes| {
            ensure(bytes <= self.max_bytes - self.reserved.current, OUT_OF_MEMORY)?;
            Memory::new(self.gpu, bytes, self.kind)
        };
        // Up to an eighth more, for a buffer that grows slowly.
        let step = 1 << request.bytes.ilog2().saturating_sub(3);
        let roomy = request.bytes.checked_next_multiple_of(step).unwrap_or(request.bytes);
        let block = Arc::new(allocate(roomy).or_else(|_| allocate(request.bytes))?);
        self.reserved.add(block.bytes);
        self.space.vacant.seams.insert(block.address);
        self.blocks.insert(block.address, block.clone());
        Ok(block)
    }

    /// With no free to wait for, the addresses are idle.
    pub fn give_back(&mut self, addresses: Range<Address>, free: Option<Free>) {
        let since = free.map_or(Point::IDLE, |free| self.expect(free));
        self.is_trimmed &= since != Point::IDLE;
        self.space.vacant.insert(addresses, since);
    }

    fn expect(&mut self, free: Free) -> Point {
        let point = free.point;
        self.pending.entry(point.lane).or_default().push_back(free);
        point
    }

    /// The last of each stream that may not have run.
    pub fn last_frees(&self) -> Vec<Free> {
        self.pending.values().filter_map(VecDeque::back).cloned().collect()
    }

    /// Those, unless even all that is reserved would be too little.
    pub fn frees_that_make_room(&self, bytes: u64) -> Vec<Free> {
        let most = self.max_bytes.min(self.gpu.free_bytes() + self.reserved.current);
        if bytes <= most { self.last_frees() } else { Vec::new() }
    }

    /// Makes idle what the frees that have run gave back.
    pub fn settle(&mut self) {
        self.pending.retain(|_, frees| {
            while let Some(free) = frees.pop_front_if(|free| free.has_run()) {
                self.space.vacant.settle(free.point);
                self.is_trimmed = false;
            }
            !frees.is_empty()
        });
    }

    /// Gives back all unused memory, and the addresses that it can.
    pub fn release(&mut self) {
        self.trim_to(0);
        self.space.shed();
    }

    /// Gives unused memory back to the device, while that leaves at least this much reserved.
    pub fn trim_to(&mut self, bytes: u64) {
        self.settle();
        if self.is_trimmed || self.reserved.current <= bytes {
            return;
        }
        let (vacant, reserved) = (&mut self.space.vacant, &mut self.reserved.current);
        let mut keeps_idle = false;
        let mut keeps = |addresses: Range<Address>, is_paged: bool| {
            let length = addresses.end - addresses.start;
            let is_idle = vacant.is_usable(addresses.clone(), &[]);
            if !is_idle || *reserved - length < bytes {
                keeps_idle |= is_idle;
                return true;
            }
            *reserved -= length;
            vacant.remove(addresses.clone());
            match is_paged {
                true => vacant.insert(addresses, Point::BARE),
                false => _ = vacant.seams.remove(&addresses.start),
            }
            false
        };
        self.granules.retain(|_, (slot, _)| keeps(slot.addresses(), true));
        self.blocks.retain(|&start, block| keeps(start..start + block.bytes, false));
        self.is_trimmed = !keeps_idle;
    }
}
