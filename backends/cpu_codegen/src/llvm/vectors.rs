//! Moving elements within and between vectors.

use inkwell::llvm_sys::core::LLVMBuildFreeze;
use inkwell::values::AsValueRef;

use super::builder::built;
use super::{Llvm, V};

impl<'c> Llvm<'c> {
    pub fn extract(&self, vector: V<'c>, index: V<'c>) -> V<'c> {
        built(self.builder.build_extract_element(
            vector.into_vector_value(),
            index.into_int_value(),
            "",
        ))
    }

    pub fn splat(&self, scalar: V<'c>, length: usize) -> V<'c> {
        let empty = self.vector_type(scalar.get_type(), length).into_vector_type().get_poison();
        let zero = self.constant(32, 0).into_int_value();
        let first = built(self.builder.build_insert_element(empty, scalar, zero, "")).into();
        self.shuffle(first, empty.into(), std::iter::repeat_n(0, length))
    }

    /// Picks elements of `a` and then `b` by number.
    pub fn shuffle(&self, a: V<'c>, b: V<'c>, picks: impl IntoIterator<Item = usize>) -> V<'c> {
        let picks = self.constants(32, picks.into_iter().map(|pick| pick as i64));
        let [a, b, picks] = [a, b, picks].map(V::into_vector_value);
        built(self.builder.build_shuffle_vector(a, b, picks, "")).into()
    }

    pub fn pick(&self, vector: V<'c>, picks: impl IntoIterator<Item = usize>) -> V<'c> {
        let picks: Vec<usize> = picks.into_iter().collect();
        if picks.iter().copied().eq(0..self.length(vector).expect("a vector")) {
            return vector;
        }
        self.shuffle(vector, vector.get_type().into_vector_type().get_poison().into(), picks)
    }

    /// Joins vectors of one length, and pads their number to a power of two.
    pub fn concatenate(&self, vectors: &[V<'c>]) -> V<'c> {
        let mut parts = self.padded(vectors);
        while parts.len() > 1 {
            let length = self.length(parts[0]).expect("a vector");
            parts =
                parts.chunks(2).map(|pair| self.shuffle(pair[0], pair[1], 0..2 * length)).collect();
        }
        parts[0]
    }

    pub(super) fn padded(&self, vectors: &[V<'c>]) -> Vec<V<'c>> {
        let mut padded = vectors.to_vec();
        padded.resize(vectors.len().next_power_of_two(), self.undefined(vectors[0].get_type()));
        padded
    }

    /// Gives undefined lanes some fixed value.
    pub fn freeze(&self, value: V<'c>) -> V<'c> {
        let builder = self.builder.as_mut_ptr();
        // SAFETY: any value can be frozen. inkwell has no call for it.
        unsafe { V::new(LLVMBuildFreeze(builder, value.as_value_ref(), c"".as_ptr())) }
    }
}
