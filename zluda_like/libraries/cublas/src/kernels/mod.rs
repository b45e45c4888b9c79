//! Generated kernels. Shapes and choices are arguments, so that there are few to compile. Sums are
//! taken in an order that depends only on the sizes.

pub mod band;
pub mod entrywise;
pub mod map;
pub mod reduce;
pub mod stored;
pub mod triangle;

use anywarp_base::{Element, Error, Extent, Recipe, Result, arguments};
use anywarp_builder::{
    Axis, Int, Number, Pointer, WARP_SIZE, block_index, either, for_range, shared, thread,
};

/// Most kernels have a warp in each row of their block.
const WARPS: u32 = 8;
const BLOCK: [u32; 3] = [WARP_SIZE, WARPS, 1];

const FULL_PRECISION: [Element; 4] = [Element::F32, Element::F64, Element::C32, Element::C64];

/// Every kernel that this crate can generate.
pub fn kernels() -> Vec<Recipe> {
    let families = [band::all, entrywise::all, map::all, reduce::all, triangle::all];
    families.iter().flat_map(|all| all()).collect()
}

fn floats() -> impl Iterator<Item = Element> {
    FULL_PRECISION.into_iter().chain([Element::F16, Element::Bf16])
}

fn grid_of(blocks: u64) -> Result<[u32; 3]> {
    Ok([i32::try_from(blocks).map_err(|_| Error::NotSupported)? as u32, 1, 1])
}

fn warp_in_grid() -> Int {
    block_index(Axis::X).wide() * WARPS + thread(Axis::Y)
}

/// Shares a range among the lanes of a warp.
fn for_each_in_warp(start: Int, end: Int, body: impl FnOnce(Int)) {
    for_range(start + thread(Axis::X), end, WARP_SIZE, body);
}

/// Gives each warp a run of this length, which suits a CPU's caches and a GPU's alike.
fn for_each_in_runs(count: Int, run: Int, body: impl FnOnce(Int)) {
    let start = warp_in_grid() * run;
    for_each_in_warp(start, count.min(start + run), body);
}

/// A new square of 32 by 32, by row and column. Its columns too lie across the banks.
fn shared_tile(element: Element) -> impl Fn(Int, Int) -> Pointer {
    const PITCH: u32 = WARP_SIZE + 1;
    let tile = shared(element, WARP_SIZE * PITCH);
    move |row, column| tile.at(row.narrow() * PITCH + column.narrow())
}

/// Elements at even distances. A stride of 1 has code of its own, as a CPU would gather otherwise.
#[derive(Clone, Copy)]
struct Line {
    start: Pointer,
    stride: Int,
}

impl Line {
    fn load(self, index: Int) -> Number {
        let (near, far) = (self.start.at(index), || self.start.at(index * self.stride));
        either(self.stride.eq(1), || near.load(), || far().load())
    }

    fn store(self, index: Int, number: Number) {
        let (near, far) = (self.start.at(index), || self.start.at(index * self.stride));
        either(self.stride.eq(1), || near.store(number), || far().store(number));
    }
}

arguments! {
    pub struct Vector as VectorInside {
        address: u64,
        stride: i64,
    }
}

impl From<Extent> for Vector {
    fn from(vector: Extent) -> Vector {
        Vector { address: vector.matrix.address, stride: vector.matrix.row_stride }
    }
}

impl VectorInside {
    fn of(self, element: Element) -> Line {
        Line { start: self.address.pointer(element), stride: self.stride }
    }
}
