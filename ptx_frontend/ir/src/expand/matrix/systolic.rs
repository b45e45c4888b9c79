//! One step of a systolic array: each lane fetches the words that its own sums need.

use super::from_lane;
use crate::edit::Values;
use crate::{Builder, Element, Type, Value};

pub(super) fn expand(b: &mut Builder, [of_a, of_b]: [Element; 2], args: &[Value]) -> Values {
    let (rows, rest) = args.split_at(of_a.systolic_rows().len());
    let (columns, mut sums) = (&rest[..4], Values::from(&rest[4..]));
    let lane = b.lane();
    let (column, half) = (b.and(lane, 15), b.and(lane, 16));
    for word in 0..8u32 {
        let holder = b.add(column, word % 2 * 16);
        let of_column = from_lane(b, columns[word as usize / 2], holder);
        let column_terms = of_b.decode(b, &[of_column]);
        for (index, sum) in sums.iter_mut().enumerate() {
            let of_row = word_of_row(b, rows, index, half, word);
            for (x, &y) in of_a.decode(b, &[of_row]).into_iter().zip(&column_terms) {
                *sum = if of_a.sum() == Element::S32 {
                    let product = b.mul(x, y);
                    b.add(*sum, product)
                } else {
                    b.fma(x, y, *sum)
                };
            }
        }
    }
    sums
}

/// Of the row that the lanes of one `half` of the warp have for their sum number `index`.
fn word_of_row(b: &mut Builder, rows: &[Value], index: usize, half: Value, word: u32) -> Value {
    if b.ty(rows[0]) == Type::B32 {
        let first = b.shr_u(half, 1);
        let holder = b.add(first, index as u32 % 2 * 16 + word);
        return from_lane(b, rows[index / 2], holder);
    }
    let pieces = b.resize_u(rows[index], Type::B32);
    let [low, high] = [0, 1].map(|piece| {
        let holder = b.add(half, 2 * word + piece);
        from_lane(b, pieces, holder)
    });
    let high = b.shl(high, 16);
    b.or(low, high)
}
