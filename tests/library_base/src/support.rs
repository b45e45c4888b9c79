//! Calls of the driver that must succeed, and memory.

use anywarp_base::{Element, Handle};
use bytemuck::Pod;
use cuda_driver_sys::*;
use half::{bf16, f16};
use num_complex::Complex64;

/// Gives the code of a call of the driver.
macro_rules! attempt {
    ($name:ident($($argument:expr),*)) => {{
        let driver = anywarp_base::Driver::get().unwrap();
        // SAFETY: each use keeps CUDA's contract.
        #[allow(clippy::macro_metavars_in_unsafe, unused_unsafe)]
        unsafe { driver.$name($($argument),*) }
    }};
}

/// Makes a call that must succeed. With `_` as an argument, it gives what is written there.
macro_rules! cu {
    ($name:ident(_ $(, $argument:expr)*)) => {{
        let mut result = Default::default();
        cu!($name(&mut result $(, $argument)*));
        result
    }};
    ($name:ident($($argument:expr),*)) => {
        assert_eq!(attempt!($name($($argument),*)), cuda_driver_sys::CUDA_SUCCESS, stringify!($name))
    };
}

pub struct Buffer {
    pub address: u64,
    bytes: usize,
}

impl Buffer {
    pub fn of<T: Pod>(items: &[T]) -> Buffer {
        let bytes = size_of_val(items);
        let buffer = Buffer { address: cu!(cuMemAlloc_v2(_, bytes.max(1))), bytes };
        cu!(cuMemcpyHtoD_v2(buffer.address, items.as_ptr().cast(), bytes));
        cu!(cuStreamSynchronize(CU_STREAM_LEGACY));
        buffer
    }

    /// After all of the context's work.
    pub fn read<T: Pod>(&self) -> Vec<T> {
        let mut items = vec![T::zeroed(); self.bytes / size_of::<T>()];
        cu!(cuCtxSynchronize());
        cu!(cuMemcpyDtoH_v2(items.as_mut_ptr().cast(), self.address, self.bytes));
        items
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // Some checks end with the context failed or reset.
        attempt!(cuMemFree_v2(self.address));
    }
}

/// A handle with a stream of its own.
pub fn handle() -> Handle {
    let handle = Handle::new().unwrap();
    handle.set_stream(cu!(cuStreamCreate(_, CU_STREAM_NON_BLOCKING.0)));
    handle
}

/// The graph of what `work` gives to the stream, in the strictest mode.
pub fn capture(stream: CUstream, work: impl FnOnce()) -> CUgraph {
    let mut graph = CUgraph::default();
    cu!(cuStreamBeginCapture_v2(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    work();
    cu!(cuStreamEndCapture(stream, &mut graph));
    graph
}

pub fn encode(element: Element, numbers: &[Complex64]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let parts = numbers
        .iter()
        .flat_map(|it| [it.re, it.im].into_iter().take(1 + usize::from(element.is_complex())));
    for part in parts {
        match element {
            Element::F16 => bytes.extend(f16::from_f64(part).to_le_bytes()),
            Element::Bf16 => bytes.extend(bf16::from_f64(part).to_le_bytes()),
            Element::F32 | Element::C32 => bytes.extend((part as f32).to_le_bytes()),
            Element::F64 | Element::C64 => bytes.extend(part.to_le_bytes()),
            // Something that shows, in place of a NaN.
            Element::I8 => bytes.push(if part.is_nan() { 99 } else { part as i8 as u8 }),
            Element::I32 => {
                bytes.extend((if part.is_nan() { 99 } else { part as i32 }).to_le_bytes())
            }
        }
    }
    bytes
}
