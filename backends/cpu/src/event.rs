//! A point in a queue that threads and other queues can wait for.

use std::sync::{Arc, OnceLock};

use anywarp_device::{Event, Result};
use parking_lot::Mutex;

use crate::group::Group;
use crate::host;
use crate::pool::{Job, Pool};

pub struct CpuEvent {
    pool: &'static Pool,
    /// The address of its group, which lasts for as long as the event has not completed.
    group: usize,
    /// When it completed, or the failure that came before it.
    outcome: OnceLock<Result<u64>>,
    /// Queues that stand still until then, without holding a thread.
    parked: Mutex<Vec<Arc<dyn Job>>>,
}

impl CpuEvent {
    pub fn new(group: &Group) -> CpuEvent {
        let (pool, group) = (group.pool, std::ptr::from_ref(group).addr());
        CpuEvent { pool, group, outcome: OnceLock::new(), parked: Mutex::default() }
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
        self.pool.spin_until(|| self.outcome.get().is_some());
        self.outcome.wait().clone()
    }
}
