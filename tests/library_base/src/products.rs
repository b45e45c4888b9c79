//! Products of every form against sums made here. The factors are small whole numbers, so that any
//! order of summing is exact, and NaN fills all that must be neither read nor written.

use anywarp_base::Element::{self, *};
use anywarp_base::{Batch, Handle, Matrix, Scalar};
use anywarp_product::{Product, Singles, multiply};
use fastrand::Rng;
use num_complex::Complex64;

use crate::support::{Buffer, encode, handle};

const NAN: Complex64 = Complex64::new(f64::NAN, f64::NAN);

#[derive(Clone, Copy, Debug)]
struct Case {
    types: (Element, Element, Singles),
    /// m, n, k and batches.
    sizes: [u64; 4],
    /// Whether the rows of A, and those of B, lie together.
    by_rows: [bool; 2],
    seed: u64,
}

const fn exact(factors: Element, output: Element) -> (Element, Element, Singles) {
    (factors, output, Singles::Exact)
}

#[rustfmt::skip]
const TYPES: [(Element, Element, Singles); 11] = [
    exact(F32, F32), exact(F64, F64), exact(C32, C32), exact(C64, C64), exact(F16, F16),
    exact(Bf16, Bf16), exact(F16, F32), exact(Bf16, F32), exact(I8, I32), exact(I8, F32),
    (F32, F32, Singles::Tf32),
];

const VECTOR: [u64; 4] = [77, 1, 133, 2];
const THIN: [u64; 4] = [6, 45, 70, 3];
const TILES: [u64; 4] = [144, 80, 139, 1];
const ODD_TILES: [u64; 4] = [67, 131, 71, 2];
const LONG: [u64; 4] = [20, 17, 1100, 1];
/// Enough of the largest tiles for any GPU.
const MANY_TILES: [u64; 4] = [120, 100, 19, 170];
#[rustfmt::skip]
const SIZES: [[u64; 4]; 11] = [
    VECTOR, THIN, TILES, ODD_TILES, LONG, MANY_TILES,
    [1, 1, 1, 1], [33, 35, 0, 2], [0, 5, 5, 1], [1, 9, 2100, 1], [4, 4, 4, 300],
];

/// A few kernels of each kind, as each takes about a second to compile.
pub fn some() {
    let handle = handle();
    let picks = [
        (0, &[TILES, MANY_TILES][..], [false, false]),
        (0, &[VECTOR, [77, 1, 2100, 1], [33, 1, 0, 2]], [false, false]),
        (3, &[TILES, ODD_TILES], [true, true]),
        (2, &[THIN], [true, false]),
        (4, &[TILES, ODD_TILES], [false, false]),
        (7, &[TILES, LONG], [true, true]),
        (8, &[TILES, ODD_TILES], [false, false]),
        (10, &[TILES], [true, false]),
    ];
    for (types, sizes, by_rows) in picks {
        for &sizes in sizes {
            let seeds = if sizes == MANY_TILES { 0..1 } else { 0..6 };
            seeds
                .for_each(|seed| Case { types: TYPES[types], sizes, by_rows, seed }.check(&handle));
        }
    }
}

/// Every type, size and transposition.
pub fn all() {
    let check_all = |types| {
        let handle = handle();
        for sizes in SIZES {
            for seed in 0..if sizes == MANY_TILES { 4 } else { 16 } {
                let by_rows = [(seed + seed / 4) % 2 == 1, seed / 2 % 2 == 1];
                Case { types, sizes, by_rows, seed }.check(&handle);
            }
        }
    };
    std::thread::scope(|scope| {
        for types in TYPES {
            scope.spawn(move || check_all(types));
        }
    });
}

/// A batch of matrices, on both sides.
struct Operand {
    numbers: Vec<Complex64>,
    /// With indices into the numbers in place of addresses.
    layout: Matrix,
    stride: i64,
    is_listed: bool,
}

impl Operand {
    fn new(
        rng: &mut Rng,
        [rows, columns, batches]: [u64; 3],
        by_rows: bool,
        is_aligned: bool,
    ) -> Operand {
        let (inner, outer) = if by_rows { (columns, rows) } else { (rows, columns) };
        let (start, step, leading) = match is_aligned {
            true => (16, 1, (inner + 1).next_multiple_of(16)),
            false => {
                let step = rng.u64(..6).saturating_sub(3).max(1);
                (rng.u64(1..4), step, inner * step + rng.u64(1..4))
            }
        };
        let stride = leading * (outer + 1);
        let mut layout =
            Matrix { row_stride: step as i64, ..Matrix::column_major(start, leading as i64) };
        if !is_aligned && rng.u8(..4) == 0 {
            (layout.address, layout.row_stride) = (start + inner * step, -layout.row_stride);
        }
        Operand {
            numbers: vec![NAN; (start + stride * batches) as usize],
            layout: if by_rows { layout.transposed() } else { layout },
            stride: stride as i64,
            is_listed: batches > 1 && rng.bool(),
        }
    }

    fn index(&self, [row, column, batch]: [u64; 3]) -> usize {
        let Matrix { address, row_stride, column_stride, .. } = self.layout;
        let offset = row as i64 * row_stride + column as i64 * column_stride;
        (address as i64 + offset + batch as i64 * self.stride) as usize
    }

    fn get(&self, place: [u64; 3]) -> Complex64 {
        let number = self.numbers[self.index(place)];
        if self.layout.conjugate { number.conj() } else { number }
    }

    fn fill(&mut self, sizes: [u64; 3], mut number: impl FnMut([u64; 3]) -> Complex64) {
        for place in places(sizes) {
            let index = self.index(place);
            self.numbers[index] = number(place);
        }
    }

    /// The first buffer holds the numbers.
    fn upload(&self, element: Element, batches: u64) -> (Matrix, [Buffer; 2]) {
        let data = Buffer::of(&encode(element, &self.numbers));
        let at = |index: i64| data.address + index as u64 * element.bytes() as u64;
        let list = Buffer::of(&Vec::from_iter((0..batches).map(|it| at(it as i64 * self.stride))));
        let offset = self.layout.address as i64;
        let (address, batch) = match self.is_listed {
            true => (list.address, Batch::Pointers { offset }),
            false => (at(offset), Batch::Stride(self.stride)),
        };
        (Matrix { address, batch, ..self.layout }, [data, list])
    }
}

fn places([rows, columns, batches]: [u64; 3]) -> impl Iterator<Item = [u64; 3]> {
    (0..rows * columns * batches)
        .map(move |it| [it % rows, it / rows % columns, it / rows / columns])
}

impl Case {
    fn check(self, handle: &Handle) {
        let Case { types: (factors, output, singles), sizes: [m, n, k, batches], by_rows, seed } =
            self;
        let rng = &mut Rng::with_seed(seed << 32 | (m * n + k));
        let mut values = rng.fork();
        let mut random = |_| {
            let [re, im] = [(); 2].map(|()| f64::from(values.i8(-3..4)));
            Complex64::new(re, if factors.is_complex() { im } else { 0.0 })
        };
        let is_aligned = seed % 8 < 4 && seed != 3;
        let alpha = if seed == 5 { 0.0.into() } else { random([0; 3]) + 4.0 };
        let beta = if rng.bool() { 0.0.into() } else { random([0; 3]) + 4.0 };

        let mut a = Operand::new(rng, [m, k, batches], by_rows[0], is_aligned);
        let mut b = Operand::new(rng, [k, n, batches], by_rows[1], is_aligned);
        [a.layout.conjugate, b.layout.conjugate] =
            [(); 2].map(|()| factors.is_complex() && rng.bool());
        let mut d = Operand::new(rng, [m, n, batches], seed > 11, is_aligned);
        let mut c = rng.bool().then(|| Operand::new(rng, [m, n, batches], seed % 2 == 1, false));
        if alpha != 0.0.into() {
            a.fill([m, k, batches], &mut random);
            b.fill([k, n, batches], &mut random);
        }
        if beta != 0.0.into() {
            c.as_mut().unwrap_or(&mut d).fill([m, n, batches], &mut random);
        }

        let scalars = [alpha, beta].map(|it| Buffer::of(&encode(output, &[it])));
        let mut scalar = |index: usize, value: Complex64| match rng.bool() {
            true => Scalar::At(scalars[index].address, output),
            false => Scalar::Value(value.re, value.im),
        };
        let [on_a, on_b] = [&a, &b].map(|it| it.upload(factors, batches));
        let (on_c, on_d) =
            (c.as_ref().map(|it| it.upload(output, batches)), d.upload(output, batches));
        #[rustfmt::skip]
        let product = Product {
            m, n, k, batches, factors, sum: factors.sum(), output,
            a: on_a.0, b: on_b.0, c: on_c.as_ref().unwrap_or(&on_d).0, d: on_d.0,
            alpha: scalar(0, alpha), beta: scalar(1, beta),
        };
        multiply(&handle.stream(), &product, singles).unwrap();

        let result = |place @ [row, column, batch]: [u64; 3]| {
            let term = |term| a.get([row, term, batch]) * b.get([term, column, batch]);
            let scaled = |scale: Complex64, it: Complex64| {
                if scale == 0.0.into() { scale } else { scale * it }
            };
            scaled(alpha, (0..k).map(term).sum())
                + scaled(beta, c.as_ref().unwrap_or(&d).get(place))
        };
        let mut results = Vec::from_iter(places([m, n, batches]).map(result)).into_iter();
        d.fill([m, n, batches], |_| results.next().unwrap());
        let (wanted, found) = (encode(output, &d.numbers), on_d.1[0].read::<u8>());
        let size = output.real().bytes();
        // The sign of a zero depends on the order of the terms.
        let is_zero = |it: &[u8]| {
            !output.is_integer()
                && it[size - 1] << 1 == 0
                && it[..size - 1].iter().all(|&byte| byte == 0)
        };
        for (index, (wanted, found)) in wanted.chunks(size).zip(found.chunks(size)).enumerate() {
            let agrees = wanted == found || is_zero(wanted) && is_zero(found);
            assert!(agrees, "part {index} is {found:?}, not {wanted:?}: {self:?}\n{product:?}");
        }
    }
}
