//! Level 3, but for general products.

use anywarp_base::valid;

use super::table::prelude::*;
use crate::routines::level1::element_of;
use crate::routines::level3::{RankK, Sided};

routines! { Status;
    symm(side: Side, uplo: Uplo, m: i64, n: i64, alpha: Alpha, a: Address, lda: i64, b: Address,
        ldb: i64, beta: Alpha, c: Address, ldc: i64)
    |call, e: Element, mirror: Trans| {
        let sided = Sided { element: e, side, uplo, shape: [m, n] };
        let operands = [one(a, lda), one(b, ldb), one(c, ldc)];
        sided.mirrored_product(call, mirror, call.scalars(alpha, beta, e)?, operands)
    }, {
        (F32, Transpose) cublasSsymm_v2, cublasSsymm_v2_64, cublasSsymm, cublasXtSsymm;
        (F64, Transpose) cublasDsymm_v2, cublasDsymm_v2_64, cublasDsymm, cublasXtDsymm;
        (C32, Transpose) cublasCsymm_v2, cublasCsymm_v2_64, cublasCsymm, cublasXtCsymm;
        (C64, Transpose) cublasZsymm_v2, cublasZsymm_v2_64, cublasZsymm, cublasXtZsymm;
        (C32, Adjoint) cublasChemm_v2, cublasChemm_v2_64, cublasChemm, cublasXtChemm;
        (C64, Adjoint) cublasZhemm_v2, cublasZhemm_v2_64, cublasZhemm, cublasXtZhemm;
    }

    spmm(side: Side, uplo: Uplo, m: i64, n: i64, alpha: Alpha, a: Address, b: Address, ldb: i64,
        beta: Alpha, c: Address, ldc: i64)
    |call, e: Element| {
        let sided = Sided { element: e, side, uplo, shape: [m, n] };
        sided.packed_product(call, call.scalars(alpha, beta, e)?, a, [one(b, ldb), one(c, ldc)])
    }, {
        (F32) _, _, _, cublasXtSspmm;
        (F64) _, _, _, cublasXtDspmm;
        (C32) _, _, _, cublasXtCspmm;
        (C64) _, _, _, cublasXtZspmm;
    }

    trmm(side: Side, uplo: Uplo, trans: Trans, diag: Diag, m: i64, n: i64, alpha: Alpha, a: Address,
        lda: i64, b: Address, ldb: i64, c: Address, ldc: i64)
    |call, e: Element| {
        let sided = Sided { element: e, side, uplo, shape: [m, n] };
        let operands = [one(a, lda), one(b, ldb), one(c, ldc)];
        sided.product(call, (trans, diag), call.scalar(alpha, e)?, operands)
    }, {
        (F32) cublasStrmm_v2, cublasStrmm_v2_64, _, cublasXtStrmm;
        (F64) cublasDtrmm_v2, cublasDtrmm_v2_64, _, cublasXtDtrmm;
        (C32) cublasCtrmm_v2, cublasCtrmm_v2_64, _, cublasXtCtrmm;
        (C64) cublasZtrmm_v2, cublasZtrmm_v2_64, _, cublasXtZtrmm;
    }

    trsm(side: Side, uplo: Uplo, trans: Trans, diag: Diag, m: i64, n: i64, alpha: Alpha, a: Address,
        lda: i64, b: Address, ldb: i64)
    |call, e: Element| {
        let sided = Sided { element: e, side, uplo, shape: [m, n] };
        sided.solve(call, (trans, diag), call.scalar(alpha, e)?, [one(a, lda), one(b, ldb)], 1)
    }, {
        (F32) cublasStrsm_v2, cublasStrsm_v2_64, cublasStrsm, cublasXtStrsm;
        (F64) cublasDtrsm_v2, cublasDtrsm_v2_64, cublasDtrsm, cublasXtDtrsm;
        (C32) cublasCtrsm_v2, cublasCtrsm_v2_64, cublasCtrsm, cublasXtCtrsm;
        (C64) cublasZtrsm_v2, cublasZtrsm_v2_64, cublasZtrsm, cublasXtZtrsm;
    }

    trsm_batched(side: Side, uplo: Uplo, trans: Trans, diag: Diag, m: i64, n: i64, alpha: Alpha,
        a: Address, lda: i64, b: Address, ldb: i64, batches: i64)
    |call, e: Element| {
        let sided = Sided { element: e, side, uplo, shape: [m, n] };
        let operands = [listed(a, lda), listed(b, ldb)];
        sided.solve(call, (trans, diag), call.scalar(alpha, e)?, operands, batches)
    }, {
        (F32) cublasStrsmBatched, cublasStrsmBatched_64;
        (F64) cublasDtrsmBatched, cublasDtrsmBatched_64;
        (C32) cublasCtrsmBatched, cublasCtrsmBatched_64;
        (C64) cublasZtrsmBatched, cublasZtrsmBatched_64;
    }

    syrk(uplo: Uplo, trans: Trans, n: i64, k: i64, alpha: Alpha, a: Address, lda: i64, beta: Alpha,
        c: Address, ldc: i64)
    |call, e: Element| {
        let update = RankK { element: e, mirror: Transpose, uplo, trans, sizes: [n, k] };
        let operands = [one(a, lda), one(a, lda), one(c, ldc)];
        update.run(call, call.scalars(alpha, beta, e)?, operands, false)
    }, {
        (F32) cublasSsyrk_v2, cublasSsyrk_v2_64, cublasSsyrk, cublasXtSsyrk;
        (F64) cublasDsyrk_v2, cublasDsyrk_v2_64, cublasDsyrk, cublasXtDsyrk;
        (C32) cublasCsyrk_v2, cublasCsyrk_v2_64, cublasCsyrk, cublasXtCsyrk;
        (C64) cublasZsyrk_v2, cublasZsyrk_v2_64, cublasZsyrk, cublasXtZsyrk;
    }

    herk(uplo: Uplo, trans: Trans, n: i64, k: i64, alpha: RealAlpha, a: Address, lda: i64,
        beta: RealAlpha, c: Address, ldc: i64)
    |call, e: Element| {
        let update = RankK { element: e, mirror: Adjoint, uplo, trans, sizes: [n, k] };
        let operands = [one(a, lda), one(a, lda), one(c, ldc)];
        update.run(call, call.scalars(alpha, beta, e)?, operands, false)
    }, {
        (C32) cublasCherk_v2, cublasCherk_v2_64, cublasCherk, cublasXtCherk;
        (C64) cublasZherk_v2, cublasZherk_v2_64, cublasZherk, cublasXtZherk;
    }

    syr2k(uplo: Uplo, trans: Trans, n: i64, k: i64, alpha: Alpha, a: Address, lda: i64, b: Address,
        ldb: i64, beta: Alpha, c: Address, ldc: i64)
    |call, e: Element, is_mutual: bool| {
        let update = RankK { element: e, mirror: Transpose, uplo, trans, sizes: [n, k] };
        let operands = [one(a, lda), one(b, ldb), one(c, ldc)];
        update.run(call, call.scalars(alpha, beta, e)?, operands, is_mutual)
    }, {
        (F32, true) cublasSsyr2k_v2, cublasSsyr2k_v2_64, cublasSsyr2k, cublasXtSsyr2k;
        (F64, true) cublasDsyr2k_v2, cublasDsyr2k_v2_64, cublasDsyr2k, cublasXtDsyr2k;
        (C32, true) cublasCsyr2k_v2, cublasCsyr2k_v2_64, cublasCsyr2k, cublasXtCsyr2k;
        (C64, true) cublasZsyr2k_v2, cublasZsyr2k_v2_64, cublasZsyr2k, cublasXtZsyr2k;
        (F32, false) cublasSsyrkx, cublasSsyrkx_64, _, cublasXtSsyrkx;
        (F64, false) cublasDsyrkx, cublasDsyrkx_64, _, cublasXtDsyrkx;
        (C32, false) cublasCsyrkx, cublasCsyrkx_64, _, cublasXtCsyrkx;
        (C64, false) cublasZsyrkx, cublasZsyrkx_64, _, cublasXtZsyrkx;
    }

    her2k(uplo: Uplo, trans: Trans, n: i64, k: i64, alpha: Alpha, a: Address, lda: i64, b: Address,
        ldb: i64, beta: RealAlpha, c: Address, ldc: i64)
    |call, e: Element, is_mutual: bool| {
        let update = RankK { element: e, mirror: Adjoint, uplo, trans, sizes: [n, k] };
        let operands = [one(a, lda), one(b, ldb), one(c, ldc)];
        update.run(call, call.scalars(alpha, beta, e)?, operands, is_mutual)
    }, {
        (C32, true) cublasCher2k_v2, cublasCher2k_v2_64, cublasCher2k, cublasXtCher2k;
        (C64, true) cublasZher2k_v2, cublasZher2k_v2_64, cublasZher2k, cublasXtZher2k;
        (C32, false) cublasCherkx, cublasCherkx_64, _, cublasXtCherkx;
        (C64, false) cublasZherkx, cublasZherkx_64, _, cublasXtZherkx;
    }

    syrk_ex(uplo: Uplo, trans: Trans, n: i64, k: i64, alpha: Alpha, a: Address, atype: DataType,
        lda: i64, beta: Alpha, c: Address, ctype: DataType, ldc: i64)
    |call, mirror: Trans| {
        valid(atype.exists() && ctype.exists())?;
        let element = element_of(&[atype, ctype], [], |e, _| e == C32)?;
        let scalars = call.scalars(alpha, beta, if mirror == Adjoint { F32 } else { C32 })?;
        let update = RankK { element, mirror, uplo, trans, sizes: [n, k] };
        update.run(call, scalars, [one(a, lda), one(a, lda), one(c, ldc)], false)
    }, {
        (Transpose) cublasCsyrkEx, cublasCsyrkEx_64;
        (Transpose) cublasCsyrk3mEx, cublasCsyrk3mEx_64;
        (Adjoint) cublasCherkEx, cublasCherkEx_64;
        (Adjoint) cublasCherk3mEx, cublasCherk3mEx_64;
    }
}
