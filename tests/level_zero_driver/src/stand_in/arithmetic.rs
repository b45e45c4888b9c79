//! Where OpenCL leaves a result open, and Intel's GPUs are documented to give a certain one.

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, GroupOperation, Op, OpenclStd100Op as Cl, Word};

use super::{Code, turn};
use crate::settings::is_wrong;

pub(super) fn as_on_a_gpu(code: &mut Code) {
    code.each(|code, inst| {
        let (args, ty) = (
            Vec::from_iter(inst.operands.iter().filter_map(Operand::id_ref_any)),
            inst.result_type,
        );
        let result = match (inst.class.opcode, &args[..], ty) {
            (Op::ExtInst, [_, args @ ..], Some(ty)) => match (function_of(inst), args) {
                (Some(function @ (Cl::fmin | Cl::fmax)), &[x, y]) => {
                    extreme(code, function, ty, [x, y])
                }
                (Some(Cl::native_rsqrt), &[x]) => approximate(code, Cl::rsqrt, ty, x),
                (Some(Cl::native_exp2), &[x]) => approximate(code, Cl::exp2, ty, x),
                _ => return true,
            },
            (op, &[_, input], Some(ty))
                if let Some(step) = reduction_step(op)
                    && inst.operands[1] == GroupOperation::Reduce.into() =>
            {
                reduce(code, step, ty, input)
            }
            _ => return true,
        };
        turn(inst, Op::CopyObject, vec![Operand::IdRef(result)]);
        true
    });
}

fn function_of(call: &Instruction) -> Option<Cl> {
    Cl::from_u32(call.operands[1].unwrap_literal_ext_inst_integer())
}

/// Of two zeros, the negative one is the lesser.
fn extreme(code: &mut Code, function: Cl, ty: Word, args: [Word; 2]) -> Word {
    let either = code.call(function, ty, &args);
    let (bits, flag) =
        (code.global(ty).operands[0].unwrap_literal_bit32(), code.builder.type_bool());
    if bits != 32 {
        return either;
    }
    let takes_either_sign = (function == Cl::fmin) != is_wrong("extremes");
    let int = code.int(bits);
    let ints = args.map(|arg| code.add(Op::Bitcast, int, &[arg]));
    let joined =
        code.add(if takes_either_sign { Op::BitwiseOr } else { Op::BitwiseAnd }, int, &ints);
    let (joined, are_equal) =
        (code.add(Op::Bitcast, ty, &[joined]), code.add(Op::FOrdEqual, flag, &args));
    code.add(Op::Select, ty, &[are_equal, joined, either])
}

/// Within a place of the truth, or else three places beside it.
fn approximate(code: &mut Code, function: Cl, single: Word, x: Word) -> Word {
    code.require(Capability::Float64);
    let double = code.builder.type_float(64, None);
    let wide = code.add(Op::FConvert, double, &[x]);
    let mut result = code.call(function, double, &[wide]);
    if is_wrong("approximations") {
        let factor =
            code.builder.constant_bit64(double, (1.0 + 3.0 * f64::from(f32::EPSILON)).to_bits());
        result = code.add(Op::FMul, double, &[result, factor]);
    }
    code.add(Op::FConvert, single, &[result])
}

enum Step {
    Instruction(Op),
    Call(Cl),
}

fn reduction_step(op: Op) -> Option<Step> {
    Some(match op {
        Op::GroupIAdd => Step::Instruction(Op::IAdd),
        Op::GroupFAdd => Step::Instruction(Op::FAdd),
        Op::GroupSMin => Step::Call(Cl::s_min),
        Op::GroupUMin => Step::Call(Cl::u_min),
        Op::GroupFMin => Step::Call(Cl::fmin),
        Op::GroupSMax => Step::Call(Cl::s_max),
        Op::GroupUMax => Step::Call(Cl::u_max),
        Op::GroupFMax => Step::Call(Cl::fmax),
        _ => return None,
    })
}

/// A GPU folds the sub-group in halves. Told to get it wrong, it starts with neighbours.
fn reduce(code: &mut Code, step: Step, ty: Word, input: Word) -> Word {
    code.require(Capability::SubgroupShuffleINTEL);
    let distances = if is_wrong("reductions") { [1, 2, 4, 8, 16] } else { [16, 8, 4, 2, 1] };
    distances.into_iter().fold(input, |own, distance| {
        let int = code.int(32);
        let distance = code.builder.constant_bit32(int, distance);
        let both = [own, code.add(Op::SubgroupShuffleXorINTEL, ty, &[own, distance])];
        match step {
            Step::Instruction(op) => code.add(op, ty, &both),
            Step::Call(function @ (Cl::fmin | Cl::fmax)) => extreme(code, function, ty, both),
            Step::Call(function) => code.call(function, ty, &both),
        }
    })
}
