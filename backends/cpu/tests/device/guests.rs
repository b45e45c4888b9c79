//! A host thread that waits may run blocks, and is left as it was.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::{mem, ptr, thread};

use anywarp_cpu_abi::CompiledKernel;
use anywarp_device::{Command, Device, Error, Fault, Launch, Queue};

use crate::support::*;

/// Gives the outcome of a launch in which the calling thread has run `body`. Whether it gets a block
/// depends on who comes first, so this tries until it does.
fn as_guest(body: impl Fn(&dyn Queue) + Copy + Send + Sync + 'static) -> Result<(), Error> {
    let (host, has_run, mut outcome) = (thread::current().id(), counter(), Ok(()));
    let queue = &**leak(queue());
    let block = move |_: &Block| {
        if thread::current().id() == host {
            has_run.store(1, SeqCst);
            body(queue);
        }
        0
    };
    assert!(eventually(|| {
        submit(queue, Command::Launch(launch(64, block)));
        outcome = queue.synchronize();
        has_run.load(SeqCst) == 1
    }));
    outcome
}

/// With one core there is none to spare.
fn can_have_guests() -> bool {
    thread::available_parallelism().unwrap().get() > 1 && is_alone(&[])
}

fn float_modes() -> u32 {
    let mut modes = 0u32;
    // SAFETY: it only writes to the local.
    unsafe { std::arch::asm!("stmxcsr [{}]", in(reg) &raw mut modes) };
    modes
}

/// Its signal stack, whether it blocks `SIGSEGV`, and its floating-point modes.
fn thread_state() -> (usize, i32, u32) {
    // SAFETY: both calls only fill in locals.
    unsafe {
        let (mut stack, mut mask): (libc::stack_t, _) = mem::zeroed();
        libc::sigaltstack(ptr::null(), &raw mut stack);
        libc::pthread_sigmask(libc::SIG_BLOCK, ptr::null(), &raw mut mask);
        (stack.ss_sp as usize, libc::sigismember(&raw const mask, libc::SIGSEGV), float_modes())
    }
}

#[test]
fn a_guest_survives_a_fault_and_keeps_its_own_state() {
    const FLUSH_AND_ROUND_DOWN: u32 = 0x1f80 | 0x8000 | 0x2000;
    if !can_have_guests() {
        return;
    }
    // SAFETY: this thread is alone in its process, and does no arithmetic.
    unsafe {
        let mut all = mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_BLOCK, &raw const all, ptr::null_mut());
        std::arch::asm!("ldmxcsr [{}]", in(reg) &FLUSH_AND_ROUND_DOWN);
    }
    let (before, seen) = (thread_state(), counter());
    let outcome = as_guest(move |_| {
        seen.store(float_modes(), SeqCst);
        // SAFETY: the guard ends the block here.
        unsafe { std::arch::asm!("mov byte ptr [8], 0") };
    });
    assert!(matches!(outcome, Err(Error::Fault { fault: Fault::IllegalAddress, .. })));
    assert_eq!(seen.load(SeqCst) & !0x3f, 0x1f80);
    assert_eq!(thread_state(), before);
}

#[test]
fn subnormals_are_flushed_only_for_the_kernel_that_wants_that() {
    if !is_alone(&[("ANYWARP_THREADS", "1")]) {
        return;
    }
    let seen = leak(Mutex::new(Vec::new()));
    for (flushes, faults) in [(true, false), (false, false), (true, true), (false, false)] {
        let model = launch(1, move |_| {
            seen.lock().unwrap().push(float_modes() & !0x3f);
            if faults {
                // SAFETY: the guard ends the block here.
                unsafe { std::arch::asm!("mov byte ptr [8], 0") };
            }
            0
        });
        let facts = CompiledKernel { flushes, ..compiled(trampoline()) };
        // SAFETY: this is the form that the device's `compile` gives.
        let kernel = unsafe { device().load(&postcard::to_stdvec(&facts).unwrap()) }.unwrap();
        assert_eq!(start(Launch { kernel, ..model }).synchronize().is_err(), faults);
    }
    assert_eq!(*seen.lock().unwrap(), [0x9fc0, 0x1f80, 0x9fc0, 0x1f80]);
}

/// As when a signal handler calls `exit`, and the program then waits for its device.
#[test]
fn a_wait_in_the_middle_of_a_block_fails_and_does_not_hang() {
    if !can_have_guests() {
        return;
    }
    let refusals = counter();
    as_guest(move |own| _ = refusals.fetch_add(own.synchronize().is_err().into(), SeqCst)).unwrap();
    assert!(refusals.load(SeqCst) > 0);
}

#[test]
fn a_guest_runs_no_host_function_and_nothing_behind_its_event() {
    if !can_have_guests() {
        return;
    }
    let (queue, host, trespasses) = (queue(), thread::current().id(), counter());
    let note = move || _ = trespasses.fetch_add((thread::current().id() == host).into(), SeqCst);
    let (earlier, later) = (launch(8, |_| 0), launch(8, move |_| (note(), 0).1));
    for round in 0..2000 {
        submit(&*queue, Command::Launch(launch_like(&earlier, 8)));
        if round % 2 == 0 {
            submit(&*queue, Command::Host(Box::new(note)));
        }
        let event = queue.signal(false).unwrap();
        submit(&*queue, Command::Launch(launch_like(&later, 8)));
        event.wait().unwrap();
        while !queue.is_idle().unwrap() {
            thread::yield_now();
        }
    }
    assert_eq!(trespasses.load(SeqCst), 0);
}

fn launch_like(model: &Launch, blocks: u32) -> Launch {
    Launch { parameters: model.parameters.clone(), ..launch_of(Arc::clone(&model.kernel), blocks) }
}

/// From the second launch on, blocks run in rows with no look in between.
#[test]
fn each_block_of_a_kernel_that_never_waits_runs_once() {
    if !is_alone(&[("ANYWARP_THREADS", "5")]) {
        return;
    }
    let seen = leak(Mutex::new(Vec::new()));
    let model = launch(1, move |block| (seen.lock().unwrap().push(block.position), 0).1);
    let facts = CompiledKernel { waits: false, ..compiled(trampoline()) };
    // SAFETY: this is the form that the device's `compile` gives.
    let kernel = unsafe { device().load(&postcard::to_stdvec(&facts).unwrap()) }.unwrap();
    for grid in [[3, 1, 1], [1000, 1, 1], [7, 50, 3], [1, 1, 300], [129, 9, 2]].repeat(4) {
        start(Launch { kernel: kernel.clone(), grid, ..launch_like(&model, 1) })
            .synchronize()
            .unwrap();
        let mut blocks = mem::take(&mut *seen.lock().unwrap());
        blocks.sort_by_key(|&[x, y, z]| [z, y, x]);
        let [width, height, depth] = grid;
        let all = (0..width * height * depth)
            .map(|i| [i % width, i / width % height, i / width / height]);
        assert!(blocks.into_iter().eq(all), "{grid:?}");
    }
}
