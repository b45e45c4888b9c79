//! Loops that go round until another thread acts, in the many shapes that hide this from a compiler.

use super::Kind::{Flag, Long, Word};
use super::words::{Reach, Words};
use super::{Generator, Part};

impl Generator {
    /// Repeats `attempt` until the flag that it gives is true, with `undo` after each failure.
    pub(super) fn spin(
        &mut self,
        attempt: impl FnOnce(&mut Self) -> String,
        undo: impl FnOnce(&mut Self),
    ) {
        let [head, end] = ["SPIN", "PASSED"].map(|stem| self.name(stem));
        let state = self.register(Word, "%state", "0");
        let shape = self.between(0..=3);
        emit!(self, "{head}:");
        if shape == 0 {
            let is_done = self.test(&state, "ne", "0");
            emit!(self, "@{is_done} bra {end};");
        }
        let succeeded = attempt(self);
        match shape {
            0 => {
                emit!(self, "@{succeeded} mov.b32 {state}, 1;");
                emit!(self, "@{succeeded} bra {head};");
            }
            _ => emit!(self, "@{succeeded} bra {end};"),
        }
        undo(self);
        if self.chance(25) {
            emit!(self, "nanosleep.u32 20;");
        }
        // It looks counted, but gives up only after hours.
        if shape == 1 {
            emit!(self, "add.s32 {state}, {state}, 1;");
            let gives_up = self.test(&state, "eq", "-1");
            emit!(self, "@{gives_up} bra {end};");
        }
        emit!(self, "bra {head};");
        emit!(self, "{end}:");
        self.fence();
    }

    /// Waits for a word to reach a value. If all of `company` wait here, they may leave together.
    pub(super) fn wait_for(
        &mut self,
        words: &Words,
        index: &str,
        least: &str,
        company: Option<Reach>,
    ) {
        let attempt = |g: &mut Self| {
            let seen = g.poll(words, index);
            let is_there = g.test(&seen, "ge", least);
            match company.filter(|_| g.chance(30)) {
                None => is_there,
                Some(Reach::Block | Reach::Grid) if g.chance(50) => {
                    compute!(g, Flag, "bar.red.and.pred _, 0, {is_there}")
                }
                Some(_) => compute!(g, Flag, "vote.sync.all.pred _, {is_there}, -1"),
            }
        };
        self.spin(attempt, |_| ());
    }

    /// Reads a word so that another thread's store shows sooner or later.
    pub(super) fn poll(&mut self, words: &Words, index: &str) -> String {
        let read = |g: &mut Self, index: &str| match g.between(0..=7) {
            0 | 1 => g.read("ld.volatile", words, index),
            2 => g.read("ld.acquire.gpu", words, index),
            3 => g.read("ld.relaxed.gpu", words, index),
            4 => {
                // The interpreter lets others run only at a volatile or atomic access.
                let signs_of_life = g.open_words(g.threads());
                g.write("st.volatile", &signs_of_life, "%thread", "1");
                g.fence();
                g.read("ld", words, index)
            }
            5 => g.atomic("cas.b32", words, index, "-1, -1"),
            _ => {
                let op = g.pick(&["add.u32", "or.b32", "max.u32"]);
                g.atomic(op, words, index, "0")
            }
        };
        let seen = if self.chance(15) { self.in_helper(index, read) } else { read(self, index) };
        self.relay(seen)
    }

    /// Gives the same value, mostly after a way through memory or a call.
    pub(super) fn relay(&mut self, value: String) -> String {
        match self.between(0..=9) {
            0 | 1 => {
                let note = self.name("note");
                emit!(self, ".local .b32 {note}[4];");
                let slot = compute!(self, Word, "and.b32 _, %a0, 3");
                let base = compute!(self, Long, "mov.u64 _, {note}");
                let address = compute!(self, Long, "mad.wide.u32 _, {slot}, 4, {base}");
                emit!(self, "st.local.u32 [{address}], {value};");
                compute!(
                    self,
                    Word,
                    "ld.local.u32 _, [{note}+{}]",
                    self.launch.arguments[0] % 4 * 4
                )
            }
            2..=5 => {
                let notes = self.open_words(self.threads());
                match self.chance(75) {
                    true => self.write("st", &notes, "%thread", &value),
                    false => drop(self.atomic("exch.b32", &notes, "%thread", &value)),
                }
                let zero = self.number(0);
                let own = compute!(self, Word, "add.s32 _, %thread, {zero}");
                self.read("ld", &notes, &own)
            }
            6 => self.in_helper(&value, |_, value| value.into()),
            _ => value,
        }
    }

    /// Computes something of `argument` in a function, mostly one that cannot be inlined.
    fn in_helper(
        &mut self,
        argument: &str,
        compute: impl FnOnce(&mut Self, &str) -> String,
    ) -> String {
        let name = self.name("helper");
        let body = self.one_statement(|g| {
            if g.chance(60) {
                let descends = g.test("%a1", "gt", "1");
                g.when(&[descends], |g| {
                    g.invoke(&name, "1");
                    emit!(g, "bra {name}_END;");
                });
            }
            let result = compute(g, "%v0");
            emit!(g, "mov.b32 %v0, {result};");
        });
        self.statement.push(Part::Helper(name.clone(), body));
        let callee = if self.chance(30) { compute!(self, Long, "mov.u64 _, {name}") } else { name };
        let (kept, depth) = (compute!(self, Word, "mov.b32 _, %v0"), self.number(2));
        emit!(self, "mov.b32 %v0, {argument};");
        self.invoke(&callee, &depth);
        let result = compute!(self, Word, "mov.b32 _, %v0");
        emit!(self, "mov.b32 %v0, {kept};");
        result
    }
}
