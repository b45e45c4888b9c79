//! Philox 4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
//!
//! A state is the low half of the counter, the subsequence, which is its third word, and the key.

use anywarp_builder::Int;

use super::engine::{Engine, StartInside};
use crate::unsigned::{extended, halves, word};

const MULTIPLIERS: [u32; 2] = [0xd251_1f53, 0xcd9e_8d57];
const KEY_STEPS: [u32; 2] = [0x9e37_79b9, 0xbb67_ae85];
const ROUNDS: u32 = 10;

pub struct Philox;

impl Engine for Philox {
    fn name(&self) -> &'static str {
        "philox"
    }

    fn words(&self) -> usize {
        5
    }

    fn changing_words(&self) -> usize {
        2
    }

    fn lanes(&self) -> u32 {
        4
    }

    fn jumps(&self, _: u64) -> Vec<u32> {
        Vec::new()
    }

    fn start(&self, start: StartInside, thread: Int) -> Vec<Int> {
        [&halves(start.skipped)[..], &[thread], &halves(start.seed)].concat()
    }

    fn step(&self, state: &mut [Int]) -> Vec<Int> {
        let mut block = [state[0], state[1], state[2], word(0)];
        for round in 0..ROUNDS {
            let key = [0, 1].map(|it| state[3 + it] + word(KEY_STEPS[it].wrapping_mul(round)));
            let [first, second] =
                [0, 1].map(|it| halves(extended(block[2 * it]) * u64::from(MULTIPLIERS[it])));
            block =
                [second[1] ^ block[1] ^ key[0], second[0], first[1] ^ block[3] ^ key[1], first[0]];
        }
        state[0] = state[0] + 1;
        state[1] = state[1] + state[0].eq(0).to_int();
        block.into()
    }
}
