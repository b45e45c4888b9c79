//! Graphs and their edges.

mod capture;
mod executable;
mod inspect;
mod nodes;

use std::fmt::Write;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;

use super::prelude::*;
use super::stream::host_call;
use crate::core::graph::user_object::{Reference, UserObject};
use crate::core::graph::{Dependency, Edge, Graph, Node};
use crate::core::handles::number_of;

type Nodes = Items<CUgraphNode>;
type EdgeData = Items<CUgraphEdgeData>;

/// Pairs nodes with their edges' data, which may be left out.
fn dependencies(nodes: &Nodes, data: &EdgeData, count: usize) -> Result<Vec<Dependency>> {
    let data = if data.is_null() { &[] } else { data.first(count)? };
    valid(data.iter().all(|edge| edge.reserved == [0; 5]))?;
    let data = data.iter().copied().chain(std::iter::repeat(CUgraphEdgeData::default()));
    Ok(nodes.first(count)?.iter().copied().zip(data).collect())
}

fn edges(from: &Nodes, to: &Nodes, data: &EdgeData, count: usize) -> Result<Vec<Edge>> {
    let pairs = dependencies(from, data, count)?.into_iter().zip(to.first(count)?);
    Ok(pairs.map(|((from, data), &to)| Edge { from, to, data }).collect())
}

/// Gives the count alone if there is no array. Otherwise fills the array, with nulls past the end.
fn give_list<T: Copy + Default>(
    list: impl ExactSizeIterator<Item = T>,
    out: &Items<T>,
    count: &mut usize,
) -> Result {
    let length = list.len();
    if out.is_null() {
        *count = length;
        return Ok(());
    }
    out.fill(list.chain(std::iter::repeat(T::default())).take(*count))?;
    *count = length.min(*count);
    Ok(())
}

/// A caller with no room for edges' data may not be told of edges that have some.
fn check_lossless(mut data: impl Iterator<Item = CUgraphEdgeData>) -> Result {
    ensure(data.all(|edge| [edge.from_port, edge.to_port, edge.r#type] == [0; 3]), LOSSY_QUERY)
}

/// Gives one end of each edge, and its data.
fn give_ends<'a>(
    edges: impl ExactSizeIterator<Item = &'a Edge> + Clone,
    end: fn(&Edge) -> CUgraphNode,
    nodes: &Nodes,
    data: &EdgeData,
    count: &mut usize,
) -> Result {
    let their_data = edges.clone().map(|edge| edge.data);
    match (nodes.is_null(), data.is_null()) {
        (true, no_data) => valid(no_data)?,
        (false, true) => check_lossless(their_data)?,
        (false, false) => give_list(their_data, data, &mut { *count })?,
    }
    give_list(edges.map(end), nodes, count)
}

fn check_count(count: u32) -> Result<u64> {
    valid((1..=i32::MAX as u32).contains(&count)).map(|()| count.into())
}

impl Api {
    pub fn cuGraphCreate(graph: Out<CUgraph>, flags: u32) -> Result {
        valid(flags == 0)?;
        graph.set(Graph::create().handle)
    }

    pub fn cuGraphDestroy(graph: Arc<Graph>) -> Result {
        valid(!graph.is_child.load(Relaxed))?;
        graph.destroy();
        Ok(())
    }

    pub fn cuGraphClone(clone: Out<CUgraph>, graph: Arc<Graph>) -> Result {
        clone.set(graph.duplicate()?.handle)
    }

    pub fn cuGraphNodeFindInClone(
        found: Out<CUgraphNode>,
        original: Arc<Node>,
        clone: Arc<Graph>,
    ) -> Result {
        let node = *clone.contents.lock().clones.get(&original.handle.0).ok_or(INVALID_VALUE)?;
        clone.check_member(node)?;
        found.set(node)
    }

    pub fn cuGraphGetId(graph: Arc<Graph>, id: Out<u32>) -> Result {
        id.set(number_of(graph.handle))
    }

    pub fn cuGraphNodeGetLocalId(node: Arc<Node>, id: Out<u32>) -> Result {
        id.set(number_of(node.handle))
    }

    pub fn cuGraphNodeGetToolsId(node: Arc<Node>, id: Out<u64>) -> Result {
        id.set(u64::from(number_of(node.graph)) << 32 | u64::from(number_of(node.handle)))
    }

    pub fn cuGraphNodeGetContainingGraph(node: Arc<Node>, graph: Out<CUgraph>) -> Result {
        graph.set(node.graph)
    }

    pub fn cuGraphDestroyNode(node: Arc<Node>) -> Result {
        Graph::get(node.graph)?.remove(&node)
    }

    pub fn cuGraphGetNodes(graph: Arc<Graph>, nodes: Nodes, count: &mut usize) -> Result {
        give_list(graph.contents.lock().topology.nodes().map(|node| node.handle), &nodes, count)
    }

    pub fn cuGraphGetRootNodes(graph: Arc<Graph>, nodes: Nodes, count: &mut usize) -> Result {
        give_list(graph.contents.lock().topology.roots(), &nodes, count)
    }

    pub fn cuGraphGetEdges(graph: Arc<Graph>, from: Nodes, to: Nodes, count: &mut usize) -> Result {
        Api::cuGraphGetEdges_v2(graph, from, to, Items::none(), count)
    }

    pub fn cuGraphGetEdges_v2(
        graph: Arc<Graph>,
        from: Nodes,
        to: Nodes,
        data: EdgeData,
        count: &mut usize,
    ) -> Result {
        valid(from.is_null() == to.is_null())?;
        let topology = &graph.contents.lock().topology;
        give_list(topology.edges().map(|edge| edge.to), &to, &mut { *count })?;
        give_ends(topology.edges(), |edge| edge.from, &from, &data, count)
    }

    pub fn cuGraphNodeGetDependencies(node: Arc<Node>, nodes: Nodes, count: &mut usize) -> Result {
        Api::cuGraphNodeGetDependencies_v2(node, nodes, Items::none(), count)
    }

    pub fn cuGraphNodeGetDependencies_v2(
        node: Arc<Node>,
        nodes: Nodes,
        data: EdgeData,
        count: &mut usize,
    ) -> Result {
        let graph = Graph::get(node.graph)?;
        let topology = &graph.contents.lock().topology;
        give_ends(topology.incoming(node.handle), |edge| edge.from, &nodes, &data, count)
    }

    pub fn cuGraphNodeGetDependentNodes(
        node: Arc<Node>,
        nodes: Nodes,
        count: &mut usize,
    ) -> Result {
        Api::cuGraphNodeGetDependentNodes_v2(node, nodes, Items::none(), count)
    }

    pub fn cuGraphNodeGetDependentNodes_v2(
        node: Arc<Node>,
        nodes: Nodes,
        data: EdgeData,
        count: &mut usize,
    ) -> Result {
        let graph = Graph::get(node.graph)?;
        let topology = &graph.contents.lock().topology;
        give_ends(topology.outgoing(node.handle), |edge| edge.to, &nodes, &data, count)
    }

    pub fn cuGraphAddDependencies(graph: Arc<Graph>, from: Nodes, to: Nodes, n: usize) -> Result {
        Api::cuGraphAddDependencies_v2(graph, from, to, Items::none(), n)
    }

    pub fn cuGraphAddDependencies_v2(
        graph: Arc<Graph>,
        from: Nodes,
        to: Nodes,
        data: EdgeData,
        count: usize,
    ) -> Result {
        graph.connect(&edges(&from, &to, &data, count)?)
    }

    pub fn cuGraphRemoveDependencies(
        graph: Arc<Graph>,
        from: Nodes,
        to: Nodes,
        n: usize,
    ) -> Result {
        Api::cuGraphRemoveDependencies_v2(graph, from, to, Items::none(), n)
    }

    pub fn cuGraphRemoveDependencies_v2(
        graph: Arc<Graph>,
        from: Nodes,
        to: Nodes,
        data: EdgeData,
        count: usize,
    ) -> Result {
        graph.disconnect(&edges(&from, &to, &data, count)?)
    }

    /// Writes each node's type, and a kernel's name, whatever detail the flags ask for.
    pub fn cuGraphDebugDotPrint(graph: Arc<Graph>, path: &Path, _flags: u32) -> Result {
        let contents = graph.contents.lock();
        let name = |node| format!("graph_{}_node_{}", number_of(graph.handle), number_of(node));
        let mut text = String::from("digraph dot {\n");
        for node in contents.topology.nodes() {
            let label = match &*node.operation.lock() {
                Operation::Launch(launch) => launch.function.kernel.info().name.clone(),
                other => format!("{:?}", other.kind()).replace("CU_GRAPH_NODE_TYPE_", ""),
            };
            let _ = writeln!(text, "  {} [label={label:?}];", name(node.handle));
        }
        for edge in contents.topology.edges() {
            let _ = writeln!(text, "  {} -> {};", name(edge.from), name(edge.to));
        }
        std::fs::write(path, text + "}\n").map_err(|_| OPERATING_SYSTEM)
    }

    pub fn cuUserObjectCreate(
        object: Out<CUuserObject>,
        data: *mut c_void,
        destructor: CUhostFn,
        references: u32,
        flags: u32,
    ) -> Result {
        valid(flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC.0)?;
        check_count(references)?;
        object.set(UserObject::create(host_call(destructor, data)?, references).handle)
    }

    pub fn cuUserObjectRetain(object: Arc<UserObject>, count: u32) -> Result {
        object.retain(check_count(count)?);
        Ok(())
    }

    pub fn cuUserObjectRelease(object: Arc<UserObject>, count: u32) -> Result {
        object.release(check_count(count)?)
    }

    pub fn cuGraphRetainUserObject(
        graph: Arc<Graph>,
        object: Arc<UserObject>,
        count: u32,
        flags: u32,
    ) -> Result {
        valid(flags <= CU_GRAPH_USER_OBJECT_MOVE.0)?;
        let count = check_count(count)?;
        if flags == 0 {
            object.retain(count);
        }
        let objects = &mut graph.contents.lock().objects;
        objects.entry(object.handle.0).or_insert_with(|| Reference { object, count: 0 }).count +=
            count;
        Ok(())
    }

    pub fn cuGraphReleaseUserObject(
        graph: Arc<Graph>,
        object: Arc<UserObject>,
        count: u32,
    ) -> Result {
        let count = check_count(count)?;
        {
            let objects = &mut graph.contents.lock().objects;
            let held = objects.get_mut(&object.handle.0).ok_or(INVALID_VALUE)?;
            held.count = held.count.checked_sub(count).ok_or(INVALID_VALUE)?;
        }
        object.release(count)
    }
}
