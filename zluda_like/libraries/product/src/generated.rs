//! Picks the kernels for a product on a GPU.

use anywarp_base::{Device, Element, Recipe, Result, Scalar, Stream};
use anywarp_native::Product;

use crate::Singles;
use crate::direct::Direct;
use crate::operands::{Order, Types};
use crate::split::{self, AddSlices};
use crate::tiled::{Method, Tiled};

/// With no more rows, columns or terms than this, a tile would be mostly empty.
const THIN: u64 = 8;
/// Likewise for the elements of D.
const TINY: u64 = 256;

pub fn kernels() -> Vec<Recipe> {
    let sums = Types::all().map(AddSlices).map(Recipe::new);
    let tiled = Tiled::all().into_iter().map(Recipe::new);
    Direct::all().map(Recipe::new).chain(tiled).chain(sums).collect()
}

pub fn launch(stream: &Stream, product: &Product, singles: Singles) -> Result {
    let Product { m, n, d, .. } = *product;
    let k = if product.alpha == Scalar::ZERO { 0 } else { product.k };
    let is_thin = m.min(n) <= THIN;
    // Neighbouring threads take neighbouring rows.
    let is_better_turned = if is_thin { m < n } else { Order::of(d) == Order::Depth };
    let product = &Product { k, ..if is_better_turned { product.transposed() } else { *product } };
    let method = match is_thin || k <= THIN || m.saturating_mul(n) <= TINY {
        true => None,
        false => Some(method_for(product, singles, stream.device()?)),
    };
    let room = match method {
        Some(method) => Tiled::new(product, method).room(product),
        None => Direct::of(product).room(product),
    };
    let run = |product: &Product| match method {
        Some(method) => Tiled::new(product, method).launch(stream, product),
        None => Direct::of(product).launch(stream, product),
    };
    match split::slice_length(product, room) {
        Some(length) => split::launch(stream, product, length, run),
        None => run(product),
    }
}

fn method_for(product: &Product, singles: Singles, device: &Device) -> Method {
    let is_exact = product.factors == Element::F32 && singles == Singles::Exact;
    let units = Method::units_for(product.factors).filter(|_| device.has_matrix_unit && !is_exact);
    let fills_the_device = |&method: &Method| {
        let blocks = Tiled::new(product, method).blocks(product);
        let small_blocks = Tiled::new(product, Method::SMALL).blocks(product);
        blocks >= device.multiprocessors.into() && small_blocks / blocks >= 3
    };
    units.or(Method::large_for(product.sum).filter(fills_the_device)).unwrap_or(Method::SMALL)
}
