//! A point in a queue that threads and other queues can wait for.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

use anywarp_device::{Error, Event, Result};
use parking_lot::Mutex;

use crate::group::Group;
use crate::host;
use crate::pool::{Job, Pool, QueueId};

pub struct CpuEvent {
    pool: &'static Pool,
    /// The address of its group, which lasts for as long as the event has not completed.
    group: usize,
    queue: QueueId,
    /// When it completed, or the failure that came before it.
    outcome: OnceLock<Result<u64>>,
    /// Queues that stand still until then, without holding a thread.
    parked: Mutex<Vec<Arc<dyn Job>>>,
}

impl CpuEvent {
    pub fn new(group: &Group, queue: QueueId) -> CpuEvent {
        let (pool, group) = (group.pool, std::ptr::from_ref(group).addr());
        CpuEvent { pool, group, queue, outcome: OnceLock::new(), parked: Mutex::default() }
    }

    pub fn belongs_to(&self, group: &Group) -> bool {
        self.group == std::ptr::from_ref(group).addr()
    }

    pub fn complete(&self, outcome: Result<()>) {
        self.outcome.get_or_init(|| outcome.map(|()| host::clock()));
        for job in std::mem::take(&mut *self.parked.lock()) {
            self.pool.submit(job, 1);
        }
    }

    /// Runs the job once the event has completed.
    pub fn then(&self, job: Arc<dyn Job>) {
        let mut parked = self.parked.lock();
        match self.outcome.get() {
            Some(_) => self.pool.submit(job, 1),
            None => parked.push(job),
        }
    }
}

impl Event for CpuEvent {
    fn is_complete(&self) -> Result<bool> {
        self.outcome.get().cloned().transpose().map(|time| time.is_some())
    }

    fn wait(&self) -> Result<()> {
        self.timestamp().map(drop)
    }

    fn timestamp(&self) -> Result<u64> {
        thread_local!(static IS_VISITING: Cell<bool> = const { Cell::new(false) });
        if self.outcome.get().is_none() {
            // A signal handler has interrupted a block on this thread, which may be the one to wait for.
            if IS_VISITING.replace(true) {
                return Err(Error::Lost("a signal handler cannot wait for the device".into()));
            }
            self.pool.visit(self.queue, || self.outcome.get().is_some());
            IS_VISITING.set(false);
        }
        self.outcome.wait().clone()
    }
}
