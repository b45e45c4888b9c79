//! Constant folding and identities. Each holds for every input, so none rearranges floats.

use anywarp_ir::BinaryOp::*;
use anywarp_ir::Comparison::*;
use anywarp_ir::Conversion::*;
use anywarp_ir::{
    BinaryOp, Comparison, Compound, Conversion, Op, Sign, Special, Type, UnaryOp, Value, eval,
};
use smallvec::SmallVec;

use super::numbering::Numbering;

/// How far below a truncation to look for something that it would cancel.
const NARROWING_DEPTH: u32 = 4;

/// A simpler way to the operation's result, if there is one.
pub fn simplify(n: &mut Numbering, op: Op, args: &[Value], ty: Type) -> Option<Value> {
    // `ToGeneric` stays as it is, to show the space of the address.
    if args.is_empty() || matches!(op, Op::ToGeneric(_) | Op::Load(_)) {
        return None;
    }
    let constants: Option<SmallVec<[u64; 3]>> = args.iter().map(|&arg| n.constant(arg)).collect();
    if let Some(constants) = constants {
        return eval::evaluate(op, n.ty(args[0]), ty, &constants).map(|bits| n.literal(ty, bits));
    }
    if possible_ones(n, op, args, ty) == 0 {
        return Some(n.literal(ty, 0));
    }
    match (op, args) {
        (_, &[a, b]) if commutes(op) && n.constant(a).is_some() => Some(n.make(op, &[b, a], ty)),
        (Op::Binary(op), &[a, b]) => match n.constant(b) {
            Some(bits) => n.binary_with_constant(op, a, bits),
            None => n.binary_of_values(op, a, b),
        },
        (Op::Compare(op), &[a, b]) => n.comparison(op, a, b),
        (Op::Select, &[condition, a, b]) => n.selection(condition, a, b),
        (Op::Convert(op), &[a]) => n.conversion(op, a, ty),
        (Op::Unary(UnaryOp::FNeg), &[a]) => n.operand_of(op, a),
        (Op::Compound(Compound::DotBytes(x, y)), &[a, b, _]) => {
            let is_clear = |bytes| n.possible_ones(bytes) & 0x8080_8080 == 0;
            let [x, y] =
                [(x, a), (y, b)].map(|(sign, it)| if is_clear(it) { Sign::Clear } else { sign });
            let known = Op::Compound(Compound::DotBytes(x, y));
            (known != op).then(|| n.make(known, args, ty))
        }
        _ => None,
    }
}

pub fn commutes(op: Op) -> bool {
    matches!(
        op,
        Op::Binary(Add | Mul | MulHighS | MulHighU | MinS | MinU | MaxS | MaxU | And | Or | Xor)
            | Op::Binary(FAdd(_) | FMul(_))
            | Op::Compare(Eq | Ne | FEq | FUnordered)
    )
}

/// The bits of the result that are not known to be zero.
pub fn possible_ones(n: &Numbering, op: Op, args: &[Value], ty: Type) -> u64 {
    let ones = |index: usize| n.possible_ones(args[index]);
    let up_to = |most: u64| u64::MAX.unbounded_shr(most.leading_zeros());
    let from_bit = |bit: u32| u64::MAX.unbounded_shl(bit);
    let count = || n.constant(args[1]).map(|count| count.min(64) as u32);
    ty.mask()
        & match op {
            Op::Const(bits) => bits,
            Op::Special(Special::ThreadIndex | Special::Thread(_)) => 1023,
            Op::SlotAddress(slot) => from_bit(n.function.slots[slot].align.trailing_zeros()),
            Op::ToGeneric(space) => ones(0) | space.window().unwrap_or(0),
            Op::Convert(Truncate | ZeroExtend) => ones(0),
            Op::Select => ones(1) | ones(2),
            Op::Binary(And) => ones(0) & ones(1),
            Op::Binary(Or | Xor) => ones(0) | ones(1),
            Op::Binary(Shl) => count().map_or(u64::MAX, |count| ones(0).unbounded_shl(count)),
            Op::Binary(ShrU) => count().map_or(up_to(ones(0)), |by| ones(0).unbounded_shr(by)),
            Op::Binary(Add) if ones(0) & ones(1) == 0 => ones(0) | ones(1),
            Op::Binary(Add) => {
                let low = (ones(0) | ones(1)).trailing_zeros();
                up_to(ones(0).saturating_add(ones(1))) & from_bit(low)
            }
            Op::Binary(Mul) => {
                let low = ones(0).trailing_zeros() + ones(1).trailing_zeros();
                up_to(ones(0).saturating_mul(ones(1))) & from_bit(low)
            }
            _ => u64::MAX,
        }
}

impl Numbering<'_> {
    fn literal(&mut self, ty: Type, bits: u64) -> Value {
        self.make(Op::Const(bits & ty.mask()), &[], ty)
    }

    fn binary(&mut self, op: BinaryOp, a: Value, b: Value) -> Value {
        self.make(Op::Binary(op), &[a, b], self.ty(a))
    }

    fn with_literal(&mut self, op: BinaryOp, a: Value, bits: u64) -> Value {
        let b = self.literal(self.ty(a), bits);
        self.binary(op, a, b)
    }

    fn operand_of(&self, op: Op, value: Value) -> Option<Value> {
        self.parts(value).filter(|parts| parts.0 == op).map(|(_, args)| args[0])
    }

    /// Takes the value apart, if it is `op` with a constant on the right.
    fn split(&self, op: BinaryOp, value: Value) -> Option<(Value, u64)> {
        let (_, args) = self.parts(value).filter(|parts| parts.0 == Op::Binary(op))?;
        Some((args[0], self.constant(args[1])?))
    }

    fn binary_with_constant(&mut self, op: BinaryOp, a: Value, bits: u64) -> Option<Value> {
        let (ty, ones) = (self.ty(a), self.possible_ones(a));
        let power = u64::from(bits.trailing_zeros());
        Some(match op {
            Add | Sub | Or | Xor | Shl | ShrS | ShrU if bits == 0 => a,
            And if ones & !bits == 0 => a,
            MinU if ones <= bits => a,
            Or if ones & !bits == 0 => self.literal(ty, bits),
            Sub => self.with_literal(Add, a, bits.wrapping_neg()),
            Mul if bits.is_power_of_two() => self.with_literal(Shl, a, power),
            DivU if bits.is_power_of_two() => self.with_literal(ShrU, a, power),
            RemU if bits.is_power_of_two() => self.with_literal(And, a, bits - 1),
            ShrS if ones >> (ty.bits() - 1) == 0 => self.with_literal(ShrU, a, bits),
            Add | Mul | And | Or | Xor if let Some((inner, first)) = self.split(op, a) => {
                let both = eval::evaluate(Op::Binary(op), ty, ty, &[first, bits])?;
                self.with_literal(op, inner, both)
            }
            // nvcc writes offsets from aligned addresses this way.
            Or if ones & bits == 0 => self.with_literal(Add, a, bits),
            Xor if ty == Type::B1 => {
                let (op, args) = match self.parts(a)? {
                    (Op::Compare(op), &[x, y]) => (opposite(op)?, [y, x]),
                    _ => return None,
                };
                self.make(Op::Compare(op), &args, ty)
            }
            ShrU if bits < 64 => return self.high_part(a, bits),
            _ => return None,
        })
    }

    /// Takes the high part out of a value that was packed from two.
    fn high_part(&mut self, packed: Value, shift: u64) -> Option<Value> {
        match self.parts(packed)? {
            (Op::Binary(Shl), &[high, count]) if self.constant(count) == Some(shift) => {
                Some(self.with_literal(And, high, self.ty(high).mask() >> shift))
            }
            (Op::Binary(Or), &[a, b]) => {
                let is_low = |value| self.possible_ones(value) >> shift == 0;
                let high = [(a, b), (b, a)].into_iter().find(|&(low, _)| is_low(low))?.1;
                let (inner, _) = self.split(Shl, high).filter(|&(_, count)| count == shift)?;
                Some(self.with_literal(And, inner, self.ty(inner).mask() >> shift))
            }
            _ => None,
        }
    }

    fn binary_of_values(&mut self, op: BinaryOp, a: Value, b: Value) -> Option<Value> {
        match op {
            Sub | Xor if a == b => Some(self.literal(self.ty(a), 0)),
            And | Or | MinS | MinU | MaxS | MaxU if a == b => Some(a),
            Or => self.repacked(a, b).or_else(|| self.repacked(b, a)),
            _ => None,
        }
    }

    /// The value whose own two halves are being put together again.
    fn repacked(&self, low: Value, high: Value) -> Option<Value> {
        let (high, shift) = self.split(Shl, high)?;
        let halved = |value| {
            let half = self.operand_of(Op::Convert(ZeroExtend), value)?;
            let whole = self.operand_of(Op::Convert(Truncate), half)?;
            let sizes = [self.ty(half).bits() * 2, self.ty(whole).bits(), self.ty(value).bits()];
            sizes.iter().all(|&bits| u64::from(bits) == 2 * shift).then_some(whole)
        };
        let whole = halved(low)?;
        (self.split(ShrU, halved(high)?)? == (whole, shift)).then_some(whole)
    }

    fn comparison(&mut self, op: Comparison, a: Value, b: Value) -> Option<Value> {
        let (most_a, most_b) = (self.possible_ones(a), self.possible_ones(b));
        let certain = match (op, self.constant(a), self.constant(b)) {
            (Eq | LeS | LeU, ..) if a == b => true,
            (Ne | LtS | LtU, ..) if a == b => false,
            (LtU, _, Some(bits)) if most_a < bits => true,
            (LeU, _, Some(bits)) if most_a <= bits => true,
            (LtU, Some(bits), _) if most_b <= bits => false,
            (LeU, Some(bits), _) if most_b < bits => false,
            (Eq | Ne, _, Some(bits)) if bits & !most_a != 0 => op == Ne,
            (Eq | Ne, _, Some(bits)) => return self.equality(op, a, bits),
            _ => return None,
        };
        Some(self.literal(Type::B1, certain.into()))
    }

    /// Finds the flag again in a number that was made from it.
    fn equality(&mut self, op: Comparison, a: Value, bits: u64) -> Option<Value> {
        let (flag, if_set, if_clear) = match self.parts(a) {
            _ if self.ty(a) == Type::B1 => (a, 1, 0),
            Some((Op::Convert(ZeroExtend), &[flag])) if self.ty(flag) == Type::B1 => (flag, 1, 0),
            Some((Op::Select, &[flag, x, y])) => (flag, self.constant(x)?, self.constant(y)?),
            _ => return None,
        };
        let [if_set, if_clear] =
            [if_set, if_clear].map(|x| self.literal(Type::B1, ((x == bits) == (op == Eq)).into()));
        Some(self.make(Op::Select, &[flag, if_set, if_clear], Type::B1))
    }

    fn selection(&mut self, condition: Value, a: Value, b: Value) -> Option<Value> {
        let ty = self.ty(a);
        if let Some(bit) = self.constant(condition) {
            return Some([b, a][bit as usize]);
        }
        if let Some((flag, _)) = self.split(Xor, condition) {
            return Some(self.make(Op::Select, &[flag, b, a], ty));
        }
        match (ty, self.constant(a), self.constant(b)) {
            _ if a == b => Some(a),
            (Type::B1, Some(0), Some(1)) => Some(self.with_literal(Xor, condition, 1)),
            (Type::B1, Some(1), _) => Some(self.binary(Or, condition, b)),
            (Type::B1, _, Some(0)) => Some(self.binary(And, condition, a)),
            _ => None,
        }
    }

    fn conversion(&mut self, op: Conversion, a: Value, to: Type) -> Option<Value> {
        let (inner, args) = self.parts(a)?;
        let &source = args.first()?;
        let (op, source) = match (op, inner) {
            (Truncate, Op::Convert(Truncate)) => (Truncate, source),
            (Truncate, Op::Convert(extension @ (ZeroExtend | SignExtend))) => (extension, source),
            (Truncate, Op::ToGeneric(_)) => (Truncate, source),
            (ZeroExtend | SignExtend, Op::Convert(ZeroExtend)) => (ZeroExtend, source),
            (SignExtend, Op::Convert(SignExtend)) => (SignExtend, source),
            (Truncate, Op::Binary(op)) if to == Type::B32 && self.narrows(a, NARROWING_DEPTH) => {
                let [x, y] = [args[0], args[1]].map(|x| self.make(Op::Convert(Truncate), &[x], to));
                return Some(self.binary(op, x, y));
            }
            _ => return None,
        };
        Some(match self.ty(source).cmp(&to) {
            std::cmp::Ordering::Equal => source,
            std::cmp::Ordering::Greater => self.make(Op::Convert(Truncate), &[source], to),
            std::cmp::Ordering::Less => self.make(Op::Convert(op), &[source], to),
        })
    }

    /// Whether the low half of a `b64` comes from something narrow. Shared and local addresses are
    /// often computed in 64 bits.
    fn narrows(&self, value: Value, depth: u32) -> bool {
        match self.parts(value) {
            Some((Op::Convert(ZeroExtend | SignExtend) | Op::ToGeneric(_), _)) => true,
            _ if depth == 0 => false,
            Some((Op::Binary(Add | Sub | Mul | And | Or | Xor), args)) => {
                args.iter().any(|&arg| self.narrows(arg, depth - 1))
            }
            Some((Op::Binary(Shl), &[x, count])) => {
                self.constant(count).is_some_and(|count| count < 64) && self.narrows(x, depth - 1)
            }
            _ => false,
        }
    }
}

/// The comparison that, with its arguments exchanged, gives the other answer.
fn opposite(op: Comparison) -> Option<Comparison> {
    match op {
        Eq => Some(Ne),
        Ne => Some(Eq),
        LtS => Some(LeS),
        LeS => Some(LtS),
        LtU => Some(LeU),
        LeU => Some(LtU),
        FEq | FLt | FLe | FUnordered => None,
    }
}
