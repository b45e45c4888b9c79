//! Memory that one call's work needs, taken and given back in the stream's order.

use cuda_driver_sys::*;
use parking_lot::Mutex;

use crate::{Driver, Result, Stream, check, output};

const ALIGN: u64 = 256;
/// What each of our pools keeps when the program waits for the device.
const KEPT_BYTES: u64 = 32 << 20;

/// Memory that the program lends a library for the work in one stream.
#[derive(Clone, Copy, Debug, Default)]
pub struct Workspace {
    pub address: u64,
    pub bytes: u64,
}

/// Work that the stream is given while this lives may use it. It is aligned to 256 bytes.
pub struct Scratch<'s> {
    stream: &'s Stream,
    address: u64,
    /// Otherwise it is part of the workspace.
    is_allocated: bool,
}

impl Scratch<'_> {
    pub fn address(&self) -> u64 {
        self.address
    }
}

impl Drop for Scratch<'_> {
    fn drop(&mut self) {
        if self.is_allocated {
            // It fails only in a context that has failed, or a capture that is spoiled.
            // SAFETY: it takes no pointer of the host's.
            _ = self.stream.call(|driver, raw| unsafe { driver.cuMemFreeAsync(self.address, raw) });
        }
    }
}

impl Stream {
    /// Device memory with no first contents.
    ///
    /// It comes from a pool, so that threads that share a handle never share scratch. A capture
    /// takes the workspace first, as a graph that allocates cannot be cloned or nested.
    pub fn scratch(&self, bytes: u64) -> Result<Scratch<'_>> {
        let Workspace { address, bytes: room } = self.workspace.get();
        let start = address.next_multiple_of(ALIGN);
        if let Some(rest) = room.checked_sub((start - address).saturating_add(bytes.max(1)))
            && self.is_capturing()?
        {
            self.workspace.set(Workspace { address: address + (room - rest), bytes: rest });
            return Ok(Scratch { stream: self, address: start, is_allocated: false });
        }
        self.allocate(bytes, CU_MEM_LOCATION_TYPE_DEVICE, self.device()?.ordinal)
    }

    /// Memory of the host's. A capture cannot have it.
    pub(crate) fn pinned_scratch(&self, bytes: u64) -> Result<Scratch<'_>> {
        self.allocate(bytes, CU_MEM_LOCATION_TYPE_HOST, 0)
    }

    fn allocate(&self, bytes: u64, kind: CUmemLocationType, id: i32) -> Result<Scratch<'_>> {
        let address = self.driver.despite_capture(|| {
            let pool = pool_at(self.driver, kind, id)?;
            // SAFETY: it gets a place for its result.
            self.output(|driver, stream, address| unsafe {
                driver.cuMemAllocFromPoolAsync(address, bytes.max(1) as usize, pool, stream)
            })
        })?;
        Ok(Scratch { stream: self, address, is_allocated: true })
    }
}

/// Our own, so that the settings and the counts of the program's pools stay its own.
fn pool_at(driver: &Driver, kind: CUmemLocationType, id: i32) -> Result<CUmemoryPool> {
    static POOLS: Mutex<Vec<((CUmemLocationType, i32), CUmemoryPool)>> = Mutex::new(Vec::new());
    let mut pools = POOLS.lock();
    if let Some(&(_, pool)) = pools.iter().find(|(place, _)| *place == (kind, id)) {
        return Ok(pool);
    }
    let mut properties =
        CUmemPoolProps { allocType: CU_MEM_ALLOCATION_TYPE_PINNED, ..Default::default() };
    properties.location.r#type = kind;
    properties.location.anonymous1.id = id;
    let (threshold, mut kept) = (CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, KEPT_BYTES);
    // SAFETY: the result has a place, and the attribute has 64 bits.
    let pool = unsafe {
        let pool = output(|pool| driver.cuMemPoolCreate(pool, &properties))?;
        check(driver.cuMemPoolSetAttribute(pool, threshold, (&raw mut kept).cast()))
            .map(|()| pool)?
    };
    pools.push(((kind, id), pool));
    Ok(pool)
}
