//! Events, which are made in batches and used again, and the device's clock.

use std::ptr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anywarp_device::{Error, Event, MemoryKind, Result};
use level_zero_sys::*;
use once_cell::sync::OnceCell;

use crate::api::{Call, is_ready, output, released};
use crate::gpu::Gpu;
use crate::memory::{Allocation, Context};
use crate::status::Status;

const POOL_SIZE: u32 = 64;
/// How often a wait asks whether the device is still there.
const WATCH_INTERVAL: Duration = Duration::from_millis(100);

struct Pool {
    context: Arc<Context>,
    handle: ze_event_pool_handle_t,
    /// A `u64` for each event.
    timestamps: Allocation,
}

/// A Level Zero event.
pub struct Slot {
    pool: Arc<Pool>,
    index: u32,
    pub handle: ze_event_handle_t,
}

impl Slot {
    fn take(gpu: &Gpu) -> Result<Slot> {
        let mut spare = gpu.spare_events.lock();
        loop {
            if let Some(slot) = spare.pop() {
                // SAFETY: lists keep a marker while they signal it or wait for it.
                unsafe { gpu.api.zeEventHostReset(slot.handle) }?;
                return Ok(slot);
            }
            let pool = Arc::new(Pool::new(gpu)?);
            *spare = (0..POOL_SIZE).map(|index| Slot::new(&pool, index)).collect::<Call<_>>()?;
        }
    }

    fn new(pool: &Arc<Pool>, index: u32) -> Call<Slot> {
        let description = ze_event_desc_t {
            index,
            signal: ZE_EVENT_SCOPE_FLAG_HOST,
            wait: ZE_EVENT_SCOPE_FLAG_HOST,
            ..Default::default()
        };
        // SAFETY: the pool is alive, and the index is free.
        let handle =
            output(|it| unsafe { pool.context.api.zeEventCreate(pool.handle, &description, it) })?;
        Ok(Slot { pool: pool.clone(), index, handle })
    }

    pub fn timestamp(&self) -> *mut u64 {
        (self.pool.timestamps.address as *mut u64).wrapping_add(self.index as usize)
    }
}

impl Pool {
    fn new(gpu: &Gpu) -> Result<Pool> {
        let timestamps = Allocation::new(gpu, 8 * POOL_SIZE as usize, MemoryKind::Host)?;
        let description = ze_event_pool_desc_t {
            flags: ZE_EVENT_POOL_FLAG_HOST_VISIBLE,
            count: POOL_SIZE,
            ..Default::default()
        };
        let (context, mut device) = (gpu.context.clone(), gpu.handle);
        // SAFETY: the handles are alive.
        let handle = output(|it| unsafe {
            gpu.api.zeEventPoolCreate(context.handle, &description, 1, &mut device, it)
        })?;
        Ok(Pool { context, handle, timestamps })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        // SAFETY: only a spare event is dropped.
        released(unsafe { self.pool.context.api.zeEventDestroy(self.handle) });
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: its events held it alive.
        released(unsafe { self.context.api.zeEventPoolDestroy(self.handle) });
    }
}

/// A point in a queue's work.
pub struct Marker {
    pub status: Arc<Status>,
    pub is_timed: bool,
    slot: Option<Slot>,
    /// When it was given to the device, or `None` if that failed or was needless. Unset while it is
    /// held back.
    pub appended: OnceCell<Option<Instant>>,
    /// Whether its list was [in doubt](crate::list::List::is_in_doubt) at that time.
    pub is_in_doubt: AtomicBool,
}

impl Marker {
    pub fn new(status: &Arc<Status>, is_timed: bool) -> Result<Arc<Marker>> {
        let slot = Some(Slot::take(&status.gpu)?);
        let (appended, is_in_doubt) = Default::default();
        Ok(Arc::new(Marker { status: status.clone(), is_timed, slot, appended, is_in_doubt }))
    }

    pub fn slot(&self) -> &Slot {
        self.slot.as_ref().expect("there until the drop")
    }

    /// Whether the device has nothing more to do before this point, for good or ill.
    pub fn has_passed(&self) -> bool {
        self.appended.get().is_some_and(|_| self.passes_within(Duration::ZERO))
    }

    pub fn wait_until_passed(&self) {
        self.appended.wait();
        while !self.passes_within(WATCH_INTERVAL) {}
    }

    fn passes_within(&self, time: Duration) -> bool {
        if self.appended.get() == Some(&None) {
            return true;
        }
        let (api, event) = (self.status.gpu.api, self.slot().handle);
        // SAFETY: the event is alive, and any thread may wait for it.
        match is_ready(unsafe { api.zeEventHostSynchronize(event, time.as_nanos() as u64) }) {
            Ok(has_passed) => has_passed || self.status.check_device().is_err(),
            Err(failure) => {
                self.status.fail(failure);
                true
            }
        }
    }
}

impl Drop for Marker {
    fn drop(&mut self) {
        self.status.gpu.spare_events.lock().extend(self.slot.take());
    }
}

impl Event for Marker {
    fn is_complete(&self) -> Result<bool> {
        if self.has_passed() { self.status.hand_over().map(|()| true) } else { Ok(false) }
    }

    fn wait(&self) -> Result<()> {
        self.wait_until_passed();
        self.status.hand_over()
    }

    fn timestamp(&self) -> Result<u64> {
        self.wait()?;
        let appended = (self.appended.wait().filter(|_| self.is_timed))
            .ok_or_else(|| Error::Unsupported("the event was made without timing".into()))?;
        let gpu = &self.status.gpu;
        let clock = gpu.clock.get_or_try_init(|| Clock::read(gpu))?;
        // SAFETY: it is host memory of ours, and the device has finished writing it.
        Ok(clock.nanoseconds(unsafe { ptr::read_volatile(self.slot().timestamp()) }, appended))
    }
}

/// One reading of the device's counter, by which others are placed. It may have as few as 32 bits.
pub struct Clock {
    time: Instant,
    ticks: u64,
    ticks_per_second: u64,
    bits: u32,
}

impl Clock {
    fn read(gpu: &Gpu) -> Call<Clock> {
        // SAFETY: the device is alive, and both results have room.
        let ticks =
            output(|it| unsafe { gpu.api.zeDeviceGetGlobalTimestamps(gpu.handle, &mut 0, it) })?;
        let (ticks_per_second, bits) =
            (gpu.properties.ticks_per_second, gpu.properties.timestamp_bits);
        Ok(Clock { time: Instant::now(), ticks, ticks_per_second, bits })
    }

    /// The first moment from `not_before` on at which the counter shows `ticks`. The result counts
    /// from long ago, and allows an eighth of a turn for the drift between the two clocks.
    fn nanoseconds(&self, ticks: u64, not_before: Instant) -> u64 {
        const SECOND: i128 = 1_000_000_000;
        let (rate, turn) = (i128::from(self.ticks_per_second), 1i128 << self.bits);
        let elapsed = not_before.saturating_duration_since(self.time).as_nanos() as i128
            - self.time.saturating_duration_since(not_before).as_nanos() as i128;
        let earliest = elapsed * rate / SECOND - turn / 8;
        let shown = i128::from(ticks) - i128::from(self.ticks);
        let since_reading = earliest + (shown - earliest).rem_euclid(turn);
        ((1 << 60) + since_reading * SECOND / rate) as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_counter_that_wraps_still_measures_long_times() {
        for bits in [32, 36, 64] {
            let (start, mask) = (Instant::now(), u64::MAX >> (64 - bits));
            let (time, ticks) = (start + Duration::from_secs(10), mask - 5);
            let clock = Clock { time, ticks, ticks_per_second: 12_500_000, bits };
            let at = |appended: u64, ran: u64| {
                let shown = ticks.wrapping_add(ran * 12_500_000).wrapping_sub(125_000_000) & mask;
                clock.nanoseconds(shown, start + Duration::from_secs(appended))
            };
            assert_eq!(at(0, 11) - at(0, 1), 10_000_000_000);
            assert_eq!(at(86_000, 86_200) - at(0, 200), 86_000_000_000_000);
        }
    }
}
