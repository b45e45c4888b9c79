//! Types of elements, and which of them go together in a product.

use anywarp_base::{Element, Error, Result, unsupported, valid};
use anywarp_builder::{Number, Pointer};
use anywarp_cublas::DataType;
use anywarp_product::Singles;

use crate::float8::Float8;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Type {
    Plain(Element),
    Byte(Float8),
}

impl Type {
    pub fn of(code: i32) -> Result<Type> {
        match code {
            28 => Ok(Type::Byte(Float8::E4M3)),
            29 => Ok(Type::Byte(Float8::E5M2)),
            6 | 7 | 15 => unsupported("complex matrices of 8 or 16 bits in cuBLASLt"),
            31..=33 => unsupported("floats of 4 or 6 bits in cuBLASLt"),
            _ => DataType(code).element().map(Type::Plain),
        }
    }

    /// What its memory is to a kernel.
    pub fn stored(self) -> Element {
        match self {
            Type::Plain(element) => element,
            Type::Byte(_) => Element::I8,
        }
    }

    /// A type that holds all its values, and that products take.
    pub fn widened(self) -> Element {
        match self {
            Type::Plain(element) => element,
            Type::Byte(_) => Element::F16,
        }
    }

    pub fn load(self, place: Pointer) -> Number {
        match self {
            Type::Plain(_) => place.load(),
            Type::Byte(format) => format.decode(place.load()),
        }
    }

    pub fn store(self, place: Pointer, value: Number) {
        match self {
            Type::Plain(_) => place.store(value),
            Type::Byte(format) => place.store(format.encode(value)),
        }
    }
}

/// Those of one product.
#[derive(Clone, Copy)]
pub struct Types {
    pub a: Type,
    pub b: Type,
    pub c: Type,
    pub d: Type,
    pub scale: Element,
    pub singles: Singles,
}

impl Types {
    /// From the codes of the compute type and the scale type, and those of A, B, C and D.
    pub fn new(compute: i32, scale: i32, [a, b, c, d]: [i32; 4]) -> Result<Types> {
        use {Element::*, Float8::*, Type::*};
        let (precision, singles) = match compute {
            64 | 65 => (F16, Singles::Exact),
            68 | 69 | 78 => (F32, Singles::Exact),
            74 | 75 | 77 => (F32, Singles::Tf32),
            70 | 71 | 79 => (F64, Singles::Exact),
            72 | 73 => (I32, Singles::Exact),
            _ => return Err(Error::NotSupported),
        };
        let (a, d) = (Type::of(a)?, Type::of(d)?);
        let wanted_scale = match (precision, a, d) {
            (F32, Plain(F16 | Bf16 | I8), Plain(F32)) | (F32 | I32, Plain(I8), Plain(I8)) => F32,
            (F32, Byte(_), Plain(F16 | Bf16 | F32) | Byte(_)) => F32,
            (I32, Plain(I8), Plain(I32)) => I32,
            (F32, Plain(F16 | Bf16), _) if a == d => F32,
            (F16 | F32 | F64, Plain(element), _) if a == d && element.real() == precision => {
                element
            }
            _ => return Err(Error::NotSupported),
        };
        let [b, c, scale] =
            [b, c, scale].map(|code| Type::of(code).map_err(|_| Error::InvalidValue));
        let (b, c) = (b?, c?);
        valid(scale? == Plain(wanted_scale))?;
        valid(a == b || matches!((a, b), (Byte(_), Byte(_))))?;
        let is_supported = match d {
            Byte(format) => matches!(c, Plain(F16 | Bf16)) && (format == E4M3 || a != b),
            Plain(_) => valid(c == d).map(|()| d != Plain(I8) || precision == I32)?,
        };
        if !is_supported || (a, b) == (Byte(E5M2), Byte(E5M2)) {
            return Err(Error::NotSupported);
        }
        Ok(Types { a, b, c, d, scale: wanted_scale, singles })
    }

    pub fn has_float8(&self) -> bool {
        matches!(self.a, Type::Byte(_))
    }
}
