use anywarp_device::{Device, Error, MemoryKind};

use crate::support::*;

#[test]
fn allocations_are_aligned_usable_and_apart() {
    let device = device();
    let sizes = [0, 1, 512, 513, 4096, 100_000, 1 << 20, (1 << 20) + 1, 5 << 20].repeat(3);
    let allocate = |bytes| (device.allocate(bytes, MemoryKind::Device).unwrap(), bytes);
    let mut all = Vec::from_iter(sizes.into_iter().map(allocate));
    all.sort();
    for pair in all.windows(2) {
        assert!(pair[0].0 + pair[0].1.max(1) <= pair[1].0);
    }
    for (address, bytes) in all {
        assert_eq!(address % 512, 0);
        // SAFETY: the memory is ours, and a vector's length beyond each end is readable.
        unsafe {
            (address as *mut u8).write_bytes(1, bytes as usize);
            ((address - 256) as *const u8).read_volatile();
            ((address + bytes + 256) as *const u8).read_volatile();
            device.free(address).unwrap();
        }
    }
}

#[test]
fn large_arrays_start_at_pages_and_in_different_cache_sets() {
    if is_alone(&[]) {
        let device = device();
        let start = |bytes| device.allocate(bytes, MemoryKind::Device).unwrap();
        let offsets = std::collections::BTreeSet::from_iter((0..8).map(|_| start(4 << 20) % 65536));
        assert_eq!(offsets.len(), 8);
        assert!(offsets.into_iter().chain([1 << 20; 8].map(start)).all(|at| at % 4096 == 0));
    }
}

#[test]
fn more_small_allocations_fit_than_the_system_has_mappings() {
    let device = device();
    assert!((0..100_000).all(|_| device.allocate(100, MemoryKind::Device).is_ok()));
}

#[test]
fn running_out_is_an_error_and_freeing_makes_room() {
    if !is_alone(&[]) {
        return;
    }
    let limit = libc::rlimit { rlim_cur: 2 << 30, rlim_max: 2 << 30 };
    // SAFETY: the pointer is to a local.
    assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &raw const limit) }, 0);
    let device = device();
    let allocate = |bytes| device.allocate(bytes, MemoryKind::Device);
    for bytes in [u64::MAX, 1 << 50, device.info().memory_bytes + 1] {
        assert!(matches!(allocate(bytes), Err(Error::OutOfMemory(asked)) if asked == bytes));
    }
    let all = Vec::from_iter(std::iter::from_fn(|| allocate(100 << 20).ok()));
    assert!((8..=10).contains(&all.len()), "{}", all.len());
    // SAFETY: nothing uses the memory.
    all.into_iter().for_each(|address| unsafe { device.free(address) }.unwrap());
    allocate(900 << 20).unwrap();
}

#[test]
fn freed_small_allocations_give_their_pages_back() {
    const MIB: u64 = 1 << 20;
    if !is_alone(&[]) {
        return;
    }
    let resident = || {
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        field(&status, "RssAnon").trim_end_matches(" kB").parse::<u64>().unwrap() << 10
    };
    let (device, before) = (device(), resident());
    for bytes in [MIB, 2048] {
        let allocate = |_| device.allocate(bytes, MemoryKind::Device).unwrap();
        let all = Vec::from_iter((0..100 * MIB / bytes).map(allocate));
        let survivors = || all.iter().step_by(97);
        // SAFETY: the memory is ours, and nothing uses what is freed.
        unsafe {
            all.iter().for_each(|&address| (address as *mut u8).write_bytes(1, bytes as usize));
            all.chunks(97).flat_map(|it| &it[1..]).for_each(|&it| device.free(it).unwrap());
            assert!(resident() < before + 50 * MIB);
            device.release_spare_memory();
            assert!(resident() < before + 10 * MIB);
            for &address in survivors() {
                let survivor = std::slice::from_raw_parts(address as *const u8, bytes as usize);
                assert!(survivor.iter().all(|&byte| byte == 1));
                device.free(address).unwrap();
            }
        }
    }
}
