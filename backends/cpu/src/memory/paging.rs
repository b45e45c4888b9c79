//! The memory of pools. A reservation is a region, and the system finds its pages when they are
//! touched. So there is nothing to map, and unmapping only gives pages back.

use std::collections::{BTreeMap, VecDeque};
use std::fs::File;
use std::ops::Range;

use anywarp_device::{Address, Error, Pager, Pages, Result};
use parking_lot::Mutex;

use super::live::{self, LiveRegion};
use super::{Region, arena_bytes};

const ALIGN: usize = 2 << 20;
/// A pool gives its memory back at each wait, and fresh pages cost more than most kernels. So this
/// much of what was unmapped keeps its pages.
const WARM_BYTES: usize = 256 << 20;

/// By their starts.
static RESERVED: Mutex<BTreeMap<Address, LiveRegion>> = Mutex::new(BTreeMap::new());
/// The oldest first.
static WARM: Mutex<VecDeque<Range<usize>>> = Mutex::new(VecDeque::new());

/// Its pages are private, and lose their contents when they are unmapped.
pub struct PoolPager;

struct OnDemand;

impl PoolPager {
    pub fn release_spare_memory(&self) {
        keep_warm(&mut WARM.lock(), 0);
    }
}

fn keep_warm(warm: &mut VecDeque<Range<usize>>, bytes: usize) {
    while warm.iter().map(Range::len).sum::<usize>() > bytes
        && let Some(oldest) = warm.pop_front()
    {
        live::region_at(oldest.start).inspect(|region| region.release(oldest));
    }
}

/// Keeps addresses that come into use, or pass to another region, from being released later.
fn forget_warm(start: Address, bytes: u64) {
    WARM.lock().retain(|warm| !(start..start + bytes).contains(&(warm.start as Address)));
}

impl Pager for PoolPager {
    fn reserve(&self, bytes: u64, _hint: Address) -> Result<Address> {
        let region = Region::new(bytes as usize + ALIGN).ok_or(Error::OutOfMemory(bytes))?;
        region.prefer_huge_pages();
        let start = region.start().next_multiple_of(ALIGN) as Address;
        RESERVED.lock().insert(start, LiveRegion::new(region));
        Ok(start)
    }

    /// Under `ulimit -v`, addresses are as scarce as memory.
    fn ample_bytes(&self) -> u64 {
        arena_bytes() as u64 / 32
    }

    unsafe fn unreserve(&self, start: Address, bytes: u64) -> Result<()> {
        forget_warm(start, bytes);
        RESERVED.lock().remove(&start);
        Ok(())
    }

    fn create_pages(&self, _bytes: u64, _is_shareable: bool) -> Result<Box<dyn Pages>> {
        Ok(Box::new(OnDemand))
    }

    fn import_pages(&self, _file: File, _bytes: u64) -> Result<Box<dyn Pages>> {
        Err(Error::Unsupported("a pool's pages cannot be shared".into()))
    }
}

impl Pages for OnDemand {
    fn file(&self) -> Option<&File> {
        None
    }

    unsafe fn map(&self, start: Address, bytes: u64, _is_writable: bool) -> Result<()> {
        forget_warm(start, bytes);
        Ok(())
    }

    unsafe fn unmap(&self, start: Address, bytes: u64) -> Result<()> {
        let mut warm = WARM.lock();
        warm.push_back(start as usize..(start + bytes) as usize);
        keep_warm(&mut warm, WARM_BYTES);
        Ok(())
    }
}
