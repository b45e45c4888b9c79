//! C arguments as checked Rust ones. A function in `api` asks for a check by its parameter's type:
//! a reference is not null, and an `Arc` is a live object.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;
use std::sync::Arc;

use cuda_driver_sys::*;

use crate::core::error::{INVALID_VALUE, Result, valid};
use crate::core::handles::Object;
use crate::core::{self, Context, Function, Gpu, Stream, graph};

pub trait FromC<Raw>: Sized {
    /// # Safety
    /// A pointer is null, or valid until the call returns for all that CUDA documents for it. The
    /// safe methods of [`Out`] and [`Items`] rely on that.
    unsafe fn from_c(raw: Raw) -> Result<Self>;
}

/// Where a result goes.
pub struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    pub fn set(&self, value: T) -> Result {
        // SAFETY: see `FromC`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

impl Out<c_void> {
    /// For a result whose type depends on another argument.
    pub fn set_as<T>(&self, value: T) -> Result {
        Out(self.0.cast()).set(value)
    }
}

/// A result that the caller need not ask for.
pub trait OptionalOut<T> {
    fn offer(&self, value: T);
}

impl<T> OptionalOut<T> for Option<Out<T>> {
    fn offer(&self, value: T) {
        if let Some(out) = self {
            // SAFETY: see `FromC`.
            unsafe { out.0.write_unaligned(value) };
        }
    }
}

/// An array whose length is given elsewhere. It may be null if that is zero.
pub struct Items<T>(*mut T);

impl<T> Items<T> {
    pub fn none() -> Items<T> {
        Items(std::ptr::null_mut())
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn address_of(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }

    pub fn first(&self, count: usize) -> Result<&[T]> {
        if count == 0 {
            return Ok(&[]);
        }
        valid(!self.is_null() && count <= isize::MAX as usize / size_of::<T>())?;
        // SAFETY: see `FromC`.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// Writes the values from the start.
    pub fn fill(&self, values: impl IntoIterator<Item = T>) -> Result {
        for (index, value) in values.into_iter().enumerate() {
            valid(!self.is_null())?;
            // SAFETY: see `FromC`.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
        Ok(())
    }
}

impl Items<c_char> {
    /// Writes as much of the text as fits before a NUL, and returns its length with the NUL.
    pub fn write_text(&self, capacity: usize, text: &str) -> Result<usize> {
        valid(capacity > 0)?;
        let bytes = &text.as_bytes()[..text.len().min(capacity - 1)];
        self.fill(bytes.iter().map(|&byte| byte as c_char).chain([0]))?;
        Ok(bytes.len() + 1)
    }
}

impl Items<c_void> {
    /// For items whose type depends on another argument.
    pub fn cast<T>(&self) -> Items<T> {
        Items(self.0.cast())
    }

    pub fn read_as<T: Copy>(&self) -> Result<T> {
        Ok(self.cast().first(1)?[0])
    }
}

impl Items<*mut c_void> {
    /// What one of the pointers leads to.
    pub fn follow(&self, index: usize) -> Result<Items<c_void>> {
        Ok(Items(self.first(index + 1)?[index]))
    }
}

/// A pointer to the host's memory, as a number like any other address.
#[derive(Clone, Copy)]
pub struct HostAddress(pub u64);

impl<T> FromC<T> for T {
    unsafe fn from_c(raw: T) -> Result<T> {
        Ok(raw)
    }
}

macro_rules! conversions {
    ($(<$($t:ident)?> $raw:ident: $from:ty => $to:ty = $body:expr;)*) => {$(
        impl<$($t)?> FromC<$from> for $to {
            unsafe fn from_c($raw: $from) -> Result<Self> {
                // SAFETY: the caller vouches for the pointer.
                #[allow(unused_unsafe)]
                unsafe { $body }
            }
        }
    )*};
}

conversions! {
    <T> raw: *mut T => Out<T> = NonNull::new(raw).map(Out).ok_or(INVALID_VALUE);
    <T> raw: *mut T => Option<Out<T>> = Ok(NonNull::new(raw).map(Out));
    <T> raw: *mut T => Items<T> = Ok(Items(raw));
    <T> raw: *const T => Items<T> = Ok(Items(raw.cast_mut()));
    <T> raw: *const T => &T = raw.as_ref().ok_or(INVALID_VALUE);
    <T> raw: *const T => Option<&T> = Ok(raw.as_ref());
    <T> raw: *mut T => &mut T = raw.as_mut().ok_or(INVALID_VALUE);
    <T> raw: *mut T => Option<&mut T> = Ok(raw.as_mut());
    <> raw: *const c_void => HostAddress = Ok(HostAddress(raw as u64));
    <> raw: *mut c_void => HostAddress = Ok(HostAddress(raw as u64));
    <> raw: *const c_char => &CStr = valid(!raw.is_null()).map(|()| CStr::from_ptr(raw));
    <> raw: *const c_char => &Path =
        <&CStr>::from_c(raw).map(|text| OsStr::from_bytes(text.to_bytes()).as_ref());
    <> raw: u32 => usize = Ok(raw as usize);
    <> raw: usize => u64 = Ok(raw as u64);
    <> raw: CUdevice => &'static Gpu = Gpu::get(raw);
    <> raw: CUcontext => Arc<Context> = Context::get(raw);
    <> raw: CUcontext => Option<Arc<Context>> = (raw.0 != 0).then(|| Context::get(raw)).transpose();
    <> raw: CUstream => Arc<Stream> = Stream::resolve(raw);
    <> raw: CUfunction => Arc<Function> = Function::resolve(raw, Context::current);
    <> raw: CUevent => Arc<core::Event> = Object::get(raw);
    <> raw: CUkernel => Arc<core::Kernel> = Object::get(raw);
    <> raw: CUmodule => Arc<core::Module> = Object::get(raw);
    <> raw: CUmemoryPool => Arc<core::pool::Pool> = Object::get(raw);
    <> raw: CUarray => Arc<core::array::Array> = Object::get(raw);
    <> raw: CUmipmappedArray => Arc<core::array::Mipmap> = Object::get(raw);
    <> raw: CUtexref => Arc<core::texture::Reference> = Object::get(raw);
    <> raw: CUgraph => Arc<graph::Graph> = Object::get(raw);
    <> raw: CUgraphNode => Arc<graph::Node> = Object::get(raw);
    <> raw: CUgraphExec => Arc<graph::executable::Executable> = Object::get(raw);
    <> raw: CUuserObject => Arc<graph::user_object::UserObject> = Object::get(raw);
}
