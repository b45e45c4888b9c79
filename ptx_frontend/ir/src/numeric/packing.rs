//! Several narrow values in one wide one.

use crate::edit::Values;
use crate::{Builder, Type, Value};

/// Joins values of one width, the first lowest.
pub fn pack(b: &mut Builder, parts: &[Value], ty: Type) -> Value {
    let mut whole = b.resize_u(parts[0], ty);
    for (&part, place) in parts.iter().zip(0u32..).skip(1) {
        let wide = b.resize_u(part, ty);
        let shifted = b.shl(wide, place * b.ty(part).bits());
        whole = b.or(whole, shifted);
    }
    whole
}

pub fn unpack(b: &mut Builder, whole: Value, part: Type) -> Values {
    let shifts = (0..b.ty(whole).bits()).step_by(part.bits() as usize);
    let part_at = |shift| {
        let shifted = if shift == 0 { whole } else { b.shr_u(whole, shift) };
        b.resize_u(shifted, part)
    };
    shifts.map(part_at).collect()
}

/// The `bits` bits from `start` on, extended to the value's own type.
pub fn field(b: &mut Builder, value: Value, start: u32, bits: u32, signed: bool) -> Value {
    if !signed {
        let lowered = b.shr_u(value, start);
        return b.and(lowered, u64::MAX >> (64 - bits));
    }
    let width = b.ty(value).bits();
    let raised = b.shl(value, width - start - bits);
    b.shr_s(raised, width - bits)
}
