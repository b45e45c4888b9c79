//! The meaning of the operations that only compute, for the interpreter and for folding.
//!
//! Values are held in a `u64`, with zeros above their type's width.

use half::{bf16, f16};

use super::{
    BinaryOp, Comparison, Compound, Conversion, Flushing, HalfFormat, HalfOp, Op, Type, UnaryOp,
};

/// Computes `op`, given the type of its first argument and of its result. `None` means that the
/// result depends on more than the arguments.
pub fn evaluate(op: Op, from: Type, to: Type, args: &[u64]) -> Option<u64> {
    let bits = match (op, args) {
        (Op::Const(bits), []) => bits,
        (Op::Unary(op), &[a]) => unary(op, to, a),
        (Op::Binary(op), &[a, b]) => binary(op, to, a, b),
        (Op::Fma, &[a, b, c]) if to == Type::B32 => {
            single(a).mul_add(single(b), single(c)).to_bits().into()
        }
        (Op::Fma, &[a, b, c]) => float(to, a).mul_add(float(to, b), float(to, c)).to_bits(),
        (Op::Flushing(op), args) => flushing(op, args),
        (Op::Compare(op), &[a, b]) => compare(op, from, a, b).into(),
        (Op::Select, &[condition, a, b]) => [b, a][condition as usize],
        (Op::Convert(op), &[a]) => convert(op, from, to, a),
        // Programs write their 16-bit constants as singles.
        (Op::Compound(Compound::Half(HalfOp::Round, format)), _) => {
            let round: fn(f32) -> u16 = match format {
                HalfFormat::F16 => |number| f16::from_f32(number).to_bits(),
                HalfFormat::BF16 => {
                    |number| if number.is_nan() { 0x7fff } else { bf16::from_f32(number).to_bits() }
                }
                HalfFormat::FlushingF16 => return None,
            };
            args.iter().rfold(0, |high, &low| high << 16 | u64::from(round(single(low))))
        }
        (Op::ToGeneric(space), &[offset]) => space.window()? | offset,
        _ => return None,
    };
    Some(bits & to.mask())
}

fn single(bits: u64) -> f32 {
    f32::from_bits(bits as u32)
}

fn flushing(op: Flushing, args: &[u64]) -> u64 {
    let operand = |index: usize| single(unary(UnaryOp::FFlush, Type::B32, args[index]));
    let (a, b) = (operand(0), operand(1));
    let (result, twice) = match op {
        Flushing::Add => (a + b, 2.0 * (a + b)),
        Flushing::Sub => (a - b, 2.0 * (a - b)),
        Flushing::Div => (a / b, (a + a) / b),
        Flushing::Mul => (a * b, (a + a) * b),
        Flushing::Fma => (a.mul_add(b, operand(2)), (a + a).mul_add(b, 2.0 * operand(2))),
    };
    let is_tiny = twice.abs() < 2.0 * f32::MIN_POSITIVE;
    (if is_tiny { 0f32.copysign(result) } else { result }).to_bits().into()
}

// Single precision is computed in double: with 53 bits, rounding twice changes no sum, product,
// quotient or root.
fn float(ty: Type, bits: u64) -> f64 {
    match ty {
        Type::B64 => f64::from_bits(bits),
        Type::B32 => single(bits).into(),
        Type::B16 | Type::B8 | Type::B1 => f16::from_bits(bits as u16).into(),
    }
}

fn round_to(ty: Type, number: f64) -> u64 {
    match ty {
        Type::B64 => number.to_bits(),
        Type::B32 => (number as f32).to_bits().into(),
        Type::B16 | Type::B8 | Type::B1 => f16::from_f32(number as f32).to_bits().into(),
    }
}

fn unary(op: UnaryOp, ty: Type, a: u64) -> u64 {
    let unused = 64 - ty.bits();
    let sign = 1 << (ty.bits() - 1);
    match op {
        UnaryOp::LeadingZeros => (a.leading_zeros() - unused).into(),
        UnaryOp::CountOnes => a.count_ones().into(),
        UnaryOp::ReverseBits => a.reverse_bits() >> unused,
        UnaryOp::FNeg => a ^ sign,
        UnaryOp::FAbs => a & !sign,
        UnaryOp::FFlush if single(a).is_subnormal() => a & sign,
        UnaryOp::FFlush => a,
        UnaryOp::FSqrt => round_to(ty, float(ty, a).sqrt()),
        UnaryOp::FFloor => round_to(ty, float(ty, a).floor()),
        UnaryOp::FCeil => round_to(ty, float(ty, a).ceil()),
        UnaryOp::FTrunc => round_to(ty, float(ty, a).trunc()),
        UnaryOp::FRoundEven => round_to(ty, float(ty, a).round_ties_even()),
    }
}

fn binary(op: BinaryOp, ty: Type, a: u64, b: u64) -> u64 {
    let (signed_a, signed_b) = (ty.signed(a), ty.signed(b));
    let (x, y) = (float(ty, a), float(ty, b));
    let width = u64::from(ty.bits());
    match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Sub => a.wrapping_sub(b),
        BinaryOp::Mul => a.wrapping_mul(b),
        BinaryOp::MulHighS => ((i128::from(signed_a) * i128::from(signed_b)) >> width) as u64,
        BinaryOp::MulHighU => ((u128::from(a) * u128::from(b)) >> width) as u64,
        BinaryOp::DivS | BinaryOp::DivU | BinaryOp::RemS | BinaryOp::RemU if b == 0 => u64::MAX,
        BinaryOp::DivS => signed_a.wrapping_div(signed_b) as u64,
        BinaryOp::DivU => a / b,
        BinaryOp::RemS => signed_a.wrapping_rem(signed_b) as u64,
        BinaryOp::RemU => a % b,
        BinaryOp::MinS => signed_a.min(signed_b) as u64,
        BinaryOp::MinU => a.min(b),
        BinaryOp::MaxS => signed_a.max(signed_b) as u64,
        BinaryOp::MaxU => a.max(b),
        BinaryOp::And => a & b,
        BinaryOp::Or => a | b,
        BinaryOp::Xor => a ^ b,
        BinaryOp::Shl | BinaryOp::ShrU if b >= width => 0,
        BinaryOp::Shl => a << b,
        BinaryOp::ShrU => a >> b,
        BinaryOp::ShrS => (signed_a >> b.min(63)) as u64,
        BinaryOp::FAdd(_) => round_to(ty, x + y),
        BinaryOp::FSub(_) => round_to(ty, x - y),
        BinaryOp::FMul(_) => round_to(ty, x * y),
        BinaryOp::FDiv => round_to(ty, x / y),
        BinaryOp::FMin | BinaryOp::FMax if x.is_nan() => b,
        BinaryOp::FMin | BinaryOp::FMax if y.is_nan() => a,
        BinaryOp::FMin => [b, a][usize::from(x.total_cmp(&y).is_le())],
        BinaryOp::FMax => [b, a][usize::from(x.total_cmp(&y).is_ge())],
    }
}

fn compare(op: Comparison, ty: Type, a: u64, b: u64) -> bool {
    let (x, y) = (float(ty, a), float(ty, b));
    match op {
        Comparison::Eq => a == b,
        Comparison::Ne => a != b,
        Comparison::LtS => ty.signed(a) < ty.signed(b),
        Comparison::LeS => ty.signed(a) <= ty.signed(b),
        Comparison::LtU => a < b,
        Comparison::LeU => a <= b,
        Comparison::FEq => x == y,
        Comparison::FLt => x < y,
        Comparison::FLe => x <= y,
        Comparison::FUnordered => x.is_nan() || y.is_nan(),
    }
}

fn convert(op: Conversion, from: Type, to: Type, a: u64) -> u64 {
    let narrow = to == Type::B32;
    match op {
        Conversion::Truncate | Conversion::ZeroExtend => a,
        Conversion::SignExtend => from.signed(a) as u64,
        Conversion::FloatToFloat => round_to(to, float(from, a)),
        Conversion::SignedToFloat if narrow => (from.signed(a) as f32).to_bits().into(),
        Conversion::SignedToFloat => (from.signed(a) as f64).to_bits(),
        Conversion::UnsignedToFloat if narrow => (a as f32).to_bits().into(),
        Conversion::UnsignedToFloat => (a as f64).to_bits(),
        Conversion::FloatToSigned if narrow => float(from, a) as i32 as u64,
        Conversion::FloatToSigned => float(from, a) as i64 as u64,
        Conversion::FloatToUnsigned if narrow => (float(from, a) as u32).into(),
        Conversion::FloatToUnsigned => float(from, a) as u64,
    }
}
