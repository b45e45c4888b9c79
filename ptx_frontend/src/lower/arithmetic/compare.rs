//! Comparison and selection.

use super::form::{format_of, take_flush};
use super::{compute, half_of, join, sources, split};
use crate::ir::numeric::Float;
use crate::ir::{BinaryOp, Builder, Comparison, Value};
use crate::lower::PtxType::{self, *};
use crate::lower::{Context, Opcode, Refusal, Result};

pub(super) const OPCODES: &[Opcode] = &[
    Opcode::new("setp", setp),
    Opcode::new("set", set),
    Opcode::new("selp", selp),
    Opcode::new("slct", slct),
];

const TYPES: &[PtxType] =
    &[B16, B32, B64, U16, U32, U64, S16, S32, S64, F16, F16x2, Bf16, Bf16x2, F32, F64];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
    /// Neither is a NaN.
    Ordered,
}

pub(super) const RELATIONS: &[(&str, Relation)] = &[
    ("eq", Relation::Eq),
    ("ne", Relation::Ne),
    ("lt", Relation::Lt),
    ("le", Relation::Le),
    ("gt", Relation::Gt),
    ("ge", Relation::Ge),
];

const UNSIGNED_RELATIONS: &[(&str, Relation)] =
    &[("lo", Relation::Lt), ("ls", Relation::Le), ("hi", Relation::Gt), ("hs", Relation::Ge)];

/// The tests that a NaN passes, each with the relation that it is the negation of.
const NEGATED_RELATIONS: &[(&str, Relation)] = &[
    ("equ", Relation::Ne),
    ("neu", Relation::Eq),
    ("ltu", Relation::Ge),
    ("leu", Relation::Gt),
    ("gtu", Relation::Le),
    ("geu", Relation::Lt),
    ("nan", Relation::Ordered),
];

impl Relation {
    pub(super) fn of_integers(self, b: &mut Builder, signed: bool, x: Value, y: Value) -> Value {
        let (below, at_most) = match signed {
            true => (Comparison::LtS, Comparison::LeS),
            false => (Comparison::LtU, Comparison::LeU),
        };
        match self {
            Relation::Eq => b.eq(x, y),
            Relation::Ne => b.ne(x, y),
            Relation::Lt => b.compare(below, x, y),
            Relation::Le => b.compare(at_most, x, y),
            Relation::Gt => b.compare(below, y, x),
            Relation::Ge => b.compare(at_most, y, x),
            Relation::Ordered => b.eq(x, x),
        }
    }

    fn of_floats(self, b: &mut Builder, x: Value, y: Value) -> Value {
        match self {
            Relation::Eq => b.feq(x, y),
            Relation::Ne => {
                let (below, above) = (b.flt(x, y), b.fgt(x, y));
                b.or(below, above)
            }
            Relation::Lt => b.flt(x, y),
            Relation::Le => b.fle(x, y),
            Relation::Gt => b.fgt(x, y),
            Relation::Ge => b.fge(x, y),
            Relation::Ordered => {
                let has_nan = b.compare(Comparison::FUnordered, x, y);
                b.not(has_nan)
            }
        }
    }
}

/// What `set` and `setp` have found, before it is written.
struct Outcome {
    /// The test of the operands, or of their low halves.
    first: Value,
    high: Option<Value>,
    /// The Boolean operation, and the predicate that it takes.
    combination: Option<(BinaryOp, Value)>,
}

impl Outcome {
    fn take(cx: &mut Context) -> Result<Outcome> {
        let ty = cx.take_type(TYPES)?;
        let format = format_of(ty);
        let flushes = take_flush(cx, ty);
        let (is_unsigned, mut negated) = (matches!(ty, U16 | U32 | U64), false);
        let relation = if format.is_some() && cx.take("num") {
            Relation::Ordered
        } else if let Some(relation) = format.and_then(|_| cx.take_one(NEGATED_RELATIONS)) {
            negated = true;
            relation
        } else if is_unsigned && let Some(relation) = cx.take_one(UNSIGNED_RELATIONS) {
            relation
        } else {
            cx.require_one(RELATIONS)?
        };
        let operations = [("and", BinaryOp::And), ("or", BinaryOp::Or), ("xor", BinaryOp::Xor)];
        let (operands, combination) = match cx.take_one(&operations) {
            None => (sources(cx, [ty; 2])?, None),
            Some(op) => sources(cx, [ty, ty, Pred]).map(|[x, y, z]| ([x, y], Some((op, z))))?,
        };

        let test = |b: &mut Builder, [x, y]: [Value; 2]| {
            let Some(format) = format else { return relation.of_integers(b, ty.is_signed(), x, y) };
            let [x, y] = [x, y].map(|bits| {
                let bits = if flushes { format.flush(b, bits) } else { bits };
                format.widen(b, bits)
            });
            let holds = relation.of_floats(b, x, y);
            if negated { b.not(holds) } else { holds }
        };
        let b = &mut cx.b;
        let (first, high) = match half_of(ty) {
            None => (test(b, operands), None),
            Some(half) => {
                let [x, y] = operands.map(|pair| split(b, pair, half));
                (test(b, [x[0], y[0]]), Some(test(b, [x[1], y[1]])))
            }
        };
        Ok(Outcome { first, high, combination })
    }

    fn combine(&self, b: &mut Builder, flag: Value) -> Value {
        self.combination.map_or(flag, |(op, other)| b.binary(op, flag, other))
    }
}

fn setp(cx: &mut Context) -> Result<()> {
    let outcome = Outcome::take(cx)?;
    let (first, second) = cx.pair(0)?;
    let flag = outcome.combine(&mut cx.b, outcome.first);
    cx.write_operand(first, Pred, flag)?;
    let Some(second) = second else { return Ok(()) };
    let flag = outcome.high.unwrap_or_else(|| cx.b.not(outcome.first));
    let flag = outcome.combine(&mut cx.b, flag);
    cx.write_operand(second, Pred, flag)
}

fn set(cx: &mut Context) -> Result<()> {
    let ty = cx.take_type(&[U16, S16, U32, S32, F16, F16x2, Bf16, Bf16x2, F32])?;
    let outcome = Outcome::take(cx)?;
    let truth = format_of(ty).map_or(u64::MAX, Float::one);
    let encode = |b: &mut Builder, flag, element: PtxType| {
        let (flag, truth) = (outcome.combine(b, flag), b.constant(element.ir(), truth));
        b.select(flag, truth, 0)
    };
    let result = match outcome.high {
        None if half_of(ty).is_none() => encode(&mut cx.b, outcome.first, ty),
        Some(high) if ty.bits() == 32 && ty != F32 => {
            let halves = [outcome.first, high].map(|flag| encode(&mut cx.b, flag, B16));
            join(&mut cx.b, halves, 16, ty.ir())
        }
        _ => return Err(Refusal::malformed("its two types do not go together")),
    };
    cx.write(0, ty, result)
}

fn selp(cx: &mut Context) -> Result<()> {
    let ty = cx.take_type(TYPES)?;
    compute(cx, ty, [ty, ty, Pred], |b, [x, y, flag]| b.select(flag, x, y))
}

fn slct(cx: &mut Context) -> Result<()> {
    let (ty, tested) = (cx.take_type(TYPES)?, cx.take_type(&[S32, F32])?);
    let flushes = take_flush(cx, tested);
    compute(cx, ty, [ty, ty, tested], |b, [x, y, z]| {
        let z = if flushes { Float::F32.flush(b, z) } else { z };
        let takes_first = if tested == F32 { b.fge(z, 0.0) } else { b.ge_s(z, 0) };
        b.select(takes_first, x, y)
    })
}
