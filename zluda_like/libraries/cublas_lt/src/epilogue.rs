//! What follows a product, and its kernels.

use anywarp_base::{Element, Inside, Recipe, Scalar};
use anywarp_builder::{Int, Number, Pointer};
use anywarp_tensor::{Elementwise, Join, Places, Reduction, gelu, gelu_slope, relu};

use crate::float8::Float8;
use crate::types::Type;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Activation {
    None,
    Relu,
    Gelu,
    /// The product is multiplied by the slope, which the auxiliary matrix gives.
    ReluSlope,
    GeluSlope,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Bias {
    None,
    Added,
    /// It is written: its gradient.
    SumOfD,
    SumOfA,
    SumOfB,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Epilogue {
    pub activation: Activation,
    pub bias: Bias,
    /// For ReLU a bit for each element, and for GELU its argument.
    pub has_aux: bool,
}

impl Epilogue {
    pub const NONE: Epilogue =
        Epilogue { activation: Activation::None, bias: Bias::None, has_aux: false };
    /// All the bits of a `cublasLtEpilogue_t`.
    pub const ALL_BITS: u32 = 1023;

    pub fn of(code: u32) -> Option<Epilogue> {
        let (activation, bias) = match code {
            0 | 1 => (Activation::None, Bias::None),
            4 => (Activation::None, Bias::Added),
            2 | 130 => (Activation::Relu, Bias::None),
            6 | 134 => (Activation::Relu, Bias::Added),
            32 | 160 => (Activation::Gelu, Bias::None),
            36 | 164 => (Activation::Gelu, Bias::Added),
            136 => (Activation::ReluSlope, Bias::None),
            152 => (Activation::ReluSlope, Bias::SumOfD),
            192 => (Activation::GeluSlope, Bias::None),
            208 => (Activation::GeluSlope, Bias::SumOfD),
            256 => (Activation::None, Bias::SumOfA),
            512 => (Activation::None, Bias::SumOfB),
            _ => return None,
        };
        Some(Epilogue { activation, bias, has_aux: code & 128 != 0 })
    }
}

/// Makes D from the bare product.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Finish {
    pub activation: Activation,
    pub output: Type,
    pub scale: Element,
    /// Whether the product is replaced, for later kernels, by D before its rounding and any ReLU.
    pub keeps: bool,
    /// Which of the tensors from C on exist.
    pub has: [bool; 9],
}

impl Elementwise<12> for Finish {
    const NAME: &str = "epilogue";
    type Arguments = [Scalar; 2];

    fn build(self, scalars: Inside<[Scalar; 2]>, places: Places<12>) {
        let ([alpha, beta], zero) =
            (scalars.map(|it| it.get(self.scale)), Number::zero(self.scale.sum()));
        places.each(|[d, product, row, optional @ ..]| {
            let present: [_; 9] =
                std::array::from_fn(|index| self.has[index].then_some(optional[index]));
            let [c, bias, aux, alphas, a_scale, b_scale, betas, c_scale, d_scale] = present;
            let times = |value, factors: &[Option<Pointer>]| {
                factors.iter().flatten().fold(value, |it: Number, by| it * by.load())
            };

            let mut x = alpha
                .is_zero()
                .select(zero, product.load() * times(alpha, &[alphas, a_scale, b_scale]));
            if let Some(c) = c {
                let beta = times(beta, &[betas, c_scale]);
                x = c.load_if(!beta.is_zero()).mul_add(beta, x);
            }
            let x = bias.map_or(x, |bias| x + bias.load());
            let y = match (self.activation, aux) {
                (Activation::Relu, _) => relu(x),
                (Activation::Gelu, _) => {
                    aux.inspect(|aux| aux.store(x));
                    gelu(x)
                }
                (Activation::ReluSlope, Some(mask)) => {
                    let (byte, bit) = row.address().split(8);
                    ((mask.at(byte).load().bits() >> bit.narrow()) & 1).eq(1).select(x, zero)
                }
                (Activation::GeluSlope, Some(aux)) => x * gelu_slope(aux.load().to(x.element())),
                _ => x,
            };
            if self.keeps {
                product.store(if self.activation == Activation::Relu { x } else { y });
            }
            self.output.store(d, times(y, &[d_scale]));
        });
    }
}

/// Sets a bit for each element that ReLU has let through.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Mask;

impl Elementwise<3> for Mask {
    const NAME: &str = "relu_mask";
    /// The rows.
    type Arguments = u64;

    fn build(self, rows: Int, places: Places<3>) {
        places.each(|[mask, eight, byte]| {
            let bit = |bit: u32| {
                let exists = (byte.address() * 8 + bit).lt(rows);
                (exists & !eight.at(bit).load_if(exists).lt(0.0)).to_int() << bit
            };
            let bits = (1..8).fold(bit(0), |bits, index| bits | bit(index));
            mask.store(Number::from_bits(Element::I8, bits));
        });
    }
}

/// The greatest size.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Peak {
    pub after_relu: bool,
}

impl Reduction<1> for Peak {
    const NAME: &str = "peak";

    fn join(self) -> Join {
        Join::Max
    }

    fn term(self, [x]: [Pointer; 1]) -> Number {
        if self.after_relu { relu(x.load()) } else { x.load().abs() }
    }
}

pub fn kernels() -> Vec<Recipe> {
    use {Activation::*, Element::*};
    let mut all = Vec::from(Peak { after_relu: true }.recipes([F32], F32));
    all.extend([F32, F64].map(|it| Mask.recipe([I8, it, I8])));
    let outputs =
        [F16, Bf16, F32, F64, I8].map(Type::Plain).into_iter().chain([Type::Byte(Float8::E4M3)]);
    for output in outputs {
        let scale = if output == Type::Plain(F64) { F64 } else { F32 };
        all.extend([Relu, Gelu, ReluSlope, GeluSlope].map(|activation| {
            let mut elements = [scale; 12];
            (elements[0], elements[5]) =
                (output.stored(), if activation == ReluSlope { I8 } else { scale });
            Finish { activation, output, scale, keeps: true, has: [true; 9] }.recipe(elements)
        }));
    }
    all
}
