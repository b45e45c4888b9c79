//! The requests of Linux's `xe_drm.h`. Each structure ends after the last field that is used.

use std::ffi::c_void;
use std::time::{Duration, Instant};
use std::{slice, thread};

use libc::{ECANCELED, EINVAL, EIO, ENOENT, ENOMEM, ETIME};

use crate::engine::{Batch, Queue};
use crate::gpu::{GPU, Gpu};
use crate::memory::BARRIER_OFFSET;
use crate::{Answer, query};

const VERSION: u8 = 0x00;
const GEM_CLOSE: u8 = 0x09;
const DEVICE_QUERY: u8 = 0x40;
const GEM_CREATE: u8 = 0x41;
const GEM_MMAP_OFFSET: u8 = 0x42;
const VM_CREATE: u8 = 0x43;
const VM_DESTROY: u8 = 0x44;
const VM_BIND: u8 = 0x45;
const QUEUE_CREATE: u8 = 0x46;
const QUEUE_DESTROY: u8 = 0x47;
const QUEUE_GET_PROPERTY: u8 = 0x48;
const EXEC: u8 = 0x49;
const WAIT_USER_FENCE: u8 = 0x4a;
const MADVISE: u8 = 0x4c;
const QUEUE_SET_PROPERTY: u8 = 0x4e;

macro_rules! structures {
    ($($name:ident { $($field:ident: $type:ty),* })*) => {
        $(#[repr(C)] struct $name { $($field: $type),* })*
    };
}

structures! {
    Version { _numbers: [u32; 4], name_bytes: usize, name: *mut [u8; 2] }
    Query { _extensions: u64, query: u32, bytes: u32, data: *mut u8 }
    Create { _extensions: u64, bytes: u64, placement: u32, _flags: u32, _space: u32, handle: u32 }
    MapOffset { _extensions: u64, handle: u32, is_barrier: u32, offset: u64 }
    CreateSpace { _extensions: u64, _flags: u32, id: u32 }
    Bind { _extensions: u64, _ids: [u32; 3], count: u32, only: Binding, _pad: u32, fence_count: u32, fences: *const Fence }
    Binding { extensions: u64, handle: u32, _caching: u32, offset: u64, bytes: u64, address: u64, operation: u32, _rest: [u32; 9] }
    Fence { _extensions: u64, _kind: u64, address: u64, value: u64, _reserved: [u64; 2] }
    CreateQueue { _extensions: u64, _placement: [u32; 3], id: u32 }
    QueueProperty { _extensions: u64, id: u32, _property: u32, is_banned: u64 }
    Exec { _extensions: u64, queue: u32, fence_count: u32, fences: *const Fence, address: u64 }
    Wait { _extensions: u64, address: *const u64, comparison: u16, value: u64, mask: u64, nanoseconds: i64, queue: u32 }
}

/// # Safety
/// The argument is the request's structure, and what that points at is as the kernel wants it.
pub unsafe fn answer(request: u8, argument: *mut c_void) -> Answer {
    // SAFETY: by the caller.
    unsafe {
        if request == WAIT_USER_FENCE {
            return wait(&*argument.cast());
        }
        let gpu = &mut *GPU.lock();
        match request {
            VERSION => tell_name(&mut *argument.cast()),
            DEVICE_QUERY => tell(gpu, &mut *argument.cast())?,
            GEM_CREATE => create(gpu, &mut *argument.cast())?,
            GEM_MMAP_OFFSET => locate(gpu, &mut *argument.cast())?,
            GEM_CLOSE => gpu.memory.close(*argument.cast()).ok_or(ENOENT)?,
            VM_CREATE => (*argument.cast::<CreateSpace>()).id = gpu.new_id(),
            VM_BIND => bind(gpu, &*argument.cast())?,
            QUEUE_CREATE => create_queue(gpu, &mut *argument.cast()),
            QUEUE_DESTROY => drop(gpu.queues.remove(&*argument.cast()).ok_or(ENOENT)?),
            QUEUE_GET_PROPERTY => {
                (*argument.cast::<QueueProperty>()).is_banned = gpu.is_lost.into()
            }
            EXEC => submit(gpu, &*argument.cast())?,
            VM_DESTROY | MADVISE | QUEUE_SET_PROPERTY => {}
            _ => return Err(EINVAL),
        }
    }
    Ok(())
}

/// # Safety
/// There are that many, if any.
unsafe fn listed<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: by the caller.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(first, count as usize) } }
}

unsafe fn tell_name(version: &mut Version) {
    if std::mem::replace(&mut version.name_bytes, 2) >= 2 {
        // SAFETY: the name has that room.
        unsafe { version.name.write(*b"xe") };
    }
}

/// The first call, with no room, learns the size.
unsafe fn tell(gpu: &Gpu, query: &mut Query) -> Answer {
    // SAFETY: the data have that size.
    let asked = unsafe { listed(query.data, query.bytes) };
    let answer = query::answer(gpu, query.query, asked).ok_or(EINVAL)?;
    match query.bytes as usize {
        0 => query.bytes = answer.len() as u32,
        // SAFETY: as above.
        room if room == answer.len() => unsafe { query.data.copy_from(answer.as_ptr(), room) },
        _ => return Err(EINVAL),
    }
    Ok(())
}

fn create(gpu: &mut Gpu, buffer: &mut Create) -> Answer {
    let is_on_device = u64::from(buffer.placement) & query::DEVICE_MEMORY != 0;
    buffer.handle = gpu.new_id();
    gpu.memory.create(buffer.handle, buffer.bytes, is_on_device).ok_or(ENOMEM)
}

fn locate(gpu: &Gpu, buffer: &mut MapOffset) -> Answer {
    buffer.offset = match buffer.is_barrier {
        0 => gpu.memory.offset_of(buffer.handle).ok_or(ENOENT)?,
        _ => BARRIER_OFFSET,
    };
    Ok(())
}

unsafe fn bind(gpu: &mut Gpu, bind: &Bind) -> Answer {
    const MAP: u32 = 0;
    const UNMAP: u32 = 1;
    const MAP_USER_POINTER: u32 = 2;
    // The address of several lies where the only one would start.
    let first = if bind.count == 1 { &bind.only } else { bind.only.extensions as *const Binding };
    // SAFETY: both lists are as long as is said.
    let (bindings, fences) =
        unsafe { (listed(first, bind.count), listed(bind.fences, bind.fence_count)) };
    for &Binding { handle, offset, bytes, address, operation, .. } in bindings {
        match operation {
            MAP => {
                let start = gpu.memory.host_address_of(handle).ok_or(ENOENT)?;
                gpu.memory.bind(address, bytes, start + offset);
            }
            MAP_USER_POINTER => gpu.memory.bind(address, bytes, offset),
            UNMAP => gpu.memory.unbind(address, bytes),
            _ => {}
        }
    }
    for fence in fences {
        // SAFETY: a binding's fence is a word of the host's.
        unsafe { (fence.address as *mut u64).write_volatile(fence.value) };
    }
    Ok(())
}

fn create_queue(gpu: &mut Gpu, queue: &mut CreateQueue) {
    queue.id = gpu.new_id();
    gpu.queues.insert(queue.id, Queue::default());
}

unsafe fn submit(gpu: &mut Gpu, exec: &Exec) -> Answer {
    // SAFETY: the list is as long as is said.
    let fences = unsafe { listed(exec.fences, exec.fence_count) };
    let fences = fences.iter().map(|fence| (fence.address, fence.value)).collect();
    let queue = gpu.queues.get_mut(&exec.queue).ok_or(ENOENT)?;
    queue.batches.push_back(Batch { next: exec.address, fences });
    if gpu.is_lost { Err(ECANCELED) } else { Ok(()) }
}

unsafe fn wait(wait: &Wait) -> Answer {
    let start = Instant::now();
    loop {
        // SAFETY: the fence is a word of the host's.
        let (a, b) = (unsafe { wait.address.read_volatile() } & wait.mask, wait.value & wait.mask);
        if [a == b, a != b, a > b, a >= b, a < b, a <= b][usize::from(wait.comparison)] {
            return Ok(());
        } else if wait.queue != 0 && GPU.lock().is_lost {
            return Err(EIO);
        } else if (0..=start.elapsed().as_nanos() as i64).contains(&wait.nanoseconds) {
            return Err(ETIME);
        }
        thread::sleep(Duration::from_micros(50));
    }
}
