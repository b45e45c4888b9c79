//! What the kernels need of a pseudorandom generator.

use anywarp_base::{Element, arguments};
use anywarp_builder::{Int, Number};

use crate::law::{fraction_of_32, middle_of_53};
use crate::unsigned::extended;

arguments! {
    /// Where each thread's sequence starts.
    pub struct Start as StartInside {
        seed: u64,
        /// Whether threads differ by their seeds, and not by their places in one sequence.
        has_own_seeds: bool,
        /// How many steps every thread skips.
        skipped: u64,
        /// What [`Engine::jumps`] gave.
        jumps: u64,
    }
}

/// Gives a thread's outputs, one at each call.
pub type Outputs<'a> = &'a mut dyn FnMut() -> Int;

pub trait Engine: Sync {
    fn name(&self) -> &'static str;

    /// How many 32-bit words a state has.
    fn words(&self) -> usize;

    /// How many of them, from the first, ever change.
    fn changing_words(&self) -> usize {
        self.words()
    }

    /// How many outputs a step gives.
    fn lanes(&self) -> u32 {
        1
    }

    /// The table by which [`Engine::start`] skips steps and reaches a thread's subsequence.
    fn jumps(&self, skipped: u64) -> Vec<u32>;

    fn start(&self, start: StartInside, thread: Int) -> Vec<Int>;

    fn step(&self, state: &mut [Int]) -> Vec<Int>;

    fn bits(&self, output: Int) -> Int {
        output
    }

    /// In (0, 1], from one output.
    fn fraction(&self, output: Int, element: Element) -> Number {
        fraction_of_32(output, element)
    }

    /// In (0, 1], from as many outputs as the precision calls for.
    fn uniform(&self, next: Outputs, element: Element) -> Number {
        match element {
            Element::F64 => middle_of_53(extended(next()) ^ (extended(next()) << 21)),
            _ => self.fraction(next(), element),
        }
    }
}
