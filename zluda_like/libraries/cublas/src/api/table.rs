//! Declares the C functions of a routine, in each of its types and forms.

use std::ffi::CStr;

use anywarp_base::{Result, edge};

use crate::call::{Call, Form};
use crate::parameters::Word;

/// A family is the [`Parameter`](crate::parameters::Parameter)s that follow the handle, and what is
/// done with them. Each of its rows has values for the closure's other parameters, and then the
/// names of the plain, the 64-bit, the legacy and the cuBLASXt function, with `_` for none.
///
/// ```text
/// routines! { Status;
///     swap(n: i64, x: Address, incx: i64, y: Address, incy: i64)
///     |call, element: Element| level1::swap(call, element, n, [one(x, incx), one(y, incy)]), {
///         (F32) cublasSswap_v2, cublasSswap_v2_64, cublasSswap;
///     }
/// }
/// ```
macro_rules! routines {
    ($status:ty; $(
        $family:ident $parameters:tt |$call:ident $(, $fixed:ident: $type:ty)*| $body:expr,
        { $($values:tt $($name:tt),*;)* }
    )*) => {$(
        pub mod $family {
            use super::*;

            routines!(@enter $status, $parameters, |$call $(, $fixed: $type)*| $body);
            $(routines!(@forms $status, $parameters, $values, [Plain Wide Legacy Xt] $(($name))*);)*
        }
    )*};

    (@enter $status:ty, ($($name:ident: $kind:ty),*), |$call:ident $(, $fixed:ident: $type:ty)*| $body:expr) => {
        /// # Safety
        /// The words are arguments that keep the manual's rules.
        #[inline(never)]
        pub unsafe fn enter(symbol: &std::ffi::CStr, form: Form, words: &[Word], $($fixed: $type),*) -> $status {
            let routine = |$call: &Call| {
                let &[$($name),*] = words else { unreachable!("there is one for each parameter") };
                // SAFETY: the caller's promise.
                $(let $name = unsafe { <$kind as Parameter>::decode($name.0) }?;)*
                $body
            };
            let names = stringify!(handle $($name)*);
            anywarp_base::edge::Status::of($crate::api::table::run(symbol, names, form, words, &routine))
        }
    };

    (@forms $status:ty, $parameters:tt, $values:tt, $forms:tt) => {};
    (@forms $status:ty, $parameters:tt, $values:tt, [$form:ident $($forms:ident)*] $name:tt $($names:tt)*) => {
        routines!(@function $form $name $status, $parameters, $values);
        routines!(@forms $status, $parameters, $values, [$($forms)*] $($names)*);
    };

    (@function $form:ident (_) $($rest:tt)*) => {};
    (@function Legacy ($function:ident) $status:ty, ($($name:ident: $kind:ty),*), ($element:ident $(, $value:expr)*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function($($name: <$kind as Parameter>::Legacy<value!($element), value!(real $element)>),*) {
            // SAFETY: the caller keeps the manual's rules.
            let status = unsafe { enter(symbol!($function), Form::Legacy, &[$($name.word()),*], $element, $($value),*) };
            $crate::api::status::remember(status.0);
        }
    };
    (@function Xt ($function:ident) $($rest:tt)*) => {
        routines!(@function Xt as Wide ($function) $($rest)*);
    };
    (@function $form:ident ($function:ident) $($rest:tt)*) => {
        routines!(@function $form as $form ($function) $($rest)*);
    };
    (@function $form:ident as $integers:ident ($function:ident) $status:ty, ($($name:ident: $kind:ty),*), ($($value:expr),*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(handle: usize, $($name: <$kind as Parameter>::$integers),*) -> $status {
            // SAFETY: the caller keeps the manual's rules.
            unsafe { enter(symbol!($function), Form::$form(handle), &[$($name.word()),*], $($value),*) }
        }
    };
}

macro_rules! symbol {
    ($function:ident) => {
        const { anywarp_base::edge::symbol(concat!(stringify!($function), "\0")) }
    };
}

/// The type in which C passes an element, or a part of one.
macro_rules! value {
    ($(real)? F32) => { f32 };
    ($(real)? F64) => { f64 };
    (real C32) => { f32 };
    (real C64) => { f64 };
    ($complex:ident) => { num_complex::Complex<value!(real $complex)> };
}

pub fn run(
    symbol: &CStr,
    names: &str,
    form: Form,
    words: &[Word],
    routine: &dyn Fn(&Call) -> Result,
) -> Result {
    const MOST_ARGUMENTS: usize = 24;
    let mut arguments = [&form as &dyn edge::Argument; MOST_ARGUMENTS];
    arguments[1..].iter_mut().zip(words).for_each(|(argument, word)| *argument = word);
    edge::call(symbol, names, &arguments, &mut || Call::run(form, routine))
}

/// What every table uses.
pub mod prelude {
    pub use anywarp_base::Element::{self, *};

    pub use crate::api::status::{Status, Transferred};
    pub use crate::call::{Call, Form};
    pub use crate::parameters::Trans::{Adjoint, Transpose};
    pub use crate::parameters::*;
    pub use crate::view::{listed, one, strided};
}
