//! The options of the calls that load or link code. We fill in the logs and the time; the others
//! tune NVIDIA's compiler, and change no result.

use std::time::Instant;

use super::prelude::*;
use crate::core::library::Refusal;
use crate::edge::arguments::FromC;

/// Where a caller wants to hear how compiling went.
#[derive(Default)]
pub struct JitReport {
    info: Log,
    error: Log,
    wall_time: Slot,
}

/// The address of an option's value, through which some options are also answered. Zero for none.
#[derive(Clone, Copy, Default)]
struct Slot(usize);

#[derive(Default)]
struct Log {
    buffer: usize,
    capacity: usize,
    size: Slot,
}

impl JitReport {
    /// # Safety
    /// The options are as CUDA documents them, and they and their buffers outlive the report.
    pub unsafe fn new(
        count: usize,
        options: &Items<CUjit_option>,
        values: &Items<*mut c_void>,
    ) -> Result<JitReport> {
        let mut report = JitReport::default();
        for (index, &option) in options.first(count)?.iter().enumerate() {
            let value = values.first(count)?[index] as usize;
            let slot = Slot(values.address_of(index) as usize);
            match option {
                CU_JIT_INFO_LOG_BUFFER => report.info.buffer = value,
                CU_JIT_ERROR_LOG_BUFFER => report.error.buffer = value,
                CU_JIT_INFO_LOG_BUFFER_SIZE_BYTES => report.info.size_is(value, slot),
                CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES => report.error.size_is(value, slot),
                CU_JIT_WALL_TIME => report.wall_time = slot,
                CU_JIT_GLOBAL_SYMBOL_COUNT if value as u32 != 0 => {
                    return unsupported("kernel symbols that are bound to host addresses");
                }
                _ => valid(option.0 < CU_JIT_NUM_OPTIONS.0)?,
            }
        }
        report.info.write("");
        report.error.write("");
        Ok(report)
    }

    /// Runs a step of compiling, and reports on it here and in our own log.
    pub fn run<T>(&self, step: impl FnOnce() -> std::result::Result<T, Refusal>) -> Result<T> {
        let start = Instant::now();
        let outcome = step();
        self.wall_time.answer((start.elapsed().as_secs_f32() * 1e3).to_bits() as usize);
        outcome.map_err(|refusal| {
            self.error.write(&refusal.message);
            refusal.into()
        })
    }
}

impl Slot {
    fn answer(self, value: usize) {
        if self.0 != 0 {
            // SAFETY: see `JitReport::new`.
            unsafe { (self.0 as *mut usize).write(value) };
        }
    }
}

impl Log {
    fn size_is(&mut self, value: usize, slot: Slot) {
        (self.capacity, self.size) = (value as u32 as usize, slot);
    }

    fn write(&self, text: &str) {
        // SAFETY: see `JitReport::new`.
        let buffer: Result<_> = unsafe { Items::from_c(self.buffer as *mut c_char) };
        if let Ok(written) = buffer.and_then(|buffer| buffer.write_text(self.capacity, text)) {
            self.size.answer(written - 1);
        }
    }
}
