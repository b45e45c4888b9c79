//! Rough speeds, by the host's clock. They show whether a card is used well, and are no benchmark.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use half::f16;

use super::checks::{Finding, Verdict};
use super::driver::{Driver, Function, call};
use super::kernels::{Kernel, TRIVIAL, table};

const LONG_ENOUGH: Duration = Duration::from_millis(20);
const LARGEST_MATRIX: usize = 2048;
/// What one warp of `product.ptx` computes, in rows and in columns.
const TILE: usize = 32;

/// The seconds that queued work takes, in a run that is long enough. The first only warms up.
fn time(driver: &Driver, work: impl Fn() -> Result<()>) -> Result<f64> {
    let run = |times: u32| -> Result<Duration> {
        let start = Instant::now();
        (0..times).try_for_each(|_| work())?;
        driver.synchronize().map(|()| start.elapsed())
    };
    run(1)?;
    let mut times = 1;
    loop {
        let elapsed = run(times)?;
        if elapsed >= LONG_ENOUGH {
            return Ok(elapsed.as_secs_f64() / f64::from(times));
        }
        times *= 2;
    }
}

pub fn copy(driver: &Driver) -> Verdict {
    const BYTES: usize = 64 << 20;
    let (host, device) = (driver.allocate_pinned(BYTES)?, driver.allocate(2 * BYTES)?);
    let speed = |to: u64, from: u64| {
        let copy = || {
            call!(driver, cuMemcpyAsync(to, from, BYTES, 0usize));
            Ok(())
        };
        time(driver, copy).map(|seconds| BYTES as f64 / seconds / 1e9)
    };
    let (inward, outward) = (speed(device, host)?, speed(host, device)?);
    let within = speed(device + BYTES as u64, device)?;
    driver.free(device)?;
    Ok(Finding::Seen(format!("{inward:.1} GB/s in, {outward:.1} out, {within:.1} within")))
}

pub fn launch(driver: &Driver) -> Verdict {
    let kernel = Kernel { blocks: 1, ..TRIVIAL };
    let (function, results) = (driver.load(&kernel)?, driver.allocate(kernel.bytes())?);
    let queued = 1e6 * time(driver, || driver.start(&function, results))?;
    let awaited =
        1e6 * time(driver, || driver.start(&function, results).and(driver.synchronize()))?;
    Ok(Finding::Seen(format!("{queued:.1} us in a row, {awaited:.1} us with a wait")))
}

/// The matrices grow until one product takes long enough.
pub fn product(driver: &Driver) -> Verdict {
    let (function, mut size) = (driver.load_ptx(include_str!("product.ptx"))?, 2 * TILE);
    loop {
        let seconds = time_product(driver, &function, size)?;
        if size == LARGEST_MATRIX || 4.0 * seconds > LONG_ENOUGH.as_secs_f64() {
            let speed = 2e-9 * (size as f64).powi(3) / seconds;
            return Ok(Finding::Seen(format!("{speed:.1} GFLOP/s on halves, {size} by {size}")));
        }
        size *= 2;
    }
}

/// Small whole numbers keep every sum exact, and one element of each row is checked.
fn time_product(driver: &Driver, function: &Function, size: usize) -> Result<f64> {
    let element = |index: usize| (table(index as u32) >> 29) as f32 - 3.0;
    let factors = Vec::from_iter((0..2 * size * size).map(|index| f16::from_f32(element(index))));
    let (bytes, tiles) = (4 * size * size, (size / TILE) as u32);
    let start = driver.allocate(2 * bytes)?;
    call!(driver, cuMemcpyHtoD_v2(start, factors.as_ptr(), bytes));
    let function = Function { grid: [tiles / 2, tiles / 2, 1], block: [32, 2, 2], ..*function };
    let seconds = time(driver, || driver.start(&function, start))?;

    let sums = driver.read(start + bytes as u64, bytes)?;
    for (row, column) in (0..size).map(|row| (row, row * 37 % size)) {
        let term = |k| element(row * size + k) * element((size + column) * size + k);
        let (got, wanted) =
            (f32::from_bits(sums[row * size + column]), (0..size).map(term).sum::<f32>());
        ensure!(got == wanted, "row {row}, column {column} of {size} is {got}, not {wanted}");
    }
    driver.free(start).map(|()| seconds)
}
