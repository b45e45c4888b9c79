//! From a vector of records to a vector for each field, and back.

use anywarp_cpu_abi::Target;
use inkwell::values::InstructionOpcode as Opcode;

use super::{Llvm, V};

impl<'c> Llvm<'c> {
    /// Takes records apart into a vector for each field. Their number is a power of two, and
    /// halving it in steps takes the fewest permutations.
    pub fn deinterleave(&self, records: V<'c>, fields: usize) -> Vec<V<'c>> {
        let length = self.length(records).expect("a vector");
        let halves = Halves::new(self, self.bits(records), length / fields, fields);
        let mut dealt = vec![0; length];
        (0..length).for_each(|index| dealt[halves.dealt(index, fields)] = index);
        let fields = self.unzip(halves.settle(self, self.pick(records, dealt)), fields, halves);
        self.records.borrow_mut().insert(fields.clone(), records);
        fields
    }

    fn unzip(&self, records: V<'c>, fields: usize, halves: Halves) -> Vec<V<'c>> {
        if fields == 1 {
            return vec![records];
        }
        let length = self.length(records).expect("a vector");
        let [even, odd] = [0, 1].map(|first| {
            let picks = (0..length / 2).map(|index| halves.moved(index, |place| 2 * place + first));
            self.unzip(self.pick(records, picks), fields / 2, halves)
        });
        even.into_iter().zip(odd).flat_map(|(even, odd)| [even, odd]).collect()
    }

    /// The reverse, with records padded to a power of two.
    pub fn interleave(&self, fields: &[V<'c>]) -> V<'c> {
        if let Some(&records) = self.records.borrow().get(fields) {
            return records;
        }
        let mut parts = self.padded(fields);
        let (fields, lanes) = (parts.len(), self.length(parts[0]).expect("a vector"));
        let halves = Halves::new(self, self.bits(parts[0]), lanes, fields);
        while parts.len() > 1 {
            let (length, (low, high)) =
                (self.length(parts[0]).expect("a vector"), parts.split_at(parts.len() / 2));
            let pick = |index| halves.moved(index, |place| place / 2) + index % 2 * length;
            let zip = |(&a, &b)| self.shuffle(a, b, (0..2 * length).map(pick));
            parts = low.iter().zip(high).map(zip).collect();
        }
        self.pick(
            halves.settle(self, parts[0]),
            (0..fields * lanes).map(|index| halves.dealt(index, fields)),
        )
    }
}

/// AVX2 permutes cheaply only within each half of a register. Records are therefore dealt to the
/// halves first, and the lower ones and the upper ones are then treated as two vectors.
#[derive(Clone, Copy)]
struct Halves {
    /// The elements in a half, if they are kept apart.
    size: Option<usize>,
}

impl Halves {
    fn new(llvm: &Llvm, element_bits: u32, lanes: usize, fields: usize) -> Halves {
        let size = 128 / element_bits as usize;
        let applies = !llvm.target.contains(Target::AVX512)
            && fields > 1
            && element_bits >= 32
            && lanes >= 2 * size;
        Halves { size: applies.then_some(size) }
    }

    /// Keeps LLVM from merging the dealing with the cheap permutations, which makes all of them dear.
    fn settle<'c>(self, llvm: &Llvm<'c>, dealt: V<'c>) -> V<'c> {
        if self.size.is_none() {
            return dealt;
        }
        let floats = llvm.cast(Opcode::BitCast, dealt, llvm.float(llvm.bits(dealt)));
        llvm.reinterpret(llvm.apply("llvm.arithmetic.fence", &[floats]), dealt.get_type())
    }

    /// Where an element of the records is, once they are dealt.
    fn dealt(self, index: usize, fields: usize) -> usize {
        let Some(size) = self.size else { return index };
        let (piece, round) = (index / size % (2 * fields), index - index % (2 * fields * size));
        round + (piece % fields * 2 + piece / fields) * size + index % size
    }

    /// Maps an index by its place among the elements of its own halves.
    fn moved(self, index: usize, map: impl Fn(usize) -> usize) -> usize {
        let Some(size) = self.size else { return map(index) };
        let place = map(index / (2 * size) * size + index % size);
        (place / size * 2 + index / size % 2) * size + place % size
    }
}
