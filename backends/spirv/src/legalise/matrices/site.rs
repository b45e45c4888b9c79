//! The function as it was, what is known of it, and the code that is to be put into it.

use anywarp_analysis::{Cfg, Dominators, LaneFacts, Loops, WarpUniformity};
use anywarp_ir::{Block, Builder, Function, Inst, Value};
use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::{FxHashMap, FxHashSet};

/// Before an instruction of a block, or at its end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub block: Block,
    pub index: usize,
}

pub struct Site<'f> {
    pub old: &'f Function,
    pub new: &'f mut Function,
    pub cfg: &'f Cfg,
    dominators: &'f Dominators,
    loops: &'f Loops,
    uniformity: &'f WarpUniformity<'f>,
    /// See [`super::whole_warps`].
    pub whole: EntitySet<Block>,
    /// Where each old value is first there.
    births: SecondaryMap<Value, Option<Place>>,
    scratch: Block,
    added: FxHashMap<Place, Vec<Inst>>,
    removed: FxHashSet<Place>,
}

impl<'f> Site<'f> {
    /// The new function starts as a copy of the old.
    pub fn new(
        old: &'f Function,
        new: &'f mut Function,
        (cfg, dominators, loops): (&'f Cfg, &'f Dominators, &'f Loops),
        uniformity: &'f WarpUniformity<'f>,
        whole: EntitySet<Block>,
    ) -> Site<'f> {
        let mut births = SecondaryMap::new();
        for (block, data) in &old.blocks {
            let results = data.insts.iter().map(|inst| &inst.results[..]);
            for (index, values) in std::iter::once(&data.params[..]).chain(results).enumerate() {
                values.iter().for_each(|&value| births[value] = Some(Place { block, index }));
            }
        }
        let (scratch, (added, removed)) = (new.add_block(), Default::default());
        Site {
            old,
            new,
            cfg,
            dominators,
            loops,
            uniformity,
            whole,
            births,
            scratch,
            added,
            removed,
        }
    }

    pub fn birth(&self, value: Value) -> Place {
        self.births[value].expect("an old value")
    }

    /// A block's parameter has none.
    pub fn definition(&self, value: Value) -> Option<&'f Inst> {
        let Place { block, index } = self.birth(value);
        Some(&self.old.blocks[block].insts[index.checked_sub(1)?])
    }

    /// Before the last of the instructions that give the values, if one block holds them all.
    pub fn last_definition(&self, values: &[Value]) -> Option<Place> {
        let births = values.iter().map(|&value| self.birth(value));
        let Place { block, index } = births.clone().max_by_key(|place| place.index)?;
        let are_together = births.clone().all(|it| it.block == block && it.index > 0);
        are_together.then(|| Place { block, index: index - 1 })
    }

    pub fn end_of(&self, block: Block) -> Place {
        Place { block, index: self.old.blocks[block].insts.len() }
    }

    /// Whether the lanes of a warp agree on an old value.
    pub fn is_uniform(&self, value: Value) -> bool {
        self.uniformity.is_uniform(value)
    }

    /// Whether a loop holds the first block and not the second.
    pub fn leaves_a_loop(&self, from: Block, to: Block) -> bool {
        self.loops.left_between(from, to).is_some()
    }

    /// Where to shuffle old values that a whole block wants: outside as many loops as can be.
    pub fn place_to_shuffle(&self, values: &[Value], user: Block) -> Place {
        let births = || values.iter().map(|&value| self.birth(value));
        let above = std::iter::successors(Some(user), |&block| self.dominators.parent(block));
        let block = above
            .take_while(|&block| births().all(|it| self.dominators.dominates(it.block, block)))
            .filter(|&block| self.whole.contains(block) && !self.leaves_a_loop(block, user))
            .min_by_key(|&block| self.loops.around(block).count())
            .expect("the user itself");
        let index = births().filter(|it| it.block == block).map(|it| it.index).max();
        Place { block, index: index.unwrap_or(0) }
    }

    /// Builds straight code, after whatever was built at that place before.
    pub fn build<R>(&mut self, place: Place, build: impl FnOnce(&mut Builder) -> R) -> R {
        let result = build(&mut Builder::new(self.new, self.scratch));
        self.added.entry(place).or_default().append(&mut self.new.blocks[self.scratch].insts);
        result
    }

    /// Builds straight code before all that was built in the block.
    pub fn build_first<R>(&mut self, block: Block, build: impl FnOnce(&mut Builder) -> R) -> R {
        let place = Place { block, index: 0 };
        let later = self.added.remove(&place).unwrap_or_default();
        let result = self.build(place, build);
        self.added.entry(place).or_default().extend(later);
        result
    }

    pub fn remove(&mut self, place: Place) {
        self.removed.insert(place);
    }

    pub fn finish(mut self) -> &'f mut Function {
        for &block in &self.cfg.order {
            let mut old = std::mem::take(&mut self.new.blocks[block].insts).into_iter();
            for place in (0..=old.len()).map(|index| Place { block, index }) {
                let added = self.added.remove(&place).into_iter().flatten();
                let kept = old.next().filter(|_| !self.removed.contains(&place));
                self.new.blocks[block].insts.extend(added.chain(kept));
            }
        }
        self.new
    }
}
