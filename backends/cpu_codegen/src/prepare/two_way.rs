//! Makes a load that picks one of two addresses a branch between two scalar loads.
//!
//! NVIDIA's `sin` and `cos` choose their coefficients so, and a gather would cost more than they do.

use anywarp_ir::edit::{self, Definitions, Values};
use anywarp_ir::{BinaryOp, Builder, Edge, Function, Inst, Op, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::Analyses;

const MAX_STEPS: usize = 8;

/// The instructions that make an address, from the one with two possible results on.
type Chain = Vec<Inst>;

pub fn split(function: &mut Function, analyses: &Analyses) -> bool {
    let definitions = Definitions::new(function);
    let chains: FxHashMap<Value, Chain> = (function.insts())
        .filter(|inst| matches!(inst.op, Op::Load(access) if access.space != Space::Local && !access.is_atomic()))
        .filter_map(|load| Some((load.results[0], chain(&definitions, analyses, load.args[0])?)))
        .collect();
    if !chains.is_empty() {
        edit::rewrite(function, |builder, inst| {
            Some(branch(builder, inst, chains.get(inst.results.first()?)?))
        });
    }
    !chains.is_empty()
}

fn chain(definitions: &Definitions, analyses: &Analyses, mut value: Value) -> Option<Chain> {
    let mut chain = Chain::new();
    while chain.len() < MAX_STEPS && analyses.shapes[value].affine().is_none() {
        let inst = definitions.inst(value).filter(|inst| inst.op.is_pure())?;
        chain.insert(0, inst.clone());
        let mut varying = inst.args.iter().filter(|&&arg| !analyses.shapes[arg].is_uniform());
        let (Some(&only), None) = (varying.next(), varying.next()) else { return None };
        let has_two_results = match inst.op {
            Op::Select => only == inst.args[0],
            Op::Binary(BinaryOp::And) => {
                definitions.constant(inst.args[1]).is_some_and(u64::is_power_of_two)
            }
            _ => false,
        };
        if has_two_results {
            return Some(chain);
        }
        value = only;
    }
    None
}

fn branch(builder: &mut Builder, load: &Inst, chain: &[Inst]) -> Values {
    let source = &chain[0];
    let (condition, choices) = match source.args[..] {
        [condition, a, b] => (condition, [a, b]),
        _ => {
            let zero = builder.constant(builder.ty(source.results[0]), 0);
            (builder.ne(source.results[0], zero), [source.args[1], zero])
        }
    };
    let types: Vec<Type> = load.results.iter().map(|&result| builder.ty(result)).collect();
    let [first, second, after] = [(); 3].map(|()| builder.add_block());
    builder.branch(condition, first, second);
    for (block, choice) in [first, second].into_iter().zip(choices) {
        builder.block = block;
        let address = chain.windows(2).fold(choice, |fixed, pair| {
            let (varying, step) = (pair[0].results[0], &pair[1]);
            let args: Values =
                step.args.iter().map(|&arg| if arg == varying { fixed } else { arg }).collect();
            builder.value(step.op, &args, builder.ty(step.results[0]))
        });
        let args = builder.emit(load.op, &[address], &types).to_vec();
        builder.jump(Edge { target: after, args });
    }
    builder.block = after;
    types.iter().map(|&ty| builder.function.add_param(after, ty)).collect()
}
