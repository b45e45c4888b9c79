//! Immediate command lists, each with a thread. One that was not asked to keep its order runs
//! the commands between two barriers backwards.

use std::ffi::c_void;
use std::sync::{Arc, mpsc};
use std::{ptr, slice, thread};

use level_zero_sys::*;
use parking_lot::Mutex;

use crate::device::{self, COMPUTE_ORDINAL, Context};
use crate::event::{Event, Signal};
use crate::kernel::Kernel;
use crate::memory::{check_range, is_allocated, with_device_memory};
use crate::settings::{self, Model};
use crate::{Answer, handles, require};

type Work = Box<dyn FnOnce() + Send>;

struct List {
    _context: Arc<Context>,
    model: &'static Model,
    description: (u32, ze_command_queue_flags_t),
    state: Mutex<State>,
}

struct State {
    thread: mpsc::Sender<Work>,
    held_back: Vec<Work>,
    /// Set by the last command that the thread was given.
    drained: Option<Arc<Signal>>,
}

impl List {
    fn lock(&self) -> Answer<parking_lot::MutexGuard<'_, State>> {
        let state = self.state.try_lock();
        require(state.is_some(), "two threads use one list at once")?;
        state.ok_or(ZE_RESULT_ERROR_UNKNOWN)
    }
}

impl State {
    fn flush(&mut self) {
        self.held_back.drain(..).rev().for_each(|work| self.thread.send(work).expect("a thread"));
    }
}

/// The events that a command signals and waits for.
type Events = (ze_event_handle_t, u32, *mut ze_event_handle_t);

/// # Safety
/// The events to wait for are as many as is said.
unsafe fn append(
    list: ze_command_list_handle_t,
    (signal, count, waits): Events,
    is_barrier: bool,
    work: impl FnOnce() + Send + 'static,
) -> Answer {
    let list = handles::get::<List>(list.0)?;
    let mut state = list.lock()?;
    let signal_of = |event: &ze_event_handle_t| Ok(handles::get::<Event>(event.0)?.signal.clone());
    // SAFETY: by the caller.
    let waits = (0..count as usize).map(|index| unsafe { &*waits.add(index) });
    let waits: Vec<Arc<Signal>> = waits.map(signal_of).collect::<Answer<_>>()?;
    waits.iter().try_for_each(|wait| wait.expect())?;

    let mut signals = vec![Arc::new(Signal::default())];
    signals.extend((signal.0 != 0).then(|| signal_of(&signal)).transpose()?);
    signals.iter().try_for_each(|signal| signal.promise())?;
    let is_ordered = is_barrier || list.description.1 & ZE_COMMAND_QUEUE_FLAG_IN_ORDER != 0;
    if is_ordered {
        state.flush();
    }
    if state.held_back.is_empty() {
        state.drained = Some(signals[0].clone());
    }
    state.held_back.push(Box::new(move || {
        waits.iter().for_each(|wait| wait.pass());
        // Its client may have freed what the command uses.
        if !settings::is_lost() {
            work();
        }
        signals.iter().for_each(|signal| signal.set());
    }));
    if is_ordered {
        state.flush();
    }
    Ok(())
}

pub unsafe fn zeCommandListCreateImmediate(
    context: ze_context_handle_t,
    device: ze_device_handle_t,
    description: *const ze_command_queue_desc_t,
    out: *mut ze_command_list_handle_t,
) -> Answer {
    // SAFETY: by the caller.
    let ze_command_queue_desc_t { ordinal, index, flags, .. } = unsafe { *description };
    require(ordinal <= COMPUTE_ORDINAL && index == 0, "there is no such engine")?;
    let (thread, commands) = mpsc::channel::<Work>();
    // OpenCL runs work-groups on the thread that waits for them, too.
    (thread::Builder::new().stack_size(256 << 20))
        .spawn(move || commands.into_iter().for_each(|work| work()))
        .map_err(|_| ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY)?;
    let list = List {
        _context: handles::get(context.0)?,
        model: device::model(device)?,
        description: (ordinal, flags),
        state: Mutex::new(State { thread, held_back: Vec::new(), drained: None }),
    };
    // SAFETY: by the caller.
    unsafe { *out = ze_command_list_handle_t(handles::add(list)) };
    Ok(())
}

pub fn zeCommandListDestroy(list: ze_command_list_handle_t) -> Answer {
    let is_idle = settings::is_lost() || zeCommandListHostSynchronize(list, 0).is_ok();
    require(is_idle, "a list is destroyed while it runs")?;
    handles::remove::<List>(list.0)
}

pub fn zeCommandListHostSynchronize(list: ze_command_list_handle_t, nanoseconds: u64) -> Answer {
    let list = handles::get::<List>(list.0)?;
    let mut state = list.lock()?;
    state.flush();
    state.drained.as_ref().map_or(Ok(()), |drained| drained.wait(nanoseconds))
}

/// Logs a copy on the copy engine, and tells whether it is to go wrong.
fn is_careless(list: ze_command_list_handle_t) -> Answer<bool> {
    let is_on_copy_engine = handles::get::<List>(list.0)?.description.0 != COMPUTE_ORDINAL;
    if is_on_copy_engine {
        settings::log("copy engine");
    }
    Ok(is_on_copy_engine && settings::is_wrong("copies"))
}

pub unsafe fn zeCommandListAppendMemoryCopy(
    list: ze_command_list_handle_t,
    to: *mut c_void,
    from: *const c_void,
    bytes: usize,
    signal: ze_event_handle_t,
    count: u32,
    waits: *mut ze_event_handle_t,
) -> Answer {
    let (to, from) = (to as usize, from as usize);
    check_range(to, bytes).and(check_range(from, bytes))?;
    let bytes = if is_careless(list)? { bytes / 2 } else { bytes };
    // SAFETY: by the caller, who keeps both ranges until the copy has run.
    unsafe {
        let copy = move || ptr::copy(from as *const u8, to as *mut u8, bytes);
        append(list, (signal, count, waits), false, move || with_device_memory(copy))
    }
}

pub unsafe fn zeCommandListAppendMemoryCopyRegion(
    list: ze_command_list_handle_t,
    to: *mut c_void,
    to_region: *const ze_copy_region_t,
    to_pitch: u32,
    to_slice_pitch: u32,
    from: *const c_void,
    from_region: *const ze_copy_region_t,
    from_pitch: u32,
    from_slice_pitch: u32,
    signal: ze_event_handle_t,
    count: u32,
    waits: *mut ze_event_handle_t,
) -> Answer {
    // SAFETY: by the caller.
    let (to_region, from_region) = unsafe { (*to_region, *from_region) };
    let size = |it: ze_copy_region_t| [it.width, it.height, it.depth];
    require(size(to_region) == size(from_region), "the regions differ in size")?;
    is_careless(list)?;
    let to = rows_of(to as usize, to_region, to_pitch, to_slice_pitch)?;
    let from = rows_of(from as usize, from_region, from_pitch, from_slice_pitch)?;
    // SAFETY: by the caller, who keeps both regions until the copy has run.
    unsafe {
        let copy_row = move |(to, from): (usize, usize)| {
            ptr::copy(from as *const u8, to as *mut u8, to_region.width as usize);
        };
        let copy = move || to.into_iter().zip(from).for_each(copy_row);
        append(list, (signal, count, waits), false, move || with_device_memory(copy))
    }
}

/// Where each row of a region starts.
fn rows_of(base: usize, region: ze_copy_region_t, pitch: u32, slice: u32) -> Answer<Vec<usize>> {
    let ze_copy_region_t { originX, originY, originZ, width, height, depth } = region;
    let slices_fit = depth <= 1 || u64::from(pitch) * u64::from(height) <= slice.into();
    require(height > 0 && width <= pitch && slices_fit, "a region does not fit its pitches")?;
    let start = |y: u32, z: u32| {
        base + originX as usize + y as usize * pitch as usize + z as usize * slice as usize
    };
    let slices = if depth == 0 { 0..1 } else { originZ..originZ + depth };
    let rows: Vec<_> =
        slices.flat_map(|z| (originY..originY + height).map(move |y| start(y, z))).collect();
    check_range(rows[0], rows[rows.len() - 1] - rows[0] + width as usize).map(|()| rows)
}

pub unsafe fn zeCommandListAppendMemoryFill(
    list: ze_command_list_handle_t,
    to: *mut c_void,
    pattern: *const c_void,
    width: usize,
    bytes: usize,
    signal: ze_event_handle_t,
    count: u32,
    waits: *mut ze_event_handle_t,
) -> Answer {
    let to = to as usize;
    check_range(to, bytes)?;
    require(width.is_power_of_two() && bytes.is_multiple_of(width), "the pattern does not fit")?;
    // SAFETY: by the caller, who keeps the range until it has been filled.
    unsafe {
        let page = slice::from_raw_parts(pattern.cast::<u8>(), width).repeat(4096);
        let fill = move || {
            for part in slice::from_raw_parts_mut(to as *mut u8, bytes).chunks_mut(page.len()) {
                part.copy_from_slice(&page[..part.len()]);
            }
        };
        append(list, (signal, count, waits), false, move || with_device_memory(fill))
    }
}

pub unsafe fn zeCommandListAppendBarrier(
    list: ze_command_list_handle_t,
    signal: ze_event_handle_t,
    count: u32,
    waits: *mut ze_event_handle_t,
) -> Answer {
    // SAFETY: by the caller.
    unsafe { append(list, (signal, count, waits), true, || ()) }
}

pub unsafe fn zeCommandListAppendWaitOnEvents(
    list: ze_command_list_handle_t,
    count: u32,
    waits: *mut ze_event_handle_t,
) -> Answer {
    // SAFETY: by the caller.
    unsafe { zeCommandListAppendBarrier(list, Default::default(), count, waits) }
}

pub unsafe fn zeCommandListAppendWriteGlobalTimestamp(
    list: ze_command_list_handle_t,
    to: *mut u64,
    signal: ze_event_handle_t,
    count: u32,
    waits: *mut ze_event_handle_t,
) -> Answer {
    require(to.is_aligned() && is_allocated(to as usize, 8), "the device cannot write there")?;
    let (model, to) = (handles::get::<List>(list.0)?.model, to as usize);
    // SAFETY: by the caller, who keeps the memory until it has been written.
    unsafe {
        let write = move || *(to as *mut u64) = device::timestamp(model);
        append(list, (signal, count, waits), false, move || with_device_memory(write))
    }
}

pub unsafe fn zeCommandListAppendLaunchKernel(
    list: ze_command_list_handle_t,
    kernel: ze_kernel_handle_t,
    grid: *const ze_group_count_t,
    signal: ze_event_handle_t,
    count: u32,
    waits: *mut ze_event_handle_t,
) -> Answer {
    // SAFETY: by the caller.
    unsafe { launch(list, kernel, *grid, (signal, count, waits), false) }
}

/// # Safety
/// As for [`append`].
unsafe fn launch(
    list: ze_command_list_handle_t,
    kernel: ze_kernel_handle_t,
    grid: ze_group_count_t,
    events: Events,
    cooperates: bool,
) -> Answer {
    let ordinal = handles::get::<List>(list.0)?.description.0;
    require(ordinal == COMPUTE_ORDINAL, "a kernel is launched on a copy engine")?;
    let run = Kernel::capture(handles::get(kernel.0)?, grid)?;
    // SAFETY: by the caller.
    unsafe { append(list, events, false, move || with_device_memory(|| run(cooperates))) }
}

pub unsafe fn zeCommandListAppendLaunchCooperativeKernel(
    list: ze_command_list_handle_t,
    kernel: ze_kernel_handle_t,
    grid: *const ze_group_count_t,
    signal: ze_event_handle_t,
    count: u32,
    waits: *mut ze_event_handle_t,
) -> Answer {
    // SAFETY: by the caller.
    unsafe {
        let groups = (*grid).groupCountX * (*grid).groupCountY * (*grid).groupCountZ;
        let model = handles::get::<List>(list.0)?.model;
        require(groups <= device::cooperating_groups(model), "too many groups are to cooperate")?;
        launch(list, kernel, *grid, (signal, count, waits), true)
    }
}
