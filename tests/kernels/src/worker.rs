//! A device in a process of its own. A wrong kernel may hang or fault, which costs only the worker.

use std::cell::RefCell;
use std::env;
use std::ffi::{OsStr, OsString};
use std::io::{self, ErrorKind, Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use anywarp_forms::{Cuda, Device, Interpreter, Launch};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::assembler::Assembler;

type Request = (String, Launch, Vec<u8>);
type Reply = Result<Vec<u8>, String>;

pub struct Worker {
    device: OsString,
    time_limit: Duration,
    process: RefCell<Option<Process>>,
}

struct Process {
    child: Child,
    socket: UnixStream,
}

impl Worker {
    pub fn new(device: OsString, time_limit: Duration) -> Worker {
        Worker { device, time_limit, process: RefCell::new(None) }
    }

    fn start(&self) -> Result<Process> {
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(self.time_limit))?;
        let child = Command::new(env::current_exe()?)
            .args(["serve".as_ref(), "--device".as_ref(), self.device.as_os_str()])
            .env("ANYWARP_CACHE_SIZE", "0")
            .stdin(OwnedFd::from(theirs.try_clone()?))
            .stdout(OwnedFd::from(theirs))
            .spawn()?;
        Ok(Process { child, socket })
    }
}

impl Device for Worker {
    /// Only a process that has succeeded is used again.
    fn run(&self, ptx: &str, launch: &Launch, memory: &mut [u8]) -> Result<()> {
        let mut process = self.process.take().map_or_else(|| self.start(), Ok)?;
        send(&mut process.socket, &(ptx, launch, &*memory))?;
        let reply: Reply = receive(&mut process.socket).map_err(|error| match error.kind() {
            ErrorKind::WouldBlock => anyhow!("no answer in {:?}", self.time_limit),
            _ => anyhow!("the device's process ended"),
        })?;
        memory.copy_from_slice(&reply.map_err(Error::msg)?);
        self.process.replace(Some(process));
        Ok(())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The worker's side: answers requests on standard input until that ends.
pub fn serve(device: &OsStr) -> Result<()> {
    let device: Box<dyn Device> = match device.to_str() {
        Some("interpreter") => Box::new(Interpreter::BeforePasses),
        Some("passes") => Box::new(Interpreter::AfterPasses),
        Some("ptx") => Box::new(Interpreter::AsPtx),
        Some("ptxas") => Box::new(Assembler),
        _ => Box::new(Cuda::open(device)?),
    };
    while let Ok((ptx, launch, mut memory)) = receive::<Request>(&mut io::stdin()) {
        let outcome = device.run(&ptx, &launch, &mut memory);
        let reply: Reply = outcome.map(|()| memory).map_err(|error| format!("{error:#}"));
        send(&mut io::stdout(), &reply)?;
    }
    Ok(())
}

fn send(to: &mut impl Write, message: &impl Serialize) -> Result<()> {
    let bytes = postcard::to_stdvec(message)?;
    to.write_all(&bytes.len().to_le_bytes())?;
    to.write_all(&bytes)?;
    Ok(to.flush()?)
}

fn receive<T: DeserializeOwned>(from: &mut impl Read) -> io::Result<T> {
    let mut length = [0; size_of::<usize>()];
    from.read_exact(&mut length)?;
    let mut bytes = vec![0; usize::from_le_bytes(length)];
    from.read_exact(&mut bytes)?;
    postcard::from_bytes(&bytes).map_err(io::Error::other)
}
