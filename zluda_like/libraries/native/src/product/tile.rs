//! Does one tile: for each block of k, a block of A times the columns of B, a few dozen at a time.
#![expect(unsafe_op_in_unsafe_fn, reason = "every access is to the tile that the caller names")]

use std::ops::Range;
use std::ptr::null_mut;

use num_complex::Complex;

use super::factors::{Block, compact, padded};
use super::layout::Lay;
use super::plan::{Method, NEAR_BYTES, Plan};
use crate::description::Scalar;
use crate::kernels::{Finish, Loop, Parts, Target, copy_strided};
use crate::scratch::Scratch;

/// How many columns are packed together.
const CHUNK: usize = 48;
/// How many rows of them pass through scratch memory together, where D's are not contiguous.
const STRETCH: usize = 256;
/// So many rows and columns always fit in scratch memory.
const SMALL: [usize; 2] = [64, 256];

pub struct Runner<'p> {
    plan: &'p Plan,
    alpha: Complex<f64>,
    beta: Complex<f64>,
    scratch: Scratch,
}

/// A part of the product that fits in scratch memory.
struct Piece {
    rows: usize,
    columns: usize,
    a: *mut u8,
    b: *mut u8,
    c: *mut u8,
    d: *mut u8,
    /// Small products go through each step together, since a step's start costs as much as one.
    batches: Loop,
}

impl<'p> Runner<'p> {
    #[inline(always)]
    pub unsafe fn new(plan: &'p Plan) -> Runner<'p> {
        let value_of = |scalar: Scalar| {
            let (real, imaginary) = scalar.read();
            Complex::new(real, imaginary)
        };
        let alpha = if plan.k == 0 { Complex::ZERO } else { value_of(plan.alpha) };
        Runner { plan, alpha, beta: value_of(plan.beta), scratch: Scratch::default() }
    }

    #[inline(always)]
    pub unsafe fn run(&mut self, rows: Range<usize>, columns: Range<usize>, batches: Range<usize>) {
        if rows.len() <= SMALL[0] && columns.len() <= SMALL[1] && batches.len() == 1 {
            return self.run_piece(&self.piece(&rows, &columns, batches.start));
        }
        self.run_pieces(rows, columns, batches);
    }

    unsafe fn run_pieces(
        &mut self,
        rows: Range<usize>,
        columns: Range<usize>,
        mut batches: Range<usize>,
    ) {
        let [most_rows, most_columns] = self.plan.largest_block(rows.len());
        if rows.len() <= most_rows && columns.len() <= most_columns {
            let most = self.most_together(rows.len(), columns.len());
            while !batches.is_empty() {
                let mut piece = self.piece(&rows, &columns, batches.start);
                if most.min(batches.len()) > 1 {
                    piece.batches = self.evenly_spaced(batches.start, most.min(batches.len()));
                }
                self.run_piece(&piece);
                batches.start += piece.batches.count;
            }
        }
        let cut = |all: &Range<usize>, most: usize| {
            let end = all.end;
            all.clone().step_by(most).map(move |first| first..first + most.min(end - first))
        };
        for batch in batches {
            for columns in cut(&columns, most_columns) {
                for rows in cut(&rows, most_rows) {
                    self.run_piece(&self.piece(&rows, &columns, batch));
                }
            }
        }
    }

    /// How many products of this size may be one piece.
    fn most_together(&self, rows: usize, columns: usize) -> usize {
        let (plan, kernels) = (self.plan, self.plan.kernels);
        let (rows, columns) =
            (rows * plan.spread.rows, columns * plan.spread.columns + plan.excess_columns());
        let is_simple = plan.method != Method::Dots
            && plan.spread.depth == 1
            && plan.a.lay != Lay::Scattered
            && plan.b.lay != Lay::Scattered
            && self.is_contiguous();
        let is_one_step = rows <= kernels.lanes() * kernels.panel
            && columns <= CHUNK
            && plan.k == plan.block_depth;
        if !is_simple || !is_one_step || self.alpha == Complex::ZERO {
            return 1;
        }
        let words = plan.words(plan.k).next_multiple_of(kernels.lanes());
        let each = (words + columns) * padded(rows * kernels.word)
            + words * padded(columns * kernels.word);
        (2 * NEAR_BYTES / each).max(1)
    }

    /// The longest run of matrices with fixed strides. Arrays of pointers mostly have them too.
    unsafe fn evenly_spaced(&self, first: usize, most: usize) -> Loop {
        let Plan { a, b, c, d, .. } = self.plan;
        let c = if self.beta == Complex::ZERO { d } else { c };
        let mut count = most;
        let [a, b, c, d] = [a, b, c, d].map(|matrix| matrix.spacing(first, &mut count));
        Loop { count, a, b, c, d }
    }

    /// Not even the pointers to what is not read are read.
    #[inline(always)]
    unsafe fn piece(&self, rows: &Range<usize>, columns: &Range<usize>, batch: usize) -> Piece {
        let Plan { a, b, c, d, .. } = self.plan;
        let (has_factors, has_c) = (self.alpha != Complex::ZERO, self.beta != Complex::ZERO);
        Piece {
            rows: rows.len(),
            columns: columns.len(),
            a: if has_factors { a.at(a.start(batch), rows.start, 0) } else { null_mut() },
            b: if has_factors { b.at(b.start(batch), columns.start, 0) } else { null_mut() },
            c: if has_c { c.at(c.start(batch), columns.start, rows.start) } else { null_mut() },
            d: d.at(d.start(batch), columns.start, rows.start),
            batches: Loop::ONCE,
        }
    }

    #[inline(always)]
    unsafe fn run_piece(&mut self, piece: &Piece) {
        if self.alpha == Complex::ZERO { self.scale(piece) } else { self.multiply(piece) }
    }

    /// How many columns to take at a time.
    #[inline(always)]
    fn chunk(&self, piece: &Piece) -> usize {
        let plan = self.plan;
        let has_tall_sums = !plan.is_direct && piece.rows * plan.kernels.word >= 512;
        match (plan.b.lay, plan.method) {
            _ if plan.is_direct && !plan.packs_b => piece.columns,
            // They are to be still in the first cache when they are finished.
            (Lay::Along, Method::Packed) if has_tall_sums && piece.batches.count == 1 => {
                CHUNK / 4 / plan.spread.columns
            }
            _ => CHUNK / plan.spread.columns,
        }
    }

    unsafe fn multiply(&mut self, piece: &Piece) {
        let (plan, batches) = (self.plan, &piece.batches);
        let chunk = self.chunk(piece);
        let mut start = 0;
        while start < plan.k {
            let depth = plan.block_depth.min(plan.k - start);
            let block = |start: *mut u8, lines, batch_stride| Block {
                start,
                lines,
                depth,
                batches: batches.count,
                batch_stride,
            };
            let a = block(plan.a.at(piece.a, 0, start), piece.rows, batches.a);
            let panels = plan.panels(&a, &mut self.scratch);
            let mut first = 0;
            while first < piece.columns {
                let excess = if first == 0 { plan.excess_columns() } else { 0 };
                let lines = (chunk - excess).min(piece.columns - first);
                let b = block(plan.b.at(piece.b, first, start), lines, batches.b);
                let b = plan.columns(&b, excess, &mut self.scratch);
                let (target, [c, d]) = self.target(piece, first, start == 0);
                match plan.method {
                    Method::Dots => plan.dots(&a, &b, &target),
                    _ => {
                        let batches = Loop {
                            count: batches.count,
                            a: panels.batch_stride,
                            b: b.batch_stride,
                            c,
                            d,
                        };
                        plan.outer_products(&panels, &b, depth, &target, &batches);
                    }
                }
                if !plan.is_direct && start + depth == plan.k {
                    let sums = target.d.offset(excess as isize * target.d_stride);
                    let excess =
                        (plan.excess_columns() > 0).then(|| self.scratch.sums().cast_const());
                    self.finish(piece, first..first + lines, (sums, [target.d_stride, d]), excess);
                }
                first += lines;
            }
            start += depth;
        }
    }

    /// Where the sums of the columns from `first` on go, and its C's and D's strides of batches.
    #[inline(always)]
    unsafe fn target(
        &mut self,
        piece: &Piece,
        first: usize,
        is_first_block: bool,
    ) -> (Target, [isize; 2]) {
        let plan = self.plan;
        let word = |value: f64| match plan.kernels.word {
            4 => u64::from((value as f32).to_bits()),
            _ => value.to_bits(),
        };
        let (d, d_stride, batch_stride, alpha) = if plan.is_direct {
            let alpha = (self.alpha.re != 1.0).then(|| word(self.alpha.re));
            (plan.d.at(piece.d, first, 0), plan.d.across, piece.batches.d, alpha)
        } else {
            let bytes = piece.rows * plan.spread.rows * plan.kernels.word;
            let stride = if plan.method == Method::Dots { padded(bytes) } else { compact(bytes) };
            // What is finished at once need not be kept.
            let kept = if plan.k > plan.block_depth { first * plan.spread.columns } else { 0 };
            let column = if first == 0 { 0 } else { plan.excess_columns() + kept };
            let all = (piece.columns * plan.spread.columns + plan.excess_columns()) * stride;
            (self.scratch.sums().add(column * stride), stride as isize, all as isize, None)
        };
        if plan.is_direct && is_first_block {
            let beta = (self.beta.re != 0.0).then(|| word(self.beta.re));
            let (c, c_stride) = (plan.c.at(piece.c, first, 0), plan.c.across);
            return (
                Target { alpha, beta, c, c_stride, d, d_stride },
                [piece.batches.c, batch_stride],
            );
        }
        let beta = (!is_first_block).then(|| if plan.factors.is_integer() { 1 } else { word(1.0) });
        (Target { alpha, beta, c: d, c_stride: d_stride, d, d_stride }, [batch_stride; 2])
    }

    /// `D = beta C`.
    #[cold]
    unsafe fn scale(&mut self, piece: &Piece) {
        let Plan { c, d, spread, kernels, .. } = self.plan;
        let is_in_place = piece.c == piece.d && (c.along, c.across) == (d.along, d.across);
        if is_in_place && self.beta == Complex::ONE {
            return;
        }
        // Adding -0 changes nothing, where adding 0 would change the sign of a zero.
        self.alpha.re = if self.beta == Complex::ZERO { 0.0 } else { -0.0 };
        let zeros = self.scratch.sums();
        zeros.write_bytes(0, piece.rows * spread.rows * kernels.word);
        for first in (0..piece.columns).step_by(CHUNK) {
            self.finish(piece, first..piece.columns.min(first + CHUNK), (zeros, [0; 2]), None);
        }
    }

    /// Whether the columns of D are, and those of C if it is read.
    #[inline(always)]
    fn is_contiguous(&self) -> bool {
        self.plan.d.lay == Lay::Along
            && (self.plan.c.lay == Lay::Along || self.beta == Complex::ZERO)
    }

    /// The sums come with their strides of columns and of batches.
    #[inline(always)]
    unsafe fn finish(
        &mut self,
        piece: &Piece,
        columns: Range<usize>,
        (sums, [sums_stride, batch_stride]): (*const u8, [isize; 2]),
        excess: Option<*const u8>,
    ) {
        let Plan { a, b, c, d, spread, .. } = self.plan;
        let job = Finish {
            rows: piece.rows,
            columns: columns.len(),
            sums,
            sums_stride,
            excess,
            parts: match spread.rows {
                1 => Parts::Planes,
                _ => Parts::Crossed { conjugate_a: a.conjugate, conjugate_b: b.conjugate },
            },
            c: c.at(piece.c, columns.start, 0),
            c_stride: c.across,
            d: d.at(piece.d, columns.start, 0),
            d_stride: d.across,
            alpha: self.alpha,
            beta: self.beta,
            batches: piece.batches.count,
            batch_strides: [batch_stride, piece.batches.c, piece.batches.d],
        };
        if self.is_contiguous() { (self.plan.finish)(&job) } else { self.finish_by_copy(&job) }
    }

    unsafe fn finish_by_copy(&mut self, job: &Finish) {
        let (plan, copy) = (self.plan, self.scratch.gathered());
        let element = plan.output.bytes();
        for top in (0..job.rows).step_by(STRETCH) {
            let rows = STRETCH.min(job.rows - top);
            let (counts, strides) =
                ([rows, job.columns], [element as isize, padded(rows * element) as isize]);
            if self.beta != Complex::ZERO {
                let c = (job.c.offset(top as isize * plan.c.along), [plan.c.along, plan.c.across]);
                copy_strided(element, counts, c, (copy, strides));
            }
            let above = top * plan.spread.rows * plan.kernels.word;
            let (sums, excess) = (job.sums.add(above), job.excess.map(|excess| excess.add(above)));
            let (c_stride, d_stride) = (strides[1], strides[1]);
            (plan.finish)(&Finish {
                rows,
                sums,
                excess,
                c: copy,
                c_stride,
                d: copy,
                d_stride,
                ..*job
            });
            let d = (job.d.offset(top as isize * plan.d.along), [plan.d.along, plan.d.across]);
            copy_strided(element, counts, (copy, strides), d);
        }
    }
}
