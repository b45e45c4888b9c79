//! The builder's arithmetic, against the host's.

use anywarp_base::Element::{self, *};
use anywarp_base::{Generated, Inside};
use anywarp_builder::{Number, block_reduce, thread_index};
use bytemuck::Pod;
use num_complex::Complex64;

use crate::support::{Buffer, encode, handle};

const THREADS: u32 = 96;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Function {
    Exp,
    Tanh,
    Convert,
    /// `(2 + i x) / x`
    Quotient,
    /// Of the whole block.
    Sum,
}

/// A function, from one type to another.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Apply(Function, Element, Element);

impl Generated for Apply {
    type Arguments = [u64; 2];

    fn name(&self) -> String {
        "apply".into()
    }

    fn block(&self) -> [u32; 3] {
        [THREADS, 1, 1]
    }

    fn build(&self, [to, from]: Inside<Self::Arguments>) {
        let x = from.pointer(self.1).at(thread_index()).load();
        to.pointer(self.2).at(thread_index()).store(match self.0 {
            Function::Exp => x.exp(),
            Function::Tanh => x.tanh(),
            Function::Convert => x,
            Function::Quotient => Number::complex(2.0 - x.im(), x.re()) / x,
            Function::Sum => block_reduce(x, |x, y| x + y),
        });
    }
}

fn apply<T: Pod>(kernel: Apply, inputs: &[impl Into<Complex64> + Copy]) -> Vec<T> {
    let handle = handle();
    let mut inputs = Vec::from_iter(inputs.iter().map(|&it| it.into()));
    let count = inputs.len();
    inputs.resize(THREADS as usize, 0.0.into());
    let [from, to] = [kernel.1, kernel.2].map(|it| Buffer::of(&encode(it, &inputs)));
    handle.stream().launch(&kernel, [1; 3], &[to.address, from.address]).unwrap();
    to.read()[..count].to_vec()
}

pub fn arithmetic() {
    let edges = [f64::NAN, f64::INFINITY, -f64::INFINITY, -0.0, 1e-20, 88.5, -100.0, 709.5, -740.0];
    let spread = (0..80).map(|it| (-1.13f64).powi(it) / 500.0);
    let inputs = Vec::from_iter(spread.chain(edges).map(|it| f64::from(it as f32)));
    for (function, exact, places) in
        [(Function::Exp, f64::exp as fn(_) -> _, 2), (Function::Tanh, f64::tanh, 4)]
    {
        let singles = apply::<f32>(Apply(function, F32, F32), &inputs);
        let doubles = apply::<f64>(Apply(function, F64, F64), &inputs);
        for ((&x, single), double) in inputs.iter().zip(singles).zip(doubles) {
            let y = exact(x);
            let is_near = single.to_bits().abs_diff((y as f32).to_bits()) <= places
                && double.to_bits().abs_diff(y.to_bits()) <= places.into();
            let are_nan = single.is_nan() && double.is_nan();
            assert!(if y.is_nan() { are_nan } else { is_near }, "{x}: {single}, {double} for {y}");
        }
    }

    let inputs = [0.5, 1.5, -2.5, 126.7, 300.0, -1e20];
    assert_eq!(apply::<i8>(Apply(Function::Convert, F32, I8), &inputs), [0, 2, -2, 127, 127, -128]);
    // Rounding to single first would make a tie of it.
    let above_a_tie = 1.0 + 2f64.powi(-8) + 2f64.powi(-40);
    assert_eq!(apply::<u16>(Apply(Function::Convert, F64, Bf16), &[above_a_tie]), [0x3f81]);

    let huge = 2f64.powi(100);
    let inputs = [Complex64::new(1.0, 1.0), Complex64::new(huge, -huge), Complex64::new(0.0, 0.5)];
    let quotients = apply::<[f32; 2]>(Apply(Function::Quotient, C32, C32), &inputs);
    assert_eq!(quotients, [[1.0, 0.0], [0.0, 1.0], [0.0, -3.0]]);

    let inputs = Vec::from_iter((0..THREADS).map(|it| Complex64::new(it.into(), 1.0)));
    let sums = apply::<[f64; 2]>(Apply(Function::Sum, C64, C64), &inputs);
    assert_eq!(sums, [[4560.0, 96.0]; THREADS as usize]);
}
