//! Joins a thread's accesses to neighbouring fields into one.
//!
//! Field by field, an array of structures is read as many times as it has fields. A joined access
//! is aligned only as its elements are, which is all that this back end needs.

use anywarp_ir::edit::Definitions;
use anywarp_ir::{BinaryOp, Block, Builder, Function, Inst, Op, Order, Space, Type, Value};
use rustc_hash::FxHashMap;

use super::Analyses;
use crate::shape::LANES;

/// Transposing costs the square of this.
const MAX_ELEMENTS: usize = 8;
/// Keeps the search linear.
const MAX_OPEN_GROUPS: usize = 16;

/// Accesses of one kind at known distances from one address, with nothing between them that
/// forbids making them at one time.
struct Group {
    op: Op,
    ty: Type,
    root: Value,
    fields: Vec<Field>,
}

#[derive(Clone, Copy)]
struct Field {
    /// The instruction's place in its block.
    index: usize,
    start: i64,
    end: i64,
}

pub fn join(function: &mut Function, analyses: &Analyses) -> bool {
    let definitions = Definitions::new(function);
    let of_block = |&block: &Block| {
        let groups = find_groups(function, &definitions, block).into_iter();
        (block, groups.flat_map(|group| cut(group, analyses)).collect::<Vec<_>>())
    };
    let mut found: Vec<_> = analyses.cfg.order.iter().map(of_block).collect();
    found.retain(|(_, groups)| !groups.is_empty());
    found.iter().for_each(|(block, groups)| rewrite(function, *block, groups));
    !found.is_empty()
}

fn find_groups(function: &Function, definitions: &Definitions, block: Block) -> Vec<Group> {
    let (mut open, mut closed) = (Vec::<Group>::new(), Vec::new());
    for (index, inst) in function.blocks[block].insts.iter().enumerate() {
        let access = match inst.op {
            Op::Load(access) | Op::Store(access) if !access.is_atomic() => access,
            op => {
                closed.extend(open.drain(..if op.is_pure() { 0 } else { open.len() }));
                continue;
            }
        };
        if !matches!(access.space, Space::Global | Space::Shared) {
            continue;
        }
        let ty = function.types[elements(inst)[0]];
        let (root, start) = split(definitions, function, inst.args[0]);
        let end = start + (elements(inst).len() * ty.bits() as usize / 8) as i64;
        let field = Field { index, start, end };
        closed.extend(open.extract_if(.., |group| !group.can_pass(inst.op, root, field)));
        match open.iter_mut().find(|group| (group.op, group.ty, group.root) == (inst.op, ty, root))
        {
            Some(group) => group.fields.push(field),
            None => open.push(Group { op: inst.op, ty, root, fields: vec![field] }),
        }
        closed.extend(open.drain(..open.len().saturating_sub(MAX_OPEN_GROUPS)));
    }
    closed.extend(open);
    closed
}

impl Group {
    /// Whether the group's accesses, those yet to come included, may change places with another.
    fn can_pass(&self, op: Op, root: Value, field: Field) -> bool {
        let is_apart = |own: &Field| own.end <= field.start || field.end <= own.start;
        match (self.op, op) {
            (Op::Load(_), Op::Load(_)) => true,
            (Op::Load(load), Op::Store(store)) => {
                load.space != store.space || load.order == Order::Invariant
            }
            (Op::Store(own), Op::Load(other) | Op::Store(other)) => {
                own.space != other.space
                    || other.order == Order::Invariant
                    || (self.root == root && self.fields.iter().all(is_apart))
            }
            _ => false,
        }
    }
}

/// The rows of fields without gaps that are worth joining.
fn cut(mut group: Group, analyses: &Analyses) -> Vec<Group> {
    let mut room = (MAX_ELEMENTS * group.ty.bits() as usize / 8) as u64;
    let likely = analyses.shapes.likely(group.root);
    if group.fields.len() < 2 || likely.flat_group().is_some() {
        return Vec::new();
    }
    // Where lanes overlap, as in a stencil, each access is a plain vector as it is.
    if let Some(affine) = likely.affine() {
        let steps = (1..LANES).filter(|lane| lane % affine.group != 0);
        let gaps = steps.map(|lane| affine.offsets[lane].abs_diff(affine.offsets[lane - 1]));
        room = gaps.filter(|&gap| gap > 0).fold(room, u64::min);
    }
    group.fields.sort_by_key(|field| field.start);
    let mut rows: Vec<Vec<Field>> = Vec::new();
    for &field in &group.fields {
        match rows.last_mut() {
            Some(row)
                if row[row.len() - 1].end == field.start
                    && field.end.abs_diff(row[0].start) <= room =>
            {
                row.push(field)
            }
            _ => rows.push(vec![field]),
        }
    }
    rows.into_iter().filter(|row| row.len() > 1).map(|fields| Group { fields, ..group }).collect()
}

/// A joined load stands where its first part did, and a store where its last did.
fn rewrite(function: &mut Function, block: Block, groups: &[Group]) {
    let insts = std::mem::take(&mut function.blocks[block].insts);
    let mut replaced = FxHashMap::default();
    for group in groups {
        let places = || group.fields.iter().map(|field| field.index);
        let place = if let Op::Load(_) = group.op { places().min() } else { places().max() };
        replaced.extend(places().map(|index| (index, (Some(index) == place).then_some(group))));
    }
    let mut builder = Builder::new(function, block);
    for (index, inst) in insts.iter().enumerate() {
        match replaced.get(&index) {
            None => builder.push(inst.clone()),
            Some(None) => {}
            Some(Some(group)) => {
                builder.line = inst.line;
                let parts = || group.fields.iter().map(|field| &insts[field.index]);
                let address = builder.add(group.root, group.fields[0].start);
                let stored = parts().flat_map(|part| &part.args[1..]).copied();
                let args = [address].into_iter().chain(stored).collect();
                let results = parts().flat_map(|part| &part.results).copied().collect();
                builder.push(Inst { args, results, ..*inst });
            }
        }
    }
}

fn elements(access: &Inst) -> &[Value] {
    if access.results.is_empty() { &access.args[1..] } else { &access.results }
}

/// An address as another value and a small constant.
fn split(definitions: &Definitions, function: &Function, address: Value) -> (Value, i64) {
    let parts = || {
        let (Op::Binary(BinaryOp::Add), &[root, constant]) = definitions.parts(address)? else {
            return None;
        };
        let offset = function.types[address].signed(definitions.constant(constant)?);
        (offset.unsigned_abs() < 1 << 30).then_some((root, offset))
    };
    parts().unwrap_or((address, 0))
}
