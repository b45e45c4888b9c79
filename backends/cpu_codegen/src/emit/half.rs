//! Arithmetic on 16-bit floats. A pair is never taken apart by lane: a register of pairs is one of
//! twice as many halves.

use std::cell::RefCell;

use anywarp_cpu_abi::Target;
use anywarp_ir::numeric::Float;
use anywarp_ir::{HalfFormat, HalfOp, Rounding};
use inkwell::values::InstructionOpcode as Opcode;
use inkwell::{FloatPredicate, IntPredicate};

use super::avx512;
use crate::llvm::{Llvm, V};

/// Of a pair, and cut short, of a single element.
const SIGNS: i64 = 0x8000_8000;

pub fn compute<'c>(
    llvm: &Llvm<'c>,
    op: HalfOp,
    format: HalfFormat,
    args: &[V<'c>],
    last_constant: Option<i64>,
) -> V<'c> {
    let float = match format {
        HalfFormat::F16 => Float::F16,
        HalfFormat::BF16 => Float::BF16,
        HalfFormat::FlushingF16 => unreachable!("the passes spell out {op:?} that flushes"),
    };
    let halves = Halves { llvm, float };
    let binary = |opcode| halves.in_singles(args, |xy| llvm.binary(opcode, xy[0], xy[1]));
    match op {
        HalfOp::Add(_) => binary(Opcode::FAdd),
        HalfOp::Sub(_) => binary(Opcode::FSub),
        HalfOp::Mul(_) => binary(Opcode::FMul),
        HalfOp::Fma => halves.in_singles(args, |xyz| halves.fma_to_odd(xyz)),
        HalfOp::Neg => llvm.with_constant(Opcode::Xor, args[0], SIGNS),
        HalfOp::Abs => llvm.with_constant(Opcode::And, args[0], !SIGNS),
        HalfOp::Min => halves.on_bits(args, |xy| halves.extreme(xy, ["llvm.smin", "llvm.smax"])),
        HalfOp::Max if let Some(clamped) = halves.clamp_unrounded(args, last_constant) => clamped,
        HalfOp::Max => halves.on_bits(args, |xy| halves.extreme(xy, ["llvm.smax", "llvm.smin"])),
        HalfOp::Rectify => halves.on_bits(args, |x| halves.rectify(x[0])),
        HalfOp::Saturate => halves.on_bits(args, |x| halves.saturate(x[0])),
        HalfOp::Round => halves.round(args),
    }
}

struct Halves<'a, 'c> {
    llvm: &'a Llvm<'c>,
    float: Float,
}

/// What needs no rounding is done on the bits.
impl<'c> Halves<'_, 'c> {
    fn on_bits(&self, args: &[V<'c>], compute: impl Fn(&[V<'c>]) -> V<'c>) -> V<'c> {
        self.llvm.by_register(args, |args| {
            compute(&args.iter().map(|&arg| self.llvm.regroup(arg, 16)).collect::<Vec<_>>())
        })
    }

    fn is_nan(&self, x: V<'c>) -> V<'c> {
        let magnitude = self.llvm.with_constant(Opcode::And, x, self.float.nan() as i64);
        self.llvm.compare_constant(IntPredicate::SGT, magnitude, self.float.infinity() as i64)
    }

    /// Floats are ordered as integers are, except that two negative ones are the other way round.
    fn extreme(&self, xy: &[V<'c>], [usual, reversed]: [&str; 2]) -> V<'c> {
        let (llvm, x, y) = (self.llvm, xy[0], xy[1]);
        let are_negative = llvm.compare_constant(IntPredicate::SLT, llvm.and(x, y), 0);
        let chosen = llvm.select(are_negative, llvm.apply(reversed, xy), llvm.apply(usual, xy));
        llvm.select(self.is_nan(x), y, llvm.select(self.is_nan(y), x, chosen))
    }

    fn rectify(&self, x: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        let clamped = llvm.apply("llvm.smax", &[x, llvm.constant_like(x, 0)]);
        llvm.select(self.is_nan(x), llvm.constant_like(x, self.float.nan() as i64), clamped)
    }

    fn saturate(&self, x: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        let is_positive = llvm.compare_constant(IntPredicate::ULE, x, self.float.infinity() as i64);
        let clamped = llvm.apply("llvm.umin", &[x, llvm.constant_like(x, self.float.one() as i64)]);
        llvm.select(is_positive, clamped, llvm.constant_like(x, 0))
    }
}

/// The rest is done in single precision, where a register of halves takes two.
impl<'c> Halves<'_, 'c> {
    fn in_singles(&self, args: &[V<'c>], compute: impl Fn(&[V<'c>]) -> V<'c>) -> V<'c> {
        let unrounded = RefCell::new(Vec::new());
        let result = self.llvm.by_register(args, |args| {
            let parts = [0, 1].map(|part| {
                compute(&args.iter().map(|&arg| self.widen(arg, part)).collect::<Vec<_>>())
            });
            unrounded.borrow_mut().extend(parts);
            self.narrow(parts)
        });
        self.llvm
            .unrounded
            .borrow_mut()
            .insert((result, self.float == Float::F16), unrounded.into_inner());
        result
    }

    /// A rectifier's `max`, of a result and a constant without a sign, is one instruction before the
    /// rounding, which keeps the order of numbers.
    fn clamp_unrounded(&self, args: &[V<'c>], constant: Option<i64>) -> Option<V<'c>> {
        let llvm = self.llvm;
        let is_plain = |half: u64| half <= self.float.infinity();
        constant
            .map(i64::cast_unsigned)
            .filter(|pair| is_plain(pair & 0xffff) && is_plain(pair >> 16))?;
        let singles = llvm.unrounded.borrow().get(&(args[0], self.float == Float::F16))?.clone();
        let singles = RefCell::new(singles.into_iter());
        Some(self.in_singles(&args[1..], |least| {
            let single = singles.borrow_mut().next().expect("as many parts as before");
            llvm.select(
                llvm.compare_floats(FloatPredicate::OGT, single, least[0]),
                single,
                least[0],
            )
        }))
    }

    /// The first or the second half of the elements for `f16`, and the even or the odd for `bf16`.
    fn widen(&self, register: V<'c>, part: usize) -> V<'c> {
        let llvm = self.llvm;
        if self.float == Float::BF16 {
            let pairs = llvm.regroup(register, 32);
            return self.as_floats(match part {
                0 => llvm.with_constant(Opcode::Shl, pairs, 16),
                _ => llvm.with_constant(Opcode::And, pairs, -1 << 16),
            });
        }
        let count = llvm.register_bits() / 32;
        let halves = llvm.pick(llvm.regroup(register, 16), part * count..(part + 1) * count);
        llvm.cast(Opcode::FPExt, self.as_floats(halves), llvm.float(32))
    }

    /// Undoes [`Halves::widen`]. A NaN must have no payload in its low 16 bits, and none has that
    /// arithmetic makes from widened numbers.
    fn narrow(&self, parts: [V<'c>; 2]) -> V<'c> {
        let llvm = self.llvm;
        if self.float == Float::F16 {
            return llvm.concatenate(&parts.map(|singles| self.to_f16(singles)));
        }
        // AVX512-BF16 would flush subnormals, and testing for them costs as much as this does.
        let [even, odd] = parts.map(|singles| llvm.regroup(singles, 16));
        let count = llvm.length(even).expect("a register");
        let [dropped, kept] = [0, 1].map(|word| {
            let picks = (0..count).map(|index| index % 2 * count + index / 2 * 2 + word);
            llvm.shuffle(even, odd, picks)
        });
        let excess = llvm.or(dropped, llvm.with_constant(Opcode::And, kept, 1));
        let rounds_up = llvm.compare_constant(IntPredicate::UGT, excess, 0x8000);
        llvm.add(kept, llvm.extend(rounds_up, 16, false))
    }

    /// After a plain conversion LLVM would do the arithmetic in a precision that it has to emulate.
    fn to_f16(&self, singles: V<'c>) -> V<'c> {
        let llvm = self.llvm;
        let nearest = llvm.constant(32, 0);
        if !llvm.target.contains(Target::AVX512) {
            return llvm.x86("vcvtps2ph.256", &[singles, nearest]);
        }
        let (fallback, every_lane) = (llvm.constants(16, [0; 16]), llvm.constant(16, -1));
        llvm.x86("avx512.mask.vcvtps2ph.512", &[singles, nearest, fallback, every_lane])
    }

    /// `x * y + z`, or its odd neighbour where single precision cannot hold it. Rounding that gives
    /// what rounding the exact result would.
    fn fma_to_odd(&self, xyz: &[V<'c>]) -> V<'c> {
        let (llvm, z) = (self.llvm, xyz[2]);
        if llvm.target.contains(Target::AVX512) {
            let [below, above] =
                [Rounding::Down, Rounding::Up].map(|mode| avx512::fma(llvm, xyz, mode));
            let last_bit = llvm.with_constant(Opcode::And, llvm.regroup(below, 32), 1);
            return llvm.select(llvm.compare_constant(IntPredicate::EQ, last_bit, 0), above, below);
        }
        let minus = |a, b| llvm.binary(Opcode::FSub, a, b);
        let (sum, zero) = (llvm.apply("llvm.fma", xyz), z.get_type().const_zero());
        let error = if self.float == Float::F16 {
            // Knuth's two-sum, in which the product is exact.
            let as_product = minus(sum, z);
            let lost = llvm.apply("llvm.fma", &[xyz[0], xyz[1], llvm.negate_float(as_product)]);
            llvm.binary(Opcode::FAdd, lost, minus(z, minus(sum, as_product)))
        } else {
            // The only error that matters is a finite product's absorbing all of `z`.
            let added = minus(sum, llvm.binary(Opcode::FMul, xyz[0], xyz[1]));
            llvm.select(llvm.compare_floats(FloatPredicate::OEQ, added, zero), z, zero)
        };
        let is_inexact = llvm.compare_floats(FloatPredicate::ONE, error, zero);
        let [sum, error] = [sum, error].map(|singles| llvm.regroup(singles, 32));
        let step = llvm.with_constant(Opcode::AShr, llvm.binary(Opcode::Xor, sum, error), 31);
        let odd = llvm.with_constant(Opcode::Or, llvm.add(sum, step), 1);
        self.as_floats(llvm.select(is_inexact, odd, sum))
    }

    fn round(&self, args: &[V<'c>]) -> V<'c> {
        let llvm = self.llvm;
        if let (&[single], Float::F16) = (args, self.float) {
            let half = llvm.cast(Opcode::FPTrunc, self.as_floats(single), llvm.float(16));
            return llvm.cast(Opcode::BitCast, half, llvm.int(16));
        }
        let pairs = llvm.by_register(args, |singles| {
            let singles = [singles[0], singles[singles.len() - 1]].map(|x| self.as_floats(x));
            if self.float == Float::F16 {
                return llvm.interleave(&singles.map(|singles| self.to_f16(singles)));
            }
            self.narrow(singles.map(|x| {
                let nan = llvm.constant_like(llvm.regroup(x, 32), (self.float.nan() << 16) as i64);
                llvm.select(llvm.compare_floats(FloatPredicate::UNO, x, x), self.as_floats(nan), x)
            }))
        });
        if args.len() == 1 { llvm.truncate(pairs, 16) } else { pairs }
    }

    fn as_floats(&self, bits: V<'c>) -> V<'c> {
        self.llvm.cast(Opcode::BitCast, bits, self.llvm.float(self.llvm.bits(bits)))
    }
}
