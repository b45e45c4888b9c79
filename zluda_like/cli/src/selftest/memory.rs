//! Checks of each kind of memory.

use std::ffi::c_int;
use std::io::{self, Write};
use std::{mem, ptr, slice};

use anyhow::{Context, Result, ensure};
use cuda_driver_sys::*;

use super::checks::{Finding, Verdict, run_in};
use super::driver::{Driver, call};
use super::kernels::{
    ADD_IN_PLACE, BY_ATOMICS, BY_VOLATILE, Kernel, PRINT, RECURSION, TRIVIAL, table,
};

const MIB: usize = 1 << 20;

pub fn above_4_gib(driver: &Driver) -> Verdict {
    const OFFSET: usize = (4 << 30) + 4096;
    if driver.free_bytes()? < OFFSET + (1 << 30) {
        return Ok(Finding::Skipped("less than 5 GiB are free"));
    }
    let start = driver.allocate(OFFSET + TRIVIAL.bytes())?;
    let verdict = run_in(driver, &TRIVIAL, start + OFFSET as u64);
    driver.free(start).and(verdict)
}

/// Other programs change what is free, so it is only shown.
pub fn is_counted(driver: &Driver) -> Verdict {
    let (before, start) = (driver.free_bytes()?, driver.allocate(64 * MIB)?);
    let taken = mebibytes_taken(driver, before)?;
    driver.free(start)?;
    Ok(Finding::Seen(format!("{} MiB, of which 64 take {taken}", before / MIB)))
}

pub fn for_stacks(driver: &Driver) -> Verdict {
    let kernels =
        [64, 96, 160].map(|width| Kernel { blocks: 100, block: [width, 1, 1], ..RECURSION });
    let (results, before) = (driver.allocate(kernels[2].bytes())?, driver.free_bytes()?);
    kernels.iter().try_for_each(|kernel| run_in(driver, kernel, results).map(drop))?;
    Ok(Finding::Seen(format!("ok, and takes {} MiB", mebibytes_taken(driver, before)?)))
}

fn mebibytes_taken(driver: &Driver, free_before: usize) -> Result<usize> {
    Ok((free_before.saturating_sub(driver.free_bytes()?) + MIB / 2) / MIB)
}

pub fn volatile_when_pinned(driver: &Driver) -> Verdict {
    run_in(driver, &BY_VOLATILE, driver.allocate_pinned(BY_VOLATILE.bytes())?)
}

pub fn atomic_when_pinned(driver: &Driver) -> Verdict {
    run_in(driver, &BY_ATOMICS, driver.allocate_pinned(BY_ATOMICS.bytes())?)
}

/// The range starts and ends within a page.
pub fn registered(driver: &Driver) -> Verdict {
    if driver.attribute(CU_DEVICE_ATTRIBUTE_CAN_USE_HOST_POINTER_FOR_REGISTERED_MEM)? == 0 {
        return Ok(Finding::Skipped("the device says that kernels cannot reach it"));
    }
    let kernel = Kernel { blocks: 20, ..TRIVIAL };
    let (words, mut mapped) = (&mut vec![0u32; 1 + kernel.bytes() / 4].leak()[1..], 0u64);
    let start = words.as_mut_ptr();
    call!(driver, cuMemHostRegister_v2(start, kernel.bytes(), CU_MEMHOSTREGISTER_DEVICEMAP));
    call!(driver, cuMemHostGetDevicePointer_v2(&raw mut mapped, start, 0u32));
    driver.run(&kernel, mapped)?;
    call!(driver, cuMemHostUnregister(start));
    kernel.compare(words).map(|()| Finding::Holds)
}

/// Some drivers move memory by way of `SIGSEGV`, which a test framework would take for a crash.
pub fn managed(driver: &Driver) -> Verdict {
    extern "C" fn crash(_: c_int) {
        std::process::abort();
    }
    let results = driver.allocate_managed(PRINT.bytes())?;
    driver.start(&driver.load(&PRINT)?, results)?;
    // SAFETY: zeros are a valid action, and the handler may run at any time.
    let before = unsafe {
        let [mut ours, mut before]: [libc::sigaction; 2] = mem::zeroed();
        ours.sa_sigaction = crash as *const () as usize;
        libc::sigaction(libc::SIGSEGV, &ours, &mut before);
        before
    };
    driver.synchronize()?;
    // SAFETY: the host reaches managed memory, and the launch has finished.
    let (bytes, words) = unsafe {
        let words = slice::from_raw_parts(results as *const u32, PRINT.bytes() / 4);
        (words.align_to::<u8>().1, words)
    };
    let (_reader, mut writer) = io::pipe()?;
    writer.write_all(bytes).context("a system call cannot read it")?;
    PRINT.compare(words)?;
    // SAFETY: it was the process's action before.
    unsafe { libc::sigaction(libc::SIGSEGV, &before, ptr::null_mut()) };
    driver.free(results).map(|()| Finding::Holds)
}

/// In each round, one engine must see what another has just overwritten.
pub fn copies(driver: &Driver) -> Verdict {
    const ROW: usize = 1000;
    let kernel = Kernel { blocks: 2048, ..ADD_IN_PLACE };
    let (bytes, function) = (kernel.bytes(), driver.load(&kernel)?);
    let (device, host) = (driver.allocate(bytes)?, driver.allocate_pinned(bytes)?);
    let rows = CUDA_MEMCPY2D {
        srcMemoryType: CU_MEMORYTYPE_DEVICE,
        srcDevice: device,
        srcPitch: 4 * ROW,
        dstMemoryType: CU_MEMORYTYPE_HOST,
        dstHost: host as *mut _,
        dstPitch: 4 * ROW,
        WidthInBytes: 4 * (ROW - 1),
        Height: bytes / 4 / ROW,
        ..Default::default()
    };
    for round in 1..=3 {
        // SAFETY: it is pinned memory, which nothing else uses before the copy or after the wait.
        let words = || unsafe { slice::from_raw_parts_mut(host as *mut u32, bytes / 4) };
        (0..).zip(words()).for_each(|(index, word)| *word = index * round);
        call!(driver, cuMemcpyHtoDAsync_v2(device, host, bytes, 0usize));
        driver.start(&function, device)?;
        call!(driver, cuMemcpy2DAsync_v2(&raw const rows, 0usize));
        driver.synchronize()?;
        for (index, &got) in (0..).zip(&*words()) {
            let is_copied = index as usize % ROW < ROW - 1 && index as usize / ROW < rows.Height;
            let wanted =
                (index * round).wrapping_add(if is_copied { table(index % 256) } else { 0 });
            ensure!(got == wanted, "word {index} of round {round} is {got:#x}, not {wanted:#x}");
        }
    }
    Ok(Finding::Holds)
}
