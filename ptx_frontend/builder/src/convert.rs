//! Numbers from constants, from integers, from each other and from bits.

use anywarp_ir::numeric::{self, Float, Rounding};
use anywarp_ir::{Conversion, Type, UnaryOp};

use crate::current::emit;
use crate::{Element, Int, Number};

/// The type of each of a number's registers.
pub fn part_type(element: Element) -> Type {
    Type::with_bits(8 * element.real().bytes() as u32).expect("each part fits a register")
}

fn format(element: Element) -> Float {
    match element {
        Element::F16 => Float::F16,
        Element::Bf16 => Float::BF16,
        Element::F64 => Float::F64,
        _ => Float::F32,
    }
}

impl Number {
    pub fn constant(element: Element, value: f64) -> Number {
        let bits = match element {
            Element::C32 | Element::C64 => {
                return Number::constant(element.real(), value).to(element);
            }
            _ if value.to_bits() == 0 => 0,
            Element::F16 | Element::Bf16 => {
                return Number::constant(Element::F32, value).to(element);
            }
            Element::F32 => (value as f32).to_bits().into(),
            Element::F64 => value.to_bits(),
            Element::I8 | Element::I32 => value as i64 as u64,
        };
        Number::of(element, emit(|b| b.constant(part_type(element), bits)))
    }

    /// Rounds to nearest even. An integer saturates, and a real number is the real part.
    pub fn to(self, element: Element) -> Number {
        if element == self.element {
            return self;
        }
        if element.is_complex() {
            let [real, imaginary] = [self.re(), self.im()].map(|part| part.to(element.real()).real);
            return Number { element, real, imaginary: Some(imaginary) };
        }
        let (from, value) = (self.element.real(), self.real);
        let converted = match (from, element) {
            (Element::I8 | Element::I32, Element::I32) => emit(|b| b.resize_s(value, Type::B32)),
            (_, Element::I8) => {
                let clamped = self.to(Element::I32).max(-128.0).min(127.0);
                emit(|b| b.resize_s(clamped.real, Type::B8))
            }
            (_, Element::I32) => {
                let whole = self.re().unary(UnaryOp::FRoundEven);
                emit(|b| b.convert(Conversion::FloatToSigned, whole.real, Type::B32))
            }
            (Element::I8 | Element::I32, _) => return self.to_int().to_number(element),
            _ => emit(|b| {
                let wide = format(from).widen(b, value);
                format(element).round(b, wide, Rounding::Nearest)
            }),
        };
        Number::of(element, converted)
    }

    /// As [`Number::to`] makes an `I32`.
    pub fn to_int(self) -> Int {
        Int(self.to(Element::I32).real)
    }

    /// The bits of a real number, with zeros above them.
    pub fn bits(self) -> Int {
        Int(emit(|b| b.resize_u(self.only_part(), part_type(self.element).max(Type::B32))))
    }

    /// The real number that the low bits stand for.
    pub fn from_bits(element: Element, bits: Int) -> Number {
        assert!(!element.is_complex(), "a complex number has two parts");
        Number::of(element, emit(|b| b.resize_u(bits.0, part_type(element))))
    }

    /// Joins real numbers into 32 bits, the first lowest.
    pub fn pack(numbers: &[Number]) -> Int {
        let parts = Vec::from_iter(numbers.iter().map(|number| number.only_part()));
        Int(emit(|b| numeric::pack(b, &parts, Type::B32)))
    }

    /// The real numbers that fill an integer, the lowest first.
    pub fn unpack(element: Element, bits: Int) -> Vec<Number> {
        let parts = emit(|b| numeric::unpack(b, bits.0, part_type(element)));
        parts.into_iter().map(|part| Number::of(element, part)).collect()
    }
}

impl Int {
    pub fn to_number(self, element: Element) -> Number {
        let number = match element.real().sum() {
            Element::I32 => Number::of(Element::I32, self.narrow().0),
            float => Number::of(
                float,
                emit(|b| b.convert(Conversion::SignedToFloat, self.0, part_type(float))),
            ),
        };
        number.to(element)
    }
}
