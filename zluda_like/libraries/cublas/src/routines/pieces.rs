//! Cuts a triangle in halves, and those again, until the squares on its diagonal are small. Nearly
//! all of it is then rectangles, which general products can take.

use std::ops::Range;

use crate::parameters::Uplo;

pub enum Piece {
    /// A square on the diagonal.
    On(Range<u64>),
    /// Rows and columns.
    Off(Range<u64>, Range<u64>),
}

/// Each piece comes after those with the rows of its columns, as a solve needs.
pub fn pieces(uplo: Uplo, order: u64, largest: u64) -> impl DoubleEndedIterator<Item = Piece> {
    let span = move |squares: Range<u64>| {
        let [start, end] = [squares.start, squares.end].map(|it| order.min(it * largest));
        if uplo == Uplo::Lower { start..end } else { order - end..order - start }
    };
    let count = order.div_ceil(largest);
    (1..count + 1).flat_map(move |done| {
        // The size of the half that this square completes.
        let half = 1 << done.trailing_zeros();
        let beside = Piece::Off(span(done..done + half), span(done - half..done));
        [Piece::On(span(done - 1..done))].into_iter().chain((done < count).then_some(beside))
    })
}
