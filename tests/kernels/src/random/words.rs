//! Words that threads share on purpose: flags, counters and locks, which all start as zero.

use super::Kind::{Flag, Long, Word};
use super::access::Place;
use super::arrays::{Array, Rule, Space};
use super::{Generator, Team};

pub const MAX_WARPS: i64 = 32;

/// The threads that share something.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Warp,
    Block,
    Grid,
}

pub struct Words {
    array: Array,
    /// Whether each access first reads from a struct where they are.
    is_indirect: bool,
}

impl Generator {
    /// Threads that all come here, and as often as each other.
    pub(super) fn company(&mut self) -> Option<Reach> {
        let whole_grid = self.scope.depth == 0 && self.blocks() > 1;
        match self.scope.team.clone() {
            _ if self.threads_may_exit => None,
            Team::Block if whole_grid && self.chance(35) => Some(Reach::Grid),
            Team::Block => Some(self.pick(&[Reach::Warp, Reach::Block, Reach::Block])),
            Team::Warp => Some(Reach::Warp),
            Team::Lanes(_) | Team::Alone => None,
        }
    }

    /// Unless the grid shares them, each block has its own.
    pub(super) fn words(&mut self, reach: Reach, count: i64) -> Words {
        let shared = reach != Reach::Grid && self.chance(40);
        self.words_in(shared, reach, count)
    }

    /// In global memory, where their last values are compared.
    pub(super) fn visible_words(&mut self, count: i64) -> Words {
        self.words_in(false, Reach::Block, count)
    }

    pub(super) fn words_in(&mut self, shared: bool, reach: Reach, count: i64) -> Words {
        let mut array = self.new_array(shared, count, 4, Rule::Private);
        // Shared memory starts as a copy of the first global words.
        let span = self.span_of(&array);
        self.layout.memory[span].fill(0);
        if reach == Reach::Grid {
            array.block_bytes = 0;
        }
        Words { array, is_indirect: self.chance(30) }
    }

    /// Words whose last values depend on who won a race, and so are not compared.
    pub(super) fn open_words(&mut self, count: i64) -> Words {
        let words = self.words(Reach::Block, count);
        if words.array.space == Space::Global {
            let span = self.span_of(&words.array);
            self.layout.open.push(span);
        }
        words
    }

    fn span_of(&self, array: &Array) -> std::ops::Range<usize> {
        let bytes = (array.block_bytes * self.blocks()).max(4 * array.records);
        array.offset as usize / 4..(array.offset + bytes) as usize / 4
    }

    /// Computes the address anew, so that two accesses seldom show that they are to one word.
    pub(super) fn word(&mut self, words: &Words, index: &str) -> Place {
        let Array { space, mut offset, .. } = words.array;
        let mut base = self.wide_base(&words.array);
        if words.is_indirect {
            let distance = self.field_holding(std::mem::take(&mut offset));
            base = compute!(self, Long, "mad.wide.u32 _, {distance}, 1, {base}");
        }
        let base = compute!(self, Long, "mad.wide.u32 _, {index}, 4, {base}");
        let guards = Vec::new();
        let place =
            Place { space, base, offset, position: 0, bytes: 4, guards, is_constant: false };
        if self.chance(15) { self.generic(place) } else { place }
    }

    /// `op` is such as `ld` or `ld.volatile`.
    pub(super) fn read(&mut self, op: &str, words: &Words, index: &str) -> String {
        let place = self.word(words, index);
        compute!(self, Word, "{op}{}.u32 _, {}", place.space, place.address())
    }

    pub(super) fn write(&mut self, op: &str, words: &Words, index: &str, value: &str) {
        let place = self.word(words, index);
        emit!(self, "{op}{}.u32 {}, {value};", place.space, place.address());
    }

    /// `op` is such as `add.u32`. Gives the old value.
    pub(super) fn atomic(&mut self, op: &str, words: &Words, index: &str, with: &str) -> String {
        let place = self.word(words, index);
        compute!(self, Word, "atom{}.{op} _, {}, {with}", place.space, place.address())
    }

    /// With a plain load and a plain store.
    pub(super) fn increase(&mut self, words: &Words, index: &str, by: &str) {
        let old = self.read("ld", words, index);
        let sum = compute!(self, Word, "add.s32 _, {old}, {by}");
        self.write("st", words, index, &sum);
    }

    /// A number, which the compiler may or may not know.
    pub(super) fn number(&mut self, value: i64) -> String {
        match self.between(0..=2) {
            0 => value.to_string(),
            1 => self.field_holding(value),
            _ => {
                let rest = value - i64::from(self.launch.arguments[0]);
                compute!(self, Word, "add.s32 _, %a0, {rest}")
            }
        }
    }

    fn field_holding(&mut self, value: i64) -> String {
        let at = self.layout.allocate_global(4);
        self.layout.memory[at as usize / 4] = value as u32;
        compute!(self, Word, "ld.global.u32 _, [%memory+{at}]")
    }

    pub(super) fn test(&mut self, a: &str, comparison: &str, b: &str) -> String {
        compute!(self, Flag, "setp.{comparison}.s32 _, {a}, {b}")
    }

    pub(super) fn fence(&mut self) {
        let fence = self.pick(&["membar.gl", "fence.acq_rel.gpu", "fence.sc.gpu"]);
        emit!(self, "{fence};");
    }
}
