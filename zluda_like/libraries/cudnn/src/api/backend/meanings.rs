//! What each kind of descriptor means when it is finalised.

use std::sync::Arc;

use anywarp_base::{Element, Error, Result, Scalar, unsupported, valid};
use anywarp_tensor::{Join, MAX_RANK, Tensor};

use super::names::*;
use super::record::{Attribute, Meaning, Record};
use crate::api::edge::{choice, element, size};
use crate::convolution::{Direction, Settings, Slide};
use crate::graph::{Function, Graph, Node, Operation, Pointwise, Storage, Value};
use crate::random::WORD;

/// The two `cudnnDataType_t`s that only graphs have.
const LONG: i64 = 10;
const TRUTH: i64 = 11;

impl Record {
    /// It also gives the attributes that a program can only read. There is one engine, which has no
    /// knobs or notes and needs no workspace.
    pub fn finalised(mut self) -> Result<Record> {
        let meaning_of =
            |name, kind| self.record(name, kind)?.meaning.clone().ok_or(Error::InvalidValue);
        let (meaning, answers) = match self.kind {
            Kind::Tensor => (Meaning::Value(Box::new(self.as_value()?)), vec![]),
            Kind::Graph => (
                Meaning::Graph(Arc::new(self.as_graph()?)),
                vec![(ENGINE_COUNT, Attribute::integer(1))],
            ),
            Kind::Engine => {
                valid(self.integer(ENGINE_INDEX)? == 0)?;
                (meaning_of(ENGINE_GRAPH, Kind::Graph)?, vec![])
            }
            Kind::Configuration => {
                let shared =
                    Attribute::Numbers(type_of(SHARED_BYTES).expect("it is known"), vec![0; 4]);
                (
                    meaning_of(ENGINE, Kind::Engine)?,
                    vec![(CONFIGURATION_WORKSPACE, Attribute::integer(0)), (SHARED_BYTES, shared)],
                )
            }
            Kind::Heuristic => {
                let graph = Attribute::record(self.record(HEURISTIC_GRAPH, Kind::Graph)?.clone());
                let engine = Record::new(
                    Kind::Engine,
                    [(ENGINE_GRAPH, graph), (ENGINE_INDEX, Attribute::integer(0))],
                );
                let configuration = Record::new(
                    Kind::Configuration,
                    [(ENGINE, Attribute::record(engine.finalised()?))],
                );
                (Meaning::Plain, vec![(RESULTS, Attribute::record(configuration.finalised()?))])
            }
            Kind::Plan => (
                meaning_of(CONFIGURATION, Kind::Configuration)?,
                vec![(PLAN_WORKSPACE, Attribute::integer(0))],
            ),
            Kind::Pointers => {
                valid(self.integers(IDS)?.len() == self.integers(ADDRESSES)?.len())?;
                (Meaning::Plain, vec![])
            }
            _ => (
                self.as_node()?.map_or(Meaning::Plain, |node| Meaning::Node(Box::new(node))),
                vec![],
            ),
        };
        self.attributes.extend(answers);
        Ok(Record { meaning: Some(meaning), ..self })
    }

    fn as_value(&self) -> Result<Value> {
        let (sizes, strides) = (self.integers(SIZES)?, self.integers(STRIDES)?);
        valid(
            sizes.len() == strides.len()
                && sizes.len() <= MAX_RANK
                && strides.iter().all(|&it| it >= 0),
        )?;
        let sizes = sizes.into_iter().map(size).collect::<Result<Vec<_>>>()?;
        let storage = match [IS_VIRTUAL, IS_BY_VALUE].map(|it| self.is_set(it)) {
            [false, false] => Storage::Device,
            [true, false] => Storage::Virtual,
            [false, true] if sizes.iter().all(|&it| it == 1) => Storage::Host,
            _ => return Err(Error::InvalidValue),
        };
        let element = match (self.integer(DATA_TYPE)?, storage) {
            (TRUTH, Storage::Virtual) => Element::I8,
            (LONG, Storage::Device) => WORD,
            (code, _) => element(code as i32)?,
        };
        Ok(Value {
            id: self.integer(ID)?,
            tensor: Tensor::new(0, element, sizes.into_iter().zip(strides)),
            storage,
        })
    }

    fn as_graph(&self) -> Result<Graph> {
        if self.is_set(HAS_DYNAMIC_SHAPES) {
            return unsupported("a cuDNN graph with dynamic shapes");
        }
        let node = |record: &Arc<Record>| match &record.meaning {
            Some(Meaning::Node(node)) => Ok(Node::clone(node)),
            _ => Err(Error::InvalidValue),
        };
        Graph::new(self.records(OPERATIONS).iter().map(node).collect::<Result<_>>()?)
    }

    /// `None` if it is no operation.
    fn as_node(&self) -> Result<Option<Node>> {
        let (operation, inputs, output) = match self.kind {
            Kind::Forward => (
                self.convolution(Direction::Forward, FORWARD_ALPHA)?,
                vec![FORWARD_X, FORWARD_W],
                FORWARD_Y,
            ),
            Kind::DataGradient => {
                (self.convolution(Direction::Data, DATA_ALPHA)?, vec![DATA_W, DATA_Y], DATA_X)
            }
            Kind::FilterGradient => (
                self.convolution(Direction::Filter, FILTER_ALPHA)?,
                vec![FILTER_X, FILTER_Y],
                FILTER_W,
            ),
            Kind::Pointwise => {
                let (pointwise, count) = self.pointwise()?;
                (
                    Operation::Pointwise(pointwise),
                    [FIRST, SECOND, THIRD][..count].into(),
                    POINTWISE_Y,
                )
            }
            Kind::Product => (Operation::Product, vec![A, B], C),
            Kind::Reduction => {
                let code =
                    self.record(REDUCTION_SETTINGS, Kind::ReductionSettings)?.integer(JOIN)?;
                let join = choice(&[Join::Add, Join::Multiply, Join::Min, Join::Max], code as i32);
                let join = join
                    .or_else(|_| unsupported(format_args!("reduction {code} in a cuDNN graph")))?;
                (Operation::Reduction(join), vec![REDUCTION_X], REDUCTION_Y)
            }
            Kind::Reshape => (Operation::View, vec![RESHAPE_X], RESHAPE_Y),
            Kind::Random => {
                let settings = self.record(RANDOM_SETTINGS, Kind::RandomSettings)?;
                if settings.is_set(DISTRIBUTION) {
                    return unsupported("random numbers other than Bernoulli's in a cuDNN graph");
                }
                (
                    Operation::Bernoulli(settings.real(PROBABILITY, -1.0)),
                    vec![SEED, OFFSET],
                    RANDOM_Y,
                )
            }
            _ => return Ok(None),
        };
        for &name in inputs.iter().chain([&output]) {
            let is_long = self.record(name, Kind::Tensor)?.integer(DATA_TYPE)? == LONG;
            if is_long != [SEED, OFFSET].contains(&name) {
                return unsupported(
                    "64-bit integers in a cuDNN graph for anything but seeds, or other seeds",
                );
            }
        }
        let inputs = inputs.into_iter().map(|name| self.value(name)).collect::<Result<_>>()?;
        Node::new(operation, inputs, self.value(output)?).map(Some)
    }

    /// The attributes after `alpha` are `beta` and the settings.
    fn convolution(&self, direction: Direction, alpha: i32) -> Result<Operation> {
        let settings = self.record(alpha + 2, Kind::ConvolutionSettings)?;
        let arrays = [PADDINGS_BEFORE, PADDINGS_AFTER, FILTER_STRIDES, DILATIONS]
            .map(|it| settings.integers(it).unwrap_or_default());
        let ([before, after, strides, dilations], rank) =
            (&arrays, settings.integer(SPATIAL_RANK)? as usize);
        valid(arrays.iter().all(|it| it.len() == rank))?;
        let slide = |axis: usize| Slide {
            padding: [before[axis], after[axis]],
            stride: strides[axis],
            dilation: dilations[axis],
        };
        let flips = choice(&[true, false], settings.integer(CONVOLUTION_MODE)? as i32)?;
        let settings = Settings { slides: (0..rank).map(slide).collect(), flips };
        valid(rank > 0 && settings.slides.iter().all(Slide::is_valid))?;
        let scalars =
            [self.real(alpha, 1.0), self.real(alpha + 1, 0.0)].map(|it| Scalar::Value(it, 0.0));
        Ok(Operation::Convolution(direction, settings, scalars))
    }

    /// With its number of inputs.
    fn pointwise(&self) -> Result<(Pointwise, usize)> {
        let settings = self.record(POINTWISE_SETTINGS, Kind::PointwiseSettings)?;
        let code = settings.integer(FUNCTION)?;
        let Some((function, inputs)) = Function::of(code as i32) else {
            return unsupported(format_args!("pointwise mode {code} in a cuDNN graph"));
        };
        let constants = match function {
            Function::Elu => [settings.real(ELU_ALPHA, 1.0); 3],
            Function::Swish => [settings.real(SWISH_BETA, 1.0); 3],
            _ => {
                // The greatest number stands for no bound.
                let upper =
                    Some(settings.real(UPPER_CLIP, f64::MAX)).filter(|&it| it < f32::MAX.into());
                [
                    settings.real(LOWER_CLIP, 0.0),
                    upper.unwrap_or(f64::INFINITY),
                    settings.real(LOWER_SLOPE, 0.0),
                ]
            }
        };
        let factors = [FIRST_FACTOR, SECOND_FACTOR].map(|it| self.real(it, 1.0));
        Ok((
            Pointwise {
                function,
                factors,
                constants,
                axis: settings.integer(AXIS).unwrap_or(-1),
                spares_masked: false,
            },
            inputs,
        ))
    }
}
