//! `anywarp compare`

mod agreement;
mod memory;
mod page;
mod stores;
mod times;
mod types;

use std::ffi::OsString;
use std::io::{self, Write};
use std::num::NonZero;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use anywarp_record::Request;
use tempfile::TempDir;

use crate::backend::Backend;
use crate::launch::CommandLine;
use crate::profile::Profile;
use crate::recording::{self, Attendance, Recording, Troubles};
use crate::{TROUBLE, devices, outputs, show};
use agreement::Tolerance;
use times::Comparison;

/// Compare kernel times, and results, between back ends or machines
///
/// Give a program after `--`, or profiles that `anywarp profile --output` saved. Ratios are to the
/// first back end or profile. The exit status is 1 if --check-memory finds a difference, and 2
/// if it finds none but could not look at all that kernels write.
#[derive(clap::Args)]
#[command(
    override_usage = "anywarp compare [OPTIONS] -- <PROGRAM>...\n       anywarp compare [OPTIONS] <PROFILE>...",
    after_help = "Examples:
  anywarp compare --backend nvidia,cpu --html report.html -- ./app
  anywarp compare --backend cpu,level-zero --check-memory --tolerance 1e-4 -- ./app
  anywarp compare h100.json laptop.json"
)]
pub struct Arguments {
    /// Profiles, which may come from different machines
    #[arg(value_name = "PROFILE", required_unless_present = "program")]
    #[arg(conflicts_with_all = ["program", "backends", "runs", "check_memory"])]
    profiles: Vec<PathBuf>,
    /// Where the program runs [default: each back end that works here]
    #[arg(long = "backend", short, value_name = "BACKEND,...", value_delimiter = ',')]
    backends: Vec<Backend>,
    /// Timed runs on each back end, after one that fills the caches
    #[arg(long, short, value_name = "N", default_value = "5")]
    runs: NonZero<usize>,
    /// Compare device memory after each launch, and name the first kernel that differs
    #[arg(long)]
    check_memory: bool,
    #[command(flatten)]
    tolerance: Tolerance,
    /// Save a self-contained page with charts
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    format: show::Format,
    /// The program and its arguments
    #[arg(last = true, value_hint = clap::ValueHint::CommandWithArguments)]
    program: Vec<OsString>,
}

pub fn main(arguments: Arguments) -> Result<ExitCode> {
    let program =
        Some(CommandLine { words: arguments.program.clone() }).filter(|it| !it.words.is_empty());
    let inputs = program.iter().flat_map(|program| outputs::read_by(program, ".".as_ref()));
    outputs::check(&arguments.html, inputs.chain(arguments.profiles.clone()))?;
    let comparison = match &program {
        None => of_profiles(&arguments.profiles)?,
        Some(program) => of_runs(program, &arguments)?,
    };
    if let Some(path) = &arguments.html {
        outputs::save(path, page::render(&comparison)?)?;
    }
    arguments.format.print(&comparison)?;
    Ok(match comparison.memory {
        Some(check) if check.difference.is_some() => ExitCode::FAILURE,
        Some(check) if !check.is_complete() => TROUBLE.into(),
        _ => ExitCode::SUCCESS,
    })
}

fn of_profiles(paths: &[PathBuf]) -> Result<Comparison> {
    let profiles = paths.iter().map(|path| Profile::read(path)).collect::<Result<Vec<_>>>()?;
    ensure!(profiles.len() > 1, "give at least two profiles, or a program after `--`");
    let stems =
        paths.iter().map(|path| path.file_stem().unwrap_or_default().to_string_lossy().into());
    Ok(Comparison::new(&labels(stems.collect()), &profiles))
}

fn of_runs(program: &CommandLine, arguments: &Arguments) -> Result<Comparison> {
    let backends = choose(&arguments.backends)?;
    let labels = labels(backends.iter().map(Backend::to_string).collect());
    let progress = show::progress((1 + arguments.runs.get()) * backends.len());
    let run = |backend: Backend, request: &Request| {
        progress.set_message(backend.to_string());
        run_quietly(program, backend, request).inspect(|_| progress.inc(1))
    };

    let ptx = arguments.check_memory.then(|| TempDir::with_prefix("anywarp-")).transpose()?;
    let ptx_folder = ptx.as_ref().map(|folder| folder.path().into());
    let first = Request { memory: arguments.check_memory, ptx_folder, ..Request::default() };
    let first = backends.iter().map(|&backend| run(backend, &first)).collect::<Result<Vec<_>>>()?;
    let memory = ptx.map(|ptx| memory::check(&labels, &first, ptx.path(), &arguments.tolerance));
    let memory = memory.transpose()?;
    // A program that checks itself fails on a wrong result, and then the difference is the answer.
    let is_explained = memory.as_ref().is_some_and(|check| check.difference.is_some());

    let ensure_success = |backend: Backend, recording: &Recording| {
        let Troubles { fault, missing } = recording.troubles()?;
        let failure = match (recording.exit_code(), fault) {
            _ if is_explained => return Ok(()),
            (0, Some(fault)) => format!("where {fault}"),
            (0, None) if missing.is_empty() => return Ok(()),
            (0, None) => "where a kernel cannot run".into(),
            (code, _) => format!("with exit status {code}"),
        };
        let output = recording.output_tail()?;
        progress.suspend(|| io::stderr().write_all(output.as_bytes()))?;
        bail!("the program failed on {backend}, {failure}")
    };
    backends.iter().zip(first).try_for_each(|(&backend, run)| ensure_success(backend, &run))?;
    let mut profiles =
        Vec::from_iter(backends.iter().map(|&backend| Profile::new(program, backend)));
    // Taking turns spreads the machine's changing load over all back ends.
    for _ in 0..arguments.runs.get() {
        for (&backend, profile) in backends.iter().zip(&mut profiles) {
            let recording = run(backend, &Request { times: true, ..Request::default() })?;
            ensure_success(backend, &recording)?;
            profile.add(&recording)?;
        }
    }
    ensure!(
        profiles.iter().any(|profile| !profile.devices.is_empty()),
        "{} gave no work to a CUDA device",
        program.words[0].display()
    );
    Ok(Comparison { memory, ..Comparison::new(&labels, &profiles) })
}

fn choose(named: &[Backend]) -> Result<Vec<Backend>> {
    if named.is_empty() {
        let usable =
            Vec::from_iter(Backend::CONCRETE.into_iter().filter(|&it| devices::open(it).is_ok()));
        ensure!(
            usable.len() > 1,
            "fewer than two back ends work here (see `anywarp doctor`); compare with another \
             machine through `anywarp profile --output`"
        );
        return Ok(usable);
    }
    ensure!(named.len() > 1, "name at least two back ends, as in --backend nvidia,cpu");
    named.iter().map(|&backend| Ok(devices::open(backend)?.backend)).collect()
}

/// Names that occur more than once are numbered.
fn labels(names: Vec<String>) -> Vec<String> {
    let times = |name: &String, among: &[String]| among.iter().filter(|it| *it == name).count();
    let label = |(index, name): (usize, &String)| match times(name, &names) {
        1 => name.clone(),
        _ => format!("{name} #{}", times(name, &names[..=index])),
    };
    names.iter().enumerate().map(label).collect()
}

fn run_quietly(program: &CommandLine, backend: Backend, request: &Request) -> Result<Recording> {
    let recording = recording::record(
        program.under(backend)?,
        request,
        Attendance::Unattended { limit: None },
    )?;
    ensure!(recording::interruption().is_none(), "interrupted");
    Ok(recording)
}
