//! Where the matrix unit wants a fragment's elements, and the shuffles that take them there.
//!
//! The unit computes the transpose of CUDA's `m16n8`, and the order of k and of the columns is ours
//! to choose. It is chosen so that a lane has a whole line of a tile of A, or four neighbours in a
//! row of C: in memory each is one access.

use anywarp_ir::edit::Values;
use anywarp_ir::expand::matrix::from_lane;
use anywarp_ir::numeric::unpack;
use anywarp_ir::{Builder, Type, Value, WARP_SIZE};

/// Each rearranges a group of CUDA's registers, one for each tile.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Layout {
    /// A: an upper and a lower tile, and the next two along k.
    Wide,
    /// B: two tiles along k. The unit takes them as four registers of 16 bits.
    Narrow,
    NarrowTf32,
    /// C: a register of an upper tile, and the same one of the lower.
    Sums,
}

/// A piece of a group has a position of up to 7 bits: its lane, and above that its register. For
/// [`Layout::Narrow`] a piece has 16 bits, and the two upper halves count as CUDA's last registers.
type Bit = u32;
const LANE_BITS: Bit = 5;

impl Layout {
    /// For each bit of a position in the unit's layout, the bit of CUDA's that it stands for.
    fn bits(self) -> &'static [Bit] {
        match self {
            Layout::Wide => &[2, 3, 4, 5, 6, 0, 1],
            Layout::Narrow => &[6, 5, 0, 1, 4, 2, 3],
            Layout::NarrowTf32 => &[5, 0, 1, 4, 2, 3],
            Layout::Sums => &[2, 3, 4, 5, 1, 0],
        }
    }

    /// How many registers the unit takes.
    pub fn registers(self) -> u32 {
        1 << (self.bits().len() as u32 - LANE_BITS)
    }

    /// What one of them holds, of a group of words.
    pub fn piece(self) -> Type {
        if self == Layout::Narrow { Type::B16 } else { Type::B32 }
    }

    /// The lane and the register in which CUDA has what the unit wants in these.
    pub fn source(self, lane: u32, register: u32) -> (u32, u32) {
        source(self.bits(), lane, register)
    }

    pub fn to_unit(self, b: &mut Builder, group: &[Value]) -> Values {
        if self != Layout::Narrow {
            return permute(b, group, self.bits());
        }
        let [first, second] = [0, 1].map(|tile| unpack(b, group[tile], Type::B16));
        permute(b, &[first[0], second[0], first[1], second[1]], self.bits())
    }

    pub fn sums_from_unit(b: &mut Builder, registers: &[Value]) -> Values {
        let bits = Layout::Sums.bits();
        let mut inverse = vec![0; bits.len()];
        (0..).zip(bits).for_each(|(to, &from)| inverse[from as usize] = to);
        permute(b, registers, &inverse)
    }
}

fn source(bits: &[Bit], lane: u32, register: u32) -> (u32, u32) {
    let position = register << LANE_BITS | lane;
    let source: u32 = (0..).zip(bits).map(|(to, from)| (position >> to & 1) << from).sum();
    (source % WARP_SIZE, source / WARP_SIZE)
}

/// One shuffle for each register. A lane can offer a shuffle only one register, and the lanes that
/// read it would want different ones. So each lane first reorders its registers by a number of its
/// own, and whoever reads them undoes that.
fn permute(b: &mut Builder, registers: &[Value], bits: &[Bit]) -> Values {
    let wanted = |lane| source(bits, lane, 0).1;
    let wanted_as = |lane: u32| {
        let of_registers = (0..).zip(&bits[LANE_BITS as usize..]);
        of_registers.map(|(to, from)| (lane >> from & 1) << to).sum()
    };
    let offered = reorder(b, registers, wanted_as);
    let taken: Values = ((0..).zip(offered))
        .map(|(number, value)| {
            let lane = by_lane(b, |lane| source(bits, lane, number ^ wanted(lane)).0);
            let (ty, word) = (b.ty(value), b.resize_u(value, b.ty(value).max(Type::B32)));
            let theirs = from_lane(b, word, lane);
            b.resize_u(theirs, ty)
        })
        .collect();
    reorder(b, &taken, wanted)
}

/// In each lane, register `x` of the result is register `x ^ number(lane)`.
fn reorder(b: &mut Builder, registers: &[Value], number: impl Fn(u32) -> u32) -> Values {
    let mut registers = Values::from(registers);
    for step in (0..registers.len().ilog2()).map(|bit| 1 << bit) {
        let swaps = in_lanes(b, |lane| number(lane) & step != 0);
        let pick = |x: usize| b.select(swaps, registers[x ^ step as usize], registers[x]);
        registers = (0..registers.len()).map(pick).collect();
    }
    registers
}

/// The number that `table` gives for the lane. Each bit of the lane flips certain bits of it.
fn by_lane(b: &mut Builder, table: impl Fn(u32) -> u32) -> Value {
    let flips = |bit: Bit| table(1 << bit) ^ table(0);
    let (lane, mut number) = (b.lane(), b.constant(Type::B32, table(0).into()));
    for distance in 1 - LANE_BITS as i32..u32::BITS as i32 - LANE_BITS as i32 {
        let moves = |&bit: &Bit| {
            bit.checked_add_signed(distance).is_some_and(|to| flips(bit) >> to & 1 != 0)
        };
        let mask: u32 = (0..LANE_BITS).filter(moves).map(|bit| 1 << bit).sum();
        if mask != 0 {
            let taken = b.and(lane, mask);
            let moved = match distance {
                ..0 => b.shr_u(taken, -distance),
                0.. => b.shl(taken, distance),
            };
            number = b.xor(number, moved);
        }
    }
    number
}

pub type Table = [u32; WARP_SIZE as usize];

pub fn look_up(b: &mut Builder, table: Table) -> Value {
    by_lane(b, |lane| table[lane as usize])
}

/// Whether `table`, which is of that kind too, holds for the lane.
pub fn in_lanes(b: &mut Builder, table: impl Fn(u32) -> bool) -> Value {
    let number = by_lane(b, |lane| table(lane).into());
    b.ne(number, 0)
}
