//! Memory. The device's own lies in an arena that is mapped only while a command runs, so a host
//! that touches it directly crashes. The arena is a file: as with a card's memory, another process
//! can map a part, and a forked child gets no copy.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::fs::{self, File};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::process::parent_id;
use std::ptr;
use std::sync::{Arc, LazyLock};

use level_zero_sys::*;
use parking_lot::Mutex;

use crate::device::{self, Context, MAX_ALLOCATION_BYTES, MEMORY_BYTES};
use crate::{Answer, handles, require, sharing};

const ARENA_BYTES: usize = 1 << 42;
pub const PAGE: usize = 4096;
const EMPTY: i32 = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
/// With more allocations the arena stays open, as each change of access visits all their pages.
const MOST_GUARDED: usize = 2000;

pub static ARENA_FILE: LazyLock<File> = LazyLock::new(|| memory_file(ARENA_BYTES).expect("a file"));
pub static ARENA: LazyLock<usize> =
    LazyLock::new(|| map(ARENA_BYTES, libc::PROT_NONE, libc::MAP_SHARED, ARENA_FILE.as_raw_fd()));
static STATE: Mutex<State> = Mutex::new(State {
    allocations: BTreeMap::new(),
    arena_used: 0,
    live_bytes: 0,
    running: 0,
    is_open: false,
});

struct State {
    allocations: BTreeMap<usize, Block>,
    /// Addresses are never used again.
    arena_used: usize,
    live_bytes: u64,
    running: u32,
    is_open: bool,
}

#[derive(Clone)]
pub struct Block {
    _context: Arc<Context>,
    pub bytes: usize,
    /// Where it is resident, beginning with its owner. Memory that the host reaches has none.
    devices: Vec<ze_device_handle_t>,
    /// Whether it is the program's own memory.
    is_imported: bool,
}

impl Block {
    pub fn new(context: Arc<Context>, bytes: usize, owner: Option<ze_device_handle_t>) -> Block {
        Block { _context: context, bytes, devices: owner.into_iter().collect(), is_imported: false }
    }
}

impl State {
    /// The allocation that holds all of a range.
    fn around(&mut self, address: usize, bytes: usize) -> Option<&mut Block> {
        let (start, block) = self.allocations.range_mut(..=address).next_back()?;
        (address - start + bytes <= block.bytes).then_some(block)
    }

    fn meets_any(&self, address: usize, bytes: usize) -> bool {
        let last = self.allocations.range(..address + bytes).next_back();
        last.is_some_and(|(start, block)| start + block.bytes > address)
    }

    fn protection(&self) -> i32 {
        if self.is_open { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE }
    }
}

fn map(bytes: usize, protection: i32, flags: i32, file: i32) -> usize {
    // SAFETY: a new mapping, wherever there is room.
    let start = unsafe { libc::mmap(ptr::null_mut(), bytes, protection, flags, file, 0) };
    assert_ne!(start, libc::MAP_FAILED);
    start as usize
}

fn is_on_device(address: usize) -> bool {
    (*ARENA..*ARENA + ARENA_BYTES).contains(&address)
}

pub fn with_device_memory<R>(command: impl FnOnce() -> R) -> R {
    let count = |step: i32| {
        let mut state = STATE.lock();
        state.running = state.running.strict_add_signed(step);
        let is_open = state.running > 0 || state.allocations.len() > MOST_GUARDED;
        if std::mem::replace(&mut state.is_open, is_open) == is_open {
            return;
        }
        let protection = state.protection();
        // SAFETY: the arena is ours.
        assert_eq!(unsafe { libc::mprotect(*ARENA as *mut c_void, ARENA_BYTES, protection) }, 0);
    };
    count(1);
    let result = command();
    count(-1);
    result
}

/// A part of the arena, with a gap after it.
pub fn take_addresses(bytes: usize, align: usize) -> Answer<usize> {
    let mut state = STATE.lock();
    let start = (*ARENA + state.arena_used).next_multiple_of(align);
    let used = (start - *ARENA + 2 * PAGE).checked_add(bytes).filter(|&used| used <= ARENA_BYTES);
    state.arena_used = used.ok_or(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY)?;
    Ok(start)
}

/// Puts a file from some offset on, or nothing, behind addresses that were taken.
pub fn replace_pages(start: usize, bytes: usize, backing: Option<(&File, usize, Block)>) {
    let mut state = STATE.lock();
    let (flags, file, offset) = match backing {
        Some((file, offset, block)) => {
            state.allocations.insert(start, block);
            (libc::MAP_SHARED, file.as_raw_fd(), offset as i64)
        }
        None => {
            state.allocations.remove(&start);
            (EMPTY, -1, 0)
        }
    };
    let (at, flags) = (start as *mut c_void, flags | libc::MAP_FIXED);
    // SAFETY: the range is in the arena, which is ours.
    assert_eq!(unsafe { libc::mmap(at, bytes, state.protection(), flags, file, offset) }, at);
}

pub fn memory_file(bytes: usize) -> Answer<File> {
    // SAFETY: the new descriptor is ours.
    let file =
        unsafe { File::from_raw_fd(libc::memfd_create(c"test GPU".as_ptr(), libc::MFD_CLOEXEC)) };
    file.set_len(bytes as u64).or(Err(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY))?;
    Ok(file)
}

/// What the card has left. The processes that share it are this one's parent and children.
pub fn usable_bytes() -> u64 {
    const KEPT_BY_THE_DRIVER: u64 = 64 << 20;
    let (own, parent) = (u64::from(std::process::id()), u64::from(parent_id()));
    let others = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(|entry| {
        let status = fs::read_to_string(entry.path().join("status")).ok()?;
        let number = |name| {
            status.split_whitespace().skip_while(|&it| it != name).nth(1)?.parse::<u64>().ok()
        };
        let is_near = number("Pid:")? == parent || number("PPid:")? == own;
        let has_arena = number("VmSize:")? << 10 >= ARENA_BYTES as u64;
        (is_near && has_arena).then_some(number("RssShmem:")? << 10)
    });
    MEMORY_BYTES.saturating_sub(KEPT_BY_THE_DRIVER + STATE.lock().live_bytes + others.sum::<u64>())
}

pub fn is_allocated(address: usize, bytes: usize) -> bool {
    STATE.lock().around(address, bytes).is_some()
}

pub fn is_imported(address: usize) -> bool {
    STATE.lock().around(address, 1).is_some_and(|block| block.is_imported)
}

pub fn on_device_at(start: usize) -> Answer<Block> {
    let block = STATE.lock().allocations.get(&start).filter(|_| is_on_device(start)).cloned();
    require(block.is_some(), "no allocation of a device's starts there")?;
    block.ok_or(ZE_RESULT_ERROR_INVALID_ARGUMENT)
}

pub fn make_resident(device: ze_device_handle_t, start: usize, bytes: usize) -> Answer {
    let mut state = STATE.lock();
    let Some(block) = state.around(start, bytes) else {
        return require(false, "what is made resident is no allocation");
    };
    let is_linked = block.devices.first().map_or(Ok(true), |&it| device::are_linked(device, it))?;
    require(is_linked, "memory is made resident on a device that cannot reach it")?;
    block.devices.push(device);
    Ok(())
}

/// Whether a number is the address of another device's memory, which this one would not find.
pub fn is_out_of_reach(device: ze_device_handle_t, number: usize) -> bool {
    is_on_device(number)
        && STATE.lock().around(number, 1).is_some_and(|it| !it.devices.contains(&device))
}

pub fn check_range(address: usize, bytes: usize) -> Answer {
    let is_ordinary = !is_on_device(address) && !STATE.lock().meets_any(address, bytes);
    let is_valid = is_ordinary || is_allocated(address, bytes);
    require(bytes > 0 && is_valid, "a range is empty, or leaves its allocation")
}

/// # Safety
/// `next` is null or a description, and `out` has room.
unsafe fn allocate(
    context: ze_context_handle_t,
    next: *const c_void,
    bytes: usize,
    owner: Option<ze_device_handle_t>,
    out: *mut *mut c_void,
) -> Answer {
    // SAFETY: by the caller. It is the one extension that we know.
    let relaxed = unsafe { next.cast::<ze_relaxed_allocation_limits_exp_desc_t>().as_ref() };
    let is_relaxed = relaxed.is_some_and(|it| {
        it.stype == ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC && it.flags != 0
    });
    if bytes as u64 > MAX_ALLOCATION_BYTES && !is_relaxed {
        return Err(ZE_RESULT_ERROR_UNSUPPORTED_SIZE);
    }
    let context = handles::get(context.0)?;
    if bytes as u64 > MEMORY_BYTES.saturating_sub(STATE.lock().live_bytes) {
        return Err(ZE_RESULT_ERROR_OUT_OF_DEVICE_MEMORY);
    }
    let start = match owner {
        Some(_) => take_addresses(bytes, PAGE)?,
        None => map(
            bytes,
            libc::PROT_READ | libc::PROT_WRITE,
            libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE,
            -1,
        ),
    };
    let mut state = STATE.lock();
    state.live_bytes += bytes as u64;
    state.allocations.insert(start, Block::new(context, bytes, owner));
    drop(state);
    // SAFETY: the memory is new, and no one may count on its being zero. `out` is by the caller.
    unsafe {
        with_device_memory(|| ptr::write_bytes(start as *mut u8, 0xa5, bytes.min(16 * PAGE)));
        *out = start as *mut c_void;
    }
    Ok(())
}

pub unsafe fn zeMemAllocDevice(
    context: ze_context_handle_t,
    description: *const ze_device_mem_alloc_desc_t,
    bytes: usize,
    _align: usize,
    device: ze_device_handle_t,
    out: *mut *mut c_void,
) -> Answer {
    // SAFETY: by the caller.
    unsafe { allocate(context, (*description).pNext, bytes, Some(device), out) }
}

pub unsafe fn zeMemAllocHost(
    context: ze_context_handle_t,
    description: *const ze_host_mem_alloc_desc_t,
    bytes: usize,
    _align: usize,
    out: *mut *mut c_void,
) -> Answer {
    // SAFETY: by the caller. Every extension starts with its tag.
    unsafe {
        let next = (*description).pNext;
        if next.is_null() || ZE_STRUCTURE_TYPE_EXTERNAL_MEMMAP_SYSMEM_EXT_DESC != *next.cast() {
            return allocate(context, next, bytes, None, out);
        }
        let system = *next.cast::<ze_external_memmap_sysmem_ext_desc_t>();
        *out = system.pSystemMemory;
        import(handles::get(context.0)?, system.pSystemMemory as usize, system.size as usize)
    }
}

fn import(context: Arc<Context>, start: usize, bytes: usize) -> Answer {
    let mut state = STATE.lock();
    require((start | bytes).is_multiple_of(PAGE), "what is imported is not whole pages")?;
    require(!state.meets_any(start, bytes), "a page is imported twice")?;
    state
        .allocations
        .insert(start, Block { is_imported: true, ..Block::new(context, bytes, None) });
    Ok(())
}

pub unsafe fn zeMemAllocShared(
    context: ze_context_handle_t,
    description: *const ze_device_mem_alloc_desc_t,
    _: *const ze_host_mem_alloc_desc_t,
    bytes: usize,
    _align: usize,
    _: ze_device_handle_t,
    out: *mut *mut c_void,
) -> Answer {
    // SAFETY: by the caller.
    unsafe { allocate(context, (*description).pNext, bytes, None, out) }
}

pub unsafe fn zeMemFree(_: ze_context_handle_t, pointer: *mut c_void) -> Answer {
    require(!sharing::is_shared(pointer as usize), "memory is freed while its IPC handle is out")?;
    let mut state = STATE.lock();
    let Some(Block { bytes, is_imported, .. }) = state.allocations.remove(&(pointer as usize))
    else {
        return require(false, "what is freed is no allocation");
    };
    if is_imported {
        return Ok(());
    }
    state.live_bytes -= bytes as u64;
    // SAFETY: the range is ours, and by the caller it is no longer used.
    unsafe {
        match is_on_device(pointer as usize) {
            true => libc::madvise(pointer, bytes.next_multiple_of(PAGE), libc::MADV_REMOVE),
            false => libc::munmap(pointer, bytes),
        }
    };
    Ok(())
}
