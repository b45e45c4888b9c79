//! What the driver tells the `anywarp` command about a run, through a temporary folder.
//!
//! The command writes a [`Request`] there and names the folder in [`FOLDER_VARIABLE`]. Every process
//! of the run appends [`Record`]s to one file, each in a single write, so a crash loses none.

#![forbid(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

pub const FOLDER_VARIABLE: &str = "ANYWARP_RECORD_DIR";

/// The folder may outlive an upgrade, in a program that is still running.
const REQUEST_FILE: &str = "request-v1";
const RECORDS_FILE: &str = "records-v1";

/// What to record, besides what was refused.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Request {
    pub times: bool,
    pub calls: bool,
    pub memory: bool,
    pub ptx_folder: Option<PathBuf>,
}

/// Nanoseconds on the monotonic clock, which all processes share.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Span {
    pub start: u64,
    pub duration: u64,
}

#[derive(Serialize, Deserialize)]
pub struct Record {
    pub process: u32,
    pub event: Event,
}

#[derive(Serialize, Deserialize)]
pub enum Event {
    /// A context's first work went to the device of this name.
    Device(String),
    /// Work, timed by the device.
    Work {
        work: Work,
        stream: u64,
        span: Span,
    },
    /// Loading a module, or making a kernel ready for its first launch.
    Compile {
        kernel: Option<String>,
        thread: u32,
        span: Span,
        cache_hits: u32,
        cache_misses: u32,
    },
    Call {
        symbol: String,
        arguments: String,
        result: String,
        thread: u32,
        span: Span,
    },
    Refused(Missing),
    /// A kernel went wrong while it ran, with this code.
    Fault(String),
    /// Every allocation around one launch. `None` is past the limit on saved memory.
    Memory {
        kernel: String,
        allocations: Option<Vec<Allocation>>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub enum Work {
    Kernel { name: String, grid: [u32; 3], block: [u32; 3] },
    Graph,
    Transfer { kind: String, bytes: u64 },
}

/// Why valid CUDA did not run.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Missing {
    Instruction(String),
    Call(String),
    Other(String),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Allocation {
    /// How many allocations the process made before this one.
    pub number: u64,
    pub address: u64,
    pub bytes: u64,
    /// The names, for [`Folder::contents`], of what it held.
    pub before: String,
    pub after: String,
}

/// It keeps no file open, as a recorded program may close descriptors and reuse their numbers.
pub struct Folder {
    path: PathBuf,
}

impl Folder {
    /// The command's side. The folder exists and is empty.
    pub fn create(path: &Path, request: &Request) -> io::Result<Folder> {
        fs::write(
            path.join(REQUEST_FILE),
            postcard::to_stdvec(request).map_err(io::Error::other)?,
        )?;
        File::create(path.join(RECORDS_FILE))?;
        Ok(Folder { path: path.to_owned() })
    }

    /// The driver's side.
    pub fn open(path: &Path) -> io::Result<(Folder, Request)> {
        let request =
            postcard::from_bytes(&fs::read(path.join(REQUEST_FILE))?).map_err(io::Error::other)?;
        Ok((Folder { path: std::path::absolute(path)? }, request))
    }

    pub fn append(&self, event: Event) -> io::Result<()> {
        let record = Record { process: std::process::id(), event };
        let mut records = File::options().append(true).open(self.path.join(RECORDS_FILE))?;
        records.write_all(&postcard::to_stdvec(&record).map_err(io::Error::other)?)
    }

    pub fn records(&self) -> io::Result<Vec<Record>> {
        let bytes = fs::read(self.path.join(RECORDS_FILE))?;
        let (mut records, mut rest) = (Vec::new(), &bytes[..]);
        while !rest.is_empty() {
            let record;
            (record, rest) = postcard::take_from_bytes(rest).map_err(io::Error::other)?;
            records.push(record);
        }
        Ok(records)
    }

    /// Where saved memory of this name lies.
    pub fn contents(&self, name: &str) -> PathBuf {
        self.path.join(name)
    }
}
