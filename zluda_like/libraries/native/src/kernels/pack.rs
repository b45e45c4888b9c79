//! Copies a block of a factor into scratch memory, as words.

use std::marker::PhantomData;

use super::format::{Format, VectorOf};
use crate::simd::{Part, Routine, Vector, prefetch};

/// How many lines or steps ahead the source is asked for: each may be on a page of its own.
const AHEAD: isize = 8;

/// Strides are in bytes. Whole vectors are written, so the copy needs room for them.
#[derive(Clone, Copy)]
pub struct Pack {
    pub from: *const u8,
    /// In the direction in which the source is not contiguous.
    pub from_stride: isize,
    pub lines: usize,
    /// In elements.
    pub depth: usize,
    pub to: *mut u8,
    /// In the direction in which the copy is not contiguous.
    pub to_stride: usize,
    /// Where the copy is contiguous across lines, from one panel of them to the next.
    pub panel_stride: usize,
    /// The bits to invert in each word.
    pub flip: u32,
    pub batches: usize,
    /// Of the source and of the copy.
    pub batch_strides: [isize; 2],
}

/// For a format that flushes, the least exponent field of an element that is not zero.
pub type LeastExponent = u16;

/// A way to copy one matrix of a batch.
pub trait Copier<F: Format> {
    unsafe fn copy(job: &Pack, writer: &mut Writer<F>);
}

pub struct Packing<F, C>(PhantomData<(F, C)>);

impl<F: Format, C: Copier<F>> Routine for Packing<F, C> {
    type Arguments = Pack;
    type Result = LeastExponent;

    #[inline(always)]
    unsafe fn run(job: &Pack) -> LeastExponent {
        let mut writer =
            Writer::<F> { flip: Vector::splat32(job.flip), least: Vector::splat32(u32::MAX) };
        for batch in 0..job.batches as isize {
            let from = job.from.wrapping_offset(batch * job.batch_strides[0]);
            let to = job.to.offset(batch * job.batch_strides[1]);
            C::copy(&Pack { from, to, ..*job }, &mut writer);
        }
        if F::FLUSHES { writer.least.least_u16() >> 8 } else { 255 }
    }
}

/// Writes words, and watches their exponents.
pub struct Writer<F: Format> {
    flip: VectorOf<F>,
    least: VectorOf<F>,
}

impl<F: Format> Writer<F> {
    #[inline(always)]
    unsafe fn put(&mut self, words: VectorOf<F>, to: *mut u8) {
        if F::FLUSHES {
            // Doubling drops the sign, and taking 1 makes a zero the greatest.
            self.least =
                self.least.min_u16(words.add_i16(words).add_i16(Vector::splat32(u32::MAX)));
        }
        if F::ELEMENT == 1 { words.xor(self.flip) } else { words }.store(to, None);
    }
}

/// From lines that are contiguous along k, to the same.
pub struct Along;

impl<F: Format> Copier<F> for Along {
    #[inline(always)]
    unsafe fn copy(job: &Pack, writer: &mut Writer<F>) {
        let per_vector = F::LANES * F::DEPTH;
        let is_dense = job.from_stride == (job.depth * F::ELEMENT) as isize
            && job.to_stride * F::DEPTH == job.depth * F::WORD;
        let job =
            if is_dense { Pack { lines: 1, depth: job.lines * job.depth, ..*job } } else { *job };
        for line in 0..job.lines {
            let mut from = job.from.offset(line as isize * job.from_stride);
            let mut to = job.to.add(line * job.to_stride);
            for _ in 0..job.depth / per_vector {
                prefetch(from.wrapping_offset(AHEAD / 2 * job.from_stride));
                writer.put(F::along(from, None), to);
                (from, to) = (from.add(per_vector * F::ELEMENT), to.add(F::VECTOR));
            }
            if !job.depth.is_multiple_of(per_vector) {
                writer.put(F::along(from, Some(job.depth % per_vector)), to);
            }
        }
    }
}

/// Where a vector of lines begins in the copy.
#[inline(always)]
fn place<F: Format>(job: &Pack, vector: usize) -> usize {
    let panel = VectorOf::<F>::PANEL;
    vector / panel * job.panel_stride + vector % panel * F::VECTOR
}

/// From a source that is contiguous across lines, to the same.
pub struct Across;

impl<F: Format> Copier<F> for Across {
    #[inline(always)]
    unsafe fn copy(job: &Pack, writer: &mut Writer<F>) {
        let (vectors, rest) = (job.lines / F::LANES, job.lines % F::LANES);
        for word in 0..job.depth.div_ceil(F::DEPTH) {
            let mut from = job.from.offset((word * F::DEPTH) as isize * job.from_stride);
            let (to, depth) = (job.to.add(word * job.to_stride), job.depth - word * F::DEPTH);
            for vector in 0..vectors {
                for element in 0..F::DEPTH as isize {
                    prefetch(from.wrapping_offset((AHEAD + element) * job.from_stride));
                }
                let words = F::across(from, job.from_stride, depth, None);
                writer.put(words, to.add(place::<F>(job, vector)));
                from = from.add(F::LANES * F::ELEMENT);
            }
            if rest > 0 {
                let words = F::across(from, job.from_stride, depth, Some(rest));
                writer.put(words, to.add(place::<F>(job, vectors)));
            }
        }
    }
}

/// From lines that are contiguous along k, to a copy that is contiguous across them.
pub struct Turning;

impl<F: Format> Copier<F> for Turning {
    #[inline(always)]
    unsafe fn copy(job: &Pack, writer: &mut Writer<F>) {
        let per_vector = F::LANES * F::DEPTH;
        for vector in 0..job.lines.div_ceil(F::LANES) {
            let mut from = job.from.offset((vector * F::LANES) as isize * job.from_stride);
            let (mut to, lines) =
                (job.to.add(place::<F>(job, vector)), job.lines - vector * F::LANES);
            for _ in 0..job.depth / per_vector {
                Self::square(job, from, lines, None, to, writer);
                (from, to) = (from.add(per_vector * F::ELEMENT), to.add(F::LANES * job.to_stride));
            }
            if !job.depth.is_multiple_of(per_vector) {
                Self::square(job, from, lines, Some(job.depth % per_vector), to, writer);
            }
        }
    }
}

impl Turning {
    #[inline(always)]
    unsafe fn square<F: Format>(
        job: &Pack,
        mut from: *const u8,
        lines: usize,
        elements: Part,
        to: *mut u8,
        writer: &mut Writer<F>,
    ) {
        let mut square = [VectorOf::<F>::zero(); 16];
        for line in 0..F::LANES {
            prefetch(from.wrapping_offset(F::LANES as isize * job.from_stride));
            square[line] = F::along(from, elements);
            // The last line stands in for those that do not exist.
            from = from.offset(if line + 1 < lines { job.from_stride } else { 0 });
        }
        Self::exchange::<F, 1>(&mut square);
        Self::exchange::<F, 2>(&mut square);
        Self::exchange::<F, 4>(&mut square);
        Self::exchange::<F, 8>(&mut square);
        for word in 0..F::LANES {
            writer.put(square[word], to.add(word * job.to_stride));
        }
    }

    /// One round of a transposition: swaps the squares of this size that are off the diagonal.
    #[inline(always)]
    unsafe fn exchange<F: Format, const SIZE: usize>(square: &mut [VectorOf<F>; 16]) {
        if SIZE < F::LANES {
            for pair in 0..F::LANES / 2 {
                let upper = pair / SIZE * 2 * SIZE + pair % SIZE;
                (square[upper], square[upper + SIZE]) =
                    square[upper].exchange(square[upper + SIZE], SIZE * F::WORD);
            }
        }
    }
}

/// Copies runs of complex numbers twice: as they are, and with their parts swapped.
#[derive(Clone, Copy)]
pub struct Twins {
    pub from: *const u8,
    pub from_stride: isize,
    pub runs: usize,
    /// In real numbers.
    pub length: usize,
    pub to: *mut u8,
    /// From a run to its twin, and from that to the next run.
    pub to_stride: usize,
    /// For the run and for its twin, whether to negate the first and the second of each pair.
    pub negate: [[bool; 2]; 2],
}

pub struct Twinning<F>(PhantomData<F>);

impl<F: Format> Routine for Twinning<F> {
    type Arguments = Twins;
    type Result = ();

    #[inline(always)]
    unsafe fn run(job: &Twins) {
        let (signs, twin_signs) = (Self::signs(job.negate[0]), Self::signs(job.negate[1]));
        for run in 0..job.runs {
            for vector in 0..job.length.div_ceil(F::LANES) {
                let from = job.from.offset(run as isize * job.from_stride).add(vector * F::VECTOR);
                let to = job.to.add(2 * run * job.to_stride + vector * F::VECTOR);
                prefetch(from.wrapping_offset(AHEAD * job.from_stride));
                let numbers = F::along(from, Some(F::LANES.min(job.length - vector * F::LANES)));
                let (real, imaginary) = numbers.exchange(numbers, F::WORD);
                numbers.xor(signs).store(to, None);
                imaginary
                    .exchange(real, F::WORD)
                    .0
                    .xor(twin_signs)
                    .store(to.add(job.to_stride), None);
            }
        }
    }
}

impl<F: Format> Twinning<F> {
    #[inline(always)]
    unsafe fn signs([first, second]: [bool; 2]) -> VectorOf<F> {
        let sign = if F::WORD == 4 { 0x8000_0000_8000_0000 } else { 1 << 63 };
        let second = VectorOf::<F>::splat64(sign * u64::from(second));
        VectorOf::<F>::splat64(sign * u64::from(first)).exchange(second, F::WORD).0
    }
}

/// Copies `counts[1]` runs of `counts[0]` elements, one by one, with any strides in bytes.
pub unsafe fn copy_strided(
    element: usize,
    counts: [usize; 2],
    from: (*const u8, [isize; 2]),
    to: (*mut u8, [isize; 2]),
) {
    unsafe fn copy<T>(
        counts: [usize; 2],
        (from, from_strides): (*const u8, [isize; 2]),
        (to, to_strides): (*mut u8, [isize; 2]),
    ) {
        for run in 0..counts[1] as isize {
            for place in 0..counts[0] as isize {
                let from = from.offset(place * from_strides[0] + run * from_strides[1]);
                let to = to.offset(place * to_strides[0] + run * to_strides[1]);
                to.cast::<T>().write_unaligned(from.cast::<T>().read_unaligned());
            }
        }
    }
    match element {
        1 => copy::<u8>(counts, from, to),
        2 => copy::<u16>(counts, from, to),
        4 => copy::<u32>(counts, from, to),
        8 => copy::<u64>(counts, from, to),
        _ => copy::<u128>(counts, from, to),
    }
}
