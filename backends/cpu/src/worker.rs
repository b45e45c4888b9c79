//! What a thread of the pool keeps between jobs.

use std::time::{Duration, Instant};

use anywarp_device::Result;
use parking_lot::Mutex;

use crate::guard::{Guard, Stack};
use crate::memory::Area;
use crate::pool::Pool;

/// Long enough that filling the caches again costs little.
const TURN: Duration = Duration::from_millis(1);

/// Left over from the last time that many blocks were live.
static SPARE_WORKSPACES: Mutex<Vec<Workspace>> = Mutex::new(Vec::new());

pub struct Worker {
    pub turn: Turn,
    guard: Option<Guard>,
    workspace: Option<Workspace>,
}

/// A job's time on a worker.
#[derive(Clone, Copy)]
pub struct Turn {
    pub pool: &'static Pool,
    began: Instant,
}

/// The memory of one live block.
pub struct Workspace {
    pub stack: Stack,
    pub shared: Area,
    pub local: Area,
    pub context: Area,
}

impl Turn {
    /// A turn lasts for as long as no other job waits.
    pub fn is_over(&self) -> bool {
        self.pool.is_contended() && self.began.elapsed() > TURN
    }
}

impl Worker {
    pub fn new(pool: &'static Pool) -> Worker {
        Worker { turn: Turn { pool, began: Instant::now() }, guard: None, workspace: None }
    }

    pub fn begin_turn(&mut self) {
        self.turn.began = Instant::now();
    }

    pub fn guard(&mut self) -> Result<&mut Guard> {
        match &mut self.guard {
            Some(guard) => Ok(guard),
            none => Ok(none.insert(Guard::new()?)),
        }
    }

    pub fn take_workspace(&mut self) -> Result<Workspace> {
        let kept = self.workspace.take().or_else(|| SPARE_WORKSPACES.lock().pop());
        kept.map(Ok).unwrap_or_else(|| {
            let (shared, local, context) = Default::default();
            Ok(Workspace { stack: Stack::new()?, shared, local, context })
        })
    }

    pub fn keep_workspace(&mut self, workspace: Workspace) {
        if let Some(spare) = self.workspace.replace(workspace) {
            SPARE_WORKSPACES.lock().push(spare);
        }
    }
}

pub fn free_spare_workspaces() {
    let spare = std::mem::take(&mut *SPARE_WORKSPACES.lock());
    drop(spare);
}
