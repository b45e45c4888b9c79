//! Products of `bf16` in pairs. `vdpbf16ps` is two fused steps, the upper halves first, but it
//! flushes subnormals. So it runs only where none can come up, and otherwise two FMAs do.

use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Opcode;

use crate::llvm::{Llvm, V};

/// The biased exponents of 2^-56 and 2^-103. From there up, products of factors and addends are
/// multiples of the least normal, and so is every sum of them.
pub const LEAST_FACTOR: Bound = Bound { bits: 16, exponent: 71 };
pub const LEAST_ADDEND: Bound = Bound { bits: 32, exponent: 24 };

pub struct Bound {
    bits: u32,
    exponent: i64,
}

impl Bound {
    /// Whether each number in the registers is zero, or at least this large.
    pub fn holds<'c>(&self, llvm: &Llvm<'c>, registers: impl Iterator<Item = V<'c>>) -> V<'c> {
        // The sign drops out, and zero wraps round to the top.
        let rank = |register| {
            let numbers = llvm.regroup(register, self.bits);
            llvm.add_constant(llvm.add(numbers, numbers), -1)
        };
        let least = registers.map(rank).reduce(|a, b| llvm.apply("llvm.umin", &[a, b]));
        let bound = (self.exponent << (self.bits - 8)) - 1;
        let is_tiny = llvm.compare_constant(IntPredicate::ULT, least.expect("a register"), bound);
        llvm.not(
            llvm.intrinsic("llvm.vector.reduce.or", &[is_tiny.get_type()], &[is_tiny])
                .expect("a flag"),
        )
    }
}

/// Puts the first of each pair in the upper half.
pub fn in_order<'c>(llvm: &Llvm<'c>, pairs: V<'c>) -> V<'c> {
    llvm.apply("llvm.fshl", &[pairs, pairs, llvm.constant_like(pairs, 16)])
}

pub fn flushing<'c>(llvm: &Llvm<'c>, factors: [V<'c>; 2], sum: V<'c>) -> V<'c> {
    let halves = llvm.vector_type(llvm.context.bf16_type().into(), llvm.register_bits() / 16);
    let [x, y] = factors.map(|pairs| llvm.reinterpret(pairs, halves));
    llvm.x86("avx512bf16.dpbf16ps.512", &[sum, x, y])
}

pub fn exact<'c>(llvm: &Llvm<'c>, factors: [V<'c>; 2], sum: V<'c>) -> V<'c> {
    [(Opcode::And, 0xffff_0000), (Opcode::Shl, 16)].into_iter().fold(sum, |sum, (opcode, with)| {
        let single = |pairs| llvm.with_constant(opcode, llvm.regroup(pairs, 32), with);
        let [x, y] = factors.map(|pairs| llvm.reinterpret(single(pairs), sum.get_type()));
        llvm.apply("llvm.fma", &[x, y, sum])
    })
}
