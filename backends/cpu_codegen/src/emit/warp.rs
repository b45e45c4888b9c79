//! Operations across a warp's lanes.

use anywarp_cpu_abi::Target;
use anywarp_ir::Inst;
use inkwell::IntPredicate;
use inkwell::values::InstructionOpcode as Opcode;

use super::Emitter;
use crate::llvm::V;
use crate::shape::LANES;

impl<'c> Emitter<'_, 'c> {
    pub(super) fn shuffle(&mut self, inst: &Inst) {
        let (llvm, value, source) = (self.llvm, inst.args[1], inst.args[2]);
        let result = if self.shape(value).is_uniform() {
            self.lane(value, 0)
        } else if let (Some(_), Some(lane)) =
            (self.shape(value).exact(), self.shape(source).constant())
        {
            self.lane(value, lane as usize % LANES)
        } else if self.shape(source).is_uniform() {
            let source = llvm.with_constant(Opcode::And, self.lane(source, 0), LANES as i64 - 1);
            llvm.extract(self.vector(value), source)
        } else if let Some(sources) = self.shape(source).constants() {
            llvm.pick(self.vector(value), sources.map(|source| source as usize % LANES))
        } else {
            let (table, sources) = (self.vector(value), self.vector(source));
            self.permute(table, sources)
        };
        self.define(inst.results[0], [result]);
    }

    pub(super) fn ballot(&mut self, inst: &Inst) {
        let (llvm, members) = (self.llvm, inst.args[0]);
        let votes = llvm.pack(llvm.and(self.vector(inst.args[1]), self.mask));
        let result = if self.shape(members).is_uniform() {
            llvm.and(votes, self.lane(members, 0))
        } else {
            llvm.and(llvm.splat(votes, LANES), self.vector(members))
        };
        self.define(inst.results[0], [result]);
    }

    fn permute(&self, table: V<'c>, sources: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        if llvm.target.contains(Target::AVX512) {
            let halves =
                |vector| [0, LANES / 2].map(|first| llvm.pick(vector, first..first + LANES / 2));
            let [low, high] = halves(table);
            let name = "llvm.x86.avx512.vpermi2var.d.512";
            let permute = |sources| llvm.intrinsic(name, &[], &[low, sources, high]).expect(name);
            return llvm.concatenate(&halves(sources).map(permute));
        }
        let quarters = |vector| [0, 8, 16, 24].map(|first| llvm.pick(vector, first..first + 8));
        let (name, tables) = ("llvm.x86.avx2.permd", quarters(table));
        let permute = |sources| {
            let [a, b, c, d] =
                tables.map(|table| llvm.intrinsic(name, &[], &[table, sources]).expect(name));
            let by_bit = |bit: i64, clear, set| {
                let sign = llvm.with_constant(Opcode::Shl, sources, 31 - bit);
                llvm.select(llvm.compare_constant(IntPredicate::SLT, sign, 0), set, clear)
            };
            by_bit(4, by_bit(3, a, b), by_bit(3, c, d))
        };
        llvm.concatenate(&quarters(sources).map(permute))
    }
}
