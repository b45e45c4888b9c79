//! Turns all that a kernel reads from its launch into arguments.
//!
//! Each piece of the parameters that is read becomes a scalar argument, which arrives in a
//! register. If there are too many, or one is indexed at run time, the kernel gets a buffer.

use anywarp_ir::edit::{self, Definitions, Values};
use anywarp_ir::{
    Access, BinaryOp, BlockShape, Builder, Kernel, Op, Order, Space, Special, Type, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::smallvec;

use crate::Argument;
use crate::interface::CLOCK_SCALE_BITS;

/// At up to 8 bytes each, they fill half of the 2048 bytes that Intel's GPUs take.
const MAX_PARAMETER_PIECES: usize = 128;

/// What each parameter of the entry block stands for.
#[derive(Default)]
pub struct Arguments(Vec<Argument>);

impl Arguments {
    pub fn get(&mut self, b: &mut Builder, argument: Argument) -> Value {
        let entry = b.function.entry();
        match self.0.iter().position(|&known| known == argument) {
            Some(index) => b.function.blocks[entry].params[index],
            None => {
                self.0.push(argument);
                b.function.add_param(entry, argument.ty().expect("an argument with a value"))
            }
        }
    }

    pub fn into_list(self) -> Vec<Argument> {
        self.0
    }

    pub fn pass_launch_facts(&mut self, kernel: &mut Kernel) {
        let (pieces, shape) = (parameter_pieces(kernel), kernel.shape);
        edit::rewrite(&mut kernel.function, |b, inst| match inst.op {
            Op::Load(access) if access.space == Space::Param => {
                let by_value: Option<Values> =
                    inst.results.iter().map(|it| Some(self.get(b, *pieces.get(it)?))).collect();
                by_value.or_else(|| Some(self.load_from_buffer(b, inst.args[0], &inst.results)))
            }
            Op::Special(special) => self.special(b, special, shape).map(|value| smallvec![value]),
            Op::Clock => {
                let ticks = b.value(Op::Clock, &[], Type::B64);
                let (ticks, scale) =
                    (b.shl(ticks, CLOCK_SCALE_BITS), self.get(b, Argument::ClockScale));
                Some(smallvec![b.binary(BinaryOp::MulHighU, ticks, scale)])
            }
            _ => None,
        });
    }

    fn load_from_buffer(&mut self, b: &mut Builder, offset: Value, like: &[Value]) -> Values {
        let (buffer, offset) =
            (self.get(b, Argument::ParameterBuffer), b.resize_u(offset, Type::B64));
        let address = b.add(buffer, offset);
        let access = Access { order: Order::Invariant, ..Access::weak(Space::Global) };
        let types: Vec<Type> = like.iter().map(|&value| b.ty(value)).collect();
        b.emit(Op::Load(access), &[address], &types)
    }

    fn special(&mut self, b: &mut Builder, special: Special, shape: BlockShape) -> Option<Value> {
        Some(match (special, shape) {
            (Special::BlockSize(axis), BlockShape::Exact(size)) => {
                b.constant(Type::B32, size[axis as usize].into())
            }
            (Special::BlockSize(axis), _) => self.get(b, Argument::BlockSize(axis)),
            (Special::DynamicSharedBytes, _) => self.get(b, Argument::DynamicSharedBytes),
            (Special::SegmentBase(segment), _) => self.get(b, Argument::Segment(segment)),
            _ => return None,
        })
    }
}

/// The argument that stands for each result of a load from a known place in the parameters.
fn parameter_pieces(kernel: &Kernel) -> FxHashMap<Value, Argument> {
    let definitions = Definitions::new(&kernel.function);
    let mut pieces = FxHashMap::default();
    for inst in kernel.function.insts() {
        if matches!(inst.op, Op::Load(access) if access.space == Space::Param)
            && let Some(start) = definitions.constant(inst.args[0])
            && let ty = kernel.function.types[inst.results[0]]
            && start + inst.results.len() as u64 * u64::from(ty.bytes())
                <= kernel.parameter_bytes.into()
        {
            let offsets = (start as u32..).step_by(ty.bytes() as usize);
            let arguments = offsets.map(|offset| Argument::Parameter { offset, ty });
            pieces.extend(inst.results.iter().copied().zip(arguments));
        }
    }
    if pieces.values().collect::<FxHashSet<_>>().len() > MAX_PARAMETER_PIECES {
        pieces.clear();
    }
    pieces
}
