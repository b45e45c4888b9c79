//! One loop, and what stays the same in it.

use std::cell::{OnceCell, RefCell};

use anywarp_analysis::{Cfg, Dominators, Loops};
use anywarp_ir::edit::{Definitions, Values};
use anywarp_ir::{Block, Function, Inst, Op, Space, Value};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

/// How far an expression is followed. Past that, nothing is known of it.
const MAX_DEPTH: u32 = 12;

pub struct Facts<'f> {
    pub function: &'f Function,
    pub cfg: Cfg,
    pub dominators: Dominators,
    pub loops: Loops,
    pub definitions: Definitions<'f>,
    pub homes: SecondaryMap<Value, Block>,
    /// Each parameter's place in its block.
    places: SecondaryMap<Value, usize>,
    spellings: OnceCell<SecondaryMap<Value, Option<Value>>>,
}

impl<'f> Facts<'f> {
    pub fn new(function: &'f Function) -> Facts<'f> {
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let loops = Loops::new(&cfg, &dominators);
        let mut homes = SecondaryMap::with_default(function.entry());
        let mut places = SecondaryMap::new();
        for (block, data) in &function.blocks {
            data.definitions().for_each(|value| homes[value] = block);
            data.params.iter().enumerate().for_each(|(place, &param)| places[param] = place);
        }
        let definitions = Definitions::new(function);
        Facts {
            function,
            cfg,
            dominators,
            loops,
            definitions,
            homes,
            places,
            spellings: OnceCell::new(),
        }
    }

    pub fn each_loop(&self, mut visit: impl FnMut(&Loop)) {
        let mut bodies = SecondaryMap::<Block, Vec<Block>>::new();
        for &block in &self.cfg.order {
            self.loops.around(block).for_each(|header| bodies[header].push(block));
        }
        for &header in &self.loops.headers {
            let mut latches = self.cfg.predecessors(header).to_vec();
            latches.retain(|&from| self.dominators.dominates(header, from));
            latches.sort_unstable();
            let (body, writes, steady) = (&bodies[header], OnceCell::new(), RefCell::default());
            visit(&Loop { facts: self, header, bodies: &bodies, body, latches, writes, steady });
        }
    }

    /// The place that an access names. A thread's local memory counts as one, which is `None`.
    fn place(&self, access: &Inst) -> Option<Value> {
        let spellings = self.spellings.get_or_init(|| spellings(self.function, &self.cfg));
        let is_local = access.op.access().is_some_and(|it| it.space == Space::Local);
        (!is_local).then(|| spellings[access.args[0]].unwrap_or(access.args[0]))
    }
}

/// For each value, the first that is written like it, even if what they load was loaded twice.
fn spellings(function: &Function, cfg: &Cfg) -> SecondaryMap<Value, Option<Value>> {
    let mut spellings = SecondaryMap::<Value, Option<Value>>::new();
    let mut first = FxHashMap::default();
    for inst in cfg.order.iter().flat_map(|&block| &function.blocks[block].insts) {
        let args: Values = inst.args.iter().map(|&arg| spellings[arg].unwrap_or(arg)).collect();
        for (place, &result) in inst.results.iter().enumerate() {
            let key = (inst.op, args.clone(), place, function.types[result]);
            spellings[result] = Some(*first.entry(key).or_insert(result));
        }
    }
    spellings
}

pub struct Loop<'a> {
    pub facts: &'a Facts<'a>,
    pub header: Block,
    bodies: &'a SecondaryMap<Block, Vec<Block>>,
    pub body: &'a [Block],
    pub latches: Vec<Block>,
    writes: OnceCell<FxHashMap<Option<Value>, Vec<&'a Inst>>>,
    steady: RefCell<FxHashMap<Value, bool>>,
}

impl<'a> Loop<'a> {
    pub fn insts(&self) -> impl Iterator<Item = (Block, &'a Inst)> + use<'a> {
        let blocks = &self.facts.function.blocks;
        (self.body.iter())
            .flat_map(|&block| blocks[block].insts.iter().map(move |inst| (block, inst)))
    }

    /// The blocks that may leave this loop, or one inside it.
    pub fn exits(&self, header: Block) -> impl Iterator<Item = Block> + use<'a> {
        let Facts { function, loops, .. } = self.facts;
        let leaves = move |&block: &Block| {
            function.successors(block).any(|next| !loops.contains(header, next))
        };
        self.bodies[header].iter().copied().filter(leaves)
    }

    pub fn holds(&self, value: Value) -> bool {
        self.facts.loops.contains(self.header, self.facts.homes[value])
    }

    pub fn always_runs(&self, block: Block) -> bool {
        self.latches.iter().all(|&latch| self.facts.dominators.dominates(block, latch))
    }

    /// The edges that bring a block's parameter its values from inside the loop.
    pub fn inputs(&self, param: Value) -> Vec<(Block, Value)> {
        let Facts { function, cfg, loops, homes, places, .. } = self.facts;
        let edges = cfg.incoming(function, homes[param]);
        let inside = edges.filter(|&(from, _)| loops.contains(self.header, from));
        inside.map(|(from, edge)| (from, edge.args[places[param]])).collect()
    }

    /// The loop's writes to the place that an access names.
    pub fn writes_to(&self, access: &Inst) -> &[&'a Inst] {
        let writes = self.writes.get_or_init(|| {
            let mut writes = FxHashMap::<_, Vec<_>>::default();
            for (_, inst) in self.insts() {
                if inst.op.writes_memory() {
                    writes.entry(self.facts.place(inst)).or_default().push(inst);
                }
            }
            writes
        });
        writes.get(&self.facts.place(access)).map_or(&[], Vec::as_slice)
    }

    /// Whether the value is made only of what the loop does not change, and of plain reads of it.
    pub fn is_steady(&self, value: Value) -> bool {
        self.is_steady_within(value, MAX_DEPTH)
    }

    fn is_steady_within(&self, value: Value, depth: u32) -> bool {
        if !self.holds(value) {
            return true;
        }
        if let Some(&known) = self.steady.borrow().get(&value) {
            return known;
        }
        let Some(inst) = self.facts.definitions.inst(value).filter(|_| depth > 0) else {
            return false;
        };
        let is_steady = inst.args.iter().all(|&arg| self.is_steady_within(arg, depth - 1))
            && match inst.op {
                Op::Load(access) => !access.is_atomic() && self.writes_to(inst).is_empty(),
                op => op.is_pure(),
            };
        self.steady.borrow_mut().insert(value, is_steady);
        is_steady
    }
}
