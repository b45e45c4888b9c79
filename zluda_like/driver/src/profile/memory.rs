//! Saves what the program's memory holds before and after each launch. Files are named by their
//! contents, so memory that does not change is saved once.
//!
//! All the launches of one call of our libraries count as one, as they differ between back ends.

use std::fs;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use anywarp_record::{Allocation, Event};

use super::call::Call;
use super::inventory::{self, Item};
use super::{Recorder, complain, note_fault, unwatched};
use crate::api::pack;
use crate::core::recorder::LIBRARY_CALLS;
use crate::core::{Context, Function, thread};
use crate::edge::exports::{self as api, Symbol};
use crate::forward;

const MAX_SAVED_BYTES: u64 = 4 << 30;

static SAVED_BYTES: AtomicU64 = AtomicU64::new(0);

pub struct Snapshot {
    kernel: String,
    arguments: Option<Vec<Vec<u8>>>,
    allocations: Vec<(Item, Allocation)>,
}

/// What is to be finished right after the call.
pub fn before(recorder: &'static Recorder, call: &Call) -> Option<Snapshot> {
    (call.launches() && call.acts_now()).then_some(())?;
    let Some(mut outer) = LIBRARY_CALLS.lock().remove(&thread::id()) else {
        let kernel = call.kernel_name().unwrap_or("(graph)".into());
        return Some(Snapshot::begin(recorder, kernel, arguments(call)));
    };
    outer.at_end.get_or_insert_with(|| {
        let snapshot = Snapshot::begin(recorder, outer.name.clone(), None);
        Box::new(|| unwatched(|| snapshot.finish(recorder)))
    });
    LIBRARY_CALLS.lock().insert(thread::id(), outer);
    None
}

pub fn is_in_library_call() -> bool {
    LIBRARY_CALLS.lock().contains_key(&thread::id())
}

fn arguments(call: &Call) -> Option<Vec<Vec<u8>>> {
    forward::target(Symbol::cuLaunchKernel).is_none().then_some(())?;
    let function = Function::resolve(call.function()?, Context::current).ok()?;
    let extra = call.get("extra").unwrap_or(null_mut());
    // SAFETY: the program gave both lists for this launch.
    let packed = unsafe { pack(&function, call.get("kernelParams")?, extra) }.ok()?;
    let parameters = function.kernel.info().parameters.iter();
    Some(parameters.map(|it| packed[it.offset as usize..][..it.bytes as usize].to_vec()).collect())
}

impl Snapshot {
    fn begin(recorder: &Recorder, kernel: String, arguments: Option<Vec<Vec<u8>>>) -> Snapshot {
        wait_for_device();
        let saved = inventory::items().into_iter().filter_map(|item| {
            let mut allocation = item.describe()?;
            allocation.before = save(recorder, &item, &allocation)?;
            Some((item, allocation))
        });
        Snapshot { kernel, arguments, allocations: saved.collect() }
    }

    pub fn finish(self, recorder: &Recorder) {
        let Snapshot { kernel, arguments, allocations } = self;
        wait_for_device();
        let saved = allocations
            .into_iter()
            .filter_map(|(item, it)| Some(Allocation { after: save(recorder, &item, &it)?, ..it }));
        let allocations =
            Some(saved.collect()).filter(|_| SAVED_BYTES.load(Relaxed) <= MAX_SAVED_BYTES);
        recorder.append(Event::Memory { kernel, arguments, allocations });
    }
}

fn wait_for_device() {
    // SAFETY: it takes no argument.
    note_fault(unsafe { api::cuCtxSynchronize() });
}

/// `None` past the limit, and for what cannot be read.
fn save(recorder: &Recorder, item: &Item, allocation: &Allocation) -> Option<String> {
    (SAVED_BYTES.load(Relaxed) <= MAX_SAVED_BYTES).then_some(())?;
    let name = item.read(allocation).and_then(|bytes| {
        let name = blake3::hash(&bytes).to_string();
        let path = recorder.folder.contents(&name);
        if !path.exists() {
            SAVED_BYTES.fetch_add(allocation.bytes, Relaxed);
            fs::write(path, bytes).map_err(complain).ok()?;
        }
        Some(name)
    });
    if name.is_none() {
        recorder.append(Event::Unseen(format!("{}, which could not be copied", item.name)));
    }
    name
}
