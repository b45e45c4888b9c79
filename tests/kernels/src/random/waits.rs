//! Threads that wait for each other's results, through flags and counters in memory.

use super::Kind::Word;
use super::words::{MAX_WARPS, Reach, Words};
use super::{Generator, Level, require};

/// The visits that hand over a value. Each has its own place, for a writer may be visits ahead.
const VALUES_KEPT: i64 = 2;

impl Generator {
    /// Each thread takes a value from another: of its warp, of its block, or of the block before.
    /// A thread's flag counts its visits.
    pub(super) fn handover(&mut self) -> Option<()> {
        let reach = self.company()?;
        let (own, count) = match reach {
            Reach::Grid => ("%global", self.threads() * self.blocks()),
            Reach::Warp | Reach::Block => ("%thread", self.threads()),
        };
        let (flags, values) = (self.words(reach, count), self.words(reach, count * VALUES_KEPT));
        let earlier = self.read("ld.volatile", &flags, own);
        let visit = compute!(self, Word, "add.s32 _, {earlier}, 1");
        let has_place = [self.test(&earlier, "lt", &VALUES_KEPT.to_string())];
        let place =
            |g: &mut Self, of: &str| compute!(g, Word, "mad.lo.s32 _, {earlier}, {count}, {of}");
        let give = |g: &mut Self| {
            let (at, value) = (place(g, own), g.operand(Word, Level::Thread));
            g.when(&has_place, |g| g.write("st", &values, &at, &value));
            g.release(&flags, own, &visit);
        };

        let (source, gives_first) = (self.another_thread(reach), self.chance(40));
        let (guards, company) = match reach {
            Reach::Grid => (vec![self.test("%block", "gt", "0")], Some(reach)),
            _ if gives_first => (Vec::new(), Some(reach)),
            _ => (vec![self.ranks_below(&source)], None),
        };
        if gives_first {
            give(self);
        }
        self.when(&guards, |g| {
            g.wait_for(&flags, &source, &visit, company);
            g.when(&has_place, |g| {
                let at = place(g, &source);
                let value = g.read("ld", &values, &at);
                g.observe(Word, &value);
            });
        });
        if !gives_first {
            give(self);
        }
        Some(())
    }

    fn another_thread(&mut self, reach: Reach) -> String {
        let (threads, level) =
            (self.threads(), self.pick(&[Level::Block, Level::Thread, Level::Thread]));
        let other = self.index_below(level, if reach == Reach::Warp { 32 } else { threads });
        match reach {
            Reach::Warp => {
                let thread = compute!(self, Word, "mad.lo.s32 _, %warp, 32, {other}");
                compute!(self, Word, "min.u32 _, {thread}, {}", threads - 1)
            }
            Reach::Block => compute!(self, Word, "mov.b32 _, {other}"),
            Reach::Grid => {
                let before = compute!(self, Word, "sub.s32 _, %block, 1");
                compute!(self, Word, "mad.lo.s32 _, {before}, {threads}, {other}")
            }
        }
    }

    /// An order of threads with four ranks, so that waits make short chains and no cycle.
    fn ranks_below(&mut self, other: &str) -> String {
        let (shift, flips) = (self.pick(&[0, 0, 1, 3, 4, 5]), self.between(0..=3));
        let [theirs, own] = [other, "%thread"].map(|thread| {
            let bits = compute!(self, Word, "bfe.u32 _, {thread}, {shift}, 2");
            compute!(self, Word, "xor.b32 _, {bits}, {flips}")
        });
        self.test(&theirs, "lt", &own)
    }

    /// Stores a value after all that the thread has written so far.
    pub(super) fn release(&mut self, words: &Words, index: &str, value: &str) {
        if self.chance(35) {
            return self.write("st.release.gpu", words, index, value);
        }
        self.fence();
        match self.chance(50) {
            true => self.write("st.volatile", words, index, value),
            false => drop(self.atomic("exch.b32", words, index, value)),
        }
    }

    /// A barrier made of a counter, with an exchange across it. Visits use two planes in turn.
    pub(super) fn rendezvous(&mut self) -> Option<()> {
        let (reach, threads) = (self.company()?, self.threads());
        require(reach != Reach::Grid)?;
        let (counters, values) = (self.words(reach, MAX_WARPS), self.words(reach, 2 * threads));
        let visits = self.words(reach, threads);
        let (counter, members) = if reach == Reach::Warp {
            let rest = compute!(self, Word, "mad.lo.s32 _, %warp, -32, {threads}");
            ("%warp", compute!(self, Word, "min.s32 _, {rest}, 32"))
        } else {
            ("0", self.number(threads))
        };
        let earlier = self.atomic("add.u32", &visits, "%thread", "1");
        let plane = compute!(self, Word, "and.b32 _, {earlier}, 1");
        let own = compute!(self, Word, "mad.lo.s32 _, {plane}, {threads}, %thread");
        let value = self.operand(Word, Level::Thread);
        self.write("st", &values, &own, &value);
        self.fence();
        self.atomic("add.u32", &counters, counter, "1");
        let all = compute!(self, Word, "mad.lo.s32 _, {earlier}, {members}, {members}");
        self.wait_for(&counters, counter, &all, Some(reach));
        let source = self.another_thread(reach);
        let other = compute!(self, Word, "mad.lo.s32 _, {plane}, {threads}, {source}");
        let value = self.read("ld", &values, &other);
        self.observe(Word, &value);
        Some(())
    }

    /// Threads take items by number until none is left. That looks like a wait, and is none.
    pub(super) fn work_queue(&mut self) -> Option<()> {
        let (reach, count) = (self.pick(&[Reach::Block, Reach::Grid]), self.between(1..=80));
        let (next, items) = (self.words(reach, 1), self.words_in(false, reach, count));
        let item = self.register(Word, "%item", "0");
        let take = |g: &mut Self| {
            let drawn = g.atomic("add.u32", &next, "0", "1");
            let (drawn, count) = (g.relay(drawn), g.number(count));
            emit!(g, "mov.b32 {item}, {drawn};");
            g.test(&item, "ge", &count)
        };
        self.spin(take, |g| g.increase(&items, &item, &item));
        Some(())
    }
}
