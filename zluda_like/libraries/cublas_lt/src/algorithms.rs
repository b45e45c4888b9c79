//! The search for algorithms. There is one, which takes every problem, and the product picks its
//! own kernels. What a program configures is kept, and changes nothing.

use std::ffi::c_void;

use anywarp_base::{Element, Error, Items, Out, Result, valid};

use crate::attributes::{self, descriptor, give};
use crate::descriptors::{Matmul, Preference};
use crate::epilogue::Epilogue;
use crate::float8::Float8;
use crate::problem::{Layouts, Problem};
use crate::types::{Type, Types};

/// Programs name NVIDIA's algorithms by number, and -1 is the default. Each is ours.
const IDS: std::ops::Range<i32> = -1..128;
const ID_ATTRIBUTE: i32 = 0;
/// In `cublasLtNumericalImplFlags_t`, the bits for the kind of instruction.
const INSTRUCTIONS: u64 = 0xff;

descriptor! {
    Configuration[48] {
        0 id: i32 = 0,
        1 _tile: u32 = 0,
        2 _splits: i32 = 1,
        3 _reduction_scheme: u32 = 0,
        4 _swizzling: u32 = 0,
        5 _custom_option: u32 = 0,
        6 _stages: u32 = 0,
        7 _inner_shape: u16 = 0,
        8 _cluster_shape: u16 = 0,
    }
}

#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Algorithm {
    configuration: Configuration,
    /// The compute type, the scale type, and those of A, B, C and D.
    codes: [i32; 6],
    _unused: u64,
}

/// `cublasLtMatmulHeuristicResult_t`
#[derive(Debug)]
#[repr(C)]
pub struct Found {
    algorithm: Algorithm,
    needs: Needs,
}

#[derive(Debug, Default)]
#[repr(C)]
struct Needs {
    workspace_bytes: usize,
    status: i32,
    waves: f32,
    _reserved: [i32; 4],
}

const _: () = assert!(size_of::<Algorithm>() == 64 && size_of::<Found>() == 96);

impl Algorithm {
    fn new(id: i32, codes: [i32; 6]) -> Algorithm {
        Algorithm {
            configuration: Configuration { id, ..Configuration::DEFAULT },
            codes,
            _unused: 0,
        }
    }

    fn solving(how: &Matmul, layouts: Layouts) -> Result<Algorithm> {
        let [a, b, c, d] = Problem::new(how, layouts)?.operands.map(|it| it.layout.data_type);
        Ok(Algorithm::new(0, [how.compute_type, how.scale_type, a, b, c, d]))
    }

    fn types(&self) -> Result<Types> {
        let [compute, scale, matrices @ ..] = self.codes;
        Types::new(compute, scale, matrices)
    }

    /// The types of its sums and of its factors, as `cublasLtNumericalImplFlags_t`.
    fn numerics(&self) -> Result<u64> {
        let (sums, factors) = match self.types()?.a {
            Type::Byte(format) => (2, if format == Float8::E4M3 { 0x40 } else { 0x80 }),
            Type::Plain(Element::F16) => (2, 1),
            Type::Plain(Element::Bf16) => (2, 2),
            Type::Plain(Element::F32 | Element::C32) => (2, 8),
            Type::Plain(Element::F64 | Element::C64) => (4, 0x10),
            Type::Plain(Element::I8 | Element::I32) => (8, 0x20),
        };
        Ok(sums << 8 | factors << 16)
    }
}

fn needs() -> Needs {
    Needs { waves: 1.0, ..Needs::default() }
}

pub fn search(
    how: &Matmul,
    layouts: Layouts,
    preference: &Preference,
    wanted: i32,
    results: Items<Found>,
    count: Out<i32>,
) -> Result {
    valid(wanted > 0 && !results.is_null())?;
    count.set(0)?;
    let algorithm = Algorithm::solving(how, layouts)?;
    let (allowed, numerics) = (preference.implementations, algorithm.numerics()?);
    if allowed & INSTRUCTIONS == 0 || allowed & numerics != numerics {
        return Err(Error::NotSupported);
    }
    results.fill([Found { algorithm, needs: needs() }])?;
    count.set(1)
}

pub fn list(codes: [i32; 6], wanted: i32, ids: Items<i32>, count: Out<i32>) -> Result {
    valid(wanted > 0 && !ids.is_null())?;
    count.set(0)?;
    Algorithm::new(0, codes).types()?;
    ids.fill([0])?;
    count.set(1)
}

pub fn init(codes: [i32; 6], id: i32, out: Out<Algorithm>) -> Result {
    valid(IDS.contains(&id))?;
    let algorithm = Algorithm::new(id, codes);
    algorithm.types().and_then(|_| out.set(algorithm))
}

/// The algorithm may lie in the result.
pub fn check(how: &Matmul, layouts: Layouts, algorithm: Algorithm, result: &mut Found) -> Result {
    valid(Algorithm::solving(how, layouts)?.codes == algorithm.codes)?;
    result.needs = needs();
    Ok(())
}

pub fn configure(
    algorithm: &mut Algorithm,
    attribute: i32,
    value: Items<c_void>,
    size: usize,
) -> Result {
    valid(attribute != ID_ATTRIBUTE)?;
    attributes::set(&mut algorithm.configuration, attribute, value, size)
}

pub fn configuration(
    algorithm: &Algorithm,
    attribute: i32,
    to: Items<c_void>,
    room: usize,
    written: Option<Out<usize>>,
) -> Result {
    attributes::get(&algorithm.configuration, attribute, to, room, written)
}

pub fn capability(
    algorithm: &Algorithm,
    attribute: i32,
    to: Items<c_void>,
    room: usize,
    written: Option<Out<usize>>,
) -> Result {
    let types = algorithm.types().map_err(|_| Error::InvalidValue)?;
    let value: u32 = match attribute {
        // Split sums and their schemes, swizzling, triangles, options, negative strides, emulation.
        0..=2 | 5 | 7 | 14 | 22 => 0,
        // Strided batches, a D apart from C, and arrays of pointers.
        3 | 4 | 21 => 1,
        // The lists of tiles and of stages, which are empty and so fit any room.
        6 | 13 => return written.map_or(valid(room > 0), |it| it.set(0)),
        // Tiled orders.
        10 => (types.a == Type::Plain(Element::I8)).into(),
        // Pointer modes.
        11 => 0b11111,
        12 => Epilogue::ALL_BITS,
        15 => return give(&(algorithm.numerics()? | 1).to_ne_bytes(), to, room, written),
        // Alignments.
        16..=19 => {
            [types.a, types.b, types.c, types.d][attribute as usize - 16].stored().bytes() as u32
        }
        _ => return Err(Error::InvalidValue),
    };
    give(&value.to_ne_bytes(), to, room, written)
}
