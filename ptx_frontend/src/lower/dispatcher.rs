//! Functions that only choose another. Calls through pointers share one if they have the same
//! possible targets, so that the cost is the sum of calls and targets and not their product.

use super::calls::{signature, value_types};
use super::control::switch;
use super::{Callee, Placement};
use crate::Error;
use crate::hidden::Field;
use crate::ir::{Builder, Function, FunctionId, Op, Terminator, Type, Value};
use crate::symbols::{Formal, Signature, SymbolId, SymbolTable};

/// The targets ascend, and are all called in the same way.
pub fn build(
    targets: &[SymbolId],
    symbols: &SymbolTable,
    placement: &mut Placement,
) -> Result<Function, Error> {
    let Signature { results, parameters } =
        signature(symbols, targets[0]).map_err(|refusal| Error::Link(refusal.reason))?;
    let address = |formal: &Formal| formal.register.is_none().then_some(Type::B32);
    let takes: Vec<Type> = ([Type::B64].into_iter())
        .chain(results.iter().filter_map(address))
        .chain(parameters.iter().flat_map(|formal| value_types(formal).chain(address(formal))))
        .collect();
    let gives: Vec<Type> = results.iter().flat_map(value_types).collect();

    let mut function = Function::new("dispatcher", &takes, &gives);
    let entry = function.entry();
    let params = function.blocks[entry].params.clone();
    let mut b = Builder::new(&mut function, entry);
    let cases: Vec<_> = targets.iter().map(|&id| (id.function_address(), id)).collect();
    choose(&mut b, params[0], &cases, placement, |b, callee| {
        let returned = b.emit(Op::Call(callee), &params[1..], &gives);
        b.terminate(Terminator::Return(returned.into_vec()));
    });
    Ok(function)
}

/// The kernel that stands for several. Their numbers ascend.
pub fn family(members: &[(u64, SymbolId)], placement: &mut Placement) -> Function {
    let mut function = Function::new(&placement.kernel, &[], &[]);
    let entry = function.entry();
    let mut b = Builder::new(&mut function, entry);
    let number = placement.hidden(&mut b, Field::KERNEL);
    choose(&mut b, number, members, placement, |b, member| b.effect(Op::Call(member), &[]));
    function
}

/// Builds a switch on `key`, and has `call` fill the block of each function.
fn choose(
    b: &mut Builder,
    key: Value,
    functions: &[(u64, SymbolId)],
    placement: &mut Placement,
    call: impl Fn(&mut Builder, FunctionId),
) {
    let cases: Vec<_> = functions.iter().map(|&(key, _)| (key, b.add_block())).collect();
    switch(b, key, &cases);
    for (&(_, function), (_, block)) in functions.iter().zip(cases) {
        b.block = block;
        call(b, placement.function_id(Callee::Function(function)));
    }
}
