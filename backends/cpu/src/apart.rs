//! Threads with a table of descriptors of their own. A host that closes all of its descriptors, as
//! a daemon does, and reuses their numbers, touches none of these; nor does its child inherit one.

use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, IntoRawFd};

use crate::thread;

const STACK_BYTES: usize = 2 << 20;
const FIRST_AFTER_STREAMS: libc::c_int = 3;

unsafe extern "C" {
    pub fn closefrom(lowest: libc::c_int);
}

/// Starts such a thread, which takes no signals. Its standard streams take no output.
pub fn spawn_apart(name: &str, body: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::spawn(name, STACK_BYTES, &[], || {
        leave_descriptors();
        // Nothing else may come to have the number of a standard stream.
        let nowhere = std::iter::from_fn(|| File::open("/").ok());
        for stream in nowhere.take_while(|file| file.as_raw_fd() < FIRST_AFTER_STREAMS) {
            _ = stream.into_raw_fd();
        }
        body();
    })
}

/// Containers allow the first way, and Linux before 5.9 has only the second. With neither, the
/// thread goes on with the host's table.
fn leave_descriptors() {
    // SAFETY: only this thread's copies are closed, and it has no use for them.
    unsafe {
        if libc::syscall(libc::SYS_close_range, 0, u32::MAX, libc::CLOSE_RANGE_UNSHARE) != 0
            && libc::unshare(libc::CLONE_FILES) == 0
        {
            closefrom(0);
        }
    }
}
