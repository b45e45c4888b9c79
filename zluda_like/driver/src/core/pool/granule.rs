//! Reserved addresses, and the pieces of memory that stand behind some of them for a time.

use std::ops::Range;
use std::sync::Arc;

use anywarp_device::{Address, Pages};
use parking_lot::Mutex;

use crate::core::Gpu;
use crate::core::error::Result;
use crate::core::virtual_memory::GRANULARITY;

/// As on NVIDIA. A span that is no longer than one has the smallest that there are.
pub const GRANULE_BYTES: u64 = 32 << 20;

/// A reservation.
pub struct Span {
    gpu: &'static Gpu,
    pub addresses: Range<Address>,
    granule_bytes: u64,
}

impl Span {
    pub fn new(gpu: &'static Gpu, bytes: u64) -> Result<Arc<Span>> {
        let granule_bytes = if bytes > GRANULE_BYTES { GRANULE_BYTES } else { GRANULARITY };
        let bytes = bytes.next_multiple_of(granule_bytes);
        let start = gpu.device.pool_pager().reserve(bytes, 0)?;
        Ok(Arc::new(Span { gpu, addresses: start..start + bytes, granule_bytes }))
    }

    /// Those that a part of the span lies in.
    pub fn slots(self: &Arc<Self>, part: Range<Address>) -> impl Iterator<Item = Slot> {
        let first = part.start - (part.start - self.addresses.start) % self.granule_bytes;
        let starts = (first..part.end).step_by(self.granule_bytes as usize);
        starts.map(|start| Slot { span: self.clone(), start })
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        let Range { start, end } = self.addresses;
        // SAFETY: a granule keeps the span that it is mapped in.
        if let Err(error) = unsafe { self.gpu.device.pool_pager().unreserve(start, end - start) } {
            tracing::warn!("could not give back a pool's addresses: {error}");
        }
    }
}

/// The place for one granule.
#[derive(Clone)]
pub struct Slot {
    span: Arc<Span>,
    pub start: Address,
}

impl Slot {
    pub fn bytes(&self) -> u64 {
        self.span.granule_bytes
    }

    pub fn addresses(&self) -> Range<Address> {
        self.start..self.start + self.bytes()
    }
}

/// Memory behind a slot. Its owner moves or drops it only when no work uses it there.
pub struct Granule {
    pages: Box<dyn Pages>,
    slot: Mutex<Option<Slot>>,
    _charge: Charge,
}

/// Memory that a device counts as used.
struct Charge(&'static Gpu, u64);

impl Granule {
    /// One for each of some empty slots of a device, or else none.
    pub fn fill(slots: &[Slot]) -> Result<Vec<Granule>> {
        let Some(gpu) = slots.first().map(|slot| slot.span.gpu) else { return Ok(Vec::new()) };
        gpu.take_bytes(slots.iter().map(Slot::bytes).sum())?;
        let charges: Vec<_> = slots.iter().map(|slot| Charge(gpu, slot.bytes())).collect();
        let make = |(slot, _charge): (&Slot, Charge)| {
            let pages = gpu.device.pool_pager().create_pages(slot.bytes(), false)?;
            let granule = Granule { pages, slot: Mutex::new(None), _charge };
            granule.move_to(slot).map(|()| granule)
        };
        slots.iter().zip(charges).map(make).collect()
    }

    /// The slot is empty, and of this size. The contents are lost.
    pub fn move_to(&self, slot: &Slot) -> Result {
        self.leave()?;
        // SAFETY: the slot keeps its addresses reserved, and nothing is mapped there.
        unsafe { self.pages.map(slot.start, slot.bytes(), true) }?;
        *self.slot.lock() = Some(slot.clone());
        Ok(())
    }

    fn leave(&self) -> anywarp_device::Result<()> {
        let Some(slot) = self.slot.lock().take() else { return Ok(()) };
        // SAFETY: it is mapped there; see the type for the rest.
        unsafe { self.pages.unmap(slot.start, slot.bytes()) }
    }
}

impl Drop for Granule {
    fn drop(&mut self) {
        if let Err(error) = self.leave() {
            tracing::warn!("could not free device memory: {error}");
        }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.0.return_bytes(self.1);
    }
}
