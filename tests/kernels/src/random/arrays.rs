//! The kernel's memory, as arrays of records. Each array has a rule that keeps it free of races.

use std::ops::Range;

use anywarp_forms::Launch;

use super::Kind::{Flag, Long};
use super::launch::MAX_ARGUMENT;
use super::{Generator, Index, Level};
use crate::case::noise;

pub const INPUT_BYTES: i64 = 16 << 10;
pub const LOCAL_BYTES: i64 = 32;
/// Shared memory starts as a copy of the input, so it cannot be larger.
const MAX_SHARED_BYTES: i64 = INPUT_BYTES / 2;
const MAX_ARRAYS: usize = 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Global,
    Shared,
    Local,
    /// The memory that a function's caller lends to it.
    Generic,
}

#[derive(Clone)]
pub struct Array {
    pub space: Space,
    /// A register or a variable.
    pub base: String,
    pub offset: i64,
    /// How far apart the copies of neighbouring blocks are, in global memory.
    pub block_bytes: i64,
    pub records: i64,
    pub record_bytes: i64,
    pub rule: Rule,
}

#[derive(Clone)]
pub enum Rule {
    ReadOnly,
    /// Each thread has a whole copy.
    Private,
    /// Each record belongs to one thread. The array is several planes that follow the pattern.
    Owned {
        pattern: Pattern,
        planes: i64,
    },
    /// Only one atomic operation changes it, whose order does not matter.
    Tally(&'static str),
}

/// A function of the thread that gives no two threads the same number.
#[derive(Clone, Copy)]
pub enum Pattern {
    Strided(i64),
    Reversed,
    Xor(i64),
    Rotated,
    Shifted,
    /// Rows of this many threads, with that much padding.
    Padded(i64, i64),
    /// Rows of this many threads become columns.
    Transposed(i64),
    /// By coordinates, with this much padding after each row.
    Tile(i64),
    /// The same with y varying fastest.
    TransposedTile(i64),
    /// One thread in this many has a record: the one with that remainder.
    Leaders(i64, i64),
}

/// Global memory: the input, each thread's result, and then arrays.
pub struct Layout {
    pub memory: Vec<u32>,
    /// The words that may end with any value.
    pub open: Vec<Range<usize>>,
    shared_bytes: i64,
}

impl Layout {
    pub const RESULTS: i64 = INPUT_BYTES;

    pub fn new(launch: &Launch) -> Layout {
        let threads: u32 = launch.grid.iter().chain(&launch.block).product();
        let mut layout = Layout { memory: Vec::new(), open: Vec::new(), shared_bytes: 0 };
        layout.allocate_global(INPUT_BYTES + 4 * i64::from(threads));
        layout
    }

    /// Leaves a gap, where a stray store shows.
    pub fn allocate_global(&mut self, bytes: i64) -> i64 {
        let start = self.memory.len() as u32;
        self.memory.extend((start..start + aligned(bytes + 16) as u32 / 4).map(noise));
        4 * i64::from(start)
    }

    pub fn allocate_shared(&mut self, bytes: i64) -> Option<i64> {
        let (start, end) = (self.shared_bytes, self.shared_bytes + aligned(bytes));
        super::require(end <= MAX_SHARED_BYTES)?;
        self.shared_bytes = end;
        Some(start)
    }
}

fn aligned(bytes: i64) -> i64 {
    (bytes + 15) / 16 * 16
}

impl Array {
    fn whole(space: Space, base: &str, bytes: i64, record_bytes: i64, rule: Rule) -> Array {
        let records = bytes / record_bytes;
        Array { space, base: base.into(), offset: 0, block_bytes: 0, records, record_bytes, rule }
    }

    pub fn is_same(&self, other: &Array) -> bool {
        (self.space, self.offset) == (other.space, other.offset)
    }
}

impl Generator {
    fn record_bytes(&mut self) -> i64 {
        self.pick(&[4, 4, 4, 4, 4, 8, 8, 16, 16, 1, 2, 3, 6, 12, 20, 32])
    }

    pub(super) fn input(&mut self) -> Array {
        Array::whole(Space::Global, "%memory", INPUT_BYTES, self.record_bytes(), Rule::ReadOnly)
    }

    pub(super) fn private_array(&mut self) -> Array {
        let is_lent = self.scope.function.is_some() && self.chance(60);
        let (space, base) =
            if is_lent { (Space::Generic, "%pointer") } else { (Space::Local, "own") };
        Array::whole(space, base, LOCAL_BYTES, self.pick(&[1, 2, 4, 4, 8, 16]), Rule::Private)
    }

    /// In shared memory if that is wanted and has room, and otherwise a global one for each block.
    pub(super) fn new_array(
        &mut self,
        shared: bool,
        records: i64,
        record_bytes: i64,
        rule: Rule,
    ) -> Array {
        let bytes = aligned(records * record_bytes);
        let (space, base, offset, block_bytes) =
            match shared.then(|| self.layout.allocate_shared(bytes)) {
                Some(Some(offset)) => (Space::Shared, "tile", offset, 0),
                _ => (
                    Space::Global,
                    "%memory",
                    self.layout.allocate_global(bytes * self.blocks()),
                    bytes,
                ),
            };
        Array { space, base: base.into(), offset, block_bytes, records, record_bytes, rule }
    }

    /// Mostly one that exists, unless none that may be written here is wanted.
    pub(super) fn existing_array(&mut self, is_wanted: fn(&Rule) -> bool) -> Option<Array> {
        let is_frozen =
            |array: &Array| self.scope.frozen.as_ref().is_some_and(|it| it.is_same(array));
        let found = self.arrays.iter().filter(|array| is_wanted(&array.rule) && !is_frozen(array));
        let found: Vec<Array> = found.cloned().collect();
        let reuses = !found.is_empty() && (self.arrays.len() >= MAX_ARRAYS || self.chance(65));
        reuses.then(|| self.pick(&found))
    }

    pub(super) fn owned_array(&mut self, percent_shared: u32) -> Array {
        if let Some(array) = self.existing_array(|rule| matches!(rule, Rule::Owned { .. })) {
            return array;
        }
        let (pattern, planes) = (self.pattern(), self.pick(&[1, 1, 1, 2, 3]));
        let (shared, record_bytes) = (self.chance(percent_shared), self.record_bytes());
        let records = self.span(pattern) * planes;
        let array = self.new_array(shared, records, record_bytes, Rule::Owned { pattern, planes });
        self.arrays.push(array.clone());
        array
    }

    fn pattern(&mut self) -> Pattern {
        let (row, padding) =
            (self.pick(&[2, 3, 4, 8, 8, 16, 16, 24, 32]), self.pick(&[0, 1, 1, 2, 8]));
        match self.between(0..=13) {
            0..=2 => Pattern::Strided(1),
            3 => Pattern::Strided(self.pick(&[2, 3, 4, 9])),
            4 => Pattern::Reversed,
            5 => Pattern::Xor(self.pick(&[1, 3, 8, 16, 21, 31, 32])),
            6 => Pattern::Rotated,
            7 => Pattern::Shifted,
            8 => Pattern::Padded(row, padding),
            9 => Pattern::Transposed(row),
            10 | 11 => Pattern::Tile(padding),
            12 => Pattern::TransposedTile(padding),
            _ => {
                let group = self.pick(&[2, 8, 32, 32, self.threads(), self.threads()]);
                Pattern::Leaders(group, self.pick(&[0, 0, group / 2, group - 1]))
            }
        }
    }

    /// The pattern's numbers are below this.
    fn span(&self, pattern: Pattern) -> i64 {
        let (threads, [width, height, depth]) = (self.threads(), self.launch.block.map(i64::from));
        let rows = |row| (threads + row - 1) / row;
        match pattern {
            Pattern::Strided(stride) => threads * stride,
            Pattern::Reversed | Pattern::Rotated => threads,
            Pattern::Xor(_) => rows(64) * 64,
            Pattern::Shifted => threads + MAX_ARGUMENT,
            Pattern::Padded(row, padding) => rows(row) * (row + padding),
            Pattern::Transposed(row) => rows(row) * row,
            Pattern::Tile(padding) => (width + padding) * height * depth,
            Pattern::TransposedTile(padding) => (height + padding) * width * depth,
            Pattern::Leaders(group, _) => rows(group),
        }
    }

    fn follow(&mut self, pattern: Pattern, guards: &mut Vec<String>) -> Index {
        let (thread, threads, constant) = (self.thread(), self.threads(), Index::constant);
        let split = |g: &mut Self, row| {
            (g.divide(&thread, &constant(row)), g.remainder(&thread, &constant(row)))
        };
        let shifted = |g: &mut Self| g.add(&thread, &Index::new("%a0", 1, MAX_ARGUMENT));
        let tile = |g: &mut Self, [fast, slow]: [usize; 2], padding| {
            let sizes = g.launch.block.map(i64::from);
            let mut row = g.coordinate(slow);
            if sizes[2] > 1 {
                row = g.combine(&g.coordinate(2), sizes[slow], &row);
            }
            g.combine(&row, sizes[fast] + padding, &g.coordinate(fast))
        };
        match pattern {
            Pattern::Strided(1) => thread,
            Pattern::Strided(stride) => self.multiply(&thread, &constant(stride)),
            Pattern::Reversed => self.subtract(&constant(threads - 1), &thread),
            Pattern::Xor(bits) => self.bitwise("xor", &thread, &constant(bits)),
            Pattern::Shifted => shifted(self),
            Pattern::Rotated => {
                let shifted = shifted(self);
                self.remainder(&shifted, &constant(threads))
            }
            Pattern::Padded(length, padding) => {
                let (row, column) = split(self, length);
                self.combine(&row, length + padding, &column)
            }
            Pattern::Transposed(length) => {
                let (row, column) = split(self, length);
                self.combine(&column, row.high + 1, &row)
            }
            Pattern::Tile(padding) => tile(self, [0, 1], padding),
            Pattern::TransposedTile(padding) => tile(self, [1, 0], padding),
            Pattern::Leaders(group, leader) => {
                let (number, place) = split(self, group);
                guards.push(compute!(self, Flag, "setp.eq.u32 _, {place}, {leader}"));
                if group == threads { constant(0) } else { number }
            }
        }
    }

    /// The number of a record that the thread may access, provided that the guards hold.
    pub(super) fn record(&mut self, array: &Array, guards: &mut Vec<String>) -> Index {
        let level = if self.chance(80) { Level::Thread } else { self.level_up_to(Level::Thread) };
        match array.rule {
            Rule::Owned { pattern, planes: 1 } => self.follow(pattern, guards),
            Rule::Owned { pattern, planes } => {
                let level = self.level_up_to(Level::Thread);
                let (plane, within) =
                    (self.index_below(level, planes), self.follow(pattern, guards));
                self.combine(&plane, self.span(pattern), &within)
            }
            Rule::Private if self.chance(50) => {
                Index::constant(self.between(0..=array.records - 1))
            }
            _ if self.chance(60) => self.index_below(level, array.records),
            _ => {
                let (index, limit) = (self.index(level), self.between(1..=2 * self.threads()));
                let limit = if self.chance(50) { limit.min(array.records) } else { array.records };
                if !index.is_below(limit) {
                    guards.push(compute!(self, Flag, "setp.lt.u32 _, {index}, {limit}"));
                }
                index
            }
        }
    }

    /// A 64-bit register with the address of the array's base, for this block.
    pub(super) fn wide_base(&mut self, array: &Array) -> String {
        let base = &array.base;
        match array.block_bytes {
            0 if base.starts_with('%') => base.clone(),
            0 => compute!(self, Long, "mov.u64 _, {base}"),
            bytes => compute!(self, Long, "mad.wide.u32 _, %block, {bytes}, {base}"),
        }
    }

    /// Gives the declaration, and the code that fills it.
    pub(super) fn declare_shared_memory(&mut self) -> (String, String) {
        let (bytes, threads) = (self.layout.shared_bytes, self.threads());
        let declaration = match bytes {
            0 => String::new(),
            _ if self.chance(70) => format!(".shared .align 16 .b8 tile[{bytes}];\n"),
            _ => {
                self.launch.shared_bytes = bytes as u32;
                ".extern .shared .align 16 .b8 tile[];\n".into()
            }
        };
        let mut setup = String::from("  shl.b32 %r0, %thread, 4;\nFILL:\n");
        setup += &format!(
            "  {{ .reg .b64 %from, %low, %high; .reg .b32 %to;
    setp.ge.u32 %p0, %r0, {bytes}; @%p0 bra FULL;
    cvt.u64.u32 %from, %r0; add.s64 %from, %from, %memory; mov.u32 %to, tile; add.s32 %to, %to, %r0;
    ld.global.v2.b64 {{%low, %high}}, [%from]; st.shared.v2.b64 [%to], {{%low, %high}}; }}\n"
        );
        if bytes > 16 * threads {
            setup += &format!("  add.s32 %r0, %r0, {}; bra FILL;\n", 16 * threads);
        }
        (declaration, setup + "FULL:\n  bar.sync 0;\n")
    }
}
