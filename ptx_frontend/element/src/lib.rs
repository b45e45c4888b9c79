//! The types of numbers that the libraries compute with, in generated kernels and in host code.

#![forbid(unsafe_code)]

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    F16,
    Bf16,
    F32,
    F64,
    /// A pair of `f32`, the real part first.
    C32,
    C64,
    I8,
    I32,
}

impl Element {
    #[inline]
    pub const fn bytes(self) -> usize {
        match self {
            Element::I8 => 1,
            Element::F16 | Element::Bf16 => 2,
            Element::F32 | Element::I32 => 4,
            Element::F64 | Element::C32 => 8,
            Element::C64 => 16,
        }
    }

    /// The type in which products of such factors are summed.
    #[inline]
    pub const fn sum(self) -> Element {
        match self {
            Element::F16 | Element::Bf16 => Element::F32,
            Element::I8 => Element::I32,
            other => other,
        }
    }

    #[inline]
    pub const fn is_complex(self) -> bool {
        matches!(self, Element::C32 | Element::C64)
    }

    #[inline]
    pub const fn is_integer(self) -> bool {
        matches!(self, Element::I8 | Element::I32)
    }

    /// The type of each of its parts.
    #[inline]
    pub const fn real(self) -> Element {
        match self {
            Element::C32 => Element::F32,
            Element::C64 => Element::F64,
            other => other,
        }
    }
}

/// In lower case, as in the names of kernels.
impl std::fmt::Display for Element {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
