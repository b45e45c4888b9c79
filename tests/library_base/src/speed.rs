//! Times the generated products beside NVIDIA's cuBLAS, on an NVIDIA GPU.

use anywarp_base::Element::{self, *};
use anywarp_base::{Handle, Matrix, Scalar};
use anywarp_product::{Product, Singles, multiply};
use cuda_driver_sys::*;
use libloading::Library;

use crate::support::{Buffer, encode};

const LARGEST: usize = 8192;
const ROUNDS: usize = 5;

type Pointer = *const c_void;
#[rustfmt::skip]
type GemmEx = unsafe extern "C" fn(
    usize, i32, i32, i32, i32, i32, Pointer, u64, i32, i32, u64, i32, i32, Pointer, u64, i32, i32, i32, i32,
) -> i32;

/// The quickest of some runs, in seconds.
fn time(work: impl Fn()) -> f64 {
    let events: [CUevent; 2] = [(); 2].map(|()| cu!(cuEventCreate(_, 0)));
    let once = |_| {
        // The first run keeps the GPU busy while the others are queued.
        work();
        cu!(cuEventRecord(events[0], CU_STREAM_LEGACY));
        (0..2).for_each(|_| work());
        cu!(cuEventRecord(events[1], CU_STREAM_LEGACY));
        cu!(cuEventSynchronize(events[1]));
        let milliseconds: f32 = cu!(cuEventElapsedTime(_, events[0], events[1]));
        f64::from(milliseconds) / 2e3
    };
    (0..ROUNDS).map(once).fold(f64::INFINITY, f64::min)
}

/// cuBLAS's numbers for the type, and for plain arithmetic on it.
fn codes(element: Element) -> (i32, i32) {
    match element {
        F32 => (0, 68),
        F64 => (1, 70),
        F16 => (2, 68),
        _ => unreachable!("{element} is not timed"),
    }
}

pub fn compare() {
    let ours = Handle::new().unwrap();
    let mut theirs = 0usize;
    // SAFETY: these are the types that cuBLAS documents, and the library is never closed.
    let gemm: GemmEx = unsafe {
        let library = Box::leak(Box::new(Library::new("libcublas.so.13").unwrap()));
        let create = library.get::<unsafe extern "C" fn(&mut usize) -> i32>(b"cublasCreate_v2");
        assert_eq!(create.unwrap()(&mut theirs), 0);
        *library.get(b"cublasGemmEx").unwrap()
    };
    let squares = ["nn", "nt", "tn", "tt"].map(|form| (form, [4096; 3]));
    #[rustfmt::skip]
    let others = [
        ("nn", [8192; 3]), ("nn", [2048; 3]), ("nn", [1024; 3]), ("nn", [3000; 3]), ("nn", [3001; 3]),
        ("nn", [8192, 8192, 128]), ("tn", [128, 128, 65536]), ("nn", [8192, 4, 8192]),
        ("nn", [8192, 1, 8192]), ("tn", [8192, 1, 8192]),
    ];
    println!(
        "| Type | Form | m, n, k | Ours, TFLOP/s | cuBLAS | Ours over cuBLAS |\n|---|---|---|---|---|---|"
    );
    for element in [F32, F64, F16] {
        // A GPU's clock depends on how its bits toggle.
        let numbers = Vec::from_iter((0..1 << 16).map(|_| (fastrand::f64() - 0.5).into()));
        let contents = encode(element, &numbers).repeat(LARGEST * LARGEST / numbers.len());
        let buffers = [(); 3].map(|()| Buffer::of(&contents));
        let [a, b, c] = buffers.each_ref().map(|it| it.address);
        let scalars = [1.0, 0.0].map(|it| encode(element.sum(), &[it.into()]));
        let ([alpha, beta], (ty, compute)) =
            (scalars.each_ref().map(|it| it.as_ptr().cast()), codes(element));
        for (form, [m, n, k]) in squares.into_iter().chain(others) {
            let [turns_a, turns_b] = [0, 1].map(|side| form.as_bytes()[side] == b't');
            let (lda, ldb) = (if turns_a { k } else { m }, if turns_b { n } else { k });
            let factor = |address, leading: i32, is_turned| {
                let matrix = Matrix::column_major(address, leading.into());
                if is_turned { matrix.transposed() } else { matrix }
            };
            #[rustfmt::skip]
            let product = Product {
                m: m as u64, n: n as u64, k: k as u64, batches: 1,
                factors: element, sum: element.sum(), output: element,
                a: factor(a, lda, turns_a), b: factor(b, ldb, turns_b),
                c: factor(c, m, false), d: factor(c, m, false),
                alpha: Scalar::ONE, beta: Scalar::ZERO,
            };
            let [op_a, op_b] = [turns_a, turns_b].map(i32::from);
            // SAFETY: the buffers hold the largest matrices.
            let peer = || unsafe {
                gemm(
                    theirs, op_a, op_b, m, n, k, alpha, a, ty, lda, b, ty, ldb, beta, c, ty, m,
                    compute, -1,
                )
            };
            let times = [
                time(|| multiply(&ours.stream(), &product, Singles::Exact).unwrap()),
                time(|| assert_eq!(peer(), 0)),
            ];
            let [rate, peers] =
                times.map(|it| 2e-12 * [m, n, k].map(f64::from).iter().product::<f64>() / it);
            println!(
                "| {element} | {form} | {m}, {n}, {k} | {rate:.2} | {peers:.2} | {:.2} |",
                rate / peers
            );
        }
    }
}
