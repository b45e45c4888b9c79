//! Operations that only compute. The IR defines a result for every input, so each case that
//! SPIR-V leaves open gets a guard.

use anywarp_ir::{self as ir, BinaryOp, Comparison, Conversion, Type, UnaryOp, Value};
use rspirv::spirv::{Capability, Op, OpenclStd100Op as Cl, Word};

use super::writer::{BOOL, Routine, Ty, Writer};
use super::{Emitter, Held};
use crate::FastPaths;

impl Emitter<'_> {
    pub(super) fn unary(&mut self, op: UnaryOp, a: Value) -> Held {
        let ty = self.ty(a);
        let sign = 1 << (ty.bits() - 1);
        match op {
            UnaryOp::LeadingZeros => self.int_call(Cl::clz, &[a]),
            UnaryOp::CountOnes => self.int_call(Cl::popcount, &[a]),
            UnaryOp::ReverseBits => {
                self.w.require(Capability::BitInstructions);
                self.int_op(Op::BitReverse, &[a])
            }
            // The float forms cost nothing beside other arithmetic, but need not keep a NaN's bits.
            UnaryOp::FNeg => {
                let (int, float) = (self.with_literal(Op::BitwiseXor, a, sign), self.float(a));
                Held::Both { int, float: self.w.value(Op::FNegate, Ty::Float(ty), &[float]) }
            }
            UnaryOp::FAbs => {
                let (int, float) = (self.with_literal(Op::BitwiseAnd, a, !sign), self.float(a));
                Held::Both { int, float: self.w.call(Cl::fabs, Ty::Float(ty), &[float]) }
            }
            UnaryOp::FFlush => {
                let exponent = self.with_literal(Op::BitwiseAnd, a, 0x7f80_0000);
                let is_small = self.test(Op::IEqual, ty, exponent, 0);
                let (zero, same) = (self.with_literal(Op::BitwiseAnd, a, sign), self.int(a));
                Held::Int(self.w.select(Ty::Int(ty), is_small, zero, same))
            }
            UnaryOp::FSqrt => self.float_call(Cl::sqrt, &[a]),
            UnaryOp::FFloor => self.float_call(Cl::floor, &[a]),
            UnaryOp::FCeil => self.float_call(Cl::ceil, &[a]),
            UnaryOp::FTrunc => self.float_call(Cl::trunc, &[a]),
            UnaryOp::FRoundEven => self.float_call(Cl::rint, &[a]),
        }
    }

    pub(super) fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Held {
        let (both, is_flag) = (&[a, b], self.ty(a) == Type::B1);
        match op {
            BinaryOp::And if is_flag => self.int_op(Op::LogicalAnd, both),
            BinaryOp::Or if is_flag => self.int_op(Op::LogicalOr, both),
            BinaryOp::Xor if is_flag => self.int_op(Op::LogicalNotEqual, both),
            BinaryOp::And => self.int_op(Op::BitwiseAnd, both),
            BinaryOp::Or => self.int_op(Op::BitwiseOr, both),
            BinaryOp::Xor => self.int_op(Op::BitwiseXor, both),
            BinaryOp::Add => self.int_op(Op::IAdd, both),
            BinaryOp::Sub => self.int_op(Op::ISub, both),
            BinaryOp::Mul => self.int_op(Op::IMul, both),
            BinaryOp::MulHighS => self.int_call(Cl::s_mul_hi, both),
            BinaryOp::MulHighU => self.int_call(Cl::u_mul_hi, both),
            BinaryOp::DivS => self.divide(Op::SDiv, a, b),
            BinaryOp::DivU => self.divide(Op::UDiv, a, b),
            BinaryOp::RemS => self.divide(Op::SRem, a, b),
            BinaryOp::RemU => self.divide(Op::UMod, a, b),
            BinaryOp::MinS => self.int_call(Cl::s_min, both),
            BinaryOp::MinU => self.int_call(Cl::u_min, both),
            BinaryOp::MaxS => self.int_call(Cl::s_max, both),
            BinaryOp::MaxU => self.int_call(Cl::u_max, both),
            BinaryOp::Shl if let Some(scaled) = self.scale_index(a, b) => scaled,
            BinaryOp::Shl => self.shift(Op::ShiftLeftLogical, a, b),
            BinaryOp::ShrS => self.shift(Op::ShiftRightArithmetic, a, b),
            BinaryOp::ShrU => self.shift(Op::ShiftRightLogical, a, b),
            BinaryOp::FAdd(_) => self.float_op(Op::FAdd, both),
            BinaryOp::FSub(_) => self.float_op(Op::FSub, both),
            BinaryOp::FMul(_) => self.float_op(Op::FMul, both),
            BinaryOp::FDiv => self.float_op(Op::FDiv, both),
            BinaryOp::FMin => self.extreme(Cl::fmin, Op::BitwiseOr, a, b),
            BinaryOp::FMax => self.extreme(Cl::fmax, Op::BitwiseAnd, a, b),
        }
    }

    pub(super) fn fma(&mut self, args: &[Value]) -> Held {
        self.float_call(Cl::fma, args)
    }

    pub(super) fn compare(&mut self, op: Comparison, a: Value, b: Value) -> Held {
        let (op, of_floats) = match op {
            Comparison::Eq => (Op::IEqual, false),
            Comparison::Ne => (Op::INotEqual, false),
            Comparison::LtS => (Op::SLessThan, false),
            Comparison::LeS => (Op::SLessThanEqual, false),
            Comparison::LtU => (Op::ULessThan, false),
            Comparison::LeU => (Op::ULessThanEqual, false),
            Comparison::FEq => (Op::FOrdEqual, true),
            Comparison::FLt => (Op::FOrdLessThan, true),
            Comparison::FLe => (Op::FOrdLessThanEqual, true),
            Comparison::FUnordered => (Op::Unordered, true),
        };
        let operands = [a, b].map(|value| match self.ty(value) {
            Type::B1 => self.widen_flag(value, Type::B32, u64::MAX),
            _ if of_floats => self.float(value),
            _ => self.int(value),
        });
        Held::Int(self.w.value(op, BOOL, &operands))
    }

    pub(super) fn select(&mut self, condition: Value, if_set: Value, if_clear: Value) -> Held {
        let args = [condition, if_set, if_clear].map(|value| self.int(value));
        Held::Int(self.w.value(Op::Select, Ty::Int(self.ty(if_set)), &args))
    }

    pub(super) fn convert(&mut self, op: Conversion, a: Value, to: Type) -> Held {
        let from = self.ty(a);
        let mut from_int = |op, ty| {
            let int = self.int(a);
            self.w.value(op, ty, &[int])
        };
        match op {
            Conversion::Truncate if to == Type::B1 => {
                let low = self.with_literal(Op::BitwiseAnd, a, 1);
                Held::Int(self.test(Op::INotEqual, from, low, 0))
            }
            Conversion::ZeroExtend if from == Type::B1 => Held::Int(self.widen_flag(a, to, 1)),
            Conversion::SignExtend if from == Type::B1 => Held::Int(self.widen_flag(a, to, !0)),
            Conversion::Truncate | Conversion::ZeroExtend => {
                Held::Int(from_int(Op::UConvert, Ty::Int(to)))
            }
            Conversion::SignExtend => Held::Int(from_int(Op::SConvert, Ty::Int(to))),
            Conversion::SignedToFloat => Held::Float(from_int(Op::ConvertSToF, Ty::Float(to))),
            Conversion::UnsignedToFloat => Held::Float(from_int(Op::ConvertUToF, Ty::Float(to))),
            Conversion::FloatToFloat => {
                let float = self.float(a);
                Held::Float(self.w.value(Op::FConvert, Ty::Float(to), &[float]))
            }
            Conversion::FloatToSigned => self.saturate(a, to, true),
            Conversion::FloatToUnsigned => self.saturate(a, to, false),
        }
    }

    fn divide(&mut self, op: Op, a: Value, b: Value) -> Held {
        let (ty, is_signed) = (self.ty(a), matches!(op, Op::SDiv | Op::SRem));
        if matches!(self.held(b), Held::Constant(bits) if bits != 0 && bits != ty.mask()) {
            return self.int_op(op, &[a, b]);
        }
        let (int, dividend, divisor) = (Ty::Int(ty), self.int(a), self.int(b));
        let by_zero = self.test(Op::IEqual, ty, divisor, 0);
        let mut is_undefined = by_zero;
        if is_signed {
            // Dividing the least number by one gives what dividing it by minus one should.
            let is_least = self.test(Op::IEqual, ty, dividend, 1 << (ty.bits() - 1));
            let negates = self.test(Op::IEqual, ty, divisor, u64::MAX);
            let overflows = self.w.value(Op::LogicalAnd, BOOL, &[is_least, negates]);
            is_undefined = self.w.value(Op::LogicalOr, BOOL, &[by_zero, overflows]);
        }
        let [one, ones] = [1, u64::MAX].map(|bits| self.w.constant(int, bits));
        let divisor = self.w.select(int, is_undefined, one, divisor);
        let result = self.w.value(op, int, &[dividend, divisor]);
        Held::Int(self.w.select(int, by_zero, ones, result))
    }

    fn shift(&mut self, op: Op, a: Value, count: Value) -> Held {
        let ty = self.ty(a);
        let (int, width) = (Ty::Int(ty), u64::from(ty.bits()));
        if matches!(self.held(count), Held::Constant(bits) if bits < width) {
            return self.int_op(op, &[a, count]);
        }
        let (value, whole_count) = (self.int(a), self.int(count));
        if op == Op::ShiftRightArithmetic {
            let most = self.w.constant(int, width - 1);
            let count = self.w.call(Cl::u_min, int, &[whole_count, most]);
            return Held::Int(self.w.value(op, int, &[value, count]));
        }
        let count = self.with_literal(Op::BitwiseAnd, count, width - 1);
        let (shifted, zero) = (self.w.value(op, int, &[value, count]), self.w.constant(int, 0));
        let in_range = self.test(Op::ULessThan, ty, whole_count, width);
        Held::Int(self.w.select(int, in_range, shifted, zero))
    }

    /// Where 64 bits are emulated, a widened word is shifted in five steps, and two will do.
    fn scale_index(&mut self, wide: Value, count: Value) -> Option<Held> {
        let (ir::Op::Convert(conversion), &[index]) = self.definitions.parts(wide)? else {
            return None;
        };
        let down = match conversion {
            Conversion::SignExtend => Op::ShiftRightArithmetic,
            Conversion::ZeroExtend => Op::ShiftRightLogical,
            _ => return None,
        };
        let count = self.definitions.constant(count).filter(|count| (1..32).contains(count))?;
        (self.target.is_narrow && self.ty(index) == Type::B32).then(|| {
            let halves = [(Op::ShiftLeftLogical, count), (down, 32 - count)]
                .map(|(op, count)| self.with_literal(op, index, count));
            let pair = self.w.value(Op::CompositeConstruct, Ty::Vector(Type::B32, 2), &halves);
            Held::Int(self.w.value(Op::Bitcast, Ty::Int(Type::B64), &[pair]))
        })
    }

    /// OpenCL may give either of two zeros. Joining the bits of equal numbers picks the right one.
    fn extreme(&mut self, function: Cl, join: Op, a: Value, b: Value) -> Held {
        let ty = self.ty(a);
        let is_nonzero = |value| matches!(self.held(value), Held::Constant(bits) if bits & (ty.mask() >> 1) != 0);
        if is_nonzero(a) || is_nonzero(b) || ty == Type::B32 && self.takes(FastPaths::EXTREMES) {
            return self.float_call(function, &[a, b]);
        }
        let (floats, ints) = ([a, b].map(|it| self.float(it)), [a, b].map(|it| self.int(it)));
        let either = self.w.call(function, Ty::Float(ty), &floats);
        let either = self.w.value(Op::Bitcast, Ty::Int(ty), &[either]);
        let are_equal = self.w.value(Op::FOrdEqual, BOOL, &floats);
        let joined = self.w.value(join, Ty::Int(ty), &ints);
        Held::Int(self.w.select(Ty::Int(ty), are_equal, joined, either))
    }

    /// Spelled out, as Intel's CPU runtime cannot link a saturating conversion of 32 lanes.
    fn saturate(&mut self, a: Value, to: Type, is_signed: bool) -> Held {
        let (from, int, float) = (self.ty(a), Ty::Int(to), self.float(a));
        let (op, most, least) = match is_signed {
            true => (Op::ConvertFToS, to.mask() >> 1, -(2f64.powi(to.bits() as i32 - 1))),
            false => (Op::ConvertFToU, to.mask(), 0.0),
        };
        let [least, past_most] = [least, most as f64 + 1.0].map(|number| {
            let single = (number as f32).to_bits().into();
            self.w.constant(
                Ty::Float(from),
                if from == Type::B64 { number.to_bits() } else { single },
            )
        });
        let raised = self.w.call(Cl::fmax, Ty::Float(from), &[float, least]);
        let (converted, most) = (self.w.value(op, int, &[raised]), self.w.constant(int, most));
        let is_large = self.w.value(Op::FOrdLessThanEqual, BOOL, &[past_most, float]);
        let clamped = self.w.select(int, is_large, most, converted);
        let (is_nan, zero) = (self.w.value(Op::IsNan, BOOL, &[float]), self.w.constant(int, 0));
        Held::Int(self.w.select(int, is_nan, zero, clamped))
    }

    fn widen_flag(&mut self, flag: Value, to: Type, if_set: u64) -> Word {
        let [if_set, if_clear] = [if_set, 0].map(|bits| self.w.constant(Ty::Int(to), bits));
        let flag = self.int(flag);
        self.w.select(Ty::Int(to), flag, if_set, if_clear)
    }

    fn with_literal(&mut self, op: Op, a: Value, bits: u64) -> Word {
        let ty = Ty::Int(self.ty(a));
        let args = [self.int(a), self.w.constant(ty, bits)];
        self.w.value(op, ty, &args)
    }

    fn test(&mut self, op: Op, ty: Type, int: Word, bits: u64) -> Word {
        let literal = self.w.constant(Ty::Int(ty), bits);
        self.w.value(op, BOOL, &[int, literal])
    }

    fn int_op(&mut self, op: Op, args: &[Value]) -> Held {
        let ints: Vec<Word> = args.iter().map(|&arg| self.int(arg)).collect();
        Held::Int(self.w.value(op, Ty::Int(self.ty(args[0])), &ints))
    }

    fn int_call(&mut self, function: Cl, args: &[Value]) -> Held {
        let ints: Vec<Word> = args.iter().map(|&arg| self.int(arg)).collect();
        Held::Int(self.w.call(function, Ty::Int(self.ty(args[0])), &ints))
    }

    fn float_op(&mut self, op: Op, args: &[Value]) -> Held {
        self.of_floats((op, None), args, |w, ty, floats| w.value(op, ty, floats))
    }

    fn float_call(&mut self, function: Cl, args: &[Value]) -> Held {
        self.of_floats((Op::ExtInst, Some(function)), args, |w, ty, it| w.call(function, ty, it))
    }

    /// An emulated double takes hundreds of instructions, and the compiler is told to inline them
    /// all. Where calls are safe, a function of ours for each operation keeps the kernel short.
    fn of_floats(
        &mut self,
        name: Routine,
        args: &[Value],
        write: impl FnOnce(&mut Writer, Ty, &[Word]) -> Word,
    ) -> Held {
        let floats: Vec<Word> = args.iter().map(|&arg| self.float(arg)).collect();
        let ty = Ty::Float(self.ty(args[0]));
        Held::Float(match self.outlines_doubles && ty == Ty::Float(Type::B64) {
            true => self.w.call_outlined(name, ty, &floats, write),
            false => write(&mut self.w, ty, &floats),
        })
    }
}
