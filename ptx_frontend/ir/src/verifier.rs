//! Checks the invariants of the IR, in the blocks that can be reached:
//!
//! - each value is defined once, and its definition dominates its uses;
//! - no edge leads to the entry, and each edge passes what its target takes;
//! - each operation has the arguments and results that [`Op`] gives it;
//! - calls and returns agree with the signatures;
//! - a [`Kernel`] holds only what back ends implement.

use cranelift_entity::SecondaryMap;

use super::Type::{B1, B16, B32, B64};
use super::{
    AtomicOp, BarrierKind, BinaryOp, Block, Comparison, Compound, Conversion, Flushing, Function,
    Inst, Kernel, Op, Order, Program, Space, Terminator, Type, UnaryOp, Value,
};
use crate::{Cfg, Dominators};

/// A broken invariant, which is a fault of whatever made the function.
#[derive(Clone, Debug, thiserror::Error)]
#[error("invalid IR in {function}, {block}: {problem}")]
pub struct VerifyError {
    function: String,
    block: Block,
    problem: String,
}

type Result<T = ()> = std::result::Result<T, VerifyError>;

impl Program {
    pub fn verify(&self) -> Result {
        for function in self.functions.values() {
            function.verify()?;
            function.require("does not match the callee", |inst| match inst.op {
                Op::Call(callee) => self.functions.get(callee).is_some_and(|callee| {
                    let params = &callee.blocks[callee.entry()].params;
                    function.types_of(&inst.args) == callee.types_of(params)
                        && function.types_of(&inst.results) == callee.results
                }),
                _ => true,
            })?;
        }
        Ok(())
    }
}

impl Kernel {
    pub fn verify(&self) -> Result {
        self.function.verify()?;
        self.function.require("must not reach a back end", |inst| inst.op.reaches_back_ends())
    }
}

impl Function {
    pub fn verify(&self) -> Result {
        let cfg = Cfg::new(self);
        self.check_definitions(&cfg)?;
        self.require("has the wrong types", |inst| self.is_well_typed(inst))?;
        match cfg.order.iter().find(|&&block| !self.ends_well(block)) {
            Some(&block) => {
                Err(self.error(block, format!("`{}` does not fit", self.blocks[block].terminator)))
            }
            None => Ok(()),
        }
    }

    fn error(&self, block: Block, problem: String) -> VerifyError {
        VerifyError { function: self.name.clone(), block, problem }
    }

    fn types_of(&self, values: &[Value]) -> Vec<Type> {
        values.iter().map(|&value| self.types[value]).collect()
    }

    fn require(&self, complaint: &str, holds: impl Fn(&Inst) -> bool) -> Result {
        for block in Cfg::new(self).order {
            if let Some(inst) = self.blocks[block].insts.iter().find(|inst| !holds(inst)) {
                let (text, args) = (self.show(inst), self.types_of(&inst.args));
                return Err(self.error(block, format!("`{text}`, on {args:?}, {complaint}")));
            }
        }
        Ok(())
    }

    fn check_definitions(&self, cfg: &Cfg) -> Result {
        let dominators = Dominators::new(cfg);
        let mut homes = SecondaryMap::<Value, Option<Block>>::new();
        for &block in &cfg.order {
            let data = &self.blocks[block];
            let mut step = |uses: &[Value], definitions: &[Value]| {
                let reaches = |value| homes[value].is_some_and(|h| dominators.dominates(h, block));
                if let Some(value) = uses.iter().find(|&&value| !reaches(value)) {
                    return Err(self.error(block, format!("{value} is used before it is defined")));
                }
                match definitions.iter().find(|&&value| homes[value].replace(block).is_some()) {
                    Some(value) => Err(self.error(block, format!("{value} is defined twice"))),
                    None => Ok(()),
                }
            };
            step(&[], &data.params)?;
            data.insts.iter().try_for_each(|inst| step(&inst.args, &inst.results))?;
            step(&data.terminator.uses().collect::<Vec<_>>(), &[])?;
        }
        Ok(())
    }

    fn ends_well(&self, block: Block) -> bool {
        let terminator = &self.blocks[block].terminator;
        let edges_fit = terminator.edges().iter().all(|edge| {
            edge.target != self.entry()
                && self.types_of(&edge.args) == self.types_of(&self.blocks[edge.target].params)
        });
        match terminator {
            Terminator::Branch(condition, _) => edges_fit && self.types[*condition] == B1,
            Terminator::Return(values) => self.types_of(values) == self.results,
            Terminator::Jump(_) | Terminator::Exit | Terminator::Trap(_) => edges_fit,
        }
    }

    fn is_well_typed(&self, inst: &Inst) -> bool {
        let (args, results) = (self.types_of(&inst.args), self.types_of(&inst.results));
        let is = |takes: &[Type], gives: &[Type]| args == takes && results == gives;
        let first = args.first().copied().unwrap_or(B1);
        let ty = results.first().copied().unwrap_or(B1);
        match inst.op {
            Op::Const(bits) => is(&[], &[ty]) && bits <= ty.mask(),
            Op::Unary(op) => is(&[ty], &[ty]) && unary_takes(op, ty),
            Op::Binary(op) => is(&[ty, ty], &[ty]) && binary_takes(op, ty),
            Op::Flushing(Flushing::Mul) | Op::Compound(Compound::Quotient) => is(&[B32; 2], &[B32]),
            Op::Flushing(Flushing::Fma) | Op::Compound(Compound::Fma(_)) => is(&[B32; 3], &[B32]),
            Op::Compound(_) => is(&[B32], &[B32]),
            Op::Fma => is(&[ty; 3], &[ty]) && is_word(ty),
            Op::Compare(op) => is(&[first, first], &[B1]) && comparison_takes(op, first),
            Op::Select => is(&[B1, ty, ty], &[ty]),
            Op::Convert(op) => is(&[first], &[ty]) && converts(op, first, ty),
            Op::Special(special) => is(&[], &[special.ty()]),
            Op::Clock => is(&[], &[B64]),
            Op::Load(access) => args == [access.space.address_type()] && is_vector(&results),
            Op::Store(access) => {
                let writable = access.space != Space::Param
                    && !matches!(access.order, Order::Invariant | Order::Settled);
                let addressed = first == access.space.address_type();
                writable && addressed && is_vector(&args[1..]) && results.is_empty()
            }
            Op::Atomic(op, access) => {
                let address = access.space.address_type();
                match op {
                    AtomicOp::CompareSwap128 => is(&[address, B64, B64, B64, B64], &[B64, B64]),
                    AtomicOp::CompareSwap => is(&[address, ty, ty], &[ty]) && is_word(ty),
                    _ => is(&[address, ty], &[ty]) && is_word(ty),
                }
            }
            Op::Fence(_) | Op::Yield(_) | Op::BlockBarrier => is(&[], &[]),
            Op::ToGeneric(space) => is(&[B32], &[B64]) && space.window().is_some(),
            Op::NamedBarrier(BarrierKind::Sync | BarrierKind::Arrive) => is(&[B32, B32], &[]),
            Op::NamedBarrier(BarrierKind::Count) => is(&[B32, B32, B1], &[B32]),
            Op::WarpBarrier | Op::StackRestore => is(&[B32], &[]),
            Op::Shuffle => is(&[B32; 3], &[B32]),
            Op::Ballot => is(&[B32, B1], &[B32]),
            Op::ActiveMask | Op::StackSave => is(&[], &[B32]),
            Op::Call(_) => true,
            Op::SlotAddress(slot) => is(&[], &[B32]) && self.slots.is_valid(slot),
            Op::StackAllocate { align } => is(&[B32], &[B32]) && align.is_power_of_two(),
            Op::Get(variable) => self.variables.get(variable).is_some_and(|&ty| is(&[], &[ty])),
            Op::Set(variable) => self.variables.get(variable).is_some_and(|&ty| is(&[ty], &[])),
        }
    }
}

fn is_word(ty: Type) -> bool {
    matches!(ty, B32 | B64)
}

fn is_vector(elements: &[Type]) -> bool {
    elements.len().is_power_of_two() && elements.iter().all(|&ty| ty != B1 && ty == elements[0])
}

fn unary_takes(op: UnaryOp, ty: Type) -> bool {
    use UnaryOp::*;
    match op {
        LeadingZeros | CountOnes | ReverseBits => ty != B1,
        FNeg | FAbs | FSqrt | FFloor | FCeil | FTrunc | FRoundEven => is_word(ty),
        FFlush => ty == B32,
    }
}

fn binary_takes(op: BinaryOp, ty: Type) -> bool {
    use BinaryOp::*;
    match op {
        And | Or | Xor => true,
        Add | Sub | Mul | MulHighS | MulHighU | DivS | DivU | RemS | RemU => ty != B1,
        MinS | MinU | MaxS | MaxU | Shl | ShrS | ShrU => ty != B1,
        FAdd(_) | FSub(_) | FMul(_) | FDiv | FMin | FMax => is_word(ty),
    }
}

fn comparison_takes(op: Comparison, ty: Type) -> bool {
    use Comparison::*;
    match op {
        Eq | Ne => true,
        LtS | LeS | LtU | LeU => ty != B1,
        FEq | FLt | FLe | FUnordered => is_word(ty),
    }
}

fn converts(op: Conversion, from: Type, to: Type) -> bool {
    use Conversion::*;
    match op {
        Truncate => from > to,
        ZeroExtend | SignExtend => from < to,
        FloatToFloat => matches!((from, to), (B32, B16 | B64) | (B16 | B64, B32)),
        SignedToFloat | UnsignedToFloat | FloatToSigned | FloatToUnsigned => {
            is_word(from) && is_word(to)
        }
    }
}
