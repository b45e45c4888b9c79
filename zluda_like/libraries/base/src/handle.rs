//! The objects that programs hold by handles.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};

use anywarp_native::{Element, Scalar};
use cuda_driver_sys::{CUdevice, CUstream, c_void};
use parking_lot::RwLock;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::{Driver, Error, Result, Stream, Workspace, scratch, valid};

/// The live objects of one kind. A handle is never used twice, so a stale or foreign one finds
/// nothing.
pub struct Registry<T>(RwLock<FxHashMap<usize, Arc<T>>>);

impl<T> Registry<T> {
    #[expect(clippy::new_without_default, reason = "it is for statics")]
    pub const fn new() -> Registry<T> {
        Registry(RwLock::new(HashMap::with_hasher(FxBuildHasher)))
    }

    pub fn insert(&self, object: T) -> usize {
        /// Shaped like pointers, and far from the driver's handles.
        static NEXT: AtomicUsize = AtomicUsize::new(1 << 45);
        let handle = NEXT.fetch_add(16, Relaxed);
        self.0.write().insert(handle, Arc::new(object));
        handle
    }

    pub fn get(&self, handle: usize) -> Option<Arc<T>> {
        self.0.read().get(&handle).cloned()
    }

    pub fn remove(&self, handle: usize) -> Option<Arc<T>> {
        self.0.write().remove(&handle)
    }
}

/// What the handles of all libraries have. It owns nothing on the device, so it outlasts a reset.
pub struct Handle {
    driver: &'static Driver,
    device: CUdevice,
    stream: AtomicUsize,
    has_device_scalars: AtomicBool,
    /// Its address and size.
    workspace: [AtomicU64; 2],
}

impl Handle {
    /// For the thread's context. It may be the process's first call of CUDA.
    pub fn new() -> Result<Handle> {
        let driver = Driver::get()?;
        let device = driver.enter_context(0).map_err(|_| Error::NotInitialized)?;
        let (stream, has_device_scalars, workspace) = Default::default();
        Ok(Handle { driver, device, stream, has_device_scalars, workspace })
    }

    /// NVIDIA's libraries wait for the device when a handle is destroyed, and programs rely on that.
    /// They do so by freeing memory, which unlike a plain wait spoils no capture.
    pub fn close(&self) {
        let stream = self.stream();
        // A device that has failed has no work to wait for.
        _ = self.driver.despite_capture(|| {
            // SAFETY: it gets a place for its result.
            let byte = stream.output(|driver, _, it| unsafe { driver.cuMemAlloc_v2(it, 1) })?;
            // SAFETY: it takes no pointer of the host's.
            stream.call(|driver, _| unsafe { driver.cuMemFree_v2(byte) })?;
            scratch::give_back_unused(self.driver)
        });
    }

    /// Where one call's work goes.
    #[inline]
    pub fn stream(&self) -> Stream {
        let [address, bytes] = self.workspace.each_ref().map(|word| word.load(Relaxed));
        self.on(CUstream(self.stream.load(Relaxed)), Workspace { address, bytes })
    }

    /// The same, for a call that names its own stream and workspace.
    #[inline]
    pub fn on(&self, stream: CUstream, workspace: Workspace) -> Stream {
        Stream::new(self.driver, self.device, stream, workspace)
    }

    pub fn set_stream(&self, stream: CUstream) {
        self.stream.store(stream.0, Relaxed);
    }

    pub fn set_workspace(&self, Workspace { address, bytes }: Workspace) {
        self.workspace[0].store(address, Relaxed);
        self.workspace[1].store(bytes, Relaxed);
    }

    /// The pointer mode: whether scalars, and results that are scalars, lie on the device.
    #[inline]
    pub fn has_device_scalars(&self) -> bool {
        self.has_device_scalars.load(Relaxed)
    }

    pub fn set_device_scalars(&self, on_device: bool) {
        self.has_device_scalars.store(on_device, Relaxed);
    }

    /// A scalar argument, by the pointer mode.
    ///
    /// # Safety
    /// As for [`read_scalar`], unless scalars lie on the device.
    #[inline]
    pub unsafe fn scalar(&self, pointer: *const c_void, element: Element) -> Result<Scalar> {
        match self.has_device_scalars() {
            true => valid(!pointer.is_null()).map(|()| Scalar::At(pointer as u64, element)),
            // SAFETY: the caller's promise.
            false => unsafe { read_scalar(pointer, element) },
        }
    }
}

/// A scalar in the host's memory.
///
/// # Safety
/// The pointer is null, or leads to such an element.
#[inline]
pub unsafe fn read_scalar(pointer: *const c_void, element: Element) -> Result<Scalar> {
    valid(!pointer.is_null())?;
    // SAFETY: the caller's promise.
    let (real, imaginary) = unsafe { Scalar::At(pointer as u64, element).read() };
    Ok(Scalar::Value(real, imaginary))
}
