//! What Intel's GPU compiler would refuse, or is known to get wrong. The CPU runtime takes it all.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, ExecutionMode, Op, Word};

use crate::device::MAX_ARGUMENT_BYTES;
use crate::settings::{Doubles, Model, SPIRV_VERSION};

/// The CPU divides exactly and reaches all memory without these. A GPU does not.
const NEEDED_OPTIONS: [&str; 2] =
    ["-ze-fp32-correctly-rounded-divide-sqrt", "-ze-opt-greater-than-4GB-buffer-required"];

pub fn check(model: &Model, options: &str, module: &Module) -> Result<(), String> {
    if let Some(missing) = NEEDED_OPTIONS.iter().find(|option| !options.contains(*option)) {
        return Err(format!("a GPU would give other results without {missing}"));
    }
    let mentions = |section: &[Instruction], operand: Operand| {
        section.iter().any(|inst| inst.operands.contains(&operand))
    };
    let has = |capability: Capability| mentions(&module.capabilities, capability.into());
    let imports = |start: &str| {
        let mut operands = module.annotations.iter().flat_map(|note| &note.operands);
        operands.any(|it| matches!(it, Operand::LiteralString(name) if name.starts_with(start)))
    };
    let (major, minor) = module.header.as_ref().ok_or("the module has no header")?.version();
    let emulates = has(Capability::Float64) && model.doubles != Doubles::Native;
    let can_emulate = model.doubles == Doubles::Emulated && options.contains("-ze-fp64-gen-emu");
    let has_fixed_width = mentions(&module.execution_modes, ExecutionMode::SubgroupSize.into());
    let arguments = module.functions.iter().map(|it| it.parameters.len() as u32).max();
    let [architecture, release] = model.ip_version;

    let faults = [
        (u32::from(major) << 16 | u32::from(minor) > *SPIRV_VERSION, "this SPIR-V is too new"),
        (emulates && !can_emulate, "this model has no double precision"),
        (
            emulates && has_fixed_width && !options.contains("EmulationFunctionControl=1"),
            "calls of the emulation of doubles would give wrong results at this width",
        ),
        (arguments.unwrap_or(0) * 8 > MAX_ARGUMENT_BYTES, "the arguments take too many bytes"),
        (
            has(Capability::SubgroupMatrixMultiplyAccumulateINTEL) && architecture < 20,
            "this model has no matrix units for sub-groups of 32",
        ),
        (
            imports("__builtin_IB_lsc_") && (architecture, release) < (12, 50),
            "this model has no control over its caches",
        ),
        (shuffles_a_widened_half_word(module), "a shuffle of 16 bits might be moved past a branch"),
    ];
    faults.iter().find(|fault| fault.0).map_or(Ok(()), |fault| Err(fault.1.into()))
}

fn shuffles_a_widened_half_word(module: &Module) -> bool {
    let by_id: HashMap<Word, &Instruction> =
        module.all_inst_iter().filter_map(|inst| Some((inst.result_id?, inst))).collect();
    let operand = |inst: &Instruction, index: usize| by_id[&inst.operands[index].unwrap_id_ref()];
    module.all_inst_iter().any(|inst| {
        let value = match inst.class.opcode {
            Op::GroupNonUniformShuffle => operand(inst, 1),
            Op::SubgroupShuffleINTEL
            | Op::SubgroupShuffleXorINTEL
            | Op::SubgroupShuffleUpINTEL
            | Op::SubgroupShuffleDownINTEL => operand(inst, 0),
            _ => return false,
        };
        let is_half_word = |ty| by_id[&ty].operands[0] == Operand::LiteralBit32(16);
        value.class.opcode == Op::UConvert
            && operand(value, 0).result_type.is_some_and(is_half_word)
    })
}
