//! The forms of the instruction tests as whole kernels, after the passes and written as PTX.
//! `tests/forms` holds that text to the recorded answers.

use std::path::Path;

use anywarp_forms::{BLOCK_THREADS, Batch, Family, HOME, KERNEL, as_ptx};
use ptx_frontend::{check, lower};

use crate::{assemble, dialects};

#[test]
fn ptxas_accepts_every_written_kernel() {
    let mut faults = String::new();
    for family in Family::all(Path::new(HOME)).unwrap() {
        for batch in Batch::all(&family, 0, false) {
            let units = [&*batch.ptx];
            let program = lower(&units, &check(&units).unwrap(), KERNEL).unwrap();
            let (_, module) = as_ptx(program, [BLOCK_THREADS, 1, 1]).unwrap();
            faults.extend(assemble(&module.text, dialects()[0]).err());
        }
    }
    assert!(faults.is_empty(), "{faults}");
}
