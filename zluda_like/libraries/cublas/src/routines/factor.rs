//! Batches of factorisations, which are host code. Each matrix is a tile.

use anywarp_base::{Element, Error, Extent, Result, Routine, valid};
use anywarp_factor::{self as factor, ComplexField, Conj, MatMut, MatRef, c32, c64};

use super::{launchable, supported};
use crate::call::Call;
use crate::parameters::{Address, Pointer, Trans};
use crate::view::{Operand, dense, listed};

const LARGEST_MATINV: i64 = 32;

#[derive(Clone, Copy)]
enum Job {
    Lu,
    Solve(Trans),
    InvertFactored,
    Invert,
    Qr,
    LeastSquares,
}

/// The extents are A, the job's other matrix, the pivots, and `info`.
fn queue(call: &Call, job: Job, extents: [Extent; 4], batches: i64) -> Result {
    let [a, other, ..] = extents;
    let work = a.rows.saturating_mul(a.columns).saturating_mul(a.columns + other.columns);
    let (tiles, each) = (batches as u64, (work / 8).saturating_add(200 * a.columns));
    let routine = Routine { name: "factor", tiles, nanoseconds: tiles.saturating_mul(each) };
    call.stream.on_host(routine, extents.map(|it| it.batched(tiles)), move |tiles, extents| {
        let run = match extents[0].element {
            Element::F32 => run::<f32>,
            Element::F64 => run::<f64>,
            Element::C32 => run::<c32>,
            _ => run::<c64>,
        };
        // SAFETY: the routine was handed these extents, with a matrix of that type for each tile.
        tiles.for_each(|batch| unsafe { run(job, extents, batch) });
    })
}

/// # Safety
/// The host reaches this batch of each extent, and no other thread writes it.
unsafe fn run<T: ComplexField>(job: Job, [a, other, pivots, info]: &[Extent; 4], batch: u64) {
    // SAFETY: the caller's promise. What the job only reads is never borrowed mutably.
    unsafe {
        let read = |it: &Extent| -> MatRef<T> {
            let (rows, columns) = (it.rows as usize, it.columns as usize);
            MatRef::from_raw_parts(first(it, batch), rows, columns, 1, it.matrix.column_stride as _)
        };
        let write = |it: &Extent| -> MatMut<T> { read(it).const_cast() };
        let given = || &*column::<i32>(pivots, batch);
        let outcome = match job {
            Job::Lu => factor::lu(write(a), &mut *column(pivots, batch)),
            Job::InvertFactored => factor::invert_factored(read(a), given(), write(other)),
            Job::Invert => factor::invert(read(a), write(other)),
            Job::LeastSquares => factor::least_squares(write(a), write(other)),
            Job::Qr => return factor::qr(write(a), &mut *column(other, batch)),
            Job::Solve(Trans::Plain) => return factor::solve(read(a), given(), write(other)),
            Job::Solve(trans) => {
                let conj = if trans == Trans::Adjoint { Conj::Yes } else { Conj::No };
                return factor::solve_transposed(read(a), conj, given(), write(other));
            }
        };
        (*column(info, batch)).fill(outcome);
    }
}

/// # Safety
/// As for [`Extent::start`], unless it is empty.
unsafe fn first<T>(extent: &Extent, batch: u64) -> *mut T {
    // SAFETY: the caller's promise.
    if extent.is_empty() { std::ptr::dangling_mut() } else { unsafe { extent.start(batch) } }
}

/// # Safety
/// As for [`first`].
unsafe fn column<T>(extent: &Extent, batch: u64) -> *mut [T] {
    // SAFETY: the caller's promise.
    std::ptr::slice_from_raw_parts_mut(unsafe { first(extent, batch) }, extent.rows as usize)
}

/// So many for each matrix, or none at a null address.
fn integers(address: Address, count: i64) -> Extent {
    dense(address, Element::I32, if address == 0 { 0 } else { count as u64 }, 1)
}

/// A job on square matrices, with an `info` for each on the device.
pub struct Squares {
    pub element: Element,
    pub n: i64,
    pub a: Operand,
    pub info: Address,
    pub batches: i64,
}

impl Squares {
    pub fn getrf(&self, call: &Call, pivots: Address) -> Result {
        self.run(call, Job::Lu, None, integers(pivots, self.n).written())
    }

    pub fn getri(&self, call: &Call, pivots: Address, inverse: Operand) -> Result {
        self.run(call, Job::InvertFactored, Some(inverse), integers(pivots, self.n))
    }

    pub fn matinv(&self, call: &Call, inverse: Operand) -> Result {
        valid(self.n <= LARGEST_MATINV)?;
        self.run(call, Job::Invert, Some(inverse), Extent::NONE)
    }

    fn run(&self, call: &Call, job: Job, inverse: Option<Operand>, pivots: Extent) -> Result {
        let Squares { element, n, a, info, batches } = *self;
        valid(batches >= 0)?;
        if n == 0 {
            return Ok(());
        }
        let a = a.matrix(element, [n, n])?;
        let [a, other] = match inverse {
            Some(inverse) => [a, inverse.matrix(element, [n, n])?.written()],
            None => [a.written(), Extent::NONE],
        };
        valid(info != 0 || batches == 0)?;
        queue(call, job, [a, other, pivots, integers(info, 1).written()], batches)
    }
}

/// Tells the host which argument is the first bad one, as LAPACK does.
fn report(info: Pointer, checks: &[(i32, bool)]) -> Result {
    let bad = checks.iter().find(|(_, is_good)| !is_good).map(|(place, _)| -place);
    info.write(bad.unwrap_or(0))?;
    bad.map_or(Ok(()), |_| Err(Error::InvalidValue))
}

pub fn getrs(
    call: &Call,
    (element, trans): (Element, i32),
    [n, columns, batches]: [i64; 3],
    ([a, b], pivots): ([Operand; 2], Address),
    info: Pointer,
) -> Result {
    let (trans, least, batches) = (Trans::of(trans.into()), n.max(1), launchable(batches)?);
    let sizes = [(2, n >= 0), (3, columns >= 0), (5, a.step >= least), (8, b.step >= least)];
    report(info, &[&[(1, trans.is_ok())], &sizes[..]].concat())?;
    let (a, b) = (a.matrix(element, [n, n])?, b.matrix(element, [n, columns])?.written());
    let batches = if b.is_empty() { 0 } else { batches };
    queue(call, Job::Solve(trans?), [a, b, integers(pivots, n), Extent::NONE], batches)
}

pub fn geqrf(
    call: &Call,
    element: Element,
    [m, n, batches]: [i64; 3],
    (a, taus): (Operand, Address),
    info: Pointer,
) -> Result {
    report(info, &[(1, m >= 0), (2, n >= 0), (4, a.step >= m.max(1)), (7, batches >= 0)])?;
    let (a, taus) =
        (a.matrix(element, [m, n])?.written(), listed(taus, 1).vector(element, m.min(n)));
    let batches = if a.is_empty() { 0 } else { batches };
    queue(call, Job::Qr, [a, taus.written(), Extent::NONE, Extent::NONE], batches)
}

pub fn gels(
    call: &Call,
    (element, trans): (Element, i32),
    [m, n, columns, batches]: [i64; 4],
    ([a, c], outcomes): ([Operand; 2], Address),
    info: Pointer,
) -> Result {
    let least = m.max(1);
    let sizes = [(1, m >= 0), (2, columns >= 0), (3, n >= 0)];
    report(
        info,
        &[sizes, [(5, a.step >= least), (7, c.step >= least), (8, batches >= 0)]].concat(),
    )?;
    if m == 0 || n == 0 {
        return Ok(());
    }
    supported(trans == 0 && m >= n)?;
    let (a, c) = (a.matrix(element, [m, n])?.written(), c.matrix(element, [m, columns])?.written());
    queue(call, Job::LeastSquares, [a, c, Extent::NONE, integers(outcomes, 1).written()], batches)
}
