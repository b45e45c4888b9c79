//! Spatial transformers: affine grids, and bilinear sampling at a grid's points. The centres of the
//! corner pixels are at -1 and 1, and all outside is zero.

use anywarp_base::{Element, Inside, Recipe, Result, Scalar, Stream, arguments};
use anywarp_builder::{Bool, Int, Number, Pointer, Var, for_range, when};
use anywarp_tensor::{
    Blend, Dot, Elementwise, Join, Places, Reduction, Temporary, Tensor, blend, fill,
};

/// The axes of an image. A grid has its two coordinates in place of the channels.
const CHANNEL: usize = 1;
const ROW: usize = 2;
const COLUMN: usize = 3;

/// The grid for outputs of this shape. Its points lie together, x before y.
pub fn grid(address: u64, element: Element, [images, _, rows, columns]: [u64; 4]) -> Tensor {
    Tensor::dense(address, element, &[images, rows, columns, 2])
        .swapped(ROW, COLUMN)
        .swapped(CHANNEL, ROW)
}

/// The factors of one term in each image's matrix, which is 2 by 3.
fn terms(theta: u64, grid: &Tensor, term: u64) -> Tensor {
    Tensor::dense(theta, grid.element, &[grid.size(0), 2, 3]).pick(2, term)
}

/// The three terms: x, y and 1.
fn basis<'s>(stream: &'s Stream, grid: &Tensor) -> Result<[Temporary<'s>; 2]> {
    let spread = |axis: usize| {
        let (size, index) = (grid.size(axis), Tensor::index(axis, grid.size(axis)));
        let coordinates = Temporary::like(stream, grid.element.sum(), &index)?;
        let step = Scalar::Value(2.0 / (size - 1).max(1) as f64, 0.0);
        Spread.run(stream, step, [*coordinates, index]).map(|()| coordinates)
    };
    Ok([spread(COLUMN)?, spread(ROW)?])
}

pub fn generate(stream: &Stream, theta: u64, grid: Tensor) -> Result {
    let ([x, y], [a, b, c]) =
        (basis(stream, &grid)?, [0, 1, 2].map(|term| terms(theta, &grid, term)));
    Affine.run(stream, [], [grid, *x, *y, a, b, c])
}

pub fn differentiate_grid(stream: &Stream, dtheta: u64, dgrid: Tensor) -> Result {
    for (term, coordinates) in (0..).zip(basis(stream, &dgrid)?) {
        Dot.reduce(stream, [dgrid, *coordinates], terms(dtheta, &dgrid, term))?;
    }
    Join::Add.reduce(stream, [dgrid], terms(dtheta, &dgrid, 2))
}

pub fn sample(stream: &Stream, y: Tensor, x: Tensor, grid: Tensor, scalars: [Scalar; 2]) -> Result {
    Sample.run(stream, (Plane::of(&x), scalars), [y, planes(x), grid.part(CHANNEL, 0..1)])
}

/// Each gradient comes with its `alpha` and `beta`.
pub fn differentiate(
    stream: &Stream,
    [x, grid, dy]: [Tensor; 3],
    (dx, data_scalars): (Tensor, [Scalar; 2]),
    (dgrid, grid_scalars): (Tensor, [Scalar; 2]),
) -> Result {
    let first = |tensor: Tensor| tensor.part(CHANNEL, 0..1);
    let channels = (x.size(CHANNEL), [x, dy].map(|it| it.stride(CHANNEL)));
    let tensors = [dgrid, planes(x), grid, dy].map(first);
    GridGradient.run(stream, (Plane::of(&x), channels, grid_scalars), tensors)?;
    let sums = Temporary::like(stream, dx.element.sum(), &dx)?;
    fill(stream, *sums, 0.0)?;
    Scatter.run(stream, Plane::of(&sums), [dy, planes(*sums), first(grid)])?;
    blend(stream, dx, *sums, data_scalars)
}

/// The first pixel of each channel of each image.
fn planes(image: Tensor) -> Tensor {
    image.part(ROW, 0..1).part(COLUMN, 0..1)
}

arguments! {
    /// Across, then down.
    struct Plane as PlaneInside {
        sizes: [u32; 2],
        strides: [i64; 2],
    }
}

impl Plane {
    fn of(image: &Tensor) -> Plane {
        let axes = [COLUMN, ROW];
        Plane {
            sizes: axes.map(|it| image.size(it) as u32),
            strides: axes.map(|it| image.stride(it)),
        }
    }
}

/// One of the four pixels around a point.
struct Corner {
    offset: Int,
    exists: Bool,
    weight: Number,
    /// Of the weight, by each of the point's coordinates.
    slopes: [Number; 2],
}

impl PlaneInside {
    fn corners(self, point: Pointer) -> [Corner; 4] {
        let [across, down] = [0, 1].map(|axis: usize| {
            let half = (self.sizes[axis] - 1).to_number(point.element().sum()) * 0.5;
            let place = (point.at(axis).load() + 1.0) * half;
            let (index, fraction) = (place.floor().max(-2.0).to_int(), place - place.floor());
            [(index, 1.0 - fraction, -half), (index + 1, fraction, half)].map(
                |(index, weight, slope)| {
                    (self.strides[axis] * index, index.is_within(self.sizes[axis]), weight, slope)
                },
            )
        });
        [(0, 0), (1, 0), (0, 1), (1, 1)].map(|(right, below)| {
            let (x, y) = (across[right], down[below]);
            Corner {
                offset: x.0 + y.0,
                exists: x.1 & y.1,
                weight: x.2 * y.2,
                slopes: [x.3 * y.2, x.2 * y.3],
            }
        })
    }
}

impl Corner {
    /// Adds its pixel times a factor, which may be no number if the pixel does not exist.
    fn add(&self, sum: Number, plane: Pointer, factor: Number) -> Number {
        self.exists.select(plane.at(self.offset).load_if(self.exists).mul_add(factor, sum), sum)
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Spread;

impl Elementwise<2> for Spread {
    const NAME: &str = "coordinates";
    type Arguments = Scalar;

    fn build(self, step: Inside<Scalar>, places: Places<2>) {
        let step = step.get(places.elements[0]);
        places.each(|[to, index]| {
            to.store(index.address().narrow().to_number(to.element()).mul_add(step, -1.0))
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Affine;

impl Elementwise<6> for Affine {
    const NAME: &str = "affine_grid";
    type Arguments = [u32; 0];

    fn build(self, []: Inside<[u32; 0]>, places: Places<6>) {
        places.each(|[grid, x, y, a, b, c]| {
            grid.store(x.load().mul_add(a.load(), y.load().mul_add(b.load(), c.load())))
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Sample;

impl Elementwise<3> for Sample {
    const NAME: &str = "sample";
    type Arguments = (Plane, [Scalar; 2]);

    fn build(self, (plane, scalars): Inside<Self::Arguments>, places: Places<3>) {
        let (blend, zero) =
            (Blend::new(scalars, places.elements[0]), Number::zero(places.elements[0].sum()));
        places.each(|[y, x, point]| {
            blend.store(
                y,
                plane.corners(point).iter().fold(zero, |sum, it| it.add(sum, x, it.weight)),
            );
        });
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct GridGradient;

impl Elementwise<4> for GridGradient {
    const NAME: &str = "sample_grid_gradient";
    /// With the number of channels, and their strides in `x` and `dy`.
    type Arguments = (Plane, (u64, [i64; 2]), [Scalar; 2]);

    fn build(
        self,
        (plane, (channels, strides), scalars): Inside<Self::Arguments>,
        places: Places<4>,
    ) {
        let (blend, zero) =
            (Blend::new(scalars, places.elements[0]), Number::zero(places.elements[0].sum()));
        places.each(|[dgrid, x, point, dy]| {
            let (corners, sums) = (plane.corners(point), [Var::new(zero), Var::new(zero)]);
            for_range(0, channels, 1, |channel| {
                let (x, dy) = (x.at(strides[0] * channel), dy.at(strides[1] * channel).load());
                for (axis, sum) in sums.into_iter().enumerate() {
                    sum.update(|sum| {
                        corners.iter().fold(sum, |sum, it| it.add(sum, x, it.slopes[axis] * dy))
                    });
                }
            });
            (0..2)
                .zip(sums)
                .for_each(|(axis, sum): (u32, _)| blend.store(dgrid.at(axis), sum.get()));
        });
    }
}

/// As in NVIDIA's library, the order of the sums is not fixed.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Scatter;

impl Elementwise<3> for Scatter {
    const NAME: &str = "sample_gradient";
    type Arguments = Plane;

    fn build(self, plane: PlaneInside, places: Places<3>) {
        places.each(|[dy, dx, point]| {
            for corner in plane.corners(point) {
                when(corner.exists, || {
                    dx.at(corner.offset).add_atomically(corner.weight * dy.load())
                });
            }
        });
    }
}

pub fn kernels(data: Element) -> Vec<Recipe> {
    let sum = data.sum();
    vec![
        Spread.recipe([sum, Element::I8]),
        Affine.recipe([data, sum, sum, data, data, data]),
        Sample.recipe([data; 3]),
        GridGradient.recipe([data; 4]),
        Scatter.recipe([data, sum, data]),
    ]
}
