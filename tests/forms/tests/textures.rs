//! Compares what `tests/textures/sample.cu` prints with what it printed on hardware.

use std::collections::BTreeMap;
use std::fs::File;

use anyhow::{Context, Result, ensure};
use anywarp_tests::{Nvcc, Run, repository};

fn parse(line: &str) -> Result<(&str, Vec<u32>)> {
    let (case, numbers) = line.split_once(' ').context("a line is cut short")?;
    let words = numbers.split(' ').skip(1).map(|word| u32::from_str_radix(word, 16));
    Ok((case, words.collect::<Result<_, _>>()?))
}

/// Any NaN stands for any other. Integers can look like NaNs, but only odd texels make real ones.
fn agree(case: &str, expected: u32, found: u32) -> bool {
    let are_nans = [expected, found].map(|bits| f32::from_bits(bits).is_nan()) == [true; 2];
    expected == found || (are_nans && case.contains("odd"))
}

pub fn match_the_hardware(on_device: fn(Run) -> Run) -> Result<()> {
    let folder = repository().join("tests/textures");
    let answers =
        String::from_utf8(zstd::decode_all(File::open(folder.join("answers.txt.zst"))?)?)?;
    let program = Nvcc::cuda13().flags("-arch=compute_75").build(folder.join("sample.cu"));
    let outcome = on_device(Run::program(program)).finish();
    outcome.assert_success().assert_silent();
    ensure!(outcome.stdout.lines().count() == answers.lines().count(), "record the answers again");

    let mut faults = BTreeMap::<&str, Vec<String>>::new();
    for (answer, line) in answers.lines().zip(outcome.stdout.lines()) {
        let ((case, expected), (printed, found)) = (parse(answer)?, parse(line)?);
        ensure!(printed == case, "{printed} stands where {case} was recorded");
        if !expected.iter().zip(found).all(|(&expected, found)| agree(case, expected, found)) {
            faults.entry(case).or_default().push(format!("{line}, not {expected:x?}"));
        }
    }
    ensure!(faults.is_empty(), "{faults:#?}");
    Ok(())
}
