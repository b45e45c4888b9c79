//! Tells the kernels that compute with halves or bytes. A register of those is through an operation
//! so soon that masks and transpositions cost as much as the work, and removing them repays more code.

use anywarp_ir::{Compound, Conversion, Function, Op, Type};

pub fn has_narrow_work(function: &Function) -> bool {
    function.insts().any(|inst| match inst.op {
        Op::Compound(Compound::Half(..) | Compound::DotBytes(..) | Compound::DotHalfWords(..)) => {
            true
        }
        Op::Convert(Conversion::FloatToFloat) => function.types[inst.args[0]] == Type::B16,
        _ => false,
    })
}
