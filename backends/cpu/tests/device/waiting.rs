//! Kernels that wait make progress, even with one thread.

use std::sync::atomic::Ordering::SeqCst;

use anywarp_device::{Command, Device, Error, Fault, Launch};
use ptx_frontend::ir::Trap;

use crate::support::*;

const ONE_THREAD: &[(&str, &str)] = &[("ANYWARP_THREADS", "1")];

#[test]
fn a_block_can_wait_for_the_one_before_it() {
    let done = counter();
    let body = move |block: &Block| {
        let code = poll(block, done, block.position[0]);
        done.fetch_add(1, SeqCst);
        code
    };
    start(launch(300, body)).synchronize().unwrap();
    assert_eq!(done.load(SeqCst), 300);
}

#[test]
fn a_kernel_can_wait_for_another_queue() {
    if !is_alone(ONE_THREAD) {
        return;
    }
    let (started, flag) = (counter(), counter());
    let waiter = start(launch(1, move |block| started.swap(1, SeqCst) | poll(block, flag, 1)));
    assert!(eventually(|| started.load(SeqCst) == 1));
    start(launch(1, move |_| flag.swap(1, SeqCst))).synchronize().unwrap();
    waiter.synchronize().unwrap();
}

#[test]
fn a_host_function_can_wait_for_another_queue() {
    if !is_alone(ONE_THREAD) {
        return;
    }
    let (waiter, flag) = (queue(), counter());
    let wait = move || assert!(eventually(|| flag.load(SeqCst) == 1));
    submit(&*waiter, Command::Host(Box::new(wait)));
    start(launch(1, move |_| flag.swap(1, SeqCst))).synchronize().unwrap();
    waiter.synchronize().unwrap();
}

/// Blocks meet in groups of this size, several times over.
fn meet_in_groups(blocks: u32, size: u32) {
    let groups = leak(Vec::from_iter((0..blocks / size).map(|_| counter())));
    let barriers = launch(blocks, move |block| {
        let (arrived, mark) = (groups[(block.position[0] / size) as usize], block.position[0]);
        // SAFETY: the area is this block's own, and aligned.
        let kept = unsafe { &mut *block.areas[0].cast::<u32>() };
        *kept = mark;
        let meet = |round| {
            arrived.fetch_add(1, SeqCst);
            poll(block, arrived, round * size)
        };
        (1..=3).map(meet).max().unwrap() | u32::from(*std::hint::black_box(kept) != mark)
    });
    start(barriers).synchronize().unwrap();
    assert!(groups.iter().all(|arrived| arrived.load(SeqCst) == 3 * size));
}

#[test]
fn blocks_that_wait_for_later_ones_need_no_threads_of_their_own() {
    if !is_alone(ONE_THREAD) {
        return;
    }
    meet_in_groups(32, 32);
    meet_in_groups(132, 132);
    meet_in_groups(2400, 6);
    assert!(threads_named("anywarp-worker").len() < 6);
}

#[test]
fn blocks_that_wait_move_between_threads() {
    if is_alone(&[("ANYWARP_THREADS", "3")]) {
        meet_in_groups(90, 90);
        meet_in_groups(300, 10);
    }
}

#[test]
fn busy_blocks_that_pause_do_not_all_become_live() {
    if !is_alone(ONE_THREAD) {
        return;
    }
    let (live, most) = (counter(), counter());
    let busy = launch(4000, move |block| {
        most.fetch_max(live.fetch_add(1, SeqCst) + 1, SeqCst);
        (0..1000).for_each(|_| (block.facts.pause)());
        live.fetch_sub(1, SeqCst);
        0
    });
    start(busy).synchronize().unwrap();
    assert!(most.load(SeqCst) < 100, "{most:?}");
}

#[test]
fn blocks_that_wait_for_a_failed_one_are_abandoned() {
    let (arrived, outlived) = (counter(), counter());
    let barrier = launch(4, move |block| {
        if arrived.fetch_add(1, SeqCst) == 3 {
            return Trap::Assertion as u32;
        }
        poll(block, arrived, 5);
        outlived.fetch_add(1, SeqCst)
    });
    let error = start(Launch { cooperative: true, ..barrier }).synchronize().unwrap_err();
    assert!(matches!(error, Error::Fault { fault: Fault::Trap(Trap::Assertion), .. }), "{error}");
    assert_eq!(outlived.load(SeqCst), 0);
}

#[test]
fn a_fault_ends_the_kernels_and_waits_of_its_group_and_no_others() {
    let (group, started, outlived) = (device().create_queue_group(), counter(), counter());
    let [waiter, follower, failing] = [(); 3].map(|()| group.create_queue().unwrap());
    let wait = move |block: &Block| {
        started.fetch_add(1, SeqCst);
        poll(block, started, 3);
        outlived.fetch_add(1, SeqCst)
    };
    submit(&*waiter, Command::Launch(launch(1, wait)));
    let stranger = start(launch(1, wait));
    submit(&*follower, Command::Wait(stranger.signal(false).unwrap()));
    let bystander = queue();
    submit(&*bystander, Command::Wait(waiter.signal(false).unwrap()));
    assert!(eventually(|| started.load(SeqCst) == 2));
    submit(&*failing, Command::Launch(launch(1, |_| Trap::Instruction as u32)));
    for queue in [waiter, follower] {
        assert!(queue.synchronize().unwrap_err().to_string().ends_with("executed a trap"));
    }
    bystander.synchronize().unwrap();
    started.store(3, SeqCst);
    stranger.synchronize().unwrap();
    assert_eq!(outlived.load(SeqCst), 1);
}
