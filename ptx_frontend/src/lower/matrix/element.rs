//! The types of a matrix's elements, and how registers hold them.

use crate::ir::numeric::{Float, Minifloat, Rounding};
use crate::ir::{Builder, Type, Value};
use crate::lower::moves::{pack, unpack};
use crate::lower::{Context, PtxType, Refusal, Result};

#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Float(Float),
    Tf32,
    Fp8(Minifloat),
    Integer { bits: u32, is_signed: bool },
    Bit,
}

pub const F16: Element = Element::Float(Float::F16);
pub const F32: Element = Element::Float(Float::F32);
pub const F64: Element = Element::Float(Float::F64);
pub const S32: Element = Element::Integer { bits: 32, is_signed: true };

impl Element {
    pub fn take(cx: &mut Context) -> Option<Element> {
        cx.take_one(&[
            ("f16", F16),
            ("bf16", Element::Float(Float::BF16)),
            ("f32", F32),
            ("f64", F64),
            ("tf32", Element::Tf32),
            ("e4m3", Element::Fp8(Minifloat::E4M3)),
            ("e5m2", Element::Fp8(Minifloat::E5M2)),
            ("s32", S32),
            ("s8", Element::Integer { bits: 8, is_signed: true }),
            ("u8", Element::Integer { bits: 8, is_signed: false }),
            ("s4", Element::Integer { bits: 4, is_signed: true }),
            ("u4", Element::Integer { bits: 4, is_signed: false }),
            ("b1", Element::Bit),
        ])
    }

    pub fn require(cx: &mut Context) -> Result<Element> {
        Element::take(cx).ok_or_else(|| Refusal::malformed("it needs the type of each matrix"))
    }

    pub fn bits(self) -> usize {
        match self {
            Element::Float(format) => format.ty().bits() as usize,
            Element::Tf32 => 32,
            Element::Fp8(_) => 8,
            Element::Integer { bits, .. } => bits as usize,
            Element::Bit => 1,
        }
    }

    pub fn register(self) -> PtxType {
        if self == F64 { PtxType::B64 } else { PtxType::B32 }
    }

    pub fn per_register(self) -> usize {
        self.register().bits() as usize / self.bits()
    }

    /// How many registers of each lane hold a matrix of this many elements.
    pub fn registers(self, elements: usize) -> usize {
        elements / (32 * self.per_register())
    }

    /// The type in which products of such elements are summed.
    pub fn sum(self) -> Element {
        match self {
            F64 => F64,
            Element::Float(_) | Element::Tf32 | Element::Fp8(_) => F32,
            Element::Integer { .. } | Element::Bit => S32,
        }
    }

    /// The elements in the registers, each as a value of [`Element::sum`]. Bits stay together.
    pub fn decode(self, b: &mut Builder, registers: &[Value]) -> Vec<Value> {
        let mut terms = Vec::new();
        for &register in registers {
            match self {
                Element::Float(format) => {
                    let parts = unpack(b, register, format.ty());
                    terms.extend(parts.into_iter().map(|part| format.widen(b, part)));
                }
                Element::Tf32 => terms.push(b.and(register, 0xffff_e000u32)),
                Element::Fp8(format) => terms.extend([0, 8, 16, 24].map(|shift| {
                    let code = b.shr_u(register, shift);
                    let code = b.and(code, 0xff);
                    format.widen(b, code)
                })),
                Element::Integer { bits, is_signed } => {
                    terms.extend((1..=32 / bits).map(|place| {
                        let top = b.shl(register, 32 - place * bits);
                        if is_signed { b.shr_s(top, 32 - bits) } else { b.shr_u(top, 32 - bits) }
                    }))
                }
                Element::Bit => terms.push(register),
            }
        }
        terms
    }

    /// Puts sums into the registers of an accumulator of this type. Only one of doubles can hold a
    /// negative zero.
    pub fn encode(self, b: &mut Builder, sums: Vec<Value>) -> Vec<Value> {
        match self {
            F32 => sums.into_iter().map(|sum| b.fadd(sum, 0.0)).collect(),
            F16 => {
                let round = |sum| {
                    let half = Float::F16.round(b, sum, Rounding::Nearest);
                    let is_kept = b.ne(half, Float::F16.sign());
                    b.select(is_kept, half, 0)
                };
                let halves: Vec<_> = sums.into_iter().map(round).collect();
                halves.chunks(2).map(|pair| pack(b, pair, Type::B32)).collect()
            }
            _ => sums,
        }
    }
}
