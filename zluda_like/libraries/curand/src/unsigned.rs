//! The builder's integers are signed, and the generators' are not.

use anywarp_builder::{Element, Int, IntoInt, Number, Pointer};

pub const LOW_HALF: u64 = u32::MAX as u64;

/// A constant of 32 bits.
pub fn word(value: u32) -> Int {
    Int::new(value.cast_signed())
}

/// The low 32 bits, with 32 zeros above them.
pub fn extended(value: Int) -> Int {
    value.wide() & LOW_HALF
}

/// Shifts zeros into an integer of 64 bits.
pub fn shifted_right(value: Int, count: u32) -> Int {
    (value >> count) & (u64::MAX >> count)
}

pub fn halves(value: Int) -> [Int; 2] {
    [value.narrow(), (value >> 32).narrow()]
}

/// An array of 32-bit words that nothing writes meanwhile.
pub fn table(address: Int) -> Pointer {
    address.pointer(Element::I32).read_only()
}

pub fn load(words: Pointer, index: impl IntoInt) -> Int {
    words.at(index).load().bits()
}

pub fn as_number(word: Int) -> Number {
    Number::from_bits(Element::I32, word)
}
