//! Copies of vectors and matrices between the host and the device.

use anywarp_base::{Element, Error, Extent, Matrix, Result, Stream, Workspace, functions, valid};
use cuda_driver_sys::CUstream;

use super::status::Transferred;
use crate::call::copy_columns;

macro_rules! transfers {
    ($($int:ty: $($vector:ident $vector_async:ident $matrix:ident $matrix_async:ident),*;)*) => {
        functions! { Transferred; $($(
            $vector(n: $int, size: $int, x: u64, incx: $int, y: u64, incy: $int) =
                |n, size, x, incx, y, incy| copy::<$int>([1, n, size], (x, incx), (y, incy), None);
            $vector_async(
                n: $int, size: $int, x: u64, incx: $int, y: u64, incy: $int, stream: CUstream
            ) = |n, size, x, incx, y, incy, stream| {
                copy::<$int>([1, n, size], (x, incx), (y, incy), Some(stream))
            };
            $matrix(m: $int, n: $int, size: $int, a: u64, lda: $int, b: u64, ldb: $int) =
                |m, n, size, a, lda, b, ldb| copy::<$int>([m, n, size], (a, lda), (b, ldb), None);
            $matrix_async(
                m: $int, n: $int, size: $int, a: u64, lda: $int, b: u64, ldb: $int, stream: CUstream
            ) = |m, n, size, a, lda, b, ldb, stream| {
                copy::<$int>([m, n, size], (a, lda), (b, ldb), Some(stream))
            };
        )*)*}
    };
}

transfers! {
    i32: cublasSetVector cublasSetVectorAsync cublasSetMatrix cublasSetMatrixAsync,
        cublasGetVector cublasGetVectorAsync cublasGetMatrix cublasGetMatrixAsync;
    i64: cublasSetVector_64 cublasSetVectorAsync_64 cublasSetMatrix_64 cublasSetMatrixAsync_64,
        cublasGetVector_64 cublasGetVectorAsync_64 cublasGetMatrix_64 cublasGetMatrixAsync_64;
}

/// A vector is a matrix of one row. Without a stream, the copy is done when this returns.
fn copy<Int: Into<i64>>(
    sizes: [Int; 3],
    from: (u64, Int),
    to: (u64, Int),
    stream: Option<CUstream>,
) -> Result {
    let [rows, columns, bytes] = sizes.map(Into::into);
    let ends = [to, from].map(|(address, step)| (address, step.into()));
    valid(rows >= 0 && columns >= 0 && bytes > 0 && ends.iter().all(|&(_, step)| step > 0))?;
    if rows == 0 || columns == 0 {
        return Ok(());
    } else if ends.iter().any(|&(address, step)| address == 0 || step < rows) {
        return Err(Error::ExecutionFailed);
    }
    let [to, from] = ends.map(|(address, step)| {
        let matrix = Matrix::column_major(address, step.saturating_mul(bytes));
        Extent::matrix(matrix, Element::I8, rows.saturating_mul(bytes) as u64, columns as u64)
    });
    let queue = Stream::without_handle(stream.unwrap_or_default(), Workspace::default())?;
    copy_columns(&queue, to, from)?;
    if stream.is_none() { queue.synchronize() } else { Ok(()) }
}
