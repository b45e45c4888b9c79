//! Joins a block's matrix products into deeper and wider ones, whose sums then stay in registers
//! for longer, and whose terms each serve more of them.

use anywarp_ir::edit::Values;
use anywarp_ir::{Function, Inst, Matrix, Op, Product, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

/// For floats, and twice that for bytes. A warp's factors should fit in the nearest cache.
const MAX_DEPTH: u16 = 64;
/// Half of the registers of AVX-512.
const MAX_BITS_OF_SUMS: usize = 16 * 512;

pub fn join(function: &mut Function) -> bool {
    if function.insts().all(|inst| product(inst).is_none()) {
        return false;
    }
    let mut uses = SecondaryMap::<Value, u32>::new();
    function.blocks.values().flat_map(|data| data.uses()).for_each(|value| uses[value] += 1);
    let mut changed = false;
    for data in function.blocks.values_mut() {
        let length = data.insts.len();
        deepen(&mut data.insts, &uses);
        widen(&mut data.insts);
        changed |= data.insts.len() < length;
    }
    changed
}

pub fn product(inst: &Inst) -> Option<Product> {
    if let Op::Matrix(Matrix::Product(product)) = inst.op { Some(product) } else { None }
}

/// A product takes in the one that gives it its addends, if nothing else needs those.
fn deepen(insts: &mut Vec<Inst>, uses: &SecondaryMap<Value, u32>) {
    let (mut places, mut kept) =
        (FxHashMap::<Values, usize>::default(), Vec::<Option<Inst>>::new());
    for mut inst in insts.drain(..) {
        if let Some(own) = product(&inst) {
            if let Some(place) = places.remove(own.operands(&inst.args)[2])
                && let Some(joined) = kept[place].as_ref().and_then(|first| deeper(first, &inst))
            {
                (inst, kept[place]) = (joined, None);
            }
            if inst.results.iter().all(|&result| uses[result] == 1) {
                places.insert(inst.results.clone(), kept.len());
            }
        }
        kept.push(Some(inst));
    }
    insts.extend(kept.into_iter().flatten());
}

fn deeper(first: &Inst, second: &Inst) -> Option<Inst> {
    let (one, other) = (product(first)?, product(second)?);
    let both = Product { k: one.k + other.k, ..one };
    let most = if both.a.bits() == 8 { 2 * MAX_DEPTH } else { MAX_DEPTH };
    (both == Product { k: both.k, ..other } && both.k <= most).then(|| {
        let ([a, b, c], [more_a, more_b, _]) =
            (one.operands(&first.args), other.operands(&second.args));
        let [b, more_b] = [b, more_b].map(|tiles| tiles.chunks(tiles.len() / both.column_tiles()));
        let b = b.zip(more_b).flat_map(|(start, end)| start.iter().chain(end));
        let args = a.iter().chain(more_a).chain(b).chain(c).copied().collect();
        Inst { op: Op::Matrix(Matrix::Product(both)), args, ..second.clone() }
    })
}

/// A product takes in an earlier one with the same A, if nothing has needed that one's sums yet.
fn widen(insts: &mut Vec<Inst>) {
    let (mut places, mut kept) =
        (FxHashMap::<Values, usize>::default(), Vec::<Option<Inst>>::new());
    let mut used = FxHashSet::<Value>::default();
    for mut inst in insts.drain(..) {
        used.extend(&inst.args);
        if let Some(own) = product(&inst) {
            let a = Values::from(own.operands(&inst.args)[0]);
            let is_unused = |it: &&Inst| it.results.iter().all(|sum| !used.contains(sum));
            if let Some(place) = places.insert(a, kept.len())
                && let Some(first) = kept[place].as_ref().filter(is_unused)
                && let Some(joined) = wider(first, &inst)
            {
                (inst, kept[place]) = (joined, None);
            }
        }
        kept.push(Some(inst));
    }
    insts.extend(kept.into_iter().flatten());
}

fn wider(first: &Inst, second: &Inst) -> Option<Inst> {
    let (one, other) = (product(first)?, product(second)?);
    let both = Product { n: one.n + other.n, ..one };
    let bits = usize::from(both.m) * usize::from(both.n) * both.a.sum().bits();
    (both == Product { n: both.n, ..other } && bits <= MAX_BITS_OF_SUMS).then(|| {
        let ([a, b, c], [_, more_b, more_c]) =
            (one.operands(&first.args), other.operands(&second.args));
        Inst {
            op: Op::Matrix(Matrix::Product(both)),
            args: [a, b, more_b, c, more_c].concat().into(),
            results: first.results.iter().chain(&second.results).copied().collect(),
            line: second.line,
        }
    })
}
