//! Checks of kernels that run beside each other or the host, and of those that go wrong.

use std::sync::atomic::{AtomicU32, Ordering::Acquire};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{bail, ensure};
use cuda_driver_sys::*;

use super::checks::{Finding, Verdict};
use super::driver::{Driver, Failure, Function, call};
use super::kernels::{DELAY, GRID_BARRIER, Kernel, LARGE_PARAMETERS, PUBLISH, STRAY, TRAP};

/// The kernel writes the number of each round to 32 lines of the cache, and then to a flag.
pub fn system_fence(driver: &Driver) -> Verdict {
    let start = driver.allocate_pinned(4096)?;
    // SAFETY: it is pinned memory, which is never freed.
    let word = |offset| unsafe { AtomicU32::from_ptr((start + offset) as *mut u32) }.load(Acquire);
    call!(driver, cuMemsetD8_v2(start, 0u8, 4096usize));
    driver.start(&driver.load(&PUBLISH)?, start)?;
    let (mut seen, mut last, mut has_ended) = (0, 0, false);
    while !has_ended {
        has_ended = driver.is_idle()?;
        for line in 0..32 {
            let (flag, data) = (word(1024), word(2048 + 64 * line));
            ensure!(data >= flag, "the flag of round {flag} came with the data of round {data}");
            seen += u32::from(flag != std::mem::replace(&mut last, flag));
        }
    }
    ensure!(seen > 0, "the flag never came");
    Ok(Finding::Seen(format!("ok; rounds that the host saw: {seen}")))
}

pub fn cooperative(driver: &Driver) -> Verdict {
    if driver.attribute(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH)? == 0 {
        return Ok(Finding::Skipped("the device says that it has none"));
    }
    let function = driver.load(&GRID_BARRIER)?;
    let multiprocessors = driver.attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?;
    let blocks = driver.occupancy(&function)? * multiprocessors;
    let kernel = Kernel { blocks, ..GRID_BARRIER };
    let results = driver.allocate(kernel.bytes())?;
    driver.start(&Function { grid: [blocks, 1, 1], cooperates: true, ..function }, results)?;
    kernel.compare(&driver.read(results, kernel.bytes())?)?;
    Ok(Finding::Seen(format!("ok with {blocks} blocks")))
}

/// The first try also compiles, and a host that is held up gets more.
pub fn asynchronous_calls(driver: &Driver) -> Verdict {
    let (delay, large) = (driver.load(&DELAY)?, driver.load(&LARGE_PARAMETERS)?);
    let (device, pinned) =
        (driver.allocate(LARGE_PARAMETERS.bytes())?, driver.allocate_pinned(64)?);
    for _ in 0..6 {
        driver.start(&delay, device)?;
        call!(driver, cuMemcpyHtoDAsync_v2(device, pinned, 64usize, 0usize));
        call!(driver, cuMemcpyDtoHAsync_v2(pinned, device, 64usize, 0usize));
        let kernel_end = driver.record_event()?;
        driver.start(&large, device)?;
        let have_returned_first = !driver.has_passed(kernel_end)?;
        driver.synchronize()?;
        if have_returned_first {
            return Ok(Finding::Holds);
        }
    }
    bail!("a small copy, or a launch with large parameters, waits for the kernel before it")
}

pub fn timed_events(driver: &Driver) -> Verdict {
    let reach = || driver.record_event().and_then(|it| driver.synchronize().map(|()| it));
    let (outer, first) = (Instant::now(), reach()?);
    let inner = Instant::now();
    thread::sleep(Duration::from_millis(100));
    let (least, second) = (inner.elapsed().as_secs_f32(), reach()?);
    let (measured, most) = (driver.seconds_between(first, second)?, outer.elapsed().as_secs_f32());
    ensure!(
        (0.95 * least..1.05 * most).contains(&measured),
        "the device measured {measured} s, and the host {least} to {most} s"
    );
    Ok(Finding::Holds)
}

pub fn trap(driver: &Driver) -> Verdict {
    match driver.run(&TRAP, driver.allocate(TRAP.bytes())?) {
        Err(error) if error.downcast_ref().is_some_and(Failure::is_trap) => Ok(Finding::Holds),
        launched => launched.and_then(|()| bail!("the launch reported success")),
    }
}

/// It may lose the device, which a program that only polls must learn too.
pub fn stray_access(driver: &Driver) -> Verdict {
    driver.start(&driver.load(&STRAY)?, driver.allocate(STRAY.bytes())?)?;
    let end = anywarp_device::poll(|| driver.is_idle());
    let Err(error) = end else { return Ok(Finding::Seen("goes unnoticed".into())) };
    ensure!(driver.synchronize().is_err(), "{error}, but the next wait reported success");
    Ok(Finding::Seen(format!("is reported: {error}")))
}
