use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Duration;

use anywarp_cpu_abi::AREA_ALIGN;
use anywarp_device::{Command, Device, Launch, MemoryKind};

use crate::support::*;

#[test]
fn every_block_runs_once() {
    for grid @ [width, height, depth] in [[1, 1, 1], [1000, 1, 1], [7, 11, 13], [1, 1, 65]] {
        let runs = leak(Vec::from_iter((0..width * height * depth).map(|_| AtomicU32::new(0))));
        let launch = launch(1, move |block| {
            let [x, y, z] = block.position;
            runs[(x + width * (y + height * z)) as usize].fetch_add(1, SeqCst);
            0
        });
        start(Launch { grid, ..launch }).synchronize().unwrap();
        assert!(runs.iter().all(|runs| runs.load(SeqCst) == 1), "{grid:?}");
    }
}

#[test]
fn a_block_has_its_areas_to_itself() {
    let launch = launch(500, |block| {
        let bytes = 2 * AREA_BYTES_PER_WARP as usize;
        // SAFETY: a block of two warps is promised this much.
        let mut areas = block.areas.map(|at| unsafe { std::slice::from_raw_parts_mut(at, bytes) });
        let marks = [0, 1, 2].map(|area| block.position[0] as u8 ^ area);
        areas.iter_mut().zip(marks).for_each(|(area, mark)| area.fill(mark));
        let kept = areas.iter().zip(marks).all(|(area, mark)| area.iter().all(|&b| b == mark));
        u32::from(!kept || block.areas.iter().any(|at| !at.addr().is_multiple_of(AREA_ALIGN)))
    });
    start(Launch { dynamic_shared_bytes: 10_000, ..launch }).synchronize().unwrap();
}

#[test]
fn an_event_orders_two_queues() {
    let (first, second, value) = (queue(), queue(), counter());
    let before = first.signal(true).unwrap();
    let release = hold(&*first);
    submit(&*first, Command::Launch(launch(1, move |_| value.swap(1, SeqCst))));
    let event = first.signal(true).unwrap();
    submit(&*second, Command::Wait(event.clone()));
    submit(&*second, Command::Launch(launch(1, move |_| value.swap(2, SeqCst) ^ 1)));
    std::thread::sleep(Duration::from_millis(5));
    assert!(!event.is_complete().unwrap() && !second.is_idle().unwrap());
    drop((release, first));
    second.synchronize().unwrap();
    assert_eq!(value.load(SeqCst), 2);
    assert!(event.timestamp().unwrap() - before.timestamp().unwrap() >= 5_000_000);
}

#[test]
fn a_caller_far_ahead_is_held_back_only_while_the_queue_moves() {
    let (queue, done) = (queue(), counter());
    let release = hold(&*queue);
    let step = move || Command::Host(Box::new(move || _ = done.fetch_add(1, SeqCst)));
    (0..300_000).for_each(|_| submit(&*queue, step()));
    drop(release);
    let mut submitted = 300_000;
    while submitted - done.load(SeqCst) > 4096 {
        assert!(submitted < 500_000, "the caller stays far ahead");
        submit(&*queue, step());
        submitted += 1;
    }
    queue.synchronize().unwrap();
    assert_eq!(done.load(SeqCst), submitted);
}

#[test]
fn copies_and_fills_touch_exactly_their_bytes() {
    let queue = queue();
    for bytes in [0, 6, 4094, (1 << 20) + 2] {
        let original = Vec::from_iter((0..2 * bytes + 8).map(|at| (at % 251) as u8));
        let (mut memory, mut expected) = (original.clone(), original);
        let base = memory.as_mut_ptr() as u64;
        let mut check = |command, change: &dyn Fn(&mut [u8])| {
            submit(&*queue, command);
            queue.synchronize().unwrap();
            change(&mut expected);
            assert!(memory == expected, "{bytes} bytes");
        };
        for (to, from) in [(bytes + 4, 1), (3, 0), (0, 3)] {
            let (at, length) = (|offset| base + offset as u64, bytes as u64);
            let copy = Command::Copy { to: at(to), from: at(from), bytes: length };
            check(copy, &|all| all.copy_within(from..from + bytes, to));
        }
        for width in [1, 2, 4] {
            let count = bytes / width;
            let (to, pattern) = (base + 4, 0x0403_0201);
            let fill = Command::Fill { to, pattern, width: width as u8, count: count as u64 };
            let element = &[1, 2, 3, 4][..width];
            check(fill, &|all| all[4..4 + count * width].copy_from_slice(&element.repeat(count)));
        }
    }
}

#[test]
fn memory_that_is_freed_too_early_lasts_until_its_copy_is_done() {
    const BYTES: u64 = 4 << 20;
    let (device, queue) = (device(), queue());
    let from = device.allocate(BYTES, MemoryKind::Device).unwrap();
    let mut result = vec![0u8; BYTES as usize];
    let gate = hold(&*queue);
    submit(&*queue, Command::Fill { to: from, pattern: 7, width: 1, count: BYTES });
    submit(&*queue, Command::Copy { to: result.as_mut_ptr() as u64, from, bytes: BYTES });
    // SAFETY: this device keeps the memory for the queued commands.
    unsafe { device.free(from) }.unwrap();
    drop(gate);
    queue.synchronize().unwrap();
    assert!(result == vec![7; BYTES as usize]);
}

#[test]
fn a_bad_setting_is_named() {
    if is_alone(&[("ANYWARP_THREADS", "many")]) {
        let error = anywarp_cpu::CpuDevice::new("/".as_ref()).err().unwrap().to_string();
        assert_eq!(error, "ANYWARP_THREADS is \"many\"; set it to a number from 1 to 1024");
    }
}

#[test]
fn perf_is_told_the_names_of_kernels_on_request() {
    if is_alone(&[("ANYWARP_PERF_MAP", "1")]) {
        load(vec![0xc3; 0x20]);
        let path = format!("/tmp/perf-{}.map", std::process::id());
        let map = std::fs::read_to_string(&path).unwrap();
        std::fs::remove_file(path).unwrap();
        assert!(map.ends_with("000 20 stand_in\n"), "{map}");
    }
}
