//! Gives a group of CUDA's registers its twin: the same elements in the unit's layout.
//!
//! A twin is made where its elements come from. A product gives one, a load of tiles fetches one,
//! arithmetic that treats all elements alike works on twins, and a block takes them as parameters.
//! Only what is left is shuffled. The originals stay until it shows that nothing uses them.

use std::collections::VecDeque;

use anywarp_ir::edit::{Aliases, Values};
use anywarp_ir::{Block, Inst, Matrix, Op, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::addresses::RowAddresses;
use super::layout::Layout;
use super::memory::Transfer;
use super::site::{Place, Site};

/// How many steps of arithmetic a twin is followed through.
const MAX_DEPTH: usize = 64;

pub struct Twins<'f> {
    pub site: Site<'f>,
    pub row_addresses: RowAddresses,
    /// Those that are there wherever their originals are.
    known: FxHashMap<(Layout, Values), Values>,
    shuffled: FxHashMap<(Layout, Values, Place), Values>,
    /// Parameters whose twins have no arguments yet, in the order in which they were added.
    unfed: VecDeque<(Layout, Values)>,
    /// For sums that the unit has a part in, their pair.
    pairs: SecondaryMap<Value, Option<[Value; 2]>>,
    /// Values that are worth following to their origins.
    from_memory: EntitySet<Value>,
    pub from_matrices: EntitySet<Value>,
}

impl<'f> Twins<'f> {
    pub fn new(site: Site<'f>) -> Twins<'f> {
        let from_memory = spread(&site, |inst, found| match inst.op {
            Op::Matrix(Matrix::Load(..)) => true,
            _ => inst.args.iter().all(|&arg| found.contains(arg) || site.is_uniform(arg)),
        });
        // A row's maximum, say, starts among the sums, but is no matrix once lanes have shared it.
        let is_shuffled = |&arg: &Value| site.definition(arg).is_some_and(|it| it.op.syncs_warp());
        let from_matrices = spread(&site, |inst, _| !inst.args.iter().any(is_shuffled));
        let (row_addresses, known, shuffled, unfed, pairs) = Default::default();
        Twins { site, row_addresses, known, shuffled, unfed, pairs, from_memory, from_matrices }
    }

    /// Notes the twin of two sums.
    pub fn introduce(&mut self, pair: [Value; 2], twin: Values) {
        pair.iter().for_each(|&value| _ = self.pairs[value].get_or_insert(pair));
        self.known.insert((Layout::Sums, pair[..].into()), twin);
    }

    /// The twin, for a whole block that has the group.
    pub fn of(&mut self, layout: Layout, group: &[Value], user: Block) -> Values {
        self.within(MAX_DEPTH, layout, group, user)
    }

    fn within(&mut self, depth: usize, layout: Layout, group: &[Value], user: Block) -> Values {
        let is_one_number = group.iter().all(|&it| it == group[0] && self.site.is_uniform(it));
        if is_one_number && layout != Layout::Narrow {
            return group.into();
        }
        let key = (layout, Values::from(group));
        if let Some(twin) = self.known.get(&key) {
            return twin.clone();
        }
        if let Some(transfer) = Transfer::of_loads(&self.site, layout, group) {
            let twin = transfer.load(&mut self.site, &mut self.row_addresses);
            return self.known.entry(key).or_insert(twin).clone();
        }
        let worthy = if layout == Layout::Sums { &self.from_matrices } else { &self.from_memory };
        if group.iter().all(|&value| worthy.contains(value))
            && let Some(twin) =
                self.as_parameters(layout, group).or_else(|| self.computed(depth, layout, group))
        {
            match (layout, group) {
                (Layout::Sums, &[upper, lower]) => self.introduce([upper, lower], twin.clone()),
                _ => _ = self.known.insert(key, twin.clone()),
            }
            return twin;
        }
        let place = self.site.place_to_shuffle(group, user);
        let shuffle = || self.site.build(place, |b| layout.to_unit(b, group));
        self.shuffled.entry((layout, key.1, place)).or_insert_with(shuffle).clone()
    }

    fn as_parameters(&mut self, layout: Layout, group: &[Value]) -> Option<Values> {
        let Site { cfg, whole, old, .. } = &self.site;
        let block = self.site.birth(group[0]).block;
        let are_parameters = group.iter().all(|it| old.blocks[block].params.contains(it));
        if !are_parameters || !cfg.predecessors(block).iter().all(|&from| whole.contains(from)) {
            return None;
        }
        let ty = if layout == Layout::Narrow { layout.piece() } else { old.types[group[0]] };
        self.unfed.push_back((layout, group.into()));
        Some((0..layout.registers()).map(|_| self.site.new.add_param(block, ty)).collect())
    }

    /// If one operation gives each of the group, it can as well work on twins.
    fn computed(&mut self, depth: usize, layout: Layout, group: &[Value]) -> Option<Values> {
        let place = self.site.last_definition(group).filter(|_| layout != Layout::Narrow)?;
        let insts: Vec<&Inst> =
            group.iter().map(|&value| self.site.definition(value)).collect::<Option<_>>()?;
        let types = |inst: &Inst| {
            Vec::from_iter(inst.args.iter().chain(&inst.results).map(|&it| self.site.old.types[it]))
        };
        let (op, ty) = (insts[0].op, self.site.old.types[group[0]]);
        let are_alike = insts.iter().all(|inst| inst.op == op && types(inst) == types(insts[0]));
        if !(op.is_pure() && are_alike && depth > 0 && self.site.whole.contains(place.block)) {
            return None;
        }
        let operands = Vec::from_iter((0..insts[0].args.len()).map(|index| {
            let group = Values::from_iter(insts.iter().map(|inst| inst.args[index]));
            self.within(depth - 1, layout, &group, place.block)
        }));
        Some(self.site.build(place, |b| {
            let args = |register: usize| Values::from_iter(operands.iter().map(|it| it[register]));
            (0..group.len()).map(|register| b.value(op, &args(register), ty)).collect()
        }))
    }

    /// Completes the new function. Old sums that are still wanted come from their twins, so that no
    /// loop carries both.
    pub fn finish(mut self, mut replaced: Aliases) {
        let mut returns = Vec::new();
        while let Some((layout, params)) = self.unfed.pop_front() {
            self.feed(layout, &params);
            returns.extend((layout == Layout::Sums).then_some(params));
        }
        self.restore_after_loops();
        for pair in returns {
            let twin = &self.known[&(Layout::Sums, pair.clone())];
            let block = self.site.birth(pair[0]).block;
            let restored = self.site.build_first(block, |b| Layout::sums_from_unit(b, twin));
            replaced.set_all(&pair, &restored);
        }
        replaced.apply(self.site.finish());
    }

    fn feed(&mut self, layout: Layout, params: &[Value]) {
        let (Site { cfg, old, .. }, block) = (&self.site, self.site.birth(params[0]).block);
        let (cfg, all) = (*cfg, &old.blocks[block].params);
        for (from, edge) in cfg.incoming(self.site.old, block) {
            let arg = |param| all.iter().zip(&edge.args).find(|it| it.0 == param).map(|it| *it.1);
            let twin = self.of(layout, &Values::from_iter(params.iter().filter_map(arg)), from);
            self.site.new.blocks[from].terminator.edges_mut()[0].args.extend(twin);
        }
    }

    /// A value leaves a loop as the argument of a block of its own, where it is shuffled but once.
    fn restore_after_loops(&mut self) {
        for &block in &self.site.cfg.order {
            let ([edge], true) =
                (self.site.old.blocks[block].terminator.edges(), self.site.whole.contains(block))
            else {
                continue;
            };
            let mut restored = FxHashMap::<[Value; 2], Values>::default();
            for (index, &arg) in edge.args.iter().enumerate() {
                let home = self.site.birth(arg).block;
                let Some(pair) = self.pairs[arg].filter(|_| self.site.leaves_a_loop(home, block))
                else {
                    continue;
                };
                let twin = &self.known[&(Layout::Sums, smallvec![pair[0], pair[1]])];
                let values = restored.entry(pair).or_insert_with(|| {
                    self.site.build(self.site.end_of(block), |b| Layout::sums_from_unit(b, twin))
                });
                self.site.new.blocks[block].terminator.edges_mut()[0].args[index] =
                    values[usize::from(arg != pair[0])];
            }
        }
    }
}

/// The results of matrix operations, and what follows from them through edges and arithmetic, as
/// far as `passes` lets it.
fn spread(site: &Site, passes: impl Fn(&Inst, &EntitySet<Value>) -> bool) -> EntitySet<Value> {
    let (mut found, mut grew) = (EntitySet::new(), true);
    while std::mem::take(&mut grew) {
        for data in site.cfg.order.iter().map(|&block| &site.old.blocks[block]) {
            for inst in &data.insts {
                let follows = match inst.op {
                    Op::Matrix(_) => true,
                    op => op.is_pure() && inst.args.iter().any(|&arg| found.contains(arg)),
                };
                if follows && passes(inst, &found) {
                    found.extend(inst.results.iter().copied());
                }
            }
            for edge in data.terminator.edges() {
                for (&param, &arg) in site.old.blocks[edge.target].params.iter().zip(&edge.args) {
                    grew |= found.contains(arg) && found.insert(param);
                }
            }
        }
    }
    found
}
