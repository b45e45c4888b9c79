//! Functions of each element, in graphs. Truth is a number other than zero.

use anywarp_base::{Element, Inside, Recipe, Result, Scalar, Stream, valid};
use anywarp_builder::{Bool, Number};
use anywarp_tensor::{Elementwise, Places, Tensor, gelu};

use crate::layers::activation::Activation;

macro_rules! functions {
    ($($name:ident = $code:literal, $inputs:literal;)*) => {
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Function {
            $($name,)*
        }

        /// With each one's `cudnnPointwiseMode_t`, and its number of inputs.
        const FUNCTIONS: &[(Function, i32, usize)] = &[$((Function::$name, $code, $inputs),)*];
    };
}

functions! {
    Add = 0, 2; Multiply = 1, 2; Min = 2, 2; Max = 3, 2; Sqrt = 4, 1; AddSquare = 5, 2;
    Divide = 6, 2; Subtract = 9, 2; Abs = 10, 1; Ceil = 11, 1; Exp = 13, 1; Floor = 14, 1;
    Log = 15, 1; Negate = 16, 1; InverseSqrt = 17, 1; Identity = 21, 1; Reciprocal = 22, 1;
    Relu = 100, 1; Tanh = 101, 1; Sigmoid = 102, 1; Elu = 103, 1; Swish = 106, 1; Gelu = 107, 1;
    Equal = 300, 2; Unequal = 301, 2; Greater = 302, 2; AtLeast = 303, 2; Less = 304, 2;
    AtMost = 305, 2; And = 400, 2; Or = 401, 2; Not = 402, 1; Index = 501, 1; Select = 601, 3;
}

impl Function {
    /// With its number of inputs.
    pub fn of(code: i32) -> Option<(Function, usize)> {
        FUNCTIONS.iter().find(|it| it.1 == code).map(|&(function, _, inputs)| (function, inputs))
    }

    fn apply(self, [x, y, z]: [Number; 3], [first, second, third]: [Number; 3]) -> Number {
        let truth = |it: Bool| it.to_int().to_number(Element::I32);
        let real = x.to(first.element());
        match self {
            Function::Add => x + y,
            Function::Multiply => x * y,
            Function::Min => x.min(y),
            Function::Max => x.max(y),
            Function::Sqrt => x.sqrt(),
            Function::AddSquare => y.mul_add(y, x),
            Function::Divide => x / y,
            Function::Subtract => x - y,
            Function::Abs => x.abs(),
            Function::Ceil => -(-x).floor(),
            Function::Exp => real.exp(),
            Function::Floor => x.floor(),
            Function::Log => real.ln(),
            Function::Negate => -x,
            Function::InverseSqrt => 1.0 / x.sqrt(),
            Function::Identity | Function::Index => x,
            Function::Reciprocal => 1.0 / real,
            Function::Relu => {
                let below = third.is_zero().select(first, (real - first).mul_add(third, first));
                real.le(first).select(below, real.gt(second).select(second, real))
            }
            Function::Tanh => Activation::Tanh.of(x, first),
            Function::Sigmoid => Activation::Sigmoid.of(x, first),
            Function::Elu => Activation::Elu.of(x, first),
            Function::Swish => Activation::Swish.of(x, first),
            Function::Gelu => gelu(real),
            Function::Equal => truth(x.eq(y)),
            Function::Unequal => truth(!x.eq(y)),
            Function::Greater => truth(x.gt(y)),
            Function::AtLeast => truth(x.ge(y)),
            Function::Less => truth(x.lt(y)),
            Function::AtMost => truth(x.le(y)),
            Function::And => truth(!x.is_zero() & !y.is_zero()),
            Function::Or => truth(!x.is_zero() | !y.is_zero()),
            Function::Not => truth(x.is_zero()),
            Function::Select => z.is_zero().select(y, x),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Pointwise {
    pub function: Function,
    /// Of the first two inputs.
    pub factors: [f64; 2],
    /// ReLU's lower and upper bounds and its slope below, or the one of ELU or swish.
    pub constants: [f64; 3],
    /// That of [`Function::Index`].
    pub axis: i64,
    /// In attention, where a row that is wholly masked gives zeros, and so `-inf - -inf` and `0 /
    /// 0` are their first operands.
    pub spares_masked: bool,
}

impl Pointwise {
    pub(super) fn check(&self, output: &Tensor, inputs: &[Tensor]) -> Result {
        valid(self.function != Function::Index || (0..output.rank() as i64).contains(&self.axis))?;
        let is_alike = |it: &Tensor| it.count() == 1 || it.rank() == output.rank();
        valid(inputs.iter().all(|it| is_alike(it) && it.spreads_over(output)))
    }

    pub(super) fn run(&self, stream: &Stream, output: Tensor, inputs: &[Tensor]) -> Result {
        let mut tensors = [output, Tensor::NONE, Tensor::NONE, Tensor::NONE];
        tensors[1..=inputs.len()].copy_from_slice(inputs);
        if self.function == Function::Index {
            tensors[1] = Tensor::index(self.axis as usize, output.size(self.axis as usize));
        }
        let spared = match self.function {
            Function::Subtract if self.spares_masked => Some(f64::NEG_INFINITY.to_bits()),
            Function::Divide if self.spares_masked => Some(0),
            _ => None,
        };
        let is_scaled = self.factors != [1.0; 2];
        let key = Kernel { function: self.function, inputs: inputs.len(), is_scaled, spared };
        let scalar = |value| Scalar::Value(value, 0.0);
        key.run(stream, (self.factors.map(scalar), self.constants.map(scalar)), tensors)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Kernel {
    function: Function,
    inputs: usize,
    is_scaled: bool,
    /// The first operand is the result if it is this, as bits.
    spared: Option<u64>,
}

impl Elementwise<4> for Kernel {
    const NAME: &str = "pointwise";
    type Arguments = ([Scalar; 2], [Scalar; 3]);

    fn build(self, (factors, constants): Inside<Self::Arguments>, places: Places<4>) {
        let real =
            if places.elements.contains(&Element::F64) { Element::F64 } else { Element::F32 };
        let (factors, constants) =
            (factors.map(|it| it.get(real)), constants.map(|it| it.get(real)));
        places.each(|[output, inputs @ ..]| {
            let numbers = std::array::from_fn(|index| match self.function {
                _ if index >= self.inputs => Number::zero(real),
                Function::Index => inputs[0].address().to_number(Element::I32),
                _ if self.is_scaled && index < factors.len() => {
                    inputs[index].load() * factors[index]
                }
                _ => inputs[index].load(),
            });
            let (x, result) = (numbers[0], self.function.apply(numbers, constants));
            output
                .store(self.spared.map_or(result, |it| x.eq(f64::from_bits(it)).select(x, result)));
        });
    }
}

/// Other types differ from singles only in their loads and stores.
pub fn kernels(element: Element) -> Vec<Recipe> {
    let some = if element == element.sum() { FUNCTIONS } else { &FUNCTIONS[..1] };
    some.iter()
        .map(|&(function, _, inputs)| {
            Kernel { function, inputs, is_scaled: true, spared: None }.recipe([element; 4])
        })
        .collect()
}
