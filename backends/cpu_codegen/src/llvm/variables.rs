//! Variables, which become SSA values when the function is complete.
//!
//! LLVM can do this for stack slots, but walks the whole function for each. This walks only where a
//! variable is live. In a very long function the variables that live long become stack slots
//! instead: they would be spilled anyway, and each would cost LLVM a visit to every block.

use inkwell::values::{BasicValue, InstructionValue, PhiValue};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{T, built};
use super::{Label, Llvm, Pointer, V};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Variable(usize);

/// In blocks.
const LONG_FUNCTION: usize = 4000;
const LONG_LIFE: usize = 100;

type Place<'c> = (Variable, Label<'c>);

#[derive(Default)]
pub struct Variables<'c> {
    types: Vec<T<'c>>,
    latest: FxHashMap<Place<'c>, V<'c>>,
    /// Where a variable is set, in the order of writing.
    written: Vec<Place<'c>>,
    /// Instructions that stand for what a variable holds when a block starts.
    stand_ins: Vec<(V<'c>, Place<'c>)>,
    predecessors: FxHashMap<Label<'c>, Vec<Label<'c>>>,
}

impl<'c> Llvm<'c> {
    pub fn variable(&self, ty: T<'c>) -> Variable {
        let types = &mut self.variables.borrow_mut().types;
        types.push(ty);
        Variable(types.len() - 1)
    }

    /// A variable that starts with a value.
    pub fn variable_with(&self, value: V<'c>) -> Variable {
        let variable = self.variable(value.get_type());
        self.set(variable, value);
        variable
    }

    pub fn set(&self, variable: Variable, value: V<'c>) {
        let (variables, place) = (&mut *self.variables.borrow_mut(), (variable, self.here()));
        variables.latest.insert(place, value);
        variables.written.push(place);
    }

    pub fn get(&self, variable: Variable) -> V<'c> {
        let Variables { types, latest, stand_ins, .. } = &mut *self.variables.borrow_mut();
        *latest.entry((variable, self.here())).or_insert_with_key(|&place| {
            let stand_in = self.freeze(self.undefined(types[variable.0]));
            stand_ins.push((stand_in, place));
            stand_in
        })
    }

    pub(super) fn note_edge(&self, to: Label<'c>) {
        self.variables.borrow_mut().predecessors.entry(to).or_default().push(self.here());
    }

    /// Leaves many trivial phis, for LLVM to remove.
    pub fn resolve_variables(&self) {
        let variables = self.variables.take();
        let slots = self.give_slots(&variables);
        let mut search = Search {
            llvm: self,
            variables: &variables,
            starts: FxHashMap::default(),
            unfilled: Vec::new(),
        };
        let sources: FxHashMap<V, V> = variables
            .stand_ins
            .iter()
            .map(|&(stand_in, place)| match slots[place.0.0] {
                Some(slot) => {
                    self.builder.position_before(&instruction(stand_in));
                    (stand_in, self.load(stand_in.get_type(), slot))
                }
                None => (stand_in, search.at_start(place)),
            })
            .collect();
        while let Some((phi, (variable, block))) = search.unfilled.pop() {
            for &from in &variables.predecessors[&block] {
                let latest = variables.latest.get(&(variable, from)).copied();
                phi.add_incoming(&[(
                    &latest.unwrap_or_else(|| search.at_start((variable, from))),
                    from,
                )]);
            }
        }
        for &(stand_in, _) in &variables.stand_ins {
            let chain = std::iter::successors(Some(stand_in), |value| sources.get(value).copied());
            match (stand_in, chain.last().expect("the stand-in itself")) {
                (V::VectorValue(old), new) => old.replace_all_uses_with(new.into_vector_value()),
                (old, new) => old.into_int_value().replace_all_uses_with(new.into_int_value()),
            }
        }
        for &(stand_in, _) in &variables.stand_ins {
            instruction(stand_in).erase_from_basic_block();
        }
    }

    /// Gives a slot to each variable that needs one, and stores there what each block leaves in it.
    fn give_slots(&self, variables: &Variables<'c>) -> Vec<Option<Pointer<'c>>> {
        let mut slots = vec![None; variables.types.len()];
        if variables.predecessors.len() <= LONG_FUNCTION {
            return slots;
        }
        let mut unstored = FxHashSet::from_iter(variables.written.iter().copied());
        let mut reads = vec![Vec::new(); slots.len()];
        variables
            .stand_ins
            .iter()
            .for_each(|&(_, (variable, block))| reads[variable.0].push(block));
        for (number, reads) in reads.into_iter().enumerate() {
            let lives_long =
                variables.lives_long(reads, |block| unstored.contains(&(Variable(number), block)));
            slots[number] = lives_long.then(|| self.stack_slot(variables.types[number]));
        }
        for place @ (variable, block) in &variables.written {
            if let Some(slot) = slots[variable.0].filter(|_| unstored.remove(place)) {
                self.at_end_of(*block, || self.store(slot, variables.latest[place]));
            }
        }
        slots
    }
}

fn instruction(stand_in: V<'_>) -> InstructionValue<'_> {
    stand_in.as_instruction_value().expect("a stand-in")
}

impl<'c> Variables<'c> {
    /// Whether many blocks only pass a variable on to those in `work`, which read it.
    fn lives_long(&self, mut work: Vec<Label<'c>>, sets: impl Fn(Label<'c>) -> bool) -> bool {
        let mut passed = FxHashSet::default();
        while let Some(block) = work.pop().filter(|_| passed.len() <= LONG_LIFE) {
            let before = self.predecessors.get(&block).into_iter().flatten();
            let unset = before.filter(|&&from| !sets(from));
            work.extend(unset.filter(|&&from| passed.insert(from)));
        }
        passed.len() > LONG_LIFE
    }
}

struct Search<'a, 'c> {
    llvm: &'a Llvm<'c>,
    variables: &'a Variables<'c>,
    starts: FxHashMap<Place<'c>, V<'c>>,
    unfilled: Vec<(PhiValue<'c>, Place<'c>)>,
}

impl<'c> Search<'_, 'c> {
    fn at_start(&mut self, (variable, mut block): Place<'c>) -> V<'c> {
        let (llvm, ty) = (self.llvm, self.variables.types[variable.0]);
        let mut passed = Vec::new();
        let value = loop {
            if let Some(&value) = self.starts.get(&(variable, block)) {
                break value;
            }
            passed.push((variable, block));
            match self.variables.predecessors.get(&block).map_or(&[][..], Vec::as_slice) {
                [] => break llvm.undefined(ty),
                &[only] => match self.variables.latest.get(&(variable, only)) {
                    Some(&value) => break value,
                    None => block = only,
                },
                _ => {
                    llvm.builder
                        .position_before(&block.get_first_instruction().expect("a terminator"));
                    let phi = built(llvm.builder.build_phi(ty, ""));
                    self.unfilled.push((phi, (variable, block)));
                    break phi.as_basic_value();
                }
            }
        };
        self.starts.extend(passed.into_iter().map(|place| (place, value)));
        value
    }
}
