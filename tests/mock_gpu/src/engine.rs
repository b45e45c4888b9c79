//! Runs the commands of a queue, as far as Intel's driver needs them to see its work end. Their
//! layouts are those of `hw_cmds_generated_*.inl` in Intel's compute runtime.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::time::Instant;

use crate::cards::CARD;
use crate::gpu::{Gpu, ticks};
use crate::memory::Memory;

#[derive(Default)]
pub struct Queue {
    pub batches: VecDeque<Batch>,
    /// Where the calls in the first batch return to.
    returns: Vec<u64>,
    registers: HashMap<u32, u32>,
    /// Of the kernel that the queue has come to.
    kernel_start: Option<Instant>,
}

pub struct Batch {
    /// The address of its next command.
    pub next: u64,
    /// The words to write at its end, each after its address.
    pub fences: Vec<(u64, u64)>,
}

/// Why a command did not run.
enum Stop {
    Wait,
    Unbound(u64),
}

type Step<T = ()> = Result<T, Stop>;

/// The three kinds of command, by the top bits of the first word.
const CONTROL: u32 = 0;
const BLITTER: u32 = 2;

const END: u32 = 0x0a;
const SEMAPHORE: u32 = 0x1c;
const STORE: u32 = 0x20;
const LOAD_REGISTERS: u32 = 0x22;
const STORE_REGISTER: u32 = 0x24;
const FLUSH: u32 = 0x26;
const ATOMIC: u32 = 0x2f;
const JUMP: u32 = 0x31;

const BLOCK_COPY: u32 = 0x41;
const MEMORY_COPY: u32 = 0x5a;

const SELECT_PIPELINE: u32 = 0x6904;
const KERNEL: u32 = 0x7208;
const PIPE_CONTROL: u32 = 0x7a00;

/// What a command may write at its end.
const WRITE_DATA: u32 = 1;
const WRITE_TIME: u32 = 3;

struct Command(Vec<u32>);

impl Command {
    fn fetch(memory: &Memory, address: u64) -> Step<Command> {
        let first = word(memory, address)?.load(SeqCst);
        let words = match (first >> 29, first >> 23) {
            (CONTROL, ..0x10) => 1,
            (CONTROL, FLUSH) => (first & 0x3f) + 2,
            _ if first >> 16 == SELECT_PIPELINE => 1,
            _ => (first & 0xff) + 2,
        };
        let rest = (1..words).map(|it| Ok(word(memory, address + u64::from(4 * it))?.load(SeqCst)));
        [Ok(first)].into_iter().chain(rest).collect::<Step<_>>().map(Command)
    }

    /// The bits from `low` to `high` of a word.
    fn bits(&self, index: usize, low: u32, high: u32) -> u32 {
        self.0[index] << (31 - high) >> (31 - high + low)
    }

    fn pair(&self, index: usize) -> u64 {
        u64::from(self.0[index]) | u64::from(self.0[index + 1]) << 32
    }
}

fn word(memory: &Memory, address: u64) -> Step<&AtomicU32> {
    let (host, _) = memory.translate(address & !3).ok_or(Stop::Unbound(address))?;
    // SAFETY: the driver keeps what it has bound, and bindings are whole pages.
    Ok(unsafe { AtomicU32::from_ptr(host.cast()) })
}

/// The low word comes last, as that is what the driver waits for.
fn store_pair(memory: &Memory, address: u64, value: u64) -> Step {
    word(memory, address + 4)?.store((value >> 32) as u32, SeqCst);
    word(memory, address).map(|low| low.store(value as u32, SeqCst))
}

fn write_at_end(memory: &Memory, what: u32, address: u64, data: u64) -> Step {
    match what {
        WRITE_DATA => store_pair(memory, address & !7, data),
        WRITE_TIME => store_pair(memory, address & !7, ticks()),
        _ => Ok(()),
    }
}

impl Queue {
    /// Runs one command, if it can. An address that is not bound loses the device, as a fault would.
    pub fn step(&mut self, gpu: &mut Gpu) -> bool {
        let Some(batch) = self.batches.front().filter(|_| !gpu.is_lost) else { return false };
        let outcome = self.run(gpu, batch.next);
        if let Err(Stop::Unbound(address)) = outcome {
            eprintln!("mock GPU: a command touches {address:#x}, which is not bound");
            gpu.is_lost = true;
        }
        outcome.is_ok()
    }

    fn run(&mut self, gpu: &mut Gpu, address: u64) -> Step {
        let command = Command::fetch(&gpu.memory, address)?;
        let (first, mut next) = (command.0[0], address + 4 * command.0.len() as u64);
        match (first >> 29, first >> 23) {
            (CONTROL, END) => match self.returns.pop() {
                Some(caller) => next = caller,
                None => return self.finish_batch(&gpu.memory),
            },
            (CONTROL, JUMP) => {
                let is_call = command.bits(0, 22, 22) == 1;
                self.returns.extend(is_call.then_some(next));
                next = command.pair(1);
            }
            (CONTROL, operation) => self.control(&gpu.memory, operation, &command)?,
            (BLITTER, _) => blit(gpu, &command)?,
            _ if first >> 16 == KERNEL => self.run_kernel(gpu, &command)?,
            _ if first >> 16 == PIPE_CONTROL => write_at_end(
                &gpu.memory,
                command.bits(1, 14, 15),
                command.pair(2),
                command.pair(4),
            )?,
            _ => {}
        }
        self.batches[0].next = next;
        Ok(())
    }

    fn finish_batch(&mut self, memory: &Memory) -> Step {
        let mut fences = self.batches.pop_front().into_iter().flat_map(|batch| batch.fences);
        fences.try_for_each(|(address, value)| store_pair(memory, address, value))
    }

    fn control(&mut self, memory: &Memory, operation: u32, command: &Command) -> Step {
        let words = &command.0;
        match operation {
            SEMAPHORE => {
                let (a, b) = (word(memory, command.pair(2))?.load(SeqCst), words[1]);
                let comparisons = [a > b, a >= b, a < b, a <= b, a == b, a != b];
                if !comparisons[command.bits(0, 12, 14) as usize] {
                    return Err(Stop::Wait);
                }
            }
            STORE if words.len() > 4 => store_pair(memory, command.pair(1), command.pair(3))?,
            STORE => word(memory, command.pair(1))?.store(words[3], SeqCst),
            LOAD_REGISTERS => self.registers.extend(words[1..].chunks(2).map(|it| (it[0], it[1]))),
            STORE_REGISTER => word(memory, command.pair(2))?.store(self.register(words[1]), SeqCst),
            FLUSH => {
                write_at_end(memory, command.bits(0, 14, 15), command.pair(1), command.pair(3))?
            }
            ATOMIC => {
                let place = word(memory, command.pair(1))?;
                match command.bits(0, 8, 12) {
                    4 => place.swap(words[3], SeqCst),
                    5 => place.fetch_add(1, SeqCst),
                    6 => place.fetch_sub(1, SeqCst),
                    _ => place.fetch_add(words[3], SeqCst),
                };
            }
            _ => {}
        }
        Ok(())
    }

    fn register(&self, offset: u32) -> u32 {
        // Each engine has a global clock and its context's, at these places among its registers.
        match offset & 0xfff {
            0x358 | 0x3a8 => ticks() as u32,
            0x35c | 0x3ac => (ticks() >> 32) as u32,
            _ => self.registers.get(&offset).copied().unwrap_or(0),
        }
    }

    fn run_kernel(&mut self, gpu: &mut Gpu, command: &Command) -> Step {
        gpu.is_lost |= gpu.fatal_kernel == Some(gpu.counts.kernels + 1);
        let start = self.kernel_start.get_or_insert_with(Instant::now);
        if gpu.is_lost || gpu.holds_kernels || start.elapsed() < gpu.kernel_time {
            return Err(Stop::Wait);
        }
        self.kernel_start = None;
        gpu.counts.kernels += 1;

        // Five words say what to write at its end, and eight of its arguments follow them.
        let at = command.0.len() - 13;
        let (memory, address) = (&gpu.memory, command.pair(at + 1));
        match command.bits(at, 0, 1) {
            // Its start and its end, by both clocks.
            WRITE_TIME => (0..4).try_for_each(|stamp| match CARD.has_wide_timestamps() {
                true => store_pair(memory, address + 8 * stamp, ticks()),
                false => {
                    word(memory, address + 4 * stamp).map(|it| it.store(ticks() as u32, SeqCst))
                }
            }),
            what => write_at_end(memory, what, address, command.pair(at + 3)),
        }
    }
}

/// Copies rows. Fills change nothing.
fn blit(gpu: &mut Gpu, command: &Command) -> Step {
    let field = |index, low, high| u64::from(command.bits(index, low, high));
    gpu.counts.blits += 1;
    let (bytes, rows, [to, from], [to_pitch, from_pitch]) = match command.bits(0, 22, 28) {
        MEMORY_COPY => {
            let (has_rows, unit) =
                (field(0, 17, 18) == 1, if field(0, 19, 19) == 1 { 256 } else { 1 });
            let rows = if has_rows { field(2, 0, 17) + 1 } else { 1 };
            ((field(1, 0, 23) + 1) * unit, rows, [7, 5], [4, 3])
        }
        BLOCK_COPY => {
            let pixel_bytes = [1, 2, 4, 8, 12, 16][field(0, 19, 21) as usize];
            (field(3, 0, 15) * pixel_bytes, field(3, 16, 31), [4, 9], [1, 8])
        }
        _ => return Ok(()),
    };
    (0..rows).try_for_each(|row| {
        let start = |address, pitch| command.pair(address) + row * (field(pitch, 0, 17) + 1);
        copy(&gpu.memory, start(to, to_pitch), start(from, from_pitch), bytes)
    })
}

fn copy(memory: &Memory, to: u64, from: u64, bytes: u64) -> Step {
    let mut done = 0;
    while done < bytes {
        let find = |start| memory.translate(start + done).ok_or(Stop::Unbound(start + done));
        let ((to, room), (from, stock)) = (find(to)?, find(from)?);
        let piece = room.min(stock).min(bytes - done);
        // SAFETY: the driver keeps what it has bound.
        unsafe { to.copy_from(from, piece as usize) };
        done += piece;
    }
    Ok(())
}
