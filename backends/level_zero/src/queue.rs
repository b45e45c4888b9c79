//! A queue: a command list, and a backlog for the time that it waits for the host.
//!
//! Lists share the GPU's few engines, so one that waited there for the host would hold up the
//! others, and could meet the system's hang check. The device therefore waits only for work that it
//! has been given. From a host function or any other wait on, commands stay in the backlog, which
//! a thread works off.
//!
//! Nothing can be taken back from a list, and work that follows a fault must not run. So work also
//! stays in the backlog until the kernels before it that may trap have ended.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::Arc;

use anywarp_device::{Command, Error, Event, Queue, QueueGroup, Result, Rows, poll};
use parking_lot::{Mutex, MutexGuard};

use crate::event::Marker;
use crate::gpu::Gpu;
use crate::kernel::Kernel;
use crate::list::List;
use crate::managed::Migration;
use crate::status::Status;
use crate::{exit, transfer};

pub struct LevelZeroQueueGroup(Arc<Status>);

pub struct LevelZeroQueue {
    status: Arc<Status>,
    state: Arc<Mutex<State>>,
}

struct State {
    list: List,
    /// There while a thread works it off.
    backlog: Option<VecDeque<Step>>,
}

impl exit::Source for Mutex<State> {
    fn is_finished(&self) -> bool {
        self.try_lock().is_some_and(|mut state| matches!(state.list.is_idle(), Ok(true)))
    }
}

enum Step {
    Command(Command),
    Mark(Arc<Marker>),
}

/// What only the host can do, once the device has run all that came before.
type Chore = Box<dyn FnOnce() + Send>;

impl LevelZeroQueueGroup {
    pub fn new(gpu: &Arc<Gpu>) -> LevelZeroQueueGroup {
        LevelZeroQueueGroup(Arc::new(Status::new(gpu.clone())))
    }
}

impl QueueGroup for LevelZeroQueueGroup {
    fn create_queue(&self) -> Result<Box<dyn Queue>> {
        Ok(Box::new(LevelZeroQueue::new(self.0.clone())?))
    }

    fn check(&self) -> Result<()> {
        self.0.check()
    }

    fn fail(&self, error: Error) {
        self.0.fail(error);
    }
}

impl LevelZeroQueue {
    pub fn new(status: Arc<Status>) -> Result<LevelZeroQueue> {
        let state = State { list: List::new(status.clone())?, backlog: None };
        let state = Arc::new(Mutex::new(state));
        exit::watch_source(&state);
        Ok(LevelZeroQueue { status, state })
    }

    /// A queue in a group of its own, for the back end's own work.
    pub fn apart(gpu: &Arc<Gpu>) -> Result<LevelZeroQueue> {
        LevelZeroQueue::new(Arc::new(Status::new(gpu.clone())))
    }

    pub fn mark(&self, is_timed: bool) -> Result<Arc<Marker>> {
        let marker = Marker::new(&self.status, is_timed)?;
        // SAFETY: a marker names no memory of the caller's.
        unsafe { self.push(Step::Mark(marker.clone())) }.map(|()| marker)
    }

    fn has_run_dry(&self) -> Result<bool> {
        let mut state = self.state.lock();
        Ok(state.backlog.is_none() && state.list.is_idle().map_err(|it| self.status.fail(it))?)
    }

    /// # Safety
    /// As for [`Queue::submit`].
    unsafe fn push(&self, step: Step) -> Result<()> {
        let mut state = self.state.lock();
        if let Some(backlog) = &mut state.backlog {
            backlog.push_back(step);
            return Ok(());
        }
        let mut backlog = VecDeque::new();
        // SAFETY: by the caller.
        if let Some(chore) = unsafe { append(&mut state.list, step, &mut backlog) } {
            let shared = self.state.clone();
            (std::thread::Builder::new().name("anywarp-queue".into()))
                .spawn(move || {
                    exit::hold_this_thread_at_exit();
                    work_off(shared.lock(), chore);
                })
                .map_err(|cause| Error::Limit(format!("cannot start a thread: {cause}")))?;
            state.backlog = Some(backlog);
        }
        Ok(())
    }
}

/// Gives the step to the device, or else gives back what the host must do for it. A step that has
/// to come after that goes back to the front of the backlog. An error fails the group.
///
/// # Safety
/// As for [`Queue::submit`].
unsafe fn append(list: &mut List, step: Step, backlog: &mut VecDeque<Step>) -> Option<Chore> {
    let command = match step {
        Step::Command(command) => command,
        Step::Mark(marker) => {
            Migration::mark(list, marker);
            return None;
        }
    };
    // SAFETY: by the caller.
    let appended = unsafe {
        match command {
            Command::Host(function) => return Some(run_on_host(list.status.clone(), function)),
            _ if list.status.check().is_err() => Ok(()),
            Command::Wait(event) => match on_device(list, &event) {
                Some(marker) => Migration::append(list, |list| list.wait_for(marker)),
                None => return Some(wait_on_host(list.status.clone(), event)),
            },
            // A list that is idle is no longer in doubt, and the next try sees any failure.
            _ if list.is_in_doubt => match list.is_idle() {
                Ok(true) => return append(list, Step::Command(command), backlog),
                Ok(false) => {
                    backlog.push_front(Step::Command(command));
                    return Some(Box::new(|| ()));
                }
                Err(error) => Err(error),
            },
            Command::Copy { bytes: 0, .. } | Command::Fill { count: 0, .. } => Ok(()),
            work => Migration::append(list, |list| append_work(list, work)),
        }
    };
    if let Err(error) = appended {
        list.status.fail(error);
    }
    None
}

/// # Safety
/// As for [`Queue::submit`].
unsafe fn append_work(list: &mut List, work: Command) -> Result<()> {
    // SAFETY: by the caller.
    unsafe {
        match work {
            Command::Copy { to, from, bytes } => {
                transfer::copy(list, Rows::one(to, bytes), Rows::one(from, bytes))
            }
            Command::CopyRows { to, from } => transfer::copy(list, to, from),
            Command::Fill { to, pattern, width, count } => {
                transfer::fill(list, Rows::one(to, count * u64::from(width)), pattern, width)
            }
            Command::FillRows { to, pattern, width } => transfer::fill(list, to, pattern, width),
            Command::Launch(launch) => list.launch(&launch),
            Command::Wait(_) | Command::Host(_) => unreachable!("not the device's work"),
        }
    }
}

fn run_on_host(status: Arc<Status>, function: Chore) -> Chore {
    Box::new(move || {
        // It runs even after a failure.
        let _ = status.hand_over();
        function();
    })
}

/// Only the events of its own group are sure to complete when the group fails.
fn marker_of(status: &Arc<Status>, event: &Arc<dyn Event>) -> Option<Arc<Marker>> {
    let event: Arc<dyn Any + Send + Sync> = event.clone();
    event.downcast::<Marker>().ok().filter(|marker| Arc::ptr_eq(&marker.status, status))
}

/// The event as a marker of the list's device, which is no longer held back.
fn on_device(list: &List, event: &Arc<dyn Event>) -> Option<Arc<Marker>> {
    marker_of(&list.status, event).filter(|marker| marker.appended.get().is_some())
}

/// Another group's failure is for that group to report, and ours ends the wait.
fn wait_on_host(status: Arc<Status>, event: Arc<dyn Event>) -> Chore {
    let has_ended = |event: &dyn Event| !matches!(event.is_complete(), Ok(false));
    Box::new(move || match marker_of(&status, &event) {
        Some(marker) => marker.wait_until_passed(),
        None => _ = poll(|| status.check().map(|()| has_ended(&*event))),
    })
}

fn work_off(mut state: MutexGuard<State>, first: Chore) {
    let mut next = Some(first);
    loop {
        if let Some(chore) = next {
            let status = state.list.status.clone();
            let marker = Marker::new(&status, false).map_err(|error| status.fail(error)).ok();
            marker.iter().for_each(|marker| Migration::mark(&mut state.list, marker.clone()));
            MutexGuard::unlocked(&mut state, || {
                marker.iter().for_each(|marker| marker.wait_until_passed());
                chore();
            });
            state.list.is_in_doubt = false;
        }
        let State { list, backlog: Some(backlog) } = &mut *state else { break };
        let Some(step) = backlog.pop_front() else { break };
        // SAFETY: by the one who submitted it.
        next = unsafe { append(list, step, backlog) };
    }
    state.backlog = None;
}

impl Queue for LevelZeroQueue {
    unsafe fn submit(&self, command: Command) -> Result<()> {
        if let Command::Launch(launch) = &command {
            Kernel::of(launch).prepare(launch, &self.status)?;
        }
        // SAFETY: by the caller.
        unsafe { self.push(Step::Command(command)) }
    }

    fn signal(&self, timed: bool) -> Result<Arc<dyn Event>> {
        Ok(self.mark(timed)?)
    }

    fn is_idle(&self) -> Result<bool> {
        match self.has_run_dry()? {
            true => self.status.hand_over().map(|()| true),
            false => self.status.check_device().map(|()| false),
        }
    }

    fn synchronize(&self) -> Result<()> {
        if self.has_run_dry()? { self.status.hand_over() } else { self.mark(false)?.wait() }
    }
}

impl Drop for LevelZeroQueue {
    /// The backlog's thread holds the list until a last, empty host function has had its turn.
    fn drop(&mut self) {
        let is_busy = matches!(self.is_idle(), Ok(false));
        // SAFETY: the function names no memory.
        if is_busy && unsafe { self.submit(Command::Host(Box::new(|| ()))) }.is_err() {
            drop(self.synchronize());
        }
    }
}
