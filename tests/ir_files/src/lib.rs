//! File tests of passes: IR as a pass takes it, the line `; expected`, and IR as the pass leaves it.
//!
//! A file is named `PASS.ir` or `PASS.CASE.ir`. A line `; block X Y Z` gives the block's shape,
//! which is otherwise unknown. With `UPDATE_EXPECTED` set, the second half is written anew.

use std::path::{Path, PathBuf};
use std::{env, fs};

use anywarp_ir::{BlockShape, Kernel, Program};

/// Works on the program's entry function, and may look at the others.
pub type Pass = fn(&mut Kernel, &Program);

const DIVIDER: &str = "; expected\n";

/// Runs the files in the crate's `tests/passes`. Each pass must have one.
pub fn check(crate_folder: &str, passes: &[(&str, Pass)]) {
    let folder = fs::read_dir(Path::new(crate_folder).join("tests/passes")).unwrap();
    let files: Vec<PathBuf> = folder.map(|entry| entry.unwrap().path()).collect();
    for (name, _) in passes {
        assert!(files.iter().any(|file| pass_of(file) == *name), "{name} has no file test");
    }
    let mut failures = String::new();
    for file in &files {
        let pass = passes.iter().find(|(name, _)| *name == pass_of(file));
        let &(_, pass) = pass.unwrap_or_else(|| panic!("{} names no pass", file.display()));
        let text = fs::read_to_string(file).unwrap();
        let (input, expected) = text.split_once(DIVIDER).unwrap_or((&text, ""));
        let found = run(input, pass).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
        if env::var_os("UPDATE_EXPECTED").is_some() {
            fs::write(file, [input, DIVIDER, &found].concat()).unwrap();
        } else if found != expected {
            failures += &format!("{} now gives\n{found}\n", file.display());
        }
    }
    assert!(failures.is_empty(), "{failures}If that is right, run again with UPDATE_EXPECTED=1.");
}

fn pass_of(file: &Path) -> &str {
    file.file_prefix().and_then(|name| name.to_str()).unwrap_or_default()
}

fn run(input: &str, pass: Pass) -> Result<String, Box<dyn std::error::Error>> {
    let program: Program = input.parse()?;
    program.verify()?;
    let Program { parameter_bytes, shared_bytes, .. } = program;
    let function = program.functions[program.entry].clone();
    let mut kernel =
        Kernel { parameter_bytes, shared_bytes, ..Kernel::new(function, shape(input)?) };
    pass(&mut kernel, &program);
    kernel.function.verify()?;

    let Kernel { function, shared_bytes, local_bytes, waits, is_general, flushes, .. } = kernel;
    let facts = [
        (shared_bytes > 0, format!("; {shared_bytes} bytes of shared memory\n")),
        (local_bytes > 0, format!("; {local_bytes} bytes of local memory\n")),
        (waits, "; may wait for another block\n".into()),
        (is_general, "; in the general form\n".into()),
        (flushes, "; in the flushing mode\n".into()),
    ];
    let facts: String =
        facts.into_iter().filter_map(|(holds, text)| holds.then_some(text)).collect();
    Ok(format!("{facts}{} = {function}\n", program.entry))
}

fn shape(input: &str) -> Result<BlockShape, Box<dyn std::error::Error>> {
    let Some(sizes) = input.lines().find_map(|line| line.strip_prefix("; block ")) else {
        return Ok(BlockShape::Any);
    };
    let sizes: Vec<u32> = sizes.split(' ').map(str::parse).collect::<Result<_, _>>()?;
    Ok(BlockShape::Exact(sizes[..].try_into()?))
}
