//! Runs a product: as one where that does it all, and else with kernels before and after.

use std::ffi::c_void;

use anywarp_base::{Element, Error, Matrix, Result, Scalar, Stream, read_scalar, valid};
use anywarp_product::{Product, multiply};
use anywarp_tensor::{Elementwise, Join, Reduction, Temporary, Tensor, fill};

use crate::epilogue::{Activation, Bias, Epilogue, Finish, Mask, Peak};
use crate::operand::{BATCH, COLUMN, Operand, ROW};
use crate::problem::{Factor, Problem, SCALE_VECTOR};
use crate::transform::convert;
use crate::types::Type;

/// A problem with its pointers.
struct Call<'s> {
    stream: &'s Stream,
    problem: Problem,
    /// `alpha` and `beta`: each is a scalar times a vector, if it has one.
    scalars: [Scalar; 2],
    vectors: [u64; 2],
}

/// The addresses are those of A, B, C and D.
///
/// # Safety
/// `alpha` and `beta` are where the pointer mode says, and any emulation descriptor is valid.
pub unsafe fn matmul(
    stream: &Stream,
    problem: Problem,
    factors: [*const c_void; 2],
    addresses: [u64; 4],
) -> Result {
    let (mut call, scale) =
        (Call { stream, problem, scalars: [Scalar::ONE; 2], vectors: [0; 2] }, problem.types.scale);
    for (index, pointer) in factors.into_iter().enumerate() {
        valid(!pointer.is_null() || problem.factors[index] == Factor::Zero)?;
        match problem.factors[index] {
            // SAFETY: the caller's promise.
            Factor::Host => call.scalars[index] = unsafe { read_scalar(pointer, scale) }?,
            Factor::Device => call.scalars[index] = Scalar::At(pointer as u64, scale),
            Factor::Vector => call.vectors[index] = pointer as u64,
            Factor::Zero => call.scalars[index] = Scalar::ZERO,
        }
    }
    let ([a, b, c, d], how) = (problem.operands, &problem.how);
    let d = d.at(addresses[3])?;
    let c = if addresses[2] == 0 && !call.reads_c() { d } else { c.at(addresses[2])? };
    let is_alike = c.layout.leading == d.layout.leading && c.data_type == d.data_type;
    valid(c.address != d.address || is_alike || d.shape().contains(&0))?;
    call.problem.operands = [a.at(addresses[0])?, b.at(addresses[1])?, c, d];
    valid(problem.epilogue.bias == Bias::None || how.bias != 0)?;
    if problem.epilogue.has_aux && how.aux == 0 {
        let is_written = matches!(problem.epilogue.activation, Activation::Relu | Activation::Gelu);
        return Err(if is_written { Error::NotSupported } else { Error::InvalidValue });
    }
    // SAFETY: the caller's promise.
    if let Some(emulation) = unsafe { how.emulation.as_ref() }.filter(|it| it.mantissa_bits != 0) {
        // This says that nothing was emulated.
        fill(stream, Tensor::scalar(emulation.mantissa_bits, Element::I32), -1.0)?;
    }
    call.run_converted()
}

impl Call<'_> {
    fn reads_c(&self) -> bool {
        self.scalars[1] != Scalar::ZERO
    }

    /// What a product or an epilogue cannot take as it is goes through plain copies.
    fn run_converted(mut self) -> Result {
        let (given, mut copies) = (self.problem.operands, Vec::new());
        for (index, operand) in given.iter().enumerate() {
            let needs_copy = match index {
                0 | 1 => self.problem.types.has_float8(),
                _ => operand.is_listed() && !self.problem.is_plain(),
            };
            if needs_copy || operand.tiling().is_some() {
                let data_type = if index < 2 {
                    Type::Plain(operand.data_type.widened())
                } else {
                    operand.data_type
                };
                let element = data_type.stored();
                let address = copies
                    .push_mut(Temporary::new(self.stream, element, &operand.shape())?)
                    .address;
                self.problem.operands[index] = Operand::packed(data_type, operand.shape(), address);
                if index < 2 || (index == 2 && self.reads_c()) {
                    convert(self.stream, &self.problem.operands[index], operand)?;
                }
            }
        }
        self.run()?;
        let d = &self.problem.operands[3];
        if d.address == given[3].address { Ok(()) } else { convert(self.stream, &given[3], d) }
    }

    fn run(&self) -> Result {
        let Problem { operands: [a, b, c, d], epilogue, bias_type, .. } = self.problem;
        let output = d.data_type.stored();
        if self.problem.is_plain() {
            return self.multiply(output, [c.matrix(), d.matrix()], self.scalars);
        }
        let only_adds = epilogue == Epilogue { bias: Bias::Added, ..Epilogue::NONE };
        if only_adds && self.problem.has_plain_scales() && !self.reads_c() && bias_type == output {
            let bias = self.bias(ROW).with_axis(COLUMN, 1, 0).matrix();
            return self.multiply(output, [bias, d.matrix()], [self.scalars[0], Scalar::ONE]);
        }
        self.run_in_steps()?;
        match epilogue.bias {
            Bias::SumOfA => Join::Add.reduce(self.stream, [a.tensor()], self.bias(ROW)),
            Bias::SumOfB => Join::Add.reduce(self.stream, [b.tensor()], self.bias(COLUMN)),
            Bias::None | Bias::Added | Bias::SumOfD => Ok(()),
        }
    }

    fn multiply(&self, output: Element, [c, d]: [Matrix; 2], [alpha, beta]: [Scalar; 2]) -> Result {
        let [a, b, ..] = self.problem.operands;
        let ([batches, m, k], n, factors) = (a.shape(), b.shape()[COLUMN], a.data_type.stored());
        let (a, b, sum) = (a.matrix(), b.matrix(), factors.sum());
        let product = Product { m, n, k, batches, factors, sum, output, a, b, c, d, alpha, beta };
        multiply(self.stream, &product, self.problem.types.singles)
    }

    fn run_in_steps(&self) -> Result {
        let Problem { operands: [a, _, c, d], how, types, epilogue, .. } = self.problem;
        let (stream, [_, m, _], d_tensor) = (self.stream, d.shape(), d.tensor());
        let sum = match a.data_type.stored().sum() {
            Element::I32 => types.scale,
            sum => sum,
        };
        let writes_mask = epilogue.has_aux && epilogue.activation == Activation::Relu;
        let is_in_place = self.reads_c() && c.address == d.address;
        let fits_in_d = d.data_type == Type::Plain(sum) && !is_in_place && !writes_mask;
        let scratch = (!fits_in_d).then(|| Temporary::like(stream, sum, &d_tensor)).transpose()?;
        let product = *scratch.as_deref().unwrap_or(&d_tensor);
        let alpha = if self.scalars[0] == Scalar::ZERO { Scalar::ZERO } else { Scalar::ONE };
        self.multiply(sum, [product.matrix(); 2], [alpha, Scalar::ZERO])?;

        let optional = self.optional_tensors();
        let finish = Finish {
            activation: epilogue.activation,
            output: d.data_type,
            scale: types.scale.sum(),
            keeps: writes_mask || epilogue.bias == Bias::SumOfD || how.d_peak != 0,
            has: optional.map(|it| it.address != 0),
        };
        let mut tensors = [Tensor::NONE; 12];
        tensors[..3].copy_from_slice(&[d_tensor, product, Tensor::index(ROW, m)]);
        tensors[3..]
            .copy_from_slice(&optional.map(|it| if it.address == 0 { Tensor::NONE } else { it }));
        finish.run(stream, self.scalars, tensors)?;

        if writes_mask {
            let bytes = m.div_ceil(8);
            let (mask, eights) =
                (self.mask().with_axis(ROW, bytes, 1), product.with_axis(ROW, bytes, 8));
            Mask.run(stream, m, [mask, eights, Tensor::index(ROW, bytes)])?;
        }
        if epilogue.bias == Bias::SumOfD {
            Join::Add.reduce(stream, [product], self.bias(ROW))?;
        }
        match how.d_peak {
            0 => Ok(()),
            peak => Peak { after_relu: epilogue.activation == Activation::Relu }.reduce(
                stream,
                [product],
                Tensor::scalar(peak, Element::F32),
            ),
        }
    }

    /// As [`Finish`] takes them. One that is absent has no address.
    fn optional_tensors(&self) -> [Tensor; 9] {
        let Problem { operands: [.., c, d], how, types, epilogue, aux_type, .. } = self.problem;
        let [batches, m, n] = d.shape();
        let only_if = |is_used: bool, tensor| if is_used { tensor } else { Tensor::NONE };
        let aux = match epilogue.activation {
            Activation::Gelu | Activation::GeluSlope if epilogue.has_aux => Tensor::new(
                how.aux,
                aux_type,
                [(batches, how.aux_stride), (m, 1), (n, how.aux_leading)],
            ),
            activation => only_if(activation == Activation::ReluSlope, self.mask()),
        };
        let [alphas, betas] = self.vectors.map(|it| self.vector(it, types.scale, ROW, 0));
        let alpha_stride =
            if self.problem.factors[1] == Factor::Host { how.alpha_stride } else { 0 };
        let scale = |address, mode, axis| match mode {
            SCALE_VECTOR => self.vector(address, Element::F32, axis, d.shape()[axis] as i64),
            _ => Tensor::scalar(address, Element::F32),
        };
        [
            only_if(self.reads_c(), c.tensor()),
            only_if(epilogue.bias == Bias::Added, self.bias(ROW)),
            aux,
            alphas.with_axis(BATCH, batches, alpha_stride),
            scale(how.a_scale, how.a_scale_mode, ROW),
            scale(how.b_scale, how.b_scale_mode, COLUMN),
            betas,
            Tensor::scalar(how.c_scale, Element::F32),
            Tensor::scalar(how.d_scale, Element::F32),
        ]
    }

    /// It has an element for each row, or each column, of each D.
    fn vector(&self, address: u64, element: Element, axis: usize, batch_stride: i64) -> Tensor {
        let shape = self.problem.operands[3].shape();
        Tensor::new(address, element, [(shape[BATCH], batch_stride)]).with_axis(
            axis,
            shape[axis],
            1,
        )
    }

    fn bias(&self, axis: usize) -> Tensor {
        let Problem { how, bias_type, .. } = &self.problem;
        self.vector(how.bias, *bias_type, axis, how.bias_stride)
    }

    /// The first byte of each of its columns.
    fn mask(&self) -> Tensor {
        let ([batches, _, n], how) = (self.problem.operands[3].shape(), &self.problem.how);
        Tensor::new(
            how.aux,
            Element::I8,
            [(batches, how.aux_stride / 8), (1, 0), (n, how.aux_leading / 8)],
        )
    }
}
