//! The way from a [`Program`] to the [`Kernel`] that a back end takes.
//!
//! With `ANYWARP_PRINT_IR` set, the IR goes to standard error after each pass. Builds with debug
//! assertions verify it there too.

#![forbid(unsafe_code)]

mod barriers;
mod call_graph;
mod calls;
pub mod flatten_threads;
mod flushes;
mod frame;
mod fuse;
mod general;
mod generic;
mod hub;
mod inline;
mod promote_slots;
mod reroll;
mod selects;
mod shared_memory;
pub mod simplify;
mod spill;
pub mod ssa;
pub mod structure;

use anywarp_ir::{BlockShape, Compound, Function, Kernel, Program, edit, expand};

/// A valid kernel that is past a limit.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error(
        "{kernel} needs {bytes} bytes of local memory for each thread, and the limit is {}; \
         make its local arrays smaller",
        frame::MAX_LOCAL_BYTES
    )]
    LocalMemory { kernel: String, bytes: u64 },
}

pub fn run(program: Program, shape: BlockShape) -> Result<Kernel, Error> {
    run_claiming(program, shape, |_| false)
}

/// For a back end that has its own way with some compound operations.
pub fn run_claiming(
    mut program: Program,
    shape: BlockShape,
    is_native: impl Fn(Compound) -> bool,
) -> Result<Kernel, Error> {
    program.functions.values().for_each(|function| inspect("lowering", function));
    let Program { parameter_bytes, shared_bytes, dynamic_shared_align, .. } = program;
    inline::run(&mut program);
    let (function, has_calls) = calls::run(program);
    inspect("calls", &function);

    let mut kernel = Kernel {
        function,
        shape,
        parameter_bytes,
        shared_bytes,
        local_bytes: 0,
        waits: false,
        is_general: false,
    };
    kernel.pass("compounds", |k| {
        expand::run(&mut k.function, is_native);
        ssa::build(&mut k.function);
    });
    kernel.pass("flatten_threads", |k| flatten_threads::run(&mut k.function, shape));
    kernel.pass("promote_slots", |k| resolve_addresses(&mut k.function, has_calls));
    kernel.pass("test_windows", |k| generic::test_windows(&mut k.function));
    kernel.pass("fuse", |k| fuse::run(&mut k.function));
    kernel.pass("flushes", |k| flushes::run(&mut k.function));
    kernel.pass("selects", |k| selects::run(&mut k.function));
    kernel.pass("expand_flushes", |k| flushes::expand(&mut k.function));
    kernel.pass("reroll", |k| reroll::run(&mut k.function));
    kernel.pass("barriers", barriers::run);
    kernel.pass("general", general::run);
    kernel.pass("frame", frame::run)?;
    kernel.pass("shared_memory", |k| shared_memory::place_dynamic_part(k, dynamic_shared_align));
    if cfg!(debug_assertions) {
        kernel.verify().unwrap_or_else(|error| panic!("after the passes: {error}"));
    }
    Ok(kernel)
}

/// A slot can be promoted once the accesses to it are known to be local, and then the pointers
/// that it held show their spaces in turn. Debug builds nest a few levels of this.
fn resolve_addresses(function: &mut Function, keeps_slots: bool) {
    const MAX_LEVELS: usize = 8;
    for _ in 0..MAX_LEVELS {
        if generic::infer(function) {
            simplify::run(function);
        }
        if keeps_slots || !promote_slots::run(function) {
            break;
        }
        simplify::run(function);
    }
}

trait Pipeline {
    /// Runs a pass, and cleans up after it.
    fn pass<R>(&mut self, name: &str, pass: impl FnOnce(&mut Kernel) -> R) -> R;
}

impl Pipeline for Kernel {
    fn pass<R>(&mut self, name: &str, pass: impl FnOnce(&mut Kernel) -> R) -> R {
        let outcome = pass(self);
        verify(name, &self.function);
        simplify::run(&mut self.function);
        inspect(name, &self.function);
        outcome
    }
}

fn inspect(pass: &str, function: &Function) {
    if std::env::var_os("ANYWARP_PRINT_IR").is_some() {
        eprintln!("; after {pass}\n{function}\n");
    }
    verify(pass, function);
}

fn verify(pass: &str, function: &Function) {
    if cfg!(debug_assertions) {
        function.verify().unwrap_or_else(|error| panic!("after {pass}: {error}"));
    }
}
