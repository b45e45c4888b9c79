//! A kernel with its launch, its memory and what must become of that, and all this as a PTX file.

use std::fmt;
use std::ops::Range;

use anyhow::{Context, Result, anyhow, bail, ensure};
use anywarp_forms::{Device, Launch};
use ptx_frontend::ir::{BlockShape, Cfg, Op, Program};
use ptx_frontend::{check, lower};

pub const KERNEL: &str = "test";
const DIRECTIVE: &str = "//!";
const WORDS_PER_LINE: usize = 8;
const DIFFERENCES_SHOWN: usize = 6;

#[derive(Clone)]
pub struct Case {
    pub ptx: String,
    pub launch: Launch,
    pub before: Vec<u32>,
    pub after: Vec<u32>,
    /// The words that may end with any value.
    pub open: Vec<Range<usize>>,
    /// Whether the passes must make a state machine of it, or must not.
    pub is_general: Option<bool>,
}

/// What memory holds where a file says `noise`.
pub fn noise(word: u32) -> u32 {
    let mixed = (word + 1).wrapping_mul(0x9e37_79b9);
    let mixed = (mixed ^ mixed >> 15).wrapping_mul(0x85eb_ca6b);
    mixed ^ mixed >> 13
}

impl Case {
    pub fn new(ptx: String, launch: Launch, memory: Vec<u32>) -> Case {
        Case {
            ptx,
            launch,
            before: memory.clone(),
            after: memory,
            open: Vec::new(),
            is_general: None,
        }
    }

    /// Gives the memory that the kernel leaves.
    pub fn run(&self, device: &dyn Device) -> Result<Vec<u32>> {
        let mut bytes: Vec<u8> = self.before.iter().flat_map(|word| word.to_le_bytes()).collect();
        device.run(&self.ptx, &self.launch, &mut bytes)?;
        Ok(bytes.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
    }

    pub fn check(&self, device: &dyn Device) -> Result<()> {
        let found = self.run(device)?;
        let is_open = |at| self.open.iter().any(|words| words.contains(&at));
        let wrong: Vec<usize> =
            (0..found.len()).filter(|&at| found[at] != self.after[at] && !is_open(at)).collect();
        let describe =
            |&at: &usize| format!("word {at} is {:#x}, not {:#x}", found[at], self.after[at]);
        let shown: Vec<_> = wrong.iter().take(DIFFERENCES_SHOWN).map(describe).collect();
        ensure!(wrong.is_empty(), "wrong words ({}): {}", wrong.len(), shown.join("; "));
        Ok(())
    }

    pub fn check_form(&self) -> Result<()> {
        let Some(expected) = self.is_general else { return Ok(()) };
        let units = [&*self.ptx];
        let program = lower(&units, &check(&units)?, KERNEL)?;
        let found = anywarp_passes::run(program, BlockShape::Exact(self.launch.block))?.is_general;
        ensure!(found == expected, "it takes the {} form", if found { "general" } else { "fast" });
        Ok(())
    }

    /// The IR must read back from its text, both as lowered and after the passes.
    pub fn check_text(&self) -> Result<()> {
        let units = [&*self.ptx];
        let lowered = lower(&units, &check(&units)?, KERNEL)?;
        let mut passed = lowered.clone();
        passed.functions[passed.entry] =
            anywarp_passes::run(lowered.clone(), BlockShape::Any)?.function;
        for program in [lowered, passed] {
            let text = program.to_string();
            let read: Program = text.parse()?;
            read.verify()?;
            ensure!(read.to_string() == text, "this text reads back as other IR:\n{text}");
            let operations = |program: &Program| -> Vec<Op> {
                let blocks = program.functions.values().flat_map(|function| {
                    Cfg::new(function).order.into_iter().map(|block| &function.blocks[block])
                });
                blocks.flat_map(|data| &data.insts).map(|inst| inst.op).collect()
            };
            ensure!(operations(&read) == operations(&program), "this text loses a detail:\n{text}");
        }
        Ok(())
    }

    pub fn parse(text: &str) -> Result<Case> {
        let text = text.trim_start_matches('\u{feff}');
        let mut case = Case::new(text.into(), Launch::linear(KERNEL, 1, 1), Vec::new());
        for (number, line) in (1..).zip(text.lines()) {
            if let Some(directive) = line.trim().strip_prefix(DIRECTIVE) {
                case.apply(directive).with_context(|| format!("line {number}"))?;
            }
        }
        ensure!(case.before != case.after, "no `{DIRECTIVE} expect` line asks for any change");
        Ok(case)
    }

    fn apply(&mut self, directive: &str) -> Result<()> {
        let (key, value) = directive.split_once(':').context("a colon is missing")?;
        match key.split_whitespace().collect::<Vec<_>>()[..] {
            ["grid"] => self.launch.grid = sizes(value)?,
            ["block"] => self.launch.block = sizes(value)?,
            ["shared"] => self.launch.shared_bytes = number(value.trim())?,
            ["arguments"] => self.launch.arguments = words(value)?,
            ["form"] if matches!(value.trim(), "fast" | "general") => {
                self.is_general = Some(value.trim() == "general");
            }
            [fill @ ("zeros" | "noise")] => {
                let word = |at| if fill == "noise" { noise(at) } else { 0 };
                self.before = (0..number(value.trim())?).map(word).collect();
                self.after = self.before.clone();
            }
            ["input", at] => {
                overwrite(&mut self.before, at, value)?;
                overwrite(&mut self.after, at, value)?;
            }
            ["expect", at] => overwrite(&mut self.after, at, value)?,
            ["open", at] => {
                let at = number(at)? as usize;
                self.open.push(at..at + number(value.trim())? as usize);
            }
            _ => bail!("{:?} is not a directive", directive.trim()),
        }
        Ok(())
    }
}

fn number(text: &str) -> Result<u32> {
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16),
        None => text.parse().or_else(|_| text.parse().map(i32::cast_unsigned)),
    };
    parsed.with_context(|| format!("{text:?} is not a 32-bit number"))
}

/// Items such as `7`, `7*3`, `0..4` and `12..0/-4`.
fn words(text: &str) -> Result<Vec<u32>> {
    let mut words = Vec::new();
    for item in text.split_whitespace() {
        let (item, copies) = item.split_once('*').unwrap_or((item, "1"));
        let run = match item.split_once("..") {
            Some((start, rest)) => {
                let (end, step) = rest.split_once('/').unwrap_or((rest, "1"));
                let (start, end, step) = (number(start)?, number(end)?, number(step)?);
                let count = end.wrapping_sub(start).cast_signed().checked_div(step.cast_signed());
                let count = count.filter(|&count| count > 0).context("a range is empty")?;
                (0..count as u32).map(|nth| start.wrapping_add(nth.wrapping_mul(step))).collect()
            }
            None => vec![number(item)?],
        };
        words.extend(run.repeat(number(copies)? as usize));
    }
    Ok(words)
}

fn sizes(text: &str) -> Result<[u32; 3]> {
    let mut sizes = words(text)?;
    sizes.resize(sizes.len().max(3), 1);
    sizes.try_into().map_err(|_| anyhow!("there are only three axes"))
}

fn overwrite(memory: &mut [u32], at: &str, text: &str) -> Result<()> {
    let (at, words) = (number(at)? as usize, words(text)?);
    let place = memory.get_mut(at..at + words.len());
    place.context("memory, as `zeros` or `noise` gave it, is too short")?.copy_from_slice(&words);
    Ok(())
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Launch { grid, block, shared_bytes, arguments, .. } = &self.launch;
        let list = |numbers: &[u32]| numbers.iter().map(|n| format!(" {n}")).collect::<String>();
        writeln!(f, "{DIRECTIVE} grid:{}\n{DIRECTIVE} block:{}", list(grid), list(block))?;
        writeln!(f, "{DIRECTIVE} shared: {shared_bytes}")?;
        writeln!(f, "{DIRECTIVE} arguments:{}", list(arguments))?;
        writeln!(f, "{DIRECTIVE} noise: {}", self.before.len())?;
        let noise: Vec<u32> = (0..self.before.len() as u32).map(noise).collect();
        write_changes(f, "input", &noise, &self.before)?;
        writeln!(f, "{}", self.ptx)?;
        for words in &self.open {
            writeln!(f, "{DIRECTIVE} open {}: {}", words.start, words.len())?;
        }
        write_changes(f, "expect", &self.before, &self.after)
    }
}

fn write_changes(f: &mut fmt::Formatter, key: &str, old: &[u32], new: &[u32]) -> fmt::Result {
    let mut at = 0;
    while let Some(start) = (at..new.len()).find(|&at| old[at] != new[at]) {
        at = new.len().min(start + WORDS_PER_LINE);
        let words: String = new[start..at].iter().map(|word| format!(" {word:#x}")).collect();
        writeln!(f, "{DIRECTIVE} {key} {start}:{words}")?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_may_repeat_and_count() {
        let expected = [7, 7, u32::MAX, 16, 0, 1, 0, 1, 8, 4];
        assert_eq!(words("7*2 -1 0x10 0..2*2 8..0/-4").unwrap(), expected);
    }

    #[test]
    fn a_written_case_reads_back() {
        let text =
            "//! block: 8 8\n//! zeros: 20\n//! input 1: 5\n//! expect 9: 1..12\n//! open 2: 3";
        let case = Case { ptx: String::new(), ..Case::parse(text).unwrap() };
        let again = Case::parse(&case.to_string()).unwrap();
        assert_eq!((again.launch.block, again.open[0].clone()), ([8, 8, 1], 2..5));
        assert_eq!((again.before, again.after), (case.before, case.after));
    }

    #[test]
    fn a_file_must_expect_something_that_fits() {
        let error = |text| format!("{:#}", Case::parse(text).err().unwrap());
        assert!(error("//! zeros: 4").contains("expect"));
        assert!(error("//! zeros: 4\n//! expect 3: 1 2").starts_with("line 2: memory"));
        assert!(error("//! blok: 4").contains("not a directive"));
    }
}
