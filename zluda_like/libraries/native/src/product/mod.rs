//! A product on the CPU.
//!
//! A `plan` is made from the shape and the strides alone, and fixes the order of every sum. Tiles
//! only share out the elements of D, so their size and order cannot change a bit of it.

mod factors;
mod layout;
mod multiply;
mod plan;
mod tile;

use std::ops::Range;

use self::plan::{Method, Plan};
use self::tile::Runner;
use crate::description::Product;
use crate::isa::Isa;

/// Less work than this is not worth another thread's attention.
const LEAST_NANOSECONDS: u64 = 2_000;
/// With more work than this in each, tiles are cut further, so that a late thread holds nobody up.
const AMPLE_NANOSECONDS: u64 = 1_000_000;
const AMPLE_TILES_PER_THREAD: usize = 4;
/// The same for dot products, which lose next to nothing by a cut.
const AMPLE_DOTS_NANOSECONDS: u64 = 30_000;
/// Other work gets a thread only between tiles.
const LONGEST_NANOSECONDS: u64 = 50_000_000;

/// A product, cut into parts that may run on any threads, in any order, and any number of times.
#[derive(Clone, Copy)]
pub struct Tiles {
    plan: Plan,
    /// The rows, columns and batches of a tile, and how many tiles there are of each.
    size: [usize; 3],
    counts: [usize; 3],
}

impl Tiles {
    /// Enough tiles for this many threads. The product has [known types](Product::has_known_types).
    // Inlined, it would have the caller's crate compile all the kernels again.
    #[inline(never)]
    pub fn new(product: &Product, isa: Isa, threads: usize) -> Tiles {
        let plan = Plan::new(product, isa.available());
        let size = [plan.m, plan.n, plan.batches];
        let mut tiles = Tiles { plan, size, counts: size.map(|size| size.min(1)) };
        if tiles.count() > 0 && product.nanoseconds() >= 2 * LEAST_NANOSECONDS {
            tiles.cut(product, threads.max(1));
        }
        tiles
    }

    #[inline]
    pub fn count(&self) -> u64 {
        self.counts.iter().product::<usize>() as u64
    }

    /// # Safety
    /// All that the product describes is valid memory, and nothing else writes it meanwhile but
    /// the other tiles.
    pub unsafe fn run(&self, tiles: Range<u64>) {
        if tiles.is_empty() {
            return;
        }
        let (plan, [down, across, _]) = (&self.plan, self.counts);
        // SAFETY: the caller vouches for the scalars.
        let mut runner = unsafe { Runner::new(plan) };
        for tile in tiles.start as usize..tiles.end as usize {
            let place = match down * across {
                1 => [0, 0, tile],
                in_one => [tile % down, tile % in_one / down, tile / in_one],
            };
            let part = |axis: usize, end: usize| {
                place[axis] * self.size[axis]..end.min((place[axis] + 1) * self.size[axis])
            };
            // SAFETY: the caller vouches for the matrices, and these parts lie within them.
            unsafe { runner.run(part(0, plan.m), part(1, plan.n), part(2, plan.batches)) };
        }
    }

    fn cut(&mut self, product: &Product, threads: usize) {
        let (plan, time) = (&self.plan, product.nanoseconds());
        let ample =
            if plan.method == Method::Dots { AMPLE_DOTS_NANOSECONDS } else { AMPLE_NANOSECONDS };
        let shares = |each: u64| (time / each) as usize / threads;
        let per_thread =
            if threads == 1 { 1 } else { shares(ample).clamp(1, AMPLE_TILES_PER_THREAD) };
        let most = (time / LEAST_NANOSECONDS) as usize;
        let wanted = (threads * per_thread.max(shares(LONGEST_NANOSECONDS))).min(most);
        if plan.batches >= wanted * AMPLE_TILES_PER_THREAD || plan.batches.is_multiple_of(wanted) {
            self.size[2] = plan.batches.div_ceil(most);
        } else {
            self.size[2] = 1;
            self.cut_matrix(product, wanted.div_ceil(plan.batches));
        }
        let whole = [self.plan.m, self.plan.n, self.plan.batches];
        self.counts = [0, 1, 2].map(|axis| whole[axis].div_ceil(self.size[axis]));
    }

    /// Finds the grid of about `wanted` tiles that costs least.
    fn cut_matrix(&mut self, product: &Product, wanted: usize) {
        let plan = &self.plan;
        let [row_unit, column_unit] = plan.units();
        let grid = |down: usize| {
            let rows = plan.m.div_ceil(down).next_multiple_of(row_unit).min(plan.m);
            let across = (wanted / plan.m.div_ceil(rows)).max(1);
            [rows, plan.n.div_ceil(across).next_multiple_of(column_unit).min(plan.n)]
        };
        let grids = (1..=wanted.min(plan.m.div_ceil(row_unit))).map(grid);
        let cost = |&[rows, columns]: &[usize; 2]| product.cost(rows as u64, columns as u64) as u64;
        if let Some(best) = grids.min_by_key(cost) {
            self.size[..2].copy_from_slice(&best);
        }
    }
}

impl Product {
    /// Does all of it on this thread.
    ///
    /// # Safety
    /// All that it describes is valid memory, and nothing else writes it meanwhile.
    pub unsafe fn run_here(&self, isa: Isa) {
        let plan = Plan::new(self, isa.available());
        if plan.m > 0 && plan.n > 0 && plan.batches > 0 {
            // SAFETY: the caller's promise.
            unsafe { Runner::new(&plan).run(0..plan.m, 0..plan.n, 0..plan.batches) }
        }
    }
}
