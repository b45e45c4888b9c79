//! How blocks are shared among threads.

use std::collections::{BTreeSet, HashMap};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use anywarp_device::{Command, Launch, Queue};

use crate::support::*;

#[test]
fn launches_run_in_order_with_many_threads() {
    if !is_alone(&[("ANYWARP_THREADS", "64")]) {
        return;
    }
    let (queue, done) = (queue(), counter());
    for round in 0..200 {
        let body = move |_: &Block| u32::from(done.fetch_add(1, SeqCst) / 100 != round);
        submit(&*queue, Command::Launch(launch(100, body)));
    }
    queue.synchronize().unwrap();
    assert_eq!(done.load(SeqCst), 20_000);
    assert!(queue.is_idle().unwrap());
}

#[test]
fn no_more_threads_compute_than_were_asked_for() {
    if !is_alone(&[("ANYWARP_THREADS", "3")]) {
        return;
    }
    let (now, most) = (counter(), counter());
    let body = move |_: &Block| {
        most.fetch_max(now.fetch_add(1, SeqCst) + 1, SeqCst);
        eventually(|| most.load(SeqCst) >= 3);
        std::thread::sleep(Duration::from_millis(1));
        now.fetch_sub(1, SeqCst);
        0
    };
    for queue in [(); 5].map(|()| start(launch(20, body))) {
        queue.synchronize().unwrap();
    }
    assert_eq!(most.load(SeqCst), 3);
    assert_eq!(threads_named("anywarp-worker").len(), 3);
}

#[test]
fn sixty_four_threads_compute_at_once() {
    if !is_alone(&[("ANYWARP_THREADS", "64")]) {
        return;
    }
    let arrived = counter();
    let meeting = launch(64, move |_| {
        arrived.fetch_add(1, SeqCst);
        u32::from(!eventually(|| arrived.load(SeqCst) == 64))
    });
    start(meeting).synchronize().unwrap();
}

#[test]
fn idle_workers_sleep_and_never_wake_by_themselves() {
    if !is_alone(&[("ANYWARP_THREADS", "4")]) {
        return;
    }
    start(launch(1000, |_| 0)).synchronize().unwrap();
    let switches_if_asleep = || -> Option<Vec<String>> {
        let switches = |status: &String| {
            let is_asleep = field(status, "State").starts_with('S');
            is_asleep.then(|| field(status, "voluntary_ctxt_switches").to_owned())
        };
        threads_named("anywarp-worker").iter().map(switches).collect()
    };
    assert!(eventually(|| {
        let before = switches_if_asleep();
        std::thread::sleep(Duration::from_millis(1500));
        before.is_some() && before == switches_if_asleep()
    }));
}

/// The blocks that each of four threads ran, in its order. No thread can take them all.
fn blocks_by_thread(blocks: u32) -> Vec<Vec<u32>> {
    let lists = leak(Mutex::new(HashMap::<_, Vec<u32>>::new()));
    let record = move |block: &Block| {
        let thread = std::thread::current().id();
        lists.lock().unwrap().entry(thread).or_default().push(block.position[0]);
        u32::from(!eventually(|| lists.lock().unwrap().len() == 4))
    };
    start(launch(blocks, record)).synchronize().unwrap();
    lists.lock().unwrap().values().cloned().collect()
}

#[test]
fn blocks_go_out_in_index_order_and_in_contiguous_chunks() {
    if !is_alone(&[("ANYWARP_THREADS", "4")]) {
        return;
    }
    let firsts = |lists: &[Vec<u32>]| BTreeSet::from_iter(lists.iter().map(|list| list[0]));
    let lists = blocks_by_thread(6400);
    assert_eq!(firsts(&lists), [0, 100, 200, 300].into());
    for list in lists {
        assert!(list.is_sorted() && list[99] == list[0] + 99, "{list:?}");
    }
}

/// Checks that a launch gets its turn on the one thread. The busy work lasts until it has.
fn runs_beside(keep_busy: impl FnOnce(&dyn Queue, &'static AtomicU32)) {
    let (busy, state) = (queue(), counter());
    keep_busy(&*busy, state);
    assert!(eventually(|| state.load(SeqCst) == 1));
    let other = start(launch(1, move |_| state.swap(2, SeqCst) ^ 1));
    assert!(eventually(|| other.is_idle().unwrap()));
    assert!(busy.synchronize().is_err(), "the busy work ran out first");
}

#[test]
fn a_busy_queue_starves_no_other() {
    if !is_alone(&[("ANYWARP_THREADS", "1")]) {
        return;
    }
    // Its trap ends the busy work.
    fn is_overtaken(state: &AtomicU32) -> bool {
        std::thread::sleep(Duration::from_micros(100));
        state.fetch_max(1, SeqCst) == 2
    }
    let blocks = |count, state| launch(count, move |_| is_overtaken(state).into());
    runs_beside(|busy, state| submit(busy, Command::Launch(blocks(1 << 30, state))));
    runs_beside(|busy, state| {
        let (gate, kernel) = (hold(busy), blocks(1, state));
        for _ in 0..20_000 {
            let parameters = kernel.parameters.clone();
            submit(
                busy,
                Command::Launch(Launch { parameters, ..launch_of(kernel.kernel.clone(), 1) }),
            );
        }
        drop(gate);
    });
    runs_beside(|busy, state| {
        let never_pauses = move |_: &Block| eventually(|| is_overtaken(state)).into();
        submit(busy, Command::Launch(launch(1, never_pauses)));
    });
}
