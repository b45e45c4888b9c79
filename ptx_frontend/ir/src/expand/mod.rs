//! Spells out the compound operations that the back end has no instruction for.

use cranelift_entity::EntitySet;
use smallvec::smallvec;

use crate::edit::{self, Definitions};
use crate::numeric::approximate;
use crate::{BinaryOp, Builder, Compound, Function, Inst, Op, Rounding, UnaryOp, Value};

pub fn run(function: &mut Function, is_native: impl Fn(Compound) -> bool) {
    let (definitions, mut floors) = (Definitions::new(function), EntitySet::new());
    for inst in function.insts().filter(|inst| adds_a_floor(&definitions, inst)) {
        floors.insert(inst.results[0]);
    }
    edit::rewrite(function, |builder, inst| {
        let Op::Compound(op) = inst.op else { return None };
        let x = inst.args[0];
        (!is_native(op)).then(|| {
            smallvec![match op {
                Compound::Fma(_) if floors.contains(inst.results[0]) => {
                    add_floor(builder, x, inst.args[1], inst.args[2])
                }
                Compound::Fma(mode) => mode.fma(builder, [x, inst.args[1], inst.args[2]]),
                Compound::Exp2 => approximate::exp2(builder, x),
                Compound::Exp2Flushing => approximate::exp2_flushing(builder, x),
                Compound::ReciprocalRoot => approximate::reciprocal_root(builder, x),
                Compound::Root => builder.unary(UnaryOp::FSqrt, x),
                Compound::Quotient => builder.fdiv(x, inst.args[1]),
            }]
        })
    });
}

/// Whether it is how `expf` rounds down: a saturated fraction times a constant, plus a far larger one.
fn adds_a_floor(definitions: &Definitions, inst: &Inst) -> bool {
    let number = |value| definitions.constant(value).map(|bits| f32::from_bits(bits as u32));
    if inst.op == Op::Compound(Compound::Fma(Rounding::Down))
        && let Some((Op::Select, &[_, clamped, zero])) = definitions.parts(inst.args[0])
        && let Some((Op::Binary(BinaryOp::MinU), &[_, one])) = definitions.parts(clamped)
        && let [Some(0.0), Some(1.0), Some(scale), Some(shift)] =
            [zero, one, inst.args[1], inst.args[2]].map(number)
    {
        return 1.0 <= scale && 4.0 * scale < shift && shift < 2f32.powi(64);
    }
    false
}

/// The sum is positive and so close to `z` that their difference is exact.
fn add_floor(builder: &mut Builder, x: Value, y: Value, z: Value) -> Value {
    let nearest = builder.fma(x, y, z);
    let taken = builder.fsub(z, nearest);
    let error = builder.fma(x, y, taken);
    let (is_too_high, below) = (builder.flt(error, 0.0), builder.sub(nearest, 1));
    builder.select(is_too_high, below, nearest)
}
