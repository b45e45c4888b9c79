//! A library's work in streams, graphs, threads and contexts. These hold on every back end.

use std::ptr::null_mut;
use std::sync::Barrier;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use anywarp_base::{Batch, Element, Extent, Handle, Matrix, Workspace};
use cuda_driver_sys::*;

use crate::support::{Buffer, capture, handle};
use crate::work::{LENGTH, LONG, after_steps, double, step};

pub fn zeros() -> Buffer {
    Buffer::of(&after_steps(0))
}

/// Holds up a stream until the result is dropped.
pub fn hold(stream: CUstream) -> impl Sized {
    struct Gate(&'static AtomicBool);
    impl Drop for Gate {
        fn drop(&mut self) {
            self.0.store(true, SeqCst);
        }
    }
    unsafe extern "C" fn wait(is_open: *mut c_void) {
        // SAFETY: the flag is never freed.
        while !unsafe { &*is_open.cast::<AtomicBool>() }.load(SeqCst) {
            thread::sleep(std::time::Duration::from_millis(1));
        }
    }
    let is_open: &AtomicBool = Box::leak(Box::default());
    cu!(cuLaunchHostFunc(stream, Some(wait), is_open.as_ptr().cast()));
    Gate(is_open)
}

/// No call waits for the stream, and brief host code does not overtake it.
pub fn order() {
    let handle = handle();
    let data = zeros();
    step(&handle.stream(), data.address, 0);
    let gate = hold(handle.stream().raw());
    for nanoseconds in [0, LONG, 0] {
        step(&handle.stream(), data.address, nanoseconds);
    }
    drop(gate);
    assert_eq!(data.read::<i32>(), after_steps(4));

    // An idle stream still comes after the legacy stream's work.
    let (legacy, blocking, data) =
        (Handle::new().unwrap(), Handle::new().unwrap(), Buffer::of(&[1i32]));
    blocking.set_stream(cu!(cuStreamCreate(_, 0)));
    let gate = hold(legacy.stream().raw());
    legacy.stream().call(|_, raw| attempt!(cuMemsetD32Async(data.address, 5, 1, raw))).unwrap();
    double(&blocking.stream(), Extent::vector(data.address, Element::I32, 1, 1), 0).unwrap();
    drop(gate);
    assert_eq!(data.read::<i32>(), [10]);
}

/// Every kernel is first used inside the capture, and the graph outlives what made it.
pub fn graphs() {
    let handle = handle();
    let (data, stream) = (zeros(), handle.stream().raw());
    let graph = capture(stream, || step(&handle.stream(), data.address, 0));
    assert_eq!(data.read::<i32>(), after_steps(0));
    let executable = cu!(cuGraphInstantiateWithFlags(_, graph, 0));
    cu!(cuGraphDestroy(graph));
    (0..3).for_each(|_| cu!(cuGraphLaunch(executable, stream)));
    cu!(cuGraphExecDestroy(executable));
    assert_eq!(data.read::<i32>(), after_steps(3));

    // With a workspace the graph allocates nothing, and so can be cloned.
    let workspace = Buffer::of(&[0u8; 16 << 10]);
    handle.set_workspace(Workspace { address: workspace.address + 4, bytes: 15 << 10 });
    let graph = capture(stream, || step(&handle.stream(), data.address, LONG));
    let clone = cu!(cuGraphClone(_, graph));
    cu!(cuGraphDestroy(graph));
    cu!(cuGraphLaunch(cu!(cuGraphInstantiateWithFlags(_, clone, 0)), stream));
    assert_eq!(data.read::<i32>(), after_steps(4));
}

/// Work in one stream neither fails nor spoils another thread's capture.
pub fn beside_a_capture() {
    let (handle, other) = (handle(), handle());
    let data = zeros();
    capture(other.stream().raw(), || {
        thread::scope(|scope| _ = scope.spawn(|| step(&handle.stream(), data.address, LONG)));
    });
    assert_eq!(data.read::<i32>(), after_steps(1));
}

/// Threads that have no context share one handle, and meet each kernel for the first time together.
pub fn threads() {
    let (handle, start) = (handle(), Barrier::new(6));
    let all = [(); 6].map(|()| zeros());
    thread::scope(|scope| {
        for data in &all {
            scope.spawn(|| {
                start.wait();
                (0..8).for_each(|round| step(&handle.stream(), data.address, round % 2 * LONG));
            });
        }
    });
    all.iter().for_each(|data| assert_eq!(data.read::<i32>(), after_steps(8)));
}

/// As `cudaDeviceReset` does it, with a new handle afterwards and with the old.
pub fn reset() {
    let first = Handle::new().unwrap();
    for _ in 0..3 {
        let (new, data) = (Handle::new().unwrap(), zeros());
        for handle in [&new, &first] {
            step(&handle.stream(), data.address, LONG);
        }
        assert_eq!(data.read::<i32>(), after_steps(2));
        drop(data);
        cu!(cuDevicePrimaryCtxReset(0));
    }
    drop(first.stream().scratch(1).unwrap());
}

/// Each device in turn, in a context that is not its primary one.
pub fn devices() {
    let count: i32 = cu!(cuDeviceGetCount(_));
    assert!(count > 1);
    for device in (0..count).rev() {
        let context = cu!(cuCtxCreate_v2(_, 0, device));
        let (handle, data) = (handle(), zeros());
        step(&handle.stream(), data.address, LONG);
        assert_eq!(data.read::<i32>(), after_steps(1));
        let (scratch, mut owner) = (handle.stream(), -1);
        let attribute = CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL;
        let scratch = scratch.scratch(1).unwrap();
        cu!(cuPointerGetAttribute((&raw mut owner).cast(), attribute, scratch.address()));
        assert_eq!(owner, device);
        drop((scratch, data));
        cu!(cuCtxDestroy_v2(context));
    }
}

/// Host code on matrices whose addresses earlier work writes. What lies between columns stays.
pub fn listed_matrices() {
    let handle = handle();
    let stream = handle.stream();
    let matrices = [(); 2].map(|()| Buffer::of(&[1i32; 10]));
    let (list, addresses) = (Buffer::of(&[0u64; 2]), matrices.each_ref().map(|it| it.address));
    let gate = hold(stream.raw());
    // SAFETY: the array is valid.
    unsafe { stream.copy(list.address, addresses.as_ptr() as u64, 16) }.unwrap();
    let batch = Batch::Pointers { offset: 5 };
    let matrix = Matrix { batch, ..Matrix::column_major(list.address, -4) };
    double(&stream, Extent::matrix(matrix, Element::I32, 3, 2).batched(2), 0).unwrap();
    drop(gate);
    matrices.iter().for_each(|it| assert_eq!(it.read::<i32>(), [1, 2, 2, 2, 1, 2, 2, 2, 1, 1]));
}

/// Far more scratch than there is memory, a piece at a time, and in graphs that come and go.
pub fn scratch_is_reused() {
    const BYTES: u64 = 64 << 20;
    let handle = handle();
    let (stream, mut total) = (handle.stream(), 0);
    cu!(cuMemGetInfo_v2(null_mut(), &mut total));
    let gate = hold(stream.raw());
    (0..2 * total as u64 / BYTES).for_each(|_| drop(stream.scratch(BYTES).unwrap()));
    drop(gate);
    let graph =
        capture(stream.raw(), || (0..20).for_each(|_| drop(stream.scratch(BYTES).unwrap())));
    cu!(cuGraphLaunch(cu!(cuGraphInstantiateWithFlags(_, graph, 0)), stream.raw()));
    stream.synchronize().unwrap();
    let graph_memory = |attribute| {
        let mut bytes = 0u64;
        cu!(cuDeviceGetGraphMemAttribute(0, attribute, (&raw mut bytes).cast()));
        bytes
    };
    assert!((BYTES..2 * BYTES).contains(&graph_memory(CU_GRAPH_MEM_ATTR_RESERVED_MEM_HIGH)));
    assert_eq!(stream.scratch(LENGTH << 50).err(), Some(anywarp_base::Error::OutOfMemory));
}
