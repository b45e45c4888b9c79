//! Convolutions as matrix products. Each place of the window becomes a column, and the filters
//! multiply those. A few images, or a few rows of one, are done at a time, so that the columns stay
//! small.

mod columns;
mod depthwise;
mod geometry;
mod windows;

use anywarp_base::{Result, Scalar, Stream};
use anywarp_tensor::{Tensor, blend, copy};

use crate::multiply::{ADD, REPLACE, multiply, transposed};
use columns::Matrices;
pub use geometry::{Convolution, Direction, Settings, Slide};
pub use windows::kernels;

impl Convolution {
    /// Blends the result into the direction's output, by `alpha` and `beta`.
    pub fn run(&self, stream: &Stream, scalars: [Scalar; 2]) -> Result {
        match self.direction {
            _ if self.is_depthwise() => self.run_depthwise(stream, scalars),
            Direction::Forward => self.forward(stream, scalars),
            Direction::Data => self.data_gradient(stream, scalars),
            Direction::Filter => self.filter_gradient(stream, scalars),
        }
    }

    fn forward(&self, stream: &Stream, scalars: [Scalar; 2]) -> Result {
        let filters = self.filters(stream, self.w.element, true)?.loaded(stream)?;
        self.output_tiles().try_for_each(|tile| {
            let columns = tile.unfolded(stream)?;
            let y = tile.pixels(stream, tile.y, tile.y.element.sum())?;
            y.set_product(stream, [filters.matrices, columns.matrices], scalars)
        })
    }

    fn data_gradient(&self, stream: &Stream, scalars: [Scalar; 2]) -> Result {
        let filters = self.filters(stream, self.w.element, true)?.loaded(stream)?;
        self.input_tiles().try_for_each(|tile| {
            let y = tile.pixels(stream, tile.y, tile.y.element)?.loaded(stream)?;
            let (factors, sum) = ([transposed(filters.matrices), y.matrices], tile.x.element.sum());
            if tile.is_pointwise() {
                return tile.pixels(stream, tile.x, sum)?.set_product(stream, factors, scalars);
            }
            let columns = tile.columns(stream, sum)?;
            multiply(stream, columns.matrices, factors, REPLACE)?;
            tile.fold(stream, &columns, scalars)
        })
    }

    fn filter_gradient(&self, stream: &Stream, scalars: [Scalar; 2]) -> Result {
        let sum = self.w.element.sum();
        let filters = self.filters(stream, sum, sum == self.w.element)?;
        let first = if filters.copy.is_some() { REPLACE } else { scalars };
        for (index, tile) in self.output_tiles().enumerate() {
            let y = tile.pixels(stream, tile.y, tile.y.element)?.loaded(stream)?;
            let columns = tile.unfolded(stream)?;
            let scalars = if index == 0 { first } else { [first[0], ADD[1]] };
            multiply(
                stream,
                filters.matrices,
                [y.matrices, transposed(columns.matrices)],
                scalars,
            )?;
        }
        filters.store(stream, scalars)
    }

    fn unfolded<'s>(&self, stream: &'s Stream) -> Result<Matrices<'s>> {
        if self.is_pointwise() {
            return self.pixels(stream, self.x, self.x.element)?.loaded(stream);
        }
        let columns = self.columns(stream, self.x.element)?;
        self.unfold(stream, &columns).map(|()| columns)
    }
}

impl Matrices<'_> {
    fn loaded(self, stream: &Stream) -> Result<Self> {
        self.copy.map_or(Ok(()), |(original, dense)| copy(stream, dense, original)).map(|()| self)
    }

    fn store(&self, stream: &Stream, scalars: [Scalar; 2]) -> Result {
        self.copy.map_or(Ok(()), |(original, dense)| blend(stream, original, dense, scalars))
    }

    fn set_product(&self, stream: &Stream, factors: [Tensor; 2], scalars: [Scalar; 2]) -> Result {
        multiply(
            stream,
            self.matrices,
            factors,
            if self.copy.is_some() { REPLACE } else { scalars },
        )?;
        self.store(stream, scalars)
    }
}
