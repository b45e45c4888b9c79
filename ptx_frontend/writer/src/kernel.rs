//! A module around one kernel: its parameters and its memory.

use anywarp_ir::{AtomicOp, BlockShape, Kernel, Op, Segment, Space, Special, Type};

use super::Result;
use super::writer::{Home, Writer, list, width};

pub const SHARED: &str = "$shared";
pub const LOCAL: &str = "$local";
pub const PARAMETERS: &str = "$parameters";

/// All of its shared memory is dynamic, so that the two parts adjoin: a launch asks for
/// [`Kernel::shared_bytes`] more than the kernel is to see as dynamic.
pub struct Module {
    pub text: String,
    pub parameters: Vec<Parameter>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    /// The next parameter of the function's entry block.
    Argument(Type),
    /// The [`Kernel::parameter_bytes`] of [`Space::Param`], aligned to 16.
    Bytes,
    /// The segment's address.
    Segment(Segment),
}

pub fn segment_name(segment: Segment) -> String {
    format!("$segment{}", segment as usize)
}

pub fn kernel(kernel: &Kernel) -> Result<Module> {
    let function = &kernel.function;
    let has = |wanted: &dyn Fn(Op) -> bool| function.insts().any(|inst| wanted(inst.op));
    let mut writer = Writer::new(function, "%", Home::Kernel(kernel));
    if kernel.local_bytes > 0 {
        put!(writer, ".local .align 16 .b8 {LOCAL}[{}];", kernel.local_bytes);
    }

    let mut declared = Vec::new();
    for (index, &param) in function.blocks[function.entry()].params.iter().enumerate() {
        let (ty, name) = (function.types[param], format!("$argument{index}"));
        let (bits, register) = (8 * ty.bytes(), writer.register(param));
        let loaded = if ty == Type::B1 { writer.temporary(Type::B8) } else { register };
        put!(writer, "ld.param.u{bits} {loaded}, [{name}];");
        if ty == Type::B1 {
            put!(writer, "setp.ne.u{} {register}, {loaded}, 0;", width(ty));
        }
        declared.push((Parameter::Argument(ty), format!(".param .u{bits} {name}")));
    }
    if has(&|op| matches!(op, Op::Load(access) if access.space == Space::Param)) {
        let bytes = kernel.parameter_bytes;
        declared.push((Parameter::Bytes, format!(".param .align 16 .b8 {PARAMETERS}[{bytes}]")));
    }
    for segment in Segment::ALL {
        if has(&|op| op == Op::Special(Special::SegmentBase(segment))) {
            let declaration = format!(".param .u64 {}", segment_name(segment));
            declared.push((Parameter::Segment(segment), declaration));
        }
    }
    let (parameters, declarations): (_, Vec<_>) = declared.into_iter().unzip();

    let swaps_128 = has(&|op| matches!(op, Op::Atomic(AtomicOp::CompareSwap128, _)));
    let (version, target) = if swaps_128 { ("8.3", "sm_90") } else { ("6.3", "sm_70") };
    let shape = match kernel.shape {
        BlockShape::Exact(size) => format!(".reqntid {}\n", list(&size)),
        BlockShape::Linear | BlockShape::Any => String::new(),
    };
    let text = format!(
        ".version {version}\n.target {target}\n.address_size 64\n\n\
         .extern .shared .align 16 .b8 {SHARED}[];\n\n\
         .visible .entry {}({})\n{shape}{}",
        function.name,
        list(&declarations),
        writer.finish()?
    );
    Ok(Module { text, parameters })
}
