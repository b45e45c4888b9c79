//! Moves tiles straight between memory and the unit's layout, so that no element is shuffled.

use anywarp_ir::edit::Values;
use anywarp_ir::expand::matrix::pick;
use anywarp_ir::numeric::{pack, unpack};
use anywarp_ir::{Access, Builder, Inst, Matrix, Op, Rows, Tiles, Type, Value};

use super::addresses::{RowAddresses, Sum, total};
use super::layout::{Layout, Table, look_up};
use super::site::{Place, Site};

/// A group of registers, as loads give them or stores take them.
pub struct Transfer<'f> {
    layout: Layout,
    tiles: Tiles,
    access: Access,
    /// For each register: its instruction, and which of that one's tiles it is of.
    sources: Vec<(&'f Inst, u32)>,
    /// Which of their tiles' registers they all are.
    register: u32,
    place: Place,
}

/// For each lane, where a piece of one of the unit's registers lies.
#[derive(Clone, Copy)]
struct Piece {
    /// Among the sources.
    tile: Table,
    row: Table,
    byte: Table,
}

impl<'f> Transfer<'f> {
    /// If the group is what loads give that could all run at once.
    pub fn of_loads(site: &Site<'f>, layout: Layout, group: &[Value]) -> Option<Transfer<'f>> {
        let place = site.last_definition(group)?;
        let first = group.iter().map(|&value| site.birth(value).index).min()?;
        let mut since = site.old.blocks[place.block].insts[first - 1..place.index].iter();
        if since.any(|it| it.op.writes_memory() || it.op.syncs_block() || it.op.communicates()) {
            return None;
        }
        let numbered = group.iter().map(|&value| {
            let inst = site.definition(value)?;
            Some((inst, inst.results.iter().position(|&it| it == value)? as u32))
        });
        let numbered: Vec<_> = numbered.collect::<Option<_>>()?;
        matches!(numbered[0].0.op, Op::Matrix(Matrix::Load(..))).then_some(())?;
        Transfer::new(layout, &numbered, place)
    }

    /// The registers are given by their instructions, and their numbers there.
    pub fn new(layout: Layout, registers: &[(&'f Inst, u32)], place: Place) -> Option<Self> {
        let (op, first) = (registers[0].0.op, registers[0].1);
        let Op::Matrix(Matrix::Load(tiles, access) | Matrix::Store(tiles, access)) = op else {
            return None;
        };
        let per_tile = tiles.registers() as u32;
        let register = first % per_tile;
        let sources = Vec::from_iter(registers.iter().map(|&(inst, it)| (inst, it / per_tile)));
        let are_alike = registers.iter().all(|it| it.0.op == op && it.1 % per_tile == register);
        // Otherwise the tile's number would not follow from the lane's bit by bit.
        let is_regular = sources.len() == 2 || sources.iter().fold(0, |all, it| all ^ it.1) == 0;
        let fits = tiles.element <= if tiles.is_transposed { layout.piece() } else { Type::B32 };
        (are_alike && is_regular && fits).then_some(Transfer {
            layout,
            tiles,
            access,
            sources,
            register,
            place,
        })
    }

    /// What one access moves, unless neighbours join.
    fn piece(&self) -> Type {
        if self.tiles.is_transposed { self.tiles.element } else { self.layout.piece() }
    }

    /// In the order of the unit's registers, and in each from the low bits.
    fn pieces(&self) -> Vec<Piece> {
        let (Tiles { element, run, is_transposed, .. }, layout) = (self.tiles, self.layout);
        let (size, register_bytes) = (self.piece().bytes(), layout.piece().bytes());
        let piece = |register, offset| {
            let locate = |lane| {
                let (lane, source) = layout.source(lane, register);
                let (tile, half) = (source % self.tile_count(), source / self.tile_count());
                let (line, quarter) = (lane / 4, lane % 4 * u32::from(run) * element.bytes());
                let along = quarter + 4 * self.register + 2 * half + offset;
                match is_transposed {
                    true => [tile, along / element.bytes(), line * element.bytes()],
                    false => [tile, line, along],
                }
            };
            let [tile, row, byte] =
                [0, 1, 2].map(|part| std::array::from_fn(|lane| locate(lane as u32)[part]));
            Piece { tile, row, byte }
        };
        let offsets = (0..register_bytes).step_by(size as usize);
        (0..layout.registers())
            .flat_map(|register| offsets.clone().map(move |offset| piece(register, offset)))
            .collect()
    }

    fn tile_count(&self) -> u32 {
        self.sources.len() as u32
    }

    pub fn load(&self, site: &mut Site, known: &mut RowAddresses) -> Values {
        let (pieces, size) = (self.pieces(), self.piece());
        let per_register = pieces.len() / self.layout.registers() as usize;
        let mut loaded = vec![None; pieces.len()];
        for first in 0..pieces.len() {
            if loaded[first].is_some() {
                continue;
            }
            let run = self.run_from(&pieces, first);
            let address = self.address(site, known, &pieces[first]);
            let values = site.build(self.place, |b| self.load_run(b, address, size, run.len()));
            run.into_iter().zip(values).for_each(|(index, value)| loaded[index] = Some(value));
        }
        let loaded = Vec::from_iter(loaded.into_iter().flatten());
        site.build(self.place, |b| {
            loaded.chunks(per_register).map(|it| pack(b, it, self.layout.piece())).collect()
        })
    }

    /// The pieces that follow one another in memory from this one on, if they make whole words.
    fn run_from(&self, pieces: &[Piece], first: usize) -> Vec<usize> {
        let (start, size) = (pieces[first], self.piece().bytes());
        let at = |number: u32| {
            let byte = start.byte.map(|byte| byte + number * size);
            pieces.iter().position(|it| (it.tile, it.row, it.byte) == (start.tile, start.row, byte))
        };
        let run = Vec::from_iter((0..).map_while(at));
        let bytes = run.len() as u32 * size;
        let is_aligned = bytes >= 4 && start.byte.iter().all(|byte| byte % bytes == 0);
        if is_aligned { run } else { vec![first] }
    }

    fn load_run(&self, b: &mut Builder, address: Value, piece: Type, count: usize) -> Vec<Value> {
        let words = count * piece.bytes() as usize / 4;
        let words = match self.tiles.rows {
            _ if count == 1 => return vec![b.load(self.access, address, piece)],
            Rows::Listed => b.emit(Op::Load(self.access), &[address], &vec![Type::B32; words]),
            // Programs get by with rows that are aligned only to a word.
            Rows::Strided => (0..words as u32)
                .map(|word| {
                    let address = b.add(address, 4 * word);
                    b.load(self.access, address, Type::B32)
                })
                .collect(),
        };
        words.iter().flat_map(|&word| unpack(b, word, piece)).collect()
    }

    pub fn store(&self, site: &mut Site, known: &mut RowAddresses, registers: &[Value]) {
        let values: Vec<Value> = site.build(self.place, |b| {
            registers.iter().flat_map(|&register| unpack(b, register, self.piece())).collect()
        });
        for (piece, value) in self.pieces().iter().zip(values) {
            let address = self.address(site, known, piece);
            site.build(self.place, |b| b.store(self.access, address, value));
        }
    }

    /// The constant comes last, where it shows which accesses are neighbours.
    fn address(&self, site: &mut Site, known: &mut RowAddresses, piece: &Piece) -> Value {
        let (start, constant) = match self.tiles.rows {
            Rows::Listed => (self.listed_start(site, known, piece), 0),
            Rows::Strided => self.strided_start(site, piece),
        };
        site.build(self.place, |b| b.add(start, constant.wrapping_add(piece.byte[0].into())))
    }

    fn listed_start(&self, site: &mut Site, known: &mut RowAddresses, piece: &Piece) -> Value {
        let holders: Table = std::array::from_fn(|lane| {
            8 * self.sources[piece.tile[lane] as usize].1 + piece.row[lane]
        });
        let fetch = |it: &(&Inst, u32)| known.fetch(site, it.0.args[0], holders, self.place);
        let rows = Vec::from_iter(self.sources.iter().map(fetch));
        site.build(self.place, |b| {
            let [tile, byte] = [piece.tile, beyond_first(piece.byte)].map(|it| look_up(b, it));
            let (row, byte) = (pick(b, tile, &rows), b.resize_u(byte, b.ty(rows[0])));
            b.add(row, byte)
        })
    }

    /// What the tiles' addresses share is kept apart from what differs between lanes. The first
    /// moves on in a loop and is one number for the warp, and the second is worked out before it.
    fn strided_start(&self, site: &mut Site, piece: &Piece) -> (Value, u64) {
        let mut sums = Vec::from_iter(self.sources.iter().map(|it| Sum::of(site, it.0.args[0])));
        let (shared, constant) = (Sum::take_shared_terms(&mut sums), sums[0].constant);
        let ty = self.access.space.address_type();
        let start = site.build(self.place, |b| {
            let [tile, row, byte] = [piece.tile, beyond_first(piece.row), beyond_first(piece.byte)]
                .map(|it| look_up(b, it));
            let strides = Vec::from_iter(self.sources.iter().map(|it| it.0.args[1]));
            let own =
                sums.iter().map(|it| total(b, ty, it.constant.wrapping_sub(constant), &it.terms));
            let own = Vec::from_iter(own);
            let (own, stride) = (pick(b, tile, &own), pick(b, tile, &strides));
            let [row, byte, stride] = [row, byte, stride].map(|it| b.resize_u(it, ty));
            let (down, first_row) = (b.mul(row, stride), b.mul(stride, piece.row[0]));
            let of_lane = total(b, ty, 0, &[own, down, byte]);
            total(b, ty, 0, &[&shared[..], &[first_row, of_lane]].concat())
        });
        (start, constant)
    }
}

fn beyond_first(table: Table) -> Table {
    table.map(|number| number - table[0])
}
