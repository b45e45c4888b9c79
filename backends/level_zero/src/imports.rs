//! The program's own memory, which the driver maps for kernels at the same addresses.
//!
//! It maps whole pages, and none twice. Two ranges may share a page, so one that a range covers only
//! in part is imported alone, and counts its users.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use anywarp_device::{Address, MemoryKind};
use level_zero_sys::*;
use parking_lot::Mutex;

use crate::api::{output, released};
use crate::memory::Context;

const PAGE: u64 = 4096;

/// The number of users of each import, by its start.
#[derive(Default)]
pub struct Imports(Mutex<BTreeMap<Address, u32>>);

/// Its owner keeps it until the work that uses the range has run.
pub struct Import {
    context: Arc<Context>,
    pieces: Vec<Address>,
}

impl Import {
    /// # Safety
    /// The range stays mapped, and is no part of another import or of the driver's own memory.
    pub unsafe fn new(
        context: &Arc<Context>,
        start: Address,
        bytes: u64,
        is_writable: bool,
    ) -> Option<Import> {
        let end = start + bytes;
        let mut cuts =
            [start, end].map(|it| [it / PAGE * PAGE, it.next_multiple_of(PAGE)]).concat();
        cuts.sort_unstable();
        cuts.dedup();
        let mut import = Import { context: context.clone(), pieces: Vec::new() };
        for (&first, &last) in cuts.iter().zip(&cuts[1..]) {
            match context.imports.0.lock().entry(first) {
                Entry::Occupied(users) => *users.into_mut() += 1,
                Entry::Vacant(users) => {
                    let may_be_shared = first < start || last > end;
                    // SAFETY: by the caller.
                    unsafe { map(context, first, last - first, is_writable || may_be_shared) }?;
                    users.insert(1);
                }
            }
            import.pieces.push(first);
        }
        Some(import)
    }
}

/// # Safety
/// As for [`Import::new`].
unsafe fn map(context: &Context, start: Address, bytes: u64, wants_writes: bool) -> Option<()> {
    let pages = start as *mut c_void;
    // The driver pins pages only at the next launch, which would fail for those that it cannot have.
    // SAFETY: it changes no contents.
    let allows = |advice| unsafe { libc::madvise(pages, bytes as usize, advice) } == 0;
    let flags = match wants_writes && allows(libc::MADV_POPULATE_WRITE) {
        true => 0,
        false => {
            allows(libc::MADV_POPULATE_READ).then_some(ZE_HOST_MEM_ALLOC_FLAG_MEM_READ_ONLY)?
        }
    };
    let system = ze_external_memmap_sysmem_ext_desc_t {
        pSystemMemory: pages,
        size: bytes,
        ..Default::default()
    };
    let next = ptr::from_ref(&system).cast();
    let description = ze_host_mem_alloc_desc_t { pNext: next, flags, ..Default::default() };
    // SAFETY: the context is alive, and so are the descriptions; the rest is by the caller.
    let mapped = output(|it| unsafe {
        context.api.zeMemAllocHost(context.handle, &description, bytes as usize, PAGE as usize, it)
    });
    if mapped.ok()? != pages {
        // SAFETY: nothing else knows of it.
        released(unsafe { context.free(mapped.ok()? as Address) });
        return None;
    }
    context.map.enter(start, bytes, MemoryKind::Host);
    Some(())
}

impl Drop for Import {
    fn drop(&mut self) {
        let mut imports = self.context.imports.0.lock();
        for piece in &self.pieces {
            let users = imports.get_mut(piece).expect("counted");
            *users -= 1;
            if *users == 0 {
                imports.remove(piece);
                // SAFETY: see the type.
                released(unsafe { self.context.free(*piece) });
            }
        }
    }
}
