//! What AVX-512 has instructions for, and LLVM no portable way to ask for.

use anywarp_ir::{Compound, Rounding};
use inkwell::FloatPredicate;
use inkwell::values::InstructionOpcode as Opcode;

use crate::llvm::{Llvm, V};

/// The rounding operand that keeps the mode as it is.
const CURRENT_ROUNDING: i64 = 4;

/// Takes and gives the bits of floats, in scalars or in vectors.
pub fn compound<'c>(llvm: &Llvm<'c>, op: Compound, args: &[V<'c>]) -> V<'c> {
    by_register(llvm, args, |args| match op {
        Compound::Fma(mode) => fma(llvm, args, mode),
        Compound::Exp2 => exp2(llvm, args[0]),
        Compound::Exp2Flushing => {
            let x = args[0];
            let is_kept = llvm.compare_floats(FloatPredicate::UGE, x, number(llvm, x, -126.0));
            llvm.select(is_kept, exp2(llvm, x), number(llvm, x, 0.0))
        }
        Compound::ReciprocalRoot => reciprocal_root(llvm, args[0]),
        op => unreachable!("{op:?} is not one of AVX-512's own"),
    })
}

/// The lesser or greater float, where a number wins over a NaN and -0 is below +0.
pub fn extreme<'c>(llvm: &Llvm<'c>, a: V<'c>, b: V<'c>, greater: bool) -> V<'c> {
    const SIGN_OF_THE_WINNER: i64 = 4;
    let name = if llvm.bits(a) == 32 { "range.ps" } else { "range.pd" };
    let choice = llvm.constant(32, SIGN_OF_THE_WINNER | i64::from(greater));
    let range = |a, b| unmasked(llvm, name, &[a, b, choice]);
    // A signalling NaN would win, so a first step makes it quiet.
    by_register(llvm, &[a, b], |args| range(range(args[0], args[0]), range(args[1], args[1])))
}

/// On one register of floats.
pub fn fma<'c>(llvm: &Llvm<'c>, args: &[V<'c>], mode: Rounding) -> V<'c> {
    let mode = match mode {
        Rounding::Nearest => 8,
        Rounding::Down => 9,
        Rounding::Up => 10,
        Rounding::Zero => 11,
    };
    call(llvm, "vfmadd.ps.512", &[args[0], args[1], args[2], llvm.constant(32, mode)])
}

fn exp2<'c>(llvm: &Llvm<'c>, x: V<'c>) -> V<'c> {
    const ABOVE_THE_FLOOR: i64 = 9;
    let fraction = unmasked(llvm, "reduce.ps", &[x, llvm.constant(32, ABOVE_THE_FLOOR)]);
    let mantissa = (Compound::EXP2_FIT.iter().rev().map(|&factor| number(llvm, x, factor)))
        .reduce(|sum, factor| llvm.apply("llvm.fma", &[sum, fraction, factor]))
        .expect("a polynomial");
    unmasked(llvm, "scalef.ps", &[mantissa, x])
}

/// One step of Newton's method doubles the estimate's 14 bits.
fn reciprocal_root<'c>(llvm: &Llvm<'c>, x: V<'c>) -> V<'c> {
    let estimate = call(llvm, "rsqrt14.ps.512", &[x, x, llvm.constant(16, -1)]);
    let root = llvm.negate_float(llvm.binary(Opcode::FMul, x, estimate));
    let error = llvm.apply("llvm.fma", &[root, estimate, number(llvm, x, 1.0)]);
    let half = llvm.binary(Opcode::FMul, estimate, number(llvm, x, 0.5));
    // At zero and infinity the estimate is exact, and its error no number. Any positive one keeps it.
    let one = number(llvm, x, 1.0);
    let error = llvm.select(llvm.compare_floats(FloatPredicate::OLT, error, one), error, one);
    llvm.apply("llvm.fma", &[half, error, estimate])
}

fn number<'c>(llvm: &Llvm<'c>, model: V<'c>, value: f64) -> V<'c> {
    let scalar = llvm.context.f32_type().const_float(value).into();
    llvm.splat(scalar, llvm.length(model).expect("a register"))
}

fn call<'c>(llvm: &Llvm<'c>, name: &str, args: &[V<'c>]) -> V<'c> {
    llvm.x86(&format!("avx512.{name}"), args)
}

/// Calls one of the intrinsics that end in a fallback, a mask and a rounding.
fn unmasked<'c>(llvm: &Llvm<'c>, name: &str, args: &[V<'c>]) -> V<'c> {
    let every_lane = llvm.constant(llvm.length(args[0]).expect("a register") as u32, -1);
    let rest = [args[0], every_lane, llvm.constant(32, CURRENT_ROUNDING)];
    call(llvm, &format!("mask.{name}.512"), &[args, &rest].concat())
}

/// Cuts the arguments into whole registers of floats, and joins the results.
fn by_register<'c>(llvm: &Llvm<'c>, args: &[V<'c>], compute: impl Fn(&[V<'c>]) -> V<'c>) -> V<'c> {
    let as_floats = |&arg: &V<'c>| llvm.cast(Opcode::BitCast, arg, llvm.float(llvm.bits(arg)));
    llvm.by_register(args, |args| compute(&args.iter().map(as_floats).collect::<Vec<_>>()))
}
