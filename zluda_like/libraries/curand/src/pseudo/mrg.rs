//! MRG32k3a, from L'Ecuyer, "Good parameters and implementations for combined multiple recursive
//! random number generators" (1999): two recurrences of three words each, the oldest first.

use std::array;
use std::iter::successors;
use std::sync::LazyLock;

use anywarp_base::Element;
use anywarp_builder::{Int, Number, Pointer, Var, for_range};

use super::engine::{Engine, Outputs, StartInside};
use crate::unsigned::{LOW_HALF, extended, halves, load, shifted_right, table, word};

pub const MOST_THREADS: u32 = 270_336;
/// Each thread starts 2 to this power steps after the one before.
const SUBSEQUENCE_BITS: u32 = 76;
/// A thread reaches its subsequence in a short jump and a long one. There are this many short ones.
const SHORT_JUMPS: u32 = 512;

const MODULI: [u64; 2] = [(1 << 32) - 209, (1 << 32) - 22_853];
const MULTIPLIERS: [[i64; 3]; 2] = [[-810_728, 1_403_580, 0], [-1_370_589, 0, 527_612]];
/// L'Ecuyer's usual value for every word, which cuRAND keeps for a seed of 0.
const FIRST_WORD: u64 = 12_345;
/// What cuRAND flips in each half of any other seed.
const FLIPS: [u32; 2] = [0x5555_5555, 0xaaaa_aaaa];
/// 2^32 over the first modulus, to the places that cuRAND's results show.
const BITS_SCALE: f64 = 1.000_000_048_662;

/// A matrix for each recurrence.
type Jump = [[[u32; 3]; 3]; 2];

const JUMP_WORDS: usize = size_of::<Jump>() / size_of::<u32>();
const STAY: Jump = [[[1, 0, 0], [0, 1, 0], [0, 0, 1]]; 2];

fn product(a: Jump, b: Jump) -> Jump {
    let entry = |part: usize, row: usize, column: usize| {
        let term = |k: usize| u64::from(a[part][row][k]) * u64::from(b[part][k][column]);
        ((0..3).map(|k| term(k) % MODULI[part]).sum::<u64>() % MODULI[part]) as u32
    };
    array::from_fn(|part| array::from_fn(|row| array::from_fn(|column| entry(part, row, column))))
}

fn jump_of(steps: u128) -> Jump {
    let last_row =
        |part: usize| MULTIPLIERS[part].map(|it| it.rem_euclid(MODULI[part] as _) as u32);
    super::power(
        STAY,
        array::from_fn(|part| [[0, 1, 0], [0, 0, 1], last_row(part)]),
        steps,
        product,
    )
}

/// The short jumps, and then the long ones.
static SUBSEQUENCES: LazyLock<Vec<Jump>> = LazyLock::new(|| {
    let multiples = |subsequences: u32, count: u32| {
        let next = jump_of(u128::from(subsequences) << SUBSEQUENCE_BITS);
        successors(Some(STAY), move |&it| Some(product(it, next))).take(count as usize)
    };
    let long = multiples(SHORT_JUMPS, MOST_THREADS.div_ceil(SHORT_JUMPS));
    multiples(1, SHORT_JUMPS).chain(long).collect()
});

/// A smaller number with the same remainder, as the modulus is just under 2^32.
fn folded(value: Int, modulus: u64) -> Int {
    shifted_right(value, 32) * ((1 << 32) - modulus) + (value & LOW_HALF)
}

/// The remainder of a number below 2^54, in 32 bits.
fn reduced(value: Int, modulus: u64) -> Int {
    let is_once_enough = ((1 << 32) - modulus) << 22 < 1 << 31;
    let small = folded(if is_once_enough { value } else { folded(value, modulus) }, modulus);
    small.ge(modulus).select(small - modulus, small).narrow()
}

fn jump(state: [Int; 6], matrices: Pointer) -> [Int; 6] {
    array::from_fn(|row| {
        let (part, modulus) = (row / 3, MODULI[row / 3]);
        let term = |k| extended(load(matrices, 3 * row + k)) * extended(state[3 * part + k]);
        let [a, b, c] = array::from_fn(|k| folded(term(k), modulus));
        reduced(a + b + c, modulus)
    })
}

pub struct Mrg;

impl Engine for Mrg {
    fn name(&self) -> &'static str {
        "mrg32k3a"
    }

    fn words(&self) -> usize {
        6
    }

    fn jumps(&self, skipped: u64) -> Vec<u32> {
        bytemuck::cast_slice(&[&[jump_of(skipped.into())][..], &SUBSEQUENCES].concat()).into()
    }

    fn start(&self, StartInside { seed, jumps, .. }: StartInside, thread: Int) -> Vec<Int> {
        let state = Var::new(array::from_fn(|at| {
            let factor = seed.eq(0).select(word(1), halves(seed)[at % 2] ^ word(FLIPS[at % 2]));
            reduced(extended(factor) * FIRST_WORD, MODULI[at / 3])
        }));
        let (long, short) = thread.split(SHORT_JUMPS);
        for_range(0, 3, 1, |turn| {
            let own = turn.eq(1).select(short, long + SHORT_JUMPS) + 1;
            let matrices = table(jumps).at(turn.eq(0).select(word(0), own) * JUMP_WORDS);
            state.update(|it| jump(it, matrices));
        });
        state.get().into()
    }

    /// The output is from 1 to the first modulus.
    fn step(&self, state: &mut [Int]) -> Vec<Int> {
        let [first, second] = [0, 1].map(|part| {
            let (words, modulus) = (&mut state[3 * part..][..3], MODULI[part]);
            // A multiple of the modulus keeps the sum positive.
            let lift = Int::new(MULTIPLIERS[part][0].unsigned_abs() * modulus);
            let terms = words.iter().zip(MULTIPLIERS[part]).filter(|(_, factor)| *factor != 0);
            let sum = terms.fold(lift, |sum, (&word, factor)| {
                let size = extended(word) * factor.abs();
                if factor < 0 { sum - size } else { sum + size }
            });
            words.rotate_left(1);
            words[2] = reduced(sum, modulus);
            words[2]
        });
        let (difference, is_positive) = (first - second, extended(first).gt(extended(second)));
        vec![is_positive.select(difference, difference + word(MODULI[0] as u32))]
    }

    fn bits(&self, output: Int) -> Int {
        let scaled = (extended(output).to_number(Element::F64) * BITS_SCALE).floor();
        // This leaves the integer in the low bits.
        (scaled.min(LOW_HALF as f64) + 2f64.powi(52)).bits().narrow()
    }

    fn fraction(&self, output: Int, element: Element) -> Number {
        (extended(output).to_number(Element::F64) * (1.0 / MODULI[0] as f64)).to(element)
    }

    fn uniform(&self, next: Outputs, element: Element) -> Number {
        self.fraction(next(), element)
    }
}
