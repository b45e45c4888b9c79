//! The runtime's vectoriser takes 32-bit indices that are consecutive for consecutive in 64 bits
//! too, though they may wrap within a sub-group. It sees no pattern in an index that is mixed with a
//! zero that it cannot know.

use rspirv::dr::Operand;
use rspirv::spirv::Op;

use super::Code;

pub(super) fn hide_indices(code: &mut Code) {
    let [narrow, wide] = [32, 64].map(|bits| code.int(bits));
    code.each(|code, inst| {
        if matches!(inst.class.opcode, Op::SConvert | Op::UConvert)
            && inst.result_type == Some(wide)
            && let index = inst.operands[0].unwrap_id_ref()
            && code.types[&index] == narrow
        {
            let zero = code.hidden_zero();
            inst.operands[0] = Operand::IdRef(code.add(Op::BitwiseXor, narrow, &[index, zero]));
        }
        true
    });
}
