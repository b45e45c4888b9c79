//! Lines of any length and type. Some at a time are loaded into scratch as dense complex lines,
//! transformed there, and stored. A length with a large prime factor becomes Bluestein's
//! convolution, of a length that has none.

mod ends;
mod passes;
mod roots;

use anywarp_base::{Element, Recipe, Result, Stream, cpu, unsupported};
use anywarp_fourier::{Kind, Lines, Side, padded_length, radices};

use self::ends::{End, Job, Task};
use self::passes::Pass;
use crate::native;

const GREATEST_RADIX: u64 = 13;
/// Small data may take this much, to spare launches.
const LEAST_BUDGET: u64 = 64 << 10;
/// On the CPU, what is loaded should stay in the caches until it is stored.
const CACHED_BYTES: u64 = 2 << 20;

pub fn kernels() -> Vec<Recipe> {
    use Element::*;
    let moves = [F16, Bf16, F32, F64].map(|real| [Task::Load, Task::Store].map(|it| End(it, real)));
    let filters = [F32, F64].map(|real| [Task::Chirp, Task::Filter].map(|it| End(it, real)));
    let passes =
        [F32, F64].map(|real| [2, 3, 4, 5, 7, 8, 11, 13].map(|radix| Pass { real, radix }));
    let ends = moves.into_iter().chain(filters).flatten().map(Recipe::new);
    ends.chain(passes.into_iter().flatten().map(Recipe::new)).collect()
}

/// The scratch has two buffers, and for a convolution one more line for its filter.
struct Buffers {
    /// Of each line in them.
    length: u64,
    lines: u64,
    line_bytes: u64,
    is_convolution: bool,
}

impl Buffers {
    fn new(lines: &Lines, budget: u64) -> Buffers {
        let inner = lines.inner_length();
        let is_convolution = radices(inner, GREATEST_RADIX).is_none();
        let length = if is_convolution { padded_length(inner) } else { inner };
        let line_bytes = length * 2 * lines.real.sum().bytes() as u64;
        let budget = if cpu().is_some() { budget.min(CACHED_BYTES) } else { budget };
        let room = (budget.max(LEAST_BUDGET) / line_bytes).saturating_sub(is_convolution.into());
        Buffers { length, lines: (room / 2).clamp(1, lines.count()), line_bytes, is_convolution }
    }
}

/// It is within the budget, unless one line needs more.
pub fn scratch_bytes(lines: &Lines, budget: u64) -> u64 {
    let Buffers { lines, line_bytes, is_convolution, .. } = Buffers::new(lines, budget);
    (2 * lines + u64::from(is_convolution)) * line_bytes
}

pub fn launch(stream: &Stream, lines: &Lines, scratch: u64, budget: u64) -> Result {
    let Buffers { length, lines: most, line_bytes, is_convolution } = Buffers::new(lines, budget);
    if is_convolution && lines.inner_length() > i32::MAX as u64 {
        return unsupported("a transform of over 2^31 elements with a large prime factor");
    }
    let [first, second, filter] = [0, 1, 2].map(|index| scratch + index * most * line_bytes);
    let (real, radices) =
        (lines.real.sum(), radices(length, GREATEST_RADIX).expect("its factors are small"));
    let job = Job::new(lines, length, is_convolution, filter);
    // Each pass goes from one buffer to the other. Host code is one pass.
    let is_odd = cpu().is_some() || radices.len() % 2 == 1;
    let transform = |count: u64, [from, to]: [u64; 2]| {
        let counts = [count, 1, 1, 1];
        let side = |address| Side::dense(address, length, counts);
        let dense =
            Lines { kind: Kind::Forward, real, length, counts, from: side(from), to: side(to) };
        match cpu() {
            Some(cpu) => native::launch(stream, &dense, 0, cpu),
            None => passes::launch(stream, &dense, &radices),
        }
        .map(|()| if is_odd { [to, from] } else { [from, to] })
    };
    if is_convolution {
        let buffers = if is_odd { [first, filter] } else { [filter, first] };
        End(Task::Chirp, real).launch(stream, &Job { buffer: buffers[0], lines: 1, ..job })?;
        transform(1, buffers)?;
    }
    for start in (0..lines.count()).step_by(most as usize) {
        let job = Job { first: start, lines: most.min(lines.count() - start), ..job };
        End(Task::Load, lines.real).launch(stream, &Job { buffer: first, ..job })?;
        let mut buffers = transform(job.lines, [first, second])?;
        if is_convolution {
            End(Task::Filter, real).launch(stream, &Job { buffer: buffers[0], ..job })?;
            buffers = transform(job.lines, buffers)?;
        }
        End(Task::Store, lines.real).launch(stream, &Job { buffer: buffers[0], ..job })?;
    }
    Ok(())
}
