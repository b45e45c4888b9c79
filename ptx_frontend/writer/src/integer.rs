//! Operations on integers and bits, comparisons and selections.

use anywarp_ir::{BinaryOp, Comparison, Conversion, Inst, Op, Type, UnaryOp, Value};

use super::writer::{Register, Writer, width};

impl<'a> Writer<'a> {
    pub fn unary(&mut self, op: UnaryOp, inst: &Inst) {
        match op {
            UnaryOp::LeadingZeros | UnaryOp::CountOnes | UnaryOp::ReverseBits => {
                self.on_word(op, inst);
            }
            UnaryOp::FNeg | UnaryOp::FAbs => self.change_sign(op, inst),
            UnaryOp::FFlush => self.flush(inst),
            UnaryOp::FSqrt => self.float("sqrt.rn", inst),
            UnaryOp::FFloor => self.round_to_whole("rmi", inst),
            UnaryOp::FCeil => self.round_to_whole("rpi", inst),
            UnaryOp::FTrunc => self.round_to_whole("rzi", inst),
            UnaryOp::FRoundEven => self.round_to_whole("rni", inst),
        }
    }

    /// PTX counts and reverses only 32 or 64 bits, and a count always has 32.
    fn on_word(&mut self, op: UnaryOp, inst: &Inst) {
        let ([result, value], ty) = (self.operands(inst), self.ty(inst.args[0]));
        let name = match op {
            UnaryOp::LeadingZeros => "clz",
            UnaryOp::CountOnes => "popc",
            _ => "brev",
        };
        if ty == Type::B32 || (ty, op) == (Type::B64, UnaryOp::ReverseBits) {
            return self.plain(format_args!("{name}.b{}", ty.bits()), inst);
        }
        let word = self.temporary(Type::B32);
        if ty == Type::B64 {
            put!(self, "{name}.b64 {word}, {value};");
        } else {
            put!(self, "cvt.u32.u16 {word}, {value};");
            put!(self, "{name}.b32 {word}, {word};");
            match op {
                UnaryOp::LeadingZeros => put!(self, "sub.u32 {word}, {word}, {};", 32 - ty.bits()),
                UnaryOp::ReverseBits => put!(self, "shr.u32 {word}, {word}, {};", 32 - ty.bits()),
                _ => {}
            }
        }
        put!(self, "cvt.u{}.u32 {result}, {word};", width(ty));
    }

    pub fn binary(&mut self, op: BinaryOp, inst: &Inst) {
        use BinaryOp::*;
        let (name, kind) = match op {
            Add => ("add", 'u'),
            Sub => ("sub", 'u'),
            Mul => ("mul.lo", 'u'),
            MulHighS => ("mul.hi", 's'),
            MulHighU => ("mul.hi", 'u'),
            DivS => ("div", 's'),
            DivU => ("div", 'u'),
            RemS => ("rem", 's'),
            RemU => ("rem", 'u'),
            MinS => ("min", 's'),
            MinU => ("min", 'u'),
            MaxS => ("max", 's'),
            MaxU => ("max", 'u'),
            And => ("and", 'b'),
            Or => ("or", 'b'),
            Xor => ("xor", 'b'),
            Shl => ("shl", 'b'),
            ShrS => ("shr", 's'),
            ShrU => ("shr", 'u'),
            // With a rounding mode, `ptxas` fuses nothing.
            FAdd(_) => return self.float("add.rn", inst),
            FSub(_) => return self.float("sub.rn", inst),
            FMul(_) => return self.float("mul.rn", inst),
            FDiv => return self.float("div.rn", inst),
            FMin => return self.float("min", inst),
            FMax => return self.float("max", inst),
        };
        let (result, ty) = (self.register(inst.results[0]), self.ty(inst.results[0]));
        if ty == Type::B1 {
            return self.plain(format_args!("{name}.pred"), inst);
        }
        let (bits, left) = (width(ty), self.extended(inst.args[0], kind));
        let right = match op {
            Shl | ShrS | ShrU => self.shift_count(inst.args[1]),
            _ => self.extended(inst.args[1], kind).to_string(),
        };
        if ty == Type::B8 && matches!(op, MulHighS | MulHighU) {
            put!(self, "mul.lo.u16 {result}, {left}, {right};");
            put!(self, "shr.u16 {result}, {result}, 8;");
        } else {
            put!(self, "{name}.{kind}{bits} {result}, {left}, {right};");
        }
        // PTX leaves open what dividing by zero gives.
        if matches!(op, DivS | DivU | RemS | RemU)
            && self.definitions.constant(inst.args[1]).unwrap_or(0) == 0
        {
            let is_defined = self.temporary(Type::B1);
            put!(self, "setp.ne.u{bits} {is_defined}, {right}, 0;");
            put!(self, "selp.b{bits} {result}, {result}, -1, {is_defined};");
        }
        self.clear_above(result, ty);
    }

    /// The value for an instruction of this kind of type, which is `s` for a signed one.
    fn extended(&mut self, value: Value, kind: char) -> Register<'a> {
        let register = self.register(value);
        if (self.ty(value), kind) != (Type::B8, 's') {
            return register;
        }
        let extended = self.temporary(Type::B16);
        put!(self, "cvt.s16.s8 {extended}, {register};");
        extended
    }

    pub fn clear_above(&mut self, register: Register, ty: Type) {
        if ty == Type::B8 {
            put!(self, "and.b16 {register}, {register}, 0xff;");
        }
    }

    /// A shift takes 32 bits for its count, and clamps that to its width.
    fn shift_count(&mut self, count: Value) -> String {
        let register = self.register(count);
        match (self.definitions.parts(count), self.ty(count)) {
            (Some((Op::Const(bits), _)), _) => bits.min(64).to_string(),
            (Some((Op::Convert(Conversion::ZeroExtend), &[word])), _)
                if self.ty(word) == Type::B32 =>
            {
                self.register(word).to_string()
            }
            (_, Type::B32) => register.to_string(),
            (_, ty) => {
                let (clamped, word) = (self.temporary(ty), self.temporary(Type::B32));
                put!(self, "min.u{} {clamped}, {register}, 64;", width(ty));
                put!(self, "cvt.u32.u{} {word}, {clamped};", width(ty));
                word.to_string()
            }
        }
    }

    pub fn compare(&mut self, op: Comparison, inst: &Inst) {
        let (name, kind) = match op {
            Comparison::Eq => ("eq", 'u'),
            Comparison::Ne => ("ne", 'u'),
            Comparison::LtS => ("lt", 's'),
            Comparison::LeS => ("le", 's'),
            Comparison::LtU => ("lt", 'u'),
            Comparison::LeU => ("le", 'u'),
            Comparison::FEq => ("eq", 'f'),
            Comparison::FLt => ("lt", 'f'),
            Comparison::FLe => ("le", 'f'),
            Comparison::FUnordered => ("nan", 'f'),
        };
        let (result, ty) = (self.register(inst.results[0]), self.ty(inst.args[0]));
        if ty == Type::B1 {
            self.plain("xor.pred", inst);
            if op == Comparison::Eq {
                put!(self, "not.pred {result}, {result};");
            }
            return;
        }
        let [left, right] = [0, 1].map(|side| self.extended(inst.args[side], kind));
        put!(self, "setp.{name}.{kind}{} {result}, {left}, {right};", width(ty));
    }

    pub fn select(&mut self, inst: &Inst) {
        let [result, condition, if_set, if_clear] = self.operands(inst);
        if self.ty(inst.results[0]) == Type::B1 {
            self.copy(result, if_clear);
            put!(self, "@{condition} mov.pred {result}, {if_set};");
        } else {
            put!(self, "selp.{} {result}, {if_set}, {if_clear}, {condition};", result.ty());
        }
    }
}
