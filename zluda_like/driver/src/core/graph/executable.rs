//! Executable graphs: a plan that the program can change and launch.

use std::sync::Arc;

use cuda_driver_sys::*;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

use super::Graph;
use super::lanes::Site;
use super::plan::{Mismatch, Path, Plan, Step, Summary};
use crate::core::Stream;
use crate::core::error::{INVALID_VALUE, NOT_SUPPORTED, Result, ensure};
use crate::core::handles::{Object, object};
use crate::core::stream::Marker;

/// A longer plan is submitted only when its stream reaches it. So its launch returns at once, and
/// takes no memory while it waits.
const MAX_STEPS_AT_ONCE: usize = 2048;

pub struct Executable {
    pub handle: CUgraphExec,
    pub flags: u64,
    state: Mutex<State>,
}

object!(Executable, CUgraphExec, INVALID_VALUE);

struct State {
    /// A launch in flight may share it, and then a change copies it.
    plan: Arc<Plan>,
    /// Made by the first launch after a change.
    summary: Option<Arc<Summary>>,
    /// By node. Made for the first change of a step, and true ever after.
    paths: Option<FxHashMap<usize, Path>>,
    /// The stream and the end of the last launch, which the next one comes after.
    last_launch: Option<(u64, Marker)>,
}

impl Executable {
    pub fn create(graph: &Graph, flags: u64) -> Result<Arc<Executable>> {
        let has_another = Executable::get(graph.contents.lock().executable).is_ok();
        ensure(!(has_another && graph.owns_addresses()), NOT_SUPPORTED)?;
        let plan = Arc::new(Plan::new(graph)?);
        let state = Mutex::new(State { plan, summary: None, paths: None, last_launch: None });
        let made = Executable::register(|handle| Executable { handle, flags, state });
        graph.contents.lock().executable = made.handle;
        Ok(made)
    }

    /// Acts on the step that was made from a node, here or in a child.
    pub fn with_step<T>(
        &self,
        node: CUgraphNode,
        act: impl FnOnce(&mut Step) -> Result<T>,
    ) -> Result<T> {
        let State { plan, summary, paths, .. } = &mut *self.state.lock();
        let path = paths.get_or_insert_with(|| plan.paths()).get(&node.0).ok_or(INVALID_VALUE)?;
        *summary = None;
        act(Arc::make_mut(plan).step(path))
    }

    pub fn update(&self, new: Plan) -> std::result::Result<(), Mismatch> {
        let State { plan, summary, .. } = &mut *self.state.lock();
        *summary = None;
        Arc::make_mut(plan).update(new)
    }

    pub fn compile(&self) -> Result {
        self.state.lock().plan.compile()
    }

    pub fn launch(&self, stream: &Stream) -> Result {
        let state = &mut *self.state.lock();
        let summary = state.summary()?;
        summary.check_runs_in(stream)?;
        stream.join_implicitly()?;
        if let Some((_, end)) = state.last_launch.as_ref().filter(|(last, _)| *last != stream.id) {
            stream.wait_for(end.clone())?;
        }
        let frees_first = self.flags & u64::from(CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH.0);
        let leases = summary.memory.meet(stream, frees_first != 0)?;

        let (site, plan) = (Site::new(stream), state.plan.clone());
        let submitted = (summary.conditions.iter())
            .try_for_each(|condition| condition.start_launch(stream))
            .and_then(|()| match is_deferred(&summary) {
                true => site.defer(move |site| plan.run(site)),
                false => plan.run(site),
            });
        // The program may destroy the graph while it still runs.
        if leases.len() + summary.objects.len() + summary.conditions.len() > 0 {
            stream.then(move || drop((leases, summary)))?;
        }
        submitted?;
        state.last_launch = Some((stream.id, stream.mark(false)?));
        Ok(())
    }
}

/// An event is recorded, and what a wait is for is settled, when the program makes the launch.
fn is_deferred(summary: &Summary) -> bool {
    summary.steps > MAX_STEPS_AT_ONCE && !summary.has_events
}

impl State {
    fn summary(&mut self) -> Result<Arc<Summary>> {
        if let Some(summary) = &self.summary {
            return Ok(summary.clone());
        }
        let summary = self.plan.summary();
        // A kernel that cannot be compiled has to fail the launch, before others wait for it.
        if is_deferred(&summary) || summary.has_branches || !summary.conditions.is_empty() {
            self.plan.compile()?;
        }
        Ok(self.summary.insert(Arc::new(summary)).clone())
    }
}
