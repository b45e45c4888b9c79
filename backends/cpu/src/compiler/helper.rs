//! The conversation with one helper process.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anywarp_cpu_abi::{Reply, Request, read_message, write_message};

use super::process::Process;

/// How much of a failed helper's standard error is quoted.
const QUOTED_BYTES: usize = 1000;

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
    pub fn ask(mut self, request: &Request) -> Result<(Reply, Helper), String> {
        let reply =
            write_message(&mut self.socket, request).and_then(|()| read_message(&mut self.socket));
        let cause = match reply {
            Ok(Some(reply)) => return Ok((reply, self)),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                return Err(format!(
                    "the compiler gave no answer in {} s; ANYWARP_COMPILE_TIMEOUT sets that limit",
                    self.timeout.as_secs()
                ));
            }
            Err(error) if error.kind() == ErrorKind::InvalidData => {
                format!("the compiler's answer is unusable: {error}")
            }
            Ok(None) | Err(_) => match self.process.end() {
                Some(status) => format!("the compiler ended without an answer ({status})"),
                None => "the compiler ended without an answer".into(),
            },
        };
        let mut words = [0; QUOTED_BYTES];
        let length = self.log.read_at(&mut words, 0).unwrap_or(0);
        match String::from_utf8_lossy(&words[..length]).trim() {
            "" => Err(cause),
            words => Err(format!("{cause}; it said {words:?}")),
        }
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
