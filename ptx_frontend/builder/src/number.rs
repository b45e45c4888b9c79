//! Arithmetic on real and complex numbers.

use std::ops;

use anywarp_ir::{BinaryOp, Comparison, Fusing, UnaryOp, Value};

use crate::current::emit;
use crate::{Bool, Element, Held};

/// A number of any [`Element`]. An operation is done in the narrowest type that holds both
/// operands, and at least in the [sum](Element::sum) of each. Only [`Number::mul_add`] fuses.
#[derive(Clone, Copy)]
pub struct Number {
    pub(crate) element: Element,
    pub(crate) real: Value,
    pub(crate) imaginary: Option<Value>,
}

/// A [`Number`], or a real constant, which takes its precision from the other operand.
pub trait IntoNumber: Copy {
    fn beside(self, other: Element) -> Number;
}

impl IntoNumber for Number {
    fn beside(self, _: Element) -> Number {
        self
    }
}

impl IntoNumber for f64 {
    fn beside(self, other: Element) -> Number {
        Number::constant(other.real().sum(), self)
    }
}

/// The type that holds both.
fn common(a: Element, b: Element) -> Element {
    use Element::*;
    let is_double = [a.real(), b.real()].contains(&F64);
    match (a.is_complex() || b.is_complex(), is_double) {
        _ if a.is_integer() && b.is_integer() => I32,
        (false, false) => F32,
        (false, true) => F64,
        (true, false) => C32,
        (true, true) => C64,
    }
}

macro_rules! comparisons {
    ($($name:ident = $float:ident or $integer:ident($left:literal, $right:literal);)*) => {$(
        /// Of real numbers. It is false for a NaN.
        pub fn $name(self, other: impl IntoNumber) -> Bool {
            let both = self.alike(other);
            both[$left].compare(Comparison::$float, Comparison::$integer, both[$right])
        }
    )*};
}

impl Number {
    pub(crate) fn of(element: Element, real: Value) -> Number {
        Number { element, real, imaginary: None }
    }

    pub fn zero(element: Element) -> Number {
        Number::constant(element, 0.0)
    }

    pub fn complex(real: Number, imaginary: Number) -> Number {
        let [real, imaginary] = real.alike(imaginary);
        let element = common(real.element, Element::C32);
        let [real, imaginary] = [real, imaginary].map(|part| part.to(element.real()).real);
        Number { element, real, imaginary: Some(imaginary) }
    }

    pub fn element(self) -> Element {
        self.element
    }

    pub fn re(self) -> Number {
        Number::of(self.element.real(), self.real)
    }

    /// Zero for a real number.
    pub fn im(self) -> Number {
        let part = self.element.real();
        self.imaginary.map_or_else(|| Number::zero(part), |value| Number::of(part, value))
    }

    pub fn conj(self) -> Number {
        if self.is_complex() { Number::complex(self.re(), -self.im()) } else { self }
    }

    pub fn conj_if(self, condition: Bool) -> Number {
        if self.is_complex() { condition.select(self.conj(), self) } else { self }
    }

    /// `self * factor + addend`, in which no product is rounded.
    pub fn mul_add(self, factor: impl IntoNumber, addend: impl IntoNumber) -> Number {
        let (factor, addend) = (factor.beside(self.element), addend.beside(self.element));
        match (self.is_complex(), factor.is_complex()) {
            (true, true) => Number::complex(
                (-self.im()).mul_add(factor.im(), self.re().mul_add(factor.re(), addend.re())),
                self.im().mul_add(factor.re(), self.re().mul_add(factor.im(), addend.im())),
            ),
            (false, true) => factor.mul_add(self, addend),
            (true, false) => Number::complex(
                self.re().mul_add(factor, addend.re()),
                self.im().mul_add(factor, addend.im()),
            ),
            _ if addend.is_complex() => {
                Number::complex(self.mul_add(factor, addend.re()), addend.im())
            }
            _ => match common(common(self.element, factor.element), addend.element) {
                Element::I32 => self * factor + addend,
                element => {
                    let [x, y, z] = [self, factor, addend].map(|it| it.to(element).real);
                    Number::of(element, emit(|b| b.fma(x, y, z)))
                }
            },
        }
    }

    /// The absolute value of a real number. Of a complex one it is BLAS's: `|re| + |im|`.
    pub fn abs(self) -> Number {
        match self.element {
            _ if self.is_complex() => self.re().abs() + self.im().abs(),
            Element::I8 | Element::I32 => self.max(-self),
            _ => self.unary(UnaryOp::FAbs),
        }
    }

    /// `re² + im²`
    pub fn norm_squared(self) -> Number {
        let square = self.re() * self.re();
        if self.is_complex() { self.im().mul_add(self.im(), square) } else { square }
    }

    /// Of real numbers. A number wins over a NaN.
    pub fn min(self, other: impl IntoNumber) -> Number {
        self.binary(BinaryOp::FMin, BinaryOp::MinS, other)
    }

    /// Of real numbers. A number wins over a NaN.
    pub fn max(self, other: impl IntoNumber) -> Number {
        self.binary(BinaryOp::FMax, BinaryOp::MaxS, other)
    }

    pub fn eq(self, other: impl IntoNumber) -> Bool {
        let [x, y] = self.alike(other);
        match x.is_complex() {
            true => x.re().eq(y.re()) & x.im().eq(y.im()),
            false => x.compare(Comparison::FEq, Comparison::Eq, y),
        }
    }

    pub fn is_zero(self) -> Bool {
        self.eq(0.0)
    }

    pub fn is_nan(self) -> Bool {
        !self.eq(self)
    }

    comparisons! {
        lt = FLt or LtS(0, 1); le = FLe or LeS(0, 1); gt = FLt or LtS(1, 0); ge = FLe or LeS(1, 0);
    }

    pub(crate) fn is_complex(self) -> bool {
        self.element.is_complex()
    }

    /// The register of a real number.
    pub(crate) fn only_part(self) -> Value {
        assert!(!self.is_complex(), "the operation takes a real number");
        self.real
    }

    pub(crate) fn unary(self, op: UnaryOp) -> Number {
        let x = self.to(common(self.element, Element::F32));
        Number::of(x.element, emit(|b| b.unary(op, x.only_part())))
    }

    fn alike(self, other: impl IntoNumber) -> [Number; 2] {
        let other = other.beside(self.element);
        [self, other].map(|it| it.to(common(self.element, other.element)))
    }

    fn binary(self, float: BinaryOp, integer: BinaryOp, other: impl IntoNumber) -> Number {
        let [x, y] = self.alike(other);
        let op = if x.element.is_integer() { integer } else { float };
        Number::of(x.element, emit(|b| b.binary(op, x.only_part(), y.only_part())))
    }

    fn compare(self, float: Comparison, integer: Comparison, other: Number) -> Bool {
        let op = if self.element.is_integer() { integer } else { float };
        Bool(emit(|b| b.compare(op, self.only_part(), other.only_part())))
    }

    fn plus(self, other: Number) -> Number {
        match self.is_complex() || other.is_complex() {
            true => Number::complex(self.re() + other.re(), self.im() + other.im()),
            false => self.binary(BinaryOp::FAdd(Fusing::Never), BinaryOp::Add, other),
        }
    }

    fn minus(self, other: Number) -> Number {
        match self.is_complex() || other.is_complex() {
            true => Number::complex(self.re() - other.re(), self.im() - other.im()),
            false => self.binary(BinaryOp::FSub(Fusing::Never), BinaryOp::Sub, other),
        }
    }

    fn times(self, other: Number) -> Number {
        match (self.is_complex(), other.is_complex()) {
            (true, true) => Number::complex(
                (-self.im()).mul_add(other.im(), self.re() * other.re()),
                self.im().mul_add(other.re(), self.re() * other.im()),
            ),
            (true, false) => Number::complex(self.re() * other, self.im() * other),
            (false, true) => other * self,
            (false, false) => self.binary(BinaryOp::FMul(Fusing::Never), BinaryOp::Mul, other),
        }
    }

    fn over(self, divisor: Number) -> Number {
        if divisor.is_complex() {
            // Scaled, so that the squares neither overflow nor vanish.
            let size = divisor.re().abs().max(divisor.im().abs());
            let scaled = divisor / size;
            return self / size * scaled.conj() / scaled.norm_squared();
        }
        match self.is_complex() {
            true => Number::complex(self.re() / divisor, self.im() / divisor),
            false => self.binary(BinaryOp::FDiv, BinaryOp::DivS, divisor),
        }
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident = $inner:ident;)*) => {$(
        impl<T: IntoNumber> ops::$operator<T> for Number {
            type Output = Number;

            fn $method(self, other: T) -> Number {
                self.$inner(other.beside(self.element))
            }
        }

        impl ops::$operator<Number> for f64 {
            type Output = Number;

            fn $method(self, other: Number) -> Number {
                self.beside(other.element).$inner(other)
            }
        }
    )*};
}

operators!(Add add = plus; Sub sub = minus; Mul mul = times; Div div = over;);

impl ops::Neg for Number {
    type Output = Number;

    fn neg(self) -> Number {
        match self.element {
            Element::C32 | Element::C64 => Number::complex(-self.re(), -self.im()),
            Element::I8 | Element::I32 => 0.0 - self,
            _ => self.unary(UnaryOp::FNeg),
        }
    }
}

impl Held for Number {
    fn map_parts(self, replace: &mut dyn FnMut(Value) -> Value) -> Number {
        Number { real: replace(self.real), imaginary: self.imaginary.map(replace), ..self }
    }

    fn widened_for(self, other: Number) -> Number {
        match self.element == other.element {
            true => self,
            false => self.to(common(self.element, other.element)),
        }
    }
}
