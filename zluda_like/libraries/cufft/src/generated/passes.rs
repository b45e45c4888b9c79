//! Stockham's passes over dense complex lines, which leave the results in order.

use anywarp_base::{Element, Generated, Inside, Result, Stream};
use anywarp_builder::{Number, for_each_in_grid};
use anywarp_fourier::Lines;

use super::roots::{complex_of, quarter_turn, root};

const THREADS: u32 = 128;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Pass {
    pub real: Element,
    pub radix: u64,
}

/// The passes go to and fro between the two sides.
pub fn launch(stream: &Stream, lines: &Lines, radices: &[u64]) -> Result {
    let (mut buffers, mut done) = ([lines.from.address, lines.to.address], 1);
    for &radix in radices {
        let each = lines.length / radix;
        let (key, count) = (Pass { real: lines.real, radix }, each * lines.count());
        stream.launch(&key, Stream::grid_for(count, THREADS), &(buffers, [count, each, done]))?;
        buffers.reverse();
        done *= radix;
    }
    Ok(())
}

impl Generated for Pass {
    /// Where from and where to. Then the butterflies in all and in a line, and the product of the
    /// radices so far.
    type Arguments = ([u64; 2], [u64; 3]);

    fn name(&self) -> String {
        format!("fft_pass_{}_{}", self.radix, self.real)
    }

    fn block(&self) -> [u32; 3] {
        [THREADS, 1, 1]
    }

    fn build(&self, (buffers, [count, each, done]): Inside<Self::Arguments>) {
        let Pass { real, radix } = *self;
        for_each_in_grid(count, |index| {
            let ((line, at), length) = (index.split(each), each * radix);
            let [from, to] = buffers.map(|it| it.pointer(complex_of(real)).at(line * length));
            let within = at.split(done).1;
            let (power, mut twiddles) = (at - within, Vec::<Number>::new());
            let inputs = Vec::from_iter((0..radix).map(|k| from.at(each * k + at).load()));
            let to = to.at(power * radix + within);
            let results = butterfly(&inputs);
            to.store(results[0]);
            for (k, result) in results.into_iter().enumerate().skip(1) {
                let twiddle = match k & (k - 1) {
                    0 => root(real, power * k, length),
                    high => twiddles[high - 1] * twiddles[k - high - 1],
                };
                to.at(done * k).store(result * *twiddles.push_mut(twiddle));
            }
        });
    }
}

fn butterfly(x: &[Number]) -> Vec<Number> {
    let radix = x.len();
    let turned = |number: Number, power: usize| match power % radix {
        0 => number,
        power if 4 * power == radix => quarter_turn(number),
        power => {
            let root = anywarp_fourier::root(power as u64, radix as u64);
            let [re, im] =
                [root.re, root.im].map(|it| Number::constant(number.element().real(), it));
            number * Number::complex(re, im)
        }
    };
    if radix % 2 == 1 {
        return (0..radix)
            .map(|k| (1..radix).fold(x[0], |sum, j| sum + turned(x[j], j * k)))
            .collect();
    }
    let [even, odd] =
        [0, 1].map(|it| butterfly(&Vec::from_iter(x[it..].iter().step_by(2).copied())));
    let odd = odd.into_iter().enumerate().map(|(k, it)| turned(it, k));
    let (sums, differences): (Vec<_>, Vec<_>) =
        even.into_iter().zip(odd).map(|(a, b)| (a + b, a - b)).unzip();
    [sums, differences].concat()
}
