//! The functions that Intel's GPU compiler provides under names of its own. A CPU's caches agree
//! with each other, so an access that passes them by need only be volatile.

use std::collections::HashMap;

use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Capability, MemoryAccess, MemorySemantics, Op, Scope, Word};

use super::{Code, turn};
use crate::settings::is_wrong;

pub(super) fn provide(code: &mut Code) -> Result<(), String> {
    let module = code.builder.module_mut();
    let mut names = HashMap::new();
    module.annotations.retain(|note| match &note.operands[..] {
        [Operand::IdRef(id), _, Operand::LiteralString(name), _] => name
            .strip_prefix("__builtin_IB_")
            .map(|name| names.insert(*id, name.to_owned()))
            .is_none(),
        _ => true,
    });
    module.functions.retain(|it| it.def_id().is_none_or(|id| !names.contains_key(&id)));

    let mut unknown = None;
    code.each(|code, inst| {
        let is_call = inst.class.opcode == Op::FunctionCall;
        let args = Vec::from_iter(inst.operands.iter().filter_map(Operand::id_ref_any));
        let Some(name) = args.first().filter(|_| is_call).and_then(|it| names.get(it)) else {
            return true;
        };
        match (name.as_str(), &args[1..]) {
            ("sub_group_barrier", []) => return false,
            ("read_cycle_counter", []) => {
                code.require(Capability::ShaderClockKHR);
                let word = code.int(32);
                let scope = code.builder.constant_bit32(word, Scope::Device as u32);
                turn(inst, Op::ReadClockKHR, vec![Operand::IdScope(scope)]);
            }
            ("lsc_fence_evict_to_memory", []) | ("lsc_fence_global_untyped", [_, _]) => {
                fence(code, inst);
            }
            (_, &[from, _, _]) if name.starts_with("lsc_load_global_") => load(code, inst, from),
            (_, &[to, _, value, _]) if name.starts_with("lsc_store_global_") => {
                let (ty, access) = pointee(code, to);
                let is_wider = code.types[&value] != ty;
                let value = if is_wider { code.add(Op::UConvert, ty, &[value]) } else { value };
                let operands = [[to, value].map(Operand::IdRef), access].concat();
                *inst = Instruction::new(Op::Store, None, None, operands);
            }
            _ => unknown = Some(format!("undefined reference to __builtin_IB_{name}")),
        }
        true
    });
    unknown.map_or(Ok(()), Err)
}

fn load(code: &mut Code, call: &mut Instruction, from: Word) {
    let (ty, access) = pointee(code, from);
    let loaded = match is_wrong("uncached-access") {
        true => code.builder.constant_null(ty),
        false => code.add_with(Op::Load, ty, [&[Operand::IdRef(from)], &access[..]].concat()),
    };
    let op = if call.result_type == Some(ty) { Op::CopyObject } else { Op::UConvert };
    turn(call, op, vec![Operand::IdRef(loaded)]);
}

/// Its type, and the operands of a volatile access to it.
fn pointee(code: &Code, pointer: Word) -> (Word, [Operand; 2]) {
    let ty = code.global(code.types[&pointer]).operands[1].unwrap_id_ref();
    let bytes = code.global(ty).operands[0].unwrap_literal_bit32() / 8;
    (ty, [(MemoryAccess::VOLATILE | MemoryAccess::ALIGNED).into(), Operand::LiteralBit32(bytes)])
}

fn fence(code: &mut Code, call: &mut Instruction) {
    let order = MemorySemantics::SEQUENTIALLY_CONSISTENT | MemorySemantics::CROSS_WORKGROUP_MEMORY;
    let word = code.int(32);
    let args = [Scope::CrossDevice as u32, order.bits()];
    let operands = args.map(|it| Operand::IdRef(code.builder.constant_bit32(word, it)));
    *call = Instruction::new(Op::MemoryBarrier, None, None, operands.into());
}
