//! Atomic operations. Those that the GPU lacks, or rounds in another way, swap in a loop.

use anywarp_ir::{Access, AtomicOp, Inst, Order, Space, Type};

use super::memory::{scope_name, space_name};
use super::writer::{Home, Register, Writer, list};
use super::{Error, Result};

/// The first capability that adds doubles atomically.
const ADDS_DOUBLES: u32 = 60;

impl Writer<'_> {
    pub fn atomic(&mut self, op: AtomicOp, access: Access, inst: &Inst) -> Result {
        let Access { space, order, scope } = access;
        let order = match order {
            Order::Invariant | Order::Settled | Order::Weak | Order::Relaxed => ".relaxed",
            Order::Acquire => ".acquire",
            Order::Release => ".release",
            Order::AcquireRelease => ".acq_rel",
        };
        let place = [scope_name(scope), space_name(space)].concat();
        let (base, offset) = self.address(space, inst.args[0], inst)?;
        let (atom, at) = (format!("atom{order}{place}"), format!("[{base}+{offset}]"));
        let (old, ty) = (self.register(inst.results[0]), self.ty(inst.results[0]));
        let (with, bits) = (self.registers(&inst.args[1..]), ty.bits());

        let name = match op {
            AtomicOp::Add => "add.u",
            AtomicOp::And => "and.b",
            AtomicOp::Or => "or.b",
            AtomicOp::Xor => "xor.b",
            AtomicOp::MinS => "min.s",
            AtomicOp::MinU => "min.u",
            AtomicOp::MaxS => "max.s",
            AtomicOp::MaxU => "max.u",
            AtomicOp::Increment => "inc.u",
            AtomicOp::Decrement => "dec.u",
            AtomicOp::FAddFlush if ty == Type::B64 => return Err(Error(inst.op)),
            AtomicOp::FAdd | AtomicOp::FAddFlush => "add.f",
            AtomicOp::Exchange => "exch.b",
            AtomicOp::CompareSwap => "cas.b",
            AtomicOp::CompareSwap128 => {
                let olds = list(&self.registers(&inst.results));
                let [wide, new] = ["wide", "new"].map(|name| format!("{}{name}", self.prefix));
                put!(self, "{{ .reg .b128 {wide}, {new};");
                put!(self, "mov.b128 {wide}, {{{}}};", list(&with[..2]));
                put!(self, "mov.b128 {new}, {{{}}};", list(&with[2..]));
                put!(self, "{atom}.cas.b128 {wide}, {at}, {wide}, {new};");
                put!(self, "mov.b128 {{{olds}}}, {wide}; }}");
                return Ok(());
            }
        };
        if self.has_atomic(op, space, ty) {
            put!(self, "{atom}.{name}{bits} {old}, {at}, {};", list(&with));
            return Ok(());
        }
        let (expected, has_lost) = (self.temporary(ty), self.temporary(Type::B1));
        put!(self, "ld.relaxed{place}.b{bits} {old}, {at};");
        put!(self, "{old}_again:");
        self.copy(expected, old);
        let new = self.temporary(ty);
        self.update(op, bits, [new, expected, with[0]]);
        put!(self, "{atom}.cas.b{bits} {old}, {at}, {expected}, {new};");
        put!(self, "setp.ne.b{bits} {has_lost}, {old}, {expected};");
        put!(self, "@{has_lost} bra {old}_again;");
        Ok(())
    }

    /// A sum of singles flushes subnormals in global memory, and keeps them in shared memory.
    fn has_atomic(&self, op: AtomicOp, space: Space, ty: Type) -> bool {
        match (op, ty) {
            (AtomicOp::FAdd, Type::B32) => space == Space::Shared,
            (AtomicOp::FAddFlush, _) => space == Space::Global,
            (AtomicOp::FAdd, _) => !matches!(self.home, Home::Fragment { sm: ..ADDS_DOUBLES, .. }),
            (AtomicOp::Increment | AtomicOp::Decrement, _) => ty == Type::B32,
            _ => true,
        }
    }

    fn update(&mut self, op: AtomicOp, bits: u32, [new, old, with]: [Register; 3]) {
        let wraps = self.temporary(Type::B1);
        match op {
            AtomicOp::Increment => {
                put!(self, "add.u{bits} {new}, {old}, 1;");
                put!(self, "setp.ge.u{bits} {wraps}, {old}, {with};");
                put!(self, "selp.b{bits} {new}, 0, {new}, {wraps};");
            }
            // From zero, the difference wraps to more than any limit.
            AtomicOp::Decrement => {
                put!(self, "sub.u{bits} {new}, {old}, 1;");
                put!(self, "min.u{bits} {new}, {new}, {with};");
            }
            AtomicOp::FAddFlush => put!(self, "add.rn.ftz.f32 {new}, {old}, {with};"),
            _ => put!(self, "add.rn.f{bits} {new}, {old}, {with};"),
        }
    }
}
