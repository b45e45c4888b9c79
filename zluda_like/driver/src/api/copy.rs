//! Copies of one run of bytes, alone or in batches.

use super::prelude::*;
use crate::core::transfer::{Copy, Place};

fn linear(to: Place, from: Place, bytes: u64) -> Result<Copy> {
    Copy::new(to, from, [bytes, 1, 1])
}

fn host(address: HostAddress) -> Place {
    Place::at(CU_MEMORYTYPE_HOST, address.0)
}

fn device(address: CUdeviceptr) -> Place {
    Place::at(CU_MEMORYTYPE_DEVICE, address)
}

pub fn anywhere(address: CUdeviceptr) -> Place {
    Place::at(CU_MEMORYTYPE_UNIFIED, address)
}

/// A place in an array's first row.
fn array(array: CUarray, offset: u64) -> Place {
    Place { offset: [offset, 0, 0], ..Place::at(CU_MEMORYTYPE_ARRAY, array.0 as u64) }
}

fn blocking(to: Place, from: Place, bytes: u64) -> Result {
    let stream = Stream::implicit()?;
    linear(to, from, bytes)?.run_blocking(&stream)
}

/// Declares a copy's two forms: the one that blocks, and the one with a stream.
macro_rules! copies {
    ($($blocking:ident, $queued:ident: $to:ident($To:ty) <= $from:ident($From:ty);)*) => {
        impl Api {$(
            pub fn $blocking(to: $To, from: $From, bytes: u64) -> Result {
                blocking($to(to), $from(from), bytes)
            }

            pub fn $queued(to: $To, from: $From, bytes: u64, stream: Arc<Stream>) -> Result {
                linear($to(to), $from(from), bytes)?.run_async(&stream)
            }
        )*}
    };
}

copies! {
    cuMemcpy, cuMemcpyAsync: anywhere(CUdeviceptr) <= anywhere(CUdeviceptr);
    cuMemcpyHtoD_v2, cuMemcpyHtoDAsync_v2: device(CUdeviceptr) <= host(HostAddress);
    cuMemcpyDtoH_v2, cuMemcpyDtoHAsync_v2: host(HostAddress) <= device(CUdeviceptr);
    cuMemcpyDtoD_v2, cuMemcpyDtoDAsync_v2: device(CUdeviceptr) <= device(CUdeviceptr);
}

impl Api {
    pub fn cuMemcpyHtoA_v2(to: CUarray, offset: u64, from: HostAddress, bytes: u64) -> Result {
        blocking(array(to, offset), host(from), bytes)
    }

    pub fn cuMemcpyAtoH_v2(to: HostAddress, from: CUarray, offset: u64, bytes: u64) -> Result {
        blocking(host(to), array(from, offset), bytes)
    }

    pub fn cuMemcpyDtoA_v2(to: CUarray, offset: u64, from: CUdeviceptr, bytes: u64) -> Result {
        blocking(array(to, offset), device(from), bytes)
    }

    pub fn cuMemcpyAtoD_v2(to: CUdeviceptr, from: CUarray, offset: u64, bytes: u64) -> Result {
        blocking(device(to), array(from, offset), bytes)
    }

    pub fn cuMemcpyAtoA_v2(to: CUarray, to_at: u64, from: CUarray, at: u64, bytes: u64) -> Result {
        blocking(array(to, to_at), array(from, at), bytes)
    }

    pub fn cuMemcpyHtoAAsync_v2(
        to: CUarray,
        offset: u64,
        from: HostAddress,
        bytes: u64,
        stream: Arc<Stream>,
    ) -> Result {
        linear(array(to, offset), host(from), bytes)?.run_async(&stream)
    }

    pub fn cuMemcpyAtoHAsync_v2(
        to: HostAddress,
        from: CUarray,
        offset: u64,
        bytes: u64,
        stream: Arc<Stream>,
    ) -> Result {
        linear(host(to), array(from, offset), bytes)?.run_async(&stream)
    }

    /// It comes after the work of both contexts, and before their later work.
    pub fn cuMemcpyPeer(
        to: CUdeviceptr,
        to_context: Option<Arc<Context>>,
        from: CUdeviceptr,
        from_context: Option<Arc<Context>>,
        bytes: u64,
    ) -> Result {
        linear(device(to), device(from), bytes)?.run_between([to_context, from_context])
    }

    pub fn cuMemcpyPeerAsync(
        to: CUdeviceptr,
        _: Option<Arc<Context>>,
        from: CUdeviceptr,
        _: Option<Arc<Context>>,
        bytes: u64,
        stream: Arc<Stream>,
    ) -> Result {
        Api::cuMemcpyDtoDAsync_v2(to, from, bytes, stream)
    }

    pub fn cuMemcpyWithAttributesAsync(
        to: CUdeviceptr,
        from: CUdeviceptr,
        bytes: u64,
        attributes: &mut CUmemcpyAttributes,
        stream: Arc<Stream>,
    ) -> Result {
        let copy = linear(anywhere(to), anywhere(from), bytes)?;
        run_batch(vec![copy], vec![attributes.srcAccessOrder], &stream)
    }

    pub fn cuMemcpyBatchAsync(
        to: Items<CUdeviceptr>,
        from: Items<CUdeviceptr>,
        sizes: Items<usize>,
        count: usize,
        attributes: Items<CUmemcpyAttributes>,
        starts: Items<usize>,
        attribute_count: usize,
        failed: Option<Out<usize>>,
        stream: Arc<Stream>,
    ) -> Result {
        failed.offer(usize::MAX);
        batch_starts(&starts, attribute_count, count)?;
        let (to, from, sizes) = (to.first(count)?, from.first(count)?, sizes.first(count)?);
        let copies = (0..count).map(|at| {
            let copy = linear(anywhere(to[at]), anywhere(from[at]), sizes[at] as u64);
            copy.inspect_err(|_| failed.offer(at))
        });
        let orders = attributes.first(attribute_count)?.iter().map(|it| it.srcAccessOrder);
        run_batch(copies.collect::<Result<_>>()?, orders.collect(), &stream)
    }

    pub fn cuMemcpyBatchAsync_v2(
        to: Items<CUdeviceptr>,
        from: Items<CUdeviceptr>,
        sizes: Items<usize>,
        count: usize,
        attributes: Items<CUmemcpyAttributes>,
        starts: Items<usize>,
        attribute_count: usize,
        stream: Arc<Stream>,
    ) -> Result {
        let run = Api::cuMemcpyBatchAsync;
        run(to, from, sizes, count, attributes, starts, attribute_count, None, stream)
    }
}

/// Checks the indexes at which each run of a batch's items starts.
pub fn batch_starts(starts: &Items<usize>, runs: usize, items: usize) -> Result<&[usize]> {
    valid((1..=items).contains(&runs))?;
    let starts = starts.first(runs)?;
    valid(starts[0] == 0 && starts.is_sorted() && starts[runs - 1] < items).map(|()| starts)
}

/// Runs copies, and waits if the program may reuse a source as soon as the call returns.
pub fn run_batch(
    copies: Vec<Copy>,
    orders: Vec<CUmemcpySrcAccessOrder>,
    stream: &Stream,
) -> Result {
    let known = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM.0..=CU_MEMCPY_SRC_ACCESS_ORDER_ANY.0;
    valid(!stream.is_legacy() && orders.iter().all(|order| known.contains(&order.0)))?;
    let are_read_now = orders.iter().all(|&it| it == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL);
    if are_read_now && !stream.is_capturing() && copies.iter().all(Copy::reads_ordinary_memory) {
        return copies.into_iter().try_for_each(|copy| copy.run_async(stream));
    }
    copies.into_iter().try_for_each(|copy| stream.enqueue(Operation::Copy(Box::new(copy))))?;
    match orders.contains(&CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL) {
        true => stream.synchronize(),
        false => Ok(()),
    }
}
