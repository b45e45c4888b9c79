//! C arguments as checked Rust ones. A function asks for a check by its parameter's type: a
//! reference is not null, for instance.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::NonNull;

use crate::Failure;

pub trait FromC<Raw, E>: Sized {
    /// # Safety
    /// A pointer is null, or valid until the call returns for all that the API documents for it. The
    /// safe methods of [`Out`] and [`Items`] rely on that.
    unsafe fn from_c(raw: Raw) -> Result<Self, E>;
}

/// Where a result goes.
pub struct Out<T, E>(NonNull<T>, PhantomData<E>);

impl<T, E> Out<T, E> {
    pub fn set(&self, value: T) -> Result<(), E> {
        // SAFETY: see `FromC`.
        unsafe { self.0.write_unaligned(value) };
        Ok(())
    }
}

impl<E> Out<c_void, E> {
    /// For a result whose type depends on another argument.
    pub fn set_as<T>(&self, value: T) -> Result<(), E> {
        Out(self.0.cast(), PhantomData).set(value)
    }
}

/// A result that the caller need not ask for.
pub trait OptionalOut<T> {
    fn offer(&self, value: T);
}

impl<T, E> OptionalOut<T> for Option<Out<T, E>> {
    fn offer(&self, value: T) {
        if let Some(out) = self {
            // SAFETY: see `FromC`.
            unsafe { out.0.write_unaligned(value) };
        }
    }
}

/// An array whose length is given elsewhere. It may be null if that is zero.
pub struct Items<T, E>(*mut T, PhantomData<E>);

impl<T, E: Failure> Items<T, E> {
    fn at(start: *mut T) -> Items<T, E> {
        Items(start, PhantomData)
    }

    pub fn none() -> Items<T, E> {
        Items::at(std::ptr::null_mut())
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn address_of(&self, index: usize) -> *mut T {
        self.0.wrapping_add(index)
    }

    pub fn first(&self, count: usize) -> Result<&[T], E> {
        if count == 0 {
            return Ok(&[]);
        }
        E::unless(!self.is_null() && count <= isize::MAX as usize / size_of::<T>())?;
        // SAFETY: see `FromC`.
        Ok(unsafe { std::slice::from_raw_parts(self.0, count) })
    }

    /// Writes the values from the start.
    pub fn fill(&self, values: impl IntoIterator<Item = T>) -> Result<(), E> {
        for (index, value) in values.into_iter().enumerate() {
            E::unless(!self.is_null())?;
            // SAFETY: see `FromC`.
            unsafe { self.0.add(index).write_unaligned(value) };
        }
        Ok(())
    }
}

impl<E: Failure> Items<c_char, E> {
    /// Writes as much of the text as fits before a NUL, and returns its length with the NUL.
    pub fn write_text(&self, capacity: usize, text: &str) -> Result<usize, E> {
        E::unless(capacity > 0)?;
        let bytes = &text.as_bytes()[..text.len().min(capacity - 1)];
        self.fill(bytes.iter().map(|&byte| byte as c_char).chain([0]))?;
        Ok(bytes.len() + 1)
    }
}

impl<E: Failure> Items<c_void, E> {
    /// For items whose type depends on another argument.
    pub fn cast<T>(&self) -> Items<T, E> {
        Items::at(self.0.cast())
    }

    pub fn read_as<T: Copy>(&self) -> Result<T, E> {
        Ok(self.cast().first(1)?[0])
    }
}

impl<E: Failure> Items<*mut c_void, E> {
    /// What one of the pointers leads to.
    pub fn follow(&self, index: usize) -> Result<Items<c_void, E>, E> {
        Ok(Items::at(self.first(index + 1)?[index]))
    }
}

/// A pointer to the host's memory, as a number like any other address.
#[derive(Clone, Copy)]
pub struct HostAddress(pub u64);

impl<T, E> FromC<T, E> for T {
    unsafe fn from_c(raw: T) -> Result<T, E> {
        Ok(raw)
    }
}

macro_rules! conversions {
    ($(<$($t:ident)?> $raw:ident: $from:ty => $to:ty = $body:expr;)*) => {$(
        impl<E: Failure, $($t)?> FromC<$from, E> for $to {
            unsafe fn from_c($raw: $from) -> Result<Self, E> {
                // SAFETY: the caller vouches for the pointer.
                #[allow(unused_unsafe)]
                unsafe { $body }
            }
        }
    )*};
}

conversions! {
    <T> raw: *mut T => Out<T, E> = NonNull::new(raw).map(|it| Out(it, PhantomData)).ok_or(E::INVALID);
    <T> raw: *mut T => Option<Out<T, E>> = Ok(NonNull::new(raw).map(|it| Out(it, PhantomData)));
    <T> raw: *mut T => Items<T, E> = Ok(Items::at(raw));
    <T> raw: *const T => Items<T, E> = Ok(Items::at(raw.cast_mut()));
    <T> raw: *const T => &T = raw.as_ref().ok_or(E::INVALID);
    <T> raw: *const T => Option<&T> = Ok(raw.as_ref());
    <T> raw: *mut T => &mut T = raw.as_mut().ok_or(E::INVALID);
    <T> raw: *mut T => Option<&mut T> = Ok(raw.as_mut());
    <> raw: *const c_void => HostAddress = Ok(HostAddress(raw as u64));
    <> raw: *mut c_void => HostAddress = Ok(HostAddress(raw as u64));
    <> raw: *const c_char => &CStr = E::unless(!raw.is_null()).map(|()| CStr::from_ptr(raw));
    <> raw: *const c_char => &Path =
        <&CStr>::from_c(raw).map(|text| OsStr::from_bytes(text.to_bytes()).as_ref());
    <> raw: u32 => usize = Ok(raw as usize);
    <> raw: usize => u64 = Ok(raw as u64);
}
