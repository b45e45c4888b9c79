//! A host thread that waits for a queue may do that queue's work meanwhile, as a guest. It has a core
//! already, where a worker would have to be woken and take that core from it.

use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use super::{Pool, QueueId};
use crate::thread;
use crate::worker::Worker;

/// From the start of a launch to the arrival of a thread that waits for it at once.
const GUESTS_DELAY: Duration = Duration::from_micros(2);

impl Pool {
    /// On a host thread: runs the queue's jobs, and polls briefly between them. It returns when the
    /// wait is over, or had better be spent asleep. It never takes a core from a worker.
    pub fn visit(&'static self, queue: QueueId, is_over: impl Fn() -> bool) {
        if self.awake.load(Relaxed) >= self.cores {
            return;
        }
        let (mut worker, mut state) = (None, self.lock());
        state.guests += 1;
        state.looking += 1;
        self.has_guests.store(true, Relaxed);
        let mut has_spun = false;
        while !is_over() && state.awake() <= self.cores + state.summons {
            if self.startable(&state) == 0 {
                if std::mem::replace(&mut has_spun, true) {
                    break;
                }
                self.publish(&state);
                drop(state);
                let is_crowded = || self.awake.load(Relaxed) > self.cores;
                let looks = || is_over() || self.can_start.load(Relaxed) || is_crowded();
                has_spun = !self.host_spinner.spin_until(looks);
                state = self.lock();
            } else if state.jobs.front().is_some_and(|(job, _)| job.queue() == Some(queue)) {
                let job = self.start_first(state);
                let spare = || self.spare_workers.lock().pop().unwrap_or(Worker::guest(self));
                let gave_way;
                (state, gave_way) = self.take_turn(job, worker.get_or_insert_with(spare));
                if gave_way {
                    break;
                }
            } else {
                break;
            }
        }
        state.guests -= 1;
        state.looking -= 1;
        self.settle(state);
        if let Some(mut worker) = worker {
            worker.leave_thread();
            self.spare_workers.lock().push(worker);
        }
    }

    /// On a worker: whether another thread is awake and would take a job. One that has just queued
    /// work often comes to wait for it, and is given the time to.
    pub fn has_idle_thread(&self) -> bool {
        let has_one = || self.is_looking.load(Relaxed);
        if self.has_guests.load(Relaxed) && self.awake.load(Relaxed) < self.cores {
            let has_come = thread::spin(GUESTS_DELAY, has_one);
            if !has_come {
                self.has_guests.store(false, Relaxed);
            }
        }
        has_one()
    }
}
