//! What cuBLAS has beyond BLAS.

use super::table::prelude::*;
use crate::kernels::stored::Storage::{Full, Packed};
use crate::routines::factor::{self, Squares};
use crate::routines::level2::Half;
use crate::routines::level3;

routines! { Status;
    geam(transa: Trans, transb: Trans, m: i64, n: i64, alpha: Pointer, a: Address, lda: i64,
        beta: Pointer, b: Address, ldb: i64, c: Address, ldc: i64)
    |call, e: Element| {
        let terms = [(alpha, one(a, lda), transa), (beta, one(b, ldb), transb)];
        level3::geam(call, one(c, ldc).matrix(e, [m, n])?, terms)
    }, {
        (F32) cublasSgeam, cublasSgeam_64;
        (F64) cublasDgeam, cublasDgeam_64;
        (C32) cublasCgeam, cublasCgeam_64;
        (C64) cublasZgeam, cublasZgeam_64;
    }

    dgmm(side: Side, m: i64, n: i64, a: Address, lda: i64, x: Address, incx: i64, c: Address,
        ldc: i64)
    |call, e: Element| {
        let matrices = [one(c, ldc).matrix(e, [m, n])?, one(a, lda).matrix(e, [m, n])?];
        level3::dgmm(call, side, matrices, one(x, incx))
    }, {
        (F32) cublasSdgmm, cublasSdgmm_64;
        (F64) cublasDdgmm, cublasDdgmm_64;
        (C32) cublasCdgmm, cublasCdgmm_64;
        (C64) cublasZdgmm, cublasZdgmm_64;
    }

    tpttr(uplo: Uplo, n: i64, packed: Address, a: Address, lda: i64)
    |call, e: Element| {
        Half::new(e, uplo, n, Full(a, lda))?.copy_from(call, Half::new(e, uplo, n, Packed(packed))?)
    }, {
        (F32) cublasStpttr;
        (F64) cublasDtpttr;
        (C32) cublasCtpttr;
        (C64) cublasZtpttr;
    }

    trttp(uplo: Uplo, n: i64, a: Address, lda: i64, packed: Address)
    |call, e: Element| {
        Half::new(e, uplo, n, Packed(packed))?.copy_from(call, Half::new(e, uplo, n, Full(a, lda))?)
    }, {
        (F32) cublasStrttp;
        (F64) cublasDtrttp;
        (C32) cublasCtrttp;
        (C64) cublasZtrttp;
    }

    getrf(n: i64, a: Address, lda: i64, pivots: Address, info: Address, batches: i64)
    |call, e: Element| {
        Squares { element: e, n, a: listed(a, lda), info, batches }.getrf(call, pivots)
    }, {
        (F32) cublasSgetrfBatched;
        (F64) cublasDgetrfBatched;
        (C32) cublasCgetrfBatched;
        (C64) cublasZgetrfBatched;
    }

    getri(n: i64, a: Address, lda: i64, pivots: Address, c: Address, ldc: i64, info: Address,
        batches: i64)
    |call, e: Element| {
        let squares = Squares { element: e, n, a: listed(a, lda), info, batches };
        squares.getri(call, pivots, listed(c, ldc))
    }, {
        (F32) cublasSgetriBatched;
        (F64) cublasDgetriBatched;
        (C32) cublasCgetriBatched;
        (C64) cublasZgetriBatched;
    }

    matinv(n: i64, a: Address, lda: i64, c: Address, ldc: i64, info: Address, batches: i64)
    |call, e: Element| {
        Squares { element: e, n, a: listed(a, lda), info, batches }.matinv(call, listed(c, ldc))
    }, {
        (F32) cublasSmatinvBatched;
        (F64) cublasDmatinvBatched;
        (C32) cublasCmatinvBatched;
        (C64) cublasZmatinvBatched;
    }

    getrs(trans: i32, n: i64, columns: i64, a: Address, lda: i64, pivots: Address, b: Address,
        ldb: i64, info: Pointer, batches: i64)
    |call, e: Element| {
        let operands = ([listed(a, lda), listed(b, ldb)], pivots);
        factor::getrs(call, (e, trans), [n, columns, batches], operands, info)
    }, {
        (F32) cublasSgetrsBatched;
        (F64) cublasDgetrsBatched;
        (C32) cublasCgetrsBatched;
        (C64) cublasZgetrsBatched;
    }

    geqrf(m: i64, n: i64, a: Address, lda: i64, taus: Address, info: Pointer, batches: i64)
    |call, e: Element| factor::geqrf(call, e, [m, n, batches], (listed(a, lda), taus), info), {
        (F32) cublasSgeqrfBatched;
        (F64) cublasDgeqrfBatched;
        (C32) cublasCgeqrfBatched;
        (C64) cublasZgeqrfBatched;
    }

    gels(trans: i32, m: i64, n: i64, columns: i64, a: Address, lda: i64, c: Address, ldc: i64,
        info: Pointer, outcomes: Address, batches: i64)
    |call, e: Element| {
        let operands = ([listed(a, lda), listed(c, ldc)], outcomes);
        factor::gels(call, (e, trans), [m, n, columns, batches], operands, info)
    }, {
        (F32) cublasSgelsBatched;
        (F64) cublasDgelsBatched;
        (C32) cublasCgelsBatched;
        (C64) cublasZgelsBatched;
    }
}
