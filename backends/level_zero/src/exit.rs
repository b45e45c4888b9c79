//! Lets the process end.
//!
//! Our own threads must stay out of the loader while `exit` destroys it. And Intel's driver waits in
//! its destructor for all work, for ever if a kernel never ends or the device is lost, where NVIDIA's
//! drops what is left.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Once, OnceLock, Weak};
use std::time::Duration;
use std::{process, ptr, thread};

use parking_lot::{Mutex, RwLock, RwLockReadGuard};

/// A process is gone sooner, unless one of its destructors waits for the thread's work.
const HOLD: Duration = Duration::from_secs(2);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
pub static HAS_LOST_A_DEVICE: AtomicBool = AtomicBool::new(false);
/// Held for reading by our threads while they are in the loader.
static CALLS: RwLock<()> = RwLock::new(());

thread_local! {
    static IS_HELD_AT_EXIT: Cell<bool> = const { Cell::new(false) };
}

/// Whatever gives the device work.
pub trait Source: Send + Sync {
    /// It does not wait.
    fn is_finished(&self) -> bool;
}

static SOURCES: Mutex<Vec<Weak<dyn Source>>> = Mutex::new(Vec::new());
/// The exit status of a process that leaves work unfinished.
static UNFINISHED_WITH: OnceLock<c_int> = OnceLock::new();

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Handlers run in reverse, so this one comes before the destructors of all that is loaded by now.
pub fn watch() {
    extern "C" fn at_exit(status: c_int, owner: *mut c_void) {
        IS_EXITING.store(true, SeqCst);
        drop(CALLS.try_write_for(HOLD));
        let is_finished = |source: &Weak<dyn Source>| {
            // The last owner would wait for the work.
            source.upgrade().map(std::mem::ManuallyDrop::new).is_none_or(|it| it.is_finished())
        };
        // The driver leaves the GPU alone in a forked child.
        if owner.addr() == process::id() as usize
            && (HAS_LOST_A_DEVICE.load(SeqCst) || !SOURCES.lock().iter().all(is_finished))
        {
            UNFINISHED_WITH.get_or_init(|| status);
        }
    }
    static ONCE: Once = Once::new();
    let owner = ptr::without_provenance_mut(process::id() as usize);
    // SAFETY: the library is never unloaded.
    ONCE.call_once(|| _ = unsafe { on_exit(at_exit, owner) });
}

pub fn watch_source(source: &Arc<impl Source + 'static>) {
    let mut sources = SOURCES.lock();
    sources.retain(|source| source.strong_count() > 0);
    sources.push(Arc::downgrade(source) as _);
}

/// It runs after the program's own destructors and before the driver's, which was loaded later.
#[used]
#[unsafe(link_section = ".fini_array")]
static AT_THE_END: extern "C" fn() = limit_the_drivers_wait;

extern "C" fn limit_the_drivers_wait() {
    let Some(&status) = UNFINISHED_WITH.get() else { return };
    _ = thread::Builder::new().spawn(move || {
        thread::sleep(HOLD);
        // SAFETY: this is all that `exit` has left to do after the destructors.
        unsafe {
            libc::fflush(ptr::null_mut());
            libc::_exit(status);
        }
    });
}

/// Marks the calling thread as one of ours.
pub fn hold_this_thread_at_exit() {
    IS_HELD_AT_EXIT.set(true);
}

/// To be kept for the length of a call.
pub fn enter_loader() -> Option<RwLockReadGuard<'static, ()>> {
    let call = IS_HELD_AT_EXIT.get().then(|| CALLS.read())?;
    if !IS_EXITING.load(SeqCst) {
        return Some(call);
    }
    drop(call);
    IS_HELD_AT_EXIT.set(false);
    thread::sleep(HOLD);
    None
}
