//! Fuses an unrounded 16-bit product into a later sum, as ptxas does with `a * b + c` on halves.
//!
//! For the wider types a pass does this. It cannot for these, which by then are expansions.

use rustc_hash::FxHashMap;

use super::form::Form;
use super::sources;
use crate::ir::{BinaryOp, Op, UnaryOp, Value};
use crate::lower::{Context, Result};

/// How many operations back a sum looks for its product.
const REACH: usize = 2000;

/// The form and the factors of each value that is such a product.
pub(in crate::lower) type HalfProducts = FxHashMap<Value, Product>;

#[derive(Clone, Copy)]
pub(in crate::lower) struct Product {
    form: Form,
    factors: [Value; 2],
}

pub(super) fn product(cx: &mut Context, form: Form) -> Result<()> {
    let factors = sources(cx, [form.ty; 2])?;
    let product = form.evaluate(&mut cx.b, factors, |b, [x, y]| b.fmul(x, y));
    if form.clamp.is_none() {
        cx.half_products.insert(product, Product { form, factors });
    }
    cx.write(0, form.ty, product)
}

/// `op` adds or subtracts.
pub(super) fn sum(cx: &mut Context, form: Form, op: BinaryOp) -> Result<()> {
    let terms = sources(cx, [form.ty; 2])?;
    let fusable = (0..2).find_map(|side| {
        let Product { form: other, factors } = find_product(cx, terms[side])?;
        (other.ty == form.ty && other.flushes == form.flushes).then_some((side, factors))
    });
    let sum = match fusable {
        None => form.evaluate(&mut cx.b, terms, |b, [x, y]| b.binary(op, x, y)),
        Some((side, [x, y])) => form.evaluate(&mut cx.b, [x, y, terms[1 - side]], |b, mut xyz| {
            if matches!(op, BinaryOp::FSub(_)) {
                let subtracted = &mut xyz[if side == 0 { 2 } else { 0 }];
                *subtracted = b.unary(UnaryOp::FNeg, *subtracted);
            }
            form.format.widened_fma(b, xyz)
        }),
    };
    cx.write(0, form.ty, sum)
}

/// Follows a value back through the registers that were set in this block.
fn find_product(cx: &Context, mut value: Value) -> Option<Product> {
    let earlier = cx.b.function.blocks[cx.b.block].insts.iter().rev().take(REACH);
    let mut earlier = earlier.take_while(|inst| inst.op != Op::FusionLimit);
    while !cx.half_products.contains_key(&value) {
        let read = earlier.find(|inst| inst.results.contains(&value))?;
        let Op::Get(register) = read.op else { return None };
        value = earlier.find(|inst| inst.op == Op::Set(register))?.args[0];
    }
    cx.half_products.get(&value).copied()
}
