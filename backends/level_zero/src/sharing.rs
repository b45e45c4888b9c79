//! A GPU's memory, opened to other GPUs and to other processes.
//!
//! Our kernels get addresses as integers, so the driver cannot see that one uses a peer's memory.
//! All of that memory is therefore made resident on each GPU that has asked for it.

use std::collections::BTreeMap;
use std::ffi::c_void;

use anywarp_device::{Address, Error, MemoryKind, Reach, Result, Sharer, Token};
use level_zero_sys::*;

use crate::api::{Call, output, released};
use crate::gpu::Gpu;
use crate::memory::{Share, allocation_error};

/// The program's memory on one GPU.
#[derive(Default)]
pub struct Ledger {
    ranges: BTreeMap<Address, Range>,
    guests: Vec<ze_device_handle_t>,
}

struct Range {
    bytes: u64,
    exported: Option<ze_ipc_mem_handle_t>,
    origin: Origin,
}

pub enum Origin {
    Allocated {
        _share: Share,
    },
    Mapped,
    /// From another process.
    Imported,
}

impl Gpu {
    pub fn reach(&self, peer: &Gpu) -> Reach {
        if self.context.handle != peer.context.handle {
            return Reach::Nothing;
        }
        // SAFETY: both devices are alive, and the result has its room and its tag.
        let link =
            output(|it| unsafe { self.api.zeDeviceGetP2PProperties(self.handle, peer.handle, it) });
        let has = |flag| link.is_ok_and(|link| link.flags & flag != 0);
        match has(ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS) {
            true if has(ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS) => Reach::Atomics,
            true => Reach::LoadsAndStores,
            false => Reach::Nothing,
        }
    }

    pub fn admit(&self, guest: &Gpu) -> Result<()> {
        let mut ledger = self.ledger.lock();
        if !ledger.guests.contains(&guest.handle) {
            for (&start, range) in &ledger.ranges {
                self.make_resident(guest.handle, start, range.bytes)?;
            }
            ledger.guests.push(guest.handle);
        }
        Ok(())
    }

    pub fn make_resident(&self, on: ze_device_handle_t, start: Address, bytes: u64) -> Result<()> {
        let (context, start) = (self.context.handle, start as *mut c_void);
        // SAFETY: the handles are alive, and the driver checks the range.
        unsafe { self.api.zeContextMakeMemoryResident(context, on, start, bytes as usize) }
            .map_err(|failure| allocation_error(failure, bytes))
    }

    /// Enters new memory in the ledger, even if a guest then fails to reach it.
    pub fn enter(&self, start: Address, bytes: u64, origin: Origin) -> Result<()> {
        if !matches!(origin, Origin::Allocated { .. }) {
            self.context.map.enter(start, bytes, MemoryKind::Device);
        }
        let mut ledger = self.ledger.lock();
        ledger.ranges.insert(start, Range { bytes, exported: None, origin });
        ledger.guests.iter().try_for_each(|&guest| self.make_resident(guest, start, bytes))
    }

    /// # Safety
    /// The memory was allocated or imported just now, and nothing else knows of it.
    pub unsafe fn enter_or_free(&self, start: Address, bytes: u64, origin: Origin) -> Result<()> {
        // SAFETY: by the caller.
        let undo = |_: &_| released(unsafe { self.free(start) });
        self.enter(start, bytes, origin).inspect_err(undo)
    }

    /// Takes memory out of the ledger, and tells whether it was another process's.
    pub fn strike(&self, start: Address) -> bool {
        let Some(range) = self.ledger.lock().ranges.remove(&start) else { return false };
        if let Some(handle) = range.exported {
            // SAFETY: the driver gave the handle, and it is returned once.
            released(unsafe { self.api.zeMemPutIpcHandle(self.context.handle, handle) });
        }
        self.context.map.forget(start);
        matches!(range.origin, Origin::Imported)
    }

    /// # Safety
    /// The program allocated or imported the memory, and no queued work uses it.
    pub unsafe fn free(&self, address: Address) -> Call {
        // SAFETY: by the caller.
        unsafe {
            match self.strike(address) {
                true => self.api.zeMemCloseIpcHandle(self.context.handle, address as *const c_void),
                false => self.context.free(address),
            }
        }
    }
}

impl Sharer for Gpu {
    unsafe fn export(&self, address: Address) -> Result<Token> {
        let (context, pointer) = (self.context.handle, address as *const c_void);
        let mut ledger = self.ledger.lock();
        let range = ledger.ranges.get_mut(&address).expect("an allocation of the device's");
        let handle = match &mut range.exported {
            Some(handle) => handle,
            // SAFETY: by the caller.
            none => none.insert(
                output(|it| unsafe { self.api.zeMemGetIpcHandle(context, pointer, it) })
                    .map_err(|it| Error::Unsupported(format!("cannot share memory: {it}")))?,
            ),
        };
        Ok(handle.data.map(|byte| byte as u8))
    }

    fn import(&self, token: Token, bytes: u64) -> Result<Address> {
        let handle = ze_ipc_mem_handle_t { data: token.map(|byte| byte as _) };
        // SAFETY: the handles are alive, and the driver checks the token.
        let address = output(|it| unsafe {
            self.api.zeMemOpenIpcHandle(self.context.handle, self.handle, handle, 0, it)
        })
        .map_err(|failure| {
            Error::Unsupported(format!(
                "cannot open another process's memory: {failure}. It must be on this GPU, or on \
                 one that this GPU has peer access to"
            ))
        })? as Address;
        // SAFETY: nothing else knows of the address yet.
        unsafe { self.enter_or_free(address, bytes, Origin::Imported) }?;
        Ok(address)
    }
}
