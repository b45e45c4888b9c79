//! A graph's nodes and edges, kept so that no question about one of them has to pass all.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use cuda_driver_sys::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Node;

#[derive(Clone, Copy)]
pub struct Edge {
    pub from: CUgraphNode,
    pub to: CUgraphNode,
    /// It may let `to` start early. We always wait, which is allowed.
    pub data: CUgraphEdgeData,
}

impl Edge {
    pub fn ends(&self) -> (usize, usize) {
        (self.from.0, self.to.0)
    }
}

/// Everything is listed in the order in which it was added. Handles and edges' numbers rise so.
#[derive(Default)]
pub struct Topology {
    nodes: BTreeMap<usize, Vertex>,
    roots: BTreeSet<usize>,
    edges: BTreeMap<u64, Edge>,
    /// The edges' numbers, by their ends.
    numbers: FxHashMap<(usize, usize), u64>,
    next_number: u64,
}

struct Vertex {
    node: Arc<Node>,
    incoming: BTreeSet<u64>,
    outgoing: BTreeSet<u64>,
}

impl Topology {
    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Arc<Node>> {
        self.nodes.values().map(|vertex| &vertex.node)
    }

    pub fn roots(&self) -> impl ExactSizeIterator<Item = CUgraphNode> {
        self.roots.iter().copied().map(CUgraphNode)
    }

    pub fn edges(&self) -> impl ExactSizeIterator<Item = &Edge> + Clone {
        self.edges.values()
    }

    pub fn incoming(&self, node: CUgraphNode) -> impl ExactSizeIterator<Item = &Edge> + Clone {
        self.numbered(self.nodes.get(&node.0).map(|vertex| &vertex.incoming))
    }

    pub fn outgoing(&self, node: CUgraphNode) -> impl ExactSizeIterator<Item = &Edge> + Clone {
        self.numbered(self.nodes.get(&node.0).map(|vertex| &vertex.outgoing))
    }

    fn numbered<'a>(
        &'a self,
        numbers: Option<&'a BTreeSet<u64>>,
    ) -> impl ExactSizeIterator<Item = &'a Edge> + Clone {
        numbers.map(BTreeSet::iter).unwrap_or_default().map(|number| &self.edges[number])
    }

    pub fn has(&self, edge: &Edge) -> bool {
        self.numbers.contains_key(&edge.ends())
    }

    pub fn add(&mut self, node: Arc<Node>) {
        self.roots.insert(node.handle.0);
        let (incoming, outgoing) = Default::default();
        self.nodes.insert(node.handle.0, Vertex { node, incoming, outgoing });
    }

    pub fn remove(&mut self, node: CUgraphNode) {
        let edges: Vec<_> = self.incoming(node).chain(self.outgoing(node)).copied().collect();
        edges.iter().for_each(|edge| self.disconnect(edge));
        self.nodes.remove(&node.0);
        self.roots.remove(&node.0);
    }

    /// The edge is new, and both its ends are here.
    pub fn connect(&mut self, edge: Edge) {
        let number = self.next_number;
        self.next_number += 1;
        self.numbers.insert(edge.ends(), number);
        self.edges.insert(number, edge);
        self.vertex(edge.from).outgoing.insert(number);
        self.vertex(edge.to).incoming.insert(number);
        self.roots.remove(&edge.to.0);
    }

    pub fn disconnect(&mut self, edge: &Edge) {
        let Some(number) = self.numbers.remove(&edge.ends()) else { return };
        self.edges.remove(&number);
        self.vertex(edge.from).outgoing.remove(&number);
        let incoming = &mut self.vertex(edge.to).incoming;
        incoming.remove(&number);
        if incoming.is_empty() {
            self.roots.insert(edge.to.0);
        }
    }

    fn vertex(&mut self, node: CUgraphNode) -> &mut Vertex {
        self.nodes.get_mut(&node.0).expect("an edge's ends are in its graph")
    }

    /// The handles of some nodes, and of all that they come after.
    pub fn ancestry(&self, nodes: &[CUgraphNode]) -> FxHashSet<usize> {
        let (mut reached, mut pending) = (FxHashSet::default(), nodes.to_vec());
        while let Some(node) = pending.pop() {
            if reached.insert(node.0) {
                pending.extend(self.incoming(node).map(|edge| edge.from));
            }
        }
        reached
    }
}
