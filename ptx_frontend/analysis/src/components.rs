//! The strongly connected components of a graph, by Gabow's walk with two stacks.

use cranelift_entity::{EntityRef, SecondaryMap};

#[derive(Clone, Copy, Default)]
enum Mark {
    #[default]
    Unseen,
    /// Its place among the nodes that have no component yet.
    Open(usize),
    Closed,
}

/// The components that the roots reach. Each comes after all that it leads to.
pub fn components<Node: EntityRef, Next: Iterator<Item = Node>>(
    roots: impl IntoIterator<Item = Node>,
    successors: impl Fn(Node) -> Next,
) -> Vec<Vec<Node>> {
    let mut marks = SecondaryMap::<Node, Mark>::new();
    let (mut found, mut open, mut starts) = (Vec::new(), Vec::new(), Vec::new());
    let (mut roots, mut path) = (roots.into_iter(), Vec::<(usize, Next)>::new());
    loop {
        let next = path.last_mut().map_or_else(|| roots.next(), |(_, rest)| rest.next());
        match next.map(|node| (node, marks[node])) {
            Some((node, Mark::Unseen)) => {
                marks[node] = Mark::Open(open.len());
                starts.push(open.len());
                path.push((open.len(), successors(node)));
                open.push(node);
            }
            Some((_, Mark::Open(place))) => {
                while starts.pop_if(|start| *start > place).is_some() {}
            }
            Some((_, Mark::Closed)) => {}
            None => {
                let Some((place, _)) = path.pop() else { return found };
                if starts.pop_if(|start| *start == place).is_some() {
                    open[place..].iter().for_each(|&node| marks[node] = Mark::Closed);
                    found.push(open.split_off(place));
                }
            }
        }
    }
}
