//! Appends instructions to a function. It folds nothing and checks nothing: the passes and the
//! verifier do.

use smallvec::SmallVec;

use super::{
    Access, AtomicOp, BinaryOp, Block, Comparison, Conversion, Edge, Function, Fusing, Inst, Op,
    Special, Terminator, Type, UnaryOp, Value, Variable,
};

pub struct Builder<'f> {
    pub function: &'f mut Function,
    /// The block that instructions go to.
    pub block: Block,
    /// The line that they are marked with.
    pub line: u32,
}

/// A value, or a literal that takes the type of the operand beside it.
pub trait Operand {
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value;
}

impl Operand for Value {
    fn into_value(self, _: &mut Builder, _: Type) -> Value {
        self
    }
}

macro_rules! integer_operands {
    ($($integer:ty)*) => {$(
        impl Operand for $integer {
            fn into_value(self, builder: &mut Builder, ty: Type) -> Value {
                builder.constant(ty, self as u64)
            }
        }
    )*};
}
integer_operands!(i32 u32 i64 u64);

impl Operand for f64 {
    fn into_value(self, builder: &mut Builder, ty: Type) -> Value {
        let bits = if ty == Type::B64 { self.to_bits() } else { (self as f32).to_bits().into() };
        builder.constant(ty, bits)
    }
}

macro_rules! shorthands {
    ($general:ident: $($name:ident = $op:expr),* $(,)?) => {$(
        pub fn $name(&mut self, left: Value, right: impl Operand) -> Value {
            self.$general($op, left, right)
        }
    )*};
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Builder<'f> {
        Builder { function, block, line: 0 }
    }

    pub fn ty(&self, value: Value) -> Type {
        self.function.types[value]
    }

    /// Appends any operation, with new results of the given types.
    pub fn emit(&mut self, op: Op, args: &[Value], results: &[Type]) -> SmallVec<[Value; 4]> {
        let results: SmallVec<_> = results.iter().map(|&ty| self.function.types.push(ty)).collect();
        self.push(Inst { op, args: args.into(), results: results.clone(), line: self.line });
        results
    }

    /// Appends an instruction whose results exist already.
    pub fn push(&mut self, inst: Inst) {
        self.function.blocks[self.block].insts.push(inst);
    }

    pub fn value(&mut self, op: Op, args: &[Value], ty: Type) -> Value {
        self.emit(op, args, &[ty])[0]
    }

    pub fn effect(&mut self, op: Op, args: &[Value]) {
        self.emit(op, args, &[]);
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.value(Op::Const(bits & ty.mask()), &[], ty)
    }

    pub fn special(&mut self, special: Special) -> Value {
        self.value(Op::Special(special), &[], special.ty())
    }

    /// The thread's place in its warp.
    pub fn lane(&mut self) -> Value {
        let thread = self.special(Special::ThreadIndex);
        self.and(thread, super::WARP_SIZE - 1)
    }

    pub fn unary(&mut self, op: UnaryOp, value: Value) -> Value {
        self.value(Op::Unary(op), &[value], self.ty(value))
    }

    pub fn binary(&mut self, op: BinaryOp, left: Value, right: impl Operand) -> Value {
        let right = right.into_value(self, self.ty(left));
        self.value(Op::Binary(op), &[left, right], self.ty(left))
    }

    shorthands!(binary:
        add = BinaryOp::Add, sub = BinaryOp::Sub, mul = BinaryOp::Mul,
        and = BinaryOp::And, or = BinaryOp::Or, xor = BinaryOp::Xor,
        shl = BinaryOp::Shl, shr_s = BinaryOp::ShrS, shr_u = BinaryOp::ShrU,
        min_s = BinaryOp::MinS, min_u = BinaryOp::MinU,
        max_s = BinaryOp::MaxS, max_u = BinaryOp::MaxU,
        fadd = BinaryOp::FAdd(Fusing::Never), fsub = BinaryOp::FSub(Fusing::Never),
        fmul = BinaryOp::FMul(Fusing::Never), fdiv = BinaryOp::FDiv,
    );

    pub fn not(&mut self, value: Value) -> Value {
        self.xor(value, -1)
    }

    pub fn neg(&mut self, value: Value) -> Value {
        let zero = self.constant(self.ty(value), 0);
        self.sub(zero, value)
    }

    pub fn fma(&mut self, a: Value, b: impl Operand, c: impl Operand) -> Value {
        let ty = self.ty(a);
        let args = [a, b.into_value(self, ty), c.into_value(self, ty)];
        self.value(Op::Fma, &args, ty)
    }

    pub fn compare(&mut self, op: Comparison, left: Value, right: impl Operand) -> Value {
        let right = right.into_value(self, self.ty(left));
        self.value(Op::Compare(op), &[left, right], Type::B1)
    }

    /// Compares `right` with `left`, which makes "greater" of "less".
    pub fn compare_swapped(&mut self, op: Comparison, left: Value, right: impl Operand) -> Value {
        let right = right.into_value(self, self.ty(left));
        self.compare(op, right, left)
    }

    shorthands!(compare:
        eq = Comparison::Eq, ne = Comparison::Ne,
        lt_s = Comparison::LtS, le_s = Comparison::LeS, lt_u = Comparison::LtU, le_u = Comparison::LeU,
        feq = Comparison::FEq, flt = Comparison::FLt, fle = Comparison::FLe,
    );
    shorthands!(compare_swapped:
        gt_s = Comparison::LtS, ge_s = Comparison::LeS, gt_u = Comparison::LtU, ge_u = Comparison::LeU,
        fgt = Comparison::FLt, fge = Comparison::FLe,
    );

    pub fn select(&mut self, condition: Value, if_set: Value, if_clear: impl Operand) -> Value {
        let ty = self.ty(if_set);
        let args = [condition, if_set, if_clear.into_value(self, ty)];
        self.value(Op::Select, &args, ty)
    }

    pub fn convert(&mut self, conversion: Conversion, value: Value, to: Type) -> Value {
        self.value(Op::Convert(conversion), &[value], to)
    }

    /// Truncates, extends with zeros, or leaves the value as it is.
    pub fn resize_u(&mut self, value: Value, to: Type) -> Value {
        self.resize(Conversion::ZeroExtend, value, to)
    }

    /// Truncates, extends with the sign, or leaves the value as it is.
    pub fn resize_s(&mut self, value: Value, to: Type) -> Value {
        self.resize(Conversion::SignExtend, value, to)
    }

    fn resize(&mut self, extension: Conversion, value: Value, to: Type) -> Value {
        match self.ty(value).cmp(&to) {
            std::cmp::Ordering::Less => self.convert(extension, value, to),
            std::cmp::Ordering::Equal => value,
            std::cmp::Ordering::Greater => self.convert(Conversion::Truncate, value, to),
        }
    }

    pub fn load(&mut self, access: Access, address: Value, ty: Type) -> Value {
        self.value(Op::Load(access), &[address], ty)
    }

    pub fn store(&mut self, access: Access, address: Value, value: Value) {
        self.effect(Op::Store(access), &[address, value]);
    }

    pub fn atomic(&mut self, op: AtomicOp, access: Access, address: Value, with: Value) -> Value {
        self.value(Op::Atomic(op, access), &[address, with], self.ty(with))
    }

    pub fn variable(&mut self, ty: Type) -> Variable {
        self.function.variables.push(ty)
    }

    pub fn get(&mut self, variable: Variable) -> Value {
        self.value(Op::Get(variable), &[], self.function.variables[variable])
    }

    pub fn set(&mut self, variable: Variable, value: impl Operand) {
        let value = value.into_value(self, self.function.variables[variable]);
        self.effect(Op::Set(variable), &[value]);
    }

    pub fn add_block(&mut self) -> Block {
        self.function.add_block()
    }

    pub fn terminate(&mut self, terminator: Terminator) {
        self.function.blocks[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, edge: impl Into<Edge>) {
        self.terminate(Terminator::Jump(edge.into()));
    }

    pub fn branch(&mut self, condition: Value, if_set: impl Into<Edge>, if_clear: impl Into<Edge>) {
        self.terminate(Terminator::Branch(condition, [if_set.into(), if_clear.into()]));
    }

    /// Builds code that runs only where the condition is set, and goes on after it.
    pub fn when<R>(&mut self, condition: Value, body: impl FnOnce(&mut Self) -> R) -> R {
        let (inside, after) = (self.add_block(), self.add_block());
        self.branch(condition, inside, after);
        self.block = inside;
        let result = body(self);
        self.jump(after);
        self.block = after;
        result
    }

    /// Builds two alternatives, and gives the results of the one that the condition picks.
    pub fn either<const N: usize>(
        &mut self,
        condition: Value,
        if_set: impl FnOnce(&mut Self) -> [Value; N],
        if_clear: impl FnOnce(&mut Self) -> [Value; N],
    ) -> [Value; N] {
        let (set, clear, after) = (self.add_block(), self.add_block(), self.add_block());
        self.branch(condition, set, clear);
        self.block = set;
        let values = if_set(self);
        let results = values.map(|value| self.variable(self.ty(value)));
        let leave = |builder: &mut Self, values: [Value; N]| {
            results.into_iter().zip(values).for_each(|(result, value)| builder.set(result, value));
            builder.jump(after);
        };
        leave(self, values);
        self.block = clear;
        let values = if_clear(self);
        leave(self, values);
        self.block = after;
        results.map(|result| self.get(result))
    }

    /// Builds a loop that runs its body once, and again while the `b1` that it returns is set.
    pub fn repeat_while(&mut self, body: impl FnOnce(&mut Self) -> Value) {
        let (head, after) = (self.add_block(), self.add_block());
        self.jump(head);
        self.block = head;
        let again = body(self);
        self.branch(again, head, after);
        self.block = after;
    }
}
