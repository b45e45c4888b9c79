//! One factor's way into shared memory. A panel is some of its lines, which are rows of A or
//! columns of B, over one step along k.

use anywarp_base::{Element, MatrixInside};
use anywarp_builder::{
    Bool, Int, IntoInt, Number, Pointer, Var, either, for_range, thread_index, when,
};

use super::{RUN_BYTES, THREADS, UNROLLING};
use crate::operands::Order;

/// How a panel lies in shared memory.
#[derive(Clone, Copy)]
pub struct Layout {
    pub element: Element,
    pub lines: u32,
    pub depth: u32,
    pub order: Order,
    pub rounds_to_tf32: bool,
}

#[derive(Clone, Copy)]
pub struct Panel {
    pub layout: Layout,
    start: Pointer,
}

impl Layout {
    /// The elements of one access.
    pub fn run(&self) -> u32 {
        RUN_BYTES / self.element.bytes() as u32
    }

    fn pitch(&self) -> u32 {
        self.order.inner_first(self.lines, self.depth).0 + self.run()
    }

    pub fn bytes(&self) -> u32 {
        self.order.inner_first(self.lines, self.depth).1
            * self.pitch()
            * self.element.bytes() as u32
    }

    pub fn at(self, start: Pointer) -> Panel {
        Panel { layout: self, start: start.cast(self.element) }
    }

    /// The line and the term of the element with this number, counting in an order.
    fn place(&self, order: Order, number: Int) -> (Int, Int) {
        let (outer, inner) = number.split(order.inner_first(self.lines, self.depth).0);
        order.inner_first(inner, outer)
    }

    /// Likewise for a run. Where runs are transposed, only two threads in a row take neighbours:
    /// enough to read whole sectors, while more would meet in the banks of shared memory.
    fn place_of_run(&self, order: Order, number: Int) -> (Int, Int) {
        if order == self.order {
            return self.place(order, number * self.run());
        }
        let (rest, second) = number.split(2);
        let (pair, outer) = rest.split(order.inner_first(self.lines, self.depth).1);
        order.inner_first((pair * 2 + second) * self.run(), outer)
    }
}

impl Panel {
    pub fn at(&self, line: impl IntoInt, term: impl IntoInt) -> Pointer {
        let (inner, outer) = self.layout.order.inner_first(line.into_int(), term.into_int());
        self.start.at(outer * self.layout.pitch() + inner)
    }

    /// The same, with a constant part that costs no instruction.
    pub fn at_plus(&self, (line, term): (Int, Int), lines: u32, terms: u32) -> Pointer {
        let (inner, outer) = self.layout.order.inner_first(lines, terms);
        self.at(line, term).at(outer * self.layout.pitch() + inner)
    }
}

/// A tile's lines of a factor. Where they allow it, whole panels are fetched in runs, a step ahead.
pub struct Source {
    layout: Layout,
    order: Order,
    /// With its lines as rows.
    matrix: MatrixInside,
    start: Pointer,
    /// How many of the tile's lines exist.
    lines: Int,
    depth: Int,
    has_runs: Bool,
    /// Whether one access loads a run.
    is_aligned: Bool,
    runs: Vec<Run>,
}

/// A thread's part of each panel.
struct Run {
    line: Int,
    term: Int,
    /// In the first panel.
    from: Pointer,
    /// Narrow elements stay packed in words.
    held: Vec<Var<Number>>,
}

impl Run {
    fn carrier(&self) -> Element {
        self.held[0].get().element()
    }

    fn load(&self, skipped: Int) {
        let loaded = self.from.at(skipped).cast(self.carrier()).load_run(self.held.len());
        self.held.iter().zip(loaded).for_each(|(held, loaded)| held.set(loaded));
    }
}

impl Source {
    pub fn new(
        layout: Layout,
        order: Order,
        matrix: MatrixInside,
        start: Pointer,
        lines: Int,
        depth: Int,
    ) -> Source {
        let (element, length) = (start.element(), layout.run());
        let (lines, bytes) = (lines.min(layout.lines).narrow(), length * element.bytes() as u32);
        let (inner, outer) = order.inner_first(matrix.row_stride, matrix.column_stride);
        let is_aligned = ((start.address() | (outer * element.bytes())) & (bytes - 1)).eq(0);
        // A run across lines must not end beyond the last.
        let (last, is_aligned) = match order {
            Order::Lines => {
                ((lines - 1) & -(length as i32), is_aligned & (lines & (length - 1)).eq(0))
            }
            Order::Depth => (lines - 1, is_aligned),
        };
        let is_packed = element.bytes() < 4;
        let (carrier, has_runs) = match is_packed {
            true => (Element::I32, inner.eq(1) & is_aligned),
            false => (element, inner.eq(1)),
        };
        let run = |turn: u32| {
            let (line, term) = layout.place_of_run(order, thread_index() + turn * THREADS);
            // Lines that do not exist repeat others, and their sums are never stored.
            let from = start.at(matrix.offset(line.min(last), term));
            let held =
                (0..bytes as usize / carrier.bytes()).map(|_| Var::new(Number::zero(carrier)));
            Run { line, term, from, held: held.collect() }
        };
        let runs = (0..layout.lines * layout.depth / length / THREADS).map(run).collect();
        Source { layout, order, matrix, start, lines, depth, has_runs, is_aligned, runs }
    }

    fn goes_in_runs(&self, done: Int) -> Bool {
        self.has_runs & (done + self.layout.depth).le(self.depth)
    }

    /// Starts to load the panel after this many terms.
    pub fn fetch(&self, done: Int) {
        when(self.goes_in_runs(done), || {
            let skipped =
                if self.order == Order::Depth { done } else { self.matrix.offset(0, done) };
            let whole = || self.runs.iter().for_each(|run| run.load(skipped));
            let singly = || self.runs.iter().for_each(|run| self.load_singly(run, skipped));
            match self.runs[0].carrier() == self.start.element() {
                true => either(self.is_aligned, whole, singly),
                false => whole(),
            }
        });
    }

    fn load_singly(&self, run: &Run, skipped: Int) {
        for (held, index) in run.held.iter().zip(0u32..) {
            let exists = (run.line + index).lt(self.lines) | (self.order == Order::Depth);
            when(exists, || held.set(run.from.at(skipped).at(index).load()));
        }
    }

    /// Puts it in shared memory, with zeros after the last term.
    pub fn fill(&self, panel: Panel, done: Int) {
        either(
            self.goes_in_runs(done),
            || self.runs.iter().for_each(|run| self.put(panel, run)),
            || self.copy_singly(panel, done),
        );
    }

    fn put(&self, panel: Panel, run: &Run) {
        let (element, to) = (self.start.element(), panel.at(run.line, run.term));
        let held = Vec::from_iter(run.held.iter().map(|it| it.get()));
        let (is_packed, is_straight) = (run.carrier() != element, self.order == self.layout.order);
        if is_packed && is_straight && element == self.layout.element {
            return to.cast(Element::I32).store_run(&held);
        }
        let unpack =
            |it: Number| if is_packed { Number::unpack(element, it.bits()) } else { vec![it] };
        let numbers = Vec::from_iter(held.into_iter().flat_map(unpack).map(|it| self.prepare(it)));
        if is_straight {
            return to.store_run(&numbers);
        }
        for (number, index) in numbers.into_iter().zip(0..) {
            to.at(index * self.layout.pitch()).store(number);
        }
    }

    fn copy_singly(&self, panel: Panel, done: Int) {
        let Layout { lines, depth, .. } = self.layout;
        let turns = UNROLLING.min(lines * depth / THREADS);
        let (inner, _) = self.order.inner_first(lines, depth);
        let terms = (self.depth - done).max(0).min(depth).narrow();
        // With a constant end, Intel's compiler unrolls this and keeps every address in a register.
        let end = match self.order {
            Order::Lines => self.lines + lines * (depth - 1),
            Order::Depth => self.lines * depth,
        };
        for_range(thread_index(), end, turns * THREADS, |first| {
            let (line, term) = self.layout.place(self.order, first);
            let from = self.start.at(self.matrix.offset(line, done + term));
            let load = |turn: u32| {
                let (down, along) = self.order.inner_first(0, turn * THREADS / inner);
                let exists = (line + down).lt(self.lines) & (term + along).lt(terms);
                let number = from.at(self.matrix.offset(down, along)).load_if(exists);
                (panel.at_plus((line, term), down, along), number)
            };
            for (to, number) in Vec::from_iter((0..turns).map(load)) {
                to.store(self.prepare(number));
            }
        });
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
