//! A stack on which a block or a routine runs, whichever thread does the work.

use std::arch::naked_asm;

use anywarp_device::{Error, Result};

use crate::memory::{Access, Mapping};

/// Room for the spills of a very large kernel. Only the pages that it touches are ever backed.
const BYTES: usize = 16 << 20;
/// What a kernel that runs off the end finds.
const INACCESSIBLE_BYTES: usize = 64 << 10;

pub struct Stack(Mapping);

impl Stack {
    pub fn new() -> Result<Stack> {
        let map = || {
            let mapping = Mapping::new(BYTES, Access::None)?;
            // SAFETY: the pages are this mapping's, and the advice changes no contents.
            unsafe { libc::madvise(mapping.start() as *mut _, BYTES, libc::MADV_NOHUGEPAGE) };
            let usable = mapping.start() + INACCESSIBLE_BYTES..mapping.range().end;
            mapping.protect(usable, Access::Data).map(|()| Stack(mapping))
        };
        map().map_err(|_| Error::OutOfMemory(BYTES as u64))
    }

    pub fn top(&self) -> usize {
        self.0.range().end
    }

    /// Calls `work` on this stack. A panic that leaves it ends the process.
    pub fn run(&mut self, mut work: &mut dyn FnMut()) {
        extern "C" fn call(work: &mut &mut dyn FnMut()) {
            work();
        }
        #[unsafe(naked)]
        unsafe extern "C" fn call_on(work: &mut &mut dyn FnMut(), top: usize) {
            naked_asm!(
                "push rbp",
                "mov rbp, rsp",
                "mov rsp, rsi",
                "call {call}",
                "leave",
                "ret",
                call = sym call,
            )
        }
        // SAFETY: nothing else is on the stack, whose top is aligned.
        unsafe { call_on(&mut work, self.top()) }
    }
}
