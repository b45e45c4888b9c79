//! The function that calls through a pointer. All calls with the same possible targets share one,
//! so their cost is the sum of their numbers and not the product.

use super::calls::{signature, value_types};
use super::control::switch;
use super::{Callee, Placement};
use crate::Error;
use crate::ir::{Builder, Function, Op, Terminator, Type};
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
    let cases: Vec<_> = targets.iter().map(|id| (id.function_address(), b.add_block())).collect();
    switch(&mut b, params[0], &cases);
    for (&target, (_, block)) in targets.iter().zip(cases) {
        b.block = block;
        let callee = placement.function_id(Callee::Function(target));
        let returned = b.emit(Op::Call(callee), &params[1..], &gives);
        b.terminate(Terminator::Return(returned.into_vec()));
    }
    Ok(function)
}
