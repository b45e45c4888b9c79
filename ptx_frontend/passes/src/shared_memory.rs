//! Scratch space in shared memory, and the place of the dynamic part after it.

use anywarp_ir::edit;
use anywarp_ir::{Kernel, Op, Special, Type};
use smallvec::smallvec;

/// Reserves 32-bit words, which have no first contents, and gives the offset of the first.
pub fn reserve(kernel: &mut Kernel, words: u32) -> u32 {
    let start = reserve_for(kernel, Type::B32);
    kernel.shared_bytes = start + 4 * words;
    start
}

/// Likewise for one value.
pub fn reserve_for(kernel: &mut Kernel, ty: Type) -> u32 {
    let start = kernel.shared_bytes.next_multiple_of(ty.bytes());
    kernel.shared_bytes = start + ty.bytes();
    start
}

/// Nothing may be reserved after this.
pub fn place_dynamic_part(kernel: &mut Kernel, align: u32) -> bool {
    // Programs declare the array as bytes and then use it for vectors.
    let base = kernel.shared_bytes.next_multiple_of(align.max(16));
    kernel.shared_bytes = base;
    edit::rewrite(&mut kernel.function, |builder, inst| {
        let is_base = inst.op == Op::Special(Special::DynamicSharedBase);
        is_base.then(|| smallvec![builder.constant(Type::B32, base.into())])
    })
}
