//! What a piece of code computes from some values.

use anywarp_ir::{Block, Function, Value};
use cranelift_entity::EntitySet;

/// The sources, and what one pass through the blocks makes of them.
pub fn dependents<'a>(
    function: &Function,
    blocks: &[Block],
    sources: impl Iterator<Item = &'a Value>,
) -> EntitySet<Value> {
    let mut found = EntitySet::new();
    found.extend(sources.copied());
    for data in blocks.iter().map(|&block| &function.blocks[block]) {
        for inst in &data.insts {
            if inst.args.iter().any(|&arg| found.contains(arg)) {
                found.extend(inst.results.iter().copied());
            }
        }
        for edge in data.terminator.edges() {
            for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                if found.contains(arg) {
                    found.insert(param);
                }
            }
        }
    }
    found
}
