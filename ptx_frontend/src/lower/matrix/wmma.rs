//! `wmma`. PTX leaves its fragments opaque, but programs index them, so they are laid out as on
//! hardware: as those of `mma` are, and for a wide product as those of its tall transpose.

use super::element::{self, register};
use super::product::Form;
use super::{Shape, load_tiles, meet, store_tiles, take_is_row_major};
use crate::ir::Element::{self, F16};
use crate::ir::{Access, Rows, Tiles, Type, Value};
use crate::lower::address::StateSpace;
use crate::lower::{Context, PtxType, Refusal, Result};

/// A fragment of A or B in halves always has this many registers, and repeats itself to fill them.
const HALF_FACTOR_REGISTERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    A,
    B,
    Accumulator,
}

/// The shape in which the product is computed, and whether that is its transpose.
fn take_tall_shape(cx: &mut Context) -> Result<(Shape, bool)> {
    let Shape { m, n, k } = Shape::take(cx)?;
    Ok((Shape { m: m.max(n), n: m.min(n), k }, m < n))
}

/// Between the order in which a product takes the tiles of A, and that of the fragment, which holds
/// 32 rows as two fragments of 16.
fn exchange_tiles<T>(registers: &mut [T], rows: usize) {
    if let (32, [_, _, a, b, c, d, _, _]) = (rows, registers) {
        std::mem::swap(a, c);
        std::mem::swap(b, d);
    }
}

/// A matrix in memory.
struct Fragment {
    role: Role,
    element: Element,
    access: Access,
    tiles: Tiles,
    /// The address and the stride of each tile.
    rows: Vec<[Value; 2]>,
}

impl Fragment {
    fn take(cx: &mut Context, address: usize) -> Result<Fragment> {
        let roles =
            [("a", Role::A), ("b", Role::B), ("c", Role::Accumulator), ("d", Role::Accumulator)];
        let (role, (Shape { m, n, k }, is_transposed)) =
            (cx.require_one(&roles)?, take_tall_shape(cx)?);
        let role = match role {
            Role::A if is_transposed => Role::B,
            Role::B if is_transposed => Role::A,
            role => role,
        };
        let is_line_contiguous = take_is_row_major(cx)? ^ is_transposed ^ (role == Role::B);
        let (space, element) = (cx.take_space(), element::require(cx)?);
        let (lines, length, per_lane) = match role {
            Role::A => (m, k, element.per_register()),
            Role::B => (n, k, element.per_register()),
            Role::Accumulator => (m, n, 2),
        };
        let is_addressable = is_line_contiguous || element.bits() >= 8;
        let fills_registers = length >= 4 * per_lane && per_lane >= element.per_register();
        if !is_addressable || !fills_registers {
            return Err(Refusal::malformed("the shape or the layout does not go with this type"));
        }
        if !matches!(space, StateSpace::Generic | StateSpace::Global | StateSpace::Shared) {
            return Err(Refusal::malformed("a matrix must be in .global or .shared memory"));
        }

        let base = cx.address(address, space)?;
        let stride = match cx.operand_count() {
            3.. => cx.read(2, PtxType::U32)?,
            _ => cx.b.constant(Type::B32, if is_line_contiguous { length } else { lines } as u64),
        };
        let mut corners = Vec::new();
        for along in (0..length).step_by(4 * per_lane) {
            corners.extend((0..lines).step_by(8).map(|line| [line, along]));
        }
        match role {
            Role::A => exchange_tiles(&mut corners, lines),
            Role::B => corners.sort_unstable(),
            Role::Accumulator => {}
        }

        let (b, bits) = (&mut cx.b, element.bits());
        let stride = b.resize_u(stride, Type::B64);
        let stride = b.mul(stride, bits as u64);
        let stride = b.shr_u(stride, 3);
        let locate = |[line, along]: [usize; 2]| {
            let (row, column) = if is_line_contiguous { (line, along) } else { (along, line) };
            let stride_here = b.resize_u(stride, b.ty(base.value));
            let down = b.mul(stride_here, row as u64);
            let start = b.add(base.value, down);
            [b.add(start, (column * bits / 8) as u64), stride]
        };
        let unit = Type::with_bits(bits as u32).filter(|_| bits >= 8).unwrap_or(Type::B32);
        let tiles = Tiles {
            rows: Rows::Strided,
            element: unit,
            run: (per_lane * bits / unit.bits() as usize) as u8,
            is_transposed: !is_line_contiguous,
        };
        let rows = corners.into_iter().map(locate).collect();
        Ok(Fragment { role, element, access: base.weak(), tiles, rows })
    }
}

pub fn load(cx: &mut Context) -> Result<()> {
    let Fragment { role, element, access, tiles, rows } = Fragment::take(cx, 1)?;
    meet(&mut cx.b);
    let mut values: Vec<_> =
        rows.iter().flat_map(|rows| load_tiles(&mut cx.b, tiles, access, rows, 1)).collect();
    if element == F16 && role != Role::Accumulator {
        values = values.into_iter().cycle().take(HALF_FACTOR_REGISTERS).collect();
    }
    cx.write_vector(0, register(element), &values)
}

pub fn store(cx: &mut Context) -> Result<()> {
    let Fragment { element, access, tiles, rows, .. } = Fragment::take(cx, 0)?;
    let values = cx.read_vector(1, register(element), rows.len() * tiles.registers())?;
    meet(&mut cx.b);
    for (rows, registers) in rows.iter().zip(values.chunks(tiles.registers())) {
        store_tiles(&mut cx.b, tiles, access, rows, registers);
    }
    meet(&mut cx.b);
    Ok(())
}

pub fn mma(cx: &mut Context) -> Result<()> {
    let (shape, is_transposed) = take_tall_shape(cx)?;
    // Loading has already undone the layouts.
    take_is_row_major(cx)?;
    take_is_row_major(cx)?;
    let (d, second) = (element::require(cx)?, element::require(cx)?);
    let mut types = match element::take(cx) {
        Some(b) => [d, second, b, element::require(cx)?],
        None => [d, F16, F16, second],
    };
    let mut operands = [1, 2];
    if is_transposed {
        types.swap(1, 2);
        operands.reverse();
    }
    let form = Form::take(cx, shape, types)?;
    let mut factor = |index, element: Element, lines| -> Result<_> {
        let distinct = element.registers(lines * shape.k);
        let written = if element == F16 { HALF_FACTOR_REGISTERS.max(distinct) } else { distinct };
        let mut registers = cx.read_vector(index, register(element), written)?;
        exchange_tiles(&mut registers, lines);
        Ok(registers[..distinct].to_vec())
    };
    let (a, b) = (
        factor(operands[0], form.product.a, shape.m)?,
        factor(operands[1], form.product.b, shape.n)?,
    );
    form.run(cx, [&a, &b], None)
}
