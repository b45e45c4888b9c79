//! Activation functions and their gradients.

use anywarp_base::{Element, Inside, Recipe, Scalar};
use anywarp_builder::Number;
use anywarp_tensor::{Blend, Elementwise, Places, relu, sigmoid};

/// In the order of `cudnnActivationMode_t`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Activation {
    Sigmoid,
    Relu,
    Tanh,
    /// Up to the coefficient.
    ClippedRelu,
    Elu,
    Identity,
    Swish,
}

impl Activation {
    pub const ALL: [Activation; 7] = {
        use Activation::*;
        [Sigmoid, Relu, Tanh, ClippedRelu, Elu, Identity, Swish]
    };

    pub fn of(self, x: Number, coefficient: Number) -> Number {
        let x = x.to(coefficient.element());
        match self {
            Activation::Sigmoid => sigmoid(x),
            Activation::Relu => relu(x),
            Activation::Tanh => x.tanh(),
            Activation::ClippedRelu => x.gt(coefficient).select(coefficient, relu(x)),
            Activation::Elu => x.gt(0.0).select(x, (x.exp() - 1.0) * coefficient),
            Activation::Identity => x,
            Activation::Swish => x * sigmoid(x * coefficient),
        }
    }

    /// At `x`, where the function gave `y`.
    pub fn slope(self, x: Number, y: Number, coefficient: Number) -> Number {
        let [zero, one] = [0.0, 1.0].map(|it| Number::constant(coefficient.element(), it));
        match self {
            Activation::Sigmoid => y * (1.0 - y),
            Activation::Relu => x.gt(0.0).select(one, zero),
            Activation::Tanh => 1.0 - y * y,
            Activation::ClippedRelu => (x.gt(0.0) & x.le(coefficient)).select(one, zero),
            Activation::Elu => x.ge(0.0).select(one, y + coefficient),
            Activation::Identity => one,
            Activation::Swish => {
                let gate = sigmoid(x * coefficient);
                gate * (x * coefficient * (1.0 - gate) + 1.0)
            }
        }
    }
}

/// Of `y` and `x`.
impl Elementwise<2> for Activation {
    const NAME: &str = "activation";
    /// The coefficient, `alpha` and `beta`.
    type Arguments = (Scalar, [Scalar; 2]);

    fn build(self, (coefficient, scalars): Inside<Self::Arguments>, places: Places<2>) {
        let (coefficient, blend) =
            (coefficient.get(places.elements[0]), Blend::new(scalars, places.elements[0]));
        places.each(|[y, x]| blend.store(y, self.of(x.load(), coefficient)));
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Gradient(pub Activation);

impl Elementwise<4> for Gradient {
    const NAME: &str = "activation_gradient";
    type Arguments = (Scalar, [Scalar; 2]);

    fn build(self, (coefficient, scalars): Inside<Self::Arguments>, places: Places<4>) {
        let (coefficient, blend) =
            (coefficient.get(places.elements[0]), Blend::new(scalars, places.elements[0]));
        places.each(|[dx, dy, x, y]| {
            blend.store(dx, dy.load() * self.0.slope(x.load(), y.load(), coefficient))
        });
    }
}

pub fn kernels(element: Element) -> Vec<Recipe> {
    Activation::ALL
        .iter()
        .flat_map(|&it| [it.recipe([element; 2]), Gradient(it).recipe([element; 4])])
        .collect()
}
