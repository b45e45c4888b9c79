//! Chooses how a product is done.

use super::layout::{Lay, Layout};
use crate::description::{Element, Matrix, Product, Scalar};
use crate::isa::Isa;
use crate::kernels::{self, COLUMNS, Compiled, DOT_ROWS, Finish, Kernels};
use crate::scratch::{A_BYTES, B_BYTES, SUMS_BYTES};

/// With no more columns than this, reading A is the work, and packing it would not pay.
const FEW_COLUMNS: usize = 18;
/// The bytes of a line in a block of A, for AVX-512. The block itself is to stay in the second cache.
const BLOCK_DEPTH: usize = 2048;
/// How many columns of a large A are read side by side, where it is not packed.
const STREAMS: usize = 16;
/// What the first cache surely holds.
const NEAR_BYTES: usize = 32 << 10;

#[derive(Clone, Copy)]
pub struct Plan {
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub batches: usize,
    pub a: Layout,
    pub b: Layout,
    pub c: Layout,
    pub d: Layout,
    pub alpha: Scalar,
    pub beta: Scalar,
    pub factors: Element,
    pub output: Element,
    pub kernels: &'static Kernels,
    pub finish: Compiled<Finish>,
    pub method: Method,
    pub packs_b: bool,
    /// Whether the kernel writes D itself. Otherwise sums gather in scratch memory.
    pub is_direct: bool,
    /// How many real rows, columns and steps of k each of the product's stands for. The kernels
    /// see a complex A as a real one that is twice as long where it is contiguous.
    pub spread: Spread,
    /// How much of k is summed from zero, and then added to what came before.
    pub block_depth: usize,
    pub nanoseconds: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Method {
    /// Outer products, of a copy of A.
    Packed,
    /// Outer products, of A where it lies.
    Unpacked,
    Dots,
}

#[derive(Clone, Copy)]
pub struct Spread {
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
}

impl Plan {
    #[inline]
    pub fn new(product: &Product, isa: Isa) -> Plan {
        assert!(product.has_known_types());
        if is_better_transposed(product) {
            Plan::as_it_stands(&product.transposed(), isa)
        } else {
            Plan::as_it_stands(product, isa)
        }
    }

    #[inline]
    fn as_it_stands(product: &Product, mut isa: Isa) -> Plan {
        let Product { factors, output, alpha, beta, .. } = *product;
        let mut a = Layout::of_columns(&product.a.transposed(), factors, product.k, product.m);
        if product.k == 1 && a.across == factors.bytes() as isize {
            a.lay = Lay::Across;
        }
        let b = Layout::of_columns(&product.b, factors, product.k, product.n);
        let c = Layout::of_columns(&product.c, output, product.m, product.n);
        let d = Layout::of_columns(&product.d, output, product.m, product.n);
        let [m, n, k] = [product.m, product.n, product.k].map(|size| size as usize);
        let parts = 1 + usize::from(factors.is_complex());
        let spread = match a.lay {
            Lay::Across => Spread { rows: parts, columns: parts, depth: 1 },
            _ => Spread { rows: 1, columns: parts, depth: parts },
        };

        let (columns, depth) = (n * spread.columns, k * spread.depth);
        let has_few_columns = columns <= FEW_COLUMNS;
        let takes_dots =
            a.lay == Lay::Along && has_few_columns && depth >= 8 * (columns.max(2) - 1);
        // Half-empty registers cost more than narrow ones.
        let is_low = m * spread.rows * product.sum.bytes() <= 32 * parts && factors != Element::I8;
        isa.avx512 &= takes_dots || !is_low;
        isa.bf16 &= isa.avx512 && !has_few_columns;
        let kernels = Kernels::of(factors, isa);
        let a_bytes = m.saturating_mul(k).saturating_mul(factors.bytes());
        let is_near = a_bytes <= NEAR_BYTES && kernels.is_plain();
        let method = match a.lay {
            _ if takes_dots => Method::Dots,
            Lay::Across if has_few_columns || is_near => Method::Unpacked,
            _ => Method::Packed,
        };
        let is_b_usable = kernels.is_plain() && spread.depth == 1;
        let packs_b = !is_b_usable
            || match (b.lay, method) {
                (Lay::Along, Method::Dots) => parts > 1,
                (_, Method::Dots) => true,
                (Lay::Across, _) => {
                    b.along.unsigned_abs().saturating_mul(k) > NEAR_BYTES && n > COLUMNS
                }
                _ => false,
            };
        let is_direct = matches!(output, Element::F32 | Element::F64)
            && output == product.sum
            && method != Method::Dots
            && (c.lay, d.lay) == (Lay::Along, Lay::Along);
        let mut plan = Plan {
            m,
            n,
            k,
            batches: product.batches as usize,
            a,
            b,
            c,
            d,
            alpha,
            beta,
            factors,
            output,
            kernels,
            finish: kernels::finisher(product.sum, output, isa),
            method,
            packs_b,
            is_direct,
            spread,
            block_depth: k,
            nanoseconds: 0,
        };
        if k > STREAMS {
            plan.block_depth = plan.choose_block_depth(has_few_columns && a_bytes > A_BYTES);
        }
        plan.nanoseconds = plan.cost_of_tile(m, n).saturating_mul(product.batches);
        plan
    }

    fn choose_block_depth(&self, streams_a: bool) -> usize {
        let kernels = self.kernels;
        let in_bytes =
            |bytes: usize| (bytes * kernels.depth) >> (kernels.word * self.spread.depth).ilog2();
        let most = match self.method {
            Method::Dots => {
                let columns =
                    (self.n * self.spread.columns + self.excess_columns()).next_power_of_two();
                let columns =
                    if self.b.lay == Lay::Along { columns } else { columns.max(kernels.lanes()) };
                in_bytes(B_BYTES >> columns.ilog2())
            }
            Method::Unpacked if streams_a => {
                let of_short_columns = 2 * NEAR_BYTES / (self.m * self.factors.bytes());
                of_short_columns.clamp(STREAMS, 256).next_multiple_of(STREAMS)
            }
            _ => in_bytes(BLOCK_DEPTH * kernels.vector / 64),
        };
        if self.k <= most {
            return self.k;
        }
        self.k.div_ceil(self.k.div_ceil(most)).next_multiple_of(64.min(most)).min(most)
    }

    /// Where B is made unsigned, a column of zeros goes before it. Its sums are what the others'
    /// are too large by.
    #[inline]
    pub fn excess_columns(&self) -> usize {
        usize::from(self.kernels.flip != 0)
    }

    /// The words that stand for this much of k.
    #[inline]
    pub fn words(&self, depth: usize) -> usize {
        (depth * self.spread.depth + self.kernels.depth - 1) >> self.kernels.depth.trailing_zeros()
    }

    /// What a tile's rows and columns are best multiples of.
    pub fn units(&self) -> [usize; 2] {
        let panel = self.kernels.lanes() * self.kernels.panel / self.spread.rows;
        match self.method {
            Method::Dots => [4 * DOT_ROWS, self.n],
            _ => [if self.m < 2 * panel { panel / 2 } else { panel }, 2],
        }
    }

    /// The most rows and columns that fit in scratch memory together, when `rows` are to be done.
    pub fn largest_block(&self, rows: usize) -> [usize; 2] {
        let (kernels, [unit, _]) = (self.kernels, self.units());
        let row_bytes = kernels.word * self.spread.rows;
        let line_bytes =
            self.words(self.block_depth).max(1).next_multiple_of(kernels.lanes()) * row_bytes;
        let most = match self.method {
            Method::Dots => 4096,
            Method::Unpacked => A_BYTES / line_bytes,
            // AVX2's processors have smaller caches.
            Method::Packed => (A_BYTES >> (4 - kernels.panel).min(1)) / line_bytes,
        };
        let most = most.min(8192) / unit * unit;
        let rows = rows.div_ceil(rows.div_ceil(most)).next_multiple_of(unit);
        if self.is_direct {
            return [rows, usize::MAX];
        }
        let columns = SUMS_BYTES / ((rows * row_bytes + 128) * self.spread.columns) - 1;
        [rows, if columns >= 2 * COLUMNS { columns / COLUMNS * COLUMNS } else { columns }]
    }

    /// In nanoseconds: the multiplications, and each matrix passing through the caches once.
    #[inline]
    pub fn cost_of_tile(&self, rows: usize, columns: usize) -> u64 {
        let (kernels, [rows, columns, k]) =
            (self.kernels, [rows, columns, self.k].map(|it| it as i64 as f32));
        let lanes = kernels.lanes() as i32 as f32;
        let parts = self.spread.columns as i32 as f32;
        let vectors =
            (rows * parts * parts / lanes).max(1.0) * columns * k / kernels.depth as i32 as f32;
        let bytes = (rows + columns) * k * self.factors.bytes() as i32 as f32
            + rows * columns * self.output.bytes() as i32 as f32;
        (20.0 + vectors * 0.15 + bytes * 0.012) as u64
    }
}

/// Vectors run down the columns of D. They should be contiguous there, and not mostly empty.
#[inline]
fn is_better_transposed(product: &Product) -> bool {
    let runs_down = |it: &Matrix| it.row_stride == 1;
    let is_thin = |rows: u64, columns: u64, is_b_across: bool| {
        let thin = if is_b_across { 64 } else { 32 } / product.sum.bytes() as u64;
        rows < columns && (rows == 1 || rows <= thin && columns >= 64 && product.k >= 16 * rows)
    };
    if runs_down(&product.d) || !runs_down(&product.d.transposed()) {
        is_thin(product.m, product.n, product.b.column_stride == 1)
    } else {
        !is_thin(product.n, product.m, product.a.row_stride == 1)
    }
}
