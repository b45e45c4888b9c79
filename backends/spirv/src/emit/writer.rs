//! SPIR-V's bookkeeping: each type, constant and capability once, as it is first needed.

use anywarp_ir::Type;
use rspirv::dr::{Block, Builder, Function, Instruction, Operand};
use rspirv::spirv::{
    Capability, Decoration, FunctionControl, LinkageType, Op, OpenclStd100Op, StorageClass, Word,
};
use rustc_hash::FxHashMap;

use crate::Version;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Ty {
    /// `b1` is SPIR-V's boolean.
    Int(Type),
    Float(Type),
    /// Of integers.
    Vector(Type, u32),
    Floats(Type, u32),
    /// To the type with this identifier.
    Pointer(StorageClass, Word),
}

pub const BOOL: Ty = Ty::Int(Type::B1);
pub const U32: Ty = Ty::Int(Type::B32);

/// An instruction, and the function that it calls.
pub type Routine = (Op, Option<OpenclStd100Op>);

pub struct Writer {
    pub builder: Builder,
    /// The instructions of the block that is being written.
    pub code: Vec<Instruction>,
    library: Word,
    capabilities: Vec<Capability>,
    types: FxHashMap<Ty, Word>,
    constants: FxHashMap<(Ty, u64), Word>,
    imports: FxHashMap<String, Word>,
    routines: FxHashMap<Routine, Word>,
}

impl Writer {
    pub fn new(version: Version) -> Writer {
        let mut builder = Builder::new();
        builder.set_version(1, if version == Version::V1_2 { 2 } else { 3 });
        let library = builder.ext_inst_import("OpenCL.std");
        let (code, capabilities, types, constants, imports, routines) = Default::default();
        Writer { builder, code, library, capabilities, types, constants, imports, routines }
    }

    pub fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }

    pub fn require(&mut self, capability: Capability) {
        if self.has(capability) {
            return;
        }
        self.capabilities.push(capability);
        self.builder.capability(capability);
        let is_first_float_add =
            self.has(Capability::AtomicFloat32AddEXT) != self.has(Capability::AtomicFloat64AddEXT);
        self.builder.extension(match capability {
            Capability::BitInstructions => "SPV_KHR_bit_instructions",
            Capability::SubgroupShuffleINTEL => "SPV_INTEL_subgroups",
            Capability::UnstructuredLoopControlsINTEL => "SPV_INTEL_unstructured_loop_controls",
            Capability::DotProduct => "SPV_KHR_integer_dot_product",
            Capability::SubgroupMatrixMultiplyAccumulateINTEL => {
                "SPV_INTEL_subgroup_matrix_multiply_accumulate"
            }
            Capability::ShaderClockKHR => "SPV_KHR_shader_clock",
            Capability::AtomicFloat32AddEXT | Capability::AtomicFloat64AddEXT
                if is_first_float_add =>
            {
                "SPV_EXT_shader_atomic_float_add"
            }
            _ => return,
        });
    }

    pub fn ty(&mut self, ty: Ty) -> Word {
        if let Some(&id) = self.types.get(&ty) {
            return id;
        }
        match ty {
            Ty::Int(Type::B8) => self.require(Capability::Int8),
            Ty::Int(Type::B16) => self.require(Capability::Int16),
            Ty::Int(Type::B64) => self.require(Capability::Int64),
            Ty::Float(Type::B16) => self.require(Capability::Float16),
            Ty::Float(Type::B64) => self.require(Capability::Float64),
            Ty::Vector(_, 8..) => self.require(Capability::Vector16),
            _ => {}
        }
        let id = match ty {
            BOOL => self.builder.type_bool(),
            Ty::Int(ty) => self.builder.type_int(ty.bits(), 0),
            Ty::Float(ty) => self.builder.type_float(ty.bits(), None),
            Ty::Vector(element, count) => {
                let element = self.ty(Ty::Int(element));
                self.builder.type_vector(element, count)
            }
            Ty::Floats(element, count) => {
                let element = self.ty(Ty::Float(element));
                self.builder.type_vector(element, count)
            }
            Ty::Pointer(class, pointee) => self.builder.type_pointer(None, class, pointee),
        };
        self.types.insert(ty, id);
        id
    }

    pub fn pointer(&mut self, class: StorageClass, pointee: Ty) -> Ty {
        Ty::Pointer(class, self.ty(pointee))
    }

    /// A scalar with these bits, cut to its width.
    pub fn constant(&mut self, ty: Ty, bits: u64) -> Word {
        let (Ty::Int(width) | Ty::Float(width)) = ty else { unreachable!("only scalars") };
        let bits = bits & width.mask();
        if let Some(&id) = self.constants.get(&(ty, bits)) {
            return id;
        }
        let type_id = self.ty(ty);
        let id = match width {
            Type::B1 if bits == 0 => self.builder.constant_false(type_id),
            Type::B1 => self.builder.constant_true(type_id),
            Type::B8 | Type::B16 | Type::B32 => self.builder.constant_bit32(type_id, bits as u32),
            Type::B64 => self.builder.constant_bit64(type_id, bits),
        };
        self.constants.insert((ty, bits), id);
        id
    }

    pub fn word(&mut self, number: u32) -> Word {
        self.constant(U32, number.into())
    }

    pub fn value(&mut self, op: Op, ty: Ty, args: &[Word]) -> Word {
        self.value_with(op, ty, ids(args).collect())
    }

    pub fn value_with(&mut self, op: Op, ty: Ty, operands: Vec<Operand>) -> Word {
        let (ty, id) = (self.ty(ty), self.builder.id());
        self.code.push(Instruction::new(op, Some(ty), Some(id), operands));
        id
    }

    pub fn effect(&mut self, op: Op, args: &[Word]) {
        self.code.push(Instruction::new(op, None, None, ids(args).collect()));
    }

    /// Calls a function of OpenCL.std. None that we use takes a pointer.
    pub fn call(&mut self, function: OpenclStd100Op, ty: Ty, args: &[Word]) -> Word {
        let callee =
            [Operand::IdRef(self.library), Operand::LiteralExtInstInteger(function as u32)];
        self.value_with(Op::ExtInst, ty, callee.into_iter().chain(ids(args)).collect())
    }

    /// Calls a function that the driver's compiler provides.
    pub fn call_imported(&mut self, name: &str, result: Option<Ty>, args: &[(Ty, Word)]) -> Word {
        let result = match result {
            Some(ty) => self.ty(ty),
            None => self.builder.type_void(),
        };
        let known = self.imports.get(name).copied();
        let function = known.unwrap_or_else(|| self.import(name, result, args));
        self.call_function(function, result, args.iter().map(|arg| arg.1))
    }

    /// Calls a function that is never inlined. The first call has `write` make its body.
    pub fn call_outlined(
        &mut self,
        name: Routine,
        ty: Ty,
        args: &[Word],
        write: impl FnOnce(&mut Writer, Ty, &[Word]) -> Word,
    ) -> Word {
        let result = self.ty(ty);
        let function = self.routines.get(&name).copied().unwrap_or_else(|| {
            let caller = std::mem::take(&mut self.code);
            let parameters = Vec::from_iter(args.iter().map(|_| self.parameter(ty)));
            let value =
                write(self, ty, &Vec::from_iter(parameters.iter().filter_map(|it| it.result_id)));
            self.effect(Op::ReturnValue, &[value]);
            let label = Some(Instruction::new(Op::Label, None, Some(self.builder.id()), vec![]));
            let body = Block { label, instructions: std::mem::replace(&mut self.code, caller) };
            self.function(result, FunctionControl::DONT_INLINE, parameters, vec![body])
        });
        self.routines.insert(name, function);
        self.call_function(function, result, args.iter().copied())
    }

    fn call_function(
        &mut self,
        function: Word,
        result: Word,
        args: impl Iterator<Item = Word>,
    ) -> Word {
        let (id, operands) = (self.builder.id(), [function].into_iter().chain(args));
        let operands = operands.map(Operand::IdRef).collect();
        self.code.push(Instruction::new(Op::FunctionCall, Some(result), Some(id), operands));
        id
    }

    fn import(&mut self, name: &str, result: Word, args: &[(Ty, Word)]) -> Word {
        self.require(Capability::Linkage);
        let parameters = args.iter().map(|arg| self.parameter(arg.0)).collect();
        let id = self.function(result, FunctionControl::NONE, parameters, Vec::new());
        let linkage = [name.into(), LinkageType::Import.into()];
        self.builder.decorate(id, Decoration::LinkageAttributes, linkage);
        self.imports.insert(name.to_owned(), id);
        id
    }

    pub fn parameter(&mut self, ty: Ty) -> Instruction {
        Instruction::new(Op::FunctionParameter, Some(self.ty(ty)), Some(self.builder.id()), vec![])
    }

    /// One without blocks is only declared, and those come first.
    pub fn function(
        &mut self,
        result: Word,
        control: FunctionControl,
        parameters: Vec<Instruction>,
        blocks: Vec<Block>,
    ) -> Word {
        let types = parameters.iter().filter_map(|it| it.result_type);
        let (signature, id) = (self.builder.type_function(result, types), self.builder.id());
        let operands = vec![control.into(), Operand::IdRef(signature)];
        let functions = &mut self.builder.module_mut().functions;
        let place = if blocks.is_empty() { 0 } else { functions.len() };
        functions.insert(
            place,
            Function {
                def: Some(Instruction::new(Op::Function, Some(result), Some(id), operands)),
                parameters,
                blocks,
                end: Some(Instruction::new(Op::FunctionEnd, None, None, vec![])),
            },
        );
        id
    }

    pub fn select(&mut self, ty: Ty, condition: Word, if_set: Word, if_clear: Word) -> Word {
        self.value(Op::Select, ty, &[condition, if_set, if_clear])
    }

    pub fn extract(&mut self, ty: Ty, vector: Word, index: u32) -> Word {
        let operands = vec![Operand::IdRef(vector), Operand::LiteralBit32(index)];
        self.value_with(Op::CompositeExtract, ty, operands)
    }
}

pub fn ids(words: &[Word]) -> impl Iterator<Item = Operand> + '_ {
    words.iter().copied().map(Operand::IdRef)
}
