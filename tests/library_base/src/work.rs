//! A little work of each kind that a stream takes, with known results.

use std::ops::Range;

use anywarp_base::{Element, Extent, Generated, Inside, Result, Routine, Stream};
use anywarp_builder::for_each_in_grid;

pub const LENGTH: u64 = 1000;
/// Long enough that no caller runs it itself.
pub const LONG: u64 = 1_000_000;

/// `to[i] += factor * from[i]`
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct AddTimes(pub i32);

impl Generated for AddTimes {
    type Arguments = [u64; 3];

    fn name(&self) -> String {
        "add_times".into()
    }

    fn block(&self) -> [u32; 3] {
        [64, 1, 1]
    }

    fn build(&self, [to, from, length]: Inside<Self::Arguments>) {
        for_each_in_grid(length, |index| {
            let [to, from] = [to, from].map(|it| it.pointer(Element::I32).at(index));
            to.store(to.load() + from.load() * f64::from(self.0));
        });
    }
}

/// Doubles each element, in a tile for each column of each matrix.
pub fn double(stream: &Stream, extent: Extent, nanoseconds: u64) -> Result {
    let routine = Routine { name: "double", tiles: extent.columns * extent.batches, nanoseconds };
    stream.on_host(routine, [extent.written()], |tiles: Range<u64>, [it]| {
        for (tile, row) in tiles.flat_map(|tile| (0..it.rows).map(move |row| (tile, row))) {
            let column = (tile % it.columns) as i64;
            let offset = row as i64 * it.matrix.row_stride + column * it.matrix.column_stride;
            // SAFETY: the element is the extent's, and this tile's alone.
            unsafe { *it.start::<i32>(tile / it.columns).offset(offset as isize) *= 2 };
        }
    })
}

pub fn vector(address: u64) -> Extent {
    Extent::vector(address, Element::I32, LENGTH, 1)
}

/// `data[i] = 2 (data[i] + 3 i)`, by way of an upload, two scratches, kernels and host code.
pub fn step(stream: &Stream, data: u64, nanoseconds: u64) {
    let indices = Vec::from_iter(0..LENGTH as i32);
    let indices = stream.upload(bytemuck::cast_slice(&indices)).unwrap();
    let sums = stream.scratch(4 * LENGTH).unwrap();
    stream.zero(sums.address(), 4 * LENGTH).unwrap();
    stream.launch(&AddTimes(3), [2, 1, 1], &[sums.address(), indices.address(), LENGTH]).unwrap();
    stream.launch(&AddTimes(1), [3, 1, 1], &[data, sums.address(), LENGTH]).unwrap();
    double(stream, vector(data), nanoseconds).unwrap();
}

pub fn after_steps(steps: u32) -> Vec<i32> {
    (0..LENGTH as i32).map(|index| 6 * index * ((1 << steps) - 1)).collect()
}
