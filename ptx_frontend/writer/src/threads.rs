//! What a thread knows of its launch, and what the lanes of a warp do together.

use anywarp_ir::{Axis, BlockShape, Inst, Special, Type};

use super::kernel::segment_name;
use super::writer::{Home, Register, Writer};
use super::{Error, Result};

fn letter(axis: Axis) -> char {
    ['x', 'y', 'z'][axis as usize]
}

impl Writer<'_> {
    pub fn special(&mut self, special: Special, inst: &Inst) -> Result {
        let [result] = self.operands(inst);
        match (special, self.home) {
            (Special::ThreadIndex, Home::Kernel(kernel)) => self.thread_index(result, kernel.shape),
            (Special::ThreadIndex, _) => self.thread_index(result, BlockShape::Any),
            (Special::Thread(axis), _) => put!(self, "mov.u32 {result}, %tid.{};", letter(axis)),
            (Special::BlockSize(axis), _) => {
                put!(self, "mov.u32 {result}, %ntid.{};", letter(axis))
            }
            (Special::BlockIndex(axis), _) => {
                put!(self, "mov.u32 {result}, %ctaid.{};", letter(axis));
            }
            (Special::GridSize(axis), _) => {
                put!(self, "mov.u32 {result}, %nctaid.{};", letter(axis));
            }
            (Special::DynamicSharedBytes, Home::Kernel(kernel)) => {
                put!(self, "mov.u32 {result}, %dynamic_smem_size;");
                put!(self, "sub.u32 {result}, {result}, {};", kernel.shared_bytes);
            }
            (Special::SegmentBase(segment), Home::Kernel(_)) => {
                put!(self, "ld.param.u64 {result}, [{}];", segment_name(segment));
            }
            (Special::DynamicSharedBase | Special::DynamicSharedBytes, _)
            | (Special::SegmentBase(_), _) => return Err(Error(inst.op)),
        }
        Ok(())
    }

    fn thread_index(&mut self, index: Register, shape: BlockShape) {
        let slowest = match shape {
            BlockShape::Linear | BlockShape::Exact([_, 1, 1]) => Axis::X,
            BlockShape::Exact([_, _, 1]) => Axis::Y,
            BlockShape::Exact(_) | BlockShape::Any => Axis::Z,
        };
        put!(self, "mov.u32 {index}, %tid.{};", letter(slowest));
        for &axis in Axis::ALL[..slowest as usize].iter().rev() {
            let [size, place] = [Type::B32; 2].map(|ty| self.temporary(ty));
            match shape {
                BlockShape::Exact(sizes) => self.copy(size, sizes[axis as usize]),
                _ => put!(self, "mov.u32 {size}, %ntid.{};", letter(axis)),
            }
            put!(self, "mov.u32 {place}, %tid.{};", letter(axis));
            put!(self, "mad.lo.u32 {index}, {index}, {size}, {place};");
        }
    }

    pub fn shuffle(&mut self, inst: &Inst) {
        let [result, members, value, lane] = self.operands(inst);
        put!(self, "shfl.sync.idx.b32 {result}, {value}, {lane}, 31, {members};");
    }

    pub fn ballot(&mut self, inst: &Inst) {
        let [result, members, flag] = self.operands(inst);
        put!(self, "vote.sync.ballot.b32 {result}, {flag}, {members};");
        // Lanes that vote among other members at the same time may show too.
        put!(self, "and.b32 {result}, {result}, {members};");
    }
}
