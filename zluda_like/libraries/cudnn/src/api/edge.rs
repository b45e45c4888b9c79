//! How cuDNN's arguments and statuses cross the C edge.

use std::ffi::c_void;
use std::fmt::{self, Debug};

use anywarp_base::{
    Element, Error, FromC, Handle, Items, Out, Registry, Result, Scalar, Stream, read_scalar,
    unsupported, valid,
};
use anywarp_tensor::Tensor;

/// Defines C functions, whose parameters are [`Parameter`]s and whose bodies give a [`Result`].
macro_rules! calls {
    ($($name:ident($($argument:ident: $ty:ty),* $(,)?) $body:block)*) => {
        anywarp_base::functions! { $crate::api::edge::Status;
            $($name($($argument: <$ty as $crate::api::edge::Parameter>::Raw),*) =
                |$($argument: $ty),*| -> anywarp_base::Result { $body };)*
        }
    };
}
pub(super) use calls;

/// Defines the functions that create and destroy each kind of descriptor.
macro_rules! descriptors {
    ($($kind:ty: $create:ident, $destroy:ident;)*) => {
        $crate::api::edge::calls! {$(
            $create(out: anywarp_base::Out<Descriptor<$kind>>) { out.set(Descriptor::new()) }
            $destroy(descriptor: Descriptor<$kind>) { descriptor.destroy() }
        )*}
    };
}
pub(super) use descriptors;

#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Status(pub i32);

impl anywarp_base::edge::Status for Status {
    fn of(result: Result) -> Status {
        Status(match result {
            Ok(()) => 0,
            Err(Error::NotInitialized) => 1001,
            Err(Error::InvalidValue) => 2000,
            Err(Error::NotSupported) => 3000,
            Err(Error::Internal) => 4000,
            Err(Error::OutOfMemory) => 4004,
            Err(Error::ExecutionFailed) => 5000,
        })
    }
}

/// A type that a C argument is converted to.
pub trait Parameter {
    type Raw;
}

macro_rules! parameters {
    ($(<$($t:ident)?> $ty:ty = $raw:ty;)*) => {$(
        impl<$($t)?> Parameter for $ty {
            type Raw = $raw;
        }
    )*};
}

parameters! {
    <> i32 = i32; <> u32 = u32; <> i64 = i64; <> u64 = u64; <> usize = usize;
    <> f32 = f32; <> f64 = f64;
    <T> Out<T> = *mut T; <T> Option<Out<T>> = *mut T; <T> Items<T> = *mut T;
    <T> Descriptor<T> = Descriptor<T>;
    <> Stream = RawHandle; <> RawHandle = RawHandle; <> Data = u64; <> Factor = *const c_void;
}

pub static HANDLES: Registry<Handle> = Registry::new();

#[derive(Clone, Copy, Debug)]
#[repr(transparent)]
pub struct RawHandle(pub usize);

impl RawHandle {
    pub fn get(self) -> Result<std::sync::Arc<Handle>> {
        HANDLES.get(self.0).ok_or(Error::InvalidValue)
    }
}

impl FromC<RawHandle, Error> for Stream {
    unsafe fn from_c(raw: RawHandle) -> Result<Stream> {
        Ok(raw.get()?.stream())
    }
}

/// An address on the device that is not null.
#[derive(Clone, Copy)]
pub struct Data(pub u64);

impl FromC<u64, Error> for Data {
    unsafe fn from_c(raw: u64) -> Result<Data> {
        valid(raw != 0).map(|()| Data(raw))
    }
}

/// A number on the host.
pub struct Factor(*const c_void);

impl FromC<*const c_void, Error> for Factor {
    unsafe fn from_c(raw: *const c_void) -> Result<Factor> {
        Ok(Factor(raw))
    }
}

impl Factor {
    pub fn read(&self, element: Element) -> Result<Scalar> {
        // SAFETY: see `FromC`.
        unsafe { read_scalar(self.0, element) }
    }
}

/// `alpha` and `beta` are doubles for a tensor of doubles, and else singles.
pub fn scalars([alpha, beta]: [Factor; 2], tensor: &Tensor) -> Result<[Scalar; 2]> {
    Ok([alpha.read(tensor.element.sum())?, beta.read(tensor.element.sum())?])
}

/// What the program holds: null, or a place that is empty until it is set. It comes only from C,
/// whose caller vouches for it.
#[repr(transparent)]
pub struct Descriptor<T>(*mut Option<T>);

impl<T> Clone for Descriptor<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Descriptor<T> {}

impl<T> Debug for Descriptor<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl<T: Clone> Descriptor<T> {
    pub fn new() -> Descriptor<T> {
        Descriptor(Box::into_raw(Box::new(None)))
    }

    pub fn destroy(self) -> Result {
        if !self.is_null() {
            // SAFETY: it is from `new`.
            drop(unsafe { Box::from_raw(self.0) });
        }
        Ok(())
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> Result<T> {
        // SAFETY: it is null or from `new`.
        unsafe { self.0.as_ref() }.cloned().flatten().ok_or(Error::InvalidValue)
    }

    pub fn replace(self, value: Option<T>) -> Result {
        // SAFETY: it is null or from `new`.
        *unsafe { self.0.as_mut() }.ok_or(Error::InvalidValue)? = value;
        Ok(())
    }

    pub fn set(self, value: T) -> Result {
        self.replace(Some(value))
    }
}

/// Each `cudnnDataType_t` that we have.
const ELEMENTS: [(i32, Element); 6] = [
    (0, Element::F32),
    (1, Element::F64),
    (2, Element::F16),
    (3, Element::I8),
    (4, Element::I32),
    (9, Element::Bf16),
];

pub fn element(code: i32) -> Result<Element> {
    valid((0..20).contains(&code))?;
    let found = ELEMENTS.iter().find(|it| it.0 == code);
    found.map_or_else(|| unsupported(format_args!("cuDNN's data type {code}")), |it| Ok(it.1))
}

pub fn real_element(code: i32) -> Result<Element> {
    real(element(code)?)
}

pub fn real(element: Element) -> Result<Element> {
    if element.is_integer() { unsupported("a layer of integers in cuDNN") } else { Ok(element) }
}

pub fn code_of(element: Element) -> i32 {
    ELEMENTS.iter().find(|it| it.1 == element).expect("it came from a code").0
}

/// One of the first values of an enumeration.
pub fn choice<T: Copy>(all: &[T], code: i32) -> Result<T> {
    all.get(code as usize).copied().ok_or(Error::InvalidValue)
}

/// A size, which is at least 1.
pub fn size(value: impl Into<i64>) -> Result<u64> {
    let value = value.into();
    valid(value > 0).map(|()| value as u64)
}
