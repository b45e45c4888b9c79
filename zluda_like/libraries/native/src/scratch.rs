//! The memory in which a thread keeps the parts of one tile. Only what it touches is resident.

use std::cell::Cell;
use std::mem::MaybeUninit;

/// The most that a block of A, a block of B and a tile's sums may take.
pub const A_BYTES: usize = 512 << 10;
pub const B_BYTES: usize = 256 << 10;
pub const SUMS_BYTES: usize = 1 << 20;
/// For rounding each up to whole vectors.
const PADDING: usize = 64 << 10;

#[repr(C, align(4096))]
struct Areas {
    a: [u8; A_BYTES + PADDING],
    b: [u8; B_BYTES + PADDING],
    sums: [u8; SUMS_BYTES + PADDING],
    gathered: [u8; A_BYTES + PADDING],
}

thread_local! {
    static KEPT: Cell<Option<Box<MaybeUninit<Areas>>>> = const { Cell::new(None) };
}

/// The thread's own, which is taken at its first use and put back at the end.
#[derive(Default)]
pub struct Scratch(Option<Box<MaybeUninit<Areas>>>);

macro_rules! areas {
    ($($name:ident)*) => {$(
        #[inline]
        pub fn $name(&mut self) -> *mut u8 {
            self.start().wrapping_add(std::mem::offset_of!(Areas, $name))
        }
    )*};
}

impl Scratch {
    areas!(a b sums gathered);

    #[inline]
    fn start(&mut self) -> *mut u8 {
        let take = || KEPT.try_with(Cell::take).ok().flatten().unwrap_or_else(Box::new_uninit);
        (&raw mut **self.0.get_or_insert_with(take)).cast()
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if let Some(areas) = self.0.take() {
            // A thread that is ending keeps nothing.
            let _ = KEPT.try_with(|kept| kept.set(Some(areas)));
        }
    }
}
