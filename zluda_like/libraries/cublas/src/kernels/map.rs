//! Level 1, element by element.

use anywarp_base::{Element, Extent, Generated, Inside, Recipe, Result, Scalar, Stream};
use anywarp_builder::{Number, either, exit_if};

use super::{BLOCK, Vector, WARPS, floats, for_each_in_runs, grid_of};

const RUN: u64 = 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Scale,
    Axpy,
    Copy,
    Swap,
    /// By a cosine and a sine.
    Rotate,
    /// By a flag and a matrix of two by two.
    Transform,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Map {
    pub op: Op,
    pub element: Element,
    /// Whether the scalars are real, and so keep an infinite part from spoiling the other.
    pub by_real: bool,
}

pub fn all() -> Vec<Recipe> {
    use Op::*;
    let mut maps = Vec::new();
    for element in floats() {
        let mut add = |op, by_real| maps.push(Recipe::new(Map { op, element, by_real }));
        [Scale, Axpy, Copy, Swap, Rotate].into_iter().for_each(|op| add(op, false));
        match element.is_complex() {
            true => [Scale, Rotate].into_iter().for_each(|op| add(op, true)),
            false => add(Transform, false),
        }
    }
    maps
}

impl Map {
    pub fn run(self, stream: &Stream, vectors: [Extent; 2], given: &[Scalar]) -> Result {
        let scalars = std::array::from_fn(|index| *given.get(index).unwrap_or(&Scalar::ZERO));
        let count = vectors[0].rows;
        let grid = grid_of(count.div_ceil(RUN * u64::from(WARPS)))?;
        let key = Map { by_real: self.by_real && self.element.is_complex(), ..self };
        stream.launch(&key, grid, &([count, RUN], vectors.map(Vector::from), scalars))
    }
}

impl Generated for Map {
    type Arguments = ([u64; 2], [Vector; 2], [Scalar; 5]);

    fn name(&self) -> String {
        let real = if self.by_real { "_by_real" } else { "" };
        format!("{:?}_{}{real}", self.op, self.element).to_lowercase()
    }

    fn block(&self) -> [u32; 3] {
        BLOCK
    }

    fn build(&self, ([count, run], vectors, scalars): Inside<Self::Arguments>) {
        let element = self.element;
        let [x, y] = vectors.map(|vector| vector.of(element));
        let scalar = |index: usize| scalars[index].get(element);
        let factor = |index| if self.by_real { scalar(index).re() } else { scalar(index) };
        let both = |change: &dyn Fn(Number, Number) -> [Number; 2]| {
            for_each_in_runs(count, run, |i| {
                let [new_x, new_y] = change(x.load(i), y.load(i));
                x.store(i, new_x);
                y.store(i, new_y);
            });
        };
        let by_matrix = |[a, b, c, d]: [Number; 4]| {
            both(&|x, y| [a.mul_add(x, c * y), b.mul_add(x, d * y)]);
        };
        match self.op {
            Op::Scale => {
                let alpha = factor(0);
                for_each_in_runs(count, run, |i| x.store(i, alpha * x.load(i)));
            }
            Op::Axpy => {
                let alpha = scalar(0);
                exit_if(alpha.is_zero());
                for_each_in_runs(count, run, |i| y.store(i, alpha.mul_add(x.load(i), y.load(i))));
            }
            Op::Copy => for_each_in_runs(count, run, |i| y.store(i, x.load(i))),
            Op::Swap => both(&|x, y| [y, x]),
            Op::Rotate => {
                let (cosine, sine) = (scalar(0).re(), factor(1));
                by_matrix([cosine, -sine.conj(), sine, cosine]);
            }
            Op::Transform => {
                let flag = scalar(0);
                exit_if(flag.eq(-2.0));
                let (on, off) = (!flag.is_zero(), flag.le(0.0));
                let entries = [(1, on, 1.0), (2, off, -1.0), (3, off, 1.0), (4, on, 1.0)];
                by_matrix(entries.map(|(index, is_given, implied)| {
                    either(is_given, || scalar(index), || Number::constant(element.sum(), implied))
                }));
            }
        }
    }
}
