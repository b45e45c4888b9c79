//! An operation's name in the text: its variant and then its fields, as words joined by dots.
//!
//! Both ways are derived from the declaration, so a new operation needs nothing here.

use std::fmt::{self, Display, Formatter};
use std::str::Split;

use serde::Deserialize;
use serde::de::value::Error;
use serde::de::{self, DeserializeSeed, Error as _, IntoDeserializer, Visitor};

use crate::Op;

/// Their members go by their own names: `Add`, not `Binary.Add`.
const FAMILIES: [&str; 5] = ["Unary.", "Binary.", "Compare.", "Convert.", "Special."];

impl Display for Op {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        if let Op::Const(bits) = self {
            return write!(f, "{bits:#x}");
        }
        // `Debug` also names structs and their fields, which their places say already.
        let text = format!("{self:?}").replace(" {", "{");
        let pieces = text.split_inclusive(|c: char| !c.is_alphanumeric() && c != '_').enumerate();
        let words: Vec<&str> = pieces
            .filter(|&(index, piece)| index == 0 || !piece.ends_with(['{', ':']))
            .map(|(_, piece)| piece.trim_end_matches(|c: char| !c.is_alphanumeric()))
            .filter(|word| !word.is_empty())
            .collect();
        let whole = words.join(".");
        let mut name = FAMILIES.iter().find_map(|it| whole.strip_prefix(it)).unwrap_or(&whole);
        if self.access().is_some_and(|access| !access.is_atomic()) {
            name = name.trim_end_matches(".Block").trim_end_matches(".Weak");
        }
        f.write_str(name)
    }
}

pub fn parse(name: &str) -> Option<Op> {
    if let Some(digits) = name.strip_prefix("0x") {
        return u64::from_str_radix(digits, 16).ok().map(Op::Const);
    }
    [""].iter().chain(&FAMILIES).find_map(|family| {
        let whole = format!("{family}{name}");
        let mut words = Words(whole.split('.'));
        Op::deserialize(&mut words).ok().filter(|_| words.0.next().is_none())
    })
}

struct Words<'t>(Split<'t, char>);

impl<'t> Words<'t> {
    fn next(&mut self) -> Result<&'t str, Error> {
        self.0.next().ok_or_else(|| Error::custom("a word is missing"))
    }
}

impl<'t> de::Deserializer<'t> for &mut Words<'t> {
    type Error = Error;

    /// A flag, a number, or the number of a handle such as `slot3`.
    fn deserialize_any<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, Error> {
        let word = self.next()?;
        if let Ok(flag) = word.parse() {
            return visitor.visit_bool(flag);
        }
        let digits = word.trim_start_matches(char::is_alphabetic);
        visitor.visit_u64(digits.parse().map_err(Error::custom)?)
    }

    fn deserialize_option<V: Visitor<'t>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.next()? == "Some" { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_newtype_struct<V: Visitor<'t>>(self, _: &str, v: V) -> Result<V::Value, Error> {
        v.visit_newtype_struct(self)
    }

    fn deserialize_tuple<V: Visitor<'t>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self)
    }

    fn deserialize_struct<V: Visitor<'t>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_seq(self)
    }

    fn deserialize_enum<V: Visitor<'t>>(
        self,
        _: &str,
        _: &[&str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_enum(self)
    }

    serde::forward_to_deserialize_any! {
        <V: Visitor<'t>>
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct
        seq tuple_struct map identifier ignored_any
    }
}

impl<'t> de::SeqAccess<'t> for Words<'t> {
    type Error = Error;

    fn next_element_seed<S: DeserializeSeed<'t>>(
        &mut self,
        s: S,
    ) -> Result<Option<S::Value>, Error> {
        self.0.clone().next().map(|_| s.deserialize(self)).transpose()
    }
}

impl<'t> de::EnumAccess<'t> for &mut Words<'t> {
    type Error = Error;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'t>>(self, seed: S) -> Result<(S::Value, Self), Error> {
        Ok((seed.deserialize(self.next()?.into_deserializer())?, self))
    }
}

impl<'t> de::VariantAccess<'t> for &mut Words<'t> {
    type Error = Error;

    fn unit_variant(self) -> Result<(), Error> {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'t>>(self, seed: S) -> Result<S::Value, Error> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'t>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self)
    }

    fn struct_variant<V: Visitor<'t>>(self, _: &[&str], visitor: V) -> Result<V::Value, Error> {
        visitor.visit_seq(self)
    }
}
