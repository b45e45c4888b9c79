//! The sizes of variables past which NVIDIA's driver does not load a module.

use crate::Error;
use crate::ir::Segment;
use crate::symbols::{Home, Symbol, SymbolId, SymbolTable};

const MAX_CONSTANT_BYTES: u64 = 64 << 10;
/// An H100's. A device that has less refuses the launch.
const MAX_SHARED_BYTES: u64 = 227 << 10;

fn bytes_in<'a>(home: Home, symbols: impl Iterator<Item = &'a Symbol>) -> u64 {
    let variables = symbols.filter_map(Symbol::variable);
    let layouts = variables.filter(|it| it.home == home && it.is_defined).map(|it| it.layout);
    layouts.fold(0, |end, layout| end.next_multiple_of(layout.align.into()) + layout.bytes)
}

pub fn check_constants<'a>(unit: impl Iterator<Item = &'a Symbol>) -> Result<(), Error> {
    match bytes_in(Home::Segment(Segment::Const), unit) {
        ..=MAX_CONSTANT_BYTES => Ok(()),
        bytes => Err(Error::Limit(format!(
            "the module has {bytes} bytes of constant variables, and the limit is \
             {MAX_CONSTANT_BYTES}; move some to global memory"
        ))),
    }
}

/// What a kernel declares counts even if it is never used.
pub fn check_shared(kernel: SymbolId, reached: u32, symbols: &SymbolTable) -> Result<(), Error> {
    let kernel = &symbols.entries[kernel];
    let declared = kernel.body().into_iter().flat_map(|body| &body.statics);
    match bytes_in(Home::Shared, declared.map(|&id| &symbols.entries[id])).max(reached.into()) {
        ..=MAX_SHARED_BYTES => Ok(()),
        bytes => Err(Error::Limit(format!(
            "kernel {} has {bytes} bytes of shared variables, and the limit is {MAX_SHARED_BYTES}; \
             make them smaller",
            kernel.name
        ))),
    }
}
