//! The description of transforms along one axis.

use anywarp_native::Element;

/// How many axes the lines are arranged along.
pub const AXES: usize = 4;

/// No transform is normalised.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Forward,
    Inverse,
    /// Forward, to the first `length / 2 + 1` results.
    FromReal,
    /// Inverse, from as many. Imaginary parts that must be zero are ignored.
    ToReal,
}

impl Kind {
    pub fn is_real(self) -> bool {
        matches!(self, Kind::FromReal | Kind::ToReal)
    }

    pub fn is_inverse(self) -> bool {
        matches!(self, Kind::Inverse | Kind::ToReal)
    }

    /// The complex one of the same direction.
    pub fn complex(self) -> Kind {
        if self.is_inverse() { Kind::Inverse } else { Kind::Forward }
    }

    /// The real numbers in an element of the input, and in one of the output.
    pub fn parts(self) -> [u64; 2] {
        [Kind::FromReal, Kind::ToReal].map(|real| if self == real { 1 } else { 2 })
    }

    /// The elements in a line of the input, and in one of the output.
    pub fn elements(self, length: u64) -> [u64; 2] {
        [Kind::ToReal, Kind::FromReal]
            .map(|half| if self == half { length / 2 + 1 } else { length })
    }
}

/// Where lines lie. Distances count real numbers, of which a complex one is two.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Side {
    pub address: u64,
    /// Between the elements of a line.
    pub step: u64,
    /// Between lines.
    pub strides: [u64; AXES],
}

impl Side {
    /// Complex lines of this length, one after another.
    pub fn dense(address: u64, length: u64, counts: [u64; AXES]) -> Side {
        let stride = |axis| 2 * length * counts[..axis].iter().product::<u64>();
        Side { address, step: 2, strides: std::array::from_fn(stride) }
    }
}

/// A line's output may lie on its own input, but on no other line's.
#[derive(Clone, Copy, Debug)]
pub struct Lines {
    pub kind: Kind,
    /// The type of each real number.
    pub real: Element,
    pub length: u64,
    pub counts: [u64; AXES],
    pub from: Side,
    pub to: Side,
}

impl Lines {
    pub fn count(&self) -> u64 {
        self.counts.iter().product()
    }

    /// Whether neighbours among the real numbers are taken as complex ones, which halves the work.
    pub fn is_paired(&self) -> bool {
        self.kind.is_real() && self.length.is_multiple_of(2)
    }

    /// The length of the complex transform that does the work.
    pub fn inner_length(&self) -> u64 {
        self.length >> u32::from(self.is_paired())
    }

    /// For the input and the output: the real numbers from the first to the last.
    pub(crate) fn spans(&self) -> [u64; 2] {
        let (elements, parts) = (self.kind.elements(self.length), self.kind.parts());
        std::array::from_fn(|index| {
            let side = [&self.from, &self.to][index];
            let reaches = self.counts.iter().zip(side.strides).map(|(count, by)| (count - 1) * by);
            reaches.sum::<u64>() + (elements[index] - 1) * side.step + parts[index]
        })
    }

    /// The same lines along the fewest axes, with the one that suits a register's lanes first.
    pub(crate) fn tidied(mut self) -> Lines {
        for (inner, outer) in (0..AXES).rev().flat_map(|a| (0..AXES).rev().map(move |b| (a, b))) {
            let follows = |it: &Side| it.strides[outer] == it.strides[inner] * self.counts[inner];
            if self.counts[inner] > 1 && follows(&self.from) && follows(&self.to) && inner != outer
            {
                self.counts[inner] *= std::mem::replace(&mut self.counts[outer], 1);
            }
        }
        let mut order: [usize; AXES] = std::array::from_fn(|axis| axis);
        order.sort_unstable_by_key(|&it| (8 - self.counts[it].min(8), self.from.strides[it], it));
        for list in [&mut self.counts, &mut self.from.strides, &mut self.to.strides] {
            *list = order.map(|axis| list[axis]);
        }
        self
    }
}
