//! Recurrent networks, their sequences, and their dropout.

use anywarp_base::{Element, Error, Items, OptionalOut, Out, Result, Stream, unsupported, valid};
use anywarp_tensor::Tensor;

use super::edge::{Data, Descriptor, calls, choice, descriptors, real_element, size};
use super::tensors::Shape;
use crate::multiply::{ADD, REPLACE};
use crate::random::Generator;
use crate::recurrent::{Cell, Dropout, Network, Pass, Sequences, Spaces, States};

const PACKED: i32 = 1;
const BATCH_MAJOR: i32 = 2;
/// It keeps the sizes of the weights and of the spaces far from overflowing.
const MOST_LAYERS: u64 = 1 << 12;
const MOST_FEATURES: u64 = 1 << 22;

#[derive(Clone)]
pub struct Batch {
    sequences: Sequences,
    element: Element,
    width: u64,
}

type Net = Descriptor<Network>;
type Rows = Descriptor<Batch>;
/// A probability of zero needs no generator.
type Dropping = Descriptor<Option<Dropout>>;

impl Dropping {
    fn describe(self, probability: f32, states: u64, bytes: usize) -> Result {
        valid((0.0..=1.0).contains(&probability) && (states == 0 || bytes >= Generator::BYTES))?;
        self.set(
            (probability > 0.0).then_some(Dropout {
                probability: probability.into(),
                generator: Generator(states),
            }),
        )
    }
}

/// One call's descriptors, which go together.
struct Call {
    network: Network,
    sequences: Sequences,
}

impl Call {
    fn new(net: Net, x: Rows) -> Result<Call> {
        let call = Call { network: net.get()?, sequences: x.get()?.sequences };
        call.matrix(x, Data(0), call.network.input_size).map(|_| call)
    }

    fn matrix(&self, rows: Rows, data: Data, wanted_width: u64) -> Result<Tensor> {
        let Batch { sequences, element, width } = rows.get()?;
        valid(
            sequences == self.sequences && element == self.network.element && width == wanted_width,
        )?;
        Ok(Tensor::dense(data.0, element, &[sequences.rows(), width]))
    }

    fn input(&self, rows: Rows, data: Data) -> Result<Tensor> {
        self.matrix(rows, data, self.network.input_size)
    }

    fn output(&self, rows: Rows, data: Data) -> Result<Tensor> {
        self.matrix(rows, data, self.network.directions * self.network.output_size)
    }

    /// The hidden and the cell states, or their gradients, at each end of a pass.
    fn states(&self, shapes: [Shape; 2], addresses: [[u64; 2]; 2]) -> Result<[States; 2]> {
        let (network, mut all) = (&self.network, [[None; 2]; 2]);
        for (kind, width) in [network.output_size, network.hidden_size]
            .into_iter()
            .enumerate()
            .take(network.cell.states())
        {
            for end in (0..2).filter(|&end| addresses[end][kind] != 0) {
                let (tensor, shape) = (
                    shapes[kind].at(Data(addresses[end][kind]))?,
                    [network.units(), self.sequences.count, width],
                );
                valid(
                    tensor.element == network.element
                        && tensor.spreads_over(&Tensor::dense(0, tensor.element, &shape)),
                )?;
                valid(tensor.shape().starts_with(&shape))?;
                all[end][kind] = Some(Tensor::new(
                    tensor.address,
                    tensor.element,
                    (0..3).map(|axis| (shape[axis], tensor.stride(axis))),
                ));
            }
        }
        Ok(all)
    }

    /// The weights, the workspace and the reserve each come with their size.
    fn pass<'s>(
        &'s self,
        stream: &'s Stream,
        is_training: bool,
        weights: (usize, Data),
        spaces: [(usize, u64); 2],
    ) -> Result<Pass<'s>> {
        let (network, sequences, given) = (&self.network, &self.sequences, spaces);
        let spaces = Spaces::new(network, sequences, is_training, given.map(|it| it.1));
        let has_room = |((bytes, address), needed): ((usize, u64), u64)| {
            needed == 0 || (bytes as u64 >= needed && address != 0)
        };
        valid(
            weights.0 as u64 >= network.weight_bytes()
                && given.into_iter().zip(spaces.bytes).all(has_room),
        )?;
        valid(
            !is_training
                || network.layers == 1
                || network.dropout.is_none_or(|it| it.generator.0 != 0),
        )?;
        Ok(Pass { stream, network, sequences, spaces, weights: weights.1.0 })
    }
}

/// The matrix and the bias of one gate, for the inputs or for the state, or an LSTM's projection.
fn weight_parts(
    network: &Network,
    address: u64,
    unit: i32,
    number: i32,
) -> Result<[Option<Tensor>; 2]> {
    valid((unit as u64) < network.units())?;
    let (weights, gates, size) =
        (network.weights(address, unit as u64), network.cell.gates(), network.hidden_size);
    let (side, gate) = ((number as u64 / gates) as usize, number as u64 % gates);
    let rows = |all: Tensor| all.part(0, gate * size..(gate + 1) * size);
    let parts = match (side, gate) {
        (0 | 1, _) => [
            Some(rows(weights.matrices[side])),
            weights.biases[side].map(|it| rows(it.swapped(0, 1))),
        ],
        (2, 0) if network.cell == Cell::Lstm => [weights.projection, None],
        _ => return Err(Error::InvalidValue),
    };
    Ok(parts.map(|part| {
        part.map(|it| Tensor::dense(it.address, it.element, &[1, it.size(0), it.size(1)]))
    }))
}

descriptors! {
    Network: cudnnCreateRNNDescriptor, cudnnDestroyRNNDescriptor;
    Batch: cudnnCreateRNNDataDescriptor, cudnnDestroyRNNDataDescriptor;
    Option<Dropout>: cudnnCreateDropoutDescriptor, cudnnDestroyDropoutDescriptor;
}

calls! {
    cudnnDropoutGetStatesSize(_stream: Stream, bytes: Out<usize>) {
        bytes.set(Generator::BYTES)
    }

    cudnnSetDropoutDescriptor(dropping: Dropping, stream: Stream, probability: f32, states: u64,
        bytes: usize, seed: u64) {
        dropping.describe(probability, states, bytes)?;
        if states == 0 { Ok(()) } else { Generator(states).seed(&stream, seed) }
    }

    cudnnRestoreDropoutDescriptor(dropping: Dropping, _stream: Stream, probability: f32,
        states: u64, bytes: usize, _seed: u64) {
        dropping.describe(probability, states, bytes)
    }

    // Every algorithm is our one, which sums in single precision at least.
    cudnnSetRNNDescriptor_v8(net: Net, _algorithm: i32, cell: i32, biases: i32, directions: i32,
        input_mode: i32, code: i32, _sum_code: i32, _math_type: i32, input_size: i32,
        hidden_size: i32, output_size: i32, layers: i32, dropping: Dropping, _flags: u32) {
        let network = Network {
            cell: choice(&Cell::ALL, cell)?,
            element: real_element(code)?,
            input_size: size(input_size)?,
            hidden_size: size(hidden_size)?,
            output_size: size(output_size)?,
            layers: size(layers)?,
            directions: choice(&[1, 2], directions)?,
            has_biases: choice(&[[false; 2], [true, false], [true; 2], [false, true]], biases)?,
            dropout: dropping.get().ok().flatten(),
        };
        let Network { input_size, hidden_size, output_size, layers, .. } = network;
        let is_huge = input_size.max(hidden_size) > MOST_FEATURES || layers > MOST_LAYERS;
        let may_project = network.cell == Cell::Lstm && output_size < hidden_size;
        if is_huge || (output_size != hidden_size && !may_project) {
            return Err(Error::NotSupported);
        }
        match choice(&[false, true], input_mode)? {
            true => unsupported("a recurrent network with CUDNN_SKIP_INPUT"),
            false => net.set(network),
        }
    }

    cudnnSetRNNDataDescriptor(rows: Rows, code: i32, layout: i32, longest: i32, count: i32,
        width: i32, lengths: Items<i32>, _padding: usize) {
        let lengths = lengths.first(size(count)? as usize)?;
        valid((0..3).contains(&layout) && lengths.iter().all(|it| (0..=longest).contains(it)))?;
        if layout != PACKED && lengths.iter().any(|&it| it != longest) {
            return unsupported("padded sequences in a recurrent network (packed ones work)");
        }
        if layout == BATCH_MAJOR && count > 1 {
            return unsupported("sequences by batch in a recurrent network (those by time work)");
        }
        valid(lengths[0] > 0 && lengths.is_sorted_by(|a, b| a >= b))?;
        let (element, width) = (real_element(code)?, size(width)?);
        rows.set(Batch { sequences: Sequences::new(lengths), element, width })
    }

    cudnnGetRNNWeightSpaceSize(_stream: Stream, net: Net, bytes: Out<u64>) {
        bytes.set(net.get()?.weight_bytes())
    }

    cudnnGetRNNWeightParams(_stream: Stream, net: Net, unit: i32, _bytes: usize, weights: u64,
        number: i32, matrix_shape: Shape, matrix: Option<Out<u64>>, bias_shape: Shape,
        bias: Option<Out<u64>>) {
        let parts = weight_parts(&net.get()?, weights, unit, number)?;
        let outs = [(matrix_shape, matrix), (bias_shape, bias)];
        for (part, (shape, out)) in parts.into_iter().zip(outs) {
            out.offer(part.map_or(0, |it| it.address));
            if !shape.is_null() {
                shape.replace(part)?;
            }
        }
        Ok(())
    }

    cudnnGetRNNTempSpaceSizes(_stream: Stream, net: Net, mode: i32, x_rows: Rows,
        workspace: Option<Out<u64>>, reserve: Option<Out<u64>>) {
        let Call { network, sequences } = Call::new(net, x_rows)?;
        let bytes = Spaces::new(&network, &sequences, choice(&[false, true], mode)?, [0; 2]).bytes;
        workspace.offer(bytes[0]);
        reserve.offer(bytes[1]);
        Ok(())
    }

    cudnnRNNForward(stream: Stream, net: Net, mode: i32, _lengths: u64, x_rows: Rows, x: Data,
        y_rows: Rows, y: Data, h_shape: Shape, hx: u64, hy: u64, c_shape: Shape, cx: u64, cy: u64,
        weight_bytes: usize, weights: Data, workspace_bytes: usize, workspace: u64,
        reserve_bytes: usize, reserve: u64) {
        let call = Call::new(net, x_rows)?;
        let spaces = [(workspace_bytes, workspace), (reserve_bytes, reserve)];
        let is_training = choice(&[false, true], mode)?;
        let pass = call.pass(&stream, is_training, (weight_bytes, weights), spaces)?;
        let states = call.states([h_shape, c_shape], [[hx, cx], [hy, cy]])?;
        pass.forward(call.input(x_rows, x)?, call.output(y_rows, y)?, states)
    }

    // The reserve has all that these need of the outputs and the first states.
    cudnnRNNBackwardData_v8(stream: Stream, net: Net, _lengths: u64, y_rows: Rows, _y: u64,
        dy: Data, x_rows: Rows, dx: Data, h_shape: Shape, _hx: u64, dhy: u64, dhx: u64,
        c_shape: Shape, _cx: u64, dcy: u64, dcx: u64, weight_bytes: usize, weights: Data,
        workspace_bytes: usize, workspace: u64, reserve_bytes: usize, reserve: u64) {
        let call = Call::new(net, x_rows)?;
        let spaces = [(workspace_bytes, workspace), (reserve_bytes, reserve)];
        let pass = call.pass(&stream, true, (weight_bytes, weights), spaces)?;
        let states = call.states([h_shape, c_shape], [[dhy, dcy], [dhx, dcx]])?;
        pass.data_gradient(call.input(x_rows, dx)?, call.output(y_rows, dy)?, states)
    }

    cudnnRNNBackwardWeights_v8(stream: Stream, net: Net, mode: i32, _lengths: u64, x_rows: Rows,
        x: Data, _h_shape: Shape, _hx: u64, _y_rows: Rows, _y: u64, weight_bytes: usize,
        gradient: Data, workspace_bytes: usize, workspace: u64, reserve_bytes: usize,
        reserve: u64) {
        let call = Call::new(net, x_rows)?;
        let spaces = [(workspace_bytes, workspace), (reserve_bytes, reserve)];
        let pass = call.pass(&stream, true, (weight_bytes, gradient), spaces)?;
        pass.weight_gradient(call.input(x_rows, x)?, choice(&[ADD, REPLACE], mode)?)
    }
}
