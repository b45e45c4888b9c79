//! Moves tiles of 8 by 8 halves between shared memory and registers, and transposes them.

use super::{load_tiles, meet, store_tiles, take_convergence};
use crate::ir::expand::matrix::{from_lane, place_in_tile};
use crate::ir::{Access, Builder, Rows, Space, Tiles, Type, Value};
use crate::lower::{Context, PtxType, Result};

/// Takes the modifiers, and says whether the tiles are transposed.
fn take_form(cx: &mut Context) -> Result<bool> {
    take_convergence(cx)?;
    cx.require("m8n8")?;
    cx.take_type(&[PtxType::B16])?;
    Ok(cx.take("trans"))
}

/// The tiles, their number, and the address of the row that this lane names.
fn take_tiles(cx: &mut Context, address: usize) -> Result<(Tiles, usize, Value)> {
    let is_transposed = take_form(cx)?;
    let count = cx.require_one(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
    let space = cx.take_space();
    let tiles = Tiles { rows: Rows::Listed, element: Type::B16, run: 2, is_transposed };
    Ok((tiles, count, cx.shared_offset(address, space)?))
}

fn transpose(b: &mut Builder, tile: Value) -> Value {
    let (line, quarter) = place_in_tile(b);
    let (rows, column) = (b.shl(quarter, 3), b.shr_u(line, 1));
    let (first, parity) = (b.add(rows, column), b.and(line, 1));
    let shift = b.shl(parity, 4);
    let [low, high] = [0, 4].map(|row| {
        let lane = b.add(first, row);
        let pair = from_lane(b, tile, lane);
        b.shr_u(pair, shift)
    });
    let (low, high) = (b.and(low, 0xffff), b.shl(high, 16));
    b.or(low, high)
}

pub fn ldmatrix(cx: &mut Context) -> Result<()> {
    let (tiles, count, row) = take_tiles(cx, 1)?;
    meet(&mut cx.b);
    let registers = load_tiles(&mut cx.b, tiles, Access::weak(Space::Shared), &[row], count);
    cx.write_vector(0, PtxType::B32, &registers)
}

pub fn stmatrix(cx: &mut Context) -> Result<()> {
    let (tiles, count, row) = take_tiles(cx, 0)?;
    let registers = cx.read_vector(1, PtxType::B32, count)?;
    meet(&mut cx.b);
    store_tiles(&mut cx.b, tiles, Access::weak(Space::Shared), &[row], &registers);
    Ok(())
}

pub fn movmatrix(cx: &mut Context) -> Result<()> {
    cx.require("trans")?;
    take_form(cx)?;
    let tile = cx.read(1, PtxType::B32)?;
    let transposed = transpose(&mut cx.b, tile);
    cx.write(0, PtxType::B32, transposed)
}
