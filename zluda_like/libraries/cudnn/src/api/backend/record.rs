//! A descriptor of the graph interface: attributes that are set one by one, and then finalised.

use std::collections::BTreeMap;
use std::sync::Arc;

use anywarp_base::{Error, Result};

use super::names::{Kind, Type};
use crate::graph::{Graph, Node, Value};

#[derive(Clone)]
pub struct Record {
    pub kind: Kind,
    pub attributes: BTreeMap<i32, Attribute>,
    /// Once it is finalised.
    pub meaning: Option<Meaning>,
}

#[derive(Clone)]
pub enum Attribute {
    Numbers(Type, Vec<u8>),
    /// Copies, as a program may destroy its own.
    Records(Vec<Arc<Record>>),
}

#[derive(Clone)]
pub enum Meaning {
    /// Those who use it read its attributes.
    Plain,
    Value(Box<Value>),
    Node(Box<Node>),
    /// Also that of its engine, heuristic, configuration and plan.
    Graph(Arc<Graph>),
}

impl Attribute {
    pub fn integer(value: i64) -> Attribute {
        Attribute::Numbers(Type::INT64, value.to_ne_bytes().into())
    }

    pub fn record(record: Record) -> Attribute {
        Attribute::Records(vec![Arc::new(record)])
    }
}

impl Record {
    pub fn new(kind: Kind, attributes: impl IntoIterator<Item = (i32, Attribute)>) -> Record {
        Record { kind, attributes: attributes.into_iter().collect(), meaning: None }
    }

    /// Of any width. None is negative but those of 64 bits.
    pub fn integers(&self, name: i32) -> Result<Vec<i64>> {
        let Some(Attribute::Numbers(ty, bytes)) = self.attributes.get(&name) else {
            return Err(Error::InvalidValue);
        };
        let join =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | i64::from(byte));
        Ok(bytes.chunks(ty.bytes()).map(join).collect())
    }

    pub fn integer(&self, name: i32) -> Result<i64> {
        self.integers(name)?.first().copied().ok_or(Error::InvalidValue)
    }

    pub fn is_set(&self, name: i32) -> bool {
        self.integer(name).is_ok_and(|it| it != 0)
    }

    pub fn real(&self, name: i32, default: f64) -> f64 {
        match (self.attributes.get(&name), self.integer(name)) {
            (Some(Attribute::Numbers(Type::FLOAT, _)), Ok(bits)) => {
                f32::from_bits(bits as u32).into()
            }
            (_, bits) => bits.map_or(default, |bits| f64::from_bits(bits as u64)),
        }
    }

    pub fn records(&self, name: i32) -> &[Arc<Record>] {
        match self.attributes.get(&name) {
            Some(Attribute::Records(records)) => records,
            _ => &[],
        }
    }

    pub fn record(&self, name: i32, kind: Kind) -> Result<&Record> {
        match self.records(name) {
            [record] if record.kind == kind => Ok(record),
            _ => Err(Error::InvalidValue),
        }
    }

    pub fn value(&self, name: i32) -> Result<Value> {
        match &self.record(name, Kind::Tensor)?.meaning {
            Some(Meaning::Value(value)) => Ok(**value),
            _ => Err(Error::InvalidValue),
        }
    }
}
