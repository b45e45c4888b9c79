//! What lies in the program's workspace, and in the reserve that it keeps from the forward pass to
//! the gradients.

use anywarp_base::Element;
use anywarp_tensor::Tensor;

use super::{Cell, Network, Sequences};

const ALIGN: u64 = 256;

/// What a unit computes for each row. Outside training, all units share one.
#[derive(Clone, Copy)]
pub struct Rows {
    /// First the inputs' part of the gates, and then their values.
    pub gates: Tensor,
    /// For an LSTM the cell state before the step, and for a GRU the state's part of the new gate.
    pub kept: Tensor,
    /// The hidden state before the step.
    pub previous: Tensor,
    /// What is projected, and the gradient of the projection's result.
    pub unprojected: Tensor,
    pub projected_gradient: Tensor,
    /// Of the inputs' part and of the state's, which differ only in a GRU.
    pub gate_gradients: [Tensor; 2],
}

pub struct Spaces {
    pub is_training: bool,
    pub units: Vec<Rows>,
    /// Of each layer but the last: its output after dropout, and what that kept.
    pub outputs: Vec<(Tensor, Tensor)>,
    /// Of those outputs, in turn.
    pub output_gradients: [Tensor; 2],
    /// For each sequence: its states, their gradients, and room for its gates.
    pub states: [Tensor; 2],
    pub state_gradients: [Tensor; 2],
    pub recurrent: Tensor,
    /// Of the workspace and the reserve.
    pub bytes: [u64; 2],
}

struct Cursor(u64);

impl Cursor {
    fn take(&mut self, element: Element, rows: u64, columns: u64) -> Tensor {
        let tensor = Tensor::dense(self.0, element, &[rows, columns]);
        let bytes = tensor.count().saturating_mul(element.bytes() as u64);
        self.0 = self.0.saturating_add(bytes.div_ceil(ALIGN).saturating_mul(ALIGN));
        tensor
    }
}

impl Spaces {
    /// From the addresses of the workspace and the reserve.
    pub fn new(
        network: &Network,
        sequences: &Sequences,
        is_training: bool,
        addresses: [u64; 2],
    ) -> Spaces {
        let Network { element, hidden_size, output_size, layers, directions, .. } = *network;
        let (sum, rows, count, width) =
            (element.sum(), sequences.rows(), sequences.count, directions * output_size);
        let [mut work, mut reserve] = addresses.map(Cursor);
        let states = [work.take(element, count, output_size), work.take(sum, count, hidden_size)];
        let state_gradients = [work.take(sum, count, output_size), states[1]];
        let recurrent = work.take(sum, count, network.gate_rows());
        let output_gradients =
            [1, 2].map(|needs| work.take(element, rows * u64::from(layers > needs), width));

        let (units, outputs) = if is_training {
            let dropped = rows * u64::from(network.dropout.is_some());
            let units = (0..network.units())
                .map(|_| Rows::new(&mut reserve, network, rows, rows))
                .collect();
            let output =
                |_| (reserve.take(element, rows, width), reserve.take(Element::I8, dropped, width));
            (units, (1..layers).map(output).collect())
        } else {
            let output = |layer| (output_gradients[(layer as usize - 1) % 2], Tensor::NONE);
            (
                vec![Rows::new(&mut work, network, rows, 0); network.units() as usize],
                (1..layers).map(output).collect(),
            )
        };
        let bytes = [work.0 - addresses[0], reserve.0 - addresses[1]];
        Spaces {
            is_training,
            units,
            outputs,
            output_gradients,
            states,
            state_gradients,
            recurrent,
            bytes,
        }
    }
}

impl Rows {
    fn new(cursor: &mut Cursor, network: &Network, rows: u64, gradient_rows: u64) -> Rows {
        let Network { element, hidden_size, output_size, cell, .. } = *network;
        let projects = u64::from(network.is_projected());
        let gradient = cursor.take(element, gradient_rows, network.gate_rows());
        let other = if cell == Cell::Gru {
            cursor.take(element, gradient_rows, network.gate_rows())
        } else {
            gradient
        };
        Rows {
            gates: cursor.take(element.sum(), rows, network.gate_rows()),
            kept: cursor.take(element.sum(), rows, hidden_size),
            previous: cursor.take(element, rows, output_size),
            unprojected: cursor.take(element, rows * projects, hidden_size),
            projected_gradient: cursor.take(element, gradient_rows * projects, output_size),
            gate_gradients: [gradient, other],
        }
    }
}
