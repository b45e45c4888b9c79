//! The state of the one GPU, and the thread that plays its engines.

use std::collections::BTreeMap;
use std::sync::LazyLock;
use std::time::Duration;
use std::{env, thread};

use parking_lot::Mutex;

use crate::engine::Queue;
use crate::memory::Memory;

/// Intel's driver appends to a ring that it has submitted once, so only polling finds new work.
const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_micros(500);
const COMMANDS_PER_TURN: usize = 256;
pub const TICKS_PER_SECOND: u64 = 19_200_000;

pub struct Gpu {
    pub memory: Memory,
    pub queues: BTreeMap<u32, Queue>,
    pub last_id: u32,
    pub counts: Counts,
    pub is_lost: bool,
    pub holds_kernels: bool,
    pub kernel_time: Duration,
    /// The number of the kernel that loses the device.
    pub fatal_kernel: Option<u64>,
}

#[derive(Default)]
pub struct Counts {
    pub kernels: u64,
    pub blits: u64,
}

pub fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|text| text.parse().expect("a number"))
}

pub static GPU: LazyLock<Mutex<Gpu>> = LazyLock::new(|| {
    thread::spawn(play_engines);
    Mutex::new(Gpu {
        memory: Memory::new(),
        queues: BTreeMap::new(),
        last_id: 0,
        counts: Counts::default(),
        is_lost: false,
        holds_kernels: false,
        kernel_time: Duration::from_millis(setting("MOCK_GPU_KERNEL_MS").unwrap_or(0)),
        fatal_kernel: setting("MOCK_GPU_LOSE_AT"),
    })
});

impl Gpu {
    pub fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    /// Gives each queue a turn, and says whether any got further.
    fn advance(&mut self) -> bool {
        let mut queues = std::mem::take(&mut self.queues);
        let turn =
            |queue: &mut Queue| (0..COMMANDS_PER_TURN).take_while(|_| queue.step(self)).count();
        let commands: usize = queues.values_mut().map(turn).sum();
        self.queues = queues;
        commands > 0
    }
}

fn play_engines() {
    let mut pause = SHORTEST_PAUSE;
    loop {
        let has_advanced = GPU.lock().advance();
        pause = if has_advanced { SHORTEST_PAUSE } else { LONGEST_PAUSE.min(pause + pause / 4) };
        thread::sleep(pause);
    }
}

/// The clock that Intel's driver compares the GPU's with.
pub fn host_nanoseconds() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the result has its room.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC_RAW, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn ticks() -> u64 {
    (u128::from(host_nanoseconds()) * u128::from(TICKS_PER_SECOND) / 1_000_000_000) as u64
}
