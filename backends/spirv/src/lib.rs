//! From the core IR to SPIR-V for OpenCL and Level Zero, one module for each kernel.
//!
//! `legalise` says in the core IR itself what SPIR-V has no instruction for, and `emit` writes
//! what is left. A block is a flat work-group, and a warp is a sub-group of 32.

#![forbid(unsafe_code)]

mod emit;
mod interface;
mod legalise;
mod target;

use anywarp_ir::{BlockShape, Op, Options, Program, Special};
use anywarp_passes::manager::timed;

pub use interface::{Argument, Interface, LOCK_TABLE_BYTES, TRAP_TAG_SHIFT, clock_scale};
pub use legalise::Legal;
pub use target::{Family, FastPaths, Target, Version};

/// Without these Intel's compiler divides inexactly, and may cut offsets down to 32 bits.
pub const BUILD_OPTIONS: &str =
    "-ze-fp32-correctly-rounded-divide-sqrt -ze-opt-greater-than-4GB-buffer-required";
/// For a kernel that [uses it](Module::uses_f64), on a GPU without double precision.
pub const EMULATE_F64: &str = "-ze-fp64-gen-emu";
/// For a kernel that spills.
pub const LARGE_REGISTER_FILE: &str = "-ze-opt-large-register-file";

pub struct Module {
    pub spirv: Vec<u8>,
    pub interface: Interface,
    pub uses_f64: bool,
}

pub fn translate(
    program: &Program,
    shape: BlockShape,
    target: Target,
) -> Result<Module, anywarp_passes::Error> {
    let legal = legalise(program, shape, target)?;
    Ok(timed("emit", || emit::module(legal, target)))
}

/// The kernel as the SPIR-V writer receives it.
pub fn legalise(
    program: &Program,
    shape: BlockShape,
    target: Target,
) -> Result<Legal, anywarp_passes::Error> {
    let mut insts = program.functions.values().flat_map(|function| function.insts());
    let has_dynamic_shared = insts.any(|inst| inst.op == Op::Special(Special::DynamicSharedBase));
    let options = Options { features: emit::FEATURES, ..shape.into() };
    let kernel = anywarp_passes::run(program.clone(), options)?;
    Ok(legalise::run(kernel, has_dynamic_shared, target))
}
