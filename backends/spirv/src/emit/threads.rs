//! A thread's place in the launch, and the operations that threads do together.
//!
//! The lanes of a sub-group run in lockstep and meet again after a branch, so the members that a
//! warp operation names are there already. Kernels that need more come in the general form.

use anywarp_ir::{self as ir, BinaryOp, Special, Type, Value, WARP_SIZE};
use rspirv::spirv::{
    BuiltIn, Capability, Decoration, MemorySemantics, Op, Scope, StorageClass, Word,
};

use super::writer::{BOOL, Ty, U32};
use super::{Emitter, Held};
use crate::Version;
use crate::legalise::{Pattern, is_lane};

impl Emitter<'_> {
    pub(super) fn special(&mut self, special: Special) -> Held {
        let (built_in, index) = match special {
            Special::ThreadIndex => (BuiltIn::LocalInvocationId, 0),
            Special::BlockIndex(axis) => (BuiltIn::WorkgroupId, axis as u32),
            Special::GridSize(axis) => (BuiltIn::NumWorkgroups, axis as u32),
            Special::Thread(_)
            | Special::BlockSize(_)
            | Special::DynamicSharedBase
            | Special::DynamicSharedBytes
            | Special::SegmentBase(_) => unreachable!("not in a legal kernel"),
        };
        let ty = Ty::Vector(Type::B64, 3);
        let variable = self.built_in(built_in, ty);
        let all = self.w.value(Op::Load, ty, &[variable]);
        let one = self.w.extract(Ty::Int(Type::B64), all, index);
        Held::Int(self.w.value(Op::UConvert, U32, &[one]))
    }

    fn built_in(&mut self, built_in: BuiltIn, ty: Ty) -> Word {
        if let Some(&(_, variable)) = self.built_ins.iter().find(|known| known.0 == built_in) {
            return variable;
        }
        let pointer = self.w.pointer(StorageClass::Input, ty);
        let pointer = self.w.ty(pointer);
        let variable = self.w.builder.variable(pointer, None, StorageClass::Input, None);
        self.w.builder.decorate(variable, Decoration::BuiltIn, [built_in.into()]);
        self.w.builder.decorate(variable, Decoration::Constant, []);
        self.built_ins.push((built_in, variable));
        variable
    }

    pub(super) fn clock(&mut self) -> Held {
        // The compilers that take only 1.2 may not know the extension, and mean the same by this.
        if self.target.version == Version::V1_2 {
            let ticks = Some(Ty::Int(Type::B64));
            return Held::Int(self.w.call_imported("__builtin_IB_read_cycle_counter", ticks, &[]));
        }
        self.w.require(Capability::ShaderClockKHR);
        let scope = self.scope(ir::Scope::Device);
        Held::Int(self.w.value(Op::ReadClockKHR, Ty::Int(Type::B64), &[scope]))
    }

    pub(super) fn block_barrier(&mut self, memory: MemorySemantics) {
        let block = self.scope(ir::Scope::Block);
        // OpenCL has no barrier that orders nothing.
        let memory = if memory.is_empty() { MemorySemantics::WORKGROUP_MEMORY } else { memory };
        let order = self.w.word((MemorySemantics::ACQUIRE_RELEASE | memory).bits());
        self.w.effect(Op::ControlBarrier, &[block, block, order]);
    }

    /// SPIR-V's own barrier is for whole sub-groups only, and lanes in lockstep need none.
    pub(super) fn warp_barrier(&mut self, memory: MemorySemantics) {
        if !memory.is_empty() {
            let order = self.w.word((MemorySemantics::ACQUIRE_RELEASE | memory).bits());
            let block = self.scope(ir::Scope::Block);
            self.w.effect(Op::MemoryBarrier, &[block, order]);
        }
    }

    pub(super) fn shuffle(&mut self, value: Value, lane: Value) -> Held {
        if let Some((ir::Op::Select, &[in_range, other, own])) = self.definitions.parts(lane)
            && is_lane(&self.definitions, own)
            && let Some(theirs) = self.shuffle_by_constant(value, other)
        {
            let (in_range, own) = (self.int(in_range), self.int(value));
            return Held::Int(self.w.select(U32, in_range, theirs, own));
        }
        if let Some(theirs) = self.shuffle_by_constant(value, lane) {
            return Held::Int(theirs);
        }
        if self.target.version == Version::V1_2 {
            self.w.require(Capability::SubgroupShuffleINTEL);
            let args = [self.int(value), self.int(lane)];
            return Held::Int(self.w.value(Op::SubgroupShuffleINTEL, U32, &args));
        }
        self.w.require(Capability::GroupNonUniformShuffle);
        let args = [self.w.word(Scope::Subgroup as u32), self.int(value), self.int(lane)];
        Held::Int(self.w.value(Op::GroupNonUniformShuffle, U32, &args))
    }

    /// A fixed distance takes plain moves between registers, and any other an indexed read.
    fn shuffle_by_constant(&mut self, value: Value, lane: Value) -> Option<Word> {
        let pattern = Pattern::of(&self.definitions, lane).or_else(|| {
            // Behind a test of its range, a sum does not wrap.
            let (ir::Op::Binary(BinaryOp::Add), &[own, step]) = self.definitions.parts(lane)?
            else {
                return None;
            };
            let step =
                self.definitions.constant(step).filter(|_| is_lane(&self.definitions, own))?;
            Some(Pattern::Rotate(step as u32 % WARP_SIZE))
        });
        let (op, sources, distance) = match pattern? {
            Pattern::Xor(mask) => (Op::SubgroupShuffleXorINTEL, 1, mask),
            // There it would be an indexed read too, from a copy of twice the length.
            Pattern::Rotate(_) if self.target.is_narrow => return None,
            Pattern::Rotate(ahead @ ..=16) => (Op::SubgroupShuffleDownINTEL, 2, ahead),
            Pattern::Rotate(ahead) => (Op::SubgroupShuffleUpINTEL, 2, WARP_SIZE - ahead),
        };
        self.w.require(Capability::SubgroupShuffleINTEL);
        let mut args = vec![self.int(value); sources];
        args.push(self.w.word(distance));
        Some(self.w.value(op, U32, &args))
    }

    pub(super) fn ballot(&mut self, members: Value, flag: Value) -> Held {
        let flag = self.int(flag);
        let args = [self.lanes_with(flag), self.int(members)];
        Held::Int(self.w.value(Op::BitwiseAnd, U32, &args))
    }

    pub(super) fn active_mask(&mut self) -> Held {
        let always = self.w.constant(BOOL, 1);
        Held::Int(self.lanes_with(always))
    }

    fn lanes_with(&mut self, flag: Word) -> Word {
        let ty = Ty::Vector(Type::B32, 4);
        let lanes = if self.target.version == Version::V1_2 {
            // OpenCL C's `sub_group_ballot(int)`.
            let [one, zero] = [1, 0].map(|number| self.w.word(number));
            let vote = self.w.select(U32, flag, one, zero);
            self.w.call_imported("_Z16sub_group_balloti", Some(ty), &[(U32, vote)])
        } else {
            self.w.require(Capability::GroupNonUniformBallot);
            let args = [self.w.word(Scope::Subgroup as u32), flag];
            self.w.value(Op::GroupNonUniformBallot, ty, &args)
        };
        self.w.extract(U32, lanes, 0)
    }
}
