//! The matrices that a convolution multiplies: its own tensors where their strides allow, and else
//! copies.

use anywarp_base::{Element, Result, Stream};
use anywarp_tensor::{Temporary, Tensor};

use super::geometry::{CHANNEL, Convolution, IMAGE, SPACE, pixels_in_image};

/// With fewer channels in a group, too many lanes would idle.
const FEWEST_CHANNELS_FOR_LANES: u64 = 16;
/// It keeps rows whose length is a power of two from competing for the same sets of a cache.
const ROW_GAP: u64 = 16;

/// One matrix for each group.
pub struct Matrices<'s> {
    pub matrices: Tensor,
    /// The tensor that they stand for, and their own memory in its shape.
    pub copy: Option<(Tensor, Tensor)>,
    _memory: Option<Temporary<'s>>,
}

impl Convolution {
    /// Whether a column lies together, by taps and then channels. Otherwise a row does, and rows go
    /// by channels and then taps.
    pub(super) fn has_channels_last(&self) -> bool {
        self.x.stride(CHANNEL) == 1 && self.w.size(CHANNEL) >= FEWEST_CHANNELS_FOR_LANES
    }

    /// Outputs by taps and channels. Any copy has this type.
    pub(super) fn filters<'s>(
        &self,
        stream: &'s Stream,
        element: Element,
        may_be_own: bool,
    ) -> Result<Matrices<'s>> {
        let mut inner = Vec::from_iter(CHANNEL..self.w.rank());
        inner.rotate_left(self.has_channels_last().into());
        self.matrices(stream, self.w, [vec![IMAGE], inner], element, may_be_own, false)
    }

    /// Channels by pixels, of `x` or `y`. Any copy has this type.
    pub(super) fn pixels<'s>(
        &self,
        stream: &'s Stream,
        tensor: Tensor,
        element: Element,
    ) -> Result<Matrices<'s>> {
        let pixels = [IMAGE].into_iter().chain(SPACE..tensor.rank()).collect();
        self.matrices(
            stream,
            tensor,
            [vec![CHANNEL], pixels],
            element,
            true,
            tensor.stride(CHANNEL) == 1,
        )
    }

    /// The rows are one axis, and the columns several.
    fn matrices<'s>(
        &self,
        stream: &'s Stream,
        tensor: Tensor,
        [rows, columns]: [Vec<usize>; 2],
        element: Element,
        may_be_own: bool,
        copies_by_columns: bool,
    ) -> Result<Matrices<'s>> {
        let grouped = |tensor: &Tensor| {
            let [down, across] = [&rows, &columns].map(|axes| tensor.joined(axes.iter().copied()));
            let (down, across, each) = (down?, across?, down?.size / self.groups());
            let axes = [
                (self.groups(), each as i64 * down.stride),
                (each, down.stride),
                (across.size, across.stride),
            ];
            Some(Tensor::new(tensor.address, tensor.element, axes))
        };
        if let Some(matrices) = grouped(&tensor).filter(|_| may_be_own) {
            return Ok(Matrices { matrices, copy: None, _memory: None });
        }
        let order =
            if copies_by_columns { [&columns[..], &rows] } else { [&rows[..], &columns] }.concat();
        let ranked = (1..)
            .zip(order.iter().rev())
            .fold(tensor, |it, (rank, &axis)| it.with_axis(axis, it.size(axis), rank));
        let memory = Temporary::like(stream, element, &ranked)?;
        let matrices = grouped(&memory).expect("the copy has its axes in that order");
        Ok(Matrices { matrices, copy: Some((tensor, *memory)), _memory: Some(memory) })
    }

    /// Room for taps and channels by the pixels of `y`.
    pub(super) fn columns<'s>(&self, stream: &'s Stream, element: Element) -> Result<Matrices<'s>> {
        let (rows, each) = (self.x.size(CHANNEL) * self.taps(), self.w.size(CHANNEL) * self.taps());
        let pixels = self.y.size(IMAGE) * pixels_in_image(&self.y);
        let leading = pixels.next_multiple_of(2 * ROW_GAP) + ROW_GAP;
        let (shape, [down, across]) = match self.has_channels_last() {
            true => ([pixels, rows], [1, rows as i64]),
            false => ([rows, leading], [leading as i64, 1]),
        };
        let memory = Temporary::new(stream, element, &shape)?;
        let axes = [(self.groups(), each as i64 * down), (each, down), (pixels, across)];
        Ok(Matrices {
            matrices: Tensor::new(memory.address, element, axes),
            copy: None,
            _memory: Some(memory),
        })
    }
}
