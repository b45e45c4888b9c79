//! Where the elements of a tensor lie.

use std::ops::{Deref, Range};

use anywarp_base::{Batch, Element, Error, Matrix, Result, Scratch, Stream};

pub const MAX_RANK: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Axis {
    pub size: u64,
    /// In elements.
    pub stride: i64,
}

/// Beside other tensors, it repeats along each axis that it lacks or has once. Axes are matched
/// from the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tensor {
    pub address: u64,
    pub element: Element,
    rank: usize,
    axes: [Axis; MAX_RANK],
}

impl Axis {
    pub const ONCE: Axis = Axis { size: 1, stride: 0 };
}

impl Tensor {
    /// For an operand that is absent.
    pub const NONE: Tensor = Tensor::scalar(0, Element::I8);

    pub const fn scalar(address: u64, element: Element) -> Tensor {
        Tensor { address, element, rank: 0, axes: [Axis::ONCE; MAX_RANK] }
    }

    /// From the size and the stride of each axis.
    pub fn new(
        address: u64,
        element: Element,
        axes: impl IntoIterator<Item = (u64, i64)>,
    ) -> Tensor {
        let mut tensor = Tensor::scalar(address, element);
        for (size, stride) in axes {
            tensor.axes[tensor.rank] = Axis { size, stride };
            tensor.rank += 1;
        }
        tensor
    }

    /// Without gaps, the last axis varying fastest.
    pub fn dense(address: u64, element: Element, shape: &[u64]) -> Tensor {
        let stride = |axis: usize| product(shape[axis + 1..].iter().copied()) as i64;
        Tensor::new(address, element, (0..shape.len()).map(|axis| (shape[axis], stride(axis))))
    }

    /// It has no memory: the address of an element is its index along the axis.
    pub fn index(axis: usize, size: u64) -> Tensor {
        Tensor::new(0, Element::I8, std::iter::repeat_n((1, 0), axis).chain([(size, 1)]))
    }

    pub fn axes(&self) -> &[Axis] {
        &self.axes[..self.rank]
    }

    pub fn rank(&self) -> usize {
        self.rank
    }

    pub fn size(&self, axis: usize) -> u64 {
        self.axes[axis].size
    }

    /// Zero along an axis where it repeats.
    pub fn stride(&self, axis: usize) -> i64 {
        if self.size(axis) == 1 { 0 } else { self.axes[axis].stride }
    }

    pub fn shape(&self) -> Vec<u64> {
        self.axes().iter().map(|axis| axis.size).collect()
    }

    pub fn count(&self) -> u64 {
        product(self.axes().iter().map(|axis| axis.size))
    }

    /// Whether it has, along each axis, the other's size or 1.
    pub fn spreads_over(&self, other: &Tensor) -> bool {
        (0..self.rank).all(|axis| [1, other.size(axis)].contains(&self.size(axis)))
    }

    pub fn at(self, address: u64) -> Tensor {
        Tensor { address, ..self }
    }

    pub fn with_axis(mut self, axis: usize, size: u64, stride: i64) -> Tensor {
        self.axes[axis] = Axis { size, stride };
        Tensor { rank: self.rank.max(axis + 1), ..self }
    }

    pub fn part(self, axis: usize, range: Range<u64>) -> Tensor {
        let stride = self.axes[axis].stride;
        let skipped = stride.wrapping_mul(range.start as i64 * self.element.bytes() as i64);
        let moved = self.at(self.address.wrapping_add_signed(skipped));
        moved.with_axis(axis, range.end - range.start, stride)
    }

    /// One index along an axis, which goes.
    pub fn pick(self, axis: usize, index: u64) -> Tensor {
        let mut part = self.part(axis, index..index + 1);
        part.axes[axis..].rotate_left(1);
        Tensor { rank: part.rank - 1, ..part }
    }

    /// With a new axis of size 1 at this place.
    pub fn widened(mut self, axis: usize) -> Tensor {
        self.axes[axis..].rotate_right(1);
        Tensor { rank: self.rank + 1, ..self }
    }

    pub fn swapped(mut self, first: usize, second: usize) -> Tensor {
        self.axes.swap(first, second);
        self
    }

    /// The one axis that these are the same as, the first varying slowest.
    pub fn joined(&self, axes: impl IntoIterator<Item = usize>) -> Option<Axis> {
        let mut long = axes.into_iter().map(|axis| self.axes[axis]).filter(|it| it.size != 1);
        long.try_fold(Axis { size: 1, stride: 1 }, |outer, Axis { size, stride }| {
            let follows = outer.size == 1 || outer.stride == stride.wrapping_mul(size as i64);
            follows.then_some(Axis { size: outer.size.saturating_mul(size), stride })
        })
    }

    /// Its last two axes as rows and columns, and the one before them as the batch.
    pub fn matrix(&self) -> Matrix {
        let [row_stride, column_stride] = [2, 1].map(|back| self.axes[self.rank - back].stride);
        let batch = Batch::Stride(self.rank.checked_sub(3).map_or(0, |axis| self.stride(axis)));
        Matrix { address: self.address, row_stride, column_stride, batch, conjugate: false }
    }

    /// The same shape and order of axes, without gaps.
    pub fn packed(mut self, element: Element) -> Tensor {
        let mut order = Vec::from_iter((0..self.rank).rev());
        order.sort_by_key(|&axis| self.axes[axis].stride.unsigned_abs());
        let mut count = 1u64;
        for axis in order {
            self.axes[axis].stride = count as i64;
            count = count.saturating_mul(self.size(axis));
        }
        Tensor { element, ..self }
    }
}

fn product(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(1, u64::saturating_mul)
}

/// A tensor in scratch, with no first contents.
pub struct Temporary<'s> {
    tensor: Tensor,
    _memory: Scratch<'s>,
}

impl<'s> Temporary<'s> {
    pub fn new(stream: &'s Stream, element: Element, shape: &[u64]) -> Result<Temporary<'s>> {
        Temporary::like(stream, element, &Tensor::dense(0, element, shape))
    }

    /// With the model's shape, and its axes in the same order in memory.
    pub fn like(stream: &'s Stream, element: Element, model: &Tensor) -> Result<Temporary<'s>> {
        let bytes = model.count().checked_mul(element.bytes() as u64).ok_or(Error::OutOfMemory)?;
        let memory = stream.scratch(bytes)?;
        Ok(Temporary { tensor: model.packed(element).at(memory.address()), _memory: memory })
    }
}

impl Deref for Temporary<'_> {
    type Target = Tensor;

    fn deref(&self) -> &Tensor {
        &self.tensor
    }
}
