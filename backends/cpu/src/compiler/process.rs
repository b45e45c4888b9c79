//! A process that takes nothing from the host program, is not its child, and dies with its thread.
//!
//! A child that is made with no exit signal is hidden from `wait` and raises no `SIGCHLD`, but only
//! until it executes a program. So such a child, the minder, stays in between and is the program's
//! parent. Leaving the program an orphan would not do: in a container the host is often the very
//! process that inherits orphans.
//!
//! Both borrow the host's memory. A `fork` would run the host's fork handlers and write-protect all
//! of it. So they neither allocate nor lock, and call the system directly where a sanitizer would
//! step in.

use std::ffi::{CString, c_char, c_int, c_void};
use std::io::Read;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::{env, io, ptr};

use libc::{SIGCHLD, SIGKILL, SIGTERM, syscall};

use crate::apart::closefrom;
use crate::memory::{Access, Mapping};

const STACK_BYTES: usize = 64 << 10;
const LAST_SIGNAL: c_int = 64;
const SIGNAL_SET_BYTES: usize = 8;
/// The descriptor on which the program's process number is reported, or an error's negated code.
const REPORTS: c_int = 3;
/// The minder passes on a signal that ended the program as a shell does, by adding this.
const SIGNALLED: c_int = 128;
const NOWHERE: *mut c_void = ptr::null_mut();

pub struct Process {
    /// Gone once it is reaped, for the number may then be reused.
    minder: Option<libc::pid_t>,
    _stacks: Mapping,
}

struct Plan {
    arguments: [*const c_char; 2],
    environment: Vec<*const c_char>,
    /// The standard streams, and then [`REPORTS`].
    descriptors: [c_int; 4],
    parent: libc::pid_t,
    program_stack: usize,
}

impl Process {
    /// The calling thread blocks all signals, and the streams are numbered from 3.
    pub fn spawn(program: &Path, streams: [BorrowedFd; 3]) -> io::Result<Process> {
        let program = CString::new(program.as_os_str().as_bytes())?;
        // Without LD_PRELOAD and its kin, which are meant for the host.
        let variables: Vec<CString> = env::vars_os()
            .filter(|(name, _)| !name.as_bytes().starts_with(b"LD_"))
            .map(|(name, value)| CString::new([name.as_bytes(), value.as_bytes()].join(&b'=')))
            .collect::<Result<_, _>>()?;
        let stacks = Mapping::new(2 * STACK_BYTES, Access::Data)?;
        let (mut reports, reporter) = io::pipe()?;
        let [input, output, errors] = streams.map(|stream| stream.as_raw_fd());
        let mut plan = Plan {
            arguments: [program.as_ptr(), ptr::null()],
            environment: variables.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect(),
            descriptors: [input, output, errors, reporter.as_raw_fd()],
            parent: std::process::id() as libc::pid_t,
            program_stack: stacks.start() + STACK_BYTES,
        };
        let (stack, plan) = (stacks.range().end as *mut _, (&raw mut plan).cast());
        // SAFETY: the stack lasts until the minder is reaped, and the plan until the reports end.
        let start =
            |flags| Some(unsafe { libc::clone(mind, stack, flags, plan) }).filter(|&it| it > 0);
        // Emulators make only ordinary children. QEMU refuses any other, and Valgrind aborts.
        let is_valgrind = env::var("LD_PRELOAD").is_ok_and(|list| list.contains("vgpreload"));
        let hidden = if is_valgrind { None } else { start(libc::CLONE_VM) };
        let minder = hidden.or_else(|| start(SIGCHLD)).ok_or_else(io::Error::last_os_error)?;
        let process = Process { minder: Some(minder), _stacks: stacks };

        drop(reporter);
        let mut reported = Vec::new();
        reports.read_to_end(&mut reported)?;
        match reported.first_chunk().map_or(-libc::ECHILD, |&bytes| c_int::from_ne_bytes(bytes)) {
            code @ ..0 => Err(io::Error::from_raw_os_error(-code)),
            pid => {
                // If a compile takes the machine's last memory, the system ends it and not the host.
                _ = std::fs::write(format!("/proc/{pid}/oom_score_adj"), "1000");
                Ok(process)
            }
        }
    }

    /// Kills the program if need be.
    pub fn end(&mut self) -> Option<ExitStatus> {
        let (minder, mut status) = (self.minder.take()?, 0);
        // SAFETY: the number is that of our own child, and the pointer is to a local.
        let reaped = unsafe {
            libc::kill(minder, SIGTERM);
            libc::waitpid(minder, &raw mut status, libc::__WALL)
        };
        let signal = Some(libc::WEXITSTATUS(status) - SIGNALLED).filter(|&signal| signal > 0);
        (reaped == minder).then(|| ExitStatus::from_raw(signal.unwrap_or(status)))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.end();
    }
}

/// Starts the program, and ends with it. `SIGTERM` tells it to kill the program.
extern "C" fn mind(plan: *mut c_void) -> c_int {
    // SAFETY: the plan and all that it points to are ours until the reports are closed.
    unsafe {
        let plan = &mut *plan.cast::<Plan>();
        if !die_with(plan.parent) {
            return 1;
        }
        // A Ctrl-C that the host survives must not end its compiler.
        libc::setpgid(0, 0);
        for (number, descriptor) in plan.descriptors.into_iter().enumerate() {
            syscall(libc::SYS_dup2, descriptor, number);
        }
        syscall(libc::SYS_fcntl, REPORTS, libc::F_SETFD, libc::FD_CLOEXEC);
        closefrom(REPORTS + 1);
        let default_action = [libc::SIG_DFL, libc::SA_NOCLDSTOP as usize, 0, 0];
        for signal in 1..=LAST_SIGNAL {
            syscall(
                libc::SYS_rt_sigaction,
                signal,
                default_action.as_ptr(),
                NOWHERE,
                SIGNAL_SET_BYTES,
            );
        }

        plan.parent = libc::getpid();
        let (stack, flags) = (plan.program_stack, libc::CLONE_VM | libc::CLONE_VFORK | SIGCHLD);
        let program = libc::clone(execute, stack as *mut _, flags, ptr::from_mut(plan).cast());
        if program < 0 {
            return report_failure();
        }
        report(program);
        closefrom(0);

        let (awaited, mut status) = (1_u64 << (SIGCHLD - 1) | 1 << (SIGTERM - 1), 0);
        let wait = libc::SYS_rt_sigtimedwait;
        while syscall(wait, &raw const awaited, NOWHERE, NOWHERE, SIGNAL_SET_BYTES) < 0 {}
        syscall(libc::SYS_kill, program, SIGKILL);
        syscall(libc::SYS_wait4, program, &raw mut status, 0, NOWHERE);
        match libc::WIFSIGNALED(status) {
            true => SIGNALLED + libc::WTERMSIG(status),
            false => libc::WEXITSTATUS(status),
        }
    }
}

extern "C" fn execute(plan: *mut c_void) -> c_int {
    // SAFETY: the plan is live, and the minder is suspended.
    unsafe {
        let (plan, no_signals) = (&*plan.cast::<Plan>(), 0_u64);
        if die_with(plan.parent) {
            let (mask, how) = (&raw const no_signals, libc::SIG_SETMASK);
            syscall(libc::SYS_rt_sigprocmask, how, mask, NOWHERE, SIGNAL_SET_BYTES);
            let (arguments, environment) = (plan.arguments.as_ptr(), plan.environment.as_ptr());
            syscall(libc::SYS_execve, plan.arguments[0], arguments, environment);
        }
    }
    report_failure()
}

/// Tells whether the parent is still there.
fn die_with(parent: libc::pid_t) -> bool {
    // SAFETY: neither call touches memory.
    unsafe {
        syscall(libc::SYS_prctl, libc::PR_SET_PDEATHSIG, SIGKILL);
        libc::getppid() == parent
    }
}

fn report(number: c_int) {
    // SAFETY: the pointer is to a local of that size.
    unsafe { syscall(libc::SYS_write, REPORTS, &raw const number, size_of_val(&number)) };
}

/// Gives the status to exit with.
fn report_failure() -> c_int {
    report(-io::Error::last_os_error().raw_os_error().unwrap_or(libc::ECHILD));
    1
}
