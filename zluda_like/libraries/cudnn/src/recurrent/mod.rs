//! Recurrent networks. A layer's inputs are multiplied for all times at once. Each step then takes
//! one product for the state, and one kernel for the cell.

mod backward;
mod cells;
mod forward;
mod network;
mod spaces;

pub use cells::{Cell, kernels};
pub use network::{Dropout, Network, Sequences};
pub use spaces::Spaces;

use anywarp_base::{Result, Stream};
use anywarp_tensor::{Tensor, copy, fill};

/// One call. Sequences are matrices with a row for each element, and states have a matrix for each
/// layer and direction.
pub struct Pass<'s> {
    pub stream: &'s Stream,
    pub network: &'s Network,
    pub sequences: &'s Sequences,
    pub spaces: Spaces,
    /// The address of the weights, or of their gradient.
    pub weights: u64,
}

/// The hidden state and the cell state, or their gradients. Where one is absent it is zero, or is
/// not wanted.
pub type States = [Option<Tensor>; 2];

impl Pass<'_> {
    /// The layers and directions are counted together, as units.
    fn unit(&self, layer: u64, direction: u64) -> u64 {
        layer * self.network.directions + direction
    }

    /// The columns that one direction has in a layer's output.
    fn side(&self, output: Tensor, direction: u64) -> Tensor {
        let width = self.network.output_size;
        output.part(1, direction * width..(direction + 1) * width)
    }

    /// Runs a unit's steps on working copies of its states.
    fn with_states(
        &self,
        unit: u64,
        working: [Tensor; 2],
        [first, last]: [States; 2],
        steps: impl FnOnce() -> Result,
    ) -> Result {
        let used = &working[..self.network.cell.states()];
        for (&state, given) in used.iter().zip(first) {
            match given {
                Some(given) => copy(self.stream, state, given.pick(0, unit))?,
                None => fill(self.stream, state, 0.0)?,
            }
        }
        steps()?;
        let mut wanted =
            used.iter().zip(last).filter_map(|(&state, to)| Some((to?.pick(0, unit), state)));
        wanted.try_for_each(|(to, state)| copy(self.stream, to, state))
    }
}
