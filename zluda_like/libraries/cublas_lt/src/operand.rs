//! A matrix whose layout has been checked.

use anywarp_base::{Batch, Element, Error, Matrix, Result, valid};
use anywarp_builder::Int;
use anywarp_tensor::Tensor;

use crate::descriptors::Layout;
use crate::types::Type;

/// The axes of an operand's tensor.
pub const BATCH: usize = 0;
pub const ROW: usize = 1;
pub const COLUMN: usize = 2;

const TILE_COLUMNS: u64 = 32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Order {
    Columns,
    Rows,
    Tiled(Tiling),
}

/// Strips of 32 columns, in tiles of 1, 8 or 32 rows.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tiling {
    Plain,
    Turing,
    Ampere,
}

impl Tiling {
    fn rows(self) -> u64 {
        match self {
            Tiling::Plain => 1,
            Tiling::Turing => 8,
            Tiling::Ampere => 32,
        }
    }

    fn offset(self, row: Int, column: Int, leading: Int) -> Int {
        let (tile, row) = row.split(self.rows());
        let (strip, column) = column.split(TILE_COLUMNS);
        let within = match self {
            Tiling::Plain => column,
            Tiling::Turing => (row & 1) * 128 + (column >> 2) * 16 + (row >> 1) * 4 + (column & 3),
            Tiling::Ampere => (((row & 7) >> 1) * 8 + (row >> 3) * 2 + (row & 1)) * 32 + column,
        };
        strip * leading + tile * (self.rows() * TILE_COLUMNS) + within
    }
}

impl Order {
    /// From the first element of a matrix.
    pub fn offset(self, row: Int, column: Int, leading: Int) -> Int {
        match self {
            Order::Columns => column * leading + row,
            Order::Rows => row * leading + column,
            Order::Tiled(tiling) => tiling.offset(row, column, leading),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Operand {
    pub layout: Layout,
    pub data_type: Type,
    pub order: Order,
    pub is_transposed: bool,
    pub is_conjugate: bool,
    pub address: u64,
}

impl Operand {
    /// The operation is a `cublasOperation_t`.
    pub fn new(layout: &Layout, operation: i32) -> Result<Operand> {
        valid((0..=3).contains(&operation) && layout.batch_mode <= 1 && layout.batches >= 0)?;
        let order = match layout.order {
            0 => Order::Columns,
            1 => Order::Rows,
            2 => Order::Tiled(Tiling::Plain),
            3 => Order::Tiled(Tiling::Turing),
            4 => Order::Tiled(Tiling::Ampere),
            _ => return Err(Error::NotSupported),
        };
        if layout.rows.max(layout.columns) > i32::MAX as u64 {
            return Err(Error::NotSupported);
        }
        let data_type = Type::of(layout.data_type)?;
        let is_transposed = (1..=2).contains(&operation);
        let is_conjugate = operation >= 2 && data_type.stored().is_complex();
        Ok(Operand { layout: *layout, data_type, order, is_transposed, is_conjugate, address: 0 })
    }

    /// An operand without gaps, by columns.
    pub fn packed(data_type: Type, [batches, rows, columns]: [u64; 3], address: u64) -> Operand {
        let (leading, batch_stride, batches) =
            (rows as i64, (rows * columns) as i64, batches as i32);
        let layout = Layout { rows, columns, leading, batches, batch_stride, ..Layout::DEFAULT };
        let order = Order::Columns;
        Operand { layout, data_type, order, is_transposed: false, is_conjugate: false, address }
    }

    /// Whether its elements all have places of their own.
    pub fn is_spaced(&self) -> bool {
        let least = match self.order {
            Order::Columns => self.layout.rows,
            Order::Rows => self.layout.columns,
            Order::Tiled(tiling) => self.layout.rows.next_multiple_of(tiling.rows()) * TILE_COLUMNS,
        };
        self.layout.leading >= least as i64
    }

    /// It may be null only if it has no elements.
    pub fn at(self, address: u64) -> Result<Operand> {
        valid(address != 0 || self.shape().contains(&0))?;
        match self.layout.plane_offset {
            0 => Ok(Operand { address, ..self }),
            _ if !self.data_type.stored().is_complex() => Err(Error::NotSupported),
            _ => anywarp_base::unsupported("planar complex matrices in cuBLASLt"),
        }
    }

    /// After any transposition.
    pub fn shape(&self) -> [u64; 3] {
        let Layout { rows, columns, batches, .. } = self.layout;
        let [rows, columns] = if self.is_transposed { [columns, rows] } else { [rows, columns] };
        [batches as u64, rows, columns]
    }

    pub fn is_listed(&self) -> bool {
        self.layout.batch_mode == 1
    }

    pub fn tiling(&self) -> Option<Tiling> {
        if let Order::Tiled(tiling) = self.order { Some(tiling) } else { None }
    }

    /// Of a tiled operand, it has only the start of each matrix.
    pub fn tensor(&self) -> Tensor {
        let Layout { rows, columns, leading, batches, batch_stride, .. } = self.layout;
        let [down, across] = match self.order {
            Order::Columns => [1, leading],
            Order::Rows => [leading, 1],
            Order::Tiled(_) => [0, 0],
        };
        let axes = [(batches as u64, batch_stride), (rows, down), (columns, across)];
        let stored = Tensor::new(self.address, self.data_type.stored(), axes);
        if self.is_transposed { stored.swapped(ROW, COLUMN) } else { stored }
    }

    /// Of a listed operand.
    pub fn addresses(&self) -> Tensor {
        Tensor::dense(self.address, Element::F64, &self.shape()[..1])
    }

    pub fn matrix(&self) -> Matrix {
        let matrix = self.tensor().matrix();
        let batch = if self.is_listed() { Batch::Pointers { offset: 0 } } else { matrix.batch };
        Matrix { batch, conjugate: self.is_conjugate, ..matrix }
    }
}
