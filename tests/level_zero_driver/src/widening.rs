//! Mends a bug of Intel's CPU runtime, which stands in for the GPU.
//!
//! Its vectoriser takes 32-bit indices that are consecutive for consecutive in 64 bits too, though
//! they may wrap within a sub-group. It sees no pattern in an index that is mixed with a zero that
//! it cannot know: the launch's global offset.

use std::collections::HashSet;

use rspirv::binary::Assemble;
use rspirv::dr::{self, Builder, Instruction, Operand};
use rspirv::spirv::{BuiltIn, Decoration, Op, StorageClass, Word};

pub fn hide_indices(spirv: &[u8]) -> Result<Vec<u8>, String> {
    let module = dr::load_bytes(spirv).map_err(|error| error.to_string())?;
    let mut builder = Builder::new_from_module(module);
    let [narrow, wide] = [32, 64].map(|bits| builder.type_int(bits, 0));
    let triple = builder.type_vector(wide, 3);
    let pointer = builder.type_pointer(None, StorageClass::Input, triple);
    let offset = builder.variable(pointer, None, StorageClass::Input, None);
    builder.decorate(offset, Decoration::BuiltIn, [Operand::BuiltIn(BuiltIn::GlobalOffset)]);

    let mut module = builder.module();
    module.entry_points.iter_mut().for_each(|entry| entry.operands.push(Operand::IdRef(offset)));
    let is_narrow = |inst: &&Instruction| inst.result_type == Some(narrow);
    let indices: HashSet<Word> =
        module.all_inst_iter().filter(is_narrow).filter_map(|inst| inst.result_id).collect();
    let bound = &mut module.header.as_mut().ok_or("the module has no header")?.bound;
    for block in module.functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for mut inst in std::mem::take(&mut block.instructions) {
            if matches!(inst.class.opcode, Op::SConvert | Op::UConvert)
                && inst.result_type == Some(wide)
                && indices.contains(&inst.operands[0].unwrap_id_ref())
            {
                let mut add = |op, ty, operands| {
                    *bound += 1;
                    block.instructions.push(Instruction::new(
                        op,
                        Some(ty),
                        Some(*bound - 1),
                        operands,
                    ));
                    Operand::IdRef(*bound - 1)
                };
                let zeros = add(Op::Load, triple, vec![Operand::IdRef(offset)]);
                let zero = add(Op::CompositeExtract, wide, vec![zeros, Operand::LiteralBit32(0)]);
                let zero = add(Op::UConvert, narrow, vec![zero]);
                inst.operands[0] =
                    add(Op::BitwiseXor, narrow, vec![inst.operands[0].clone(), zero]);
            }
            block.instructions.push(inst);
        }
    }
    Ok(module.assemble().into_iter().flat_map(Word::to_le_bytes).collect())
}
