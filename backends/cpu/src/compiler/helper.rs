//! The conversation with one helper process.

use std::fs::File;
use std::io::{self, ErrorKind, Seek};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::Duration;

use anywarp_cpu_abi::{Reply, Request, read_message, write_message};
use anywarp_device::Error;

use super::Failure;
use super::process::Process;

/// How much of a failed helper's standard error is quoted.
const QUOTED_BYTES: usize = 1000;
/// What a helper of another build says as it ends.
const OTHER_BUILD: &str = "the library and its compiler come from different builds";

pub struct Heard {
    pub reply: Reply,
    /// What it wrote to standard error meanwhile.
    pub log: Vec<u8>,
}

pub struct Helper {
    /// Its standard input and output. It is closed first, for a host that has changed its user may
    /// no longer send the process a signal.
    socket: UnixStream,
    process: Process,
    /// Its standard error, which must not reach the host's.
    log: File,
    timeout: Duration,
}

impl Helper {
    pub fn start(program: &Path, timeout: Duration) -> io::Result<Helper> {
        let (socket, theirs) = UnixStream::pair()?;
        let log = memory_file()?;
        socket.set_read_timeout(Some(timeout))?;
        socket.set_write_timeout(Some(timeout))?;
        let process = Process::spawn(program, [theirs.as_fd(), theirs.as_fd(), log.as_fd()])?;
        Ok(Helper { process, socket, log, timeout })
    }

    /// The socket of an idle helper has nothing to say, unless it is closed.
    pub fn if_running(self) -> Option<Helper> {
        let mut socket =
            libc::pollfd { fd: self.socket.as_raw_fd(), events: libc::POLLIN, revents: 0 };
        // SAFETY: the pointer is to a local.
        (unsafe { libc::poll(&raw mut socket, 1, 0) } == 0).then_some(self)
    }

    /// A helper that fails is ended, and the error says what became of it.
    pub fn ask(mut self, request: &Request) -> Result<(Heard, Helper), Failure> {
        let reply =
            write_message(&mut self.socket, request).and_then(|()| read_message(&mut self.socket));
        let (kind, cause): (fn(_) -> _, _) = match reply {
            Ok(Some(reply)) => {
                return Ok((Heard { reply, log: self.take_log().unwrap_or_default() }, self));
            }
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                let cause = format!(
                    "the compiler gave no answer in {} s; ANYWARP_COMPILE_TIMEOUT sets that limit",
                    self.timeout.as_secs()
                );
                return Err(Failure { kind: Error::Limit, cause });
            }
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                (Error::Compiler, format!("the compiler's answer is unusable: {error}"))
            }
            Ok(None) | Err(_) => match self.process.end() {
                Some(status) if status.signal() == Some(libc::SIGKILL) => (
                    Error::Limit,
                    format!(
                        "the compiler ended without an answer ({status}), as when memory runs out"
                    ),
                ),
                Some(status) => {
                    (Error::Bug, format!("the compiler ended without an answer ({status})"))
                }
                None => (Error::Bug, "the compiler ended without an answer".into()),
            },
        };
        let mut words = [0; QUOTED_BYTES];
        let length = self.log.read_at(&mut words, 0).unwrap_or(0);
        match String::from_utf8_lossy(&words[..length]).trim() {
            "" => Err(Failure { kind, cause }),
            words if words.contains(OTHER_BUILD) => {
                let cause = format!("{OTHER_BUILD} of anywarp; install anywarp again, whole");
                Err(Failure { kind: Error::Compiler, cause })
            }
            words => Err(Failure { kind, cause: format!("{cause}; it said {words:?}") }),
        }
    }

    /// The helper shares the file's position, and is idle.
    fn take_log(&mut self) -> io::Result<Vec<u8>> {
        let mut log = vec![0; self.log.stream_position()? as usize];
        self.log.read_exact_at(&mut log, 0)?;
        self.log.set_len(0)?;
        self.log.rewind().map(|()| log)
    }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string.
    match unsafe { libc::memfd_create(c"anywarp-compiler-log".as_ptr(), libc::MFD_CLOEXEC) } {
        -1 => Err(io::Error::last_os_error()),
        // SAFETY: the descriptor is new, and nothing else owns it.
        descriptor => Ok(unsafe { File::from_raw_fd(descriptor) }),
    }
}
