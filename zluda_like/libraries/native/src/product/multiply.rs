//! Covers a block of A times a block of B with kernels.
#![expect(unsafe_op_in_unsafe_fn, reason = "every access is to the blocks that the caller names")]

use super::factors::{Block, Columns, Panels};
use super::plan::Plan;
use crate::kernels::{COLUMNS, DOT_ROWS, Dots, Loop, Outer, Sliver, Target};

/// With factors of such exponent fields, every sum of `bf16` products is a multiple of the least
/// normal number.
const SAFE_EXPONENTS: u16 = 2 * (127 + 7) - 126;
/// How much of A is multiplied by all the columns before the next, which is asked for meanwhile.
const DOT_BYTES: usize = 8 << 10;

/// Kernels of one size, side by side: where the first begins, their size, and their number.
#[derive(Clone, Copy)]
struct Run {
    first: usize,
    size: usize,
    count: usize,
}

/// Cuts columns into slivers of at most `most`, which is [`COLUMNS`] or a power of two.
///
/// A narrow one at the end would mostly wait for its
/// few sums, so the last two share what is left. Each begins at an even column.
#[inline(always)]
fn slivers(columns: usize, most: usize) -> impl Iterator<Item = Run> {
    let whole = if most == COLUMNS { columns / COLUMNS } else { columns >> most.trailing_zeros() };
    let rest = columns - whole * most;
    let lent = if most == COLUMNS && whole > 0 && matches!(rest, 1 | 2) { 1 } else { 0 };
    let (first, lent_size) = ((whole - lent) * most, lent * (most - 2));
    let rest = columns - first - lent_size;
    let twice = usize::from(rest == lent_size);
    [
        Run { first: 0, size: most, count: whole - lent },
        Run { first, size: lent_size, count: lent << twice },
        Run { first: first + lent_size, size: rest, count: usize::from(rest > 0) * (1 - twice) },
    ]
    .into_iter()
    .filter(|run| run.count > 0)
}

impl Plan {
    /// Several `batches` are only for an A of one panel or less.
    #[inline(always)]
    pub unsafe fn outer_products(
        &self,
        a: &Panels,
        b: &Columns,
        depth: usize,
        target: &Target,
        batches: &Loop,
    ) {
        let kernels = self.kernels;
        let might_flush = a.least.min(b.least) == 0 || a.least + b.least < SAFE_EXPONENTS;
        let table = if might_flush { kernels.careful } else { a.kernels };
        let (lanes, panel) = (kernels.lanes(), kernels.panel);
        let mut job = Outer {
            depth: self.words(depth),
            a: a.start,
            a_stride: a.stride,
            last_rows: lanes,
            b: b.first,
            target: *target,
            loops: [Loop::ONCE; 2],
        };
        let mut done = 0;
        while done * lanes < a.rows {
            let left = a.rows - done * lanes;
            let (mut vectors, mut count) = (panel, left >> (lanes * panel).trailing_zeros());
            if count == 0 {
                // The last vector of a whole panel has no mask.
                vectors = (left + lanes - 1) >> lanes.trailing_zeros();
                vectors = if vectors == panel { panel / 2 } else { vectors };
                vectors = if table[vectors - 1].is_empty() { 1 } else { vectors };
                (count, job.last_rows) = (1, lanes.min(left - (vectors - 1) * lanes));
            }
            let of_height = table[vectors - 1];
            let (panels, in_panel) = (done >> panel.trailing_zeros(), done & (panel - 1));
            job.a = a
                .start
                .offset(panels as isize * a.panel_stride + in_panel as isize * a.vector_stride);
            let (top, height) =
                ((done * kernels.vector) as isize, (panel * kernels.vector) as isize);
            let down = Loop { count, a: a.panel_stride, b: 0, c: height, d: height };
            for run in slivers(b.count, of_height.len()) {
                let [first, size] = [run.first as isize, run.size as isize];
                job.b.start = b.first.start.offset(b.first.offset(run.first));
                job.target.c = target.c.wrapping_offset(top + first * target.c_stride);
                job.target.d = target.d.offset(top + first * target.d_stride);
                let (c, d) = (size * target.c_stride, size * target.d_stride);
                let across = Loop { count: run.count, a: 0, b: b.first.offset(run.size), c, d };
                job.loops = if count == 1 { [*batches, across] } else { [across, down] };
                of_height[run.size - 1](&job);
            }
            done += vectors * count;
        }
    }

    /// The target is the sums, which it sets or adds to.
    pub unsafe fn dots(&self, a: &Block, b: &Columns, target: &Target) {
        let (kernels, depth) = (self.kernels, a.depth * self.spread.depth);
        let (most, row_bytes) = (kernels.dots.len(), depth * kernels.element);
        let runs = || slivers(b.count, most);
        let passes: usize = runs().map(|run| run.count).sum();
        let near_rows = (DOT_BYTES >> row_bytes.ilog2()).max(DOT_ROWS);
        let together = if passes == 1 { a.lines } else { near_rows };
        let step_bytes = kernels.lanes() * kernels.depth * kernels.element;
        let (share, step) = ((row_bytes / passes) as isize, step_bytes.div_ceil(passes) as isize);
        for top in (0..a.lines).step_by(together) {
            // The processor follows long rows better by itself.
            let is_followed = passes == 1 && row_bytes >= DOT_BYTES / 2 && kernels.is_plain();
            let mut ahead = if is_followed { 0 } else { near_rows as isize * self.a.across };
            for run in runs() {
                for first in (0..run.count).map(|it| run.first + it * run.size) {
                    let sums = target.d.offset(first as isize * target.d_stride);
                    kernels.dots[run.size - 1](&Dots {
                        rows: together.min(a.lines - top),
                        depth,
                        a: a.start.offset(top as isize * self.a.across),
                        a_stride: self.a.across,
                        b: Sliver { start: b.first.start.offset(b.first.offset(first)), ..b.first },
                        sums: sums.add(top * kernels.word),
                        sums_stride: target.d_stride,
                        adds: target.beta.is_some(),
                        ahead: (ahead, step),
                    });
                    ahead += share;
                }
            }
        }
    }
}
