//! Ways to change a function, which the passes share.

use cranelift_entity::{EntitySet, PrimaryMap, SecondaryMap};
use smallvec::SmallVec;

use crate::{
    Block, BlockData, Builder, Edge, Function, Inst, Op, Slot, Terminator, Trap, Value, Variable,
};
use crate::{Cfg, Dominators};

pub type Values = SmallVec<[Value; 4]>;

/// Values that stand for others, until [`Aliases::apply`] replaces their uses.
#[derive(Default)]
pub struct Aliases(SecondaryMap<Value, Option<Value>>);

impl Aliases {
    pub fn set(&mut self, old: Value, new: Value) {
        if old != new {
            self.0[old] = Some(new);
        }
    }

    pub fn set_all(&mut self, old: &[Value], new: &[Value]) {
        old.iter().zip(new).for_each(|(&old, &new)| self.set(old, new));
    }

    pub fn contains(&self, value: Value) -> bool {
        self.0[value].is_some()
    }

    pub fn resolve(&mut self, mut value: Value) -> Value {
        while let Some(next) = self.0[value] {
            // Halving the path keeps long chains of copies from being walked again.
            let further = self.0[next].unwrap_or(next);
            self.0[value] = Some(further);
            value = further;
        }
        value
    }

    pub fn apply(&mut self, function: &mut Function) {
        for value in function.blocks.values_mut().flat_map(BlockData::uses_mut) {
            *value = self.resolve(*value);
        }
    }
}

/// Offers each instruction to `replace`, which either builds something in its place and gives the
/// new results, or gives `None` to keep it. What it builds may branch, and is not offered again.
/// Says whether anything was replaced.
pub fn rewrite(
    function: &mut Function,
    replace: impl FnMut(&mut Builder, &Inst) -> Option<Values>,
) -> bool {
    rewrite_first(function, function.blocks.len() as u32, replace)
}

/// The same, but the blocks that `replace` adds are offered too.
pub fn rewrite_deeply(
    function: &mut Function,
    replace: impl FnMut(&mut Builder, &Inst) -> Option<Values>,
) -> bool {
    rewrite_first(function, u32::MAX, replace)
}

fn rewrite_first(
    function: &mut Function,
    blocks: u32,
    mut replace: impl FnMut(&mut Builder, &Inst) -> Option<Values>,
) -> bool {
    let (mut aliases, mut changed) = (Aliases::default(), false);
    for block in (0..blocks).map(Block::from_u32) {
        if !function.blocks.is_valid(block) {
            break;
        }
        let insts = std::mem::take(&mut function.blocks[block].insts);
        let terminator = std::mem::take(&mut function.blocks[block].terminator);
        let mut builder = Builder::new(function, block);
        for inst in insts {
            builder.line = inst.line;
            match replace(&mut builder, &inst) {
                Some(results) => {
                    aliases.set_all(&inst.results, &results);
                    changed = true;
                }
                None => builder.push(inst),
            }
        }
        builder.terminate(terminator);
    }
    if changed {
        aliases.apply(function);
    }
    changed
}

/// Builds straight code at the start of a block.
pub fn prepend<R>(
    function: &mut Function,
    block: Block,
    build: impl FnOnce(&mut Builder) -> R,
) -> R {
    let rest = std::mem::take(&mut function.blocks[block].insts);
    let result = build(&mut Builder::new(function, block));
    function.blocks[block].insts.extend(rest);
    result
}

/// Builds a search that leads to `targets[index]`. The index is in range.
pub fn switch(builder: &mut Builder, index: Value, targets: &[impl Into<Edge> + Clone]) {
    if let [only] = targets {
        return builder.jump(only.clone());
    }
    let mut work = vec![(builder.block, 0..targets.len())];
    while let Some((block, range)) = work.pop() {
        builder.block = block;
        let middle = range.start.midpoint(range.end);
        let [low, high] = [range.start..middle, middle..range.end].map(|half| {
            if let [only] = &targets[half.clone()] {
                return only.clone().into();
            }
            let test = builder.add_block();
            work.push((test, half));
            Edge::from(test)
        });
        let is_low = builder.lt_u(index, middle as u64);
        builder.branch(is_low, low, high);
    }
}

/// Gives the block a new parameter for each of the values, of the same type.
pub fn add_params_like(function: &mut Function, block: Block, values: &[Value]) -> Vec<Value> {
    values.iter().map(|&value| function.add_param(block, function.types[value])).collect()
}

/// Copies the blocks of `source`, which has no variables, and gives the copies, the entry first.
/// Its slots become those of `target` from `first_slot` on.
pub fn append(target: &mut Function, source: &Function, first_slot: Slot) -> Vec<Block> {
    let first_block = target.blocks.next_key();
    let mut values = SecondaryMap::<Value, Option<Value>>::new();
    let copy = |original: &BlockData| {
        let mut data = original.clone();
        let mut rename = |value: &mut Value| {
            *value = *values[*value].get_or_insert_with(|| target.types.push(source.types[*value]));
        };
        data.params.iter_mut().for_each(&mut rename);
        data.uses_mut().for_each(&mut rename);
        for inst in &mut data.insts {
            inst.results.iter_mut().for_each(&mut rename);
            if let Op::SlotAddress(slot) = &mut inst.op {
                *slot = Slot::from_u32(first_slot.as_u32() + slot.as_u32());
            }
        }
        for edge in data.terminator.edges_mut() {
            edge.target = Block::from_u32(first_block.as_u32() + edge.target.as_u32());
        }
        target.blocks.push(data)
    };
    source.blocks.values().map(copy).collect()
}

/// Builds straight code before each use in a block, which `read` gives the value for, and after
/// each definition.
pub fn visit_values(
    function: &mut Function,
    block: Block,
    mut read: impl FnMut(&mut Builder, Value) -> Value,
    mut defined: impl FnMut(&mut Builder, Value),
) {
    let BlockData { params, insts, mut terminator } = std::mem::take(&mut function.blocks[block]);
    let mut builder = Builder::new(function, block);
    params.iter().for_each(|&param| defined(&mut builder, param));
    for mut inst in insts {
        builder.line = inst.line;
        inst.args.iter_mut().for_each(|arg| *arg = read(&mut builder, *arg));
        let results = inst.results.clone();
        builder.push(inst);
        results.into_iter().for_each(|result| defined(&mut builder, result));
    }
    terminator.uses_mut().for_each(|value| *value = read(&mut builder, *value));
    builder.terminate(terminator);
    function.blocks[block].params = params;
}

/// Sends each value that has a variable through it, from its definition to its uses.
pub fn demote(function: &mut Function, variables: &SecondaryMap<Value, Option<Variable>>) {
    let read =
        |builder: &mut Builder, value: Value| variables[value].map_or(value, |v| builder.get(v));
    let write = |builder: &mut Builder, value: Value| {
        if let Some(variable) = variables[value] {
            builder.set(variable, value);
        }
    };
    for block in function.blocks.keys() {
        visit_values(function, block, read, write);
    }
}

pub fn trap_unless(builder: &mut Builder, condition: Value, trap: Trap) {
    let (go_on, stop) = (builder.add_block(), builder.add_block());
    builder.function.blocks[stop].terminator = Terminator::Trap(trap);
    builder.branch(condition, go_on, stop);
    builder.block = go_on;
}

/// Removes block parameters, with the arguments passed to them. The function's own stay.
pub fn retain_params(function: &mut Function, keep: impl Fn(Value) -> bool) {
    for block in function.blocks.keys() {
        let mut terminator = std::mem::take(&mut function.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            let mut params = function.blocks[edge.target].params.iter();
            edge.args.retain(|_| params.next().is_some_and(|&param| keep(param)));
        }
        function.blocks[block].terminator = terminator;
    }
    for data in function.blocks.values_mut().skip(1) {
        data.params.retain(|&param| keep(param));
    }
}

/// Drops the blocks that cannot be reached, and numbers the others in reverse postorder.
pub fn renumber_blocks(function: &mut Function) {
    let cfg = Cfg::new(function);
    let mut blocks = PrimaryMap::with_capacity(cfg.order.len());
    for &block in &cfg.order {
        let mut data = std::mem::take(&mut function.blocks[block]);
        for edge in data.terminator.edges_mut() {
            edge.target = Block::from_u32(cfg.position(edge.target));
        }
        blocks.push(data);
    }
    function.blocks = blocks;
}

/// Each block before those it dominates, and after all that lead to it by a forward edge.
pub fn dominator_preorder(function: &Function, dominators: &Dominators) -> Vec<Block> {
    let mut order = Vec::new();
    let mut work = vec![function.entry()];
    while let Some(block) = work.pop() {
        order.push(block);
        work.extend(dominators.children(block).iter().rev());
    }
    order
}

/// The values in `work`, and all that they are passed on to: as `users` says, or along an edge.
pub fn propagate(
    function: &Function,
    mut work: Vec<Value>,
    mut users: SecondaryMap<Value, Values>,
) -> EntitySet<Value> {
    for edge in function.blocks.values().flat_map(|data| data.terminator.edges()) {
        for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
            users[arg].push(param);
        }
    }
    let mut found = EntitySet::new();
    while let Some(value) = work.pop() {
        if found.insert(value) {
            work.extend(&users[value]);
        }
    }
    found
}

/// The instruction that gives each value.
pub struct Definitions<'f>(SecondaryMap<Value, Option<&'f Inst>>);

impl<'f> Definitions<'f> {
    pub fn new(function: &'f Function) -> Definitions<'f> {
        let mut insts = SecondaryMap::new();
        for inst in function.insts() {
            inst.results.iter().for_each(|&result| insts[result] = Some(inst));
        }
        Definitions(insts)
    }

    /// A block's parameter has none.
    pub fn inst(&self, value: Value) -> Option<&'f Inst> {
        self.0[value]
    }

    pub fn parts(&self, value: Value) -> Option<(Op, &'f [Value])> {
        self.0[value].map(|inst| (inst.op, &inst.args[..]))
    }

    pub fn constant(&self, value: Value) -> Option<u64> {
        match self.parts(value)? {
            (Op::Const(bits), _) => Some(bits),
            _ => None,
        }
    }
}
