//! What variables hold, branches give and lanes exchange.

use anywarp_ir::Value;

/// A value of a kernel, or a tuple or an array of them.
pub trait Held: Copy {
    /// Replaces each of its registers, in a fixed order.
    #[doc(hidden)]
    fn map_parts(self, replace: &mut dyn FnMut(Value) -> Value) -> Self;

    /// The same value, in a type that can hold `other` too.
    #[doc(hidden)]
    fn widened_for(self, other: Self) -> Self;
}

pub fn parts(held: impl Held) -> Vec<Value> {
    let mut parts = Vec::new();
    held.map_parts(&mut |part| *parts.push_mut(part));
    parts
}

impl<T: Held, const N: usize> Held for [T; N] {
    fn map_parts(self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
        self.map(|item| item.map_parts(replace))
    }

    fn widened_for(self, other: Self) -> Self {
        std::array::from_fn(|index| self[index].widened_for(other[index]))
    }
}

macro_rules! tuples {
    ($(($($index:tt $item:ident),*))*) => {$(
        #[allow(unused_variables, clippy::unused_unit)]
        impl<$($item: Held),*> Held for ($($item,)*) {
            fn map_parts(self, replace: &mut dyn FnMut(Value) -> Value) -> Self {
                ($(self.$index.map_parts(replace),)*)
            }

            fn widened_for(self, other: Self) -> Self {
                ($(self.$index.widened_for(other.$index),)*)
            }
        }
    )*};
}

tuples!(() (0 A, 1 B) (0 A, 1 B, 2 C));
