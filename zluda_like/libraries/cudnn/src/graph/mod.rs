//! Graphs of operations, such as a convolution with its bias, or attention. The operations run one
//! after another, and a virtual tensor lies in scratch from its first use to its last.

mod pointwise;
mod steps;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anywarp_base::{Element, Error, Result, Scalar, Stream, read_scalar, unsupported, valid};
use anywarp_tensor::{Temporary, Tensor, fill};

pub use pointwise::{Function, Pointwise, kernels};
pub use steps::Operation;

/// A tensor of a graph, without its address.
#[derive(Clone, Copy)]
pub struct Value {
    pub id: i64,
    pub tensor: Tensor,
    pub storage: Storage,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Device,
    /// One number, which is read at the call.
    Host,
    Virtual,
}

#[derive(Clone)]
pub struct Node {
    pub operation: Operation,
    pub inputs: Vec<Value>,
    pub output: Value,
}

/// Each node comes after those that make its inputs.
pub struct Graph(Vec<Node>);

/// Where a value is now. A view of another has that one's type.
#[derive(Clone)]
struct Place<'s> {
    address: u64,
    element: Element,
    /// A virtual tensor's strides give only the order of its axes: NVIDIA's front end lets them
    /// overlap.
    is_packed: bool,
    _scratch: Option<Rc<Temporary<'s>>>,
}

impl Graph {
    pub fn new(mut waiting: Vec<Node>) -> Result<Graph> {
        let mut unmade = BTreeSet::from_iter(waiting.iter().map(|node| node.output.id));
        valid(!waiting.is_empty() && unmade.len() == waiting.len())?;
        let mut inputs = waiting.iter().flat_map(|node| &node.inputs);
        valid(inputs.all(|it| it.storage != Storage::Virtual || unmade.contains(&it.id)))?;
        let mut nodes = Vec::new();
        while !waiting.is_empty() {
            let is_ready = |node: &Node| node.inputs.iter().all(|it| !unmade.contains(&it.id));
            let node =
                waiting.remove(waiting.iter().position(is_ready).ok_or(Error::InvalidValue)?);
            valid(node.output.storage != Storage::Host)?;
            unmade.remove(&node.output.id);
            nodes.push(node);
        }
        Ok(Graph(nodes).sparing_masked_rows())
    }

    /// Products with an exponential are attention, which NVIDIA's library runs as one kernel.
    fn sparing_masked_rows(mut self) -> Graph {
        let has = |test: fn(&Operation) -> bool| self.0.iter().any(|node| test(&node.operation));
        let is_attention = has(|it| matches!(it, Operation::Product))
            && has(|it| {
                matches!(it, Operation::Pointwise(Pointwise { function: Function::Exp, .. }))
            });
        for node in &mut self.0 {
            if let Operation::Pointwise(pointwise) = &mut node.operation {
                pointwise.spares_masked = is_attention;
            }
        }
        self
    }

    /// # Safety
    /// The address of each value on the host leads to its number.
    pub unsafe fn run(&self, stream: &Stream, addresses: &BTreeMap<i64, u64>) -> Result {
        let mut places = BTreeMap::new();
        for value in self.0.iter().flat_map(|node| node.inputs.iter().chain([&node.output])) {
            if value.storage == Storage::Virtual || places.contains_key(&value.id) {
                continue;
            }
            let (address, element) =
                (addresses.get(&value.id).copied().unwrap_or(0), value.tensor.element);
            valid(address != 0)?;
            let mut place = Place { address, element, is_packed: false, _scratch: None };
            if value.storage == Storage::Host {
                // SAFETY: the caller's promise.
                let Scalar::Value(number, _) = unsafe { read_scalar(address as _, element) }?
                else {
                    unreachable!("it was read")
                };
                place = Place::new(stream, value)?;
                fill(stream, place.tensor(value), number)?;
            }
            places.insert(value.id, place);
        }
        for (index, node) in self.0.iter().enumerate() {
            let inputs = Vec::from_iter(node.inputs.iter().map(|it| places[&it.id].tensor(it)));
            let (output, is_virtual) = (&node.output, node.output.storage == Storage::Virtual);
            if is_virtual && matches!(node.operation, Operation::View) {
                places.insert(
                    output.id,
                    Place { is_packed: false, ..places[&node.inputs[0].id].clone() },
                );
            } else {
                if is_virtual {
                    places.insert(output.id, Place::new(stream, output)?);
                }
                node.operation.run(stream, places[&output.id].tensor(output), &inputs)?;
            }
            let later = || self.0[index + 1..].iter().flat_map(|node| &node.inputs);
            for spent in node.inputs.iter().filter(|it| later().all(|other| other.id != it.id)) {
                places.remove(&spent.id);
            }
        }
        Ok(())
    }
}

impl Node {
    pub fn new(operation: Operation, inputs: Vec<Value>, output: Value) -> Result<Node> {
        if let Operation::Convolution(_, _, [_, beta]) = operation {
            valid(beta == Scalar::ZERO || output.storage != Storage::Virtual)?;
        }
        let has_gaps = |it: &Value| {
            let packed = it.tensor.packed(it.tensor.element);
            (0..packed.rank()).any(|axis| packed.stride(axis) != it.tensor.stride(axis))
        };
        if let (Operation::View, [viewed]) = (&operation, &inputs[..])
            && viewed.storage == Storage::Virtual
            && has_gaps(viewed)
        {
            return unsupported("a reshaping of a virtual tensor with gaps");
        }
        operation.check(&output.tensor, &Vec::from_iter(inputs.iter().map(|it| it.tensor)))?;
        Ok(Node { operation, inputs, output })
    }
}

impl<'s> Place<'s> {
    fn new(stream: &'s Stream, value: &Value) -> Result<Place<'s>> {
        let scratch = Temporary::like(stream, value.tensor.element, &value.tensor)?;
        let Tensor { address, element, .. } = *scratch;
        Ok(Place { address, element, is_packed: true, _scratch: Some(Rc::new(scratch)) })
    }

    fn tensor(&self, value: &Value) -> Tensor {
        let mut tensor = value.tensor.at(self.address);
        tensor.element = self.element;
        if self.is_packed { tensor.packed(self.element) } else { tensor }
    }
}

/// How many elements lie from its first to its last. No stride is negative.
pub fn span(tensor: &Tensor) -> u64 {
    tensor
        .axes()
        .iter()
        .map(|it| (it.size - 1).saturating_mul(it.stride as u64))
        .fold(1, u64::saturating_add)
}
