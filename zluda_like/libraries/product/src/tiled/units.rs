//! Panels multiplied by matrix units, a warp at a time.

use anywarp_builder::{Factors, Int, Number, Var, WARP_SIZE, lane, thread_index};

use super::panel::{Layout, Panel};
use super::{Column, Sums, THREADS};
use crate::operands::Order;

/// A warp's rows and columns of sums. With more, Intel's GPUs run out of registers.
const WARP_TILE: [u32; 2] = [32, 32];
const WARPS_DOWN: u32 = 4;
const WARPS_ACROSS: u32 = THREADS / WARP_SIZE / WARPS_DOWN;
/// Of each line in a panel.
const LINE_BYTES: u32 = 64;
/// The lines of a tile. One load gives two tiles by two.
const TILE: u32 = 8;

pub fn layouts(factors: Factors) -> [Layout; 2] {
    let element = factors.element();
    [0, 1].map(|side| Layout {
        element,
        lines: WARP_TILE[side] * [WARPS_DOWN, WARPS_ACROSS][side],
        depth: LINE_BYTES / element.bytes() as u32,
        // As Intel's units take them in the fewest loads. Only 16-bit tiles can be transposed.
        order: if side == 1 && element.bytes() == 2 { Order::Lines } else { Order::Depth },
        rounds_to_tf32: factors == Factors::Tf32,
    })
}

/// A lane's share of its warp's sums.
pub struct Fragments {
    factors: Factors,
    /// The warp's first row and column.
    first: [Int; 2],
    /// By 8 columns and then by 16 rows.
    sums: Vec<Vec<Var<[Number; 4]>>>,
}

impl Fragments {
    pub fn new(factors: Factors) -> Fragments {
        let (across, down) = thread_index().split(WARP_SIZE).0.split(WARPS_DOWN);
        let zeros = |_| Var::new([Number::zero(factors.element().sum()); 4]);
        let column = |_| (0..WARP_TILE[0] / (2 * TILE)).map(zeros).collect();
        let first = [down * WARP_TILE[0], across * WARP_TILE[1]];
        Fragments { factors, first, sums: (0..WARP_TILE[1] / TILE).map(column).collect() }
    }

    /// The warp's lines from a term on, 16 at a time. The tiles are in the order that products take.
    fn load(&self, side: usize, panel: Panel, term: u32) -> Vec<[Int; 4]> {
        let (tile, row) = lane().split(TILE);
        let (high, low) = tile.split(2);
        let (later_lines, later_terms) = if side == 0 { (low, high) } else { (high, low) };
        let (line, terms) =
            (self.first[side] + later_lines * TILE, later_terms * panel.layout.run());
        let is_transposed = panel.layout.order == Order::Lines;
        let own = if is_transposed { (line, terms + row) } else { (line + row, terms) };
        let starts = (0..WARP_TILE[side]).step_by(2 * TILE as usize);
        starts.map(|lines| panel.at_plus(own, lines, term).load_tiles(is_transposed)).collect()
    }
}

impl Sums for Fragments {
    fn add(&self, panels: [Panel; 2], _: Int) {
        let layout = panels[0].layout;
        for term in (0..layout.depth).step_by(2 * layout.run() as usize) {
            let [a, b] = [0, 1].map(|side| self.load(side, panels[side], term));
            for (column, &b) in self.sums.iter().zip(b.as_flattened().as_chunks().0) {
                for (sums, &a) in column.iter().zip(&a) {
                    sums.update(|sums| self.factors.multiply_add(a, b, sums));
                }
            }
        }
    }

    fn columns(&self) -> Vec<Column> {
        let (row, pair) = lane().split(4);
        let mut columns = Vec::new();
        for (sums, tile) in self.sums.iter().zip(0u32..) {
            for member in 0..2 {
                let own =
                    sums.iter().flat_map(|it| [0, 2].map(|half| vec![it.get()[half + member]]));
                let rows = (0u32..).map(|tile| self.first[0] + row + tile * TILE);
                let column = self.first[1] + pair * 2 + tile * TILE + member;
                columns.push(Column {
                    column,
                    runs: own.zip(rows).map(|(it, row)| (row, it)).collect(),
                });
            }
        }
        columns
    }
}
