//! If all threads load from one address, the runtime keeps one value for the whole work-group across
//! a barrier, even if the load is volatile. It does not if each thread seems to have its own address.

use rspirv::dr::Operand;
use rspirv::spirv::{BuiltIn, MemoryAccess, Op};

use super::Code;

pub(super) fn part_volatile_loads(code: &mut Code) {
    let word = code.int(32);
    code.each(|code, inst| {
        if let (Op::Load, &[Operand::IdRef(pointer), Operand::MemoryAccess(flags), ..]) =
            (inst.class.opcode, &inst.operands[..])
            && flags.contains(MemoryAccess::VOLATILE)
        {
            let parts = [code.read(BuiltIn::LocalInvocationId), code.hidden_zero()];
            let own_zero = code.add(Op::BitwiseAnd, word, &parts);
            let own = code.add(Op::PtrAccessChain, code.types[&pointer], &[pointer, own_zero]);
            inst.operands[0] = Operand::IdRef(own);
        }
        true
    });
}
