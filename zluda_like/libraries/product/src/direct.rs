//! Products that are thin or tiny, where nothing is gained by sharing tiles: threads read their
//! factors straight from memory.

use anywarp_base::{Generated, Result, Stream};
use anywarp_builder::{
    Int, Number, Var, WARP_SIZE, for_each_in_grid, lane, warp_reduce, when, while_loop,
};
use anywarp_native::Product;

use crate::operands::{Operands, OperandsInside, Order, Types};

const THREADS: u32 = 128;
const ENOUGH_THREADS: u64 = 1 << 18;
/// How many columns share each element of A, if there are several.
const COLUMNS: u32 = 4;
/// About how many bytes a thread loads before it needs the first.
const BYTES_IN_FLIGHT: u32 = 80;

/// A team of lanes makes some elements of one row of D.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Direct {
    types: Types,
    /// A whole warp where A's rows lie together in memory, and else one.
    lanes: u32,
    columns: u32,
}

impl Direct {
    pub fn of(product: &Product) -> Direct {
        let is_along_rows = product.m == 1 || Order::of(product.a) == Order::Depth;
        Direct {
            types: Types::of(product),
            lanes: if is_along_rows && product.k >= WARP_SIZE.into() { WARP_SIZE } else { 1 },
            columns: if product.n == 1 { 1 } else { COLUMNS },
        }
    }

    pub fn all() -> impl Iterator<Item = Direct> {
        let teams = [(1, 1), (1, COLUMNS), (WARP_SIZE, 1), (WARP_SIZE, COLUMNS)];
        Types::all()
            .flat_map(move |types| teams.map(|(lanes, columns)| Direct { types, lanes, columns }))
    }

    /// How many such products it takes to keep a large GPU busy.
    pub fn room(&self, product: &Product) -> u64 {
        ENOUGH_THREADS / self.threads(product)
    }

    fn threads(&self, product: &Product) -> u64 {
        let factors = [product.m, product.n.div_ceil(self.columns.into()), product.batches];
        factors.into_iter().fold(self.lanes.into(), u64::saturating_mul)
    }

    pub fn launch(&self, stream: &Stream, product: &Product) -> Result {
        let grid = Stream::grid_for(self.threads(product), THREADS);
        stream.launch(self, grid, &Operands::of(product))
    }

    fn sums(&self, it: &OperandsInside, batch: Int, row: Int, columns: &[Int]) -> Vec<Number> {
        let depth = it.depth(self.types);
        let [a, b] = it.factors(self.types, batch, depth);
        let sums = Vec::from_iter(columns.iter().map(|_| Var::new(Number::zero(self.types.sum()))));
        let next = Var::new((lane() & (self.lanes - 1)).wide());
        let add = |term: Int| {
            let x = a.at(it.a.offset(row, term)).load().conj_if(it.a.conjugate);
            for (sum, &column) in sums.iter().zip(columns) {
                let column = column.min(it.n - 1);
                let y = b.at(it.b.offset(term, column)).load().conj_if(it.b.conjugate);
                sum.update(|sum| x.mul_add(y, sum));
            }
        };
        let term_bytes = (1 + self.columns) * self.types.sum().bytes() as u32;
        let unrolling = 1 << (BYTES_IN_FLIGHT / term_bytes).ilog2();
        for terms in (unrolling > 1).then_some(unrolling).into_iter().chain([1u32]) {
            while_loop(
                || (next.get() + (terms - 1) * self.lanes).lt(depth),
                || {
                    (0..terms).for_each(|term| add(next.get() + term * self.lanes));
                    next.update(|next| next + terms * self.lanes);
                },
            );
        }
        let total =
            |sum| if self.lanes == 1 { sum } else { warp_reduce(sum, |x: Number, y| x + y) };
        sums.iter().map(|sum| total(sum.get())).collect()
    }
}

impl Generated for Direct {
    type Arguments = Operands;

    fn name(&self) -> String {
        let kind = if self.columns == 1 { "gemv" } else { "gemm_thin" };
        format!("{kind}_{}_by_{}", self.types, if self.lanes == 1 { "thread" } else { "warp" })
    }

    fn block(&self) -> [u32; 3] {
        [THREADS, 1, 1]
    }

    fn build(&self, it: OperandsInside) {
        let groups = it.n.div_ceil(self.columns);
        for_each_in_grid(it.m * groups * it.batches * self.lanes, |index| {
            let (team, member) = index.split(self.lanes);
            let (rest, row) = team.split(it.m);
            let (batch, group) = rest.split(groups);
            let columns = Vec::from_iter((0..self.columns).map(|it| group * self.columns + it));
            let sums = self.sums(&it, batch, row, &columns);
            when(member.eq(0), || {
                let results = columns.iter().zip(sums).map(|(&column, sum)| (row, column, sum));
                it.output(self.types, batch).store(results);
            });
        });
    }
}
