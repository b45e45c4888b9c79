//! Addresses, loads, stores and fences.

use anywarp_ir::{Access, BinaryOp, Inst, Op, Order, Scope, Space, Type, Value};

use super::kernel::{LOCAL, PARAMETERS, SHARED};
use super::writer::{Home, Writer, list};
use super::{Error, Result};

/// The most elements and the most bytes that one instruction moves.
const MAX_ELEMENTS: u32 = 4;
const MAX_BYTES: u32 = 16;

/// An offset up to this size leaves room for those of a vector's parts.
const MAX_OFFSET: u64 = 1 << 30;

pub fn space_name(space: Space) -> &'static str {
    match space {
        Space::Global => ".global",
        Space::Shared => ".shared",
        Space::Local => ".local",
        Space::Param => ".param",
        Space::Generic => "",
    }
}

pub fn scope_name(scope: Scope) -> &'static str {
    match scope {
        Scope::Block => ".cta",
        Scope::Device => ".gpu",
        Scope::System => ".sys",
    }
}

impl Writer<'_> {
    /// A register or a variable, and an offset from it.
    pub fn address(&mut self, space: Space, value: Value, inst: &Inst) -> Result<(String, i64)> {
        let variable = match (self.home, space) {
            (Home::Kernel(_), Space::Generic) | (Home::Fragment { .. }, Space::Param) => {
                return Err(Error(inst.op));
            }
            (Home::Fragment { .. }, _) | (_, Space::Global) => None,
            (_, Space::Shared) => Some(SHARED),
            (_, Space::Local) => Some(LOCAL),
            (_, Space::Param) => Some(PARAMETERS),
        };
        if let (Some(variable), Some(offset)) = (variable, self.offset(value)) {
            return Ok((variable.into(), offset));
        }
        let (base, offset) = match self.definitions.parts(value) {
            Some((Op::Binary(BinaryOp::Add), &[base, rest]))
                if let Some(offset) = self.offset(rest) =>
            {
                (self.register(base), offset)
            }
            _ => (self.register(value), 0),
        };
        let Some(variable) = variable else { return Ok((base.to_string(), offset)) };
        let sum = self.temporary(Type::B32);
        put!(self, "mov.u32 {sum}, {variable};");
        put!(self, "add.u32 {sum}, {sum}, {base};");
        Ok((sum.to_string(), offset))
    }

    fn offset(&self, value: Value) -> Option<i64> {
        let offset = self.ty(value).signed(self.definitions.constant(value)?);
        (offset.unsigned_abs() <= MAX_OFFSET).then_some(offset)
    }

    /// A load of `elements`, or a store of them.
    pub fn access(&mut self, access: Access, at: Value, elements: &[Value], inst: &Inst) -> Result {
        let Access { space, order, scope } = access;
        let (is_load, ty) = (matches!(inst.op, Op::Load(_)), self.ty(elements[0]));
        let order = match order {
            _ if !access.is_atomic() || matches!(space, Space::Local | Space::Param) => "",
            Order::Acquire | Order::AcquireRelease if is_load => ".acquire",
            Order::Release | Order::AcquireRelease if !is_load => ".release",
            _ => ".relaxed",
        };
        let scope = if order.is_empty() { "" } else { scope_name(scope) };
        let cache =
            if (space, access.order) == (Space::Global, Order::Invariant) { ".nc" } else { "" };
        let qualifiers = [order, scope, space_name(space), cache].concat();

        let ((base, start), bits) = (self.address(space, at, inst)?, ty.bits());
        let length = MAX_ELEMENTS.min(MAX_BYTES / ty.bytes());
        for (part, index) in elements.chunks(length as usize).zip(0..) {
            let (offset, data) =
                (start + i64::from(index * length * ty.bytes()), self.registers(part));
            let (vector, data) = match data[..] {
                [one] => (String::new(), one.to_string()),
                _ => (format!(".v{}", data.len()), format!("{{{}}}", list(&data))),
            };
            match is_load {
                true => put!(self, "ld{qualifiers}{vector}.u{bits} {data}, [{base}+{offset}];"),
                false => put!(self, "st{qualifiers}{vector}.u{bits} [{base}+{offset}], {data};"),
            }
        }
        Ok(())
    }

    pub fn fence(&mut self, scope: Scope) {
        put!(self, "fence.sc{};", scope_name(scope));
    }
}
