//! Shared events: a page that numbers the records, and shows which of them have been reached.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::*};

use super::{PAGE_BYTES, Ticket, View};
use crate::core::Stream;
use crate::core::error::{MAP_FAILED, Result, ensure};
use crate::core::kept_file::KeptFile;
use crate::core::stream::Marker;

const MAGIC: [u8; 8] = *b"AWIPCEV2";
/// Records in different streams are reached out of order, so each of the latest has its own slot.
const SLOTS: usize = 256;

#[repr(C)]
struct Counters {
    recorded: AtomicU64,
    reached: [AtomicU64; SLOTS],
}

pub struct SharedEvent {
    file: KeptFile,
    view: View,
}

/// One record of the event, by its number.
struct Record(Arc<SharedEvent>, u64);

impl SharedEvent {
    pub fn new() -> Result<Arc<SharedEvent>> {
        SharedEvent::in_file(KeptFile::empty(PAGE_BYTES)?)
    }

    pub fn open(ticket: Ticket) -> Result<Arc<SharedEvent>> {
        ensure(ticket.magic == MAGIC, MAP_FAILED)?;
        SharedEvent::in_file(KeptFile::new(&ticket.open()?)?)
    }

    fn in_file(file: KeptFile) -> Result<Arc<SharedEvent>> {
        Ok(Arc::new(SharedEvent { view: View::new(&file.open()?, 0..PAGE_BYTES)?, file }))
    }

    pub fn ticket(&self) -> Ticket {
        Ticket::new(MAGIC, &self.file, 0, PAGE_BYTES)
    }

    fn counters(&self) -> &Counters {
        // SAFETY: they fit in the page, which lasts as long as we do and holds only atomics.
        unsafe { &*(self.view.0.start as *const Counters) }
    }

    pub fn record(self: &Arc<Self>, stream: &Stream) -> Result {
        let record = Record(self.clone(), self.counters().recorded.fetch_add(1, AcqRel) + 1);
        stream.then(move || _ = record.slot().fetch_max(record.1, Release))
    }

    /// The latest record that any process made.
    pub fn marker(self: &Arc<Self>) -> Marker {
        Arc::new(Record(self.clone(), self.counters().recorded.load(Acquire)))
    }
}

impl Record {
    fn slot(&self) -> &AtomicU64 {
        &self.0.counters().reached[self.1 as usize % SLOTS]
    }
}

impl anywarp_device::Event for Record {
    fn is_complete(&self) -> anywarp_device::Result<bool> {
        Ok(self.slot().load(Acquire) >= self.1)
    }

    fn wait(&self) -> anywarp_device::Result<()> {
        anywarp_device::poll(|| self.is_complete())
    }

    fn timestamp(&self) -> anywarp_device::Result<u64> {
        Err(anywarp_device::Error::Unsupported("a shared event has no time".into()))
    }
}
