//! Level 1.

use super::table::prelude::*;
use crate::kernels::map::Op::{self, Axpy, Copy, Rotate, Swap};
use crate::kernels::reduce::{self, Op::Amax, Op::Amin, Op::Asum, Op::Nrm2};
use crate::routines::givens;
use crate::routines::level1::{self, element_of, existing};

routines! { Status;
    measure(n: i64, x: Address, incx: i64, result: Pointer)
    |call, e: Element, op: reduce::Op| level1::measure(call, op, e, n, one(x, incx), result), {
        (F32, Nrm2) cublasSnrm2_v2, cublasSnrm2_v2_64;
        (F64, Nrm2) cublasDnrm2_v2, cublasDnrm2_v2_64;
        (C32, Nrm2) cublasScnrm2_v2, cublasScnrm2_v2_64;
        (C64, Nrm2) cublasDznrm2_v2, cublasDznrm2_v2_64;
        (F32, Asum) cublasSasum_v2, cublasSasum_v2_64;
        (F64, Asum) cublasDasum_v2, cublasDasum_v2_64;
        (C32, Asum) cublasScasum_v2, cublasScasum_v2_64;
        (C64, Asum) cublasDzasum_v2, cublasDzasum_v2_64;
        (F32, Amax) cublasIsamax_v2, cublasIsamax_v2_64;
        (F64, Amax) cublasIdamax_v2, cublasIdamax_v2_64;
        (C32, Amax) cublasIcamax_v2, cublasIcamax_v2_64;
        (C64, Amax) cublasIzamax_v2, cublasIzamax_v2_64;
        (F32, Amin) cublasIsamin_v2, cublasIsamin_v2_64;
        (F64, Amin) cublasIdamin_v2, cublasIdamin_v2_64;
        (C32, Amin) cublasIcamin_v2, cublasIcamin_v2_64;
        (C64, Amin) cublasIzamin_v2, cublasIzamin_v2_64;
    }

    scal(n: i64, alpha: Alpha, x: Address, incx: i64)
    |call, e: Element| level1::scal(call, e, n, call.scalar(alpha, e)?, one(x, incx)), {
        (F32) cublasSscal_v2, cublasSscal_v2_64, cublasSscal;
        (F64) cublasDscal_v2, cublasDscal_v2_64, cublasDscal;
        (C32) cublasCscal_v2, cublasCscal_v2_64, cublasCscal;
        (C64) cublasZscal_v2, cublasZscal_v2_64, cublasZscal;
    }

    scal_by_real(n: i64, alpha: RealAlpha, x: Address, incx: i64)
    |call, e: Element| level1::scal(call, e, n, call.scalar(alpha, e)?, one(x, incx)), {
        (C32) cublasCsscal_v2, cublasCsscal_v2_64, cublasCsscal;
        (C64) cublasZdscal_v2, cublasZdscal_v2_64, cublasZdscal;
    }

    axpy(n: i64, alpha: Alpha, x: Address, incx: i64, y: Address, incy: i64)
    |call, e: Element| {
        level1::map(call, Axpy, e, n, [one(x, incx), one(y, incy)], &[call.scalar(alpha, e)?])
    }, {
        (F32) cublasSaxpy_v2, cublasSaxpy_v2_64, cublasSaxpy;
        (F64) cublasDaxpy_v2, cublasDaxpy_v2_64, cublasDaxpy;
        (C32) cublasCaxpy_v2, cublasCaxpy_v2_64, cublasCaxpy;
        (C64) cublasZaxpy_v2, cublasZaxpy_v2_64, cublasZaxpy;
    }

    copy(n: i64, x: Address, incx: i64, y: Address, incy: i64)
    |call, e: Element, op: Op| level1::map(call, op, e, n, [one(x, incx), one(y, incy)], &[]), {
        (F32, Copy) cublasScopy_v2, cublasScopy_v2_64, cublasScopy;
        (F64, Copy) cublasDcopy_v2, cublasDcopy_v2_64, cublasDcopy;
        (C32, Copy) cublasCcopy_v2, cublasCcopy_v2_64, cublasCcopy;
        (C64, Copy) cublasZcopy_v2, cublasZcopy_v2_64, cublasZcopy;
        (F32, Swap) cublasSswap_v2, cublasSswap_v2_64, cublasSswap;
        (F64, Swap) cublasDswap_v2, cublasDswap_v2_64, cublasDswap;
        (C32, Swap) cublasCswap_v2, cublasCswap_v2_64, cublasCswap;
        (C64, Swap) cublasZswap_v2, cublasZswap_v2_64, cublasZswap;
    }

    rot(n: i64, x: Address, incx: i64, y: Address, incy: i64, c: RealAlpha, s: Alpha)
    |call, e: Element| {
        level1::map(call, Rotate, e, n, [one(x, incx), one(y, incy)], &call.scalars(c, s, e)?)
    }, {
        (F32) cublasSrot_v2, cublasSrot_v2_64, cublasSrot;
        (F64) cublasDrot_v2, cublasDrot_v2_64, cublasDrot;
        (C32) cublasCrot_v2, cublasCrot_v2_64, cublasCrot;
        (C64) cublasZrot_v2, cublasZrot_v2_64, cublasZrot;
    }

    rot_by_real(n: i64, x: Address, incx: i64, y: Address, incy: i64, c: RealAlpha, s: RealAlpha)
    |call, e: Element| {
        level1::map(call, Rotate, e, n, [one(x, incx), one(y, incy)], &call.scalars(c, s, e)?)
    }, {
        (C32) cublasCsrot_v2, cublasCsrot_v2_64, cublasCsrot;
        (C64) cublasZdrot_v2, cublasZdrot_v2_64, cublasZdrot;
    }

    rotm(n: i64, x: Address, incx: i64, y: Address, incy: i64, parameters: Pointer)
    |call, e: Element| level1::rotm(call, e, n, [one(x, incx), one(y, incy)], parameters), {
        (F32) cublasSrotm_v2, cublasSrotm_v2_64, cublasSrotm;
        (F64) cublasDrotm_v2, cublasDrotm_v2_64, cublasDrotm;
    }

    rotg(a: Pointer, b: Pointer, c: Pointer, s: Pointer)
    |call, e: Element| givens::rotg(call, e, [a, b, c, s]), {
        (F32) cublasSrotg_v2, _, cublasSrotg;
        (F64) cublasDrotg_v2, _, cublasDrotg;
        (C32) cublasCrotg_v2;
        (C64) cublasZrotg_v2;
    }

    rotmg(d1: Pointer, d2: Pointer, x1: Pointer, y1: Pointer, parameters: Pointer)
    |call, e: Element| givens::rotmg(call, e, [d1, d2, x1, y1], parameters), {
        (F32) cublasSrotmg_v2, _, cublasSrotmg;
        (F64) cublasDrotmg_v2, _, cublasDrotmg;
    }

    nrm2_ex(n: i64, x: Address, xtype: DataType, incx: i64, result: Pointer, resulttype: DataType,
        sumtype: DataType)
    |call| {
        existing(&[xtype, resulttype, sumtype])?;
        let e =
            element_of(&[xtype], [resulttype, sumtype], |e, it| it == [e.real(), e.real().sum()])?;
        level1::measure(call, Nrm2, e, n, one(x, incx), result)
    }, {
        () cublasNrm2Ex, cublasNrm2Ex_64;
    }

    asum_ex(n: i64, x: Address, xtype: DataType, incx: i64, result: Pointer, resulttype: DataType,
        sumtype: DataType)
    |call| {
        let e =
            element_of(&[xtype], [resulttype, sumtype], |e, it| it == [e.real().sum(), e.sum()])?;
        level1::measure(call, Asum, e, n, one(x, incx), result)
    }, {
        () cublasAsumEx, cublasAsumEx_64;
    }

    search_ex(n: i64, x: Address, xtype: DataType, incx: i64, result: Pointer)
    |call, op: reduce::Op| {
        level1::measure(call, op, element_of(&[xtype], [], |_, _| true)?, n, one(x, incx), result)
    }, {
        (Amax) cublasIamaxEx, cublasIamaxEx_64;
        (Amin) cublasIaminEx, cublasIaminEx_64;
    }

    scal_ex(n: i64, alpha: Pointer, alphatype: DataType, x: Address, xtype: DataType, incx: i64,
        sumtype: DataType)
    |call| {
        existing(&[alphatype, xtype, sumtype])?;
        let e = element_of(&[xtype], [alphatype, sumtype], |e, it| it == [e.sum(); 2])?;
        level1::scal(call, e, n, call.scalar(alpha, e.sum())?, one(x, incx))
    }, {
        () cublasScalEx, cublasScalEx_64;
    }

    axpy_ex(n: i64, alpha: Alpha, alphatype: DataType, x: Address, xtype: DataType, incx: i64,
        y: Address, ytype: DataType, incy: i64, sumtype: DataType)
    |call| {
        existing(&[alphatype, xtype, ytype, sumtype])?;
        let e = element_of(&[xtype, ytype], [alphatype, sumtype], |e, it| it == [e.sum(); 2])?;
        level1::map(call, Axpy, e, n, [one(x, incx), one(y, incy)], &[call.scalar(alpha, e.sum())?])
    }, {
        () cublasAxpyEx, cublasAxpyEx_64;
    }

    copy_ex(n: i64, x: Address, xtype: DataType, incx: i64, y: Address, ytype: DataType, incy: i64)
    |call, op: Op| {
        let e = element_of(&[xtype, ytype], [], |_, _| true)?;
        level1::map(call, op, e, n, [one(x, incx), one(y, incy)], &[])
    }, {
        (Copy) cublasCopyEx, cublasCopyEx_64;
        (Swap) cublasSwapEx, cublasSwapEx_64;
    }

    rot_ex(n: i64, x: Address, xtype: DataType, incx: i64, y: Address, ytype: DataType, incy: i64,
        c: RealAlpha, s: Alpha, cstype: DataType, sumtype: DataType)
    |call| {
        let allowed =
            |e: Element, [cs, sum]: [Element; 2]| sum == e.sum() && [e, e.real()].contains(&cs);
        let e = element_of(&[xtype, ytype], [cstype, sumtype], allowed)?;
        let scalars = call.scalars(c, s, cstype.element()?)?;
        level1::map(call, Rotate, e, n, [one(x, incx), one(y, incy)], &scalars)
    }, {
        () cublasRotEx, cublasRotEx_64;
    }

    rotm_ex(n: i64, x: Address, xtype: DataType, incx: i64, y: Address, ytype: DataType, incy: i64,
        parameters: Pointer, paramtype: DataType, sumtype: DataType)
    |call| {
        let e = element_of(&[xtype, ytype, paramtype], [sumtype], is_real_sum)?;
        level1::rotm(call, e, n, [one(x, incx), one(y, incy)], parameters)
    }, {
        () cublasRotmEx, cublasRotmEx_64;
    }

    rotg_ex(a: Pointer, b: Pointer, abtype: DataType, c: Pointer, s: Pointer, cstype: DataType,
        sumtype: DataType)
    |call| {
        givens::rotg(call, element_of(&[abtype, cstype], [sumtype], is_real_sum)?, [a, b, c, s])
    }, {
        () cublasRotgEx;
    }

    rotmg_ex(d1: Pointer, d1type: DataType, d2: Pointer, d2type: DataType, x1: Pointer,
        x1type: DataType, y1: Pointer, y1type: DataType, parameters: Pointer, paramtype: DataType,
        sumtype: DataType)
    |call| {
        let e = element_of(&[d1type, d2type, x1type, y1type, paramtype], [sumtype], is_real_sum)?;
        givens::rotmg(call, e, [d1, d2, x1, y1], parameters)
    }, {
        () cublasRotmgEx;
    }
}

routines! { Transferred;
    dot(n: i64, x: Address, incx: i64, y: Address, incy: i64, result: Pointer)
    |call, e: Element, conjugates: bool| {
        level1::dot(call, e, conjugates, n, [one(x, incx), one(y, incy)], result)
    }, {
        (F32, false) cublasSdot_v2, cublasSdot_v2_64;
        (F64, false) cublasDdot_v2, cublasDdot_v2_64;
        (C32, false) cublasCdotu_v2, cublasCdotu_v2_64;
        (C64, false) cublasZdotu_v2, cublasZdotu_v2_64;
        (C32, true) cublasCdotc_v2, cublasCdotc_v2_64;
        (C64, true) cublasZdotc_v2, cublasZdotc_v2_64;
    }

    dot_ex(n: i64, x: Address, xtype: DataType, incx: i64, y: Address, ytype: DataType, incy: i64,
        result: Pointer, resulttype: DataType, sumtype: DataType)
    |call, conjugates: bool| {
        existing(&[xtype, ytype, resulttype, sumtype])?;
        let e = element_of(&[xtype, ytype, resulttype], [sumtype], |e, it| it == [e.sum()])?;
        level1::dot(call, e, conjugates, n, [one(x, incx), one(y, incy)], result)
    }, {
        (false) cublasDotEx, cublasDotEx_64;
        (true) cublasDotcEx, cublasDotcEx_64;
    }
}

fn is_real_sum(element: Element, [sum]: [Element; 1]) -> bool {
    !element.is_complex() && sum == element.sum()
}
