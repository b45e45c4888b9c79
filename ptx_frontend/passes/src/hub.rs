//! One loop around a switch, through which threads go to places that are chosen at run time.
//!
//! Arguments pass through local memory. So the loop carries nothing but the number of the place,
//! and each way through it costs the same however many there are. Definitions stop dominating their
//! uses, which [`spill`](super::spill) mends.

use anywarp_analysis::{Cfg, Dominators};
use anywarp_ir::{Block, Builder, Edge, Function, Op, Slot, SlotData, Type, Value};

use super::{edit, frame};

/// Threads may be waiting at every join that lies behind several places, and each block that runs
/// meanwhile pays for each of them. Past this many, the joins become places themselves.
const MAX_SHARED_JOINS: usize = 64;
const ARGUMENT_BYTES: u32 = 8;

pub struct Hub {
    header: Block,
    pub arguments: Slot,
    /// For each place, the block that fetches its arguments.
    landings: Vec<Block>,
}

impl Hub {
    pub fn new(function: &mut Function) -> Hub {
        let header = function.add_block();
        function.add_param(header, Type::B32);
        let arguments = function.slots.push(SlotData { bytes: 0, align: ARGUMENT_BYTES });
        Hub { header, arguments, landings: Vec::new() }
    }

    /// Makes a place of the block, and gives its number.
    pub fn add(&mut self, function: &mut Function, target: Block) -> u32 {
        let (landing, params) = (function.add_block(), function.blocks[target].params.clone());
        let mut builder = Builder::new(function, landing);
        let fetch = |(index, param)| {
            let (base, ty) = (self.argument_base(&mut builder, index), builder.ty(param));
            frame::restore(&mut builder, base, index * ARGUMENT_BYTES, ty)
        };
        let args = (0..).zip(params).map(fetch).collect();
        builder.jump(Edge { target, args });
        self.landings.push(landing);
        self.landings.len() as u32 - 1
    }

    /// Ends the builder's block with a jump to the place that has this number.
    pub fn go(&self, builder: &mut Builder, place: Value, args: &[Value]) {
        for (index, &arg) in (0..).zip(args) {
            let base = self.argument_base(builder, index);
            frame::save(builder, base, index * ARGUMENT_BYTES, arg);
        }
        builder.jump(Edge { target: self.header, args: vec![place] });
    }

    /// Builds the switch, once every place has been added and every jump made.
    pub fn close(mut self, function: &mut Function) {
        let first_test = function.blocks.next_key();
        self.build_switch(function);
        // Few places seldom share many joins, and looking takes a walk over the whole function.
        if self.landings.len() <= MAX_SHARED_JOINS / 2 {
            return;
        }
        let cfg = Cfg::new(function);
        let dominators = Dominators::new(&cfg);
        let tests = function.blocks.keys().filter(|&it| it >= first_test || it == self.header);
        let mut joins: Vec<Block> = tests.flat_map(|it| dominators.children(it)).copied().collect();
        joins.retain(|&block| cfg.predecessors(block).len() > 1);
        if joins.len() <= MAX_SHARED_JOINS {
            return;
        }
        joins.sort_unstable_by_key(|&join| cfg.position(join));
        for join in joins {
            let place = self.add(function, join);
            for &from in cfg.predecessors(join).iter().filter(|&&b| !dominators.dominates(join, b))
            {
                self.redirect(function, from, join, place);
            }
        }
        self.build_switch(function);
    }

    fn build_switch(&self, function: &mut Function) {
        let place = function.blocks[self.header].params[0];
        function.blocks[self.header].insts.clear();
        edit::switch(&mut Builder::new(function, self.header), place, &self.landings);
    }

    fn redirect(&self, function: &mut Function, from: Block, target: Block, place: u32) {
        let mut terminator = function.blocks[from].terminator.clone();
        for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.target == target) {
            let detour = function.add_block();
            let mut builder = Builder::new(function, detour);
            let place = builder.constant(Type::B32, place.into());
            self.go(&mut builder, place, &std::mem::replace(edge, detour.into()).args);
        }
        function.blocks[from].terminator = terminator;
    }

    /// Also makes room for the argument.
    fn argument_base(&self, builder: &mut Builder, index: u32) -> Value {
        let bytes = &mut builder.function.slots[self.arguments].bytes;
        *bytes = (*bytes).max((index + 1) * ARGUMENT_BYTES);
        builder.value(Op::SlotAddress(self.arguments), &[], Type::B32)
    }
}
