//! The types that PTX instructions and declarations name.

use half::{bf16, f16};

use crate::ir::Type;
use crate::syntax::Constant;

macro_rules! ptx_types {
    ($($variant:ident $name:literal $bits:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum PtxType {
            $($variant,)*
        }

        impl PtxType {
            pub fn from_name(name: &str) -> Option<PtxType> {
                match name {
                    $($name => Some(PtxType::$variant),)*
                    _ => None,
                }
            }

            pub fn bits(self) -> u32 {
                match self {
                    $(PtxType::$variant => $bits,)*
                }
            }
        }
    };
}

ptx_types! {
    Pred "pred" 1,
    B8 "b8" 8, B16 "b16" 16, B32 "b32" 32, B64 "b64" 64, B128 "b128" 128,
    U8 "u8" 8, U16 "u16" 16, U32 "u32" 32, U64 "u64" 64, U16x2 "u16x2" 32, U8x4 "u8x4" 32,
    S8 "s8" 8, S16 "s16" 16, S32 "s32" 32, S64 "s64" 64, S16x2 "s16x2" 32, S8x4 "s8x4" 32,
    F16 "f16" 16, F16x2 "f16x2" 32, Bf16 "bf16" 16, Bf16x2 "bf16x2" 32,
    Tf32 "tf32" 32, F32 "f32" 32, F32x2 "f32x2" 64, F64 "f64" 64,
    E4m3x2 "e4m3x2" 16, E5m2x2 "e5m2x2" 16,
    E2m3x2 "e2m3x2" 16, E3m2x2 "e3m2x2" 16, E2m1x2 "e2m1x2" 8, Ue8m0x2 "ue8m0x2" 16,
}

impl PtxType {
    /// The type of the value that holds it. A `b128` is held in two, low half first.
    pub fn ir(self) -> Type {
        Type::with_bits(self.bits()).unwrap_or(Type::B64)
    }

    /// The type that says nothing but the width.
    pub fn untyped(ty: Type) -> PtxType {
        match ty {
            Type::B1 => PtxType::Pred,
            Type::B8 => PtxType::B8,
            Type::B16 => PtxType::B16,
            Type::B32 => PtxType::B32,
            Type::B64 => PtxType::B64,
        }
    }

    pub fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// Whether it is a signed integer, or several of them.
    pub fn is_signed(self) -> bool {
        use PtxType::*;
        matches!(self, S8 | S16 | S32 | S64 | S16x2 | S8x4)
    }

    /// The bits of a literal that is used as this type.
    pub fn encode(self, constant: Constant) -> u64 {
        let number = match constant {
            Constant::Int(integer) => integer as f64,
            Constant::F32(bits) => f32::from_bits(bits).into(),
            Constant::F64(bits) => f64::from_bits(bits),
        };
        match (constant, self) {
            (_, PtxType::Pred) => (number != 0.0).into(),
            (_, PtxType::F16) => f16::from_f64(number).to_bits().into(),
            (_, PtxType::Bf16) => bf16::from_f64(number).to_bits().into(),
            (Constant::F64(bits), _) if self.bits() == 64 => bits,
            // ptxas does not convert a `0f` literal, even where a double is wanted.
            (Constant::F32(bits), _) => bits.into(),
            (_, PtxType::F64) => number.to_bits(),
            (Constant::F64(_), _) | (_, PtxType::F32) => (number as f32).to_bits().into(),
            (Constant::Int(integer), _) => integer as u64,
        }
    }
}
