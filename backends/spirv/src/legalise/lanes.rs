//! Simplifies shuffles by what each lane needs of them.
//!
//! A shuffle by a fixed distance is a few moves between registers, and any other an indexed read.
//! PTX hides the distance behind clamps and segments, which mostly concern lanes whose results go
//! unused: a reduction ends in lane 0, and a scan ignores what comes from before its start.

use std::rc::Rc;

use anywarp_ir::edit::{self, Definitions};
use anywarp_ir::eval::evaluate;
use anywarp_ir::{
    BinaryOp, Block, Cfg, Function, Inst, Kernel, Op, Special, Terminator, Type, Value, WARP_SIZE,
};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::is_lane;

/// A bit for each lane.
type Lanes = u32;
const ALL: Lanes = Lanes::MAX;
const MAX_THREADS: u32 = 1024;
/// How many operations deep a value is followed to the thread's number.
const MAX_DEPTH: u32 = 12;

/// Where each lane reads from.
#[derive(Clone, Copy, PartialEq)]
pub enum Pattern {
    /// So many lanes further on, round the warp's end.
    Rotate(u32),
    Xor(u32),
}

impl Pattern {
    /// Of a shuffle's last argument, as this pass leaves it.
    pub fn of(definitions: &Definitions, lane: Value) -> Option<Pattern> {
        let with_constant = |op, value| match definitions.parts(value)? {
            (found, &[x, y]) if found == Op::Binary(op) => {
                Some((x, definitions.constant(y)? as u32))
            }
            _ => None,
        };
        let from_lane =
            |op, value| with_constant(op, value).filter(|it| is_lane(definitions, it.0));
        match with_constant(BinaryOp::And, lane) {
            Some((sum, 31)) => Some(Pattern::Rotate(from_lane(BinaryOp::Add, sum)?.1 % WARP_SIZE)),
            _ => Some(Pattern::Xor(from_lane(BinaryOp::Xor, lane)?.1 % WARP_SIZE)),
        }
    }

    fn source(self, lane: u32) -> u32 {
        match self {
            Pattern::Rotate(distance) => (lane + distance) % WARP_SIZE,
            Pattern::Xor(mask) => lane ^ mask,
        }
    }
}

/// The function has only natural loops. Says whether it changed.
pub fn simplify(kernel: &mut Kernel) -> bool {
    if !kernel.function.insts().any(|inst| inst.op == Op::Shuffle) {
        return false;
    }
    let function = kernel.function.clone();
    let threads = kernel.shape.threads().unwrap_or(MAX_THREADS);
    let (definitions, tables) = (Definitions::new(&function), FxHashMap::default());
    let mut threads = Threads { function: &function, definitions, threads, tables };
    let needed = threads.needs();
    edit::rewrite(&mut kernel.function, |b, inst| {
        let lanes = inst.results.first().map(|&it| needed[it]).filter(|&lanes| lanes != 0)?;
        Some(smallvec![match (inst.op, &inst.args[..]) {
            (Op::Select, &[condition, if_set, if_clear]) => match threads.outcomes(condition) {
                [_, clear] if lanes & clear == 0 => if_set,
                [set, _] if lanes & set == 0 => if_clear,
                // Each way to ask for the first lanes becomes the same.
                [set, clear] if set == !clear => {
                    let is_prefix = |lanes: Lanes| (lanes + 1).is_power_of_two();
                    let (first, arms) = match set < clear {
                        true => (set, [if_set, if_clear]),
                        false => (clear, [if_clear, if_set]),
                    };
                    let lane = is_prefix(first).then(|| b.lane())?;
                    let is_early = b.lt_u(lane, first.count_ones());
                    b.select(is_early, arms[0], arms[1])
                }
                _ => return None,
            },
            (Op::Shuffle, &[members, value, source]) => {
                let (pattern, lane) = (threads.pattern(source, lanes)?, b.lane());
                let source = match pattern {
                    Pattern::Xor(mask) => b.xor(lane, mask),
                    Pattern::Rotate(distance) => {
                        let sum = b.add(lane, distance);
                        b.and(sum, WARP_SIZE - 1)
                    }
                };
                b.value(Op::Shuffle, &[members, value, source], Type::B32)
            }
            _ => return None,
        }])
    })
}

struct Threads<'f> {
    function: &'f Function,
    definitions: Definitions<'f>,
    threads: u32,
    /// For each thread, of the values that depend on nothing but its number.
    tables: FxHashMap<Value, Option<Rc<[u64]>>>,
}

impl Threads<'_> {
    fn table(&mut self, value: Value, depth: u32) -> Option<Rc<[u64]>> {
        if let Some(known) = self.tables.get(&value) {
            return known.clone();
        }
        let table = self.work_out(self.definitions.inst(value)?, depth.checked_sub(1)?);
        self.tables.insert(value, table.clone());
        table
    }

    fn work_out(&mut self, inst: &Inst, depth: u32) -> Option<Rc<[u64]>> {
        let threads = 0..self.threads as usize;
        match inst.op {
            Op::Special(Special::ThreadIndex) => {
                return Some(threads.map(|it| it as u64).collect());
            }
            Op::Const(bits) => return Some(threads.map(|_| bits).collect()),
            op if !op.is_pure() => return None,
            _ => {}
        }
        let args: Vec<_> =
            inst.args.iter().map(|&it| self.table(it, depth)).collect::<Option<_>>()?;
        let [from, to] = [*inst.args.first()?, inst.results[0]].map(|it| self.function.types[it]);
        let of_thread = |thread| {
            let args = smallvec::SmallVec::<[u64; 3]>::from_iter(args.iter().map(|it| it[thread]));
            evaluate(inst.op, from, to, &args)
        };
        threads.map(of_thread).collect()
    }

    /// The lanes in which it may be set, and those in which it may be clear.
    fn outcomes(&mut self, condition: Value) -> [Lanes; 2] {
        self.outcomes_within(MAX_DEPTH / 3, condition)
    }

    fn outcomes_within(&mut self, depth: u32, condition: Value) -> [Lanes; 2] {
        if let Some(table) = self.table(condition, MAX_DEPTH) {
            let having = |flag| lanes_of(&table, ALL).filter(move |it| it.1 == flag);
            return [1, 0].map(|flag| having(flag).fold(0, |lanes, it| lanes | 1 << it.0));
        }
        let Some((Op::Binary(op), &[x, y])) =
            self.definitions.parts(condition).filter(|_| depth > 0)
        else {
            return [ALL; 2];
        };
        let [[x_set, x_clear], [y_set, y_clear]] =
            [x, y].map(|it| self.outcomes_within(depth - 1, it));
        match op {
            BinaryOp::And => [x_set & y_set, x_clear | y_clear],
            BinaryOp::Or => [x_set | y_set, x_clear & y_clear],
            _ => [x_set & y_clear | x_clear & y_set, x_set & y_set | x_clear & y_clear],
        }
    }

    /// One that gives these lanes the same sources.
    fn pattern(&mut self, source: Value, lanes: Lanes) -> Option<Pattern> {
        let table = self.table(source, MAX_DEPTH)?;
        let (lane, first) = lanes_of(&table, lanes).next().filter(|it| it.0 != it.1)?;
        let guesses =
            [Pattern::Rotate(first.wrapping_sub(lane) % WARP_SIZE), Pattern::Xor(first ^ lane)];
        let fits =
            |it: &Pattern| lanes_of(&table, lanes).all(|(lane, from)| it.source(lane) == from);
        guesses.into_iter().find(fits)
    }

    /// The lanes that may take each edge out of a block, if all come to it.
    fn ways(&mut self, block: Block) -> [Lanes; 2] {
        match self.function.blocks[block].terminator {
            Terminator::Branch(condition, _) => self.outcomes(condition),
            _ => [ALL; 2],
        }
    }

    /// For each value, the lanes in which it may matter.
    fn needs(&mut self) -> SecondaryMap<Value, Lanes> {
        let (function, cfg) = (self.function, Cfg::new(self.function));
        let (mut present, mut work) = (SecondaryMap::<Block, Lanes>::new(), Vec::new());
        let mut arguments = SecondaryMap::<Value, Vec<(Value, Lanes)>>::new();
        present[function.entry()] = ALL;
        for &block in &cfg.order {
            let (data, here) = (&function.blocks[block], present[block]);
            for (edge, lanes) in data.terminator.edges().iter().zip(self.ways(block)) {
                present[edge.target] |= here & lanes;
                for (&param, &arg) in function.blocks[edge.target].params.iter().zip(&edge.args) {
                    arguments[param].push((arg, here & lanes));
                }
            }
            if let Terminator::Branch(condition, _) = data.terminator {
                work.push((condition, here));
            }
            for inst in data.insts.iter().filter(|inst| !inst.op.is_pure()) {
                let is_shuffled = |index| inst.op == Op::Shuffle && index == 1;
                let args = inst.args.iter().enumerate().filter(|it| !is_shuffled(it.0));
                work.extend(args.map(|(_, &arg)| (arg, here)));
            }
        }

        let mut needed = SecondaryMap::<Value, Lanes>::new();
        while let Some((value, lanes)) = work.pop() {
            let lanes = lanes & !needed[value];
            if lanes == 0 {
                continue;
            }
            needed[value] |= lanes;
            match self.definitions.parts(value) {
                None => work.extend(arguments[value].iter().map(|it| (it.0, it.1 & lanes))),
                Some((Op::Select, &[condition, if_set, if_clear])) => {
                    let [set, clear] = self.outcomes(condition);
                    work.extend([
                        (condition, lanes),
                        (if_set, lanes & set),
                        (if_clear, lanes & clear),
                    ]);
                }
                Some((Op::Shuffle, &[_, shuffled, source])) => {
                    let sources = self.table(source, MAX_DEPTH).map_or(ALL, |table| {
                        lanes_of(&table, lanes).fold(0, |all, it| all | 1 << (it.1 % WARP_SIZE))
                    });
                    work.push((shuffled, sources));
                }
                Some((op, args)) if op.is_pure() => work.extend(args.iter().map(|&it| (it, lanes))),
                Some(_) => {}
            }
        }
        needed
    }
}

/// The lane and the entry of each thread that has one of these lanes.
fn lanes_of(table: &[u64], lanes: Lanes) -> impl Iterator<Item = (u32, u32)> {
    let entries = (0..).zip(table).map(|(thread, &entry)| (thread % WARP_SIZE, entry as u32));
    entries.filter(move |it| lanes >> it.0 & 1 != 0)
}
