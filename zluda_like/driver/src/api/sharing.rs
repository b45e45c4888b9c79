//! Memory, events and pools that processes share.

use anywarp_device::MemoryKind;

use super::prelude::*;
use super::virtual_memory::{check_handle_type, give_descriptor, take_descriptor};
use crate::core::kept_file::KeptFile;
use crate::core::memory::{self, Origin};
use crate::core::pool::{Pool, Sharing};
use crate::core::sharing::Ticket;
use crate::core::sharing::event::SharedEvent;
use crate::core::sharing::memory::{self as shared, Import};

fn read(handle: [c_char; 64]) -> Ticket {
    Ticket::from_bytes(handle.map(|byte| byte as u8))
}

fn write(ticket: Ticket) -> [c_char; 64] {
    ticket.to_bytes().map(|byte| byte as c_char)
}

impl Api {
    /// The handle stands for all of the allocation that holds the address.
    pub fn cuIpcGetMemHandle(handle: Out<CUipcMemHandle>, address: CUdeviceptr) -> Result {
        let allocation = memory::find(address).ok_or(INVALID_VALUE)?;
        let memory = allocation.shareable_memory().ok_or(INVALID_VALUE)?;
        handle.set(CUipcMemHandle { reserved: write(shared::export(memory, memory.bytes)?) })
    }

    pub fn cuIpcOpenMemHandle_v2(
        address: Out<CUdeviceptr>,
        handle: CUipcMemHandle,
        flags: u32,
    ) -> Result {
        valid(flags == CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS.0)?;
        address.set(Import::open(read(handle.reserved), &*Context::current()?)?)
    }

    pub fn cuIpcCloseMemHandle(address: CUdeviceptr) -> Result {
        let context = Context::current()?;
        let allocation = memory::starting_at(address)?;
        let Origin::Imported(import @ Import { pool: None, .. }) = &allocation.origin else {
            return Err(INVALID_VALUE);
        };
        if import.close() { memory::free(&allocation, Some(&context)) } else { Ok(()) }
    }

    pub fn cuIpcGetEventHandle(handle: Out<CUipcEventHandle>, event: CUevent) -> Result {
        valid(event.0 != 0)?;
        let ticket = Event::get(event)?.shared.as_ref().ok_or(INVALID_HANDLE)?.ticket();
        handle.set(CUipcEventHandle { reserved: write(ticket) })
    }

    pub fn cuIpcOpenEventHandle(event: Out<CUevent>, handle: CUipcEventHandle) -> Result {
        let (context, shared) = (Context::current()?, SharedEvent::open(read(handle.reserved))?);
        event.set(Event::create(context, CU_EVENT_DISABLE_TIMING.0, Some(shared)).handle)
    }

    pub fn cuMemPoolExportToShareableHandle(
        descriptor: Out<c_void>,
        pool: Arc<Pool>,
        kind: CUmemAllocationHandleType,
        flags: u64,
    ) -> Result {
        valid(flags == 0 && matches!(pool.sharing, Sharing::Exportable))?;
        check_handle_type(kind)?;
        give_descriptor(&descriptor, shared::file()?.open()?)
    }

    pub fn cuMemPoolImportFromShareableHandle(
        pool: Out<CUmemoryPool>,
        descriptor: HostAddress,
        kind: CUmemAllocationHandleType,
        flags: u64,
    ) -> Result {
        valid(flags == 0)?;
        check_handle_type(kind)?;
        let file = take_descriptor(descriptor)?;
        shared::check_file(&file)?;
        let gpu = Context::bound().map_or_else(|_| Gpu::get(0), |context| Ok(context.gpu))?;
        let sharing = Sharing::Imported(KeptFile::new(&file)?);
        pool.set(Pool::create(gpu, MemoryKind::Device, 0, sharing).handle)
    }

    pub fn cuMemPoolExportPointer(
        exported: Out<CUmemPoolPtrExportData>,
        address: CUdeviceptr,
    ) -> Result {
        let allocation = memory::starting_at(address)?;
        let Origin::Pooled { pool, block: Some(memory) } = &allocation.origin else {
            return Err(INVALID_VALUE);
        };
        valid(matches!(pool.sharing, Sharing::Exportable))?;
        let reserved = shared::export(memory, allocation.bytes)?.to_bytes();
        exported.set(CUmemPoolPtrExportData { reserved })
    }

    pub fn cuMemPoolImportPointer(
        address: Out<CUdeviceptr>,
        pool: Arc<Pool>,
        exported: &mut CUmemPoolPtrExportData,
    ) -> Result {
        let Sharing::Imported(file) = &pool.sharing else { return Err(INVALID_VALUE) };
        let ticket = Ticket::from_bytes(exported.reserved);
        address.set(Import::through_pool(ticket, &file.open()?, pool.clone())?)
    }
}
