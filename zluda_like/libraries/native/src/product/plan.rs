//! Chooses how a product is done.

use super::layout::{Lay, Layout};
use crate::description::{Element, Matrix, Product, Scalar};
use crate::isa::Isa;
use crate::kernels::{self, COLUMNS, Compiled, DOT_ROWS, Finish, Kernels};
use crate::scratch::{A_BYTES, B_BYTES, SUMS_BYTES};

/// With no more columns than this, reading A is the work, and packing it would not pay.
const FEW_COLUMNS: usize = 18;
/// The bytes of a line in a block of A, for AVX-512. The block itself is to stay in the second
/// cache.
const BLOCK_DEPTH: usize = 2048;
/// How many columns of a large A are read side by side, where it is not packed.
const STREAMS: usize = 16;
/// What the first cache surely holds.
pub const NEAR_BYTES: usize = 32 << 10;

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
    #[inline(always)]
    pub fn new(product: &Product, mut isa: Isa) -> Plan {
        assert!(product.has_known_types());
        let (Product { factors, output, alpha, beta, k, .. }, turns) =
            (*product, is_better_transposed(product));
        let (m, n) = if turns { (product.n, product.m) } else { (product.m, product.n) };
        let lines = |of: &Matrix, is_a: bool| if is_a { of.transposed() } else { *of };
        let (a, b) = if turns { (&product.b, &product.a) } else { (&product.a, &product.b) };
        let mut a = Layout::of_columns(lines(a, !turns), factors, k, m);
        if k == 1 && a.across == factors.bytes() as isize {
            a.lay = Lay::Across;
        }
        let b = Layout::of_columns(lines(b, turns), factors, k, n);
        let c = Layout::of_columns(lines(&product.c, turns), output, m, n);
        let d = Layout::of_columns(lines(&product.d, turns), output, m, n);
        let (m, n, k) = (m as usize, n as usize, k as usize);
        let parts = 1 + usize::from(factors.is_complex());
        let spread = match a.lay {
            Lay::Across => Spread { rows: parts, columns: parts, depth: 1 },
            _ => Spread { rows: 1, columns: parts, depth: parts },
        };

        let columns = n * spread.columns;
        let words = if factors == Element::I8 { k / 4 } else { k * spread.depth };
        let has_few_columns = columns <= FEW_COLUMNS;
        let takes_dots =
            a.lay == Lay::Along && has_few_columns && words >= 8 * (columns.max(2) - 1);
        // Half-empty registers cost more than narrow ones.
        let length = if takes_dots { words } else { m * spread.rows };
        isa.avx512 &= length * product.sum.real().bytes() > 32 || factors == Element::I8;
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
                    b.along.unsigned_abs().saturating_mul(k) > NEAR_BYTES
                        && n > COLUMNS
                        && k > STREAMS / 2
                }
                _ => false,
            };
        let streams_a = method == Method::Unpacked && a_bytes > A_BYTES;
        // Threads that went over their parts of D so often would take lines from each other.
        let is_direct = matches!(output, Element::F32 | Element::F64)
            && !(streams_a && k > 4 * STREAMS)
            && output == product.sum
            && method != Method::Dots
            && d.lay == Lay::Along
            && (c.lay == Lay::Along || beta == Scalar::ZERO);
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
        };
        if k > STREAMS {
            plan.block_depth = plan.choose_block_depth(streams_a);
        }
        plan
    }

    #[inline(always)]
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
                let of_short_columns =
                    (4 * NEAR_BYTES / self.factors.bytes() / self.m).next_power_of_two();
                // Columns that lie such distances apart compete for the same sets of the cache.
                match self.a.along % 1024 {
                    0 if kernels.is_plain() && self.n == 1 => STREAMS / 2,
                    0 => STREAMS,
                    _ => of_short_columns.clamp(4 * STREAMS, 256),
                }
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
}

impl Product {
    /// About how long one core takes for it.
    #[inline]
    pub fn nanoseconds(&self) -> u64 {
        (self.cost(self.m, self.n) * self.batches as i64 as f32) as u64
    }

    /// In nanoseconds, for a part of one D: the multiplications, and each matrix passing through
    /// the caches once.
    #[inline]
    pub(super) fn cost(&self, rows: u64, columns: u64) -> f32 {
        let (rows, columns, k) = (rows as i64 as f32, columns as i64 as f32, self.k as i64 as f32);
        let (multiplication, factor, result) = match self.factors {
            Element::I8 | Element::I32 => (0.0025, 0.012, 0.05),
            Element::F16 | Element::Bf16 => (0.008, 0.024, 0.05),
            Element::F32 => (0.008, 0.03, 0.05),
            Element::F64 => (0.016, 0.06, 0.1),
            Element::C32 => (0.032, 0.06, 0.2),
            Element::C64 => (0.064, 0.12, 0.4),
        };
        15.0 + rows * columns * (k * multiplication + result) + (rows + columns) * k * factor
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
