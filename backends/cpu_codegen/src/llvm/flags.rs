//! A flag for each lane, as a vector or as the bits of an integer.
//!
//! With AVX-512 both are one mask register. Elsewhere LLVM moves flags between the forms, and from
//! lane to lane, one at a time, so those moves are spelled out here.

use std::ops::Range;

use anywarp_cpu_abi::Target;
use inkwell::IntPredicate;
use inkwell::values::{BasicValue, InstructionOpcode as Opcode};

use super::{Llvm, V};

impl<'c> Llvm<'c> {
    pub fn has_mask_registers(&self) -> bool {
        self.target.contains(Target::AVX512)
    }

    pub fn pack(&self, flags: V<'c>) -> V<'c> {
        let known = |flags: V<'c>| self.unpacked.borrow().get(&flags).copied();
        if let Some(bits) = known(flags) {
            return bits;
        }
        // Logic on masks is cheaper on their bits.
        if !self.has_mask_registers()
            && let Some(inst) = flags.as_instruction_value()
            && let opcode @ (Opcode::And | Opcode::Or | Opcode::Xor) = inst.get_opcode()
            && let [Some(a), Some(b)] = [0, 1].map(|nth| inst.get_operand(nth)?.value())
            && (known(a).or(known(b)).is_some() || b.into_vector_value().is_const())
        {
            return self.binary(opcode, self.pack(a), self.pack(b));
        }
        self.reinterpret(flags, self.int(self.length(flags).expect("a vector") as u32))
    }

    pub fn unpack(&self, bits: V<'c>) -> V<'c> {
        let lanes = self.bits(bits) as usize;
        if self.has_mask_registers() {
            return self.reinterpret(bits, self.vector_type(self.int(1), lanes));
        }
        let flags = self.test_bits(bits, 32, (0..lanes).map(|lane| 1 << lane));
        self.unpacked.borrow_mut().insert(flags, bits);
        flags
    }

    /// Reverses each group of a warp's flags. A group has 8, 16 or all 32.
    pub fn reverse_groups(&self, flags: V<'c>, group: usize) -> V<'c> {
        let bits = self.apply("llvm.bitreverse", &[self.pack(flags)]);
        self.unpack(match group {
            8 => self.apply("llvm.bswap", &[bits]),
            16 => self.apply("llvm.fshl", &[bits, bits, self.constant(32, 16)]),
            _ => bits,
        })
    }

    /// A flag for each set of bits, which tells whether any of them is set. The flags are made for
    /// elements of this width.
    pub fn test_bits(&self, bits: V<'c>, width: u32, sets: impl IntoIterator<Item = i64>) -> V<'c> {
        let sets = self.constants(width.max(self.bits(bits)), sets);
        let bits = self.extend(bits, self.bits(sets), false);
        let copies = self.splat(bits, self.length(sets).expect("a vector"));
        self.compare_constant(IntPredicate::NE, self.and(copies, sets), 0)
    }

    pub fn any(&self, flags: V<'c>) -> V<'c> {
        self.compare_constant(IntPredicate::NE, self.pack(flags), 0)
    }

    pub fn any_among(&self, flags: V<'c>, lanes: Range<usize>) -> V<'c> {
        if self.has_mask_registers() {
            return self.any(self.pick(flags, lanes));
        }
        let own = self.with_constant(Opcode::And, self.pack(flags), lanes.map(|it| 1 << it).sum());
        self.compare_constant(IntPredicate::NE, own, 0)
    }

    pub fn all(&self, flags: V<'c>) -> V<'c> {
        self.compare_constant(IntPredicate::EQ, self.pack(flags), -1)
    }
}
