//! The large products. A block makes one tile of D: it brings [panels](panel) of A and B into shared
//! memory, a step along k at a time, and multiplies them by [plain arithmetic](fused) or by
//! [matrix units](units). Any strides and alignment serve.

mod fused;
mod panel;
mod source;
mod units;

use anywarp_base::{Element, Generated, Result, Stream, unsupported};
use anywarp_builder::{
    Axis, Factors, Int, Number, Pointer, barrier, block_index, for_range, shared, thread_index,
    when,
};
use anywarp_native::Product;

use crate::operands::{Operands, OperandsInside, Order, Output, Types};
use panel::{Layout, Panel};
use source::{Factor, Source};

const THREADS: u32 = 256;
const ENOUGH_BLOCKS: u64 = 256;
/// The bytes of the widest access, by which the rows in shared memory are padded too.
const RUN_BYTES: u32 = 16;
/// Finished sums pass through shared memory in slabs of about this size.
const SLAB_BYTES: u32 = 16 << 10;
/// How many loads a thread has in flight, where it moves single elements.
const UNROLLING: u32 = 4;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Tiled {
    types: Types,
    method: Method,
    /// How A and B lie in memory.
    orders: [Order; 2],
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Method {
    /// Each thread has a square of sums with this side.
    Fused(u32),
    Units(Factors),
}

/// Some of a thread's sums: those in one column of the tile, in runs that each start at a row.
struct Column {
    column: Int,
    runs: Vec<(Int, Vec<Number>)>,
}

/// What a method does with the panels.
trait Sums {
    /// The panels have zeros after this many terms.
    fn add(&self, panels: [Panel; 2], terms: Int);

    fn columns(&self) -> Vec<Column>;
}

impl Method {
    pub const LARGE: Method = Method::Fused(8);
    pub const SMALL: Method = Method::Fused(4);

    pub fn units_for(factors: Element) -> Option<Method> {
        let all = [Factors::F16, Factors::Bf16, Factors::Tf32, Factors::I8];
        all.into_iter().find(|it| it.element() == factors).map(Method::Units)
    }

    /// Wider sums would not fit the registers.
    pub fn large_for(sum: Element) -> Option<Method> {
        (sum.bytes() == 4).then_some(Method::LARGE)
    }
}

impl Tiled {
    pub fn new(product: &Product, method: Method) -> Tiled {
        let orders = [product.a, product.b.transposed()].map(Order::of);
        Tiled { types: Types::of(product), method, orders }
    }

    pub fn all() -> Vec<Tiled> {
        let mut all = Vec::new();
        for types in Types::all() {
            let others = [Method::large_for(types.sum()), Method::units_for(types.factors)];
            for method in others.into_iter().flatten().chain([Method::SMALL]) {
                let pairs = Order::ALL.into_iter().flat_map(|a| Order::ALL.map(|b| [a, b]));
                all.extend(pairs.map(|orders| Tiled { types, method, orders }));
            }
        }
        all
    }

    fn layouts(&self) -> [Layout; 2] {
        match self.method {
            Method::Fused(side) => [fused::layout(self.types.sum(), side); 2],
            Method::Units(factors) => units::layouts(factors),
        }
    }

    pub fn blocks(&self, product: &Product) -> u64 {
        let [rows, columns] = self.layouts().map(|it| u64::from(it.lines));
        let tiles = product.m.div_ceil(rows).saturating_mul(product.n.div_ceil(columns));
        tiles.saturating_mul(product.batches)
    }

    /// How many such products it takes to keep a large GPU busy.
    pub fn room(&self, product: &Product) -> u64 {
        ENOUGH_BLOCKS / self.blocks(product)
    }

    pub fn launch(&self, stream: &Stream, product: &Product) -> Result {
        match i32::try_from(self.blocks(product)) {
            Ok(blocks) => stream.launch(self, [blocks as u32, 1, 1], &Operands::of(product)),
            Err(_) => unsupported("a product of more than 2^31 tiles"),
        }
    }

    /// The columns in a slab, and the elements from one to the next.
    fn slab(&self) -> (u32, u32) {
        let (rows, bytes) = (self.layouts()[0].lines, self.types.sum().bytes() as u32);
        (SLAB_BYTES / bytes / rows, rows + RUN_BYTES / bytes)
    }

    /// Through shared memory, so that neighbouring threads store neighbouring elements.
    fn store(&self, sums: &[Column], slab: Pointer, output: &Output, [top, left]: [Int; 2]) {
        let ([rows, columns], (width, pitch)) = (self.layouts().map(|it| it.lines), self.slab());
        for_range(0, columns, width, |first| {
            barrier();
            for Column { column, runs } in sums {
                let place = *column - first;
                when(place.is_within(width), || {
                    runs.iter().for_each(|(row, run)| slab.at(place * pitch + *row).store_run(run));
                });
            }
            barrier();
            for_range(0, rows * width, THREADS * UNROLLING, |done| {
                output.store((0..UNROLLING).map(|turn| {
                    let (column, row) = (done + turn * THREADS + thread_index()).split(rows);
                    (top + row, left + first + column, slab.at(column * pitch + row).load())
                }));
            });
        });
    }
}

impl Generated for Tiled {
    type Arguments = Operands;

    fn name(&self) -> String {
        let method = match self.method {
            Method::Fused(_) => "fma",
            Method::Units(Factors::Tf32) => "tf32_mma",
            Method::Units(_) => "mma",
        };
        let [rows, columns] = self.layouts().map(|it| it.lines);
        // As BLAS names them.
        let a = if self.orders[0] == Order::Lines { 'n' } else { 't' };
        let b = if self.orders[1] == Order::Depth { 'n' } else { 't' };
        format!("gemm_{}_{method}_{rows}x{columns}_{a}{b}", self.types)
    }

    fn block(&self) -> [u32; 3] {
        [THREADS, 1, 1]
    }

    /// One block computes while the other waits at its barrier.
    fn resident_blocks(&self) -> u32 {
        2
    }

    fn build(&self, it: OperandsInside) {
        let (types, layouts) = (self.types, self.layouts());
        let (rest, down) = block_index(Axis::X).split(it.m.div_ceil(layouts[0].lines).narrow());
        let (batch, across) = rest.split(it.n.div_ceil(layouts[1].lines).narrow());
        let corner = [down.wide() * layouts[0].lines, across.wide() * layouts[1].lines];

        // Two stages, so that one barrier a step is enough.
        let (stage_bytes, (width, pitch)) = (layouts[0].bytes() + layouts[1].bytes(), self.slab());
        let area =
            shared(Element::I8, (2 * stage_bytes).max(width * pitch * types.sum().bytes() as u32));

        let depth = it.depth(types);
        let starts = it.factors(types, batch, depth);
        let views = [(it.a, it.m), (it.b.transposed(), it.n)];
        let sources: [Box<dyn Source>; 2] = std::array::from_fn(|side| {
            let (matrix, lines) = views[side];
            let start = starts[side].at(matrix.offset(corner[side], 0));
            let (layout, order) = (layouts[side], self.orders[side]);
            let lines = (lines - corner[side]).min(layout.lines).narrow();
            let factor = Factor { layout, order, matrix, start, lines, depth };
            match self.method {
                Method::Fused(_) => factor.by_elements(),
                Method::Units(_) => factor.by_runs(),
            }
        });
        let sums: Box<dyn Sums> = match self.method {
            Method::Fused(side) => Box::new(fused::Square::new(types.sum(), side)),
            Method::Units(factors) => Box::new(units::Fragments::new(factors)),
        };

        let step = layouts[0].depth;
        sources.iter().for_each(|source| source.fetch(Int::new(0)));
        // Not up to `depth`: barriers that depend on a loaded value cost more.
        for_range(0, it.k, step, |done| {
            let stage = area.at((done.narrow().split(step).0 & 1) * stage_bytes);
            let panels = [layouts[0].at(stage), layouts[1].at(stage.at(layouts[0].bytes()))];
            sources.iter().zip(panels).for_each(|(source, panel)| source.fill(panel, done));
            barrier();
            sources.iter().for_each(|source| source.fetch(done + step));
            sums.add(panels, (it.k - done).min(step).narrow());
        });
        self.store(&sums.columns(), area.cast(types.sum()), &it.output(types, batch), corner);
    }
}
