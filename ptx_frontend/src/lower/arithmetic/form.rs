//! What the float instructions share: their types, `.ftz` and `.sat`.

use super::{compute, elementwise};
use crate::ir::numeric::{Float, Rounding};
use crate::ir::{Builder, Flushing, Op, Type, Value};
use crate::lower::PtxType::{self, *};
use crate::lower::{Context, Refusal, Result};

pub(super) const FULL_WIDTH: &[PtxType] = &[F32, F64];

pub const ROUNDINGS: &[(&str, Rounding)] = &[
    ("rn", Rounding::Nearest),
    ("rz", Rounding::Zero),
    ("rm", Rounding::Down),
    ("rp", Rounding::Up),
];

/// The format of a float type, or of its elements.
pub(super) fn format_of(ty: PtxType) -> Option<Float> {
    match ty {
        F16 | F16x2 => Some(Float::F16),
        Bf16 | Bf16x2 => Some(Float::BF16),
        F32 | F32x2 => Some(Float::F32),
        F64 => Some(Float::F64),
        _ => None,
    }
}

/// Takes `.ftz`, if the type is one that has it.
pub(super) fn take_flush(cx: &mut Context, ty: PtxType) -> bool {
    matches!(format_of(ty), Some(Float::F16 | Float::F32)) && cx.take("ftz")
}

/// A float type, with the modifiers that act on the way in and out of an operation.
#[derive(Clone, Copy)]
pub(super) struct Form {
    pub ty: PtxType,
    pub format: Float,
    pub flushes: bool,
    pub saturates: bool,
}

impl Form {
    /// Takes the type and `.ftz`.
    pub fn take(cx: &mut Context, allowed: &[PtxType]) -> Result<Form> {
        let ty = cx.take_type(allowed)?;
        let format = format_of(ty).ok_or_else(|| Refusal::malformed("it needs a float type"))?;
        Ok(Form { ty, format, flushes: take_flush(cx, ty), saturates: false })
    }

    /// Takes any float type, `.ftz` and `.sat`.
    pub fn take_saturating(cx: &mut Context) -> Result<Form> {
        let mut form = Form::take(cx, &[F16, F16x2, Bf16, Bf16x2, F32, F32x2, F64])?;
        form.saturates = matches!(form.ty, F16 | F16x2 | F32) && cx.take("sat");
        Ok(form)
    }

    pub fn flush(self, b: &mut Builder, bits: Value) -> Value {
        if self.flushes { self.format.flush(b, bits) } else { bits }
    }

    pub fn input(self, b: &mut Builder, bits: Value) -> Value {
        let bits = self.flush(b, bits);
        self.format.widen(b, bits)
    }

    fn output(self, b: &mut Builder, number: Value) -> Value {
        let bits = self.format.round(b, number, Rounding::Nearest);
        let bits = self.flush(b, bits);
        if self.saturates { self.format.saturate(b, bits) } else { bits }
    }

    /// Runs an operation that may underflow inexactly, as a sum never does. Doubling its first
    /// operand, and its third if it has one, must double its exact result.
    pub fn underflowing<const N: usize>(
        self,
        b: &mut Builder,
        operands: [Value; N],
        operation: impl Fn(&mut Builder, [Value; N]) -> Value,
    ) -> Value {
        let result = operation(b, operands);
        if !self.flushes {
            return result;
        }
        let mut doubled = operands;
        doubled.iter_mut().step_by(2).for_each(|operand| *operand = b.fadd(*operand, *operand));
        let twice = operation(b, doubled);
        self.format.flush_result(b, result, twice)
    }

    /// Lowers an operation on single- or double-precision numbers.
    pub fn apply<const N: usize>(
        self,
        cx: &mut Context,
        operation: impl Fn(&mut Builder, [Value; N]) -> Value,
    ) -> Result<()> {
        if self.ty == F32 && cx.peek_type().is_some() {
            return self.apply_mixed(cx, operation);
        }
        elementwise(cx, self.ty, |b, operands| {
            let numbers = operands.map(|bits| self.input(b, bits));
            let number = operation(b, numbers);
            self.output(b, number)
        })
    }

    /// Whether [`Form::apply_flushing`] serves.
    pub fn has_flushing_operation(self, mode: Rounding) -> bool {
        self.flushes && self.format == Float::F32 && mode == Rounding::Nearest
    }

    /// Lowers an operation that flushes its own result. `arrange` gives its arguments.
    pub fn apply_flushing<const N: usize, const M: usize>(
        self,
        cx: &mut Context,
        op: Flushing,
        arrange: impl Fn(&mut Builder, [Value; N]) -> [Value; M],
    ) -> Result<()> {
        Form { flushes: false, ..self }.apply(cx, |b, numbers| {
            let numbers = numbers.map(|number| self.flush(b, number));
            let args = arrange(b, numbers);
            b.value(Op::Flushing(op), &args, Type::B32)
        })
    }

    /// `add.f32.f16` and the like, where all sources but the last are narrow.
    fn apply_mixed<const N: usize>(
        self,
        cx: &mut Context,
        operation: impl Fn(&mut Builder, [Value; N]) -> Value,
    ) -> Result<()> {
        let narrow = Form::take(cx, &[F16, Bf16])?;
        let forms: [Form; N] = std::array::from_fn(|i| if i + 1 < N { narrow } else { self });
        compute(cx, self.ty, forms.map(|form| form.ty), |b, operands| {
            let numbers = std::array::from_fn(|index| forms[index].input(b, operands[index]));
            let number = operation(b, numbers);
            self.output(b, number)
        })
    }
}
