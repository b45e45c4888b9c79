//! Reads a [`Descriptor`](crate::texture::Descriptor), and the texels that it describes.

use crate::ir::{Access, Builder, Order, Space, Type, Value};
use crate::texture::{Field, HEADER_BYTES, LEVEL_BYTES, LevelField};

#[derive(Clone, Copy)]
pub struct Image {
    pub handle: Value,
}

#[derive(Clone, Copy)]
pub struct Level {
    record: Value,
}

fn read(b: &mut Builder, base: Value, offset: u32, ty: Type) -> Value {
    let address = b.add(base, offset);
    b.load(Access { order: Order::Invariant, ..Access::weak(Space::Global) }, address, ty)
}

impl Image {
    pub fn get(self, b: &mut Builder, field: Field) -> Value {
        self.get_nth(b, field, 0)
    }

    pub fn get_nth(self, b: &mut Builder, field: Field, place: usize) -> Value {
        read(b, self.handle, 4 * (field as u32 + place as u32), Type::B32)
    }

    pub fn is(self, b: &mut Builder, field: Field) -> Value {
        let word = self.get(b, field);
        b.ne(word, 0)
    }

    pub fn level(self, b: &mut Builder, number: Value) -> Level {
        let offset = b.mul(number, LEVEL_BYTES);
        let offset = b.resize_u(offset, Type::B64);
        let record = b.add(self.handle, offset);
        Level { record: b.add(record, HEADER_BYTES) }
    }

    pub fn base_level(self, b: &mut Builder) -> Level {
        Level { record: b.add(self.handle, HEADER_BYTES) }
    }

    pub fn texel_bytes(self, b: &mut Builder) -> Value {
        let (bytes, channels) = (self.get(b, Field::ChannelBytes), self.get(b, Field::Channels));
        b.mul(bytes, channels)
    }

    /// The address of a texel, given its place along x, y and z.
    pub fn texel(self, b: &mut Builder, level: Level, [x, y, z]: [Value; 3]) -> Value {
        let bytes = self.texel_bytes(b);
        let offset = b.mul(x, bytes);
        level.address(b, [offset, y, z])
    }

    /// A channel of the texel at an address where `is_inside`, and else `outside`, widened to a
    /// word as an integer. A channel that the format lacks is zero.
    ///
    /// Each channel is loaded apart, so that those that a kernel ignores cost nothing.
    pub fn channel(
        self,
        b: &mut Builder,
        texel: Value,
        channel: u32,
        is_inside: Value,
        outside: Value,
    ) -> Value {
        let (bytes, channels) = (self.get(b, Field::ChannelBytes), self.get(b, Field::Channels));
        let (exists, offset) = (b.gt_u(channels, channel), b.mul(bytes, channel));
        let offset = b.select(exists, offset, 0);
        let offset = b.resize_u(offset, Type::B64);
        let address = b.add(texel, offset);
        let (aligned, byte) = (b.and(address, !3), b.resize_u(address, Type::B32));
        let word = b.load(Access::weak(Space::Global), aligned, Type::B32);
        let byte = b.and(byte, 3);
        let shift = b.shl(byte, 3);
        let bits = b.shr_u(word, shift);
        let bits = b.select(is_inside, bits, outside);
        let bits = b.select(exists, bits, 0);

        let width = b.shl(bytes, 3);
        let unused = b.neg(width);
        let unused = b.add(unused, 32);
        let top = b.shl(bits, unused);
        let (signed, unsigned) = (b.shr_s(top, unused), b.shr_u(top, unused));
        let is_signed = self.is(b, Field::IsSigned);
        b.select(is_signed, signed, unsigned)
    }

    pub fn srgb_entry(self, b: &mut Builder, code: Value) -> Value {
        let (table, place) = (self.get(b, Field::SrgbTable), b.shl(code, 2));
        let offset = b.add(table, place);
        let offset = b.resize_u(offset, Type::B64);
        let address = b.add(self.handle, offset);
        read(b, address, 0, Type::B32)
    }
}

impl Level {
    pub fn size(self, b: &mut Builder, axis: usize) -> Value {
        self.get_nth(b, LevelField::Size, axis)
    }

    pub fn get_nth(self, b: &mut Builder, field: LevelField, place: usize) -> Value {
        read(b, self.record, field as u32 + 4 * place as u32, Type::B32)
    }

    /// The address of a byte of a row of a slice.
    pub fn address(self, b: &mut Builder, place: [Value; 3]) -> Value {
        let [byte, row, slice] = place.map(|it| b.resize_u(it, Type::B64));
        let start = read(b, self.record, LevelField::Address as u32, Type::B64);
        let slice_pitch = read(b, self.record, LevelField::SlicePitch as u32, Type::B64);
        let row_pitch = read(b, self.record, LevelField::RowPitch as u32, Type::B32);
        let row_pitch = b.resize_u(row_pitch, Type::B64);
        let offsets = [b.mul(slice, slice_pitch), b.mul(row, row_pitch), byte];
        offsets.into_iter().fold(start, |sum, offset| b.add(sum, offset))
    }
}
