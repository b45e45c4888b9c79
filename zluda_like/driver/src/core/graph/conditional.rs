//! Conditional nodes. A condition is a word of device memory, and its handle is that address, so
//! that kernels can set it. The host reads it when the stream reaches the node.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use anywarp_device::{Address, Command, MemoryKind};
use cuda_driver_sys::*;

use super::Graph;
use super::lanes::Site;
use super::plan::Plan;
use crate::core::error::{INVALID_VALUE, Result, valid};
use crate::core::handles::{Object, object};
use crate::core::memory::Memory;
use crate::core::{Gpu, Stream};

pub struct Condition {
    word: Memory,
    /// What each launch starts it with.
    default: Option<u32>,
    has_node: AtomicBool,
}

object!(Condition, usize, INVALID_VALUE);

impl Condition {
    pub fn create(gpu: &'static Gpu, default: Option<u32>) -> Result<Arc<Condition>> {
        let word = Memory::new(gpu, 4, MemoryKind::Device)?;
        word.zero()?;
        let condition = Arc::new(Condition { word, default, has_node: AtomicBool::new(false) });
        Condition::registry().write().insert(condition.handle() as usize, condition.clone());
        Ok(condition)
    }

    pub fn handle(&self) -> Address {
        self.word.address
    }

    pub fn has_node(&self) -> bool {
        self.has_node.load(Relaxed)
    }

    /// The caller keeps the condition until the stream has got past this.
    pub fn start_launch(&self, stream: &Stream) -> Result {
        let Some(pattern) = self.default else { return Ok(()) };
        // SAFETY: the word is ours, and lasts by the caller's promise.
        unsafe { stream.submit(Command::Fill { to: self.handle(), pattern, width: 4, count: 1 }) }
    }

    fn value(&self) -> Result<u32> {
        let mut value = 0_u32;
        // SAFETY: both are live words.
        unsafe { self.word.gpu.copy_now(&raw mut value as Address, self.handle(), 4) }?;
        Ok(value)
    }
}

/// How a node picks among its bodies.
#[derive(Clone)]
pub struct Choice {
    pub condition: Arc<Condition>,
    pub kind: CUgraphConditionalNodeType,
}

#[derive(Clone)]
pub struct Conditional {
    pub choice: Choice,
    /// The node owns these graphs, and the program reads their handles from here.
    pub bodies: Arc<[CUgraph]>,
}

impl Conditional {
    pub fn new(
        condition: Arc<Condition>,
        kind: CUgraphConditionalNodeType,
        bodies: u32,
    ) -> Result<Conditional> {
        let most = match kind {
            CU_GRAPH_COND_TYPE_WHILE => 1,
            CU_GRAPH_COND_TYPE_IF => 2,
            CU_GRAPH_COND_TYPE_SWITCH => u16::MAX.into(),
            _ => 0,
        };
        valid((1..=most).contains(&bodies) && !condition.has_node.swap(true, Relaxed))?;
        let body = |_| {
            let body = Graph::create();
            body.is_child.store(true, Relaxed);
            body.handle
        };
        Ok(Conditional {
            choice: Choice { condition, kind },
            bodies: (0..bodies).map(body).collect(),
        })
    }

    pub fn graphs(&self) -> impl Iterator<Item = Arc<Graph>> {
        self.bodies.iter().filter_map(|&body| Graph::get(body).ok())
    }
}

impl Choice {
    pub fn run(&self, bodies: &Arc<Vec<Plan>>, site: Site) -> Result {
        let (choice, bodies) = (self.clone(), bodies.clone());
        site.defer(move |site| choice.follow(&bodies, site))
    }

    /// A fault ends a loop, since the wait reports it.
    fn follow(&self, bodies: &[Plan], site: Site) -> Result {
        loop {
            let chosen = match (self.kind, self.condition.value()?) {
                (CU_GRAPH_COND_TYPE_SWITCH, value) => value as usize,
                (_, value) => usize::from(value == 0),
            };
            let Some(body) = bodies.get(chosen) else { return Ok(()) };
            body.run(site)?;
            site.stream.wait()?;
            if self.kind != CU_GRAPH_COND_TYPE_WHILE {
                return Ok(());
            }
        }
    }
}
