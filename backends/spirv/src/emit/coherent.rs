//! Volatile and atomic loads and stores, and fences.
//!
//! Intel's compiler makes an atomic update of SPIR-V's atomic load or store. That is slow, and some
//! cards cannot do it in the host's memory. Yet an aligned access is whole anyway, and only has to
//! pass the caches by. Global memory has them, and there it takes the compiler's own functions:
//! it drops the decorations of `SPV_INTEL_cache_controls` when it merges a load with another.

use anywarp_ir::{self as ir, Access, Function, Order, Scope, Space, Type, Value};
use rspirv::spirv::{MemoryAccess, MemorySemantics, Op, Word};

use super::Emitter;
use super::writer::{Ty, U32};
use crate::FastPaths;

/// The last argument of the compiler's loads and stores.
const PAST_ALL_CACHES: u32 = 1;
const PAST_THE_CORES_CACHE: u32 = 2;
/// The arguments of its fence.
const SYSTEM_RELEASE: u32 = 5;
const NO_FLUSH: u32 = 0;

/// Such an update takes a lock, which a plain store would not heed.
pub fn has_wide_shared_updates(function: &Function) -> bool {
    function.insts().any(|inst| {
        matches!(inst.op, ir::Op::Atomic(_, access) if access.space == Space::Shared)
            && function.types[inst.results[0]] == Type::B64
    })
}

impl Emitter<'_> {
    pub(super) fn coherent_load(&mut self, access: Access, address: Value, width: Type) -> Word {
        let ty = Ty::Int(width);
        let pointer = self.pointer(access.space, address, ty);
        if self.needs_atomic(access, width) {
            let [scope, order] = self.ordering(access, MemorySemantics::ACQUIRE, width);
            return self.w.value(Op::AtomicLoad, ty, &[pointer, scope, order]);
        }
        let loaded = match access.space {
            Space::Global => self.load_uncached(access.scope, pointer, width),
            _ => self.plain_load(pointer, width, 1, MemoryAccess::VOLATILE),
        };
        if matches!(access.order, Order::Acquire | Order::AcquireRelease) {
            self.order_memory(access.scope, MemorySemantics::ACQUIRE);
        }
        loaded
    }

    pub(super) fn coherent_store(&mut self, access: Access, address: Value, value: Value) {
        let (width, value) = (self.ty(value), self.int(value));
        let pointer = self.pointer(access.space, address, Ty::Int(width));
        self.before_release(access);
        if self.needs_atomic(access, width) {
            let [scope, order] = self.ordering(access, MemorySemantics::RELEASE, width);
            return self.w.effect(Op::AtomicStore, &[pointer, scope, order, value]);
        }
        if releases(access) {
            self.order_memory(access.scope, MemorySemantics::RELEASE);
        }
        match access.space {
            Space::Global => self.store_uncached(access.scope, pointer, width, value),
            _ => self.plain_store(pointer, value, width, 1, MemoryAccess::VOLATILE),
        }
    }

    fn needs_atomic(&mut self, access: Access, width: Type) -> bool {
        match access.space {
            Space::Global => !self.takes(FastPaths::UNCACHED_ACCESS),
            _ => width == Type::B64 && self.has_wide_shared_updates,
        }
    }

    fn load_uncached(&mut self, scope: Scope, pointer: Word, width: Type) -> Word {
        let (pointer_ty, ty) = (self.global_pointer(width), Ty::Int(width.max(Type::B32)));
        let name = format!("__builtin_IB_lsc_load_global_{}", c_type(width, "to"));
        let args = [(pointer_ty, pointer), (U32, self.w.word(0)), (U32, self.caching(scope))];
        // To the optimiser it is an ordinary load, which only these keep in its place.
        self.pin();
        let loaded = self.w.call_imported(&name, Some(ty), &args);
        self.pin();
        if width < Type::B32 {
            self.w.value(Op::UConvert, Ty::Int(width), &[loaded])
        } else {
            loaded
        }
    }

    fn store_uncached(&mut self, scope: Scope, pointer: Word, width: Type, mut value: Word) {
        let (pointer_ty, ty) = (self.global_pointer(width), Ty::Int(width.max(Type::B32)));
        if width < Type::B32 {
            value = self.w.value(Op::UConvert, ty, &[value]);
        }
        let name = format!("__builtin_IB_lsc_store_global_{}", c_type(width, "from"));
        let (offset, caching) = (self.w.word(0), self.caching(scope));
        let args = [(pointer_ty, pointer), (U32, offset), (ty, value), (U32, caching)];
        self.w.call_imported(&name, None, &args);
    }

    /// It counts as a write, and becomes no instruction.
    fn pin(&mut self) {
        self.w.call_imported("__builtin_IB_sub_group_barrier", None, &[]);
    }

    fn global_pointer(&mut self, width: Type) -> Ty {
        self.w.pointer(rspirv::spirv::StorageClass::CrossWorkgroup, Ty::Int(width))
    }

    fn caching(&mut self, scope: Scope) -> Word {
        self.w.word(if scope == Scope::System { PAST_ALL_CACHES } else { PAST_THE_CORES_CACHE })
    }

    pub(super) fn fence(&mut self, scope: Scope) {
        self.order_memory(scope, MemorySemantics::SEQUENTIALLY_CONSISTENT);
        if scope == Scope::System {
            self.reach_the_host();
        }
    }

    pub(super) fn before_release(&mut self, access: Access) {
        if access.scope == Scope::System && releases(access) {
            self.reach_the_host();
        }
    }

    /// Intel's compiler takes SPIR-V's widest scope for the GPU's.
    fn reach_the_host(&mut self) {
        if self.takes(FastPaths::SYSTEM_FENCE) {
            let args = [SYSTEM_RELEASE, NO_FLUSH].map(|it| (U32, self.w.word(it)));
            self.w.call_imported("__builtin_IB_lsc_fence_global_untyped", None, &args);
        } else if self.takes(FastPaths::EVICTING_FENCE) {
            self.w.call_imported("__builtin_IB_lsc_fence_evict_to_memory", None, &[]);
        }
    }

    fn order_memory(&mut self, scope: Scope, order: MemorySemantics) {
        let args = [self.scope(scope), self.semantics(order)];
        self.w.effect(Op::MemoryBarrier, &args);
    }
}

fn releases(access: Access) -> bool {
    matches!(access.order, Order::Release | Order::AcquireRelease)
}

fn c_type(width: Type, way: &str) -> String {
    match width {
        Type::B1 | Type::B8 => format!("uchar_{way}_uint"),
        Type::B16 => format!("ushort_{way}_uint"),
        Type::B32 => "uint".into(),
        Type::B64 => "ulong".into(),
    }
}
