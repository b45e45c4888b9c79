//! Removes block parameters that only ever receive one value.

use anywarp_analysis::Cfg;
use anywarp_ir::edit::{self, Aliases};
use anywarp_ir::{Function, Value};
use cranelift_entity::SecondaryMap;

/// Looks at the parameters for which `may_remove` holds, and says whether any went.
pub fn remove_trivial_params(
    function: &mut Function,
    cfg: &Cfg,
    may_remove: impl Fn(Value) -> bool,
) -> bool {
    let mut inputs = SecondaryMap::<Value, Vec<Value>>::new();
    let mut receivers = SecondaryMap::<Value, Vec<Value>>::new();
    for edge in cfg.order.iter().flat_map(|&block| function.blocks[block].terminator.edges()) {
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            if may_remove(param) && inputs[param].last() != Some(&arg) {
                inputs[param].push(arg);
                receivers[arg].push(param);
            }
        }
    }

    let mut aliases = Aliases::default();
    let mut changed = false;
    let blocks = cfg.order.iter().rev();
    let mut work: Vec<Value> = blocks.flat_map(|&b| &function.blocks[b].params).copied().collect();
    while let Some(param) = work.pop() {
        if aliases.contains(param) {
            continue;
        }
        let resolved = inputs[param].iter().map(|&input| aliases.resolve(input));
        let mut others = resolved.filter(|&input| input != param);
        if let Some(only) = others.next()
            && others.all(|other| other == only)
        {
            aliases.set(param, only);
            changed = true;
            let affected = std::mem::take(&mut receivers[param]);
            work.extend(&affected);
            receivers[only].extend(affected);
        }
    }
    if changed {
        edit::retain_params(function, |param| !aliases.contains(param));
        aliases.apply(function);
    }
    changed
}
