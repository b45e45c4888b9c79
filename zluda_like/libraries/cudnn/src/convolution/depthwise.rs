//! Convolutions that keep each channel to itself. Their matrices would have one row, so they are sums
//! over views of a padded copy instead. The views have the taps as further axes.

use anywarp_base::{Result, Scalar, Stream};
use anywarp_tensor::{Dot, Reduction, Temporary, Tensor, blend, copy, fill};

use super::geometry::{CHANNEL, Convolution, Direction, IMAGE, Reach, SPACE};
use crate::multiply::REPLACE;

impl Convolution {
    pub(super) fn is_depthwise(&self) -> bool {
        self.w.size(CHANNEL) == 1
            && self.y.size(CHANNEL) == self.x.size(CHANNEL)
            && self.groups() > 1
    }

    pub(super) fn run_depthwise(&self, stream: &Stream, scalars: [Scalar; 2]) -> Result {
        let (_padded, windows) = self.windows(stream)?;
        let w =
            (SPACE..self.w.rank()).fold(self.w.swapped(IMAGE, CHANNEL), |w, _| w.widened(SPACE));
        // Lanes that take neighbouring channels need neighbouring weights.
        let order =
            if windows.stride(CHANNEL) == 1 { w.with_axis(CHANNEL, w.size(CHANNEL), 0) } else { w };
        let (weights, factor, result, model);
        if self.direction == Direction::Filter {
            (factor, result, model) = (self.y, w, order);
        } else {
            weights = Temporary::like(stream, w.element, &order)?;
            copy(stream, *weights, w)?;
            result = [self.x, self.w, self.y][self.direction.output()];
            (factor, model) = (*weights, result);
        }
        if scalars == REPLACE && model == result {
            return Dot.reduce(stream, [windows, factor], result);
        }
        let sums = Temporary::like(stream, result.element.sum(), &model)?;
        Dot.reduce(stream, [windows, factor], *sums)?;
        blend(stream, result, *sums, scalars)
    }

    /// A copy of `x` among zeros, or for its gradient one of `y`, spread out to `x`'s pitch. The view
    /// has the other's shape, and then the filter's.
    fn windows<'s>(&self, stream: &'s Stream) -> Result<(Temporary<'s>, Tensor)> {
        let is_reversed = self.direction == Direction::Data;
        let (source, target) = if is_reversed { (self.y, self.x) } else { (self.x, self.y) };
        let (mut whole, mut axes) = (source, Vec::new());
        for (axis, &Reach { first, stride, step }) in (SPACE..source.rank()).zip(&self.reaches) {
            // Where the first element is and the gap to the next, of the copy and of the windows.
            let (placed, read, step) = if is_reversed {
                ((first, stride), (0, 1), -step)
            } else {
                ((0, 1), (first, stride), step)
            };
            let last =
                |(start, gap): (i64, i64), of: &Tensor| start + gap * (of.size(axis) as i64 - 1);
            let reach = last((0, step), &self.w);
            let low = placed.0.min(read.0 + reach.min(0));
            let high = last(placed, &source).max(last(read, &target) + reach.max(0));
            whole = whole.with_axis(axis, (high - low + 1) as u64, source.axes()[axis].stride);
            axes.push((axis, [placed, read].map(|(start, gap)| ((start - low) as u64, gap)), step));
        }
        let padded = Temporary::like(stream, source.element, &whole)?;
        let (mut inside, mut windows) = (*padded, *padded);
        for (axis, [placed, read], step) in axes {
            let pitch = padded.stride(axis);
            let spaced = |tensor: Tensor, (start, gap): (u64, i64), like: &Tensor| {
                tensor.part(axis, start..start + 1).with_axis(axis, like.size(axis), gap * pitch)
            };
            inside = spaced(inside, placed, &source);
            windows = spaced(windows, read, &target).with_axis(
                windows.rank(),
                self.w.size(axis),
                step * pitch,
            );
        }
        fill(stream, *padded, 0.0)?;
        copy(stream, inside, source)?;
        Ok((padded, windows))
    }
}
