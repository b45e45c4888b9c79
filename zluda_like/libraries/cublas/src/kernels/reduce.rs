//! Level 1's sums and searches. Each block leaves a partial result, and a second launch of the same
//! kernel joins those.

use anywarp_base::{Element, Extent, Generated, Recipe, Result, Stream, arguments};
use anywarp_builder::*;

use super::{BLOCK, Vector, WARPS, floats, for_each_in_runs, grid_of};

const LEAST_RUN: u64 = 1024;
const MOST_BLOCKS: u64 = 1024;
/// For each number of a partial result.
const SLOT_BYTES: u32 = 16;
const MOST_SLOTS: u32 = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Dot,
    Asum,
    Nrm2,
    Amax,
    Amin,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Reduce(pub Op, pub Element);

pub fn all() -> Vec<Recipe> {
    let ops = [Op::Dot, Op::Asum, Op::Nrm2, Op::Amax, Op::Amin];
    floats().flat_map(|element| ops.map(|op| Recipe::new(Reduce(op, element)))).collect()
}

arguments! {
    pub struct Arguments as ArgumentsInside {
        count: u64,
        run: u64,
        vectors: [Vector; 2],
        conjugates: bool,
        /// Whether the terms are partial results.
        is_second: bool,
        partials: u64,
        result: u64,
        is_wide: bool,
    }
}

impl Reduce {
    /// The size of the result, where an integer has this many bytes.
    pub fn result_bytes(self, integer_bytes: usize) -> usize {
        match self {
            Reduce(Op::Dot, element) => element.bytes(),
            Reduce(Op::Nrm2, element) => element.real().bytes(),
            Reduce(Op::Asum, element) => element.real().sum().bytes(),
            Reduce(Op::Amax | Op::Amin, _) => integer_bytes,
        }
    }

    pub fn run(self, stream: &Stream, [x, y]: [Extent; 2], result: u64, bytes: usize) -> Result {
        let run_for = |count: u64, blocks: u64| {
            count.div_ceil(blocks * u64::from(WARPS)).next_multiple_of(WARP_SIZE.into())
        };
        let run = run_for(x.rows, MOST_BLOCKS).max(LEAST_RUN);
        let blocks = x.rows.div_ceil(run * u64::from(WARPS));
        let room = blocks * u64::from(MOST_SLOTS * SLOT_BYTES);
        let partials = (blocks > 1).then(|| stream.scratch(room)).transpose()?;
        let first = Arguments {
            count: x.rows,
            run,
            vectors: [x.into(), y.into()],
            conjugates: x.matrix.conjugate,
            is_second: false,
            partials: partials.as_ref().map_or(0, |it| it.address()),
            result,
            is_wide: bytes == 8,
        };
        stream.launch(&self, grid_of(blocks)?, &first)?;
        let second = Arguments { count: blocks, run: run_for(blocks, 1), is_second: true, ..first };
        stream.launch(&self, grid_of((blocks > 1).into())?, &second)
    }
}

impl Generated for Reduce {
    type Arguments = Arguments;

    fn name(&self) -> String {
        format!("{:?}_{}", self.0, self.1).to_lowercase()
    }

    fn block(&self) -> [u32; 3] {
        BLOCK
    }

    fn build(&self, it: ArgumentsInside) {
        let Reduce(op, element) = *self;
        let ([x, y], real) = (it.vectors.map(|vector| vector.of(element)), element.real().sum());
        match op {
            Op::Dot => {
                let term = |i, [sum]: [Number; 1]| {
                    [x.load(i).conj_if(it.conjugates).mul_add(y.load(i), sum)]
                };
                let [sum] = it.total([Number::zero(element.sum())], term, add);
                it.result.pointer(element).store(sum);
            }
            Op::Asum => {
                let term = |i, [sum]: [Number; 1]| [sum + x.load(i).abs()];
                let [sum] = it.total([Number::zero(real)], term, add);
                it.result.pointer(real).store(sum);
            }
            Op::Nrm2 => {
                let squares = Squares::of(real);
                let sums =
                    it.total([Number::zero(real); 3], |i, sums| squares.add(x.load(i), sums), add);
                it.result.pointer(element.real()).store(squares.root(sums));
            }
            Op::Amax | Op::Amin => it.search(real, |i| {
                let size = x.load(i).abs();
                if op == Op::Amax { size } else { -size }
            }),
        }
    }
}

fn add<const N: usize>(left: [Number; N], right: [Number; N]) -> [Number; N] {
    std::array::from_fn(|index| left[index] + right[index])
}

impl ArgumentsInside {
    /// Only the thread that has the final result returns.
    fn total<const N: usize>(
        &self,
        none: [Number; N],
        include: impl FnOnce(Int, [Number; N]) -> [Number; N],
        join: impl Fn([Number; N], [Number; N]) -> [Number; N],
    ) -> [Number; N] {
        let slots = |block: Int| -> [Pointer; N] {
            std::array::from_fn(|slot| {
                (self.partials + (block * N + slot) * SLOT_BYTES).pointer(none[slot].element())
            })
        };
        let own = Var::new(none);
        let each = |step: Box<dyn FnOnce(Int, [Number; N]) -> [Number; N] + '_>| {
            for_each_in_runs(self.count, self.run, |i| own.update(|so_far| step(i, so_far)));
        };
        let partial = |i, so_far| join(so_far, slots(i).map(Pointer::load));
        either(self.is_second, || each(Box::new(partial)), || each(Box::new(include)));
        let total = block_reduce(own.get(), &join);
        exit_if(thread_index().ne(0));
        let has_others = grid_size(Axis::X).ne(1);
        when(has_others, || {
            (slots(block_index(Axis::X)).iter().zip(total)).for_each(|(to, it)| to.store(it));
        });
        exit_if(has_others);
        total
    }

    /// Stores the place of the first greatest key, from 1. A NaN is passed over.
    fn search(&self, real: Element, key: impl FnOnce(Int) -> Number) {
        let as_number = |place: Int| Number::from_bits(Element::F64, place);
        let better = |left: [Number; 2], right: [Number; 2]| {
            let is_earlier = right[1].bits().lt(left[1].bits());
            (right[0].gt(left[0]) | (right[0].eq(left[0]) & is_earlier)).select(right, left)
        };
        let none = [Number::constant(real, f64::NEG_INFINITY), as_number(Int::new(i64::MAX))];
        // A thread meets its own elements in order.
        let include = |i, best: [Number; 2]| {
            let key = key(i);
            key.gt(best[0]).select([key, as_number(i)], best)
        };
        let [_, place] = self.total(none, include, better);
        let place = place.bits().eq(i64::MAX).select(Int::new(1), place.bits() + 1);
        let store = |element| self.result.pointer(element).store(Number::from_bits(element, place));
        either(self.is_wide, || store(Element::F64), || store(Element::I32));
    }
}

/// Blue's three sums of squares: of the small, the middling and the large, each scaled so that
/// nothing overflows or vanishes.
struct Squares {
    small: f64,
    large: f64,
    up: f64,
    down: f64,
}

impl Squares {
    fn of(real: Element) -> Squares {
        let powers = if real == Element::F64 { [-511, 480, 537, -544] } else { [-63, 40, 86, -84] };
        let [small, large, up, down] = powers.map(|power| 2f64.powi(power));
        Squares { small, large, up, down }
    }

    fn add(&self, number: Number, sums: [Number; 3]) -> [Number; 3] {
        let parts = [number.re(), number.im()];
        let parts = &parts[..1 + usize::from(number.element().is_complex())];
        parts.iter().fold(sums, |[small, middling, large], part| {
            let size = part.abs();
            let (is_small, is_large) = (size.lt(self.small), size.gt(self.large));
            let plus = |sum, applies: Bool, it: Number| {
                let it = applies.select(it, Number::zero(it.element()));
                it.mul_add(it, sum)
            };
            [
                plus(small, is_small, size * self.up),
                plus(middling, !(is_small | is_large), size),
                plus(large, is_large, size * self.down),
            ]
        })
    }

    fn root(&self, [small, middling, large]: [Number; 3]) -> Number {
        let of_large = (large + middling * self.down * self.down).sqrt() * self.down.recip();
        let of_middling = (middling + small * self.up.recip() * self.up.recip()).sqrt();
        let of_small = small.sqrt() * self.up.recip();
        large.gt(0.0).select(of_large, middling.is_zero().select(of_small, of_middling))
    }
}
