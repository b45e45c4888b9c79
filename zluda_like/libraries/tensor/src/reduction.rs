//! Kernels that join terms along some axes. The order depends only on shapes and strides.

use std::hash::Hash;

use anywarp_base::{Element, Generated, Inside, Recipe, Result, Stream};
use anywarp_builder::{
    Axis, Int, Number, Pointer, Var, WARP_SIZE, exit_if, for_range, thread, warp_reduce, when,
};

use crate::loops::{self, BLOCK, Form, Loop, WARPS, Words};
use crate::{MAX_RANK, Temporary, Tensor, copy, fill};

/// About how many terms a lane joins, one after another. The rest is left to another kernel, which
/// keeps a device busy and rounding errors small.
const TERMS: u64 = 128;
/// Of a run, where the lanes share a result.
const RUN: u64 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Join {
    Add,
    Multiply,
    Min,
    Max,
}

impl Join {
    fn identity(self) -> f64 {
        match self {
            Join::Add => 0.0,
            Join::Multiply => 1.0,
            Join::Min => f64::INFINITY,
            Join::Max => f64::NEG_INFINITY,
        }
    }

    pub fn of(self, a: Number, b: Number) -> Number {
        match self {
            Join::Add => a + b,
            Join::Multiply => a * b,
            Join::Min => a.min(b),
            Join::Max => a.max(b),
        }
    }
}

/// Joins a tensor's own elements.
impl Reduction<1> for Join {
    const NAME: &str = "join";

    fn join(self) -> Join {
        self
    }

    fn term(self, [x]: [Pointer; 1]) -> Number {
        x.load()
    }
}

/// Sums the products of two tensors' elements.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dot;

impl Reduction<2> for Dot {
    const NAME: &str = "dot_along_axes";

    fn term(self, [a, b]: [Pointer; 2]) -> Number {
        a.load() * b.load()
    }
}

/// A reduction of `N` tensors. Each value is the key of a family of kernels.
pub trait Reduction<const N: usize>: Copy + Eq + Hash + Send + 'static {
    const NAME: &str;

    fn join(self) -> Join {
        Join::Add
    }

    fn term(self, place: [Pointer; N]) -> Number;

    /// Joins along each axis where the result has size 1.
    fn reduce(self, stream: &Stream, tensors: [Tensor; N], result: Tensor) -> Result {
        reduce(stream, self.join(), &tensors, result, &|key, grid, arguments| {
            stream.launch(&Kernel::<Self, N>(self, key), grid, &arguments)
        })
    }

    /// Its kernels for any strides along four axes.
    fn recipes(self, elements: [Element; N], result: Element) -> [Recipe; 2] {
        let forms = Vec::from_iter(elements.into_iter().chain([result]).map(Form::strided));
        [false, true].map(|lanes_share| {
            let key = Key { forms: forms.clone(), kept: 1, joined: 2, lanes_share };
            Recipe::new(Kernel::<Self, N>(self, key))
        })
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    /// The result's is the last.
    forms: Vec<Form>,
    /// The numbers of outer loops of each kind.
    kept: usize,
    joined: usize,
    /// Whether the inner loop is among those that are joined.
    lanes_share: bool,
}

anywarp_base::arguments! {
    /// The first joined loop is cut into pieces, which need no division. A step is one piece, for one
    /// run of the inner loop and one round of the other joined loops.
    struct Counts as CountsInside {
        warps: u32,
        runs: u32,
        pieces: u32,
        piece_length: u32,
        steps: u32,
        /// How many steps make a part, which one warp takes.
        steps_each: u32,
        parts: u32,
        /// From one part's results to the next one's.
        part_stride: i64,
    }
}

type Launch<'a> = &'a dyn Fn(Key, [u32; 3], (Counts, Words)) -> Result;

fn reduce(
    stream: &Stream,
    join: Join,
    inputs: &[Tensor],
    result: Tensor,
    launch: Launch,
) -> Result {
    // The plan is made for a dense result, which suits the parts as well as any.
    let mut tensors = [inputs, &[result.packed(result.element)]].concat();
    let Some(mut loops) = loops::plan(&tensors) else {
        return fill(stream, result, join.identity());
    };
    let is_joined = |it: &Loop| it.strides[inputs.len()] == 0;
    if !loops[1..].iter().any(is_joined) {
        loops.push(Loop::once(tensors.len()));
    }
    loops[1..].sort_by_key(is_joined);
    let (kept, joined) = loops[1..].split_at(loops[1..].partition_point(|it| !is_joined(it)));
    let (inner, lanes_share) = (loops[0].size, is_joined(&loops[0]));
    let length = if lanes_share { RUN } else { WARP_SIZE.into() };
    let runs = inner.div_ceil(length);
    let (kept_runs, joined_runs) = if lanes_share { (1, runs) } else { (runs, 1) };
    let most_rounds = TERMS / inner.min(length).div_ceil(WARP_SIZE.into());
    let piece_length = joined[0].size.min(most_rounds);
    let pieces = joined[0].size.div_ceil(piece_length);
    let steps = loops::rounds(&joined[1..]).saturating_mul(pieces).saturating_mul(joined_runs);
    let steps_each = most_rounds / piece_length;
    let parts = steps.div_ceil(steps_each);
    let warps = loops::narrow(loops::rounds(kept).saturating_mul(kept_runs).saturating_mul(parts))?;

    let (rank, count) = (result.rank(), result.count());
    let is_final =
        parts == 1 && (0..rank).all(|it| result.stride(it) == tensors[inputs.len()].stride(it));
    let partial = (!is_final)
        .then(|| Temporary::new(stream, result.element.sum(), &[parts, count]))
        .transpose()?;
    if let Some(partial) = &partial {
        tensors[inputs.len()] = result.packed(partial.element).at(partial.address);
    }
    let forms = Form::all(&tensors, &loops[0]);
    let key = Key { forms, kept: kept.len(), joined: joined.len(), lanes_share };
    let counts = Counts {
        warps,
        runs: runs as u32,
        pieces: pieces as u32,
        piece_length: piece_length as u32,
        steps: loops::narrow(steps)?,
        steps_each: steps_each as u32,
        parts: parts as u32,
        part_stride: count as i64,
    };
    launch(key, [warps.div_ceil(WARPS), 1, 1], (counts, Words::new(&tensors, &loops)))?;
    let first = tensors[inputs.len()];
    match (0..MAX_RANK).find(|&axis| result.size(axis) == 1) {
        _ if is_final => Ok(()),
        Some(axis) if parts > 1 => {
            join.reduce(stream, [first.with_axis(axis, parts, count as i64)], result)
        }
        _ => copy(stream, result, first),
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Kernel<R, const N: usize>(R, Key);

impl<R: Reduction<N>, const N: usize> Generated for Kernel<R, N> {
    type Arguments = (Counts, Words);

    fn name(&self) -> String {
        format!("{}_{}", R::NAME, self.1.forms[0].element)
    }

    fn block(&self) -> [u32; 3] {
        BLOCK
    }

    fn build(&self, arguments: Inside<Self::Arguments>) {
        self.1.build(arguments, self.0.join(), &|place| self.0.term(loops::as_array(place)));
    }
}

impl Key {
    fn build(
        &self,
        (counts, words): Inside<(Counts, Words)>,
        join: Join,
        term: &dyn Fn(&[Pointer]) -> Number,
    ) {
        let (starts, inner, outer) = loops::read(words, &self.forms, self.kept + self.joined);
        let (kept, joined) = outer.split_at(self.kept);
        exit_if(loops::warp().ge(counts.warps));
        let split_run = |index: Int, here: bool| {
            if here { index.split(counts.runs) } else { (index, Int::new(0)) }
        };
        let (rest, kept_run) = split_run(loops::warp(), !self.lanes_share);
        let (row, part) = rest.split(counts.parts);
        let starts = loops::advance(kept, &starts, row);
        let element = starts[starts.len() - 1].element().sum();
        let length = Int::new(if self.lanes_share { RUN } else { WARP_SIZE.into() });

        let total = Var::new(Number::constant(element, join.identity()));
        let add = |place: &[Pointer]| total.update(|total| join.of(total, term(place).to(element)));
        let add_part = |starts: &[Pointer]| {
            let first = part * counts.steps_each;
            for_range(first, first + (counts.steps - first).min(counts.steps_each), 1, |step| {
                let (rest, run) = split_run(step, self.lanes_share);
                let (round, piece) = rest.split(counts.pieces);
                let (starts, first) = (
                    loops::advance(&joined[1..], starts, round),
                    piece.wide() * counts.piece_length,
                );
                for_range(first, joined[0].size.min(first + counts.piece_length), 1, |round| {
                    let starts = joined[0].advance(&starts, round);
                    if self.lanes_share {
                        inner.for_run(&starts, run, length, add)
                    } else {
                        add(&starts)
                    }
                });
            });
        };
        let store = |place: &[Pointer], total| {
            place[place.len() - 1].at(counts.part_stride * part).store(total)
        };
        if self.lanes_share {
            add_part(&starts);
            let total = warp_reduce(total.get(), |a, b| join.of(a, b));
            when(thread(Axis::X).eq(0), || store(&starts, total));
        } else {
            inner.for_run(&starts, kept_run, length, |place| {
                add_part(place);
                store(place, total.get());
            });
        }
    }
}
