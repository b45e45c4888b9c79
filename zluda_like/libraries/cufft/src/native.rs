//! Lines on the CPU, in the tiles of [`anywarp_fourier`].

use anywarp_base::{Cpu, Extent, Result, Routine, Stream};
use anywarp_fourier::{Lines, steps};

pub fn launch(stream: &Stream, lines: &Lines, scratch: u64, Cpu { isa, .. }: Cpu) -> Result {
    steps(lines, scratch).try_for_each(|step| {
        let (Lines { real, from, to, .. }, [read, written]) = (step.lines, step.spans());
        let extents = [
            Extent::vector(from.address, real, read, 1),
            Extent::vector(to.address, real, written, 1).written(),
        ];
        let (tiles, nanoseconds) = step.size(isa);
        let routine = Routine { name: "fft", tiles, nanoseconds };
        // SAFETY: on the CPU the extents stay where they are, and they are the step's spans.
        stream.on_host(routine, extents, move |range, _| unsafe { step.run(isa, range) })
    })
}
