//! What a network is, where its weights lie, and the shape of a batch of sequences.

use std::ops::Range;

use anywarp_base::Element;
use anywarp_tensor::Tensor;

use super::Cell;
use crate::random::Generator;

#[derive(Clone, Copy)]
pub struct Network {
    pub cell: Cell,
    pub element: Element,
    pub input_size: u64,
    pub hidden_size: u64,
    /// Less than the hidden size where an LSTM projects.
    pub output_size: u64,
    pub layers: u64,
    pub directions: u64,
    /// For the inputs, and for the state.
    pub has_biases: [bool; 2],
    /// Between layers, in training.
    pub dropout: Option<Dropout>,
}

#[derive(Clone, Copy)]
pub struct Dropout {
    pub probability: f64,
    pub generator: Generator,
}

/// Those of one unit. Each pair is for the inputs and for the state, with all gates' rows together.
pub struct Weights {
    pub matrices: [Tensor; 2],
    pub biases: [Option<Tensor>; 2],
    pub projection: Option<Tensor>,
}

impl Network {
    pub fn units(&self) -> u64 {
        self.layers * self.directions
    }

    pub fn gate_rows(&self) -> u64 {
        self.cell.gates() * self.hidden_size
    }

    pub fn is_projected(&self) -> bool {
        self.output_size < self.hidden_size
    }

    fn inputs_of(&self, unit: u64) -> u64 {
        if unit < self.directions { self.input_size } else { self.directions * self.output_size }
    }

    /// As in NVIDIA's library, since programs save the whole block: all matrices, then all biases.
    /// This counts the elements of those before a unit.
    fn before(&self, unit: u64) -> [u64; 2] {
        let projection = u64::from(self.is_projected()) * self.output_size * self.hidden_size;
        let each = |unit| self.gate_rows() * (self.inputs_of(unit) + self.output_size) + projection;
        let first = unit.min(self.directions);
        let biases = self.has_biases.iter().filter(|&&it| it).count() as u64;
        [first * each(0) + (unit - first) * each(self.directions), unit * biases * self.gate_rows()]
    }

    pub fn weight_bytes(&self) -> u64 {
        self.before(self.units()).iter().sum::<u64>() * self.element.bytes() as u64
    }

    pub fn weights(&self, address: u64, unit: u64) -> Weights {
        let take = |next: &mut u64, shape: [u64; 2]| {
            let tensor =
                Tensor::dense(address + *next * self.element.bytes() as u64, self.element, &shape);
            *next += tensor.count();
            tensor
        };
        let [mut matrix, mut bias] = self.before(unit);
        bias += self.before(self.units())[0];
        Weights {
            matrices: [self.inputs_of(unit), self.output_size]
                .map(|it| take(&mut matrix, [self.gate_rows(), it])),
            biases: self.has_biases.map(|it| it.then(|| take(&mut bias, [1, self.gate_rows()]))),
            projection: self
                .is_projected()
                .then(|| take(&mut matrix, [self.output_size, self.hidden_size])),
        }
    }
}

/// Packed: the first element of every sequence, then the second of those that have one, and so on.
/// The longer sequences come first.
#[derive(Clone, PartialEq, Eq)]
pub struct Sequences {
    pub count: u64,
    /// The rows of each time.
    steps: Vec<Range<u64>>,
}

impl Sequences {
    /// The lengths do not rise.
    pub fn new(lengths: &[i32]) -> Sequences {
        let mut end = 0;
        let steps = (0..lengths[0]).map(|time| {
            let start = end;
            end += lengths.partition_point(|&length| length > time) as u64;
            start..end
        });
        Sequences { count: lengths.len() as u64, steps: steps.collect() }
    }

    pub fn rows(&self) -> u64 {
        self.steps.last().map_or(0, |it| it.end)
    }

    /// Each time's rows, and the sequences that they belong to.
    pub fn steps(&self, is_reversed: bool) -> impl Iterator<Item = (Range<u64>, Range<u64>)> {
        (0..self.steps.len()).map(move |index| {
            let rows = &self.steps[if is_reversed { self.steps.len() - 1 - index } else { index }];
            (rows.clone(), 0..rows.end - rows.start)
        })
    }
}
