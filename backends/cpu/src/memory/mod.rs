//! Device memory: regions of one vast reservation, far apart, so that a stray access faults
//! instead of reaching the host's data.

mod arena;
mod cells;
mod heap;
mod live;
mod machine;
mod mapping;
mod paging;
mod room;
pub mod sharing;

use anywarp_device::{Error, Result};

pub use arena::arena_bytes;
pub use heap::Heap;
pub use live::{Hold, is_device_memory};
pub use machine::Machine;
pub use mapping::{Access, Mapping};
pub use paging::PoolPager;
pub use room::Room;

use arena::Region;
use mapping::PAGE;

/// A worker's scratch memory, which grows on demand.
#[derive(Default)]
pub struct Area(Option<Region>);

impl Area {
    /// The start of at least this many bytes. Earlier contents may be lost.
    pub fn at_least(&mut self, bytes: u64) -> Result<*mut u8> {
        let region = match &mut self.0 {
            Some(region) if region.capacity() as u64 >= bytes => region,
            slot => {
                *slot = None;
                slot.insert(Region::new(bytes as usize).ok_or(Error::OutOfMemory(bytes))?)
            }
        };
        Ok(region.start() as *mut u8)
    }
}
