//! `OpSubgroupMatrixMultiplyAccumulateINTEL`, by its specification, as a function of shuffles.
//!
//! The result has 8 rows and 16 columns, and a sub-group of 32 holds two rows in each component.
//! B is alike, with a word of each column in place of a row. A's components hold its rows one after
//! another, of 8 words each.

use std::collections::HashMap;

use rspirv::dr::{Block, Function, Instruction, Operand};
use rspirv::spirv::{
    BuiltIn, Capability, FunctionControl, MatrixMultiplyAccumulateOperands as Packing, Op,
    OpenclStd100Op, Word,
};

use super::{Code, turn};
use crate::settings::is_wrong;

const WORDS_IN_A_ROW: u32 = 8;

#[derive(Clone, Copy, PartialEq)]
enum Format {
    Half,
    BFloat,
    Tf32,
    Int { bits: u32, is_signed: bool },
}

pub(super) fn provide(code: &mut Code) {
    let mut functions = HashMap::new();
    code.each(|code, inst| {
        if inst.class.opcode == Op::SubgroupMatrixMultiplyAccumulateINTEL {
            let [depth, a, b, c] = [0, 1, 2, 3].map(|index| inst.operands[index].unwrap_id_ref());
            let packing = inst.operands[4].unwrap_matrix_multiply_accumulate_operands();
            let args = [a, b, c, code.read(BuiltIn::LocalInvocationId)];
            let depth = code.global(depth).operands[0].unwrap_literal_bit32();
            assert_eq!(
                depth * format(packing, 0).bits(),
                32 * WORDS_IN_A_ROW,
                "K is not the unit's"
            );
            let function = *functions.entry(packing).or_insert_with(|| define(code, packing, args));
            let operands = [function].into_iter().chain(args).map(Operand::IdRef).collect();
            turn(inst, Op::FunctionCall, operands);
        }
        true
    });
    if !functions.is_empty() {
        let module = code.builder.module_mut();
        let capability = Capability::SubgroupMatrixMultiplyAccumulateINTEL;
        module.capabilities.retain(|it| it.operands[0] != capability.into());
        module.extensions.retain(|it| !it.operands[0].unwrap_literal_string().contains("matrix"));
        code.require(Capability::SubgroupShuffleINTEL);
        code.require(Capability::Float16);
    }
}

/// Of A for 0, and of B for 1: each flag for B is the bit above that for A.
fn format(packing: Packing, matrix: u32) -> Format {
    let has = |flag: Packing| packing.bits() & flag.bits() << matrix != 0;
    let is_signed = has(Packing::MATRIX_A_SIGNED_COMPONENTS_INTEL);
    let formats = [
        (Packing::MATRIX_A_PACKED_FLOAT16_INTEL, Format::Half),
        (Packing::MATRIX_A_PACKED_B_FLOAT16_INTEL, Format::BFloat),
        (Packing::MATRIX_ATF32INTEL, Format::Tf32),
        (Packing::MATRIX_A_PACKED_INT8_INTEL, Format::Int { bits: 8, is_signed }),
        (Packing::MATRIX_A_PACKED_INT4_INTEL, Format::Int { bits: 4, is_signed }),
    ];
    formats.into_iter().find(|it| has(it.0)).expect("a format that the unit has").1
}

/// A function of A, B, C and the thread's number, which loops over the words of a row.
fn define(code: &mut Code, packing: Packing, like: [Word; 4]) -> Word {
    let (caller, types) = (std::mem::take(&mut code.out), like.map(|arg| code.types[&arg]));
    let [a, b, c, thread] = types.map(|ty| code.add(Op::FunctionParameter, ty, &[]));
    let parameters = std::mem::take(&mut code.out);
    let [entry, body, exit, next, added] = [(); 5].map(|()| code.builder.id());
    let (int, flag) = (code.int(32), code.builder.type_bool());
    let ids = |words: &[Word]| Vec::from_iter(words.iter().copied().map(Operand::IdRef));
    let block = |code: &mut Code, label, end, args: &[Word]| {
        code.out.push(Instruction::new(end, None, None, ids(args)));
        let label = Some(Instruction::new(Op::Label, None, Some(label), Vec::new()));
        Block { label, instructions: std::mem::take(&mut code.out) }
    };
    let first = block(code, entry, Op::Branch, &[body]);

    let [zero, one, count] = [0, 1, WORDS_IN_A_ROW].map(|it| code.builder.constant_bit32(int, it));
    let word = code.add(Op::Phi, int, &[zero, entry, next, body]);
    let sums = code.add(Op::Phi, types[2], &[c, entry, added, body]);
    let sums = step(code, [0, 1].map(|it| format(packing, it)), [a, b, sums], thread, word);
    code.out.push(Instruction::new(
        Op::CompositeConstruct,
        Some(types[2]),
        Some(added),
        ids(&sums),
    ));
    code.out.push(Instruction::new(Op::IAdd, Some(int), Some(next), ids(&[word, one])));
    let goes_on = code.add(Op::ULessThan, flag, &[next, count]);
    let blocks = vec![
        first,
        block(code, body, Op::BranchConditional, &[goes_on, body, exit]),
        block(code, exit, Op::ReturnValue, &[added]),
    ];

    let (signature, id) = (code.builder.type_function(types[2], types), code.builder.id());
    let operands = vec![FunctionControl::NONE.into(), Operand::IdRef(signature)];
    let def = Some(Instruction::new(Op::Function, Some(types[2]), Some(id), operands));
    let end = Some(Instruction::new(Op::FunctionEnd, None, None, Vec::new()));
    code.builder.module_mut().functions.push(Function { def, end, parameters, blocks });
    code.out = caller;
    id
}

/// Adds the products of one word of each row and column to the lane's four sums.
fn step(
    code: &mut Code,
    formats: [Format; 2],
    [a, b, c]: [Word; 3],
    thread: Word,
    word: Word,
) -> Vec<Word> {
    let int = code.int(32);
    let [of_a, of_b, of_c] =
        [a, b, c].map(|it| code.global(code.types[&it]).operands[0].unwrap_id_ref());
    // What is at a place of the matrix, counted in components across the sub-group.
    let fetch = |code: &mut Code, matrix: Word, ty: Word, place: Word| {
        let (index, lane) = (code.by(Op::UDiv, place, 32), code.by(Op::UMod, place, 32));
        let own = code.add(Op::VectorExtractDynamic, ty, &[matrix, index]);
        let is_narrow = code.global(ty).operands[0] == Operand::LiteralBit32(16);
        let own = code.add(if is_narrow { Op::UConvert } else { Op::Bitcast }, int, &[own]);
        code.add(Op::SubgroupShuffleINTEL, int, &[own, lane])
    };
    let place = |code: &mut Code, row: Word, length: u32, column: Word| {
        let start = code.by(Op::IMul, row, length);
        code.add(Op::IAdd, int, &[start, column])
    };
    let lane = code.by(Op::UMod, thread, 32);
    let (mut column, odd_row) = (code.by(Op::UMod, lane, 16), code.by(Op::UDiv, lane, 16));
    if is_wrong("matrices") {
        column = code.by(Op::BitwiseXor, column, 1);
    }
    let in_b = place(code, word, 16, column);
    let from_b = fetch(code, b, of_b, in_b);
    let terms_of_b = formats[1].terms(code, from_b);

    let sum = |component: u32| {
        let row = code.by(Op::IAdd, odd_row, 2 * component);
        let in_a = place(code, row, WORDS_IN_A_ROW, word);
        let from_a = if formats[0] == Format::Tf32 {
            fetch(code, a, of_a, in_a)
        } else {
            let first = code.by(Op::IMul, in_a, 2);
            let places = [first, code.by(Op::IAdd, first, 1)];
            let [low, high] = places.map(|place| fetch(code, a, of_a, place));
            place(code, high, 1 << 16, low)
        };
        let mut sum = code.extract(of_c, c, component);
        for (x, &y) in formats[0].terms(code, from_a).into_iter().zip(&terms_of_b) {
            sum = if of_c == int {
                let product = code.add(Op::IMul, int, &[x, y]);
                code.add(Op::IAdd, int, &[sum, product])
            } else {
                code.call(OpenclStd100Op::fma, of_c, &[x, y, sum])
            };
        }
        sum
    };
    (0..4).map(sum).collect()
}

impl Format {
    fn bits(self) -> u32 {
        match self {
            Format::Half | Format::BFloat => 16,
            Format::Tf32 => 32,
            Format::Int { bits, .. } => bits,
        }
    }

    /// The elements of a word, from its low bits on, as singles or as words.
    fn terms(self, code: &mut Code, word: Word) -> Vec<Word> {
        let bits = self.bits();
        let term = |place: u32| {
            let top = code.by(Op::ShiftLeftLogical, word, 32 - place * bits);
            let (kept, exponent) = match self {
                Format::Int { is_signed, .. } => {
                    let shift =
                        if is_signed { Op::ShiftRightArithmetic } else { Op::ShiftRightLogical };
                    return code.by(shift, top, 32 - bits);
                }
                Format::Half => (0xffff_0000, 0x7c00_0000),
                Format::BFloat => (0xffff_0000, 0x7f80_0000),
                Format::Tf32 => (0xffff_e000, 0x7f80_0000),
            };
            let (mut top, single) =
                (code.by(Op::BitwiseAnd, top, kept), code.builder.type_float(32, None));
            if is_wrong("matrix-subnormals") {
                top = code.zero_unless(top, exponent);
            }
            if self != Format::Half {
                return code.add(Op::Bitcast, single, &[top]);
            }
            let (short, half) = (code.int(16), code.builder.type_float(16, None));
            let low = code.by(Op::ShiftRightLogical, top, 16);
            let steps = [(Op::UConvert, short), (Op::Bitcast, half), (Op::FConvert, single)];
            steps.into_iter().fold(low, |value, (op, ty)| code.add(op, ty, &[value]))
        };
        (1..=32 / bits).map(term).collect()
    }
}

impl Code {
    fn by(&mut self, op: Op, word: Word, number: u32) -> Word {
        let int = self.int(32);
        let number = self.builder.constant_bit32(int, number);
        self.add(op, int, &[word, number])
    }

    fn zero_unless(&mut self, word: Word, some_of: u32) -> Word {
        let (int, flag) = (self.int(32), self.builder.type_bool());
        let (bits, zero) =
            (self.by(Op::BitwiseAnd, word, some_of), self.builder.constant_null(int));
        let has_some = self.add(Op::INotEqual, flag, &[bits, zero]);
        self.add(Op::Select, int, &[has_some, word, zero])
    }
}
