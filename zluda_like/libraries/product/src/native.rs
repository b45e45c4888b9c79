//! A product on the CPU, in the tiles of [`anywarp_native`].

use anywarp_base::{Cpu, Extent, Result, Routine, Scalar, Stream};
use anywarp_native::{Product, Tiles};

pub fn launch(stream: &Stream, product: &Product, cpu: Cpu) -> Result {
    let Product { m, n, k, batches, factors, output, a, b, c, d, alpha, beta, .. } = *product;
    let depth = if alpha == Scalar::ZERO { 0 } else { k };
    let other_batches = if beta == Scalar::ZERO || c == d { 0 } else { batches };
    let extents = [
        Extent::matrix(a, factors, m, depth).batched(batches),
        Extent::matrix(b, factors, depth, n).batched(batches),
        Extent::matrix(c, output, m, n).batched(other_batches),
        Extent::matrix(d, output, m, n).batched(batches).written(),
        Extent::scalar(alpha),
        Extent::scalar(beta),
    ];
    let name = if m == 1 || n == 1 { "gemv" } else { "gemm" };
    let routine = Routine { name, tiles: u64::MAX, nanoseconds: product.nanoseconds() };
    // SAFETY: the extents are all that it touches.
    let whole = || unsafe { product.run_here(cpu.isa) };
    if let Some(result) = stream.at_once(routine, &extents, whole) {
        return result;
    }
    let tiles = Tiles::new(product, cpu.isa, cpu.threads);
    let routine = Routine { tiles: tiles.count(), ..routine };
    // SAFETY: on the CPU the extents stay where they are, and they are all that the tiles touch.
    stream.on_host(routine, extents, move |range, _| unsafe { tiles.run(range) })
}
