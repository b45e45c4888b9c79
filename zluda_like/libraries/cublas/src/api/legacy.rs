//! The interface of `cublas.h`, which has one handle for the process. Most of its routines stand in
//! the other tables. Those here return their result, or have other parameters.

use anywarp_base::{Out, Result, functions, valid};
use cuda_driver_sys::CUstream;
use num_complex::{Complex32, Complex64};

use super::handles::{VERSION_12, VERSION_13, set_stream};
use super::level1::{dot, measure, rotg};
use super::level3::trmm;
use super::status::remember;
use super::table::prelude::*;
use crate::call::Blas;
use crate::kernels::reduce::Op::{Amax, Amin, Asum, Nrm2};

functions! { Status;
    cublasInit() = || Blas::legacy().map(drop);
    cublasShutdown() = || set_stream(&*Blas::legacy()?, CUstream::default());
    cublasSetKernelStream(stream: CUstream) = |stream| set_stream(&*Blas::legacy()?, stream);
    cublasGetVersion(version: *mut i32) = |out: Out<i32>| out.set(VERSION_13);
    cublasGetVersion_so12(version: *mut i32) = |out: Out<i32>| out.set(VERSION_12);
    cublasAlloc(count: i32, size: i32, address: *mut u64) = allocate;
    cublasFree(address: u64) = free;
}

fn allocate(count: i32, size: i32, out: Out<u64>) -> Result {
    valid(count > 0 && size > 0)?;
    let (mut address, bytes) = (0, count as usize * size as usize);
    let stream = Blas::legacy()?.handle.stream();
    // SAFETY: it gets a place for its result.
    stream.call(|driver, _| unsafe { driver.cuMemAlloc_v2(&mut address, bytes) })?;
    out.set(address)
}

fn free(address: u64) -> Result {
    // SAFETY: it takes no pointer of the host's.
    Blas::legacy()?.handle.stream().call(|driver, _| unsafe { driver.cuMemFree_v2(address) })
}

/// Each row enters a family of another table with these words, of which the result's address may be
/// one. After `where` stands the type of a scalar that it takes by `Value`.
macro_rules! adapted {
    ($(
        $family:ident $parameters:tt |$result:ident| $words:tt
        { $($function:ident $values:tt -> $returned:ty $(where $by_value:ty)?;)* }
    )*) => {$($(
        adapted!(@one $family $function $parameters $result $words $values $returned,
            $($by_value)?);
    )*)*};
    (@one $family:ident $function:ident ($($name:ident: $ty:ty),*) $result:ident [$($word:expr),*]
        ($($value:expr),*) $returned:ty, $($by_value:ty)?) => {
        const _: () = {
            $(type Value = ByValue<$by_value>;)?

            #[unsafe(no_mangle)]
            unsafe extern "C" fn $function($($name: $ty),*) -> $returned {
                let mut returned = <$returned>::default();
                let $result = (&raw mut returned).expose_provenance() as i64;
                let (symbol, words) = (symbol!($function), [$($word.word()),*]);
                // SAFETY: the caller keeps the manual's rules.
                remember(unsafe { $family::enter(symbol, Form::Legacy, &words, $($value),*) }.0);
                returned
            }
        };
    };
}

type Choice<Kind> = <Kind as Parameter>::Legacy<(), ()>;

adapted! {
    measure(n: i32, x: i64, incx: i32) |result| [n, x, incx, result] {
        cublasSnrm2(F32, Nrm2) -> f32;
        cublasDnrm2(F64, Nrm2) -> f64;
        cublasScnrm2(C32, Nrm2) -> f32;
        cublasDznrm2(C64, Nrm2) -> f64;
        cublasSasum(F32, Asum) -> f32;
        cublasDasum(F64, Asum) -> f64;
        cublasScasum(C32, Asum) -> f32;
        cublasDzasum(C64, Asum) -> f64;
        cublasIsamax(F32, Amax) -> i32;
        cublasIdamax(F64, Amax) -> i32;
        cublasIcamax(C32, Amax) -> i32;
        cublasIzamax(C64, Amax) -> i32;
        cublasIsamin(F32, Amin) -> i32;
        cublasIdamin(F64, Amin) -> i32;
        cublasIcamin(C32, Amin) -> i32;
        cublasIzamin(C64, Amin) -> i32;
    }
    dot(n: i32, x: i64, incx: i32, y: i64, incy: i32) |result| [n, x, incx, y, incy, result] {
        cublasSdot(F32, false) -> f32;
        cublasDdot(F64, false) -> f64;
        cublasCdotu(C32, false) -> Complex32;
        cublasZdotu(C64, false) -> Complex64;
        cublasCdotc(C32, true) -> Complex32;
        cublasZdotc(C64, true) -> Complex64;
    }
    rotg(a: i64, b: Value, c: i64, s: i64) |_none| [a, b, c, s] {
        cublasCrotg(C32) -> () where Complex32;
        cublasZrotg(C64) -> () where Complex64;
    }
    trmm(side: Choice<Side>, uplo: Choice<Uplo>, trans: Choice<Trans>, diag: Choice<Diag>, m: i32,
        n: i32, alpha: Value, a: i64, lda: i32, b: i64, ldb: i32)
    |_none| [side, uplo, trans, diag, m, n, alpha, a, lda, b, ldb, b, ldb] {
        cublasStrmm(F32) -> () where f32;
        cublasDtrmm(F64) -> () where f64;
        cublasCtrmm(C32) -> () where Complex32;
        cublasZtrmm(C64) -> () where Complex64;
    }
}
