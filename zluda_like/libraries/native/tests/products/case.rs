//! A product with its data, and its answer by the definition.

use anywarp_native::{Element, Isa, Product, Scalar, Tiles};
use fastrand::Rng;

use crate::memory::{Number, Stored, decode, encode};

pub struct Case {
    pub product: Product,
    /// A, B, and C unless that is D.
    _inputs: Vec<Stored>,
    _scalars: Vec<Vec<u8>>,
    d: Stored,
    before: Vec<u8>,
    /// The elements of A by rows, and of B and C by columns.
    values: [Vec<Number>; 3],
    scalars: [Number; 2],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operand {
    A,
    B,
    C,
}

/// The indices of a batch of matrices, rows first.
fn indices([rows, columns, batches]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..rows * columns * batches)
        .map(move |it| [it % rows, it / rows % columns, it / rows / columns])
}

impl Case {
    pub fn new(
        [m, n, k, batches]: [usize; 4],
        (factors, output): (Element, Element),
        scalars: [Number; 2],
        random: &mut Rng,
        mut value: impl FnMut(Operand, &mut Rng) -> Number,
    ) -> Case {
        let mut fill = |operand, sizes, element, is_read: bool| {
            let mut stored = Stored::new(sizes, element, random);
            let set = |index| stored.set(index, value(operand, random));
            let mut values: Vec<_> = indices(sizes).filter(|_| is_read).map(set).collect();
            if operand != Operand::C && element.is_complex() && random.bool() {
                stored.matrix.conjugate = true;
                values.iter_mut().for_each(|value| *value = value.conj());
            }
            (stored, values)
        };
        let [has_factors, has_c] = scalars.map(|scalar| scalar != Number::ZERO);
        let (a, a_values) = fill(Operand::A, [k, m, batches], factors, has_factors);
        let (b, b_values) = fill(Operand::B, [k, n, batches], factors, has_factors);
        let (c, mut c_values) = fill(Operand::C, [m, n, batches], output, has_c);
        let mut matrices = (a.matrix.transposed(), b.matrix, c.matrix);
        let kind_of_c = random.u8(..10);
        // A bias repeats one column or one row.
        if kind_of_c < 2 {
            let (stride, first): (_, &dyn Fn(usize) -> usize) = match kind_of_c {
                0 => (&mut matrices.2.column_stride, &|place| place - place / m % n * m),
                _ => (&mut matrices.2.row_stride, &|place| place - place % m),
            };
            *stride = 0;
            c_values = (0..c_values.len()).map(|place| c_values[first(place)]).collect();
        }
        let (inputs, d) = match kind_of_c {
            0..4 => (vec![a, b, c], Stored::new([m, n, batches], output, random)),
            _ => (vec![a, b], c),
        };
        let scalar_type = match (factors, output) {
            (Element::I8, Element::F32 | Element::I8) => Element::F32,
            _ => factors.sum(),
        };
        let stored: Vec<_> = scalars.iter().map(|&scalar| encode(scalar, scalar_type)).collect();
        let scalars = [0, 1].map(|it| decode(&stored[it], scalar_type));
        let [alpha, beta] = [0, 1].map(|it| match random.bool() {
            true => Scalar::At(stored[it].as_ptr() as u64, scalar_type),
            false => Scalar::Value(scalars[it].re, scalars[it].im),
        });
        let ([m, n, k, batches], (a, b, c)) = ([m, n, k, batches].map(|it| it as u64), matrices);
        let sum = factors.sum();
        Case {
            product: Product {
                m,
                n,
                k,
                batches,
                factors,
                sum,
                output,
                a,
                b,
                c,
                d: d.matrix,
                alpha,
                beta,
            },
            _inputs: inputs,
            _scalars: stored,
            before: d.memory.bytes.to_vec(),
            d,
            values: [a_values, b_values, c_values],
            scalars,
        }
    }

    /// All of D's memory, after the tiles for this many threads have run in a random order.
    pub fn run(&mut self, isa: Isa, threads: usize, random: &mut Rng) -> Vec<u8> {
        self.d.memory.bytes.copy_from_slice(&self.before);
        let tiles = Tiles::new(&self.product, isa, threads);
        let mut order: Vec<_> = (0..tiles.count()).collect();
        random.shuffle(&mut order);
        // SAFETY: the case owns all that the product describes.
        order.into_iter().for_each(|tile| unsafe { tiles.run(tile..tile + 1) });
        self.d.memory.bytes.to_vec()
    }

    /// All of D's memory, by sums in double precision that are rounded once.
    pub fn expected(&self) -> Vec<u8> {
        let Product { m, n, k, batches, output, .. } = self.product;
        let [m, n, k, batches] = [m, n, k, batches].map(|size| size as usize);
        let ([a, b, c], [alpha, beta]) = (&self.values, self.scalars);
        let times =
            |x: Number, y: Number| if output.is_complex() { x * y } else { (x.re * y.re).into() };
        let mut memory = self.before.clone();
        for (place, [row, column, batch]) in indices([m, n, batches]).enumerate() {
            let mut result = Number::ZERO;
            if alpha != Number::ZERO && k > 0 {
                let (a, b) =
                    (&a[(batch * m + row) * k..][..k], &b[(batch * n + column) * k..][..k]);
                result = times(alpha, a.iter().zip(b).map(|(&a, &b)| times(a, b)).sum());
            }
            if beta != Number::ZERO {
                result += times(beta, c[place]);
            }
            memory[self.d.place([row, column, batch])].copy_from_slice(&encode(result, output));
        }
        memory
    }

    /// Zeros of either sign count as equal, and so do NaNs.
    pub fn check(&mut self, expected: &[u8], isa: Isa, random: &mut Rng) {
        let (threads, element) = (random.usize(1..9), self.product.output);
        let found = self.run(isa, threads, random);
        let pairs = found.chunks(element.bytes()).zip(expected.chunks(element.bytes()));
        for (place, (found, wanted)) in pairs.enumerate().filter(|(_, (a, b))| a != b) {
            let is_gap = wanted.iter().all(|&byte| byte == 0xff);
            let (found, wanted) = (decode(found, element), decode(wanted, element));
            assert!(
                !is_gap && (found == wanted || found.is_nan() && wanted.is_nan()),
                "element {place} is {found}, not {wanted}: {isa:?}, {threads} threads, {:?}",
                self.product
            );
        }
    }
}
