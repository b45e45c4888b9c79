//! Level 2.

use anywarp_base::Result;

use super::table::prelude::*;
use crate::kernels::stored::Storage::{Banded, Full, Packed};
use crate::kernels::stored::Stored;
use crate::routines::level2::{self, Half};
use crate::view::Operand;

type Triangular = fn(Half, &Call, Trans, Diag, Operand) -> Result;

routines! { Status;
    gemv(trans: Trans, m: i64, n: i64, alpha: Alpha, a: Address, lda: i64, x: Address, incx: i64,
        beta: Alpha, y: Address, incy: i64)
    |call, e: Element| {
        let operands = [one(a, lda), one(x, incx), one(y, incy)];
        level2::gemv(call, [e; 2], (trans, [m, n], 1), call.scalars(alpha, beta, e)?, operands)
    }, {
        (F32) cublasSgemv_v2, cublasSgemv_v2_64, cublasSgemv;
        (F64) cublasDgemv_v2, cublasDgemv_v2_64, cublasDgemv;
        (C32) cublasCgemv_v2, cublasCgemv_v2_64, cublasCgemv;
        (C64) cublasZgemv_v2, cublasZgemv_v2_64, cublasZgemv;
    }

    gemv_batched(trans: Trans, m: i64, n: i64, alpha: Alpha, a: Address, lda: i64, x: Address,
        incx: i64, beta: Alpha, y: Address, incy: i64, batches: i64)
    |call, e: Element, output: Element| {
        let operands = [listed(a, lda), listed(x, incx), listed(y, incy)];
        let scalars = call.scalars(alpha, beta, e.sum())?;
        level2::gemv(call, [e, output], (trans, [m, n], batches), scalars, operands)
    }, {
        (F32, F32) cublasSgemvBatched, cublasSgemvBatched_64;
        (F64, F64) cublasDgemvBatched, cublasDgemvBatched_64;
        (C32, C32) cublasCgemvBatched, cublasCgemvBatched_64;
        (C64, C64) cublasZgemvBatched, cublasZgemvBatched_64;
        (F16, F16) cublasHSHgemvBatched, cublasHSHgemvBatched_64;
        (F16, F32) cublasHSSgemvBatched, cublasHSSgemvBatched_64;
        (Bf16, Bf16) cublasTSTgemvBatched, cublasTSTgemvBatched_64;
        (Bf16, F32) cublasTSSgemvBatched, cublasTSSgemvBatched_64;
    }

    gemv_strided(trans: Trans, m: i64, n: i64, alpha: Alpha, a: Address, lda: i64, stridea: Stride,
        x: Address, incx: i64, stridex: Stride, beta: Alpha, y: Address, incy: i64, stridey: Stride,
        batches: i64)
    |call, e: Element, output: Element| {
        let operands =
            [strided(a, lda, stridea), strided(x, incx, stridex), strided(y, incy, stridey)];
        let scalars = call.scalars(alpha, beta, e.sum())?;
        level2::gemv(call, [e, output], (trans, [m, n], batches), scalars, operands)
    }, {
        (F32, F32) cublasSgemvStridedBatched, cublasSgemvStridedBatched_64;
        (F64, F64) cublasDgemvStridedBatched, cublasDgemvStridedBatched_64;
        (C32, C32) cublasCgemvStridedBatched, cublasCgemvStridedBatched_64;
        (C64, C64) cublasZgemvStridedBatched, cublasZgemvStridedBatched_64;
        (F16, F16) cublasHSHgemvStridedBatched, cublasHSHgemvStridedBatched_64;
        (F16, F32) cublasHSSgemvStridedBatched, cublasHSSgemvStridedBatched_64;
        (Bf16, Bf16) cublasTSTgemvStridedBatched, cublasTSTgemvStridedBatched_64;
        (Bf16, F32) cublasTSSgemvStridedBatched, cublasTSSgemvStridedBatched_64;
    }

    gbmv(trans: Trans, m: i64, n: i64, kl: i64, ku: i64, alpha: Alpha, a: Address, lda: i64,
        x: Address, incx: i64, beta: Alpha, y: Address, incy: i64)
    |call, e: Element| {
        let a = Stored::band((a, lda), e, [m, n], [kl, ku])?;
        level2::gbmv(call, a, trans, call.scalars(alpha, beta, e)?, [one(x, incx), one(y, incy)])
    }, {
        (F32) cublasSgbmv_v2, cublasSgbmv_v2_64, cublasSgbmv;
        (F64) cublasDgbmv_v2, cublasDgbmv_v2_64, cublasDgbmv;
        (C32) cublasCgbmv_v2, cublasCgbmv_v2_64, cublasCgbmv;
        (C64) cublasZgbmv_v2, cublasZgbmv_v2_64, cublasZgbmv;
    }

    symv(uplo: Uplo, n: i64, alpha: Alpha, a: Address, lda: i64, x: Address, incx: i64, beta: Alpha,
        y: Address, incy: i64)
    |call, e: Element, mirror: Trans| {
        // NVIDIA's library does not check it for an empty matrix.
        let lda = if n == 0 { 1 } else { lda };
        let a = Half::new(e, uplo, n, Full(a, lda))?;
        let scalars = call.scalars(alpha, beta, e)?;
        a.mirrored_product(call, mirror, scalars, [one(x, incx), one(y, incy)])
    }, {
        (F32, Transpose) cublasSsymv_v2, cublasSsymv_v2_64, cublasSsymv;
        (F64, Transpose) cublasDsymv_v2, cublasDsymv_v2_64, cublasDsymv;
        (C32, Transpose) cublasCsymv_v2, cublasCsymv_v2_64;
        (C64, Transpose) cublasZsymv_v2, cublasZsymv_v2_64;
        (C32, Adjoint) cublasChemv_v2, cublasChemv_v2_64, cublasChemv;
        (C64, Adjoint) cublasZhemv_v2, cublasZhemv_v2_64, cublasZhemv;
    }

    sbmv(uplo: Uplo, n: i64, k: i64, alpha: Alpha, a: Address, lda: i64, x: Address, incx: i64,
        beta: Alpha, y: Address, incy: i64)
    |call, e: Element, mirror: Trans| {
        let a = Half::new(e, uplo, n, Banded(a, lda, k))?;
        let scalars = call.scalars(alpha, beta, e)?;
        a.mirrored_product(call, mirror, scalars, [one(x, incx), one(y, incy)])
    }, {
        (F32, Transpose) cublasSsbmv_v2, cublasSsbmv_v2_64, cublasSsbmv;
        (F64, Transpose) cublasDsbmv_v2, cublasDsbmv_v2_64, cublasDsbmv;
        (C32, Adjoint) cublasChbmv_v2, cublasChbmv_v2_64, cublasChbmv;
        (C64, Adjoint) cublasZhbmv_v2, cublasZhbmv_v2_64, cublasZhbmv;
    }

    spmv(uplo: Uplo, n: i64, alpha: Alpha, a: Address, x: Address, incx: i64, beta: Alpha,
        y: Address, incy: i64)
    |call, e: Element, mirror: Trans| {
        let a = Half::new(e, uplo, n, Packed(a))?;
        let scalars = call.scalars(alpha, beta, e)?;
        a.mirrored_product(call, mirror, scalars, [one(x, incx), one(y, incy)])
    }, {
        (F32, Transpose) cublasSspmv_v2, cublasSspmv_v2_64, cublasSspmv;
        (F64, Transpose) cublasDspmv_v2, cublasDspmv_v2_64, cublasDspmv;
        (C32, Adjoint) cublasChpmv_v2, cublasChpmv_v2_64, cublasChpmv;
        (C64, Adjoint) cublasZhpmv_v2, cublasZhpmv_v2_64, cublasZhpmv;
    }

    trmv(uplo: Uplo, trans: Trans, diag: Diag, n: i64, a: Address, lda: i64, x: Address, incx: i64)
    |call, e: Element, routine: Triangular| {
        routine(Half::new(e, uplo, n, Full(a, lda))?, call, trans, diag, one(x, incx))
    }, {
        (F32, Half::product) cublasStrmv_v2, cublasStrmv_v2_64, cublasStrmv;
        (F64, Half::product) cublasDtrmv_v2, cublasDtrmv_v2_64, cublasDtrmv;
        (C32, Half::product) cublasCtrmv_v2, cublasCtrmv_v2_64, cublasCtrmv;
        (C64, Half::product) cublasZtrmv_v2, cublasZtrmv_v2_64, cublasZtrmv;
        (F32, Half::solve) cublasStrsv_v2, cublasStrsv_v2_64, cublasStrsv;
        (F64, Half::solve) cublasDtrsv_v2, cublasDtrsv_v2_64, cublasDtrsv;
        (C32, Half::solve) cublasCtrsv_v2, cublasCtrsv_v2_64, cublasCtrsv;
        (C64, Half::solve) cublasZtrsv_v2, cublasZtrsv_v2_64, cublasZtrsv;
    }

    tbmv(uplo: Uplo, trans: Trans, diag: Diag, n: i64, k: i64, a: Address, lda: i64, x: Address,
        incx: i64)
    |call, e: Element, routine: Triangular| {
        routine(Half::new(e, uplo, n, Banded(a, lda, k))?, call, trans, diag, one(x, incx))
    }, {
        (F32, Half::product) cublasStbmv_v2, cublasStbmv_v2_64, cublasStbmv;
        (F64, Half::product) cublasDtbmv_v2, cublasDtbmv_v2_64, cublasDtbmv;
        (C32, Half::product) cublasCtbmv_v2, cublasCtbmv_v2_64, cublasCtbmv;
        (C64, Half::product) cublasZtbmv_v2, cublasZtbmv_v2_64, cublasZtbmv;
        (F32, Half::solve) cublasStbsv_v2, cublasStbsv_v2_64, cublasStbsv;
        (F64, Half::solve) cublasDtbsv_v2, cublasDtbsv_v2_64, cublasDtbsv;
        (C32, Half::solve) cublasCtbsv_v2, cublasCtbsv_v2_64, cublasCtbsv;
        (C64, Half::solve) cublasZtbsv_v2, cublasZtbsv_v2_64, cublasZtbsv;
    }

    tpmv(uplo: Uplo, trans: Trans, diag: Diag, n: i64, a: Address, x: Address, incx: i64)
    |call, e: Element, routine: Triangular| {
        routine(Half::new(e, uplo, n, Packed(a))?, call, trans, diag, one(x, incx))
    }, {
        (F32, Half::product) cublasStpmv_v2, cublasStpmv_v2_64, cublasStpmv;
        (F64, Half::product) cublasDtpmv_v2, cublasDtpmv_v2_64, cublasDtpmv;
        (C32, Half::product) cublasCtpmv_v2, cublasCtpmv_v2_64, cublasCtpmv;
        (C64, Half::product) cublasZtpmv_v2, cublasZtpmv_v2_64, cublasZtpmv;
        (F32, Half::solve) cublasStpsv_v2, cublasStpsv_v2_64, cublasStpsv;
        (F64, Half::solve) cublasDtpsv_v2, cublasDtpsv_v2_64, cublasDtpsv;
        (C32, Half::solve) cublasCtpsv_v2, cublasCtpsv_v2_64, cublasCtpsv;
        (C64, Half::solve) cublasZtpsv_v2, cublasZtpsv_v2_64, cublasZtpsv;
    }

    ger(m: i64, n: i64, alpha: Alpha, x: Address, incx: i64, y: Address, incy: i64, a: Address,
        lda: i64)
    |call, e: Element, mirror: Trans| {
        let a = one(a, lda).matrix(e, [m, n])?;
        level2::ger(call, a, mirror, call.scalar(alpha, e)?, [one(x, incx), one(y, incy)])
    }, {
        (F32, Transpose) cublasSger_v2, cublasSger_v2_64, cublasSger;
        (F64, Transpose) cublasDger_v2, cublasDger_v2_64, cublasDger;
        (C32, Transpose) cublasCgeru_v2, cublasCgeru_v2_64, cublasCgeru;
        (C64, Transpose) cublasZgeru_v2, cublasZgeru_v2_64, cublasZgeru;
        (C32, Adjoint) cublasCgerc_v2, cublasCgerc_v2_64, cublasCgerc;
        (C64, Adjoint) cublasZgerc_v2, cublasZgerc_v2_64, cublasZgerc;
    }

    syr(uplo: Uplo, n: i64, alpha: Alpha, x: Address, incx: i64, a: Address, lda: i64)
    |call, e: Element| {
        let a = Half::new(e, uplo, n, Full(a, lda))?;
        a.update(call, Transpose, call.scalar(alpha, e)?, one(x, incx), None)
    }, {
        (F32) cublasSsyr_v2, cublasSsyr_v2_64, cublasSsyr;
        (F64) cublasDsyr_v2, cublasDsyr_v2_64, cublasDsyr;
        (C32) cublasCsyr_v2, cublasCsyr_v2_64;
        (C64) cublasZsyr_v2, cublasZsyr_v2_64;
    }

    her(uplo: Uplo, n: i64, alpha: RealAlpha, x: Address, incx: i64, a: Address, lda: i64)
    |call, e: Element| {
        let a = Half::new(e, uplo, n, Full(a, lda))?;
        a.update(call, Adjoint, call.scalar(alpha, e)?, one(x, incx), None)
    }, {
        (C32) cublasCher_v2, cublasCher_v2_64, cublasCher;
        (C64) cublasZher_v2, cublasZher_v2_64, cublasZher;
    }

    spr(uplo: Uplo, n: i64, alpha: RealAlpha, x: Address, incx: i64, a: Address)
    |call, e: Element, mirror: Trans| {
        let a = Half::new(e, uplo, n, Packed(a))?;
        a.update(call, mirror, call.scalar(alpha, e)?, one(x, incx), None)
    }, {
        (F32, Transpose) cublasSspr_v2, cublasSspr_v2_64, cublasSspr;
        (F64, Transpose) cublasDspr_v2, cublasDspr_v2_64, cublasDspr;
        (C32, Adjoint) cublasChpr_v2, cublasChpr_v2_64, cublasChpr;
        (C64, Adjoint) cublasZhpr_v2, cublasZhpr_v2_64, cublasZhpr;
    }

    syr2(uplo: Uplo, n: i64, alpha: Alpha, x: Address, incx: i64, y: Address, incy: i64, a: Address,
        lda: i64)
    |call, e: Element, mirror: Trans| {
        let a = Half::new(e, uplo, n, Full(a, lda))?;
        a.update(call, mirror, call.scalar(alpha, e)?, one(x, incx), Some(one(y, incy)))
    }, {
        (F32, Transpose) cublasSsyr2_v2, cublasSsyr2_v2_64, cublasSsyr2;
        (F64, Transpose) cublasDsyr2_v2, cublasDsyr2_v2_64, cublasDsyr2;
        (C32, Transpose) cublasCsyr2_v2, cublasCsyr2_v2_64;
        (C64, Transpose) cublasZsyr2_v2, cublasZsyr2_v2_64;
        (C32, Adjoint) cublasCher2_v2, cublasCher2_v2_64, cublasCher2;
        (C64, Adjoint) cublasZher2_v2, cublasZher2_v2_64, cublasZher2;
    }

    spr2(uplo: Uplo, n: i64, alpha: Alpha, x: Address, incx: i64, y: Address, incy: i64, a: Address)
    |call, e: Element, mirror: Trans| {
        let a = Half::new(e, uplo, n, Packed(a))?;
        a.update(call, mirror, call.scalar(alpha, e)?, one(x, incx), Some(one(y, incy)))
    }, {
        (F32, Transpose) cublasSspr2_v2, cublasSspr2_v2_64, cublasSspr2;
        (F64, Transpose) cublasDspr2_v2, cublasDspr2_v2_64, cublasDspr2;
        (C32, Adjoint) cublasChpr2_v2, cublasChpr2_v2_64, cublasChpr2;
        (C64, Adjoint) cublasZhpr2_v2, cublasZhpr2_v2_64, cublasZhpr2;
    }
}
