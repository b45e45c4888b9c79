//! A factor's way into shared memory. Each panel waits in registers while the one before it is
//! multiplied, which hides the latency of its loads.

use anywarp_base::{Element, MatrixInside};
use anywarp_builder::{Bool, Int, Number, Pointer, Var, either, for_range, thread_index, when};

use super::panel::{Layout, Panel};
use super::{RUN_BYTES, THREADS, UNROLLING};
use crate::operands::Order;

/// Each method takes the number of terms before a panel.
pub trait Source {
    /// Starts to load the panel.
    fn fetch(&self, done: Int);

    /// Puts it in shared memory, with zeros after the last term. Lines that do not exist get anything.
    fn fill(&self, panel: Panel, done: Int);
}

/// A tile's lines of A or B.
pub struct Factor {
    pub layout: Layout,
    pub order: Order,
    /// With its lines as rows.
    pub matrix: MatrixInside,
    pub start: Pointer,
    /// How many of the lines exist.
    pub lines: Int,
    pub depth: Int,
}

impl Factor {
    /// For a panel that has few elements for each thread. Any strides are as good as others.
    pub fn by_elements(self) -> Box<dyn Source> {
        assert_eq!(self.turns() * THREADS, self.layout.lines * self.layout.depth);
        let held =
            (0..self.turns()).map(|_| Var::new(Number::zero(self.start.element()))).collect();
        Box::new(Elements { factor: self, held })
    }

    /// For a panel of the factor's own type. Only whole and aligned ones are fetched ahead.
    pub fn by_runs(self) -> Box<dyn Source> {
        let Factor { layout, order, matrix, start, lines, .. } = self;
        let length = layout.run();
        let (inner, outer) = order.inner_first(matrix.row_stride, matrix.column_stride);
        let places = start.address() | (outer * start.element().bytes());
        let is_aligned = inner.eq(1) & (places & (RUN_BYTES - 1)).eq(0);
        // A run across lines must not end beyond the last.
        let (last, is_aligned) = match order {
            Order::Lines => (lines - length, is_aligned & (lines & (length - 1)).eq(0)),
            Order::Depth => (lines - 1, is_aligned),
        };
        let run = |turn: u32| {
            let (line, term) = layout.place_of_run(order, thread_index() + turn * THREADS);
            let from = start.at(matrix.offset(line.min(last), term));
            Run { line, term, from, words: Var::new([Number::zero(Element::I32); 4]) }
        };
        let runs = (0..layout.lines * layout.depth / length / THREADS).map(run).collect();
        Box::new(Runs { factor: self, is_aligned, runs })
    }

    /// How many single elements a thread moves together.
    fn turns(&self) -> u32 {
        UNROLLING.min(self.layout.lines * self.layout.depth / THREADS)
    }

    /// The lines and the terms from the first of them to each.
    fn distances(&self) -> impl Iterator<Item = (u32, u32)> {
        let (inner, _) = self.order.inner_first(self.layout.lines, self.layout.depth);
        (0..self.turns()).map(move |turn| self.order.inner_first(0, turn * THREADS / inner))
    }

    /// Those that start with the element of this number.
    fn load(&self, first: Int, done: Int) -> Vec<Number> {
        let (line, term) = self.layout.place(self.order, first);
        let terms = (self.depth - done).max(0).min(self.layout.depth).narrow();
        let from = self.start.at(self.matrix.offset(line, term)).at(self.matrix.offset(0, done));
        let load = |(down, along)| {
            let exists = (line + down).lt(self.lines) & (term + along).lt(terms);
            from.at(self.matrix.offset(down, along)).load_if(exists)
        };
        self.distances().map(load).collect()
    }

    fn store(&self, panel: Panel, first: Int, numbers: Vec<Number>) {
        let place = self.layout.place(self.order, first);
        for ((down, along), number) in self.distances().zip(numbers) {
            panel.at_plus(place, down, along).store(self.prepare(number));
        }
    }

    fn prepare(&self, number: Number) -> Number {
        if !self.layout.rounds_to_tf32 {
            return number.conj_if(self.matrix.conjugate);
        }
        // The units drop the low bits, so half of the last place that stays makes that round.
        let bits = number.is_nan().select(Int::new(i32::MAX), number.bits() + (1 << 12));
        Number::from_bits(Element::F32, bits)
    }
}

struct Elements {
    factor: Factor,
    held: Vec<Var<Number>>,
}

impl Source for Elements {
    fn fetch(&self, done: Int) {
        let loaded = self.factor.load(thread_index(), done);
        self.held.iter().zip(loaded).for_each(|(held, number)| held.set(number));
    }

    fn fill(&self, panel: Panel, _: Int) {
        self.factor.store(panel, thread_index(), self.held.iter().map(|it| it.get()).collect());
    }
}

struct Runs {
    factor: Factor,
    is_aligned: Bool,
    runs: Vec<Run>,
}

/// Neighbours that one access loads.
struct Run {
    line: Int,
    term: Int,
    /// In the first panel.
    from: Pointer,
    words: Var<[Number; 4]>,
}

impl Runs {
    fn is_fetched(&self, done: Int) -> Bool {
        self.is_aligned & (done + self.factor.layout.depth).le(self.factor.depth)
    }

    fn put(&self, panel: Panel, run: &Run) {
        let (layout, to, words) = (panel.layout, panel.at(run.line, run.term), run.words.get());
        let numbers = words.iter().flat_map(|word| Number::unpack(layout.element, word.bits()));
        let numbers = Vec::from_iter(numbers.map(|number| self.factor.prepare(number)));
        if self.factor.order != layout.order {
            numbers
                .iter()
                .zip(0..)
                .for_each(|(&it, index)| to.at(index * layout.pitch()).store(it));
        } else if layout.rounds_to_tf32 {
            to.store_run(&numbers);
        } else {
            to.cast(Element::I32).store_run(&words);
        }
    }

    fn copy_singly(&self, panel: Panel, done: Int) {
        let (factor, Layout { lines, depth, .. }) = (&self.factor, panel.layout);
        // With a constant end, Intel's compiler unrolls this and keeps every address in a register.
        let end = match factor.order {
            Order::Lines => factor.lines + lines * (depth - 1),
            Order::Depth => factor.lines * depth,
        };
        for_range(thread_index(), end, factor.turns() * THREADS, |first| {
            factor.store(panel, first, factor.load(first, done));
        });
    }
}

impl Source for Runs {
    fn fetch(&self, done: Int) {
        let Factor { order, matrix, .. } = self.factor;
        when(self.is_fetched(done), || {
            let skipped = if order == Order::Depth { done } else { matrix.offset(0, done) };
            for Run { from, words, .. } in &self.runs {
                let loaded = from.at(skipped).cast(Element::I32).load_run(4);
                words.set(std::array::from_fn(|index| loaded[index]));
            }
        });
    }

    fn fill(&self, panel: Panel, done: Int) {
        either(
            self.is_fetched(done),
            || self.runs.iter().for_each(|run| self.put(panel, run)),
            || self.copy_singly(panel, done),
        );
    }
}
