//! Records a run for `anywarp profile`, `compare` and `suite`.
//!
//! This is a layer around the exported functions that itself uses only the public API, so one
//! implementation serves every back end, NVIDIA's own driver included.

mod call;
mod contexts;
mod inventory;
mod loading;
mod memory;
mod timing;

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{LazyLock, Once, OnceLock};
use std::{env, io, process};

use anywarp_record::{Event, FOLDER_VARIABLE, Folder, Missing, Request, Span, Work};
use cuda_driver_sys::*;
use ptx_frontend::container::ContainerError;

pub use self::call::Argument;
use self::call::Call;
use self::timing::Collect;
use crate::edge::exports::{self, Symbol};
use crate::edge::{guard, log};

struct Recorder {
    folder: Folder,
    request: Request,
}

static RECORDER: LazyLock<Option<Recorder>> = LazyLock::new(|| {
    let opened = Folder::open(Path::new(&env::var_os(FOLDER_VARIABLE)?));
    opened.map(|(folder, request)| Recorder { folder, request }).map_err(complain).ok()
});

static HAS_REFUSED_CODE: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// Set while a call is being recorded, so that the layer's own calls are not.
    static IS_INSIDE: Cell<bool> = const { Cell::new(false) };
}

#[inline]
pub fn is_watching() -> bool {
    RECORDER.is_some() && !IS_INSIDE.get()
}

/// Makes the call, by `proceed`, and records it.
pub fn watch(
    symbol: Symbol,
    arguments: &[&dyn Argument],
    proceed: &dyn Fn() -> CUresult,
) -> CUresult {
    let Some(recorder) = &*RECORDER else { return proceed() };
    let mut code = CUDA_ERROR_UNKNOWN;
    IS_INSIDE.set(true);
    guard(|| {
        code = recorder.around(&Call { entry: symbol.entry(), arguments }, proceed);
        Ok(())
    });
    IS_INSIDE.set(false);
    code
}

/// While recording, our own export to hand out in place of what NVIDIA's `cuGetProcAddress` found.
/// `is_version` says whether the driver gives that same function for a version.
pub fn stand_in(
    name: &CStr,
    version: i32,
    flags: u64,
    is_version: impl Fn(i32) -> bool,
) -> Option<*const c_void> {
    RECORDER.as_ref()?;
    let per_thread = flags == u64::from(CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM.0);
    let entry = exports::variant(name.to_str().ok()?, version, per_thread)?;
    is_version(entry.version).then_some(entry.address.0)
}

/// Records why a module or a kernel cannot run, if that is no fault of the program's.
pub fn refused(cause: &anywarp_cache::Error) {
    use anywarp_cache::Error::{Container, Device, Ptx};
    use anywarp_device::Error::{Compiler, Limit, Unsupported};
    missing(match cause {
        Ptx(ptx_frontend::Error::Unsupported { opcode, .. }) => {
            Missing::Instruction(opcode.clone())
        }
        Container(ContainerError::NoPtx(_)) => Missing::Other("a module without PTX".into()),
        Ptx(ptx_frontend::Error::Limit(why)) | Device(Unsupported(why) | Limit(why)) => {
            Missing::Other(why.clone())
        }
        Device(Compiler(why)) => {
            return RECORDER.iter().for_each(|it| it.append(Event::Fault(why.clone())));
        }
        _ => return,
    });
}

pub fn missing(what: Missing) {
    if let Some(recorder) = &*RECORDER {
        HAS_REFUSED_CODE.store(true, Relaxed);
        recorder.append(Event::Refused(what));
    }
}

/// Records a code if it tells of a kernel's fault, or of a bug of ours.
pub fn note_fault(code: CUresult) {
    // Every later call repeats a fault.
    static FAULT: Once = Once::new();
    let cause = match code {
        CUDA_ERROR_ILLEGAL_ADDRESS
        | CUDA_ERROR_MISALIGNED_ADDRESS
        | CUDA_ERROR_INVALID_ADDRESS_SPACE
        | CUDA_ERROR_ILLEGAL_INSTRUCTION
        | CUDA_ERROR_INVALID_PC
        | CUDA_ERROR_HARDWARE_STACK_ERROR
        | CUDA_ERROR_ASSERT
        | CUDA_ERROR_LAUNCH_FAILED
        | CUDA_ERROR_LAUNCH_TIMEOUT => "a kernel",
        CUDA_ERROR_UNKNOWN => "the driver",
        _ => return,
    };
    if let Some(recorder) = &*RECORDER {
        FAULT.call_once(|| recorder.append(Event::Fault(format!("{cause} failed with {code:?}"))));
    }
}

impl Recorder {
    fn around(&self, call: &Call, proceed: &dyn Fn() -> CUresult) -> CUresult {
        let Request { times, memory, calls, ptx_folder } = &self.request;
        let name = call.entry.name;
        let ending = contexts::ended_by(call);
        if let Some(context) = ending {
            contexts::settle(self, Some(context));
        }
        if name == "cuCtxDestroy" || name == "cuDevicePrimaryCtxReset" {
            timing::collect(self, Collect::EverythingAndForget);
        }
        if let Some(folder) = ptx_folder {
            loading::save_ptx(call, folder);
        }

        let work = (*times || *memory).then(|| call.work()).flatten();
        if let Some(Work::Kernel { name, block, .. }) = &work {
            loading::prepare(self, call, name, *block);
        }
        if call.launches() || work.is_some() {
            contexts::note_work();
            finish_at_exit();
        }
        let snapshot = memory.then(|| memory::before(self, call)).flatten();
        let timer =
            work.filter(|_| *times).and_then(|work| timing::start(self, call.stream(), work));

        let lookups = anywarp_cache::lookups();
        let (code, span) = timed(proceed);

        if let Some(timer) = timer {
            timer.stop(self, code == CUDA_SUCCESS);
        }
        if code == CUDA_SUCCESS {
            contexts::follow(call);
        }
        if code == CUDA_SUCCESS && *memory {
            snapshot.into_iter().for_each(|snapshot| snapshot.finish(self));
            inventory::follow(self, call, ending);
        }
        if *times && (call.loads_code() || anywarp_cache::lookups() != lookups) {
            self.append(loading::event(None, span, lookups));
        }
        if name.ends_with("Synchronize") || name == "cuDevicePrimaryCtxRelease" {
            timing::collect(self, Collect::Finished);
        }
        self.note_failure(call, code);
        if *calls {
            self.append(Event::Call {
                symbol: call.entry.symbol.to_string_lossy().into(),
                arguments: call.to_string(),
                result: format!("{code:?}"),
                thread: thread(),
                span,
            });
        }
        code
    }

    fn note_failure(&self, call: &Call, code: CUresult) {
        let name = call.entry.name;
        match code {
            CUDA_ERROR_NOT_SUPPORTED if !call.launches() => {
                self.append(Event::Refused(Missing::Call(name.into())));
            }
            // Code that cannot run has said why by itself.
            CUDA_ERROR_NOT_SUPPORTED if !HAS_REFUSED_CODE.load(Relaxed) => {
                missing(Missing::Other(format!("an option of {name}")));
            }
            _ => note_fault(code),
        }
    }

    fn append(&self, event: Event) {
        self.folder.append(event).unwrap_or_else(complain);
    }
}

/// A program's last work is often followed by no call at all.
fn finish_at_exit() {
    static OWNER: OnceLock<u32> = OnceLock::new();
    extern "C" fn at_exit() {
        // A forked child has our notes, but not the device.
        let is_owner = OWNER.get() == Some(&process::id());
        let Some(recorder) = RECORDER.as_ref().filter(|_| is_owner) else { return };
        let was_inside = IS_INSIDE.replace(true);
        contexts::settle(recorder, None);
        timing::collect(recorder, Collect::Finished);
        IS_INSIDE.set(was_inside);
    }
    OWNER.get_or_init(|| {
        // SAFETY: the library is never unloaded.
        unsafe { libc::atexit(at_exit) };
        process::id()
    });
}

fn complain(error: io::Error) {
    static SAID: Once = Once::new();
    log::start();
    SAID.call_once(|| tracing::error!("the recording of this run is incomplete: {error}"));
}

/// The value that a call of the API writes, if it succeeds.
fn output<T: Default>(call: impl FnOnce(*mut T) -> CUresult) -> Option<T> {
    let mut value = T::default();
    (call(&raw mut value) == CUDA_SUCCESS).then_some(value)
}

fn timed<T>(action: impl FnOnce() -> T) -> (T, Span) {
    let start = now();
    (action(), Span { start, duration: now() - start })
}

fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: it gets a place for its result.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &raw mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

fn thread() -> u32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() as u32 }
}
