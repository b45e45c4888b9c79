//! In-order queues. A queue has no thread of its own: while it has work it is a job of the pool,
//! and the worker that finishes one command goes on to the next.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Duration;

use anywarp_device::{Command, Error, Event, Queue, Result, Rows, poll};
use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::batch::{Batch, Parting, Work};
use crate::event::CpuEvent;
use crate::group::Group;
use crate::launch::Grid;
use crate::pool::{Job, QueueId};
use crate::routine::{RoutineKernel, Tiles, as_host_code};
use crate::transfer::Transfer;
use crate::worker::Worker;

/// A caller that gets this far ahead is held back, so that memory stays flat.
const DEPTH: usize = 4096;
/// But not by a queue that has stood still for this long: it may be waiting for that very caller.
const STANDSTILL: Duration = Duration::from_millis(50);
/// From this length on, such a queue still slows its caller down.
const GREAT_DEPTH: usize = 128 * DEPTH;

pub struct CpuQueue(Arc<Backlog>);

pub struct Backlog {
    pub group: Arc<Group>,
    state: Mutex<State>,
    has_room: Condvar,
}

#[derive(Default)]
struct State {
    steps: VecDeque<Step>,
    /// Whether a worker, the pool or an event is in charge of the steps.
    active: bool,
    /// Whether the pool is known to have a thread.
    has_worker: bool,
    /// Whether a step has begun since a caller was last held back.
    has_moved: bool,
}

enum Step {
    Work(Work),
    Wait(Arc<dyn Event>),
    Host(Box<dyn FnOnce() + Send>),
    Signal(Arc<CpuEvent>),
}

impl CpuQueue {
    pub fn new(group: Arc<Group>) -> CpuQueue {
        CpuQueue(Arc::new(Backlog { group, state: Mutex::default(), has_room: Condvar::new() }))
    }

    fn push(&self, step: Step) -> Result<()> {
        let group = &self.0.group;
        let mut state = self.0.state.lock();
        if state.active {
            state.steps.push_back(step);
            if state.steps.len().is_multiple_of(DEPTH) {
                self.hold_back(state);
            }
            return Ok(());
        }
        match step {
            Step::Signal(event) => event.complete(group.check()),
            Step::Work(_) if group.has_failed() => {}
            Step::Work(Work::Transfer(small)) if small.is_small() => small.run(0..1),
            step => {
                if !state.has_worker {
                    group.pool.ensure_worker()?;
                    state.has_worker = true;
                }
                state.steps.push_back(step);
                state.active = true;
                drop(state);
                group.pool.submit(self.0.clone(), 1);
            }
        }
        Ok(())
    }

    fn hold_back(&self, mut state: MutexGuard<State>) {
        state.has_moved |= state.steps.len() >= GREAT_DEPTH;
        while state.steps.len() > DEPTH / 2 && std::mem::take(&mut state.has_moved) {
            self.0.has_room.wait_for(&mut state, STANDSTILL);
        }
    }
}

impl Queue for CpuQueue {
    unsafe fn submit(&self, command: Command) -> Result<()> {
        let work = match command {
            // SAFETY: the caller keeps the memory valid.
            Command::Copy { to, from, bytes } => Work::Transfer(unsafe {
                Transfer::copy(Rows::one(to, bytes), Rows::one(from, bytes))
            }?),
            // SAFETY: as above.
            Command::CopyRows { to, from } => Work::Transfer(unsafe { Transfer::copy(to, from) }?),
            // SAFETY: as above.
            Command::Fill { to, pattern, width, count } => Work::Transfer(unsafe {
                Transfer::fill(Rows::one(to, count * u64::from(width)), pattern, width)
            }?),
            Command::FillRows { to, pattern, width } => {
                // SAFETY: as above.
                Work::Transfer(unsafe { Transfer::fill(to, pattern, width) }?)
            }
            Command::Launch(launch) => match RoutineKernel::of(&launch) {
                Some(routine) => Work::Routine(Tiles::new(routine, launch)),
                None => Work::Grid(Grid::new(launch)?),
            },
            Command::Wait(event) if matches!(event.is_complete(), Ok(true)) => return Ok(()),
            Command::Wait(event) => return self.push(Step::Wait(event)),
            Command::Host(function) => return self.push(Step::Host(function)),
        };
        if work.items() == 0 { Ok(()) } else { self.push(Step::Work(work)) }
    }

    fn signal(&self, _timed: bool) -> Result<Arc<dyn Event>> {
        let event = Arc::new(CpuEvent::new(&self.0.group, self.0.id()));
        self.push(Step::Signal(event.clone()))?;
        Ok(event)
    }

    fn is_idle(&self) -> Result<bool> {
        let is_idle = !self.0.state.lock().active;
        self.0.group.check().map(|()| is_idle)
    }

    fn run_if_idle(&self, work: &mut dyn FnMut()) -> bool {
        let state = self.0.state.lock();
        let is_ready = !state.active && !self.0.group.has_failed();
        is_ready && as_host_code(work).is_ok()
    }

    fn synchronize(&self) -> Result<()> {
        if self.is_idle().unwrap_or(false) { Ok(()) } else { self.signal(false)?.wait() }
    }
}

impl Backlog {
    pub fn id(&self) -> QueueId {
        QueueId(std::ptr::from_ref(self).addr())
    }

    /// Also tells whether an event came before the step.
    fn next_step(&self) -> Option<(Step, bool)> {
        let mut has_signalled = false;
        let mut state = self.state.lock();
        state.has_moved = true;
        loop {
            if state.steps.len() == DEPTH / 2 {
                self.has_room.notify_all();
            }
            match state.steps.pop_front() {
                // Completed under the lock, so that whoever it wakes finds the queue idle.
                Some(Step::Signal(event)) => {
                    event.complete(self.group.check());
                    has_signalled = true;
                }
                step => {
                    state.active = step.is_some();
                    return step.map(|step| (step, has_signalled));
                }
            }
        }
    }

    fn perform(self: &Arc<Self>, step: Step, worker: &mut Worker) -> Parting {
        let group = &self.group;
        match step {
            Step::Work(_) | Step::Wait(_) if group.has_failed() => {}
            Step::Work(work) => return Batch::lead(work, self.clone(), worker),
            Step::Wait(event) => return self.wait_for(&*event),
            Step::Host(function) => {
                let outcome =
                    group.pool.block_in_place(|| catch_unwind(AssertUnwindSafe(function)));
                group.record(outcome.map_err(|_| Error::Lost("a host function panicked".into())));
            }
            Step::Signal(event) => event.complete(group.check()),
        }
        Parting::Finished
    }

    /// Another group's failure is for that group to report, and ours ends the wait.
    fn wait_for(self: &Arc<Self>, event: &dyn Event) -> Parting {
        let is_pending = || matches!(event.is_complete(), Ok(false));
        match (event as &dyn Any).downcast_ref::<CpuEvent>() {
            _ if !is_pending() => return Parting::Finished,
            Some(event) if event.belongs_to(&self.group) => event.then(self.clone()),
            Some(event) => event.then(self.group.also_on_failure(self.clone())),
            None => {
                let _ = self
                    .group
                    .pool
                    .block_in_place(|| poll(|| self.group.check().map(|()| !is_pending())));
                return Parting::Finished;
            }
        }
        Parting::Left
    }
}

impl Job for Backlog {
    /// Runs steps until there are none, another worker is in charge, or the turn is over.
    fn run(self: Arc<Self>, worker: &mut Worker) -> Option<Arc<dyn Job>> {
        let mut has_begun = false;
        while let Some((step, follows_event)) = self.next_step() {
            // That event may be what a guest waits for.
            let is_unfit = worker.is_guest && (follows_event || !matches!(step, Step::Work(_)));
            if is_unfit || std::mem::replace(&mut has_begun, true) && worker.turn.is_over() {
                self.state.lock().steps.push_front(step);
                return Some(self);
            }
            match self.perform(step, worker) {
                Parting::Finished => {}
                Parting::Left => break,
                Parting::GaveWay(rest) => return Some(rest),
            }
        }
        None
    }

    fn queue(&self) -> Option<QueueId> {
        Some(self.id())
    }
}
