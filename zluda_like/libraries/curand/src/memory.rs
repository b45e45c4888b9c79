//! Device memory that outlasts a call.

use anywarp_base::{Driver, Error, Result, Stream, output};
use cuda_driver_sys::CU_POINTER_ATTRIBUTE_BUFFER_ID;

pub struct Allocation {
    pub address: u64,
    pub bytes: u64,
    /// After a reset of the device the address may be the program's, but this never is.
    id: u64,
}

fn id_at(address: u64) -> Result<u64> {
    let (driver, which) = (Driver::get()?, CU_POINTER_ATTRIBUTE_BUFFER_ID);
    // SAFETY: the attribute has 64 bits.
    output(|id: *mut u64| unsafe { driver.cuPointerGetAttribute(id.cast(), which, address) })
}

impl Allocation {
    pub fn new(stream: &Stream, bytes: u64) -> Result<Allocation> {
        let mut address = 0;
        // SAFETY: it gets a place for its result.
        let made = stream.call(|it, _| unsafe { it.cuMemAlloc_v2(&mut address, bytes as _) });
        made.map_err(|_| Error::OutOfMemory)?;
        Ok(Allocation { address, bytes, id: id_at(address)? })
    }

    pub fn exists(&self) -> bool {
        id_at(self.address) == Ok(self.id)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Ok(driver) = Driver::get()
            && self.exists()
        {
            // SAFETY: it takes no pointer of the host's.
            unsafe { driver.cuMemFree_v2(self.address) };
        }
    }
}
