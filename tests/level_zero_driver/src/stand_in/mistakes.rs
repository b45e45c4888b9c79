//! Arithmetic that the GPU has been told to get wrong.

use rspirv::spirv::Op;

use super::{Code, turn};
use crate::settings::is_wrong;

pub(super) fn make(code: &mut Code) {
    let (halves, dot_products) = (is_wrong("halves"), is_wrong("dot-products"));
    code.each(|code, inst| {
        let mistake = match (inst.class.opcode, inst.result_type) {
            (Op::SDot, _) if dot_products => Op::UDot,
            // Only halves come in pairs.
            (Op::FAdd, Some(ty)) if halves && code.global(ty).class.opcode == Op::TypeVector => {
                Op::FSub
            }
            _ => return true,
        };
        turn(inst, mistake, inst.operands.clone());
        true
    });
}
