//! From a direction to a place on a face of a cube.

use crate::ir::numeric::Float;
use crate::ir::{BinaryOp, Builder, Type, UnaryOp, Value};

/// The face of a cube that a direction points at.
pub struct Face {
    is_z: Value,
    is_y: Value,
    is_negative: Value,
    /// The direction along the face's two axes, and toward the face.
    direction: [Value; 3],
}

impl Face {
    pub fn of(b: &mut Builder, direction: [Value; 3]) -> Face {
        let [x, y, z] = direction.map(|it| b.unary(UnaryOp::FAbs, it));
        let larger = b.binary(BinaryOp::FMax, x, y);
        let (is_z, is_y) = (b.fge(z, larger), b.fge(y, x));
        let mut face = Face { is_z, is_y, is_negative: is_z, direction };
        let major = face.choose(b, direction);
        face.is_negative = b.flt(major, 0.0);
        face.direction = face.turn(b, direction);
        face
    }

    fn choose(&self, b: &mut Builder, [x, y, z]: [Value; 3]) -> Value {
        let other = b.select(self.is_y, y, x);
        b.select(self.is_z, z, other)
    }

    /// A vector along the face's axes.
    fn turn(&self, b: &mut Builder, [x, y, z]: [Value; 3]) -> [Value; 3] {
        let [signed_x, signed_y, signed_z] = [x, y, z].map(|it| {
            let negated = b.unary(UnaryOp::FNeg, it);
            b.select(self.is_negative, negated, it)
        });
        let (down, back) = (b.unary(UnaryOp::FNeg, y), b.unary(UnaryOp::FNeg, signed_z));
        [[back, x, signed_x], [down, signed_z, down], [signed_x, signed_y, signed_z]]
            .map(|it| self.choose(b, it))
    }

    pub fn number(&self, b: &mut Builder) -> Value {
        let firsts = [0, 2, 4].map(|first| b.constant(Type::B32, first));
        let (first, side) = (self.choose(b, firsts), b.resize_u(self.is_negative, Type::B32));
        b.add(first, side)
    }

    pub fn coordinates(&self, b: &mut Builder) -> Vec<Value> {
        let on_face = |along| {
            let ratio = b.fdiv(along, self.direction[2]);
            b.fma(ratio, 0.5, 0.5)
        };
        self.direction[..2].iter().copied().map(on_face).collect()
    }

    /// Hardware takes the way between two points of the unfolded cube, not a derivative.
    pub fn step(&self, b: &mut Builder, change: [Value; 3]) -> Step {
        let change = self.turn(b, change);
        let moved = [0, 1, 2].map(|axis| b.fadd(self.direction[axis], change[axis]));
        let sizes = moved.map(|it| b.unary(UnaryOp::FAbs, it));
        let larger = b.binary(BinaryOp::FMax, sizes[0], sizes[1]);
        let major = b.binary(BinaryOp::FMax, larger, sizes[2]);
        let differences = [0, 1, 2].map(|axis| {
            let before = b.fdiv(self.direction[axis], self.direction[2]);
            let after = b.fdiv(moved[axis], major);
            let difference = b.fsub(after, before);
            b.fmul(difference, 0.5)
        });
        let behind = b.unary(UnaryOp::FNeg, moved[2]);
        let (is_opposite, far) =
            (b.fgt(behind, larger), b.constant(Type::B32, Float::F32.infinity()));
        let beyond = [0, 1].map(|axis| {
            let way = Float::F32.copy_sign(b, moved[axis], differences[2]);
            let is_crossed = b.feq(sizes[axis], major);
            b.select(is_crossed, way, 0)
        });
        let within = [0, 1].map(|axis| b.select(is_opposite, far, differences[axis]));
        Step { within, beyond, leaves_face: b.flt(moved[2], major) }
    }
}

/// How the coordinates change for a step of the direction: up to the face's edge, and past it.
pub struct Step {
    pub within: [Value; 2],
    pub beyond: [Value; 2],
    pub leaves_face: Value,
}
