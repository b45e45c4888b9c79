//! Loads, stores and atomic updates.
//!
//! A global address is cast to a pointer at each access. Shared and local memory are one array
//! each, and their addresses index it: no pointer ever becomes an integer or changes its space.

use anywarp_ir::{self as ir, Access, AtomicOp, BinaryOp, Kernel, Order, Space, Type, Value};
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, MemoryAccess, MemorySemantics, Op, Scope, StorageClass, Word};

use super::writer::{Ty, Writer};
use super::{Emitter, Held};

/// The arrays are made of these, which aligns them for any access.
const CHUNK: Ty = Ty::Vector(Type::B32, 4);
const CHUNK_BYTES: u32 = 16;

/// Byte pointers to the starts of shared and local memory, if the kernel uses them.
pub struct Areas {
    shared: Option<Word>,
    local: Option<Word>,
}

pub fn shared_argument(w: &mut Writer) -> Ty {
    w.pointer(StorageClass::Workgroup, CHUNK)
}

impl Areas {
    /// Writes the first instructions of the entry block.
    pub fn declare(w: &mut Writer, kernel: &Kernel, shared_argument: Option<Word>) -> Areas {
        let mut accesses = kernel.function.insts().filter_map(|inst| inst.op.access());
        let local_variable = accesses.any(|access| access.space == Space::Local).then(|| {
            // SPIR-V has no empty array.
            let length = w.word(kernel.local_bytes.div_ceil(CHUNK_BYTES).max(1));
            let element = w.ty(CHUNK);
            let ty = Ty::Pointer(StorageClass::Function, w.builder.type_array(element, length));
            w.value_with(Op::Variable, ty, vec![StorageClass::Function.into()])
        });
        let mut bytes_of = |class, start| {
            let ty = w.pointer(class, Ty::Int(Type::B8));
            w.value(Op::Bitcast, ty, &[start])
        };
        Areas {
            shared: shared_argument.map(|it| bytes_of(StorageClass::Workgroup, it)),
            local: local_variable.map(|it| bytes_of(StorageClass::Function, it)),
        }
    }
}

impl Emitter<'_> {
    pub(super) fn load(&mut self, access: Access, address: Value, results: &[Value]) {
        let (element, count) = (self.ty(results[0]), results.len() as u32);
        let loaded = if is_atomic(access) {
            self.coherent_load(access, address, element)
        } else {
            let pointer = self.pointer(access.space, address, elements(element, count));
            let mut flags = MemoryAccess::NONE;
            flags.set(MemoryAccess::VOLATILE, self.racy.contains(results[0]));
            self.plain_load(pointer, element, count, flags)
        };
        for (index, &result) in (0..).zip(results) {
            let id =
                if count == 1 { loaded } else { self.w.extract(Ty::Int(element), loaded, index) };
            self.values[result] = Some(Held::Int(id));
        }
    }

    pub(super) fn store(&mut self, access: Access, address: Value, values: &[Value]) {
        if is_atomic(access) {
            return self.coherent_store(access, address, values[0]);
        }
        let (element, count) = (self.ty(values[0]), values.len() as u32);
        let ty = elements(element, count);
        let ints: Vec<Word> = values.iter().map(|&value| self.int(value)).collect();
        let stored =
            if count == 1 { ints[0] } else { self.w.value(Op::CompositeConstruct, ty, &ints) };
        let pointer = self.pointer(access.space, address, ty);
        self.plain_store(pointer, stored, element, count, MemoryAccess::NONE);
    }

    pub(super) fn plain_load(
        &mut self,
        from: Word,
        element: Type,
        count: u32,
        flags: MemoryAccess,
    ) -> Word {
        let operands = [Operand::IdRef(from)].into_iter().chain(aligned(element, count, flags));
        self.w.value_with(Op::Load, elements(element, count), operands.collect())
    }

    pub(super) fn plain_store(
        &mut self,
        to: Word,
        value: Word,
        element: Type,
        count: u32,
        flags: MemoryAccess,
    ) {
        let operands = [to, value].map(Operand::IdRef).into_iter();
        let operands = operands.chain(aligned(element, count, flags)).collect();
        self.w.code.push(Instruction::new(Op::Store, None, None, operands));
    }

    pub(super) fn atomic(
        &mut self,
        op: AtomicOp,
        access: Access,
        address: Value,
        operands: &[Value],
    ) -> Held {
        let width = self.ty(operands[0]);
        let ty = if op == AtomicOp::FAdd { Ty::Float(width) } else { Ty::Int(width) };
        let pointer = self.pointer(access.space, address, ty);
        let [scope, order] = self.ordering(access, MemorySemantics::ACQUIRE_RELEASE, width);
        self.before_release(access);
        let op = match op {
            AtomicOp::Add => Op::AtomicIAdd,
            AtomicOp::And => Op::AtomicAnd,
            AtomicOp::Or => Op::AtomicOr,
            AtomicOp::Xor => Op::AtomicXor,
            AtomicOp::MinS => Op::AtomicSMin,
            AtomicOp::MinU => Op::AtomicUMin,
            AtomicOp::MaxS => Op::AtomicSMax,
            AtomicOp::MaxU => Op::AtomicUMax,
            AtomicOp::Exchange => Op::AtomicExchange,
            AtomicOp::FAdd => {
                self.w.require(match width {
                    Type::B64 => Capability::AtomicFloat64AddEXT,
                    _ => Capability::AtomicFloat32AddEXT,
                });
                let args = [pointer, scope, order, self.float(operands[0])];
                return Held::Float(self.w.value(Op::AtomicFAddEXT, ty, &args));
            }
            AtomicOp::CompareSwap => {
                let [_, on_failure] = self.ordering(access, MemorySemantics::ACQUIRE, width);
                let (expected, new) = (self.int(operands[0]), self.int(operands[1]));
                let args = [pointer, scope, order, on_failure, new, expected];
                return Held::Int(self.w.value(Op::AtomicCompareExchange, ty, &args));
            }
            AtomicOp::Increment
            | AtomicOp::Decrement
            | AtomicOp::FAddFlush
            | AtomicOp::CompareSwap128 => unreachable!("legalising expands {op:?}"),
        };
        let args = [pointer, scope, order, self.int(operands[0])];
        Held::Int(self.w.value(op, ty, &args))
    }

    /// Names both kinds of memory: Intel's compiler fences only those that are named.
    pub(super) fn semantics(&mut self, order: MemorySemantics) -> Word {
        let both = MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY;
        self.w.word(if order.is_empty() { 0 } else { (order | both).bits() })
    }

    pub(super) fn scope(&mut self, scope: ir::Scope) -> Word {
        self.w.word(match scope {
            ir::Scope::Block => Scope::Workgroup,
            ir::Scope::Device => Scope::Device,
            ir::Scope::System => Scope::CrossDevice,
        } as u32)
    }

    /// The scope and semantics of an atomic instruction that allows no more than `strongest`.
    pub(super) fn ordering(
        &mut self,
        access: Access,
        strongest: MemorySemantics,
        width: Type,
    ) -> [Word; 2] {
        if width == Type::B64 {
            self.w.require(Capability::Int64Atomics);
        }
        let order = match access.order {
            Order::Acquire if strongest != MemorySemantics::RELEASE => MemorySemantics::ACQUIRE,
            Order::Release if strongest != MemorySemantics::ACQUIRE => MemorySemantics::RELEASE,
            Order::AcquireRelease => strongest,
            _ => MemorySemantics::empty(),
        };
        let sees_only_block = access.space == Space::Shared && order.is_empty();
        let scope = if sees_only_block { ir::Scope::Block } else { access.scope };
        [self.scope(scope), self.semantics(order)]
    }

    pub(super) fn pointer(&mut self, space: Space, address: Value, pointee: Ty) -> Word {
        let class = match space {
            Space::Global => StorageClass::CrossWorkgroup,
            Space::Shared => StorageClass::Workgroup,
            Space::Local => StorageClass::Function,
            Space::Param | Space::Generic => unreachable!("not in a legal kernel"),
        };
        let (bytes, ty) =
            (self.w.pointer(class, Ty::Int(Type::B8)), self.w.pointer(class, pointee));
        let byte = match space {
            Space::Global => self.global_byte(address, bytes),
            _ => {
                let area =
                    if space == Space::Shared { self.areas.shared } else { self.areas.local };
                let args = [area.expect("declared, as it is used"), self.int(address)];
                self.w.value(Op::InBoundsPtrAccessChain, bytes, &args)
            }
        };
        if ty == bytes { byte } else { self.w.value(Op::Bitcast, ty, &[byte]) }
    }

    /// Intel's compiler joins accesses to neighbours only if it sees offsets from one pointer.
    fn global_byte(&mut self, address: Value, ty: Ty) -> Word {
        let (base, offset) = match self.definitions.parts(address) {
            Some((ir::Op::Binary(BinaryOp::Add), &[base, offset]))
                if self.definitions.constant(offset).is_some() =>
            {
                (base, Some(offset))
            }
            _ => (address, None),
        };
        let base = self.int(base);
        let start = self.w.value(Op::ConvertUToPtr, ty, &[base]);
        offset.map_or(start, |offset| {
            let offset = self.int(offset);
            self.w.value(Op::PtrAccessChain, ty, &[start, offset])
        })
    }
}

/// No other thread reaches local memory.
fn is_atomic(access: Access) -> bool {
    access.is_atomic() && access.space != Space::Local
}

fn elements(element: Type, count: u32) -> Ty {
    if count == 1 { Ty::Int(element) } else { Ty::Vector(element, count) }
}

fn aligned(element: Type, count: u32, flags: MemoryAccess) -> [Operand; 2] {
    let bytes = (element.bytes() * count).min(CHUNK_BYTES);
    [(flags | MemoryAccess::ALIGNED).into(), Operand::LiteralBit32(bytes)]
}
