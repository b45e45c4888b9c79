//! Panels multiplied by plain arithmetic. Each sum takes its terms in the order of k.

use anywarp_base::Element;
use anywarp_builder::{Int, Number, Var, WARP_SIZE, for_range, thread_index};

use super::panel::{Layout, Panel};
use super::{Column, Sums, THREADS};
use crate::operands::Order;

/// The threads along each side of the tile.
const SIDE: u32 = THREADS.isqrt();
/// A warp's threads along the rows. One access of theirs then touches each bank once.
const WARP_ROWS: u32 = 8;
/// Of a panel: what its threads have registers for.
const PANEL_BYTES: u32 = 4096;
const LEAST_DEPTH: u32 = 8;

pub fn layout(sum: Element, side: u32) -> Layout {
    let lines = SIDE * side;
    let depth = (PANEL_BYTES / lines / sum.bytes() as u32).max(LEAST_DEPTH);
    Layout { element: sum, lines, depth, order: Order::Lines, rounds_to_tf32: false }
}

/// A thread's sums. Its lines of each factor come in runs, between which lie the other threads'.
pub struct Square {
    layout: Layout,
    /// Its first row and column.
    first: [Int; 2],
    /// By column and then by row.
    sums: Vec<Vec<Var<Number>>>,
}

impl Square {
    pub fn new(sum: Element, side: u32) -> Square {
        let layout = layout(sum, side);
        // A lane's number is never made, so that Intel's compiler may pick a narrower sub-group.
        let (rest, row) = thread_index().split(WARP_ROWS);
        let (warp, column) = rest.split(WARP_SIZE / WARP_ROWS);
        let (across, down) = warp.split(SIDE / WARP_ROWS);
        let first = [down * WARP_ROWS + row, across * (WARP_SIZE / WARP_ROWS) + column];
        let column = |_| (0..side).map(|_| Var::new(Number::zero(sum))).collect();
        Square {
            layout,
            first: first.map(|it| it * layout.run()),
            sums: (0..side).map(column).collect(),
        }
    }

    /// The term's number comes as a computed part and a constant one.
    fn add_term(&self, panels: [Panel; 2], computed: Int, constant: u32) {
        let length = self.layout.run() as usize;
        let [a, b] = [0, 1].map(|side| {
            let start = |run| panels[side].at_plus((self.first[side], computed), run, constant);
            Vec::from_iter(self.runs().flat_map(|run| start(run).load_run(length)))
        });
        for (column, &y) in self.sums.iter().zip(&b) {
            column.iter().zip(&a).for_each(|(sum, x)| sum.update(|sum| x.mul_add(y, sum)));
        }
    }

    /// How far each run starts after the first.
    fn runs(&self) -> impl Iterator<Item = u32> {
        (0..self.layout.lines).step_by((SIDE * self.layout.run()) as usize)
    }
}

impl Sums for Square {
    fn add(&self, panels: [Panel; 2], terms: Int) {
        // Where doubles are emulated, a whole step of these would take minutes to compile.
        match self.layout.element {
            Element::C64 => for_range(0, terms, 1, |term| self.add_term(panels, term, 0)),
            _ => (0..self.layout.depth).for_each(|term| self.add_term(panels, Int::new(0), term)),
        }
    }

    fn columns(&self) -> Vec<Column> {
        let length = self.layout.run();
        let places = self.runs().flat_map(|run| run..run + length);
        let column = |(sums, place): (&Vec<Var<Number>>, u32)| {
            let runs =
                sums.chunks(length as usize).map(|run| run.iter().map(|it| it.get()).collect());
            let rows = self.runs().map(|run| self.first[0] + run);
            Column { column: self.first[1] + place, runs: rows.zip(runs).collect() }
        };
        self.sums.iter().zip(places).map(column).collect()
    }
}
