//! Locks, semaphores and try-locks, and the plain accesses that they protect.

use super::Kind::{Flag, Word};
use super::words::{MAX_WARPS, Reach, Words};
use super::{Generator, Level, Team, require};

/// About how many times one lock is taken. The cost of spinning grows with the square of this.
const MAX_ENTRIES: i64 = 24;

#[derive(Clone, Copy, PartialEq)]
enum Gate {
    /// Swaps in a one.
    Lock,
    /// Draws a number, and waits until that is served.
    Tickets,
    /// Counts itself in by a swap, if it sees room.
    Semaphore,
    /// Counts itself in, and out again if there was no room. Threads that do this out of step can
    /// keep each other out for ever, so only the lanes of a warp do, and they start together.
    Overshooting,
}

impl Generator {
    pub(super) fn gate(&mut self) -> Option<()> {
        use Gate::*;
        let gate = self.pick(&[Lock, Lock, Tickets, Semaphore, Overshooting, Overshooting]);
        let mut reach = self.pick(&[Reach::Warp, Reach::Block, Reach::Grid]);
        if gate == Overshooting {
            require(matches!(self.scope.team, Team::Block | Team::Warp))?;
            reach = Reach::Warp;
            emit!(self, "bar.warp.sync -1;");
        }
        let room = if matches!(gate, Lock | Tickets) { 1 } else { self.pick(&[1, 2, 4]) };
        let index = if reach == Reach::Warp { "%warp" } else { "0" };
        let state = self.words(reach, MAX_WARPS);
        let inside = self.words_in(false, reach, MAX_WARPS);
        let contends = self.contender(reach);
        self.when(&[contends], |g| {
            g.enter(gate, &state, index, reach, room);
            if room == 1 {
                let addend = g.operand(Word, Level::Thread);
                g.increase(&inside, index, &addend);
            } else {
                let others = g.atomic("add.u32", &inside, index, "1");
                let had_room = g.test(&others, "lt", &room.to_string());
                g.observe(Flag, &had_room);
                g.atomic("add.u32", &inside, index, "-1");
            }
            if !g.threads_may_exit && g.may_nest().is_some() && g.chance(30) {
                g.body(|scope| {
                    scope.team = Team::Alone;
                    scope.labels.clear();
                });
            }
            if gate == Lock {
                return g.release(&state, index, "0");
            }
            g.fence();
            g.atomic("add.u32", &state, index, if gate == Tickets { "1" } else { "-1" });
        });
        Some(())
    }

    fn contender(&mut self, reach: Reach) -> String {
        let threads = match reach {
            Reach::Warp => self.threads().min(32),
            Reach::Block => self.threads(),
            Reach::Grid => self.threads() * self.blocks(),
        };
        let entries = threads * i64::from(self.scope.repeats);
        let stride = (entries / MAX_ENTRIES + 1).min(threads / 2 + 1);
        let remainder = compute!(self, Word, "rem.u32 _, %thread, {stride}");
        self.test(&remainder, "eq", "0")
    }

    fn enter(&mut self, gate: Gate, state: &Words, index: &str, reach: Reach, room: i64) {
        let has_room = |g: &mut Self, count: &str| {
            let room = g.number(room);
            g.test(count, "lt", &room)
        };
        match gate {
            Gate::Lock => {
                let attempt = |g: &mut Self| {
                    let holder = g.try_to_lock(state, index);
                    let holder = g.relay(holder);
                    g.test(&holder, "eq", "0")
                };
                self.spin(attempt, |_| ());
            }
            Gate::Tickets => {
                let tickets = self.words(reach, MAX_WARPS);
                let ticket = self.atomic("add.u32", &tickets, index, "1");
                self.wait_for(state, index, &ticket, None);
            }
            Gate::Semaphore => {
                let attempt = |g: &mut Self| {
                    let seen = g.poll(state, index);
                    let is_in = has_room(g, &seen);
                    g.when(std::slice::from_ref(&is_in), |g| {
                        let more = compute!(g, Word, "add.s32 _, {seen}, 1");
                        let found = g.atomic("cas.b32", state, index, &format!("{seen}, {more}"));
                        emit!(g, "setp.eq.s32 {is_in}, {found}, {seen};");
                    });
                    is_in
                };
                self.spin(attempt, |_| ());
            }
            Gate::Overshooting => {
                let attempt = |g: &mut Self| {
                    let others = g.atomic("add.u32", state, index, "1");
                    let others = g.relay(others);
                    has_room(g, &others)
                };
                self.spin(attempt, |g| drop(g.atomic("add.u32", state, index, "-1")));
            }
        }
    }

    /// Gives zero if that took the lock.
    fn try_to_lock(&mut self, lock: &Words, index: &str) -> String {
        let (op, operands) = self.pick(&[("cas.b32", "0, 1"), ("exch.b32", "1"), ("or.b32", "1")]);
        self.atomic(op, lock, index, operands)
    }

    /// Each warp, or each thread, fills one row. One that gets the lock at its only try reads the
    /// next row's number with a plain load. The others take rows from the far end.
    pub(super) fn try_lock(&mut self) -> Option<()> {
        let is_once = self.scope.team == Team::Block && self.scope.repeats == 1;
        require(is_once && !self.threads_may_exit)?;
        let lanes = if !self.has_gaps() && self.chance(75) { 32 } else { 1 };
        let (takers, steps) = (self.threads() / lanes, self.between(2..=4));
        let (lock, ends) = (self.words(Reach::Block, 1), self.open_words(2));
        let rows = self.visible_words(takers * steps * lanes);
        let member = compute!(self, Word, "and.b32 _, %thread, {}", lanes - 1);
        let leads = [self.test(&member, "eq", "0")];
        let from_leader = |g: &mut Self, write: &dyn Fn(&mut Self) -> String| {
            let value = compute!(g, Word, "mov.b32 _, 0");
            g.when(&leads, |g| {
                let own = write(g);
                emit!(g, "mov.b32 {value}, {own};");
                g.fence();
            });
            if lanes == 1 {
                return value;
            }
            emit!(g, "bar.warp.sync -1;");
            compute!(g, Word, "shfl.sync.idx.b32 _, {value}, 0, 31, -1")
        };
        let fill = |g: &mut Self, row: &str| {
            let step = g.register(Word, "%step", "0");
            g.count_up(&step, steps, |g, _| {
                let part = compute!(g, Word, "mad.lo.s32 _, {row}, {steps}, {step}");
                let at = compute!(g, Word, "mad.lo.s32 _, {part}, {lanes}, {member}");
                g.increase(&rows, &at, "1");
            });
        };

        let holder = from_leader(self, &|g| g.try_to_lock(&lock, "0"));
        let [won, lost] = ["eq", "ne"].map(|comparison| self.test(&holder, comparison, "0"));
        self.when(&[won], |g| {
            let row = g.read("ld", &ends, "0");
            if lanes > 1 {
                emit!(g, "bar.warp.sync -1;");
            }
            g.when(&leads, |g| {
                g.increase(&ends, "0", "1");
                g.release(&lock, "0", "0");
            });
            fill(g, &row);
        });
        self.when(&[lost], |g| {
            let taken = from_leader(g, &|g| g.atomic("add.u32", &ends, "1", "1"));
            let row = compute!(g, Word, "sub.s32 _, {}, {taken}", takers - 1);
            fill(g, &row);
        });
        Some(())
    }
}
