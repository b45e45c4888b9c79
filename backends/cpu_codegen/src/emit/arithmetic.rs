//! The operations that only compute, on scalars or on vectors.
//!
//! Lanes that are masked off hold anything, so nothing here may trap or give poison.

use anywarp_cpu_abi::Target;
use anywarp_ir::{BinaryOp, Comparison, Compound, Conversion, Flushing, Op, UnaryOp};
use inkwell::values::InstructionOpcode as Opcode;
use inkwell::{FloatPredicate, IntPredicate};

use super::{avx512, dot, half};
use crate::llvm::{Llvm, V};

pub struct Operation<'a, 'c> {
    pub llvm: &'a Llvm<'c>,
    pub op: Op,
    /// The result's width.
    pub bits: u32,
    /// The last argument, if it is one known number.
    pub last_constant: Option<i64>,
    /// The last argument as a scalar, if it is a vector whose lanes agree.
    pub last_scalar: Option<V<'c>>,
}

impl<'c> Operation<'_, 'c> {
    pub fn on(&self, args: &[V<'c>]) -> V<'c> {
        match (self.op, args) {
            (Op::Unary(op), &[a]) => self.unary(op, a),
            (Op::Binary(op), &[a, b]) => self.binary(op, a, b),
            (Op::Fma, _) => self.float_intrinsic("llvm.fma", args),
            (Op::Flushing(op), _) => self.flushing(op, args),
            (Op::Compound(op), _) => self.compound(op, args),
            (Op::Compare(op), &[a, b]) => self.compare(op, a, b),
            (Op::Select, &[condition, a, b]) => self.llvm.select(condition, a, b),
            (Op::Convert(op), &[a]) => self.convert(op, a),
            (op, _) => unreachable!("{op:?} does not compute from {} values", args.len()),
        }
    }

    fn compound(&self, op: Compound, args: &[V<'c>]) -> V<'c> {
        match op {
            Compound::Half(op, format) => {
                half::compute(self.llvm, op, format, args, self.last_constant)
            }
            Compound::DotBytes(x, y) => {
                let factors = [(args[0], x), (args[1], y)];
                dot::Sum::new(args[2], args[0]).with_bytes(self.llvm, factors).total(self.llvm)
            }
            Compound::DotHalfWords(x, y) => dot::of_half_words(self.llvm, [x, y], args),
            _ => avx512::compound(self.llvm, op, args),
        }
    }

    /// The processor's mode does the flushing, so LLVM must not drop a product with one or a sum
    /// with zero. It can see neither through a fence.
    fn flushing(&self, op: Flushing, args: &[V<'c>]) -> V<'c> {
        let llvm = self.llvm;
        let hidden = |index: usize| llvm.apply("llvm.arithmetic.fence", &[self.float(args[index])]);
        let binary = |opcode| llvm.binary(opcode, hidden(0), hidden(1));
        self.result(match op {
            Flushing::Add => binary(Opcode::FAdd),
            Flushing::Sub => binary(Opcode::FSub),
            Flushing::Div => binary(Opcode::FDiv),
            Flushing::Mul => binary(Opcode::FMul),
            Flushing::Fma => {
                llvm.apply("llvm.fma", &[self.float(args[0]), self.float(args[1]), hidden(2)])
            }
        })
    }

    fn float(&self, bits: V<'c>) -> V<'c> {
        self.llvm.cast(Opcode::BitCast, bits, self.llvm.float(self.llvm.bits(bits)))
    }

    fn result(&self, float: V<'c>) -> V<'c> {
        self.llvm.cast(Opcode::BitCast, float, self.llvm.int(self.bits))
    }

    fn float_intrinsic(&self, name: &str, args: &[V<'c>]) -> V<'c> {
        let args: Vec<_> = args.iter().map(|&arg| self.float(arg)).collect();
        self.result(self.llvm.apply(name, &args))
    }

    fn unary(&self, op: UnaryOp, a: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        match op {
            UnaryOp::LeadingZeros => llvm.apply("llvm.ctlz", &[a, llvm.constant(1, 0)]),
            UnaryOp::CountOnes => llvm.apply("llvm.ctpop", &[a]),
            UnaryOp::ReverseBits => llvm.apply("llvm.bitreverse", &[a]),
            UnaryOp::FNeg => self.result(llvm.negate_float(self.float(a))),
            UnaryOp::FAbs => self.float_intrinsic("llvm.fabs", &[a]),
            UnaryOp::FFlush => {
                let exponent = llvm.with_constant(Opcode::And, a, 0x7f80_0000);
                let sign = llvm.with_constant(Opcode::And, a, 0x8000_0000);
                llvm.select(llvm.compare_constant(IntPredicate::EQ, exponent, 0), sign, a)
            }
            UnaryOp::FSqrt => self.float_intrinsic("llvm.sqrt", &[a]),
            UnaryOp::FFloor => self.float_intrinsic("llvm.floor", &[a]),
            UnaryOp::FCeil => self.float_intrinsic("llvm.ceil", &[a]),
            UnaryOp::FTrunc => self.float_intrinsic("llvm.trunc", &[a]),
            UnaryOp::FRoundEven => self.float_intrinsic("llvm.roundeven", &[a]),
        }
    }

    fn binary(&self, op: BinaryOp, a: V<'c>, b: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        let floats = |opcode| self.result(llvm.binary(opcode, self.float(a), self.float(b)));
        match op {
            BinaryOp::Add => llvm.add(a, b),
            BinaryOp::Sub => llvm.binary(Opcode::Sub, a, b),
            BinaryOp::Mul => llvm.binary(Opcode::Mul, a, b),
            BinaryOp::MulHighS => self.multiply_high(a, b, true),
            BinaryOp::MulHighU => self.multiply_high(a, b, false),
            BinaryOp::DivS => self.divide(Opcode::SDiv, a, b),
            BinaryOp::DivU => self.divide(Opcode::UDiv, a, b),
            BinaryOp::RemS => self.divide(Opcode::SRem, a, b),
            BinaryOp::RemU => self.divide(Opcode::URem, a, b),
            BinaryOp::MinS => llvm.apply("llvm.smin", &[a, b]),
            BinaryOp::MinU => llvm.apply("llvm.umin", &[a, b]),
            BinaryOp::MaxS => llvm.apply("llvm.smax", &[a, b]),
            BinaryOp::MaxU => llvm.apply("llvm.umax", &[a, b]),
            BinaryOp::And => llvm.and(a, b),
            BinaryOp::Or => llvm.or(a, b),
            BinaryOp::Xor => llvm.binary(Opcode::Xor, a, b),
            BinaryOp::Shl => self.shift(Opcode::Shl, a, b),
            BinaryOp::ShrS => self.shift(Opcode::AShr, a, b),
            BinaryOp::ShrU => self.shift(Opcode::LShr, a, b),
            BinaryOp::FAdd(_) => floats(Opcode::FAdd),
            BinaryOp::FSub(_) => floats(Opcode::FSub),
            BinaryOp::FMul(_) => floats(Opcode::FMul),
            BinaryOp::FDiv => floats(Opcode::FDiv),
            // Beside a constant, LLVM's own are short.
            BinaryOp::FMin | BinaryOp::FMax
                if llvm.target.contains(Target::AVX512)
                    && a.is_vector_value()
                    && self.last_constant.is_none() =>
            {
                avx512::extreme(llvm, a, b, op == BinaryOp::FMax)
            }
            BinaryOp::FMin => self.float_intrinsic("llvm.minimumnum", &[a, b]),
            BinaryOp::FMax => self.float_intrinsic("llvm.maximumnum", &[a, b]),
        }
    }

    fn shift(&self, opcode: Opcode, a: V<'c>, count: V<'c>) -> V<'c> {
        let (llvm, width) = (self.llvm, i64::from(self.bits));
        if self.last_constant.is_some_and(|count| (0..width).contains(&count)) {
            return llvm.binary(opcode, a, count);
        }
        if opcode == Opcode::AShr {
            let count = llvm.apply("llvm.umin", &[count, llvm.constant_like(count, width - 1)]);
            return llvm.binary(opcode, a, count);
        }
        let within = llvm.compare_constant(IntPredicate::ULT, count, width);
        llvm.select(within, llvm.binary(opcode, a, count), a.get_type().const_zero())
    }

    fn multiply_high(&self, a: V<'c>, b: V<'c>, signed: bool) -> V<'c> {
        let llvm = self.llvm;
        if self.bits == 64 && a.is_vector_value() {
            return self.multiply_high_by_halves(a, b, signed);
        }
        let [a, b] = [a, b].map(|factor| llvm.extend(factor, 2 * self.bits, signed));
        let product = llvm.binary(Opcode::Mul, a, b);
        llvm.truncate(llvm.with_constant(Opcode::LShr, product, self.bits.into()), self.bits)
    }

    /// No vector instruction gives a 128-bit product.
    fn multiply_high_by_halves(&self, a: V<'c>, b: V<'c>, signed: bool) -> V<'c> {
        let llvm = self.llvm;
        let low = |x| llvm.with_constant(Opcode::And, x, 0xffff_ffff);
        let high = |x| llvm.with_constant(Opcode::LShr, x, 32);
        let times = |x, y| llvm.binary(Opcode::Mul, x, y);
        let first = llvm.add(times(high(a), low(b)), high(times(low(a), low(b))));
        let second = llvm.add(times(low(a), high(b)), low(first));
        let unsigned = llvm.add(llvm.add(times(high(a), high(b)), high(first)), high(second));
        if !signed {
            return unsigned;
        }
        let if_negative = |x, y| llvm.and(llvm.with_constant(Opcode::AShr, x, 63), y);
        llvm.binary(Opcode::Sub, unsigned, llvm.add(if_negative(a, b), if_negative(b, a)))
    }

    fn compare(&self, op: Comparison, a: V<'c>, b: V<'c>) -> V<'c> {
        let integers = |predicate| self.llvm.compare(predicate, a, b);
        let floats = |predicate| self.llvm.compare_floats(predicate, self.float(a), self.float(b));
        match op {
            Comparison::Eq => integers(IntPredicate::EQ),
            Comparison::Ne => integers(IntPredicate::NE),
            Comparison::LtS => integers(IntPredicate::SLT),
            Comparison::LeS => integers(IntPredicate::SLE),
            Comparison::LtU => integers(IntPredicate::ULT),
            Comparison::LeU => integers(IntPredicate::ULE),
            Comparison::FEq => floats(FloatPredicate::OEQ),
            Comparison::FLt => floats(FloatPredicate::OLT),
            Comparison::FLe => floats(FloatPredicate::OLE),
            Comparison::FUnordered => floats(FloatPredicate::UNO),
        }
    }

    fn convert(&self, op: Conversion, a: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        let to_float = |opcode, from| self.result(llvm.cast(opcode, from, llvm.float(self.bits)));
        match op {
            Conversion::Truncate => llvm.truncate(a, self.bits),
            Conversion::ZeroExtend => llvm.extend(a, self.bits, false),
            Conversion::SignExtend => llvm.extend(a, self.bits, true),
            Conversion::FloatToFloat if llvm.bits(a) < self.bits => {
                to_float(Opcode::FPExt, self.float(a))
            }
            Conversion::FloatToFloat => to_float(Opcode::FPTrunc, self.float(a)),
            Conversion::SignedToFloat => to_float(Opcode::SIToFP, a),
            Conversion::UnsignedToFloat => to_float(Opcode::UIToFP, a),
            Conversion::FloatToSigned => self.saturate(a, true),
            Conversion::FloatToUnsigned => self.saturate(a, false),
        }
    }

    /// LLVM's own saturating conversions take vectors apart.
    fn saturate(&self, a: V<'c>, signed: bool) -> V<'c> {
        let (llvm, number) = (self.llvm, self.float(a));
        let float = |bound: f64| {
            let bits =
                if llvm.bits(a) == 64 { bound.to_bits() } else { (bound as f32).to_bits().into() };
            self.float(llvm.constant_like(a, bits as i64))
        };
        let holds = |predicate, bound| llvm.compare_floats(predicate, number, float(bound));
        let opcode = if signed { Opcode::FPToSI } else { Opcode::FPToUI };
        let convert = |number| llvm.cast(opcode, number, llvm.int(self.bits));
        let limit = 2f64.powi((self.bits - u32::from(signed)) as i32);
        if self.bits < llvm.bits(a) {
            // The float holds both ends of the range exactly, so it can be clamped first.
            let (least, most) = (float(if signed { -limit } else { 0.0 }), float(limit - 1.0));
            let keep = |predicate, value, bound| {
                llvm.select(llvm.compare_floats(predicate, value, bound), value, bound)
            };
            let clamped = keep(FloatPredicate::OLT, keep(FloatPredicate::OGT, number, least), most);
            return convert(llvm.select(holds(FloatPredicate::ORD, 0.0), clamped, float(0.0)));
        }
        let mut result = convert(number);
        let most = (u64::MAX >> (64 - self.bits + u32::from(signed))) as i64;
        let mut replace = |condition, bits| {
            result = llvm.select(condition, llvm.constant_like(result, bits), result)
        };
        replace(holds(FloatPredicate::OGE, limit), most);
        if signed {
            replace(holds(FloatPredicate::OLT, -limit), !most);
            replace(holds(FloatPredicate::UNO, 0.0), 0);
        } else {
            replace(holds(FloatPredicate::ULE, 0.0), 0);
        }
        result
    }
}
