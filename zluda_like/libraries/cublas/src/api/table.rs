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

            type Returned = $status;

            enter!($parameters |$call $(, $fixed: $type)*| $body);
            $(forms!([Plain Wide Legacy Xt] [$($name)*] $parameters $values);)*
        }
    )*};
}

/// Defines what all functions of a family call.
macro_rules! enter {
    (($($name:ident: $kind:ty),*) |$call:ident $(, $fixed:ident: $type:ty)*| $body:expr) => {
        /// # Safety
        /// The words are arguments that keep the manual's rules.
        #[inline(never)]
        pub unsafe fn enter(
            symbol: &std::ffi::CStr,
            form: Form,
            words: &[Word],
            $($fixed: $type),*
        ) -> Returned {
            let routine = |$call: &Call| {
                let &[$($name),*] = words else { unreachable!("there is one for each parameter") };
                // SAFETY: the caller's promise.
                $(let $name = unsafe { <$kind as Parameter>::decode($name.0) }?;)*
                $body
            };
            let names = stringify!(handle $($name)*);
            let result = $crate::api::table::run(symbol, names, form, words, &routine);
            anywarp_base::edge::Status::of(result)
        }
    };
}

/// Pairs the names of a row with their forms.
macro_rules! forms {
    ($forms:tt [] $($row:tt)*) => {};
    ([$form:ident $($forms:ident)*] [$name:tt $($names:tt)*] $($row:tt)*) => {
        function!($name $form $($row)*);
        forms!([$($forms)*] [$($names)*] $($row)*);
    };
}

macro_rules! function {
    (_ $($row:tt)*) => {};
    ($function:ident Plain $($row:tt)*) => { function!(@ $function Plain by Plain $($row)*); };
    ($function:ident Wide $($row:tt)*) => { function!(@ $function Wide by Wide $($row)*); };
    ($function:ident Xt $($row:tt)*) => { function!(@ $function Xt by Wide $($row)*); };
    (@ $function:ident $form:ident by $raw:ident
        ($($name:ident: $kind:ty),*) ($($value:expr),*)
    ) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(
            handle: usize,
            $($name: <$kind as Parameter>::$raw),*
        ) -> Returned {
            let words = [$($name.word()),*];
            // SAFETY: the caller keeps the manual's rules.
            unsafe { enter(symbol!($function), Form::$form(handle), &words, $($value),*) }
        }
    };
    ($function:ident Legacy ($($name:ident: $kind:ty),*) ($element:ident $(, $value:expr)*)) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $function(
            $($name: <$kind as Parameter>::Legacy<value!($element), value!(real $element)>),*
        ) {
            let (symbol, words) = (symbol!($function), [$($name.word()),*]);
            // SAFETY: the caller keeps the manual's rules.
            let status = unsafe { enter(symbol, Form::Legacy, &words, $element, $($value),*) };
            $crate::api::status::remember(status.0);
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
