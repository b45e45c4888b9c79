//! Truth values, and the integers that count and index.

use std::ops;

use anywarp_ir::{BinaryOp, Comparison, Type, Value};

use crate::current::{emit, type_of};
use crate::held::{Held, parts};

#[derive(Clone, Copy)]
pub struct Bool(pub(crate) Value);

/// A signed integer of 32 or 64 bits, which wraps. An operation is as wide as its wider operand.
#[derive(Clone, Copy)]
pub struct Int(pub(crate) Value);

/// An [`Int`], or a constant, which has 32 bits if it fits.
pub trait IntoInt: Copy {
    fn into_int(self) -> Int;
}

impl IntoInt for Int {
    fn into_int(self) -> Int {
        self
    }
}

macro_rules! constants {
    ($($integer:ty)*) => {$(
        impl IntoInt for $integer {
            fn into_int(self) -> Int {
                let ty = if i32::try_from(self as i64).is_ok() { Type::B32 } else { Type::B64 };
                Int(emit(|b| b.constant(ty, self as u64)))
            }
        }
    )*};
}
constants!(i32 u32 i64 u64 usize);

macro_rules! comparisons {
    ($($name:ident = $comparison:ident($left:literal, $right:literal);)*) => {$(
        pub fn $name(self, other: impl IntoInt) -> Bool {
            let both = self.alike(other);
            Bool(emit(|b| b.compare(Comparison::$comparison, both[$left], both[$right])))
        }
    )*};
}

impl Int {
    pub fn new(value: impl IntoInt) -> Int {
        value.into_int()
    }

    /// In 64 bits.
    pub fn wide(self) -> Int {
        Int(emit(|b| b.resize_s(self.0, Type::B64)))
    }

    /// Its low 32 bits.
    pub fn narrow(self) -> Int {
        Int(emit(|b| b.resize_s(self.0, Type::B32)))
    }

    comparisons! {
        eq = Eq(0, 1); ne = Ne(0, 1); lt = LtS(0, 1); le = LeS(0, 1); gt = LtS(1, 0); ge = LeS(1, 0);
    }

    /// Whether it is at least 0 and below `end`, which is not negative.
    pub fn is_within(self, end: impl IntoInt) -> Bool {
        let [index, end] = self.alike(end);
        Bool(emit(|b| b.lt_u(index, end)))
    }

    pub fn min(self, other: impl IntoInt) -> Int {
        self.binary(BinaryOp::MinS, other)
    }

    pub fn max(self, other: impl IntoInt) -> Int {
        self.binary(BinaryOp::MaxS, other)
    }

    /// The quotient and the remainder, where neither operand is negative. It is quicker than `/`.
    pub fn split(self, divisor: impl IntoInt) -> (Int, Int) {
        let quotient = self.binary(BinaryOp::DivU, divisor);
        (quotient, self - quotient * divisor)
    }

    /// The quotient rounded up, where neither operand is negative.
    pub fn div_ceil(self, divisor: impl IntoInt) -> Int {
        (self + divisor - 1).split(divisor).0
    }

    fn alike(self, other: impl IntoInt) -> [Value; 2] {
        let other = other.into_int();
        [self.widened_for(other).0, other.widened_for(self).0]
    }

    fn binary(self, op: BinaryOp, other: impl IntoInt) -> Int {
        let [left, right] = self.alike(other);
        Int(emit(|b| b.binary(op, left, right)))
    }
}

macro_rules! operators {
    ($($operator:ident $method:ident = $op:ident;)*) => {$(
        impl<T: IntoInt> ops::$operator<T> for Int {
            type Output = Int;

            fn $method(self, other: T) -> Int {
                self.binary(BinaryOp::$op, other)
            }
        }
    )*};
}

operators! {
    Add add = Add; Sub sub = Sub; Mul mul = Mul; Div div = DivS; Rem rem = RemS;
    BitAnd bitand = And; BitOr bitor = Or; BitXor bitxor = Xor; Shl shl = Shl; Shr shr = ShrS;
}

impl ops::Neg for Int {
    type Output = Int;

    fn neg(self) -> Int {
        Int(emit(|b| b.neg(self.0)))
    }
}

impl Held for Int {
    fn map_parts(self, replace: &mut dyn FnMut(Value) -> Value) -> Int {
        Int(replace(self.0))
    }

    fn widened_for(self, other: Int) -> Int {
        if type_of(other.0) == Type::B64 { self.wide() } else { self }
    }
}

impl Bool {
    /// Picks one of two values that are both computed.
    pub fn select<T: Held>(self, if_set: T, if_clear: T) -> T {
        let mut others = parts(if_clear.widened_for(if_set)).into_iter();
        if_set.widened_for(if_clear).map_parts(&mut |part| {
            emit(|b| b.select(self.0, part, others.next().expect("both have one type")))
        })
    }

    /// 1 or 0.
    pub fn to_int(self) -> Int {
        Int(emit(|b| b.resize_u(self.0, Type::B32)))
    }
}

impl From<bool> for Bool {
    fn from(value: bool) -> Bool {
        Bool(emit(|b| b.constant(Type::B1, value.into())))
    }
}

macro_rules! logic {
    ($($operator:ident $method:ident = $op:ident;)*) => {$(
        impl<T: Into<Bool>> ops::$operator<T> for Bool {
            type Output = Bool;

            fn $method(self, other: T) -> Bool {
                let other = other.into();
                Bool(emit(|b| b.binary(BinaryOp::$op, self.0, other.0)))
            }
        }
    )*};
}

logic!(BitAnd bitand = And; BitOr bitor = Or; BitXor bitxor = Xor;);

impl ops::Not for Bool {
    type Output = Bool;

    fn not(self) -> Bool {
        self ^ true
    }
}

impl Held for Bool {
    fn map_parts(self, replace: &mut dyn FnMut(Value) -> Value) -> Bool {
        Bool(replace(self.0))
    }

    fn widened_for(self, _: Bool) -> Bool {
        self
    }
}
