//! Races that do no harm: threads may read different values, and the result is the same for each.

use super::Kind::{Long, Word};
use super::words::{Reach, Words};
use super::{Generator, Level, Team};

impl Generator {
    /// A loop that threads leave once they see a flag, which one of them sets. A second loop does
    /// the rounds that are left, unless nobody looks at their work.
    pub(super) fn stop_flag(&mut self) -> Option<()> {
        let (reach, threads) =
            (self.pick(&[Reach::Block, Reach::Block, Reach::Grid]), self.threads());
        let (rounds, resumes) = (self.trips()? + 1, self.chance(60));
        let flag = self.words(reach, 1);
        let output = match resumes {
            true => self.visible_words(rounds * threads),
            false => self.open_words(rounds * threads),
        };
        let round = self.register(Word, "%round", "0");
        let element = |g: &mut Self| compute!(g, Word, "mad.lo.s32 _, {round}, {threads}, %thread");
        let key = self.between(0..=rounds * threads - 1).to_string();
        self.count_up(&round, rounds, |g, end| {
            let seen = g.glance(&flag, "0");
            let stops = g.test(&seen, "ne", "0");
            emit!(g, "@{stops} bra {end};");
            let at = element(g);
            let is_found = g.test(&at, "eq", &key);
            g.when(&[is_found], |g| g.announce(&flag, "0", "1"));
            g.increase(&output, &at, "%v1");
        });
        if resumes {
            self.count_up(&round, rounds, |g, _| {
                let at = element(g);
                g.increase(&output, &at, "%v1");
            });
        }
        self.count_visit();
        if self.scope.team == Team::Block && reach == Reach::Block && self.chance(50) {
            emit!(self, "bar.sync 0;");
            let settled = self.glance(&flag, "0");
            self.observe(Word, &settled);
            emit!(self, "bar.sync 0;");
            self.announce(&flag, "0", "0");
            emit!(self, "bar.sync 0;");
        }
        Some(())
    }

    /// A thread reads a flag that others are setting, and must keep what it read through other
    /// code. That code may stand on both sides of a branch on the flag.
    pub(super) fn racy_read(&mut self) -> Option<()> {
        self.may_nest()?;
        let reach = self.pick(&[Reach::Block, Reach::Block, Reach::Grid]);
        let (flag, notes) = (self.words(reach, 1), self.open_words(self.threads()));
        let seen = self.glance(&flag, "0");
        let level = self.pick(&[Level::Warp, Level::Thread]);
        let sets = self.condition(level);
        self.when(&[sets], |g| g.announce(&flag, "0", "1"));
        self.write("st", &notes, "%thread", &seen);
        if self.scope.frozen.is_none() && self.trips().is_some() && self.chance(50) {
            let function = self.function(&Team::Alone, 2, false);
            for comparison in ["eq", "ne"] {
                let is_taken = self.test(&seen, comparison, "0");
                self.when(&[is_taken], |g| g.invoke(&function, "%a0"));
            }
            self.count_visit();
        } else {
            self.barrier();
            self.body(|_| ());
        }
        let noted = self.read("ld.volatile", &notes, "%thread");
        let change = compute!(self, Word, "sub.s32 _, {noted}, {seen}");
        self.observe(Word, &change);
        Some(())
    }

    /// A table that whoever finds an entry empty fills, always with the same value.
    pub(super) fn memo(&mut self) -> Option<()> {
        let (reach, level) =
            (self.pick(&[Reach::Block, Reach::Grid]), self.level_up_to(Level::Thread));
        let (table, key) = (self.words(reach, 8), self.index_below(level, 8).name);
        let value = self.glance(&table, &key);
        let is_empty = self.test(&value, "eq", "0");
        self.when(&[is_empty], |g| {
            let (step, steps) = (g.register(Word, "%step", "0"), g.between(1..=3));
            g.count_up(&step, steps, |g, _| {
                let at = compute!(g, Word, "mad.lo.s32 _, {step}, 8, {key}");
                let address = compute!(g, Long, "mad.wide.u32 _, {at}, 4, %memory");
                let term = compute!(g, Word, "ld.global.u32 _, [{address}+12000]");
                emit!(g, "add.s32 {value}, {value}, {term};");
            });
            g.announce(&table, &key, &value);
        });
        self.observe(Word, &value);
        Some(())
    }

    /// Runs `body` until the counter is at the limit. It gets the label that leaves the loop.
    pub(super) fn count_up(
        &mut self,
        counter: &str,
        limit: i64,
        body: impl FnOnce(&mut Self, &str),
    ) {
        let ([head, end], limit) =
            (["LOOP", "DONE"].map(|stem| self.name(stem)), self.number(limit));
        emit!(self, "{head}:");
        let is_done = self.test(counter, "ge", &limit);
        emit!(self, "@{is_done} bra {end};");
        body(self, &end);
        emit!(self, "add.s32 {counter}, {counter}, 1;");
        emit!(self, "bra {head};");
        emit!(self, "{end}:");
    }

    fn glance(&mut self, words: &Words, index: &str) -> String {
        let op = self.pick(&["ld", "ld", "ld", "ld.volatile"]);
        self.read(op, words, index)
    }

    fn announce(&mut self, words: &Words, index: &str, value: &str) {
        let op = self.pick(&["st", "st", "st.volatile"]);
        self.write(op, words, index, value);
    }

    /// Shows a thread that comes here twice, or never.
    fn count_visit(&mut self) {
        let visits = self.visible_words(self.threads());
        self.atomic("add.u32", &visits, "%thread", "1");
    }
}
