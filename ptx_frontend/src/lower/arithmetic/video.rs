//! The video instructions: arithmetic on selected bytes and half-words, one at a time or side by
//! side. Each is computed in a type wide enough that nothing wraps before the end.
//!
//! Today's GPUs emulate the scalar ones, and in the corners that are marked below they depart from
//! the PTX manual. Programs were tested on those GPUs, so we follow them.

use super::bit_field::merge;
use super::compare::{RELATIONS, Relation};
use super::integer::{WORDS, magnitude};
use super::logic::CountMode;
use super::{clamp_to, extend, field};
use crate::ir::{BinaryOp, Builder, Type, Value};
use crate::lower::PtxType::B32;
use crate::lower::{Context, Opcode, Refusal, Result};
use crate::syntax::Operand;

pub(super) const OPCODES: &[Opcode] = &[
    Opcode::new("vadd", |cx| scalar(cx, ADD)),
    Opcode::new("vsub", |cx| scalar(cx, SUBTRACT)),
    Opcode::new("vabsdiff", |cx| scalar(cx, Operation::Distance)),
    Opcode::new("vmin", |cx| scalar(cx, MIN)),
    Opcode::new("vmax", |cx| scalar(cx, MAX)),
    Opcode::new("vshl", |cx| shift(cx, BinaryOp::Shl)),
    Opcode::new("vshr", |cx| shift(cx, BinaryOp::ShrS)),
    Opcode::new("vset", |cx| take_comparison(cx).and_then(|test| scalar(cx, test))),
    Opcode::new("vmad", multiply_add),
    Opcode::new("vadd2", |cx| side_by_side(cx, 2, ADD)),
    Opcode::new("vsub2", |cx| side_by_side(cx, 2, SUBTRACT)),
    Opcode::new("vavrg2", |cx| side_by_side(cx, 2, Operation::Average)),
    Opcode::new("vabsdiff2", |cx| side_by_side(cx, 2, Operation::Distance)),
    Opcode::new("vmin2", |cx| side_by_side(cx, 2, MIN)),
    Opcode::new("vmax2", |cx| side_by_side(cx, 2, MAX)),
    Opcode::new("vset2", |cx| take_comparison(cx).and_then(|test| side_by_side(cx, 2, test))),
    Opcode::new("vadd4", |cx| side_by_side(cx, 4, ADD)),
    Opcode::new("vsub4", |cx| side_by_side(cx, 4, SUBTRACT)),
    Opcode::new("vavrg4", |cx| side_by_side(cx, 4, Operation::Average)),
    Opcode::new("vabsdiff4", |cx| side_by_side(cx, 4, Operation::Distance)),
    Opcode::new("vmin4", |cx| side_by_side(cx, 4, MIN)),
    Opcode::new("vmax4", |cx| side_by_side(cx, 4, MAX)),
    Opcode::new("vset4", |cx| take_comparison(cx).and_then(|test| side_by_side(cx, 4, test))),
];

#[derive(Clone, Copy, PartialEq)]
enum Operation {
    Plain(BinaryOp),
    Distance,
    Average,
    Shift(BinaryOp, CountMode),
    Compare(Relation),
}

const ADD: Operation = Operation::Plain(BinaryOp::Add);
const SUBTRACT: Operation = Operation::Plain(BinaryOp::Sub);
const MIN: Operation = Operation::Plain(BinaryOp::MinS);
const MAX: Operation = Operation::Plain(BinaryOp::MaxS);

impl Operation {
    fn apply(self, b: &mut Builder, x: Value, y: Value) -> Value {
        match self {
            Operation::Plain(op) => b.binary(op, x, y),
            Operation::Distance => {
                let difference = b.sub(x, y);
                magnitude(b, difference)
            }
            // Halves round away from zero.
            Operation::Average => {
                let sum = b.add(x, y);
                let (is_negative, raised) = (b.lt_s(sum, 0), b.add(sum, 1));
                let sum = b.select(is_negative, sum, raised);
                b.shr_s(sum, 1)
            }
            Operation::Shift(op, mode) => {
                let count = mode.limit(b, y);
                b.binary(op, x, count)
            }
            Operation::Compare(relation) => {
                let holds = relation.of_integers(b, true, x, y);
                b.resize_u(holds, b.ty(x))
            }
        }
    }

    /// Takes the types, and tells which of the result and the two sources are signed.
    fn take_signs(self, cx: &mut Context) -> Result<[bool; 3]> {
        let result = !matches!(self, Operation::Compare(_)) && cx.take_type(WORDS)?.is_signed();
        Ok([result, cx.take_type(WORDS)?.is_signed(), cx.take_type(WORDS)?.is_signed()])
    }
}

fn take_comparison(cx: &mut Context) -> Result<Operation> {
    cx.require_one(RELATIONS).map(Operation::Compare)
}

fn shift(cx: &mut Context, op: BinaryOp) -> Result<()> {
    let mode = CountMode::take(cx)?;
    scalar(cx, Operation::Shift(op, mode))
}

/// An operand such as `-r.b3210`, taken apart.
struct Selected<'a> {
    register: Operand<'a>,
    is_negated: bool,
    /// The width of the elements, and their numbers from the lowest place up.
    selector: Option<(u32, Vec<u32>)>,
}

fn bad_selector() -> Refusal {
    Refusal::malformed("an operand has a selector or a sign that it cannot take")
}

impl<'a> Selected<'a> {
    fn parse(operand: &Operand<'a>) -> Result<Selected<'a>> {
        let (register, selector) = match operand {
            Operand::Negated(inner) => {
                return Ok(Selected { is_negated: true, ..Selected::parse(inner)? });
            }
            Operand::Component(name, selector) if selector.starts_with(['b', 'h']) => {
                let bits = if selector.starts_with('b') { 8 } else { 16 };
                let digits = selector[1..].chars().rev().map(|digit| digit.to_digit(8));
                let digits = digits.collect::<Option<_>>().ok_or_else(bad_selector)?;
                (Operand::Name(name), Some((bits, digits)))
            }
            other => (other.clone(), None),
        };
        Ok(Selected { register, is_negated: false, selector })
    }

    fn unsigned(operand: &Operand<'a>) -> Result<Selected<'a>> {
        Some(Selected::parse(operand)?).filter(|it| !it.is_negated).ok_or_else(bad_selector)
    }

    /// The start and the width of the one element that is selected.
    fn part(&self) -> Result<(u32, u32)> {
        match self.selector.as_ref().map(|(bits, digits)| (*bits, digits.as_slice())) {
            None => Ok((0, 32)),
            Some((bits, &[index])) if index * bits < 32 => Ok((index * bits, bits)),
            Some(_) => Err(bad_selector()),
        }
    }

    /// The numbers of the selected elements of `bits` each, which must be below `end`.
    fn elements(&self, bits: u32, first: u32, end: u32) -> Result<Vec<u32>> {
        match &self.selector {
            None => Ok((first..first + 32 / bits).collect()),
            Some((width, digits)) if *width == bits && digits.iter().all(|&it| it < end) => {
                Ok(digits.clone())
            }
            Some(_) => Err(bad_selector()),
        }
    }

    /// The selected element, as a `b64`.
    fn read(&self, cx: &mut Context, signed: bool) -> Result<Value> {
        let ((start, bits), word) = (self.part()?, cx.read_operand(&self.register, B32)?);
        let element = field(&mut cx.b, word, start, bits, signed);
        Ok(extend(&mut cx.b, element, signed, Type::B64))
    }
}

fn scalar(cx: &mut Context, operation: Operation) -> Result<()> {
    let [signed, x_signed, y_signed] = operation.take_signs(cx)?;
    let saturates = cx.take("sat");
    let then = cx.take_one(&[
        ("add", [BinaryOp::Add; 2]),
        ("min", [BinaryOp::MinU, BinaryOp::MinS]),
        ("max", [BinaryOp::MaxU, BinaryOp::MaxS]),
    ]);
    let destination = Selected::unsigned(cx.operand(0)?)?;
    let (start, bits) = destination.part()?;
    let x = Selected::unsigned(cx.operand(1)?)?.read(cx, x_signed)?;
    let y = Selected::unsigned(cx.operand(2)?)?.read(cx, y_signed)?;

    let mut result = operation.apply(&mut cx.b, x, y);
    if saturates {
        result = saturate(&mut cx.b, operation, result, bits, signed);
    }
    if let Some(then) = then {
        // Unlike the manual: a sum is cut to a signed word, and `vset` takes its first type.
        if matches!(operation, ADD | SUBTRACT) {
            result = field(&mut cx.b, result, 0, 32, true);
        }
        let signed = if matches!(operation, Operation::Compare(_)) { x_signed } else { signed };
        let z = cx.read(3, B32)?;
        let z = extend(&mut cx.b, z, signed, Type::B64);
        result = cx.b.binary(then[usize::from(signed)], result, z);
    }
    result = cx.b.resize_u(result, Type::B32);
    if bits < 32 {
        let z = cx.read(3, B32)?;
        // Unlike the manual: `.h1` takes the result's own upper half.
        if (start, bits) == (16, 16) {
            result = cx.b.shr_u(result, 16);
        }
        result = insert(&mut cx.b, result, start, bits, z);
    }
    cx.write_operand(&destination.register, B32, result)
}

fn saturate(b: &mut Builder, operation: Operation, x: Value, bits: u32, signed: bool) -> Value {
    match operation {
        // Unlike the manual: a shift is limited to a word, whatever it is merged into.
        Operation::Shift(..) => {
            let kept = field(b, x, 0, 34, true);
            let clamped = clamp_to(b, kept, 32, signed);
            field(b, clamped, 0, 32, true)
        }
        // Unlike the manual: a negative number becomes the *highest* byte or half-word.
        _ if bits < 32 => b.min_u(x, (1u32 << (bits - u32::from(signed))) - 1),
        // Unlike the manual: an unsigned word has no upper limit.
        ADD | SUBTRACT | Operation::Distance if !signed => b.max_s(x, 0),
        _ => clamp_to(b, x, bits, signed),
    }
}

fn insert(b: &mut Builder, element: Value, start: u32, bits: u32, word: Value) -> Value {
    let (mask, placed) = (b.constant(Type::B32, ((1 << bits) - 1) << start), b.shl(element, start));
    merge(b, mask, placed, word)
}

fn multiply_add(cx: &mut Context) -> Result<()> {
    let [_, x_signed, y_signed] = ADD.take_signs(cx)?;
    let (plus_one, saturates) = (cx.take("po"), cx.take("sat"));
    let scale = cx.take_one(&[("shr7", 7), ("shr15", 15)]).unwrap_or(0);
    let [x, y, z] = [1, 2, 3].map(|index| Selected::parse(cx.operand(index)?));
    let (x, y, z) = (x?, y?, z?);
    let (negates_product, negates_addend) = (x.is_negated != y.is_negated, z.is_negated);
    let signed = x_signed || y_signed || negates_product || negates_addend;
    let (x, y, z) = (x.read(cx, x_signed)?, y.read(cx, y_signed)?, z.read(cx, true)?);

    // Unlike the manual: all three words are taken as signed, whatever their types.
    let b = &mut cx.b;
    let [x, y] = [x, y].map(|factor| field(b, factor, 0, 32, true));
    let product = b.mul(x, y);
    let product = if negates_product { b.neg(product) } else { product };
    let sum = if negates_addend { b.sub(product, z) } else { b.add(product, z) };
    let sum = b.add(sum, u32::from(plus_one));
    let scaled = if signed { b.shr_s(sum, scale) } else { b.shr_u(sum, scale) };
    let result = if saturates { clamp_to(b, scaled, 32, signed) } else { scaled };
    let result = b.resize_u(result, Type::B32);
    cx.write(0, B32, result)
}

fn side_by_side(cx: &mut Context, count: u32, operation: Operation) -> Result<()> {
    let [signed, x_signed, y_signed] = operation.take_signs(cx)?;
    let accumulates = cx.take("add");
    let saturates = !accumulates && cx.take("sat");
    let bits = 32 / count;
    let [destination, x, y] = [0, 1, 2].map(|index| Selected::unsigned(cx.operand(index)?));
    let (destination, x, y) = (destination?, x?, y?);
    let picks = [x.elements(bits, 0, 2 * count)?, y.elements(bits, count, 2 * count)?];
    if picks.iter().any(|pick| pick.len() != count as usize) {
        return Err(bad_selector());
    }
    // Either selector may pick from both registers.
    let words = [cx.read_operand(&x.register, B32)?, cx.read_operand(&y.register, B32)?];
    let mut result = cx.read(3, B32)?;

    let b = &mut cx.b;
    for place in destination.elements(bits, 0, count)? {
        let [x, y] = [(&picks[0], x_signed), (&picks[1], y_signed)].map(|(pick, signed)| {
            let index = pick[place as usize];
            field(b, words[(index / count) as usize], index % count * bits, bits, signed)
        });
        let element = operation.apply(b, x, y);
        let element = if saturates { clamp_to(b, element, bits, signed) } else { element };
        result = match accumulates {
            true => b.add(result, element),
            false => insert(b, element, place * bits, bits, result),
        };
    }
    cx.write_operand(&destination.register, B32, result)
}
