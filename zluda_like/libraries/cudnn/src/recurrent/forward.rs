//! From the inputs to the outputs.

use anywarp_base::{Result, Scalar};
use anywarp_tensor::{Elementwise, Tensor, copy};

use super::cells::{Forward, Thin};
use super::{Network, Pass, States};
use crate::multiply::{REPLACE, multiply, transposed};

impl Pass<'_> {
    /// The states are the first and the last.
    pub fn forward(&self, x: Tensor, y: Tensor, states: [States; 2]) -> Result {
        let mut input = x;
        for layer in 0..self.network.layers {
            let between = self.spaces.outputs.get(layer as usize);
            let output = between.map_or(y, |it| it.0);
            for direction in 0..self.network.directions {
                let (unit, output) = (self.unit(layer, direction), self.side(output, direction));
                self.with_states(unit, self.spaces.states, states, || {
                    self.steps(unit, direction == 1, input, output)
                })?;
            }
            if let (Some(&(_, kept)), Some(dropout)) = (between, self.network.dropout)
                && self.spaces.is_training
            {
                dropout.generator.draw(self.stream, kept, 1.0 - dropout.probability)?;
                self.thin(output, kept)?;
            }
            input = output;
        }
        Ok(())
    }

    pub(super) fn thin(&self, tensor: Tensor, kept: Tensor) -> Result {
        let Some(dropout) = self.network.dropout else { return Ok(()) };
        Thin.run(
            self.stream,
            Scalar::Value((1.0 - dropout.probability).recip(), 0.0),
            [tensor, kept],
        )
    }

    fn steps(&self, unit: u64, is_reversed: bool, input: Tensor, output: Tensor) -> Result {
        let (stream, Network { cell, has_biases, hidden_size, .. }) = (self.stream, *self.network);
        let (weights, saved) =
            (self.network.weights(self.weights, unit), self.spaces.units[unit as usize]);
        let [from_inputs, from_state] = weights.matrices.map(transposed);
        let first_gate = |gates: Tensor| gates.part(1, 0..hidden_size);
        let [input_bias, state_bias] = weights.biases.map(|it| it.map_or(Tensor::NONE, first_gate));
        let key = Forward { cell, has_biases, is_projected: weights.projection.is_some() };
        multiply(stream, saved.gates, [input, from_inputs], REPLACE)?;

        for (rows, active) in self.sequences.steps(is_reversed) {
            let [output, gates, kept, previous, unprojected] =
                [output, saved.gates, saved.kept, saved.previous, saved.unprojected]
                    .map(|it| it.part(0, rows.clone()));
            let [hidden, cell, recurrent] =
                [self.spaces.states[0], self.spaces.states[1], self.spaces.recurrent]
                    .map(|it| it.part(0, active.clone()));
            multiply(stream, recurrent, [hidden, from_state], REPLACE)?;
            let run = |output, hidden, previous| {
                let [gates, recurrent] = [gates, recurrent].map(first_gate);
                key.run(
                    stream,
                    hidden_size,
                    [
                        output, gates, recurrent, input_bias, state_bias, hidden, cell, kept,
                        previous,
                    ],
                )
            };
            let Some(projection) = weights.projection else {
                run(output, hidden, previous)?;
                continue;
            };
            run(unprojected, Tensor::NONE, Tensor::NONE)?;
            copy(stream, previous, hidden)?;
            multiply(stream, hidden, [unprojected, transposed(projection)], REPLACE)?;
            copy(stream, output, hidden)?;
        }
        Ok(())
    }
}
