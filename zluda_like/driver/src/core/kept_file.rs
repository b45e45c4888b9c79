//! Files that we keep from one call to the next. The host may close all of its descriptors between
//! calls and reuse their numbers, so these are open only in the table of a thread of ours. Whoever
//! needs one, in this process or another, opens it anew through `/proc`.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::os::unix::fs::MetadataExt;
use std::sync::mpsc;

use once_cell::sync::OnceCell;

use super::error::{Error, OPERATING_SYSTEM, OUT_OF_MEMORY, Result};

/// Where a file is open.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct Place {
    pub process: u64,
    thread: u64,
    descriptor: u64,
}

impl Place {
    /// In the calling thread.
    fn of(descriptor: i32) -> Place {
        // SAFETY: the call has no preconditions.
        let thread = unsafe { libc::gettid() } as u64;
        Place { process: std::process::id().into(), thread, descriptor: descriptor as u64 }
    }

    pub fn path(self) -> String {
        format!("/proc/{}/task/{}/fd/{}", self.process, self.thread, self.descriptor)
    }

    pub fn open(self) -> io::Result<File> {
        File::options().read(true).write(true).open(self.path())
    }
}

pub struct KeptFile {
    pub place: Place,
    pub inode: u64,
}

impl KeptFile {
    pub fn new(file: &File) -> Result<KeptFile> {
        let (given, inode) = (Place::of(file.as_raw_fd()), file.metadata().map_err(explain)?.ino());
        let kept = in_holder(move || given.open().map(|file| Place::of(file.into_raw_fd())));
        Ok(KeptFile { place: kept.flatten().map_err(explain)?, inode })
    }

    /// A file of zeros that lives in memory.
    pub fn empty(bytes: u64) -> Result<KeptFile> {
        // SAFETY: the name is a C string.
        let file = match unsafe { libc::memfd_create(c"anywarp".as_ptr(), libc::MFD_CLOEXEC) } {
            -1 => return Err(explain(io::Error::last_os_error())),
            // SAFETY: the descriptor is new, and nothing else owns it.
            descriptor => unsafe { File::from_raw_fd(descriptor) },
        };
        file.set_len(bytes).map_err(|_| OUT_OF_MEMORY)?;
        KeptFile::new(&file)
    }

    /// For use within one call, or to give to the program.
    pub fn open(&self) -> Result<File> {
        self.place.open().map_err(explain)
    }
}

impl Drop for KeptFile {
    fn drop(&mut self) {
        let descriptor = self.place.descriptor as i32;
        // SAFETY: in that thread, the descriptor is this file's.
        let _ = in_holder(move || drop(unsafe { File::from_raw_fd(descriptor) }));
    }
}

/// Runs something on the thread that holds the files.
fn in_holder<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    type Order = Box<dyn FnOnce() + Send>;
    static ORDERS: OnceCell<mpsc::Sender<Order>> = OnceCell::new();
    let orders = ORDERS.get_or_try_init(|| {
        let (orders, received) = mpsc::channel::<Order>();
        let serve = || received.into_iter().for_each(|order| order());
        anywarp_cpu::spawn_apart("anywarp-files", serve).map(|()| orders)
    })?;
    let (answer, answered) = mpsc::sync_channel(1);
    let _ = orders.send(Box::new(move || _ = answer.send(work())));
    answered.recv().map_err(io::Error::other)
}

fn explain(cause: io::Error) -> Error {
    OPERATING_SYSTEM.because(format_args!(
        "cannot open a file in memory: {cause}; see that /proc is mounted and ulimit -n high enough"
    ))
}
