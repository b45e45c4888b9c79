//! Local memory. As on a GPU, the lanes' copies of each 32-bit word stand side by side, so an
//! access that all lanes make at one offset is one vector.

use anywarp_cpu_abi::Remark;
use anywarp_ir::{Inst, Kernel, Value};
use inkwell::values::InstructionOpcode as Opcode;

use super::{Emitter, Parts};
use crate::llvm::{Pointer, V};
use crate::shape::LANES;

pub fn local_bytes_per_warp(kernel: &Kernel) -> u64 {
    u64::from(kernel.local_bytes).next_multiple_of(4) * LANES as u64
}

impl<'c> Emitter<'_, 'c> {
    pub(super) fn load_local(&mut self, inst: &Inst) {
        self.remark_unless_uniform(inst, Remark::Gather);
        let llvm = self.llvm;
        for (element, &result) in (0..).zip(&inst.results) {
            let bits = self.bits(result);
            let offset = self.local_offset(inst.args[0], element * i64::from(bits / 8));
            let word = self.load_word(offset);
            let value = match bits {
                64 => {
                    let high = self.load_word(llvm.add_constant(offset, 4));
                    let wide = llvm.vector_type(llvm.int(64), LANES);
                    llvm.reinterpret(llvm.interleave(&[word, high]), wide)
                }
                32 => word,
                _ => llvm.truncate(llvm.binary(Opcode::LShr, word, self.bit_in_word(offset)), bits),
            };
            self.define(result, [value]);
        }
    }

    pub(super) fn store_local(&mut self, inst: &Inst) {
        self.remark_unless_uniform(inst, Remark::Scatter);
        let llvm = self.llvm;
        for (element, &value) in (0..).zip(&inst.args[1..]) {
            let (bits, value) = (self.bits(value), self.vector(value));
            let offset = self.local_offset(inst.args[0], element * i64::from(bits / 8));
            match bits {
                64 => {
                    let words = llvm.reinterpret(value, llvm.vector_type(llvm.int(32), 2 * LANES));
                    let halves = llvm.deinterleave(words, 2);
                    self.store_word(offset, halves[0]);
                    self.store_word(llvm.add_constant(offset, 4), halves[1]);
                }
                32 => self.store_word(offset, value),
                _ => {
                    let shift = self.bit_in_word(offset);
                    let field =
                        llvm.binary(Opcode::Shl, llvm.constant_like(shift, (1 << bits) - 1), shift);
                    let kept = llvm.and(self.load_word(offset), llvm.not(field));
                    let new = llvm.binary(Opcode::Shl, llvm.extend(value, 32, false), shift);
                    self.store_word(offset, llvm.or(kept, new));
                }
            }
        }
    }

    fn remark_unless_uniform(&mut self, inst: &Inst, remark: Remark) {
        if !self.shape(inst.args[0]).is_uniform() {
            self.remarks.insert((inst.line, remark));
        }
    }

    /// A scalar if all lanes agree, and else a vector.
    fn local_offset(&mut self, address: Value, more: i64) -> V<'c> {
        let offset = if self.shape(address).is_uniform() {
            self.lane(address, 0)
        } else {
            self.vector(address)
        };
        self.llvm.add_constant(offset, more)
    }

    fn bit_in_word(&self, offset: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        let bit = llvm.with_constant(Opcode::Shl, llvm.with_constant(Opcode::And, offset, 3), 3);
        if bit.is_vector_value() { bit } else { llvm.splat(bit, LANES) }
    }

    /// The warp's area. Warps that never pause can all use the first.
    fn local_area(&self) -> Pointer<'c> {
        let llvm = self.llvm;
        let stride =
            if self.plan.pauses.is_empty() { 0 } else { local_bytes_per_warp(self.plan.kernel) };
        let start =
            llvm.with_constant(Opcode::Mul, llvm.extend(self.warp, 64, false), stride as i64);
        llvm.offset(self.frame.local, start).into_pointer_value()
    }

    /// Where the word is in the warp's area: for lane 0, or for each lane.
    fn word_position(&self, offset: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        let row = llvm.with_constant(
            Opcode::Mul,
            llvm.with_constant(Opcode::And, offset, !3),
            LANES as i64,
        );
        if row.is_vector_value() {
            llvm.add(row, llvm.constants(32, (0..LANES as i64).map(|lane| 4 * lane)))
        } else {
            row
        }
    }

    fn load_word(&self, offset: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        let (area, position) = (self.local_area(), self.word_position(offset));
        if self.plan.tuning.is_huge && offset.is_vector_value() {
            return llvm.call_gather(llvm.int(32), area.into(), position, self.mask);
        }
        match llvm.offset(area, position) {
            V::PointerValue(row) => llvm.load(llvm.vector_type(llvm.int(32), LANES), row),
            pointers => llvm.load_masked(llvm.int(32), pointers, self.mask),
        }
    }

    fn store_word(&self, offset: V<'c>, word: V<'c>) {
        let (llvm, area, position) = (self.llvm, self.local_area(), self.word_position(offset));
        if !offset.is_vector_value() {
            let merged = llvm.select(self.mask, word, self.load_word(offset));
            return llvm.store(llvm.offset(area, position).into_pointer_value(), merged);
        }
        if self.plan.tuning.is_huge {
            return llvm.call_scatter(word, area.into(), position, self.mask);
        }
        self.each_lane(&[position, word], |lane| {
            llvm.store(llvm.offset(area, lane[0]).into_pointer_value(), lane[1]);
            Parts::new()
        });
    }
}
