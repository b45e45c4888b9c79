//! Keeps our own threads out of the loader while `exit` destroys it.

use std::cell::Cell;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard};

/// A process is gone sooner, unless one of its destructors waits for the thread's work.
const HOLD: Duration = Duration::from_secs(2);

static IS_EXITING: AtomicBool = AtomicBool::new(false);
/// Held for reading by our threads while they are in the loader.
static CALLS: RwLock<()> = RwLock::new(());

thread_local! {
    static IS_HELD_AT_EXIT: Cell<bool> = const { Cell::new(false) };
}

/// Handlers run in reverse, so this one comes before the destructors of all that is loaded by now.
pub fn watch() {
    extern "C" fn at_exit() {
        IS_EXITING.store(true, SeqCst);
        drop(CALLS.try_write_for(HOLD));
    }
    static ONCE: Once = Once::new();
    // SAFETY: the library is never unloaded.
    ONCE.call_once(|| _ = unsafe { libc::atexit(at_exit) });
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
    std::thread::sleep(HOLD);
    None
}
