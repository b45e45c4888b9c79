//! One view for full, triangular, banded and packed storage.

use anywarp_base::{Element, Extent, Matrix, Result, arguments, valid};
use anywarp_builder::{Bool, Int, IntoInt};

use super::Line;
use crate::parameters::{Address, Uplo};
use crate::view::{View, one};

/// Beyond every index, with room to add to it.
const FAR: i64 = 1 << 60;

arguments! {
    /// The elements whose row less their column is in a range, with both its ends.
    pub struct Diagonals as DiagonalsInside {
        lowest: i64,
        highest: i64,
    }
}

impl Diagonals {
    pub const ALL: Diagonals = Diagonals { lowest: -FAR, highest: FAR };
    pub const NONE: Diagonals = Diagonals { lowest: FAR, highest: -FAR };

    pub fn triangle(uplo: Uplo) -> Diagonals {
        match uplo {
            Uplo::Lower => Diagonals { lowest: 0, ..Diagonals::ALL },
            Uplo::Upper => Diagonals { highest: 0, ..Diagonals::ALL },
        }
    }

    /// Of a triangle: without the main one.
    pub fn strict(self, uplo: Uplo) -> Diagonals {
        match uplo {
            Uplo::Lower => Diagonals { lowest: 1, ..self },
            Uplo::Upper => Diagonals { highest: -1, ..self },
        }
    }
}

impl DiagonalsInside {
    pub fn hold(self, row: Int, column: Int) -> Bool {
        (row - column).ge(self.lowest) & (row - column).le(self.highest)
    }

    /// Those of a column that lie in a range.
    pub fn rows(self, column: Int, [start, end]: [Int; 2]) -> [Int; 2] {
        [start.max(column + self.lowest), end.min(column + self.highest + 1)]
    }
}

/// How C gives a triangle, or a symmetric matrix.
#[derive(Clone, Copy)]
pub enum Storage {
    /// With a leading dimension.
    Full(Address, i64),
    /// Also with the number of diagonals beside the main one.
    Banded(Address, i64, i64),
    Packed(Address),
}

#[derive(Clone, Copy)]
pub struct Stored {
    pub extent: Extent,
    pub diagonals: Diagonals,
    /// How much the distance between columns grows from each to the next.
    growth: i64,
}

impl From<Extent> for Stored {
    fn from(extent: Extent) -> Stored {
        Stored { extent, diagonals: Diagonals::ALL, growth: 0 }
    }
}

impl Stored {
    pub fn only(self, diagonals: Diagonals) -> Stored {
        Stored { diagonals, ..self }
    }

    /// Each column is stored from its highest diagonal down, so rows slant in memory.
    pub fn band(
        (address, leading): (Address, i64),
        element: Element,
        [rows, columns]: [i64; 2],
        [below, above]: [i64; 2],
    ) -> Result<Stored> {
        valid(rows >= 0 && below >= 0 && above >= 0)?;
        let height = below.saturating_add(above).saturating_add(1);
        let mut extent = one(address, leading).matrix(element, [height, columns])?.moved(above);
        (extent.rows, extent.matrix.column_stride) = (rows as u64, leading - 1);
        Ok(Stored::from(extent).only(Diagonals { lowest: -above, highest: below }))
    }

    pub fn triangle(storage: Storage, element: Element, uplo: Uplo, n: i64) -> Result<Stored> {
        let is_lower = uplo == Uplo::Lower;
        let whole = match storage {
            Storage::Full(address, leading) => {
                one(address, leading).matrix(element, [n, n])?.into()
            }
            Storage::Banded(address, leading, width) => {
                let sides = if is_lower { [width, 0] } else { [0, width] };
                return Stored::band((address, leading), element, [n, n], sides);
            }
            Storage::Packed(address) => {
                let mut extent = one(address, n.max(1)).matrix(element, [n, n])?;
                extent.matrix.column_stride = if is_lower { n } else { 0 };
                Stored { growth: if is_lower { -1 } else { 1 }, ..extent.into() }
            }
        };
        Ok(whole.only(Diagonals::triangle(uplo)))
    }

    pub(super) fn columns(self) -> Columns {
        Columns { matrix: self.extent.matrix, growth: self.growth }
    }
}

arguments! {
    pub struct Columns as ColumnsInside {
        matrix: Matrix,
        growth: i64,
    }
}

impl ColumnsInside {
    /// From where its row 0 is, or would be.
    pub(super) fn column(&self, element: Element, batch: impl IntoInt) -> impl Fn(Int) -> Line {
        let (ColumnsInside { matrix, growth }, start) = (*self, self.matrix.start(element, batch));
        move |column| {
            let offset = matrix.column_stride * column + growth * ((column * (column + 1)) >> 1);
            Line { start: start.at(offset), stride: matrix.row_stride }
        }
    }
}
