//! Dot products of the fields of two words, a product at a time.

use crate::numeric::field;
use crate::{Builder, Sign, Value};

/// The first word's fields have `bits` each, and the second's are bytes.
pub fn expand(b: &mut Builder, bits: u32, signs: [Sign; 2], args: &[Value]) -> Value {
    let [x_is_signed, y_is_signed] = signs.map(|sign| sign == Sign::Signed);
    (0..32 / bits).fold(args[2], |sum, index| {
        let x = field(b, args[0], index * bits, bits, x_is_signed);
        let y = field(b, args[1], index * 8, 8, y_is_signed);
        let product = b.mul(x, y);
        b.add(sum, product)
    })
}
