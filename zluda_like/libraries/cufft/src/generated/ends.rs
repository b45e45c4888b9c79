//! The kernels on either side of a dense forward transform. An inverse one is conjugated on both.

use anywarp_base::{Element, Generated, Inside, Result, Stream, arguments};
use anywarp_builder::{
    Axis, Bool, Int, Number, Pointer, WARP_SIZE, block_index, either, for_range, grid_size, thread,
    when,
};
use anywarp_fourier::{AXES, Lines};

use super::roots::{complex_of, quarter_turn, root};

const WARPS: u32 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Task {
    Load,
    Store,
    /// Writes what a convolution's filter is the transform of.
    Chirp,
    /// Multiplies by the filter, and conjugates so that the next transform is the inverse.
    Filter,
}

/// With the type of the lines' real numbers.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct End(pub Task, pub Element);

arguments! {
    pub struct Job as Inner {
        /// The input's and the output's address, step, and then strides.
        sides: [[u64; AXES + 2]; 2],
        counts: [u64; AXES],
        /// Which of the lines are in the buffer.
        first: u64,
        lines: u64,
        buffer: u64,
        filter: u64,
        /// Of the complex transform, and of a line in the buffer.
        length: u64,
        padded: u64,
        /// How many elements of a line are stored, of which a pair is one.
        results: u64,
        is_inverse: bool,
        is_real: bool,
        is_paired: bool,
        is_convolution: bool,
    }
}

impl Job {
    /// For no lines yet.
    pub fn new(lines: &Lines, padded: u64, is_convolution: bool, filter: u64) -> Job {
        let (kind, length) = (lines.kind, lines.inner_length());
        Job {
            sides: [lines.from, lines.to].map(|it| {
                let [a, b, c, d] = it.strides;
                [it.address, it.step, a, b, c, d]
            }),
            counts: lines.counts,
            first: 0,
            lines: 0,
            buffer: 0,
            filter,
            length,
            padded,
            results: if kind.is_inverse() { length } else { kind.elements(lines.length)[1] },
            is_inverse: kind.is_inverse(),
            is_real: kind.is_real(),
            is_paired: lines.is_paired(),
            is_convolution,
        }
    }
}

impl End {
    pub fn launch(self, stream: &Stream, job: &Job) -> Result {
        let positions = if self.0 == Task::Store { job.results } else { job.padded };
        let warps = job.lines * positions.div_ceil(WARP_SIZE as u64);
        stream.launch(&self, Stream::grid_for(warps, WARPS), &(*job, positions))
    }
}

impl Generated for End {
    /// With the threads that each line needs.
    type Arguments = (Job, u64);

    fn name(&self) -> String {
        format!("fft_{:?}_{}", self.0, self.1).to_lowercase()
    }

    fn block(&self) -> [u32; 3] {
        [WARP_SIZE, WARPS, 1]
    }

    fn build(&self, (job, positions): Inside<Self::Arguments>) {
        // A warp stays in one line, so that it divides only once.
        let (End(task, stored), pieces) = (*self, positions.div_ceil(WARP_SIZE));
        let warp = block_index(Axis::X) * WARPS + thread(Axis::Y);
        for_range(warp, job.lines * pieces, grid_size(Axis::X) * WARPS, |warp| {
            let ((index, piece), real) = (warp.split(pieces), stored.sum());
            let dense = job.buffer.pointer(complex_of(real)).at(index * job.padded);
            let [address, step, strides @ ..] = job.sides[usize::from(task == Task::Store)];
            let (mut rest, mut start) = (job.first + index, address.pointer(stored));
            for (count, stride) in job.counts.into_iter().zip(strides) {
                let parts =
                    either(rest.lt(count), || (Int::new(0).wide(), rest), || rest.split(count));
                (rest, start) = (parts.0, start.at(parts.1 * stride));
            }
            let (line, at) =
                (Line { job, real, start, step, dense }, piece * WARP_SIZE + thread(Axis::X));
            when(at.lt(positions), || match task {
                Task::Load => dense.at(at).store(line.if_within(at, || line.loaded(at))),
                Task::Store => line.store(at),
                Task::Chirp => {
                    let at_most = at.min(job.padded - at);
                    dense.at(at).store(line.if_within(at_most, || line.chirp(at_most).conj()));
                }
                Task::Filter => {
                    let factor = job.filter.pointer(complex_of(real)).at(at).load();
                    let product = dense.at(at).load() * (factor / job.padded.to_number(real));
                    dense.at(at).store(product.conj());
                }
            });
        });
    }
}

/// One line, in the program's memory and in the buffer.
#[derive(Clone, Copy)]
struct Line {
    job: Inner,
    real: Element,
    start: Pointer,
    step: Int,
    dense: Pointer,
}

impl Line {
    fn if_within(self, at: Int, number: impl FnOnce() -> Number) -> Number {
        either(at.lt(self.job.length), number, || Number::zero(complex_of(self.real)))
    }

    fn chirp(self, at: Int) -> Number {
        let order = self.job.length * 2;
        root(self.real, (at * at).split(order).1, order)
    }

    /// The two parts of a complex element, or of a pair of real ones.
    fn parts(self, at: Int, is_pair: Bool) -> [Pointer; 2] {
        let first = self.start.at(is_pair.select(at * 2, at) * self.step);
        [first, first.at(is_pair.select(self.step, Int::new(1)))]
    }

    fn read(self, at: Int, is_pair: Bool, has_two_parts: Bool) -> Number {
        let [re, im] = self.parts(at, is_pair);
        let im = either(has_two_parts, || im.load().to(self.real), || Number::zero(self.real));
        Number::complex(re.load().to(self.real), im)
    }

    /// Between the transform of a real line and that of its pairs; twice the forward one.
    fn tangle(self, at: Int, element: Number, mirror: Number) -> Number {
        let root = root(self.real, at, self.job.length * 2);
        let odd = quarter_turn((element - mirror.conj()) * root);
        element + mirror.conj() + odd
    }

    fn loaded(self, at: Int) -> Number {
        let Inner { length, is_inverse, is_real, is_paired, is_convolution, .. } = self.job;
        let from_spectrum = || {
            let read = |which: Int| self.read(which, false.into(), at.ne(0)).conj();
            let tangled = || self.tangle(at, read(at), read(length - at));
            either(is_paired, tangled, || read(at.min(length - at)).conj_if((at * 2).gt(length)))
        };
        let plain = || self.read(at, is_paired, is_paired | !is_real).conj_if(is_inverse);
        let number = either(is_real & is_inverse, from_spectrum, plain);
        either(is_convolution, || number * self.chirp(at), || number)
    }

    fn store(self, at: Int) {
        let Inner { length, is_inverse, is_real, is_paired, is_convolution, .. } = self.job;
        let result = |at: Int| {
            let at = at.lt(length).select(at, Int::new(0));
            let number = self.dense.at(at).load();
            either(is_convolution, || number.conj() * self.chirp(at), || number)
        };
        let number = result(at);
        let tangled = || self.tangle(at, number, result(length - at)) * 0.5;
        let number = either(is_paired & !is_inverse, tangled, || number.conj_if(is_inverse));
        let [re, im] = self.parts(at, is_paired & is_inverse);
        re.store(number.re());
        when(is_paired | !(is_real & is_inverse), || im.store(number.im()));
    }
}
