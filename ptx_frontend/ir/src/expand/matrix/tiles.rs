//! Moves tiles between memory and registers, each lane its own part.

use super::{from_lane, place_in_tile};
use crate::edit::Values;
use crate::numeric::{pack, unpack};
use crate::{Access, Builder, Rows, Tiles, Type, Value};

impl Tiles {
    pub(super) fn load(
        self,
        b: &mut Builder,
        access: Access,
        rows: &[Value],
        count: usize,
    ) -> Values {
        let register = |number| {
            let mut pieces = self.addresses(b, rows, number);
            pieces.iter_mut().for_each(|at| *at = b.load(access, *at, self.piece()));
            pack(b, &pieces, self.register())
        };
        (0..count).map(register).collect()
    }

    pub(super) fn store(self, b: &mut Builder, access: Access, args: &[Value]) {
        let (rows, registers) = args.split_at(self.rows.arguments());
        for (number, &register) in registers.iter().enumerate() {
            let addresses = self.addresses(b, rows, number);
            for (at, piece) in addresses.into_iter().zip(unpack(b, register, self.piece())) {
                b.store(access, at, piece);
            }
        }
    }

    /// What one access moves.
    fn piece(self) -> Type {
        if self.is_transposed { self.element } else { self.register() }
    }

    /// Where the pieces of a register are.
    fn addresses(self, b: &mut Builder, rows: &[Value], register: usize) -> Values {
        let (tile, ty) = ((register / self.registers()) as u32, b.ty(rows[0]));
        let (line, quarter) = place_in_tile(b);
        let run = b.mul(quarter, u32::from(self.run));
        let address = |piece| {
            let place = b.add(run, (register % self.registers()) as u32 + piece);
            let (row, column) = if self.is_transposed { (place, line) } else { (line, place) };
            let start = match self.rows {
                Rows::Listed => {
                    let lane = b.add(row, 8 * tile);
                    from_lane(b, rows[0], lane)
                }
                Rows::Strided => {
                    let [row, stride] = [row, rows[1]].map(|it| b.resize_u(it, ty));
                    let distance = b.mul(row, stride);
                    b.add(rows[0], distance)
                }
            };
            let bytes = b.mul(column, self.element.bytes());
            let bytes = b.resize_u(bytes, ty);
            b.add(start, bytes)
        };
        (0..self.register().bits() / self.piece().bits()).map(address).collect()
    }
}
