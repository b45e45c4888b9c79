//! The known-answer trials by which a GPU proves what the run time wants to count on.

mod copy_engine;
mod kernels;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anywarp_device::{Error, Result, poll};

use crate::gpu::Gpu;
use crate::list::List;
use crate::properties::Properties;
use crate::status::Status;

/// The GPU may be busy with a kernel that waits for the very thread that wants the verdict.
const PATIENCE: Duration = Duration::from_secs(10);

pub struct Trial {
    name: &'static str,
    applies: fn(&Properties) -> bool,
    /// Whether the same can be done another way.
    is_optional: bool,
    passes: fn(&Arc<Gpu>) -> Result<bool>,
}

pub const COPY_ENGINE: Trial = Trial {
    name: "copy engine",
    applies: |gpu| gpu.copy_engines.is_some(),
    is_optional: true,
    passes: copy_engine::agrees_with_kernels,
};

pub const IMPORTS: Trial = Trial {
    name: "access to registered memory",
    applies: |gpu| gpu.info.reaches_registered_memory,
    is_optional: true,
    passes: kernels::reach_imported_memory,
};

pub const PROGRESS: Trial = Trial {
    name: "progress of threads that wait",
    applies: |gpu| !gpu.promises_progress,
    is_optional: false,
    passes: kernels::all_get_on,
};

impl Trial {
    pub fn holds(&self, gpu: &Arc<Gpu>) -> bool {
        (self.applies)(&gpu.properties)
            && match self.is_optional {
                true => gpu.verdicts.holds(self.name, || (self.passes)(gpu)),
                false => gpu.verdicts.is_proved(self.name, || (self.passes)(gpu)),
            }
    }
}

/// The name of each trial that applies to the GPU, and its verdict.
pub fn verdicts(gpu: &Arc<Gpu>) -> impl Iterator<Item = (&'static str, bool)> {
    let trials = [COPY_ENGINE, IMPORTS, PROGRESS].into_iter();
    trials.filter(|it| (it.applies)(&gpu.properties)).map(|it| (it.name, it.holds(gpu)))
}

/// Runs commands in a list of their own, and gives back the memory that they use once they have.
pub fn run<M>(
    gpu: &Arc<Gpu>,
    memory: M,
    append: impl FnOnce(&mut List, &M) -> Result<()>,
) -> Result<M> {
    run_within(PATIENCE, gpu, memory, append)
}

fn run_within<M>(
    patience: Duration,
    gpu: &Arc<Gpu>,
    memory: M,
    append: impl FnOnce(&mut List, &M) -> Result<()>,
) -> Result<M> {
    let mut list = List::new(Arc::new(Status::new(gpu.clone())))?;
    let (appended, start) = (append(&mut list, &memory), Instant::now());
    let ended = list.mark_here().and_then(|end| {
        poll(|| match end.has_passed() {
            false if start.elapsed() > patience => Err(Error::Limit("the GPU is busy".into())),
            has_passed => Ok(has_passed),
        })
    });
    if let Err(error) = ended {
        std::mem::forget((list, memory));
        return Err(error);
    }
    appended.and(list.status.check()).map(|()| memory)
}
