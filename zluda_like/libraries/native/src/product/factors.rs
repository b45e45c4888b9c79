//! Gets blocks of A and B into a form that the kernels read.
#![expect(unsafe_op_in_unsafe_fn, reason = "every access is to the blocks that the caller names")]

use super::layout::{Lay, Layout};
use super::plan::{Method, Plan};
use crate::kernels::{LeastExponent, Outers, Pack, Sliver, Twins, copy_strided};
use crate::scratch::Scratch;

/// Some lines of a factor, over some of k, in the caller's memory.
#[derive(Clone, Copy)]
pub struct Block {
    pub start: *const u8,
    pub lines: usize,
    pub depth: usize,
    pub batches: usize,
    pub batch_stride: isize,
}

/// A block of A, as panels of rows. Strides are in bytes.
#[derive(Clone, Copy)]
pub struct Panels {
    pub start: *const u8,
    /// As the kernels count them.
    pub rows: usize,
    /// From an element to the next along k, from a vector of a panel to the next, and from a panel.
    pub stride: isize,
    pub vector_stride: isize,
    pub panel_stride: isize,
    pub batch_stride: isize,
    pub kernels: &'static Outers,
    pub least: LeastExponent,
}

/// A block of B.
#[derive(Clone, Copy)]
pub struct Columns {
    pub first: Sliver,
    /// As the kernels count them.
    pub count: usize,
    pub batch_stride: isize,
    pub least: LeastExponent,
}

/// Room for whole cache lines, but an odd number, so that lines do not compete for the same sets.
#[inline]
pub fn padded(bytes: usize) -> usize {
    bytes.next_multiple_of(64) | 64
}

/// The same, but short lines stay dense, so that a dense matrix of them can be taken as one line.
#[inline]
pub fn compact(bytes: usize) -> usize {
    if bytes <= 256 && bytes.is_power_of_two() { bytes } else { padded(bytes) }
}

impl Plan {
    #[inline(always)]
    pub unsafe fn panels(&self, block: &Block, scratch: &mut Scratch) -> Panels {
        let (kernels, rows) = (self.kernels, block.lines * self.spread.rows);
        let has_whole_words = block.depth & (kernels.depth - 1) == 0;
        if self.method == Method::Dots || self.method == Method::Unpacked && has_whole_words {
            let vector_stride = (kernels.lanes() * kernels.element) as isize;
            return Panels {
                start: block.start,
                rows,
                stride: self.a.along,
                vector_stride,
                panel_stride: vector_stride * kernels.panel as isize,
                batch_stride: block.batch_stride,
                kernels: if self.n * self.spread.columns == 1 {
                    kernels.chained
                } else {
                    kernels.unpacked
                },
                least: 255,
            };
        }
        let (from, from_stride, pack) = match self.a.lay {
            Lay::Across => (block.start, self.a.along, kernels.across),
            Lay::Along => (block.start, self.a.across, kernels.turning),
            Lay::Scattered => {
                let (from, stride) = self.gathered(&self.a, block, scratch);
                (from, stride, kernels.turning)
            }
        };
        let whole_vectors = |words: usize| (words + kernels.lanes() - 1) & !(kernels.lanes() - 1);
        let stride = (whole_vectors(rows) * kernels.word).min(kernels.panel * kernels.vector);
        let panel_stride = whole_vectors(self.words(block.depth)) * stride;
        let (to, depth) = (scratch.a(), block.depth * self.spread.depth);
        let job = Pack {
            from,
            from_stride,
            lines: rows,
            depth,
            to,
            to_stride: stride,
            panel_stride,
            flip: 0,
            batches: block.batches,
            batch_strides: [block.batch_stride, panel_stride as isize],
        };
        Panels {
            start: to,
            rows,
            stride: stride as isize,
            vector_stride: kernels.vector as isize,
            panel_stride: panel_stride as isize,
            batch_stride: panel_stride as isize,
            kernels: kernels.packed,
            least: pack(&job),
        }
    }

    /// With `excess` columns of zeros before them.
    #[inline(always)]
    pub unsafe fn columns(&self, block: &Block, excess: usize, scratch: &mut Scratch) -> Columns {
        let (b, count) = (&self.b, block.lines * self.spread.columns + excess);
        if self.packs_b {
            return self.packed_columns(block, excess, scratch);
        }
        let strides = match self.spread.columns {
            1 => [b.across, 2 * b.across],
            _ => [self.kernels.word as isize, b.across],
        };
        Columns {
            first: Sliver { start: block.start, step: b.along, strides },
            count,
            batch_stride: block.batch_stride,
            least: 255,
        }
    }

    unsafe fn packed_columns(
        &self,
        block: &Block,
        excess: usize,
        scratch: &mut Scratch,
    ) -> Columns {
        let (kernels, b, start) = (self.kernels, &self.b, scratch.b());
        let (lines, words) = (block.lines * self.spread.columns, self.words(block.depth));
        let is_across = b.lay == Lay::Across && self.method != Method::Dots;
        let turns = b.lay == Lay::Across
            && !is_across
            && lines > 1
            && kernels.depth * self.spread.columns == 1;
        let (from, from_stride) = match b.lay {
            Lay::Along => (block.start, b.across),
            _ if is_across || turns => (block.start, b.along),
            _ => self.gathered(b, block, scratch),
        };
        // The excess column gets a vector to itself, at whose end it lies, or a line.
        let (to, to_stride, step, column_stride) = if is_across {
            let stride = padded(lines * kernels.word) + excess * 128;
            (start.add(excess * 64), stride, stride, kernels.word)
        } else {
            let stride = if turns || self.spread.depth == 2 { padded } else { compact }(
                words * kernels.word,
            );
            (start.add(excess * stride), stride, kernels.word, stride)
        };
        let first = to.sub(excess * column_stride);
        let batch_stride = to_stride * if is_across { words } else { lines + excess };

        let (depth, panel_stride) = (block.depth, kernels.panel * kernels.vector);
        let job = Pack {
            from,
            from_stride,
            lines,
            depth,
            to,
            to_stride,
            panel_stride,
            flip: kernels.flip,
            batches: block.batches,
            batch_strides: [block.batch_stride, batch_stride as isize],
        };
        let least = match kernels.twinning {
            Some(twinning) if self.spread.depth == 2 => {
                twinning(&self.twins(&job, block, is_across));
                255
            }
            _ if is_across => (kernels.across)(&job),
            _ if turns => (kernels.turning)(&Pack { lines: depth, depth: lines, ..job }),
            _ => (kernels.along)(&job),
        };
        for batch in 0..excess * block.batches {
            for word in 0..words {
                first.add(batch * batch_stride + word * step).cast::<u32>().write(kernels.flip);
            }
        }
        let strides = [column_stride as isize, 2 * column_stride as isize];
        let first = Sliver { start: first, step: step as isize, strides };
        Columns { first, count: lines + excess, batch_stride: batch_stride as isize, least }
    }

    /// Each element of B becomes the real 2 by 2 matrix that does its work on A's two parts.
    fn twins(&self, job: &Pack, block: &Block, is_across: bool) -> Twins {
        let (a, b) = (self.a.conjugate, self.b.conjugate);
        let (runs, length, negate) = if is_across {
            (block.depth, block.lines, [[false, b], [a == b, a]])
        } else {
            (block.lines, block.depth, [[false, a == b], [b, a]])
        };
        let Pack { from, from_stride, to, to_stride, .. } = *job;
        Twins { from, from_stride, runs, length: 2 * length, to, to_stride, negate }
    }

    /// A copy whose lines are contiguous, and their stride.
    #[cold]
    unsafe fn gathered(
        &self,
        of: &Layout,
        block: &Block,
        scratch: &mut Scratch,
    ) -> (*const u8, isize) {
        let (to, element) = (scratch.gathered(), self.factors.bytes());
        let strides = [element as isize, (block.depth * element) as isize];
        let from = (block.start, [of.along, of.across]);
        copy_strided(element, [block.depth, block.lines], from, (to, strides));
        (to, strides[1])
    }
}
