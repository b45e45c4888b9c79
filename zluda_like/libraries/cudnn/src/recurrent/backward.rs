//! The gradients. That of the data comes first, and leaves the gates' in the reserve for that of
//! the weights.

use anywarp_base::{Result, Scalar};
use anywarp_tensor::{Elementwise, Join, Reduction, Temporary, Tensor, blend, copy};

use super::cells::Backward;
use super::{Cell, Network, Pass, States};
use crate::multiply::{ADD, REPLACE, multiply, transposed};

impl Pass<'_> {
    /// The gradients of the states are those of the last and of the first.
    pub fn data_gradient(&self, dx: Tensor, dy: Tensor, states: [States; 2]) -> Result {
        let mut above = dy;
        for layer in (0..self.network.layers).rev() {
            let between = layer.checked_sub(1).map(|below| below as usize);
            let below = between.map_or(dx, |it| self.spaces.output_gradients[it % 2]);
            for (direction, scalars) in (0..self.network.directions).zip([REPLACE, ADD]) {
                let (unit, above) = (self.unit(layer, direction), self.side(above, direction));
                self.with_states(unit, self.spaces.state_gradients, states, || {
                    self.steps_back(unit, direction == 0, above)
                })?;
                let factors = [
                    self.spaces.units[unit as usize].gate_gradients[0],
                    self.network.weights(self.weights, unit).matrices[0],
                ];
                multiply(self.stream, below, factors, scalars)?;
            }
            between.map_or(Ok(()), |it| self.thin(below, self.spaces.outputs[it].1))?;
            above = below;
        }
        Ok(())
    }

    fn steps_back(&self, unit: u64, is_reversed: bool, above: Tensor) -> Result {
        let (stream, Network { cell, hidden_size, .. }) = (self.stream, *self.network);
        let (weights, saved) =
            (self.network.weights(self.weights, unit), self.spaces.units[unit as usize]);
        let (key, scalars) = (
            Backward { cell, is_projected: weights.projection.is_some() },
            if cell == Cell::Gru { ADD } else { REPLACE },
        );
        let first_gate = |gates: Tensor| gates.part(1, 0..hidden_size);

        for (rows, active) in self.sequences.steps(is_reversed) {
            let now = |tensor: Tensor| tensor.part(0, rows.clone());
            let ([to_inputs, to_state], above) = (saved.gate_gradients.map(now), now(above));
            let [hidden, cell] = self.spaces.state_gradients.map(|it| it.part(0, active.clone()));
            let [inner, above, previous] = match weights.projection {
                None => [hidden, above, now(saved.previous)],
                Some(projection) => {
                    let (whole, inner) = (
                        now(saved.projected_gradient),
                        first_gate(self.spaces.recurrent.part(0, active)),
                    );
                    blend(stream, hidden, above, ADD)?;
                    copy(stream, whole, hidden)?;
                    multiply(stream, inner, [whole, projection], REPLACE)?;
                    [inner, Tensor::NONE, Tensor::NONE]
                }
            };
            let [first, second, gates] = [to_inputs, to_state, now(saved.gates)].map(first_gate);
            key.run(
                stream,
                hidden_size,
                [first, second, gates, inner, cell, above, now(saved.kept), previous],
            )?;
            multiply(stream, hidden, [to_state, weights.matrices[1]], scalars)?;
        }
        Ok(())
    }

    /// It adds to the gradient, or replaces it.
    pub fn weight_gradient(&self, x: Tensor, scalars: [Scalar; 2]) -> Result {
        let (stream, network) = (self.stream, self.network);
        let sums = Temporary::new(stream, network.element.sum(), &[1, network.gate_rows()])?;
        for (unit, saved) in (0..).zip(&self.spaces.units) {
            let (gradient, layer) =
                (network.weights(self.weights, unit), (unit / network.directions) as usize);
            let input = layer.checked_sub(1).map_or(x, |below| self.spaces.outputs[below].0);
            for (side, operand) in [input, saved.previous].into_iter().enumerate() {
                let gates = saved.gate_gradients[side];
                multiply(stream, gradient.matrices[side], [transposed(gates), operand], scalars)?;
                if let Some(bias) = gradient.biases[side] {
                    Join::Add.reduce(stream, [gates], *sums)?;
                    blend(stream, bias, *sums, scalars)?;
                }
            }
            if let Some(projection) = gradient.projection {
                multiply(
                    stream,
                    projection,
                    [transposed(saved.projected_gradient), saved.unprojected],
                    scalars,
                )?;
            }
        }
        Ok(())
    }
}
