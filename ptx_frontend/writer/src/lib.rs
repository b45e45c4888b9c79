//! Writes the core IR as plain PTX with exactly its meaning: a whole [`kernel`], or a [`fragment`]
//! to stand inside a function of someone else's.
//!
//! The text is PTX 6.3 for sm_70, unless an operation needs more. Each value has a register of its own
//! and nothing is scheduled, because `ptxas` builds its own SSA form and drops what is not used.

#![forbid(unsafe_code)]

/// Appends a line.
macro_rules! put {
    ($writer:expr, $($line:tt)*) => { $writer.line(format_args!($($line)*)) };
}

mod atomics;
mod convert;
mod float;
mod integer;
mod kernel;
mod matrix;
mod memory;
mod packed;
mod threads;
mod writer;

use anywarp_ir::{Features, Function, Op, Type};

pub use kernel::{Module, Parameter, kernel, resident_kernel};
use writer::{Home, Writer};

/// An operation that the passes should have removed, or that needs a kernel around it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} cannot be written as PTX")]
pub struct Error(Op);

type Result<T = ()> = std::result::Result<T, Error>;

/// The whole operations that a [`kernel`] may have.
pub const FEATURES: Features = FRAGMENT_FEATURES
    .union(Features::F16)
    .union(Features::BF16)
    .union(Features::DOT_BYTES)
    .union(Features::DOT_HALF_WORDS)
    .union(Features::MATRIX_PRODUCT)
    .union(Features::MATRIX_TILES);

/// Those that every GPU has an instruction for.
pub const FRAGMENT_FEATURES: Features = Features::DIRECTED_FMA
    .union(Features::EXP2)
    .union(Features::RECIPROCAL_ROOT)
    .union(Features::FAST_ROOT)
    .union(Features::FAST_QUOTIENT);

/// Where a fragment will stand.
pub struct Surroundings<'a> {
    /// How every name that the fragment declares starts.
    pub prefix: &'a str,
    /// The GPU's capability: 86 for 8.6.
    pub sm: u32,
    /// A register for each of the function's parameters, and one for each result. The two may share.
    pub inputs: &'a [&'a str],
    pub outputs: &'a [&'a str],
}

/// A scope that does what the function does. Its addresses are the GPU's own, generic ones too.
pub fn fragment(function: &Function, surroundings: &Surroundings) -> Result<String> {
    let Surroundings { prefix, sm, inputs, outputs } = *surroundings;
    let mut writer = Writer::new(function, prefix, Home::Fragment { sm, outputs });
    for (&param, input) in function.blocks[function.entry()].params.iter().zip(inputs) {
        if function.blocks.values().any(|block| block.uses().any(|value| value == param)) {
            let register = writer.register(param);
            match function.types[param] {
                Type::B8 => put!(writer, "cvt.u16.u8 {register}, {input};"),
                _ => writer.copy(register, input),
            }
        }
    }
    writer.finish()
}
