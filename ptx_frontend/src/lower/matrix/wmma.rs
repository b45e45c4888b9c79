//! `wmma`. PTX leaves its fragments opaque, but programs index them, so they are laid out as on
//! hardware: as those of `mma` are, and for a wide product as those of its tall transpose.

use super::element::{Element, F16};
use super::product::Product;
use super::{Shape, place_in_tile, take_is_row_major};
use crate::ir::{Builder, Op, Type, Value};
use crate::lower::address::{Address, StateSpace};
use crate::lower::moves::{pack, unpack};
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

/// A matrix in memory, and the part of it that this lane holds.
struct Fragment {
    role: Role,
    element: Element,
    /// The lane's first element.
    start: Address,
    /// In bits, from one line to the next and from one element of a line to the next.
    steps: [Value; 2],
    is_line_contiguous: bool,
    /// For each register, its line and its first element, counted from `start`.
    registers: Vec<[usize; 2]>,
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
        let (space, element) = (cx.take_space(), Element::require(cx)?);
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
        let b = &mut cx.b;
        let ty = b.ty(base.value);
        let (stride, one) = (b.resize_u(stride, ty), b.constant(ty, element.bits() as u64));
        let stride = b.mul(stride, one);
        let steps = if is_line_contiguous { [stride, one] } else { [one, stride] };
        let (line, quarter) = place_in_tile(b);
        let place = [line, b.mul(quarter, per_lane as u32)].map(|it| b.resize_u(it, ty));
        let start = advance(b, base, steps, place);

        let mut registers = Vec::new();
        for along in (0..length).step_by(4 * per_lane) {
            for line in (0..lines).step_by(8) {
                registers.extend(
                    (0..per_lane).step_by(element.per_register()).map(|it| [line, along + it]),
                );
            }
        }
        match role {
            Role::A => exchange_tiles(&mut registers, lines),
            Role::B => registers.sort_unstable(),
            Role::Accumulator => {}
        }
        Ok(Fragment { role, element, start, steps, is_line_contiguous, registers })
    }

    /// The type and the addresses of the accesses that move one register.
    fn pieces(&self, b: &mut Builder, [line, first]: [usize; 2]) -> (Type, Vec<Value>) {
        let whole = self.element.register().ir();
        let piece =
            Type::with_bits(self.element.bits() as u32).filter(|_| !self.is_line_contiguous);
        let piece = piece.unwrap_or(whole);
        let address = |place| {
            let place =
                [line, first + place].map(|it| b.constant(b.ty(self.start.value), it as u64));
            advance(b, self.start, self.steps, place).value
        };
        (piece, (0..(whole.bits() / piece.bits()) as usize).map(address).collect())
    }
}

fn advance(b: &mut Builder, from: Address, steps: [Value; 2], counts: [Value; 2]) -> Address {
    let mut value = from.value;
    for (step, count) in steps.into_iter().zip(counts) {
        let bits = b.mul(step, count);
        let bytes = b.shr_u(bits, 3);
        value = b.add(value, bytes);
    }
    Address { value, ..from }
}

/// Lanes reach memory that other lanes have used, and programs count on the warp being together.
fn meet(b: &mut Builder) {
    let all = b.constant(Type::B32, u64::MAX);
    b.effect(Op::WarpBarrier, &[all]);
}

pub fn load(cx: &mut Context) -> Result<()> {
    let fragment = Fragment::take(cx, 1)?;
    let (b, register) = (&mut cx.b, fragment.element.register());
    meet(b);
    let mut values = Vec::new();
    for &place in &fragment.registers {
        let (ty, addresses) = fragment.pieces(b, place);
        let pieces: Vec<_> =
            addresses.iter().map(|&at| b.load(fragment.start.weak(), at, ty)).collect();
        values.push(pack(b, &pieces, register.ir()));
    }
    if fragment.element == F16 && fragment.role != Role::Accumulator {
        values = values.into_iter().cycle().take(HALF_FACTOR_REGISTERS).collect();
    }
    cx.write_vector(0, register, &values)
}

pub fn store(cx: &mut Context) -> Result<()> {
    let fragment = Fragment::take(cx, 0)?;
    let values = cx.read_vector(1, fragment.element.register(), fragment.registers.len())?;
    let b = &mut cx.b;
    meet(b);
    for (&place, value) in fragment.registers.iter().zip(values) {
        let (ty, addresses) = fragment.pieces(b, place);
        for (at, piece) in addresses.into_iter().zip(unpack(b, value, ty)) {
            b.store(fragment.start.weak(), at, piece);
        }
    }
    meet(b);
    Ok(())
}

pub fn mma(cx: &mut Context) -> Result<()> {
    let (shape, is_transposed) = take_tall_shape(cx)?;
    // Loading has already undone the layouts.
    take_is_row_major(cx)?;
    take_is_row_major(cx)?;
    let (d, second) = (Element::require(cx)?, Element::require(cx)?);
    let mut types = match Element::take(cx) {
        Some(b) => [d, second, b, Element::require(cx)?],
        None => [d, F16, F16, second],
    };
    let mut operands = [1, 2];
    if is_transposed {
        types.swap(1, 2);
        operands.reverse();
    }
    let product = Product::take(cx, shape, types)?;
    let mut factor = |index, element: Element, lines| -> Result<_> {
        let distinct = element.registers(lines * shape.k);
        let written = if element == F16 { HALF_FACTOR_REGISTERS.max(distinct) } else { distinct };
        let mut registers = cx.read_vector(index, element.register(), written)?;
        exchange_tiles(&mut registers, lines);
        Ok(element.decode(&mut cx.b, &registers[..distinct]))
    };
    let (a, b) =
        (factor(operands[0], product.a, shape.m)?, factor(operands[1], product.b, shape.n)?);
    product.run(cx, &a, &b, None)
}
