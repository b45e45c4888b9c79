//! Bluestein's way for a length with a large prime factor: a convolution with a chirp, by two
//! transforms of a length that has none.

use anywarp_native::{Element, Isa};
use num_complex::Complex64;

use crate::butterflies;
use crate::lanes::{Complexes, Reals, Word, words};
use crate::tables::Pass;
use crate::{AXES, Kind, Lines, Side, root, steps};

/// The least that has room for the convolution, and only small factors.
pub fn padded_length(length: u64) -> u64 {
    let lengths = [1, 3, 5, 9, 15].map(|odd| odd * (2 * length).div_ceil(odd).next_power_of_two());
    lengths.into_iter().min().expect("there are five")
}

pub struct Convolution {
    chirp: Vec<[Word; 2]>,
    filter: Vec<[Word; 2]>,
    /// Where the passes want each position.
    order: Vec<u32>,
}

impl Convolution {
    pub fn new(length: u64, order: Vec<u32>, bytes: usize) -> Convolution {
        let chirp = Vec::from_iter((0..length).map(|at| root(at * at, 2 * length)));
        let padded = order.len();
        let wrapped =
            |at: usize| chirp.get(at.min(padded - at)).map_or(Complex64::ZERO, |it| it.conj());
        let input = Vec::from_iter((0..padded).map(|at| wrapped(at) / padded as f64));
        let mut filter = vec![Complex64::ZERO; padded];
        let (length, counts) = (padded as u64, [1; AXES]);
        let [from, to] = [input.as_ptr() as u64, filter.as_mut_ptr() as u64];
        let [from, to] = [from, to].map(|it| Side::dense(it, length, counts));
        let line = Lines { kind: Kind::Forward, real: Element::F64, length, counts, from, to };
        // SAFETY: each vector is one such line, and a line that moves needs no scratch.
        steps(&line, 0).for_each(|step| unsafe { step.run(Isa::AVX2, 0..step.size(Isa::AVX2).0) });
        let [chirp, filter] =
            [chirp, filter].map(|all| all.iter().map(|&it| words(it, bytes)).collect());
        Convolution { chirp, filter, order }
    }

    /// As [`butterflies::transform`], in a buffer of twice the padded length.
    #[inline(always)]
    pub unsafe fn transform<R: Reals>(&self, buffer: *mut Complexes<R>, passes: &[Pass]) {
        let (padded, zero) = (self.order.len(), R::constant(0.0));
        for (at, &slot) in self.order.iter().enumerate() {
            let element = buffer.add(slot as usize);
            *element = match self.chirp.get(at) {
                Some(chirp) => *element * Complexes::splat(chirp),
                None => Complexes { re: zero, im: zero },
            };
        }
        let second = buffer.add(padded);
        butterflies::transform(buffer, padded, passes);
        for (at, (&slot, filter)) in self.order.iter().zip(&self.filter).enumerate() {
            *second.add(slot as usize) = (*buffer.add(at) * Complexes::splat(filter)).conj();
        }
        butterflies::transform(second, padded, passes);
        for (at, chirp) in self.chirp.iter().enumerate() {
            *buffer.add(at) = (*second.add(at)).conj() * Complexes::splat(chirp);
        }
    }
}
