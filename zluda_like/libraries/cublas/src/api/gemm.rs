//! General products. The 3m forms multiply complex numbers in the usual way.

use super::table::prelude::*;
use crate::routines::gemm::{Gemm, Groups, Types};
use crate::routines::launchable;

routines! { Status;
    plain(transa: Trans, transb: Trans, m: i64, n: i64, k: i64, alpha: Alpha, a: Address,
        lda: i64, b: Address, ldb: i64, beta: Alpha, c: Address, ldc: i64)
    |call, e: Element| {
        let operands = [one(a, lda), one(b, ldb), one(c, ldc)];
        Gemm::new(e.into(), [transa, transb], [m, n, k], [alpha, beta], operands).run(call, 1)
    }, {
        (F32) cublasSgemm_v2, cublasSgemm_v2_64, cublasSgemm, cublasXtSgemm;
        (F64) cublasDgemm_v2, cublasDgemm_v2_64, cublasDgemm, cublasXtDgemm;
        (C32) cublasCgemm_v2, cublasCgemm_v2_64, cublasCgemm, cublasXtCgemm;
        (C64) cublasZgemm_v2, cublasZgemm_v2_64, cublasZgemm, cublasXtZgemm;
        (F16) cublasHgemm, cublasHgemm_64;
        (C32) cublasCgemm3m, cublasCgemm3m_64;
        (C64) cublasZgemm3m, cublasZgemm3m_64;
    }

    batched(transa: Trans, transb: Trans, m: i64, n: i64, k: i64, alpha: Alpha, a: Address,
        lda: i64, b: Address, ldb: i64, beta: Alpha, c: Address, ldc: i64, batches: i64)
    |call, e: Element| {
        let operands = [listed(a, lda), listed(b, ldb), listed(c, ldc)];
        Gemm::new(e.into(), [transa, transb], [m, n, k], [alpha, beta], operands).run(call, batches)
    }, {
        (F32) cublasSgemmBatched, cublasSgemmBatched_64;
        (F64) cublasDgemmBatched, cublasDgemmBatched_64;
        (C32) cublasCgemmBatched, cublasCgemmBatched_64;
        (C64) cublasZgemmBatched, cublasZgemmBatched_64;
        (F16) cublasHgemmBatched, cublasHgemmBatched_64;
        (C32) cublasCgemm3mBatched, cublasCgemm3mBatched_64;
    }

    strided_batched(transa: Trans, transb: Trans, m: i64, n: i64, k: i64, alpha: Alpha,
        a: Address, lda: i64, stridea: Stride, b: Address, ldb: i64, strideb: Stride, beta: Alpha,
        c: Address, ldc: i64, stridec: Stride, batches: i64)
    |call, e: Element| {
        let operands =
            [strided(a, lda, stridea), strided(b, ldb, strideb), strided(c, ldc, stridec)];
        Gemm::new(e.into(), [transa, transb], [m, n, k], [alpha, beta], operands).run(call, batches)
    }, {
        (F32) cublasSgemmStridedBatched, cublasSgemmStridedBatched_64;
        (F64) cublasDgemmStridedBatched, cublasDgemmStridedBatched_64;
        (C32) cublasCgemmStridedBatched, cublasCgemmStridedBatched_64;
        (C64) cublasZgemmStridedBatched, cublasZgemmStridedBatched_64;
        (F16) cublasHgemmStridedBatched, cublasHgemmStridedBatched_64;
        (C32) cublasCgemm3mStridedBatched, cublasCgemm3mStridedBatched_64;
    }

    grouped(transa: Pointer, transb: Pointer, m: Pointer, n: Pointer, k: Pointer, alpha: Pointer,
        a: Address, lda: Pointer, b: Address, ldb: Pointer, beta: Pointer, c: Address, ldc: Pointer,
        groups: i64, batches: Pointer)
    |call, e: Element| {
        let (trans, sizes, scalars) = ([transa, transb], [m, n, k], [alpha, beta]);
        let (types, operands) = (e.into(), [(a, lda), (b, ldb), (c, ldc)]);
        Groups { types, trans, sizes, scalars, operands, batches }.run(call, groups)
    }, {
        (F32) cublasSgemmGroupedBatched, cublasSgemmGroupedBatched_64;
        (F64) cublasDgemmGroupedBatched, cublasDgemmGroupedBatched_64;
    }

    single_ex(transa: Trans, transb: Trans, m: i64, n: i64, k: i64, alpha: Alpha, a: Address,
        atype: DataType, lda: i64, b: Address, btype: DataType, ldb: i64, beta: Alpha, c: Address,
        ctype: DataType, ldc: i64)
    |call, e: Element| {
        let operands = [one(a, lda), one(b, ldb), one(c, ldc)];
        let types = Types::scaled_by(e, [atype, btype, ctype])?;
        Gemm::new(types, [transa, transb], [m, n, k], [alpha, beta], operands).run(call, 1)
    }, {
        (F32) cublasSgemmEx, cublasSgemmEx_64;
        (C32) cublasCgemmEx, cublasCgemmEx_64;
        (C32) cublasCgemm3mEx, cublasCgemm3mEx_64;
    }

    plain_ex(transa: Trans, transb: Trans, m: i64, n: i64, k: i64, alpha: Alpha, a: Address,
        atype: DataType, lda: i64, b: Address, btype: DataType, ldb: i64, beta: Alpha, c: Address,
        ctype: DataType, ldc: i64, compute: i32, algorithm: i32)
    |call| {
        let operands = [one(a, lda), one(b, ldb), one(c, ldc)];
        let types = Types::with_algorithm([atype, btype, ctype], compute, algorithm)?;
        Gemm::new(types, [transa, transb], [m, n, k], [alpha, beta], operands).run(call, 1)
    }, {
        () cublasGemmEx, cublasGemmEx_64;
    }

    batched_ex(transa: Trans, transb: Trans, m: i64, n: i64, k: i64, alpha: Alpha, a: Address,
        atype: DataType, lda: i64, b: Address, btype: DataType, ldb: i64, beta: Alpha, c: Address,
        ctype: DataType, ldc: i64, batches: i64, compute: i32, algorithm: i32)
    |call| {
        let operands = [listed(a, lda), listed(b, ldb), listed(c, ldc)];
        let types = Types::with_algorithm([atype, btype, ctype], compute, algorithm)?;
        let gemm = Gemm::new(types, [transa, transb], [m, n, k], [alpha, beta], operands);
        gemm.run(call, launchable(batches)?)
    }, {
        () cublasGemmBatchedEx, cublasGemmBatchedEx_64;
    }

    strided_ex(transa: Trans, transb: Trans, m: i64, n: i64, k: i64, alpha: Alpha, a: Address,
        atype: DataType, lda: i64, stridea: Stride, b: Address, btype: DataType, ldb: i64,
        strideb: Stride, beta: Alpha, c: Address, ctype: DataType, ldc: i64, stridec: Stride,
        batches: i64, compute: i32, algorithm: i32)
    |call| {
        let operands =
            [strided(a, lda, stridea), strided(b, ldb, strideb), strided(c, ldc, stridec)];
        let types = Types::with_algorithm([atype, btype, ctype], compute, algorithm)?;
        let gemm = Gemm::new(types, [transa, transb], [m, n, k], [alpha, beta], operands);
        gemm.run(call, launchable(batches)?)
    }, {
        () cublasGemmStridedBatchedEx, cublasGemmStridedBatchedEx_64;
    }

    grouped_ex(transa: Pointer, transb: Pointer, m: Pointer, n: Pointer, k: Pointer, alpha: Pointer,
        a: Address, atype: DataType, lda: Pointer, b: Address, btype: DataType, ldb: Pointer,
        beta: Pointer, c: Address, ctype: DataType, ldc: Pointer, groups: i64, batches: Pointer,
        compute: i32)
    |call| {
        let (trans, sizes, scalars) = ([transa, transb], [m, n, k], [alpha, beta]);
        let types = Types::given([atype, btype, ctype], compute)?;
        let operands = [(a, lda), (b, ldb), (c, ldc)];
        Groups { types, trans, sizes, scalars, operands, batches }.run(call, groups)
    }, {
        () cublasGemmGroupedBatchedEx, cublasGemmGroupedBatchedEx_64;
    }
}
