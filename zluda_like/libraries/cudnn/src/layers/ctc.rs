//! The loss of connectionist temporal classification, and its gradient.
//!
//! A sample's states are its labels with a blank, class 0, around each. Two lattices hold the
//! logarithm of each state's probability at each time: from the start on, and from the end back.

use anywarp_base::Element::{self, F32, I8, I32};
use anywarp_base::{Inside, Recipe, Result, Stream, arguments};
use anywarp_builder::{Bool, Int, Number, Pointer, Var, for_range, when};
use anywarp_tensor::{Elementwise, Join, Places, Reduction, Temporary, Tensor};

const TIME: usize = 0;
const SAMPLE: usize = 1;
const CLASS: usize = 2;
/// The class of a state that a sample lacks.
const NO_CLASS: i32 = -1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Ctc {
    /// Whether the inputs go through a softmax first. Otherwise they are probabilities.
    pub has_logits: bool,
    /// Whether the gradient is left alone where the labels cannot fit. Otherwise it is zero there.
    pub skips_impossible: bool,
}

/// Arrays of 32-bit integers on the device.
pub struct Targets {
    /// Those of all samples, one after another.
    pub labels: u64,
    pub label_counts: u64,
    pub durations: u64,
    pub most_labels: u64,
}

arguments! {
    struct Lattice as LatticeInside {
        /// By direction, time, sample and state.
        paths: u64,
        /// Of each sample's states.
        classes: u64,
        /// Of the probabilities, by time, sample and class.
        logarithms: u64,
        labels: u64,
        label_counts: u64,
        durations: u64,
        times: u32,
        samples: u32,
        states: u32,
        class_count: u32,
    }
}

impl Ctc {
    /// A sample whose labels cannot fit costs 0, as in NVIDIA's library.
    pub fn run(
        self,
        stream: &Stream,
        x: Tensor,
        targets: &Targets,
        costs: u64,
        gradient: Option<Tensor>,
    ) -> Result {
        let [times, samples, class_count] = [TIME, SAMPLE, CLASS].map(|axis| x.size(axis));
        let states = 2 * targets.most_labels.min(times) + 1;
        let logarithms = self.logarithms(stream, x)?;
        let paths = Temporary::new(stream, F32, &[2, times, samples, states])?;
        let classes = Temporary::new(stream, I32, &[1, samples, states])?;
        let lattice = Lattice {
            paths: paths.address,
            classes: classes.address,
            logarithms: logarithms.address,
            labels: targets.labels,
            label_counts: targets.label_counts,
            durations: targets.durations,
            times: times as u32,
            samples: samples as u32,
            states: states as u32,
            class_count: class_count as u32,
        };
        let (time, sample, state) = (
            Tensor::index(TIME, times),
            Tensor::index(SAMPLE, samples),
            Tensor::index(CLASS, states),
        );
        Classes.run(stream, lattice, [*classes, sample, state])?;
        for step in 0..lattice.times {
            Step.run(stream, (lattice, step), [state, sample, Tensor::index(0, 2)])?;
        }
        Costs.run(stream, lattice, [Tensor::dense(costs, F32, &[1, samples]), sample])?;
        let Some(gradient) = gradient else { return Ok(()) };
        Expected(self).run(stream, lattice, [gradient, *logarithms, time, sample])?;
        Observed(self).run(
            stream,
            (lattice, gradient.stride(CLASS)),
            [gradient.part(CLASS, 0..1), time, sample],
        )
    }

    fn logarithms<'s>(self, stream: &'s Stream, x: Tensor) -> Result<Temporary<'s>> {
        let logarithms = Temporary::new(stream, F32, &x.shape())?;
        let both = Temporary::new(stream, F32, &[2, x.size(TIME), x.size(SAMPLE)])?;
        let [peak, total] = [0, 1].map(|index| both.pick(0, index));
        if self.has_logits {
            Join::Max.reduce(stream, [x], peak)?;
            Exponentials.reduce(stream, [x, peak], total)?;
        }
        Logarithms(self.has_logits)
            .run(stream, [], [*logarithms, x, peak, total])
            .map(|()| logarithms)
    }
}

fn never() -> Number {
    Number::constant(F32, f64::NEG_INFINITY)
}

/// Of logarithms.
fn sum_of(terms: &[Number]) -> Number {
    let peak = terms.iter().fold(never(), |peak, &term| peak.max(term));
    let shift = peak.eq(never()).select(Number::zero(F32), peak);
    terms.iter().fold(Number::zero(F32), |sum, &term| sum + (term - shift).exp()).ln() + shift
}

/// One sample's part of the lattices.
#[derive(Clone, Copy)]
struct Sample {
    all: LatticeInside,
    index: Int,
    duration: Int,
    /// It has none if it has more labels than there is room for.
    states: Int,
}

impl LatticeInside {
    fn sample(self, index: Pointer) -> Sample {
        let index = index.address().narrow();
        let [duration, labels] =
            [self.durations, self.label_counts].map(|it| it.pointer(I32).at(index).load().to_int());
        let states = labels.is_within(self.states / 2 + 1).select(labels * 2 + 1, Int::new(0));
        Sample { all: self, index, duration: duration.min(self.times), states }
    }
}

impl Sample {
    fn class(self, state: Int) -> Int {
        let place = self.all.classes.pointer(I32).at(self.index.wide() * self.all.states + state);
        let exists = state.is_within(self.states);
        exists.select(place.load_if(exists).to_int(), Int::new(NO_CLASS))
    }

    fn place(self, is_backward: Bool, time: Int, state: Int) -> Pointer {
        let time = is_backward.to_int().wide() * self.all.times + time;
        self.all
            .paths
            .pointer(F32)
            .at((time * self.all.samples + self.index) * self.all.states + state)
    }

    fn path(self, is_backward: Bool, time: Int, state: Int) -> Number {
        let exists = state.is_within(self.states) & time.ge(0) & time.lt(self.duration);
        exists.select(self.place(is_backward, time, state).load_if(exists), never())
    }

    fn logarithm(self, time: Int, class: Int) -> Number {
        let (frame, exists) =
            (time.wide() * self.all.samples + self.index, class.is_within(self.all.class_count));
        exists.select(
            self.all
                .logarithms
                .pointer(F32)
                .at(frame * self.all.class_count + class)
                .load_if(exists),
            never(),
        )
    }

    /// Of all its paths together.
    fn likelihood(self) -> Number {
        sum_of(&[0, 1].map(|state| self.path(true.into(), Int::new(0), Int::new(state))))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Exponentials;

impl Reduction<2> for Exponentials {
    const NAME: &str = "exponentials";

    fn term(self, [x, peak]: [Pointer; 2]) -> Number {
        (x.load() - peak.load()).exp()
    }
}

/// With whether it is of a softmax.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Logarithms(bool);

impl Elementwise<4> for Logarithms {
    const NAME: &str = "logarithms";
    type Arguments = [u32; 0];

    fn build(self, []: Inside<[u32; 0]>, places: Places<4>) {
        places.each(|[to, x, peak, total]| {
            to.store(if self.0 {
                x.load() - peak.load() - total.load().ln()
            } else {
                x.load().ln()
            });
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Classes;

impl Elementwise<3> for Classes {
    const NAME: &str = "ctc_classes";
    type Arguments = Lattice;

    fn build(self, lattice: LatticeInside, places: Places<3>) {
        places.each(|[class, sample, state]| {
            let (sample, state, before) =
                (lattice.sample(sample), state.address(), Var::new(Int::new(0).wide()));
            for_range(0, sample.index, 1, |other| {
                before.update(|it| {
                    it + lattice.label_counts.pointer(I32).at(other).load().to_int().max(0)
                });
            });
            let is_label = (state & 1).eq(1) & state.lt(sample.states);
            class.store(
                lattice.labels.pointer(I32).at(before.get() + (state >> 1)).load_if(is_label),
            );
        });
    }
}

/// Takes both lattices one time further.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Step;

impl Elementwise<3> for Step {
    const NAME: &str = "ctc_step";
    type Arguments = (Lattice, u32);

    fn build(self, (lattice, step): Inside<Self::Arguments>, places: Places<3>) {
        places.each(|[state, sample, direction]| {
            let (sample, state, is_backward) =
                (lattice.sample(sample), state.address().narrow(), direction.address().eq(1));
            when(state.lt(sample.states) & step.lt(sample.duration), || {
                let back = is_backward.select(Int::new(1), Int::new(-1));
                let (time, distance) = is_backward
                    .select((sample.duration - 1 - step, sample.states - 1 - state), (step, state));
                let [stay, next, skip] =
                    [0, 1, 2].map(|gap| sample.path(is_backward, time + back, state + back * gap));
                let class = sample.class(state);
                let skip = class.ne(sample.class(state + back * 2)).select(skip, never());
                let before = (step.eq(0) & distance.lt(2))
                    .select(Number::zero(F32), sum_of(&[stay, next, skip]));
                sample
                    .place(is_backward, time, state)
                    .store(before + sample.logarithm(time, class));
            });
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Costs;

impl Elementwise<2> for Costs {
    const NAME: &str = "ctc_costs";
    type Arguments = Lattice;

    fn build(self, lattice: LatticeInside, places: Places<2>) {
        places.each(|[cost, sample]| {
            let likelihood = lattice.sample(sample).likelihood();
            cost.store(likelihood.eq(never()).select(Number::zero(F32), -likelihood));
        });
    }
}

/// The part of the gradient that does not depend on the labels.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Expected(Ctc);

impl Elementwise<4> for Expected {
    const NAME: &str = "ctc_expected";
    type Arguments = Lattice;

    fn build(self, lattice: LatticeInside, places: Places<4>) {
        places.each(|[gradient, logarithm, time, sample]| {
            let sample = lattice.sample(sample);
            let is_possible = !sample.likelihood().eq(never());
            let counts = is_possible & time.address().lt(sample.duration) & self.0.has_logits;
            let value = counts.select(logarithm.load().exp(), Number::zero(F32));
            when(is_possible | !self.0.skips_impossible, || gradient.store(value));
        });
    }
}

/// Takes each state's share of the paths from its class.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Observed(Ctc);

impl Elementwise<3> for Observed {
    const NAME: &str = "ctc_observed";
    /// With the gradient's stride along the classes.
    type Arguments = (Lattice, i64);

    fn build(self, (lattice, stride): Inside<Self::Arguments>, places: Places<3>) {
        places.each(|[gradient, time, sample]| {
            let (sample, time) = (lattice.sample(sample), time.address().narrow());
            let likelihood = sample.likelihood();
            for_range(0, sample.states, 1, |state| {
                let both =
                    sample.path(false.into(), time, state) + sample.path(true.into(), time, state);
                when(both.gt(never()), || {
                    // Both lattices have this time's probability.
                    let (class, times) =
                        (sample.class(state), if self.0.has_logits { 1.0 } else { 2.0 });
                    let share = (both - sample.logarithm(time, class) * times - likelihood).exp();
                    gradient.at(stride * class).store(gradient.at(stride * class).load() - share);
                });
            });
        });
    }
}

pub fn kernels(element: Element) -> Vec<Recipe> {
    if element != F32 {
        return Vec::new();
    }
    let mut all =
        vec![Classes.recipe([I32, I8, I8]), Step.recipe([I8; 3]), Costs.recipe([F32, I8])];
    all.extend(Exponentials.recipes([F32; 2], F32));
    for has_logits in [false, true] {
        let ctc = Ctc { has_logits, skips_impossible: has_logits };
        let gradients =
            [Expected(ctc).recipe([F32, F32, I8, I8]), Observed(ctc).recipe([F32, I8, I8])];
        all.extend(gradients.into_iter().chain([Logarithms(has_logits).recipe([F32; 4])]));
    }
    all
}
