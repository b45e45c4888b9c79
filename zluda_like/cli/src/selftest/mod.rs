//! `anywarp selftest`
//!
//! A check may hang, crash or spoil its context, so a worker process runs them, and tells each
//! verdict in a line. When it ends early, another goes on from the next check.

mod checks;
mod driver;
mod kernels;
mod launches;
mod memory;
mod timings;

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, ExitCode, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, io, thread};

use anyhow::{Result, bail};
use wait_timeout::ChildExt;

use crate::backend::{self, Backend};
use crate::installation::{LIBRARY, library_folder};
use checks::{Check, FAILED, Risk};
use driver::Driver;

const TIME_LIMIT: Duration = Duration::from_secs(60);
/// A process that is stuck in the kernel's driver outlives even a kill.
const TIME_TO_END: Duration = Duration::from_secs(5);
/// Starts each line of the worker's, as drivers print on its standard output too.
const SAYS: &str = "selftest says ";

/// Check this installation on this machine's hardware
///
/// Runs small kernels that try what differs most between devices, times a copy, a launch and a
/// matrix product, and prints a report for a bug tracker. It needs no CUDA toolkit. The exit status
/// is 1 if a check fails.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  anywarp selftest
  CUDA_VISIBLE_DEVICES=1 anywarp selftest --backend level-zero")]
pub struct Arguments {
    #[command(flatten)]
    choice: backend::Choice,
    /// Be the worker, from this check on
    #[arg(long, hide = true)]
    work_from: Option<usize>,
}

pub fn main(Arguments { choice, work_from }: Arguments) -> Result<ExitCode> {
    match work_from {
        Some(first) => work(first),
        None => report(choice.backend),
    }
}

fn report(backend: Backend) -> Result<ExitCode> {
    let mut out = io::stdout();
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    writeln!(out, "anywarp   {}", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "system    Linux {} {}", kernel.trim(), env::consts::ARCH)?;
    writeln!(out, "back end  {backend}")?;
    let (first, description) = Worker::start(backend, 0)?;
    writeln!(out, "{description}\n")?;

    let (mut worker, mut failures) = (Some(first), 0);
    for (number, check) in checks::all().iter().enumerate() {
        write!(out, "{:<48}", check.name)?;
        out.flush()?;
        let ready = worker.take().map_or_else(|| Worker::start(backend, number).map(|it| it.0), Ok);
        let verdict = match ready {
            Ok(mut ready) => {
                let verdict = ready.verdict(check);
                worker = (!check.spoils(&verdict)).then_some(ready);
                verdict
            }
            Err(error) => format!("{FAILED}{error:#}"),
        };
        failures += usize::from(verdict.starts_with(FAILED));
        writeln!(out, "{verdict}")?;
    }
    writeln!(out, "\n{failures} failed")?;
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn work(first: usize) -> Result<ExitCode> {
    let say = |text: &str| writeln!(io::stdout(), "\n{SAYS}{}", serde_json::json!(text));
    let no_core_file = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: both only change what becomes of this process when it, or its parent, ends.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CORE, &no_core_file);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL);
    }
    let driver: &Driver = Box::leak(Box::new(Driver::open(&library_folder()?.join(LIBRARY))?));
    say(&driver.describe()?)?;
    for check in checks::all().iter().skip(first) {
        let verdict = check.run(driver);
        say(&verdict)?;
        if check.spoils(&verdict) {
            break;
        }
    }
    Ok(ExitCode::SUCCESS)
}

struct Worker {
    process: Child,
    sayings: Receiver<String>,
    is_stuck: bool,
}

impl Worker {
    /// With its description of the device.
    fn start(backend: Backend, first: usize) -> Result<(Worker, String)> {
        let mut command = Command::new(env::current_exe()?);
        command.args(["selftest", "--work-from", &first.to_string()]);
        command.env("ANYWARP_BACKEND", backend.to_string());
        let mut process = command.stdout(Stdio::piped()).spawn()?;
        let lines = BufReader::new(process.stdout.take().expect("a pipe")).split(b'\n');
        let (sender, sayings) = mpsc::channel();
        thread::spawn(move || {
            for line in lines.map_while(Result::ok).filter(|line| !line.is_empty()) {
                let said = line.strip_prefix(SAYS.as_bytes()).map(serde_json::from_slice);
                match said {
                    Some(Ok(text)) => drop(sender.send(text)),
                    _ => eprintln!("{}", String::from_utf8_lossy(&line)),
                }
            }
        });
        let mut worker = Worker { process, sayings, is_stuck: false };
        match worker.listen() {
            Ok(description) => Ok((worker, description)),
            Err(silence) => bail!("the driver does not start: {silence}"),
        }
    }

    fn verdict(&mut self, check: &Check) -> String {
        self.listen().unwrap_or_else(|silence| match check.risk {
            Risk::EndsTheProcess if !self.is_stuck => silence,
            _ => format!("{FAILED}{silence}"),
        })
    }

    /// What it says next, or else why it said nothing.
    fn listen(&mut self) -> Result<String, String> {
        self.sayings.recv_timeout(TIME_LIMIT).map_err(|cause| {
            let has_closed = cause == RecvTimeoutError::Disconnected;
            match has_closed.then(|| self.process.wait_timeout(TIME_TO_END)) {
                Some(Ok(Some(status))) => format!("the process ends with {status}"),
                _ => {
                    self.is_stuck = true;
                    format!("no answer within {} s", TIME_LIMIT.as_secs())
                }
            }
        })
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        if self.is_stuck || !matches!(self.process.wait_timeout(TIME_TO_END), Ok(Some(_))) {
            drop(self.process.kill().and_then(|()| self.process.wait_timeout(TIME_TO_END)));
        }
    }
}
