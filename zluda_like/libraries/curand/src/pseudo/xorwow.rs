//! XORWOW, from Marsaglia, "Xorshift RNGs" (2003): five words of xorshift, and a Weyl counter.
//!
//! The xorshift is linear, so `n` steps equal the sum of those of the first 160 that `x^n` has
//! modulo its characteristic polynomial (Haramoto et al., 2008).

use std::array;
use std::iter::successors;
use std::sync::LazyLock;

use anywarp_builder::{Int, Pointer, Var, either, for_range};

use super::engine::{Engine, StartInside};
use crate::unsigned::{halves, load, table, word};

pub const MOST_THREADS: u32 = 4096;
const WORDS: usize = 5;
const WEYL_STEP: u32 = 362_437;
/// Each thread starts 2 to this power steps after the one before.
const SUBSEQUENCE_BITS: u32 = 67;

/// Marsaglia's first state, with the counter last.
const FIRST_STATE: [u32; 6] =
    [123_456_789, 362_436_069, 521_288_629, 88_675_123, 5_783_321, 6_615_241];
/// What cuRAND flips in each half of a seed, and then multiplies it by. Like the distance between
/// threads' own seeds, they show in its results, from which the state can be solved.
const SCRAMBLES: [[u32; 2]; 2] = [[0xaad2_6b49, 1_099_087_573], [0xf7dc_efdd, 2_591_861_531]];
const SEED_DISTANCE: u64 = 3_133_713;

/// Over GF(2), below degree 160, the lowest word first.
type Polynomial = [u32; WORDS];

const ONE: Polynomial = [1, 0, 0, 0, 0];
const X: Polynomial = [2, 0, 0, 0, 0];
/// `x^160` modulo the characteristic polynomial, which Berlekamp-Massey finds from any bit of 320
/// successive states.
const X_160: Polynomial = [0x0006_0001, 0x0861_0030, 0x0006_2121, 0x0f3c_0035, 0x0000_0f0e];

fn product(a: Polynomial, b: Polynomial) -> Polynomial {
    (0..32 * WORDS).rev().fold([0; WORDS], |sum, bit| {
        let [overflow, is_set] = [sum[WORDS - 1] >> 31, b[bit / 32] >> (bit % 32) & 1];
        array::from_fn(|at| {
            let shifted = sum[at] << 1 | at.checked_sub(1).map_or(0, |below| sum[below] >> 31);
            shifted ^ (X_160[at] * overflow) ^ (a[at] * is_set)
        })
    })
}

/// What reaches each thread's subsequence.
static SUBSEQUENCES: LazyLock<Vec<Polynomial>> = LazyLock::new(|| {
    let next = super::power(ONE, X, 1 << SUBSEQUENCE_BITS, product);
    successors(Some(ONE), |&it| Some(product(it, next))).take(MOST_THREADS as usize).collect()
});

fn shift([first, second, third, fourth, last]: [Int; WORDS]) -> [Int; WORDS] {
    let mixed = first ^ ((first >> 2) & (u32::MAX >> 2));
    [second, third, fourth, last, last ^ (last << 4) ^ mixed ^ (mixed << 1)]
}

fn jump(state: [Int; WORDS], polynomial: Pointer) -> [Int; WORDS] {
    let (state, sum) = (Var::new(state), Var::new([word(0); WORDS]));
    for_range(0, WORDS, 1, |at| {
        let coefficients = load(polynomial, at);
        for_range(0, 32, 1, |bit| {
            let (mask, term) = (-((coefficients >> bit) & 1), state.get());
            sum.update(|it| array::from_fn(|at| it[at] ^ (term[at] & mask)));
            state.set(shift(term));
        });
    });
    sum.get()
}

pub struct Xorwow;

impl Engine for Xorwow {
    fn name(&self) -> &'static str {
        "xorwow"
    }

    fn words(&self) -> usize {
        WORDS + 1
    }

    fn jumps(&self, skipped: u64) -> Vec<u32> {
        [&super::power(ONE, X, skipped.into(), product), SUBSEQUENCES.as_flattened()].concat()
    }

    fn start(&self, start: StartInside, thread: Int) -> Vec<Int> {
        let StartInside { seed, has_own_seeds, skipped, jumps } = start;
        let seed = halves(has_own_seeds.select(seed + thread.wide() * SEED_DISTANCE, seed));
        let [low, high] =
            [0, 1].map(|it| (seed[it] ^ word(SCRAMBLES[it][0])) * word(SCRAMBLES[it][1]));
        let [a, b, c, d, e, counter] = FIRST_STATE.map(word);
        let state = [a + low, b ^ low, c + high, d ^ high, e + low];
        let state = either(skipped.eq(0), || state, || jump(state, table(jumps)));
        let own = table(jumps).at((thread + 1) * WORDS);
        let state = either(has_own_seeds, || state, || jump(state, own));
        // A whole subsequence leaves the counter as it was.
        [&state[..], &[counter + low + high + skipped.narrow() * WEYL_STEP]].concat()
    }

    fn step(&self, state: &mut [Int]) -> Vec<Int> {
        let shifted = shift(array::from_fn(|at| state[at]));
        state[..WORDS].copy_from_slice(&shifted);
        state[WORDS] = state[WORDS] + WEYL_STEP;
        vec![shifted[WORDS - 1] + state[WORDS]]
    }
}
