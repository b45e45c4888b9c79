//! The checks, in the order of the report.

use std::env;
use std::time::Instant;

use anyhow::Result;

use super::driver::{Driver, Failure};
use super::kernels::{KERNELS, Kernel};
use super::{launches, memory, timings};

pub const FAILED: &str = "FAILED: ";

pub type Verdict = Result<Finding>;

pub enum Finding {
    Holds,
    /// With the reason why the check does not apply.
    Skipped(&'static str),
    /// What is neither right nor wrong.
    Seen(String),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Risk {
    None,
    SpoilsTheContext,
    /// On some devices, and that is no failure.
    EndsTheProcess,
}

pub struct Check {
    pub name: &'static str,
    pub risk: Risk,
    verdict: Box<dyn Fn(&Driver) -> Verdict>,
}

pub fn all() -> Vec<Check> {
    let risky = |name, risk, verdict: fn(&Driver) -> Verdict| Check {
        name,
        risk,
        verdict: Box::new(verdict),
    };
    let check = |name, verdict| risky(name, Risk::None, verdict);
    let of_kernel = |kernel: &'static Kernel| Check {
        name: kernel.name,
        risk: Risk::None,
        verdict: Box::new(|driver| run_in(driver, kernel, driver.allocate(kernel.bytes())?)),
    };
    let others = [
        check("memory above 4 GiB", memory::above_4_gib),
        check("free memory", memory::is_counted),
        check("recursion in large grids of three shapes", memory::for_stacks),
        check("volatile accesses to pinned memory", memory::volatile_when_pinned),
        check("atomics on pinned memory", memory::atomic_when_pinned),
        check("registered memory", memory::registered),
        check("managed memory, system calls and a handler", memory::managed),
        check("large and pitched copies between kernels", memory::copies),
        check("a system fence, as a polling host sees it", launches::system_fence),
        check("a cooperative launch as large as is offered", launches::cooperative),
        check("calls that return while a kernel runs", launches::asynchronous_calls),
        check("timed events", launches::timed_events),
        check("Intel's driver and fast paths", fast_paths),
        check("time of a copy", timings::copy),
        check("time of a launch", timings::launch),
        check("time of a matrix product", timings::product),
        risky("a trap, which prints a message", Risk::SpoilsTheContext, launches::trap),
        risky("a stray access, which may print one", Risk::EndsTheProcess, launches::stray_access),
    ];
    KERNELS.iter().map(of_kernel).chain(others).collect()
}

impl Check {
    /// The text for the report.
    pub fn run(&self, driver: &Driver) -> String {
        let start = Instant::now();
        match (self.verdict)(driver) {
            Ok(Finding::Holds) => format!("ok ({:.1} s)", start.elapsed().as_secs_f32()),
            Ok(Finding::Skipped(reason)) => format!("skipped: {reason}"),
            Ok(Finding::Seen(text)) => text,
            Err(error) => format!("{FAILED}{error:#}"),
        }
    }

    /// Whether the next check needs a new process.
    pub fn spoils(&self, verdict: &str) -> bool {
        self.risk != Risk::None || verdict.starts_with(FAILED)
    }
}

/// Runs a kernel whose results go to that address, and compares them.
pub fn run_in(driver: &Driver, kernel: &Kernel, results: u64) -> Verdict {
    match (driver.run(kernel, results), kernel.if_refused) {
        (Err(error), Some(reason)) if error.downcast_ref().is_some_and(Failure::is_refusal) => {
            return Ok(Finding::Skipped(reason));
        }
        (launched, _) => launched?,
    }
    kernel.compare(&driver.read(results, kernel.bytes())?).map(|()| Finding::Holds)
}

/// One that has not proved itself is no failure, as the portable form serves.
fn fast_paths(driver: &Driver) -> Verdict {
    if !driver.is_level_zero()? {
        return Ok(Finding::Skipped("another back end"));
    }
    let (uuid, devices) = (driver.uuid()?, anywarp_level_zero::devices(anywarp_cache::remember)?);
    let device = devices.iter().find(|it| it.info().uuid == uuid).unwrap_or(&devices[0]);
    let is_forced =
        env::var("ANYWARP_FAST_PATHS").is_ok_and(|it| it.trim().eq_ignore_ascii_case("all"));
    let yes = if is_forced { "used without proof" } else { "proved" };
    let lines = anywarp_level_zero::verdicts(&**device).into_iter().map(|(path, holds)| {
        format!("\n  {path:<46}{}", if holds { yes } else { "NOT proved, and not used" })
    });
    Ok(Finding::Seen(device.code_identity().to_owned() + &lines.collect::<String>()))
}
