//! Fuses products into sums, where neither names a rounding mode. Results depend on it, so the
//! rules are those of NVIDIA's assembler:
//!
//! - a product goes into all the sums and differences that use it, unless anything else does;
//! - those sums are in the product's own block, with no [`Op::FusionLimit`] before them;
//! - a negation between the two is no obstacle;
//! - both flush subnormals, or neither does;
//! - of two products, the one with fewer uses is fused, or else the first operand.

use anywarp_ir::BinaryOp::{FAdd, FMul, FSub};
use anywarp_ir::Fusing::Allowed;
use anywarp_ir::edit;
use anywarp_ir::{Block, Flushing, Function, Op, Type, UnaryOp, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use smallvec::smallvec;

/// A value that is a product, but for its sign and for flushing.
#[derive(Clone, Copy)]
struct Product {
    origin: Value,
    factors: [Value; 2],
    negated: bool,
    /// Its block, and the number of limits before it.
    place: (Block, u32),
    /// One comes from each of the two instructions that has `.ftz`.
    flushes: u32,
}

pub fn run(function: &mut Function) -> bool {
    let (products, needed) = find_products(function);
    edit::rewrite(function, |builder, inst| {
        if inst.op == Op::FusionLimit {
            return Some(smallvec![]);
        }
        let Op::Binary(op @ (FAdd(Allowed) | FSub(Allowed))) = inst.op else { return None };
        let fusable =
            |side: usize| products[inst.args[side]].filter(|p| !needed.contains(p.origin));
        let (side, product) = (0..2).find_map(|side| Some((side, fusable(side)?)))?;
        let subtracted = |side| op == FSub(Allowed) && side == 1;
        let mut signed =
            |value, negated| if negated { builder.unary(UnaryOp::FNeg, value) } else { value };
        let factor = signed(product.factors[0], product.negated != subtracted(side));
        let addend = signed(inst.args[1 - side], subtracted(1 - side));
        let args = [factor, product.factors[1], addend];
        Some(smallvec![match product.flushes {
            0 => builder.fma(factor, product.factors[1], addend),
            _ => builder.value(Op::Flushing(Flushing::Fma), &args, Type::B32),
        }])
    })
}

/// Also gives the products that something needs rounded.
fn find_products(function: &Function) -> (SecondaryMap<Value, Option<Product>>, EntitySet<Value>) {
    let mut products = SecondaryMap::<Value, Option<Product>>::new();
    let mut needed = EntitySet::new();
    let (mut uses, mut rivals) = (SecondaryMap::<Value, u32>::new(), Vec::new());
    let placed = (function.blocks.iter())
        .flat_map(|(block, data)| data.insts.iter().map(move |inst| (block, inst)));
    let mut limits = 0;
    for (block, inst) in placed {
        limits += u32::from(inst.op == Op::FusionLimit);
        let place = (block, limits);
        let mut used = inst.args.iter().filter_map(|&arg| products[arg]);
        let product = match inst.op {
            Op::Unary(UnaryOp::FNeg) => used.next().map(|p| Product { negated: !p.negated, ..p }),
            Op::Unary(UnaryOp::FFlush) => {
                used.next().map(|p| Product { flushes: p.flushes + 1, ..p })
            }
            op => {
                let is_sum = matches!(op, Op::Binary(FAdd(Allowed) | FSub(Allowed)));
                for product in used.clone() {
                    uses[product.origin] += 1;
                    if !is_sum || product.flushes == 1 || product.place != place {
                        needed.insert(product.origin);
                    }
                }
                if let (true, Some(first), Some(second)) = (is_sum, used.next(), used.next()) {
                    rivals.push([first.origin, second.origin]);
                }
                let flushes = op == Op::Flushing(Flushing::Mul);
                (flushes || op == Op::Binary(FMul(Allowed))).then(|| Product {
                    origin: inst.results[0],
                    factors: [inst.args[0], inst.args[1]],
                    negated: false,
                    place,
                    flushes: flushes.into(),
                })
            }
        };
        if product.is_some() {
            products[inst.results[0]] = product;
        }
    }
    let passed_on = function.blocks.values().flat_map(|data| data.terminator.uses());
    needed.extend(passed_on.filter_map(|value| Some(products[value]?.origin)));
    for [first, second] in rivals {
        if first != second && !needed.contains(first) && !needed.contains(second) {
            needed.insert(if uses[second] < uses[first] { first } else { second });
        }
    }
    (products, needed)
}
