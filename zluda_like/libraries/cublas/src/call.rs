//! Handles, and what a routine knows of the call that it serves.

use std::cell::RefCell;
use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

use anywarp_base::{Element, Error, Extent, Handle, Registry, Result, Scalar, Stream, valid};
use cuda_driver_sys::*;
use once_cell::sync::OnceCell;

use crate::parameters::{Alpha, Pointer, RealAlpha};
use crate::view::{Operand, dense};

pub static HANDLES: Registry<Blas> = Registry::new();
pub static XT_HANDLES: Registry<Blas> = Registry::new();

/// cuBLASLt takes such a handle as one of its own.
pub fn is_handle(handle: usize) -> bool {
    HANDLES.get(handle).is_some()
}

/// Only the first changes what is computed.
#[derive(Clone, Copy)]
pub enum Setting {
    MathMode,
    AtomicsMode,
    MultiprocessorTarget,
    EmulationStrategy,
    EmulatedSpecialValues,
    MantissaControl,
    MostMantissaBits,
    MantissaBitOffset,
    MantissaBitsPointer,
    XtBlockSize,
    XtPinning,
    XtHasDevices,
}

pub struct Blas {
    pub handle: Handle,
    settings: [AtomicI64; Setting::XtHasDevices as usize + 1],
}

impl Blas {
    pub fn new() -> Result<Blas> {
        let blas = Blas { handle: Handle::new()?, settings: Default::default() };
        blas.set(Setting::EmulatedSpecialValues, 0xFFFF);
        blas.set(Setting::XtBlockSize, 1024);
        Ok(blas)
    }

    /// The one that the legacy interface uses.
    pub fn legacy() -> Result<Arc<Blas>> {
        static LEGACY: OnceCell<Arc<Blas>> = OnceCell::new();
        LEGACY.get_or_try_init(|| Blas::new().map(Arc::new)).cloned()
    }

    pub fn get(&self, setting: Setting) -> i64 {
        self.settings[setting as usize].load(Relaxed)
    }

    pub fn set(&self, setting: Setting, value: i64) {
        self.settings[setting as usize].store(value, Relaxed);
    }
}

/// Which of a routine's C functions was called, with its handle.
#[derive(Clone, Copy, Debug)]
pub enum Form {
    Plain(usize),
    /// With integers of 64 bits.
    Wide(usize),
    Legacy,
    /// With matrices in any memory. It returns when they are done.
    Xt(usize),
}

pub struct Call {
    pub blas: Arc<Blas>,
    pub stream: Stream,
    pub form: Form,
    /// The matrices of cuBLASXt, and their copies on the device.
    copies: RefCell<Vec<[Extent; 2]>>,
}

impl Call {
    pub fn run(form: Form, routine: &dyn Fn(&Call) -> Result) -> Result {
        let blas = match form {
            Form::Plain(handle) | Form::Wide(handle) => HANDLES.get(handle),
            Form::Legacy => Blas::legacy().ok(),
            Form::Xt(handle) => XT_HANDLES.get(handle),
        };
        let blas = blas.ok_or(Error::NotInitialized)?;
        let call = Call { stream: blas.handle.stream(), blas, form, copies: RefCell::default() };
        let mut result = routine(&call);
        for [matrix, copy] in call.copies.take() {
            if matrix.is_written {
                result = result.and_then(|()| copy_columns(&call.stream, matrix, copy));
            }
            result = result.and(call.stream.synchronize());
            // SAFETY: it takes no pointer of the host's.
            _ = call.stream.call(|driver, _| unsafe { driver.cuMemFree_v2(copy.matrix.address) });
        }
        result
    }

    pub fn has_device_scalars(&self) -> bool {
        self.blas.handle.has_device_scalars()
    }

    pub fn scalar(&self, pointer: impl ScalarPointer, element: Element) -> Result<Scalar> {
        let (pointer, element) = pointer.typed(element);
        match self.has_device_scalars() {
            true => valid(!pointer.is_null()).map(|()| Scalar::At(pointer.address(), element)),
            false => pointer.scalar(element),
        }
    }

    /// `alpha` and `beta`.
    pub fn scalars(
        &self,
        alpha: impl ScalarPointer,
        beta: impl ScalarPointer,
        element: Element,
    ) -> Result<[Scalar; 2]> {
        Ok([self.scalar(alpha, element)?, self.scalar(beta, element)?])
    }

    /// The size of its integers.
    pub fn integer_bytes(&self) -> usize {
        if matches!(self.form, Form::Wide(_)) { 8 } else { 4 }
    }

    /// A matrix of level 3, where the device reaches it.
    #[inline(always)]
    pub fn input(&self, operand: Operand, element: Element, shape: [i64; 2]) -> Result<Extent> {
        self.reached(operand.matrix(element, shape)?)
    }

    #[inline(always)]
    pub fn output(&self, operand: Operand, element: Element, shape: [i64; 2]) -> Result<Extent> {
        self.reached(operand.matrix(element, shape)?.written())
    }

    pub fn is_xt(&self) -> bool {
        matches!(self.form, Form::Xt(_))
    }

    /// Unlike the rest, cuBLASXt does not scale C by `beta` when the sums are empty.
    pub fn skips(&self, k: i64) -> bool {
        k == 0 && self.is_xt()
    }

    #[inline(always)]
    fn reached(&self, matrix: Extent) -> Result<Extent> {
        if !self.is_xt() || matrix.is_empty() || matrix.matrix.address == 0 {
            return Ok(matrix);
        }
        self.copied(matrix)
    }

    #[cold]
    fn copied(&self, matrix: Extent) -> Result<Extent> {
        let (mut address, bytes) = (0, bytes_of(&matrix)? as usize);
        // SAFETY: it gets a place for its result.
        self.stream.call(|driver, _| unsafe { driver.cuMemAlloc_v2(&mut address, bytes) })?;
        let copy = dense(address, matrix.element, matrix.rows, matrix.columns);
        self.copies.borrow_mut().push([matrix, copy]);
        copy_columns(&self.stream, copy, matrix).map(|()| copy)
    }
}

/// Of a dense copy.
pub fn bytes_of(matrix: &Extent) -> Result<u64> {
    let sizes = [matrix.rows, matrix.columns, matrix.batches];
    sizes
        .into_iter()
        .try_fold(matrix.element.bytes() as u64, u64::checked_mul)
        .ok_or(Error::OutOfMemory)
}

/// Between column-major matrices in any memory.
pub fn copy_columns(stream: &Stream, to: Extent, from: Extent) -> Result {
    let bytes = |elements: u64| elements.saturating_mul(from.element.bytes() as u64) as usize;
    let [dst_pitch, src_pitch] = [to, from].map(|it| bytes(it.matrix.column_stride as u64));
    let (width, height) = (bytes(from.rows), from.columns as usize);
    let is_one_run = height == 1 || [dst_pitch, src_pitch] == [width; 2];
    let copy = CUDA_MEMCPY2D {
        srcMemoryType: CU_MEMORYTYPE_UNIFIED,
        srcDevice: from.matrix.address,
        srcPitch: src_pitch,
        dstMemoryType: CU_MEMORYTYPE_UNIFIED,
        dstDevice: to.matrix.address,
        dstPitch: dst_pitch,
        WidthInBytes: width,
        Height: height,
        ..Default::default()
    };
    // SAFETY: the program vouches for a matrix in the host's memory.
    stream.call(|driver, raw| unsafe {
        match is_one_run {
            true => driver.cuMemcpyAsync(copy.dstDevice, copy.srcDevice, width * height, raw),
            false => driver.cuMemcpy2DAsync_v2(&copy, raw),
        }
    })
}

pub trait ScalarPointer {
    /// With the type of what it leads to, in a routine of this type.
    fn typed(self, element: Element) -> (Pointer, Element);
}

impl ScalarPointer for Pointer {
    fn typed(self, element: Element) -> (Pointer, Element) {
        (self, element)
    }
}

impl ScalarPointer for Alpha {
    fn typed(self, element: Element) -> (Pointer, Element) {
        (self.0, element)
    }
}

impl ScalarPointer for RealAlpha {
    fn typed(self, element: Element) -> (Pointer, Element) {
        (self.0, element.real())
    }
}
