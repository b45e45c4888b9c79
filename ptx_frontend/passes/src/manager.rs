//! Runs one pass, of these or of a back end's, and shows it to those who work on the compiler.
//!
//! `ANYWARP_PRINT_IR` sends the IR to standard error after each pass that changed it, and
//! `ANYWARP_TIME_PASSES` the time that each took. Builds with debug assertions verify the IR there.

#[cfg(test)]
mod tests;

use std::convert::Infallible;
use std::env::var_os;
use std::sync::LazyLock;
use std::time::Instant;

use anywarp_ir::{Function, Kernel};

use crate::simplify;

static PRINTS: LazyLock<bool> = LazyLock::new(|| var_os("ANYWARP_PRINT_IR").is_some());
static TIMES: LazyLock<bool> = LazyLock::new(|| var_os("ANYWARP_TIME_PASSES").is_some());

/// Runs a pass that says whether it changed the kernel, and simplifies the kernel if so.
pub fn optimise(name: &str, kernel: &mut Kernel, pass: impl FnOnce(&mut Kernel) -> bool) -> bool {
    let Ok(changed) = try_optimise::<Infallible>(name, kernel, |kernel| Ok(pass(kernel)));
    changed
}

pub(crate) fn try_optimise<E>(
    name: &str,
    kernel: &mut Kernel,
    pass: impl FnOnce(&mut Kernel) -> Result<bool, E>,
) -> Result<bool, E> {
    let changed = timed(name, || pass(kernel))?;
    if changed {
        verify(name, &kernel.function);
        timed("simplify", || simplify::run(&mut kernel.function));
        inspect(name, &kernel.function);
    }
    Ok(changed)
}

/// Runs a pass, and leaves its result as it is.
pub fn apply<R>(name: &str, kernel: &mut Kernel, pass: impl FnOnce(&mut Kernel) -> R) -> R {
    let outcome = timed(name, || pass(kernel));
    inspect(name, &kernel.function);
    outcome
}

pub fn timed<R>(name: &str, work: impl FnOnce() -> R) -> R {
    let start = TIMES.then(Instant::now);
    let outcome = work();
    if let Some(start) = start {
        eprintln!("; {:9.3} ms  {name}", start.elapsed().as_secs_f64() * 1e3);
    }
    outcome
}

pub(crate) fn inspect(pass: &str, function: &Function) {
    if *PRINTS {
        eprintln!("; after {pass}\nfn0 = {function}\n");
    }
    verify(pass, function);
}

fn verify(pass: &str, function: &Function) {
    if cfg!(debug_assertions) {
        function.verify().unwrap_or_else(|error| panic!("after {pass}: {error}"));
    }
}
