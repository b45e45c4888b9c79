//! The kernels that seed the threads' states, and that draw from them.

use std::collections::VecDeque;

use anywarp_base::{Element, Generated, Inside, arguments};
use anywarp_builder::{
    Axis, Int, Number, Pointer, Var, block_index, either, exit_if, for_range, thread_index, when,
};

use super::Kind;
use super::engine::{Engine, Start};
use crate::law::{Law, Shape, box_muller};
use crate::unsigned::as_number;

const THREADS: u32 = 256;
/// The most that one store writes.
const RUN_BYTES: usize = 16;
/// The bits of a NaN.
const NO_SPARE: i32 = -1;

arguments! {
    /// The first word of each thread's state, then the second of each, and so on.
    pub struct States as StatesInside {
        address: u64,
        threads: u32,
        /// The thread whose turn it is.
        next: u32,
    }
}

impl StatesInside {
    fn word(self, thread: Int, at: usize) -> Pointer {
        self.address.pointer(Element::I32).at(self.threads * at + thread)
    }
}

/// After the engine's words comes a spare: the half of a normal pair that a count has left over.
pub fn stored_words(engine: &dyn Engine) -> usize {
    engine.words() + 1
}

pub fn grid_for(threads: u32) -> [u32; 3] {
    [threads.div_ceil(THREADS), 1, 1]
}

fn thread_in_grid() -> Int {
    block_index(Axis::X) * THREADS + thread_index()
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Seed(pub Kind);

impl Generated for Seed {
    type Arguments = (States, Start);

    fn name(&self) -> String {
        format!("{}_seed", self.0.engine().name())
    }

    fn block(&self) -> [u32; 3] {
        [THREADS, 1, 1]
    }

    fn build(&self, (states, start): Inside<Self::Arguments>) {
        let (engine, thread) = (self.0.engine(), thread_in_grid());
        exit_if(thread.ge(states.threads));
        let waiting = engine.start(start, thread);
        let mut stepped = waiting.clone();
        engine.step(&mut stepped);
        for (at, (stepped, waiting)) in stepped.into_iter().zip(waiting).enumerate() {
            let word = thread.lt(states.next).select(stepped, waiting);
            states.word(thread, at).store(as_number(word));
        }
        states.word(thread, engine.words()).store(as_number(Int::new(NO_SPARE)));
    }
}

arguments! {
    pub struct Results as ResultsInside {
        address: u64,
        count: u64,
        /// How many of the first group's were given before.
        given: u32,
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Draw(pub Kind, pub Law);

impl Draw {
    /// How many results a thread gives in one turn.
    pub fn group(self) -> u32 {
        let is_paired = matches!(self.1, Law::Normal(_) | Law::LogNormal(_));
        self.0.engine().lanes().max(1 + u32::from(is_paired))
    }

    fn has_spare(self) -> bool {
        self.1 == Law::RoundedNormal && self.group() == 1
    }

    /// The group's standard numbers.
    fn take_turn(self, state: &mut [Int]) -> Vec<Number> {
        if !self.has_spare() {
            return self.draw(state);
        }
        let (before, spare) = (state.to_vec(), state[state.len() - 1]);
        let (pair, is_new) = (self.draw(state), spare.eq(NO_SPARE));
        for (word, old) in state.iter_mut().zip(before) {
            *word = is_new.select(*word, old);
        }
        state[state.len() - 1] = is_new.select(pair[1].bits(), Int::new(NO_SPARE));
        vec![is_new.select(pair[0], Number::from_bits(Element::F32, spare))]
    }

    /// At least a group of them.
    fn draw(self, state: &mut [Int]) -> Vec<Number> {
        let (engine, law, mut outputs) = (self.0.engine(), self.1, VecDeque::new());
        let next = &mut || {
            if outputs.is_empty() {
                outputs.extend(engine.step(state));
            }
            outputs.pop_front().expect("a step gives some")
        };
        let mut some = || match (law, law.normal_precision()) {
            (_, Some(element)) => {
                box_muller([(); 2].map(|()| engine.uniform(next, element))).into()
            }
            (Law::Bits, _) => vec![as_number(engine.bits(next()))],
            (Law::Uniform(element), _) => vec![engine.uniform(next, element)],
            _ => vec![engine.fraction(next(), Element::F64)],
        };
        let mut all = Vec::new();
        while all.len() < self.group() as usize {
            all.extend(some());
        }
        all
    }
}

impl Generated for Draw {
    type Arguments = (States, Results, Shape);

    fn name(&self) -> String {
        format!("{}_{}", self.0.engine().name(), self.1)
    }

    fn block(&self) -> [u32; 3] {
        [THREADS, 1, 1]
    }

    fn build(&self, (states, results, shape): Inside<Self::Arguments>) {
        let (engine, law, group) = (self.0.engine(), self.1, self.group());
        let place = thread_in_grid();
        let first = place.wide() * group - results.given;
        exit_if(place.ge(states.threads) | first.ge(results.count));
        let thread = place + states.next;
        let thread = thread.lt(states.threads).select(thread, thread - states.threads);
        let spares = usize::from(self.has_spare());
        let words = Vec::from_iter((0..engine.words() + spares).map(|at| states.word(thread, at)));
        let state = Vec::from_iter(words.iter().map(|it| Var::new(it.load().bits())));

        for_range(first, results.count, states.threads * group, |index| {
            let mut stepped = Vec::from_iter(state.iter().map(|it| it.get()));
            let standard = self.take_turn(&mut stepped).into_iter();
            let numbers = Vec::from_iter(standard.map(|it| law.apply(shape, it).to(law.element())));
            results.store(index, &numbers);
            // The next call takes the rest of a group, so its thread must draw it again.
            let is_used_up =
                if engine.lanes() > 1 { (index + group).le(results.count) } else { true.into() };
            for (word, stepped) in state.iter().zip(stepped) {
                word.update(|it| is_used_up.select(stepped, it));
            }
        });
        for (word, value) in words.into_iter().zip(state).take(engine.changing_words() + spares) {
            word.store(as_number(value.get()));
        }
    }
}

impl ResultsInside {
    /// Writes those of a group that are asked for.
    fn store(self, index: Int, numbers: &[Number]) {
        let (element, group) = (numbers[0].element(), numbers.len());
        let first = self.address.pointer(element).at(index);
        if let [only] = numbers {
            return first.store(*only);
        }
        let run = group.min(RUN_BYTES / element.bytes());
        let misalignment = self.address - self.given * element.bytes();
        let is_aligned = (misalignment & (run * element.bytes() - 1)).eq(0);
        let in_runs = || {
            numbers.chunks(run).enumerate().for_each(|(at, it)| first.at(at * run).store_run(it));
        };
        let one_by_one = || {
            for (at, &number) in numbers.iter().enumerate() {
                when((index + at).is_within(self.count), || first.at(at).store(number));
            }
        };
        either(is_aligned & index.ge(0) & (index + group).le(self.count), in_runs, one_by_one);
    }
}
