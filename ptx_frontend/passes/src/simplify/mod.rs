//! The clean-up that runs between the other passes. It never copies or reorders an operation that
//! has an effect.
//!
//! Afterwards the blocks are numbered in reverse postorder, each constant and special value stands
//! once, in the entry block, and a commutative operation has its constant on the right.

mod algebra;
mod blocks;
mod dead_code;
mod numbering;
mod params;

pub use dead_code::run as remove_dead_code;
pub use params::remove_trivial_params;

use anywarp_analysis::Cfg;
use anywarp_ir::Function;

/// A round is linear, and few functions still change in the third.
const MAX_ROUNDS: usize = 8;

pub fn run(function: &mut Function) {
    for _ in 0..MAX_ROUNDS {
        let folded_a_branch = numbering::run(function);
        anywarp_ir::edit::renumber_blocks(function);
        let found_a_copy = remove_trivial_params(function, &Cfg::new(function), |_| true);
        dead_code::run(function);
        let skipped_a_block = blocks::run(function);
        if !(folded_a_branch || found_a_copy || skipped_a_block) {
            break;
        }
    }
}
