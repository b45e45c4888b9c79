//! The allocations of graphs. An address is fixed when its node is made, and is one that the graph
//! frees before that node if it can be. Memory comes from the [stock](super::stock) at a launch.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anywarp_device::{Address, MemoryKind};
use cuda_driver_sys::*;
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lanes::Clock;
use super::stock::{Lease, Term};
use super::{Dependency, Graph};
use crate::core::error::{INVALID_VALUE, Result, valid};
use crate::core::memory::{self, Allocation, Origin};
use crate::core::pool::granule::Slot;
use crate::core::pool::space::{self, Space};
use crate::core::pool::vacancies::Point;
use crate::core::{Gpu, Operation, Stream, pool};

/// Small, so that a graph with little to allocate gets small granules.
const FIRST_SPAN_BYTES: u64 = 8 << 20;

/// What a launch has allocated and nothing has freed.
static LIVE: Mutex<BTreeMap<Address, Arc<Lease>>> = Mutex::new(BTreeMap::new());

/// One graph's addresses on one device. They last while any of its allocations does.
struct Arena {
    gpu: &'static Gpu,
    space: Mutex<Space>,
}

impl Drop for Arena {
    fn drop(&mut self) {
        for span in self.space.get_mut().spans() {
            memory::replace_range(span.addresses.clone(), None);
            self.gpu.graph_memory.lock().free_within(span.addresses.clone());
        }
    }
}

pub struct Owned {
    pub address: Address,
    pub bytes: u64,
    pub properties: CUmemPoolProps,
    pub(super) slots: Vec<Slot>,
    arena: Arc<Arena>,
}

/// What a graph's nodes do with memory. It is told of each new node and edge.
#[derive(Default)]
pub struct Ledger {
    arenas: BTreeMap<CUdevice, Arc<Arena>>,
    /// What it allocates and does not free.
    open: FxHashMap<Address, Arc<Owned>>,
    /// The allocations of other graphs that it frees.
    foreign: FxHashSet<Address>,
    /// The nodes that free its own make lanes. Each node after one of them has a clock.
    clocks: FxHashMap<usize, Arc<Clock>>,
    ends: Clock,
}

impl Ledger {
    fn clock_after(&self, nodes: impl IntoIterator<Item = CUgraphNode>) -> Option<Arc<Clock>> {
        let clocks = nodes.into_iter().filter_map(|node| self.clocks.get(&node.0).cloned());
        clocks.reduce(|mut merged, other| {
            Arc::make_mut(&mut merged).merge(&other);
            merged
        })
    }

    /// Checks a new node's operation.
    pub fn admit(&self, operation: &Operation) -> Result {
        let Operation::Free(address) = operation else { return Ok(()) };
        let Origin::Graph { is_scratch } = &memory::starting_at(*address)?.origin else {
            return Err(INVALID_VALUE);
        };
        valid(!self.foreign.contains(address) && !is_scratch.load(Relaxed))?;
        is_scratch.store(self.open.contains_key(address), Relaxed);
        Ok(())
    }

    pub fn add(&mut self, node: CUgraphNode, operation: &Operation, after: &[Dependency]) {
        let mut clock = self.clock_after(after.iter().map(|&(node, _)| node));
        match operation {
            Operation::Allocate(owned) => _ = self.open.insert(owned.address, owned.clone()),
            Operation::Free(address) => match self.open.remove(address) {
                Some(owned) => self.give_back(&owned, Arc::make_mut(clock.get_or_insert_default())),
                None => _ = self.foreign.insert(*address),
            },
            _ => {}
        }
        self.clocks.extend(clock.map(|clock| (node.0, clock)));
    }

    /// The nodes that come after `to` already do not learn of it, which only costs them some reuse.
    pub fn connect(&mut self, from: CUgraphNode, to: CUgraphNode) {
        let clock = self.clock_after([from, to]);
        self.clocks.extend(clock.map(|clock| (to.0, clock)));
    }

    fn give_back(&mut self, owned: &Owned, clock: &mut Clock) {
        let Some(lane) = clock.open_lane(&self.ends) else { return };
        self.ends.advance(lane);
        let since = Point { lane: lane as u64, position: clock.advance(lane).into() };
        owned.arena.space.lock().vacant.insert(space::extent(owned.address, owned.bytes), since);
    }
}

impl Graph {
    /// Addresses for a new node.
    pub fn allocate(
        &self,
        after: &[CUgraphNode],
        gpu: &'static Gpu,
        bytes: u64,
        properties: CUmemPoolProps,
    ) -> Result<Arc<Owned>> {
        let ledger = &mut self.contents.lock().ledger;
        let clock = ledger.clock_after(after.iter().copied()).unwrap_or_default();
        let point = |(lane, &count)| Point { lane, position: u64::from(count) };
        let seen: Vec<_> = (0..).zip(clock.counts()).map(point).collect();
        let new_arena = || Arc::new(Arena { gpu, space: Space::new(gpu, FIRST_SPAN_BYTES).into() });
        let arena = ledger.arenas.entry(gpu.ordinal).or_insert_with(new_arena);

        let mut space = arena.space.lock();
        let range = space.find(bytes, &seen)?;
        space.take(range.clone(), Point::IDLE);
        let (address, slots) = (range.start, space.slots(range).collect());
        let origin = Origin::Graph { is_scratch: AtomicBool::new(false) };
        let entry =
            Allocation { origin, ..Allocation::new(gpu, address, bytes, MemoryKind::Device) };
        memory::replace_range(address..address + bytes, Some(entry));
        Ok(Arc::new(Owned { address, bytes, properties, slots, arena: arena.clone() }))
    }
}

/// What each launch of a plan does with memory.
#[derive(Default)]
pub struct Needs {
    /// By device.
    allocations: BTreeMap<CUdevice, Vec<Arc<Owned>>>,
    left_allocated: BTreeMap<Address, Arc<Owned>>,
    /// What other launches left allocated.
    freed: Vec<Address>,
}

impl Needs {
    /// Takes the operations in the order in which they were added.
    pub fn add(&mut self, operation: &Operation) {
        match operation {
            Operation::Allocate(owned) => {
                self.allocations.entry(owned.arena.gpu.ordinal).or_default().push(owned.clone());
                self.left_allocated.insert(owned.address, owned.clone());
            }
            Operation::Free(address) if self.left_allocated.remove(address).is_none() => {
                self.freed.push(*address);
            }
            _ => {}
        }
    }

    /// Gets memory for the launch that the stream is given next. The caller keeps the result
    /// until that has ended. `frees_first` frees what the last launch left.
    pub fn meet(&self, stream: &Stream, frees_first: bool) -> Result<Vec<Arc<Lease>>> {
        if self.allocations.is_empty() && self.freed.is_empty() {
            return Ok(Vec::new());
        }
        let lease = |all: Vec<Arc<Owned>>, term| Lease::new(all[0].arena.gpu, all, term);
        let mut live = LIVE.lock();
        valid(frees_first || !self.left_allocated.keys().any(|it| live.contains_key(it)))?;
        valid(self.freed.iter().all(|address| live.contains_key(address)))?;
        let provide = |all: &Vec<Arc<Owned>>| {
            pool::with_room(all[0].arena.gpu, || {
                let new = lease(all.clone(), Term::OneLaunch);
                new.provide(live.values().map(|other| &**other)).map(|()| new)
            })
        };
        let mut held: Vec<_> = self.allocations.values().map(provide).collect::<Result<_>>()?;

        let mut beginning = held.clone();
        for (&address, owned) in &self.left_allocated {
            let lasting = lease(vec![owned.clone()], Term::UntilFreed);
            beginning.push(lasting.clone());
            held.extend(live.insert(address, lasting));
        }
        held.extend(self.freed.iter().filter_map(|address| live.remove(address)));
        drop(live);
        let context = stream.context.clone();
        stream.then_or_fail(move || beginning.iter().try_for_each(|it| it.begin(&context)))?;
        Ok(held)
    }
}

/// Frees what a launch allocated. The caller keeps the result while work may still use it.
pub fn end_life(address: Address) -> Result<Arc<Lease>> {
    LIVE.lock().remove(&address).ok_or(INVALID_VALUE)
}
