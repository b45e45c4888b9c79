//! Descriptors are plain data, so that they can lie in the program's own memory and be copied. An
//! attribute takes any value of its size, and is checked when it is used.

use std::ffi::c_void;
use std::ops::Range;

use anywarp_base::{Error, Items, OptionalOut, Out, Result, valid};

/// # Safety
/// Each range is that of a field for which all bits are valid.
pub unsafe trait Descriptor: Copy {
    /// Where an attribute's bytes are.
    fn place(attribute: i32) -> Option<Range<usize>>;
}

/// Declares a descriptor of at most this many bytes: each attribute's number, name, type and
/// default.
macro_rules! descriptor {
    ($(#[$doc:meta])* $name:ident[$room:literal] {
        $($(#[$field_doc:meta])* $number:literal $field:ident: $ty:ty = $default:expr,)*
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $ty,)*
        }

        impl $name {
            pub const DEFAULT: $name = {
                assert!(size_of::<$name>() <= $room);
                $name { $($field: $default,)* }
            };
        }

        // SAFETY: the fields are numbers.
        unsafe impl $crate::attributes::Descriptor for $name {
            fn place(attribute: i32) -> Option<std::ops::Range<usize>> {
                let (start, size) = match attribute {
                    $($number => (std::mem::offset_of!($name, $field), size_of::<$ty>()),)*
                    _ => return None,
                };
                Some(start..start + size)
            }
        }
    };
}
pub(crate) use descriptor;

pub fn create<D>(out: Out<*mut D>, descriptor: D) -> Result {
    out.set(Box::into_raw(Box::new(descriptor)))
}

pub fn init<D>(out: Out<D>, room: usize, descriptor: D) -> Result {
    if room < size_of::<D>() { Err(Error::OutOfMemory) } else { out.set(descriptor) }
}

/// # Safety
/// It is null, or from [`create`].
pub unsafe fn destroy<D>(descriptor: *mut D) -> Result {
    if !descriptor.is_null() {
        // SAFETY: the caller's promise.
        drop(unsafe { Box::from_raw(descriptor) });
    }
    Ok(())
}

pub fn set<D: Descriptor>(
    descriptor: &mut D,
    attribute: i32,
    value: Items<c_void>,
    size: usize,
) -> Result {
    let place = D::place(attribute).filter(|it| it.len() == size).ok_or(Error::InvalidValue)?;
    let (value, start) = (value.cast::<u8>(), (&raw mut *descriptor).cast::<u8>());
    // SAFETY: see `Descriptor`.
    unsafe { start.add(place.start).copy_from(value.first(size)?.as_ptr(), size) };
    Ok(())
}

pub fn get<D: Descriptor>(
    descriptor: &D,
    attribute: i32,
    to: Items<c_void>,
    room: usize,
    written: Option<Out<usize>>,
) -> Result {
    let (place, start) =
        (D::place(attribute).ok_or(Error::InvalidValue)?, (&raw const *descriptor).cast::<u8>());
    // SAFETY: see `Descriptor`.
    give(
        unsafe { std::slice::from_raw_parts(start.add(place.start), place.len()) },
        to,
        room,
        written,
    )
}

/// No room asks for the value's size.
pub fn give(value: &[u8], to: Items<c_void>, room: usize, written: Option<Out<usize>>) -> Result {
    valid(if room == 0 { written.is_some() } else { room == value.len() })?;
    to.cast::<u8>().fill(value.iter().copied().take(room))?;
    written.offer(value.len());
    Ok(())
}
