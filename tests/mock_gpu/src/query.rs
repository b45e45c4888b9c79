//! What the kernel driver tells of the card, laid out as in Linux's `xe_drm.h`.

use crate::cards::CARD;
use crate::gpu::{self, Gpu, TICKS_PER_SECOND};

const RENDER: u16 = 0;
const COPY: u16 = 1;
const COMPUTE: u16 = 4;

/// The bits that name each region of memory.
const SYSTEM_MEMORY: u64 = 1;
pub const DEVICE_MEMORY: u64 = 2;

/// Fields one after another, each of the size of its type.
macro_rules! record {
    ($($field:expr),*; $bytes:expr) => {{
        let mut record = [$(&$field.to_le_bytes()[..]),*].concat();
        record.resize($bytes, 0);
        record
    }};
}

/// `asked` is what the caller has put where the answer goes.
pub fn answer(gpu: &Gpu, query: u32, asked: &[u8]) -> Option<Vec<u8>> {
    Some(match query {
        0 => engines(),
        1 => memory_regions(gpu),
        2 => configuration(),
        3 => tiles(),
        4 => firmware_table(),
        5 => topology(),
        6 => clocks(asked),
        7 => firmware_version(),
        _ => return None,
    })
}

fn counted(records: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    let records: Vec<_> = records.collect();
    [record!(records.len(); 8), records.concat()].concat()
}

fn engines() -> Vec<u8> {
    let classes = [RENDER, COPY, COMPUTE].into_iter().filter(|&it| it != RENDER || CARD.renders);
    counted(classes.map(|class| record!(class; 32)))
}

fn page_bytes(is_on_device: bool) -> u32 {
    if is_on_device { 64 << 10 } else { 4 << 10 }
}

fn memory_regions(gpu: &Gpu) -> Vec<u8> {
    // SAFETY: it only reads a number.
    let installed = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) } as u64 * 4096;
    let system_bytes = gpu::setting("MOCK_GPU_SYSTEM_MIB").map_or(installed, |it| it << 20);
    let (total, used) = (CARD.memory_bytes, gpu.memory.device_bytes().min(CARD.memory_bytes));
    let system = record!(0u16, 0u16, page_bytes(false), system_bytes; 88);
    // The host sees all of it, as with a resizable BAR.
    let device = record!(1u16, 1u16, page_bytes(true), total, used, total, used; 88);
    counted([system].into_iter().chain(CARD.is_discrete().then_some(device)))
}

fn configuration() -> Vec<u8> {
    const HAS_LOW_LATENCY: u64 = 2;
    let product = u64::from(CARD.pci_id) | u64::from(CARD.revision) << 16;
    let flags = u64::from(CARD.is_discrete()) | HAS_LOW_LATENCY;
    let (alignment, address_bits, top_priority) = (page_bytes(CARD.is_discrete()).into(), 48, 1);
    let values: [u64; _] = [product, flags, alignment, address_bits, top_priority];
    counted(values.into_iter().map(|value| record!(value; 8)))
}

fn tiles() -> Vec<u8> {
    let (near, far) =
        if CARD.is_discrete() { (DEVICE_MEMORY, SYSTEM_MEMORY) } else { (SYSTEM_MEMORY, 0) };
    let ([major, minor, revision], rate) = (CARD.ip_version, TICKS_PER_SECOND as u32);
    counted([record!(0u64, 0u32, rate, near, far, major, minor, revision; 96)].into_iter())
}

fn firmware_table() -> Vec<u8> {
    const SLICES: u32 = 1;
    const CORES: u32 = 2;
    const UNITS_PER_CORE: u32 = 3;
    const MEMORY_CHANNELS: u32 = 10;
    const THREADS_PER_UNIT: u32 = 15;
    const COMPUTE_ENGINES: u32 = 24;
    const SHARED_KIB_PER_CORE: u32 = 65;
    let entries = [
        (SLICES, CARD.slices),
        (CORES, CARD.all_cores),
        (UNITS_PER_CORE, CARD.units_per_core),
        (MEMORY_CHANNELS, 8),
        (THREADS_PER_UNIT, 8),
        (COMPUTE_ENGINES, 1),
        (SHARED_KIB_PER_CORE, 128),
    ];
    entries.map(|(key, value)| record!(key, 1u32, value; 12)).concat()
}

/// Masks of the cores that draw, of those that compute, and of the units in each.
fn topology() -> Vec<u8> {
    let masks = [(1u16, CARD.cores), (2, CARD.cores), (4, CARD.units_per_core)];
    masks.map(|(kind, bits)| record!(0u16, kind, 8u32, (1u64 << bits) - 1; 16)).concat()
}

fn clocks(asked: &[u8]) -> Vec<u8> {
    let bits: u32 = if CARD.has_wide_timestamps() { 64 } else { 36 };
    let (ticks, engine_and_clock) = (gpu::ticks() << (64 - bits) >> (64 - bits), asked.get(..12));
    [engine_and_clock.unwrap_or(&[0; 12]), &record!(bits, ticks, gpu::host_nanoseconds(); 28)]
        .concat()
}

fn firmware_version() -> Vec<u8> {
    let (major, minor) = (1u32, 22u32);
    record!(0u64, major, minor; 32)
}
