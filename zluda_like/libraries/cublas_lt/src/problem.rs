//! A product as its descriptors give it, checked as far as can be without its pointers.

use anywarp_base::{Element, Error, Result, unsupported, valid};

use crate::descriptors::{FILL_FULL, IMPLIED_TYPE, Layout, Matmul};
use crate::epilogue::{Activation, Bias, Epilogue};
use crate::operand::{Operand, Order};
use crate::types::{Type, Types};

/// The scale modes that we have: one number, or one for each row of A or column of B.
const ONE_SCALE: i32 = 0;
pub const SCALE_VECTOR: i32 = 3;
/// In bits.
const MASK_ALIGNMENT: i64 = 128;

/// Where `alpha` or `beta` is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Factor {
    Host,
    Device,
    /// On the device, one for each row.
    Vector,
    Zero,
}

#[derive(Clone, Copy)]
pub struct Problem {
    pub how: Matmul,
    pub types: Types,
    /// A, B, C and D.
    pub operands: [Operand; 4],
    pub factors: [Factor; 2],
    pub epilogue: Epilogue,
    pub bias_type: Element,
    pub aux_type: Element,
}

/// Those of A, B, C and D. D's serves for C if that has none.
pub type Layouts<'a> = (&'a Layout, &'a Layout, Option<&'a Layout>, &'a Layout);

impl Problem {
    pub fn new(how: &Matmul, (a, b, c, d): Layouts) -> Result<Problem> {
        let c = c.unwrap_or(d);
        let types =
            Types::new(how.compute_type, how.scale_type, [a, b, c, d].map(|it| it.data_type))?;
        valid(c.order == d.order && how.fill_mode == FILL_FULL)?;
        let [a, b] = [Operand::new(a, how.operation_a)?, Operand::new(b, how.operation_b)?];
        let [c, d] = [Operand::new(c, 0)?, Operand::new(d, 0)?];
        let operands = [a, b, c, d];
        let is_tiled = operands.iter().any(|it| it.tiling().is_some());
        if how.operation_c != 0 || (is_tiled && types.a != Type::Plain(Element::I8)) {
            return Err(Error::NotSupported);
        }
        let ([batches, m, n], k) = (d.shape(), a.shape()[2]);
        valid(
            [a, b, c].map(|it| it.shape()) == [[batches, m, k], [batches, k, n], [batches, m, n]],
        )?;
        valid(
            [a, b, d].iter().all(Operand::is_spaced) && (c.is_spaced() || c.layout.leading == 0),
        )?;

        let factors = match how.pointer_mode {
            0 => [Factor::Host; 2],
            1 => [Factor::Device; 2],
            2 => [Factor::Vector; 2],
            3 => [Factor::Vector, Factor::Zero],
            4 => [Factor::Vector, Factor::Host],
            _ => return Err(Error::InvalidValue),
        };
        check_scales(how, &types)?;
        let epilogue = Epilogue::of(how.epilogue).ok_or(Error::NotSupported)?;
        let (bias_type, aux_type) = epilogue_types(how, &types, epilogue)?;
        let problem =
            Problem { how: *how, types, operands, factors, epilogue, bias_type, aux_type };
        problem.check_epilogue()?;
        if operands.iter().any(Operand::is_listed) && epilogue != Epilogue::NONE {
            return Err(Error::NotSupported);
        }
        Ok(problem)
    }

    /// Whether one product does it all.
    pub fn is_plain(&self) -> bool {
        self.epilogue == Epilogue::NONE && self.has_plain_scales()
    }

    pub fn has_plain_scales(&self) -> bool {
        self.factors[0] != Factor::Vector
            && !self.types.has_float8()
            && self.types.d != Type::Plain(Element::I8)
    }

    fn check_epilogue(&self) -> Result {
        let (Problem { how, types, epilogue, .. }, d) = (self, &self.operands[3]);
        let is_real = !types.scale.is_complex() && !types.scale.is_integer();
        let is_by_rows =
            d.order == Order::Rows && (epilogue.bias != Bias::None || epilogue.has_aux);
        let sums_factors = matches!(epilogue.bias, Bias::SumOfA | Bias::SumOfB);
        if (*epilogue != Epilogue::NONE && !is_real)
            || is_by_rows
            || (sums_factors && types.a == Type::Plain(Element::I8))
        {
            return Err(Error::NotSupported);
        }
        let is_mask = matches!(epilogue.activation, Activation::Relu | Activation::ReluSlope);
        let is_aligned = how.aux_leading % MASK_ALIGNMENT == 0 && how.aux_stride % 8 == 0;
        valid(
            !epilogue.has_aux
                || (how.aux_leading >= d.shape()[1] as i64 && (is_aligned || !is_mask)),
        )
    }
}

/// Only floats of 8 bits are scaled.
fn check_scales(how: &Matmul, types: &Types) -> Result {
    let modes = [how.a_scale_mode, how.b_scale_mode];
    let other_modes = [how.c_scale_mode, how.d_scale_mode, how.aux_scale_mode, how.out_scale_mode];
    let has_modes = modes != [ONE_SCALE; 2] || other_modes != [ONE_SCALE; 4];
    let has_inputs = how.a_scale | how.b_scale | how.c_scale != 0 || how.fast_sums != 0;
    valid(
        types.has_float8()
            || !(has_modes || has_inputs || how.aux_scale | how.aux_peak | how.out_scale != 0),
    )?;
    valid(matches!(types.d, Type::Byte(_)) || how.d_scale | how.d_peak == 0)?;
    if modes.iter().any(|mode| ![ONE_SCALE, SCALE_VECTOR].contains(mode))
        || other_modes != [ONE_SCALE; 4]
        || how.out_scale != 0
    {
        return unsupported("scales for blocks of a matrix in cuBLASLt");
    }
    if how.aux_scale | how.aux_peak != 0 {
        return unsupported("a scaled auxiliary matrix in cuBLASLt");
    }
    if how.unnamed != 0 {
        return unsupported("attribute 16 of a cublasLtMatmulDesc_t");
    }
    Ok(())
}

/// Those of the bias and of the auxiliary matrix.
fn epilogue_types(how: &Matmul, types: &Types, epilogue: Epilogue) -> Result<(Element, Element)> {
    let output = types.c.stored();
    let usual_bias = match output {
        Element::I8 => Element::F32,
        Element::F32 if types.has_float8() => Element::Bf16,
        _ => output,
    };
    let chosen = |code, usual, is_used: bool| match code {
        _ if code == IMPLIED_TYPE || !is_used => Ok(usual),
        _ => match Type::of(code).map_err(|_| Error::InvalidValue)? {
            Type::Byte(_) if types.has_float8() => {
                unsupported("an auxiliary matrix of 8-bit floats in cuBLASLt")
            }
            given => valid(given == Type::Plain(usual)).map(|()| usual),
        },
    };
    let has_matrix =
        epilogue.has_aux && matches!(epilogue.activation, Activation::Gelu | Activation::GeluSlope);
    Ok((
        chosen(how.bias_type, usual_bias, epilogue.bias != Bias::None)?,
        chosen(how.aux_type, output, has_matrix)?,
    ))
}
