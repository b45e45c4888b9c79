//! The harness that tests of the built product share: where things are, how to compile CUDA, and
//! how to run a program. Every failure here panics, with what it saw.

mod known_differences;
mod nvcc;
mod paths;
mod program;
mod run;
mod test_gpu;

pub use known_differences::{known_differences, unless_known_to_differ};
pub use nvcc::Nvcc;
pub use paths::{dist, library, repository, tool};
pub use program::Program;
pub use run::{Outcome, Run};
