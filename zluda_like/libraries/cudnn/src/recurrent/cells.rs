//! The kernels of one step. A tensor of gates is given by its first gate's columns.

use anywarp_base::{Element, Inside, Recipe, Scalar};
use anywarp_builder::{Int, Number, Pointer};
use anywarp_tensor::{Elementwise, Places, relu, sigmoid};

/// In the order of `cudnnRNNMode_t`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cell {
    Relu,
    Tanh,
    /// Its gates are input, forget, new and output.
    Lstm,
    /// Its gates are reset, update and new.
    Gru,
}

impl Cell {
    pub const ALL: [Cell; 4] = [Cell::Relu, Cell::Tanh, Cell::Lstm, Cell::Gru];

    pub fn gates(self) -> u64 {
        match self {
            Cell::Relu | Cell::Tanh => 1,
            Cell::Lstm => 4,
            Cell::Gru => 3,
        }
    }

    pub fn states(self) -> usize {
        if self == Cell::Lstm { 2 } else { 1 }
    }
}

/// The gates of one element.
#[derive(Clone, Copy)]
struct Gates(Pointer, Int);

impl Gates {
    fn get(self, gate: usize) -> Number {
        self.0.at(self.1 * gate).load()
    }

    fn all<const N: usize>(self) -> [Number; N] {
        std::array::from_fn(|gate| self.get(gate))
    }

    fn set(self, values: &[Number]) {
        values.iter().enumerate().for_each(|(gate, &value)| self.0.at(self.1 * gate).store(value));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Forward {
    pub cell: Cell,
    pub has_biases: [bool; 2],
    /// Then the hidden state is left to the caller.
    pub is_projected: bool,
}

impl Elementwise<9> for Forward {
    const NAME: &str = "cell";
    /// The hidden size.
    type Arguments = u64;

    fn build(self, size: Int, places: Places<9>) {
        places.each(
            |[output, gates, recurrent, input_bias, state_bias, hidden, cell, kept, previous]| {
                let part = |side: usize, gate: usize| {
                    let [sum, bias] = [[gates, input_bias], [recurrent, state_bias]][side]
                        .map(|it| Gates(it, size));
                    if self.has_biases[side] {
                        sum.get(gate) + bias.get(gate)
                    } else {
                        sum.get(gate)
                    }
                };
                let whole = |gate| part(0, gate) + part(1, gate);
                let (values, new) = match self.cell {
                    Cell::Relu | Cell::Tanh => {
                        let new =
                            if self.cell == Cell::Relu { relu(whole(0)) } else { whole(0).tanh() };
                        (vec![new], new)
                    }
                    Cell::Lstm => {
                        let ([input, forget, out], new, old) =
                            ([0, 1, 3].map(|it| sigmoid(whole(it))), whole(2).tanh(), cell.load());
                        let state = forget.mul_add(old, input * new);
                        kept.store(old);
                        cell.store(state);
                        (vec![input, forget, new, out], out * state.tanh())
                    }
                    Cell::Gru => {
                        let ([reset, update], from_state) =
                            ([0, 1].map(|it| sigmoid(whole(it))), part(1, 2));
                        let new = reset.mul_add(from_state, part(0, 2)).tanh();
                        kept.store(from_state);
                        (vec![reset, update, new], update.mul_add(hidden.load() - new, new))
                    }
                };
                Gates(gates, size).set(&values);
                output.store(new);
                if !self.is_projected {
                    previous.store(hidden.load());
                    hidden.store(new);
                }
            },
        );
    }
}

/// It leaves in the hidden state's gradient only what does not pass through the gates.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Backward {
    pub cell: Cell,
    /// Then the hidden state's gradient has the output's in it already.
    pub is_projected: bool,
}

impl Elementwise<8> for Backward {
    const NAME: &str = "cell_gradient";
    type Arguments = u64;

    fn build(self, size: Int, places: Places<8>) {
        places.each(|[to_inputs, to_state, gates, hidden, cell, output, kept, previous]| {
            let (gates, slope) = (Gates(gates, size), |gate: Number| gate * (1.0 - gate));
            let d = if self.is_projected { hidden.load() } else { hidden.load() + output.load() };
            let gradients = match self.cell {
                Cell::Relu => vec![gates.get(0).gt(0.0).select(d, Number::zero(d.element()))],
                Cell::Tanh => vec![d * (1.0 - gates.get(0).norm_squared())],
                Cell::Lstm => {
                    let ([input, forget, new, out], old) = (gates.all(), kept.load());
                    let shown = forget.mul_add(old, input * new).tanh();
                    let inner = (d * out).mul_add(1.0 - shown * shown, cell.load());
                    cell.store(inner * forget);
                    let to_new = inner * input * (1.0 - new * new);
                    vec![
                        inner * new * slope(input),
                        inner * old * slope(forget),
                        to_new,
                        d * shown * slope(out),
                    ]
                }
                Cell::Gru => {
                    let [reset, update, new] = gates.all();
                    let to_new = d * (1.0 - update) * (1.0 - new * new);
                    let to_reset = to_new * kept.load() * slope(reset);
                    let to_update = d * (previous.load() - new) * slope(update);
                    Gates(to_state, size).set(&[to_reset, to_update, to_new * reset]);
                    hidden.store(d * update);
                    vec![to_reset, to_update, to_new]
                }
            };
            Gates(to_inputs, size).set(&gradients);
        });
    }
}

/// Zeroes what dropout has not kept, and scales the rest.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Thin;

impl Elementwise<2> for Thin {
    const NAME: &str = "dropout";
    type Arguments = Scalar;

    fn build(self, factor: Inside<Scalar>, places: Places<2>) {
        let factor = factor.get(places.elements[0]);
        places.each(|[x, kept]| {
            x.store(kept.load().is_zero().select(Number::zero(factor.element()), x.load() * factor))
        });
    }
}

pub fn kernels(data: Element) -> Vec<Recipe> {
    let sum = data.sum();
    let cells = Cell::ALL.map(|cell| (cell, false)).into_iter().chain([(Cell::Lstm, true)]);
    let both = |(cell, is_projected)| {
        let forward = Forward { cell, has_biases: [true; 2], is_projected };
        [
            forward.recipe([data, sum, sum, data, data, data, sum, sum, data]),
            Backward { cell, is_projected }.recipe([data, data, sum, sum, sum, data, sum, data]),
        ]
    };
    cells.flat_map(both).chain([Thin.recipe([data, Element::I8])]).collect()
}
