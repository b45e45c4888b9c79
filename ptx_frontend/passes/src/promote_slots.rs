//! Turns the slots that are only loaded and stored, at constant offsets, into SSA values.
//!
//! A slot is cut wherever an access starts or ends, so that each access covers whole pieces, and
//! each piece becomes a variable.

use std::collections::{BTreeMap, BTreeSet};

use anywarp_analysis::Cfg;
use anywarp_ir::edit::{self, Values};
use anywarp_ir::{BinaryOp, Builder, Function, Inst, Op, Slot, Space, Type, Value, Variable};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::ssa;

/// Says whether any slot went.
pub fn run(function: &mut Function) -> bool {
    if function.slots.is_empty() {
        return false;
    }
    let (places, escaped) = find_places(function);
    let place_of = |inst: &Inst| match inst.op {
        Op::Load(_) | Op::Store(_) => places[inst.args[0]].filter(|p| !escaped.contains(p.slot)),
        _ => None,
    };

    let mut cuts = BTreeSet::new();
    for inst in function.insts() {
        let Some(place) = place_of(inst) else { continue };
        let size = function.types[elements(inst)[0]].bytes();
        cuts.extend((0..=elements(inst).len() as u32).map(|index| place.plus(index * size)));
    }
    if cuts.is_empty() {
        return false;
    }

    let mut pieces = Pieces { cuts, variables: BTreeMap::new() };
    edit::rewrite(function, |builder, inst| {
        let place = place_of(inst)?;
        let ty = builder.ty(elements(inst)[0]);
        let mut results = Values::new();
        for (index, &element) in (0..).zip(elements(inst)) {
            let place = place.plus(index * ty.bytes());
            match inst.op {
                Op::Load(_) => results.push(pieces.load(builder, place, ty)),
                _ => pieces.store(builder, place, element),
            }
        }
        Some(results)
    });
    ssa::build(function);
    true
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    slot: Slot,
    offset: u32,
}

impl Place {
    fn plus(self, bytes: u32) -> Place {
        Place { offset: self.offset.wrapping_add(bytes), ..self }
    }
}

/// What a load gives or a store takes.
fn elements(access: &Inst) -> &[Value] {
    if access.results.is_empty() { &access.args[1..] } else { &access.results }
}

/// The values that are known places in a slot, and the slots whose addresses are used otherwise.
fn find_places(function: &Function) -> (SecondaryMap<Value, Option<Place>>, EntitySet<Slot>) {
    let definitions = edit::Definitions::new(function);
    let mut places = SecondaryMap::<Value, Option<Place>>::new();
    let mut escaped = EntitySet::new();
    for block in Cfg::new(function).order {
        let data = &function.blocks[block];
        for inst in &data.insts {
            let first = inst.args.first().and_then(|&arg| places[arg]);
            let understood = match (inst.op, first) {
                (Op::SlotAddress(slot), _) => {
                    places[inst.results[0]] = Some(Place { slot, offset: 0 });
                    false
                }
                (Op::Binary(BinaryOp::Add), Some(place)) => {
                    let offset = definitions.constant(inst.args[1]);
                    places[inst.results[0]] = offset.map(|offset| place.plus(offset as u32));
                    offset.is_some()
                }
                (Op::Load(access) | Op::Store(access), Some(place)) => {
                    let bytes = elements(inst).iter().map(|&e| function.types[e].bytes()).sum();
                    let inside =
                        place.offset.saturating_add(bytes) <= function.slots[place.slot].bytes;
                    access.space == Space::Local && inside
                }
                _ => false,
            };
            let others = &inst.args[usize::from(understood)..];
            escaped.extend(others.iter().filter_map(|&arg| Some(places[arg]?.slot)));
        }
        escaped.extend(data.terminator.uses().filter_map(|value| Some(places[value]?.slot)));
    }
    (places, escaped)
}

struct Pieces {
    cuts: BTreeSet<Place>,
    variables: BTreeMap<Place, Variable>,
}

impl Pieces {
    /// The variables that hold an element, each with the number of its first bit there.
    fn covering(&mut self, builder: &mut Builder, start: Place, ty: Type) -> Vec<(Variable, u32)> {
        let mut found = Vec::new();
        let mut place = start;
        for cut in self.cuts.range(start.plus(1)..=start.plus(ty.bytes())) {
            while place < *cut {
                let bytes = 1 << (cut.offset - place.offset).ilog2();
                let piece = Type::with_bits(8 * bytes).unwrap_or(ty);
                let variable =
                    self.variables.entry(place).or_insert_with(|| builder.variable(piece));
                found.push((*variable, 8 * (place.offset - start.offset)));
                place = place.plus(bytes);
            }
        }
        found
    }

    fn load(&mut self, builder: &mut Builder, place: Place, ty: Type) -> Value {
        let mut whole = builder.constant(ty, 0);
        for (variable, shift) in self.covering(builder, place, ty) {
            let piece = builder.get(variable);
            let widened = builder.resize_u(piece, ty);
            let shifted = builder.shl(widened, shift);
            whole = builder.or(whole, shifted);
        }
        whole
    }

    fn store(&mut self, builder: &mut Builder, place: Place, value: Value) {
        for (variable, shift) in self.covering(builder, place, builder.ty(value)) {
            let shifted = builder.shr_u(value, shift);
            let piece = builder.resize_u(shifted, builder.function.variables[variable]);
            builder.set(variable, piece);
        }
    }
}
