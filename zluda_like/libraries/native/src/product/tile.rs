//! Does one tile: for each block of k, a block of A times the columns of B, a few dozen at a time.
#![expect(unsafe_op_in_unsafe_fn, reason = "every access is to the tile that the caller names")]

use std::ops::Range;
use std::ptr::null_mut;

use num_complex::Complex;

use super::factors::{Block, padded};
use super::layout::{Lay, value_of};
use super::plan::{Method, Plan};
use crate::kernels::{Finish, Loop, Parts, Target, copy_strided};
use crate::scratch::Scratch;

/// How many columns are packed together.
const CHUNK: usize = 48;
/// How many rows of them pass through scratch memory together, where D's are not contiguous.
const STRETCH: usize = 256;

pub struct Runner<'p> {
    plan: &'p Plan,
    alpha: Complex<f64>,
    beta: Complex<f64>,
    scratch: Scratch,
}

/// A part of one product that fits in scratch memory.
#[derive(Clone, Copy)]
struct Piece {
    rows: usize,
    columns: usize,
    a: *mut u8,
    b: *mut u8,
    c: *mut u8,
    d: *mut u8,
}

impl<'p> Runner<'p> {
    #[inline]
    pub unsafe fn new(plan: &'p Plan) -> Runner<'p> {
        let alpha = if plan.k == 0 { Complex::ZERO } else { value_of(plan.alpha) };
        Runner { plan, alpha, beta: value_of(plan.beta), scratch: Scratch::default() }
    }

    #[inline]
    pub unsafe fn run(&mut self, rows: Range<usize>, columns: Range<usize>, batches: Range<usize>) {
        let plan = self.plan;
        if rows.len() <= 64 && columns.len() <= 256 {
            if let Some(repeat) = self.as_one_loop(rows.len(), batches.len()) {
                return self.multiply(self.piece(&rows, &columns, batches.start), Some(repeat));
            }
            return batches.for_each(|batch| self.run_piece(self.piece(&rows, &columns, batch)));
        }
        let [most_rows, most_columns] = plan.largest_block(rows.len());
        let cut = |all: &Range<usize>, most: usize| {
            let end = all.end;
            all.clone().step_by(most).map(move |first| first..first + most.min(end - first))
        };
        for batch in batches {
            for columns in cut(&columns, most_columns) {
                for rows in cut(&rows, most_rows) {
                    self.run_piece(self.piece(&rows, &columns, batch));
                }
            }
        }
    }

    /// Small products that need no copy are left to the kernels' own loops.
    #[inline]
    fn as_one_loop(&self, rows: usize, count: usize) -> Option<Loop> {
        let (plan, kernels) = (self.plan, self.plan.kernels);
        let needs_no_copy = plan.method == Method::Unpacked && !plan.packs_b && plan.is_direct;
        if !needs_no_copy || rows > kernels.lanes() * kernels.panel || self.alpha == Complex::ZERO {
            return None;
        }
        let (a, b) = (plan.a.batch_stride()?, plan.b.batch_stride()?);
        let (c, d) = (plan.c.batch_stride()?, plan.d.batch_stride()?);
        (plan.k == plan.block_depth).then_some(Loop { count, a, b, c, d })
    }

    /// Not even the pointers to what is not read are read.
    #[inline]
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
        }
    }

    #[inline]
    unsafe fn run_piece(&mut self, piece: Piece) {
        if self.alpha == Complex::ZERO { self.scale(piece) } else { self.multiply(piece, None) }
    }

    unsafe fn multiply(&mut self, piece: Piece, batches: Option<Loop>) {
        let plan = self.plan;
        let chunk = CHUNK / plan.spread.columns;
        let chunk = if plan.is_direct && !plan.packs_b { piece.columns } else { chunk };
        let mut start = 0;
        while start < plan.k {
            let depth = plan.block_depth.min(plan.k - start);
            let a = Block { start: plan.a.at(piece.a, 0, start), lines: piece.rows, depth };
            let panels = (plan.method != Method::Dots).then(|| plan.panels(a, &mut self.scratch));
            let mut first = 0;
            while first < piece.columns {
                let excess = if first == 0 { plan.excess_columns() } else { 0 };
                let lines = (chunk - excess).min(piece.columns - first);
                let b = Block { start: plan.b.at(piece.b, first, start), lines, depth };
                let b = plan.columns(b, excess, &mut self.scratch);
                let target = self.target(&piece, first, start == 0);
                match &panels {
                    Some(a) => plan.outer_products(a, &b, depth, &target, batches),
                    None => plan.dots(a, &b, &target),
                }
                if !plan.is_direct && start + depth == plan.k {
                    let sums = target.d.offset(excess as isize * target.d_stride);
                    let excess =
                        (plan.excess_columns() > 0).then(|| self.scratch.sums().cast_const());
                    self.finish(&piece, first..first + lines, (sums, target.d_stride), excess);
                }
                first += lines;
            }
            start += depth;
        }
    }

    /// Where the sums of the columns from `first` on go.
    #[inline]
    unsafe fn target(&mut self, piece: &Piece, first: usize, is_first_block: bool) -> Target {
        let plan = self.plan;
        let word = |value: f64| match plan.kernels.word {
            4 => u64::from((value as f32).to_bits()),
            _ => value.to_bits(),
        };
        let one = if plan.factors.bytes() == 1 { 1 } else { word(1.0) };
        let (d, d_stride, alpha) = if plan.is_direct {
            let alpha = (self.alpha.re != 1.0).then(|| word(self.alpha.re));
            (plan.d.at(piece.d, first, 0), plan.d.across, alpha)
        } else {
            let stride = padded(piece.rows * plan.spread.rows * plan.kernels.word);
            // What is finished at once need not be kept.
            let kept = if plan.k > plan.block_depth { first * plan.spread.columns } else { 0 };
            let column = if first == 0 { 0 } else { plan.excess_columns() + kept };
            (self.scratch.sums().add(column * stride), stride as isize, None)
        };
        if plan.is_direct && is_first_block {
            let beta = (self.beta.re != 0.0).then(|| word(self.beta.re));
            let (c, c_stride) = (plan.c.at(piece.c, first, 0), plan.c.across);
            return Target { alpha, beta, c, c_stride, d, d_stride };
        }
        Target {
            alpha,
            beta: (!is_first_block).then_some(one),
            c: d,
            c_stride: d_stride,
            d,
            d_stride,
        }
    }

    /// `D = beta C`.
    #[cold]
    unsafe fn scale(&mut self, piece: Piece) {
        let plan = self.plan;
        let is_in_place =
            piece.c == piece.d && (plan.c.along, plan.c.across) == (plan.d.along, plan.d.across);
        if is_in_place && self.beta == Complex::ONE {
            return;
        }
        // Adding -0 changes nothing, where adding 0 would change the sign of a zero.
        self.alpha.re = if self.beta == Complex::ZERO { 0.0 } else { -0.0 };
        let zeros = self.scratch.sums();
        zeros.write_bytes(0, piece.rows * plan.spread.rows * plan.kernels.word);
        for first in (0..piece.columns).step_by(CHUNK) {
            self.finish(&piece, first..piece.columns.min(first + CHUNK), (zeros, 0), None);
        }
    }

    #[inline]
    unsafe fn finish(
        &mut self,
        piece: &Piece,
        columns: Range<usize>,
        (sums, sums_stride): (*const u8, isize),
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
        };
        if d.lay == Lay::Along && (c.lay == Lay::Along || self.beta == Complex::ZERO) {
            (self.plan.finish)(&job);
        } else {
            self.finish_by_copy(&job);
        }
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
