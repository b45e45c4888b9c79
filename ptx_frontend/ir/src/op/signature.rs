//! The types of an instruction, and the words in which a declaration says which it accepts.

use super::{Access, AtomicOp, BinaryOp, Comparison, Conversion, Flushing, Order, Space, UnaryOp};
use crate::Type::{self, B1, B16, B32, B64};
use crate::{Function, Inst, Variable};

pub struct Signature<'f> {
    pub function: &'f Function,
    pub args: Vec<Type>,
    pub results: Vec<Type>,
    /// Of the first argument.
    pub first: Type,
    /// Of the first result.
    pub ty: Type,
}

impl<'f> Signature<'f> {
    pub fn of(function: &'f Function, inst: &Inst) -> Signature<'f> {
        let (args, results) = (function.types_of(&inst.args), function.types_of(&inst.results));
        let [first, ty] = [&args, &results].map(|types| types.first().copied().unwrap_or(B1));
        Signature { function, args, results, first, ty }
    }

    pub fn is(&self, args: &[Type], results: &[Type]) -> bool {
        self.args == args && self.results == results
    }

    pub fn holds(&self, variable: Variable, ty: Type) -> bool {
        self.function.variables.get(variable) == Some(&ty)
    }

    pub fn loads(&self, access: Access) -> bool {
        self.args == [access.space.address_type()] && is_vector(&self.results)
    }

    pub fn stores(&self, access: Access) -> bool {
        let writable = access.space != Space::Param
            && !matches!(access.order, Order::Invariant | Order::Settled);
        let addressed = self.first == access.space.address_type();
        writable && addressed && is_vector(&self.args[1..]) && self.results.is_empty()
    }

    pub fn updates(&self, op: AtomicOp, access: Access) -> bool {
        let (address, ty) = (access.space.address_type(), self.ty);
        match op {
            AtomicOp::CompareSwap128 => self.is(&[address, B64, B64, B64, B64], &[B64, B64]),
            AtomicOp::CompareSwap => self.is(&[address, ty, ty], &[ty]) && is_word(ty),
            _ => self.is(&[address, ty], &[ty]) && is_word(ty),
        }
    }
}

pub fn is_word(ty: Type) -> bool {
    matches!(ty, B32 | B64)
}

fn is_vector(elements: &[Type]) -> bool {
    !elements.is_empty() && elements.iter().all(|&ty| ty != B1 && ty == elements[0])
}

impl UnaryOp {
    pub(super) fn takes(self, ty: Type) -> bool {
        use UnaryOp::*;
        match self {
            LeadingZeros | CountOnes | ReverseBits => ty != B1,
            FNeg | FAbs | FSqrt | FFloor | FCeil | FTrunc | FRoundEven => is_word(ty),
            FFlush => ty == B32,
        }
    }
}

impl BinaryOp {
    pub(super) fn takes(self, ty: Type) -> bool {
        use BinaryOp::*;
        match self {
            And | Or | Xor => true,
            Add | Sub | Mul | MulHighS | MulHighU | DivS | DivU | RemS | RemU => ty != B1,
            MinS | MinU | MaxS | MaxU | Shl | ShrS | ShrU => ty != B1,
            FAdd(_) | FSub(_) | FMul(_) | FDiv | FMin | FMax => is_word(ty),
        }
    }
}

impl Comparison {
    pub(super) fn takes(self, ty: Type) -> bool {
        use Comparison::*;
        match self {
            Eq | Ne => true,
            LtS | LeS | LtU | LeU => ty != B1,
            FEq | FLt | FLe | FUnordered => is_word(ty),
        }
    }
}

impl Conversion {
    pub(super) fn converts(self, from: Type, to: Type) -> bool {
        use Conversion::*;
        match self {
            Truncate => from > to,
            ZeroExtend | SignExtend => from < to,
            FloatToFloat => matches!((from, to), (B32, B16 | B64) | (B16 | B64, B32)),
            SignedToFloat | UnsignedToFloat | FloatToSigned | FloatToUnsigned => {
                is_word(from) && is_word(to)
            }
        }
    }
}

impl Flushing {
    pub(super) fn operands(self) -> &'static [Type] {
        match self {
            Flushing::Add | Flushing::Sub | Flushing::Div | Flushing::Mul => &[B32; 2],
            Flushing::Fma => &[B32; 3],
        }
    }
}
