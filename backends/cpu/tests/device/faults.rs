use std::os::unix::process::ExitStatusExt;
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};

use anywarp_device::{Command, Device, Error, Fault, Launch, MemoryKind};
use ptx_frontend::ir::Trap;

use crate::support::*;

/// mov rax, address; mov [rax], al; xor eax, eax; ret
fn store_to(address: u64) -> Launch {
    let code = [&[0x48, 0xb8][..], &address.to_le_bytes(), &[0x88, 0x00, 0x31, 0xc0, 0xc3]];
    launch_of(load(code.concat()), 1)
}

fn fault_of(launch: Launch) -> (Fault, String) {
    match start(launch).synchronize() {
        Err(Error::Fault { fault, message }) => (fault, message),
        other => panic!("no fault: {other:?}"),
    }
}

#[test]
fn a_stray_store_is_an_error_that_names_its_address() {
    if !is_alone(&[]) {
        return;
    }
    let device = device();
    let [small, large, freed] =
        [100, 8 << 20, 8 << 20].map(|bytes| device.allocate(bytes, MemoryKind::Device).unwrap());
    start(store_to(freed)).synchronize().unwrap();
    // SAFETY: the kernel has ended.
    unsafe { device.free(freed) }.unwrap();
    let far = [16 << 20, 1 << 30, 4 << 30, 16 << 30, -(1 << 30)];
    let strays = far.into_iter().flat_map(|by| [small, large].map(|at| at.wrapping_add_signed(by)));
    for address in strays.chain([0, 8, freed, 0xdead_beef_dead_beef]) {
        let message = "kernel stand_in, block (0, 0, 0): accessed the illegal address";
        let expected = (Fault::IllegalAddress, format!("{message} {address:#x}"));
        assert_eq!(fault_of(store_to(address)), expected);
    }
    start(store_to(large)).synchronize().unwrap();
}

#[test]
fn an_access_that_needs_alignment_and_lacks_it_names_its_address() {
    let address = device().allocate(64, MemoryKind::Device).unwrap() + 8;
    // mov rax, address; lock cmpxchg16b [rax]
    let code = [&[0x48, 0xb8][..], &address.to_le_bytes(), &[0xf0, 0x48, 0x0f, 0xc7, 0x08]];
    let (fault, message) = fault_of(launch_of(load(code.concat()), 1));
    assert_eq!(fault, Fault::MisalignedAddress);
    assert!(message.ends_with(&format!("misaligned address {address:#x}")), "{message}");
}

#[test]
fn running_off_the_stack_and_illegal_instructions_are_errors() {
    let (call_self, ud2) = (vec![0xe8, 0xfb, 0xff, 0xff, 0xff], vec![0x0f, 0x0b]);
    assert_eq!(fault_of(launch_of(load(call_self), 4)).0, Fault::Trap(Trap::StackOverflow));
    assert_eq!(fault_of(launch_of(load(ud2), 4)).0, Fault::Trap(Trap::Instruction));
}

#[test]
fn after_a_trap_only_host_functions_run_and_every_wait_fails() {
    let trap = launch(1, |block| u32::from(block.position == [3, 2, 1]));
    let (queue, ran) = (start(Launch { grid: [9, 9, 9], ..trap }), counter());
    submit(&*queue, Command::Launch(launch(1, move |_| ran.fetch_add(1, SeqCst))));
    submit(&*queue, Command::Host(Box::new(move || _ = ran.fetch_add(10, SeqCst))));
    let event = queue.signal(false).unwrap();
    let message = "kernel stand_in, block (3, 2, 1): executed a trap";
    assert_eq!(event.wait().unwrap_err().to_string(), message);
    assert_eq!(queue.synchronize().unwrap_err().to_string(), message);
    assert_eq!(queue.is_idle().unwrap_err().to_string(), message);
    assert_eq!(ran.load(SeqCst), 10);
}

#[test]
fn faults_outside_kernels_reach_the_hosts_handler() {
    static CAUGHT: AtomicU32 = AtomicU32::new(0);
    unsafe extern "C" fn open_page(_: i32, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        CAUGHT.fetch_add(1, SeqCst);
        // SAFETY: the address is that of one of the test's pages.
        unsafe { libc::mprotect((*info).si_addr(), 1, libc::PROT_READ) };
    }
    fn touch_closed_page() {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: the handler makes the page readable.
        unsafe {
            libc::mmap(std::ptr::null_mut(), 1, 0, flags, -1, 0).cast::<u8>().read_volatile()
        };
    }
    if !is_alone(&[]) {
        return;
    }
    // SAFETY: the handler has the form that its flags announce.
    unsafe {
        let (sa_sigaction, sa_flags) = (open_page as *const () as usize, libc::SA_SIGINFO);
        let action = libc::sigaction { sa_sigaction, sa_flags, ..std::mem::zeroed() };
        libc::sigaction(libc::SIGSEGV, &raw const action, std::ptr::null_mut());
    }
    assert_eq!(fault_of(store_to(0)).0, Fault::IllegalAddress);
    assert_eq!(CAUGHT.load(SeqCst), 0);
    touch_closed_page();
    let queue = queue();
    submit(&*queue, Command::Host(Box::new(touch_closed_page)));
    queue.synchronize().unwrap();
    assert_eq!(CAUGHT.load(SeqCst), 2);
}

fn dies_of_sigsegv(crash: fn()) {
    if let Some(output) = rerun(&[]) {
        return assert_eq!(output.status.signal(), Some(libc::SIGSEGV));
    }
    // SAFETY: neither call has preconditions.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(libc::SIGSEGV, libc::SIG_DFL);
    }
    fault_of(store_to(0));
    crash();
}

#[test]
fn a_host_without_a_handler_still_dies_of_its_own_fault() {
    // SAFETY: the store ends the process.
    dies_of_sigsegv(|| unsafe { std::arch::asm!("mov byte ptr [8], 0") });
}

#[test]
fn a_host_without_a_handler_still_dies_of_a_sent_signal() {
    // SAFETY: the call has no preconditions.
    dies_of_sigsegv(|| _ = unsafe { libc::raise(libc::SIGSEGV) });
}

#[test]
fn workers_take_none_of_the_hosts_signals() {
    start(launch(1, |_| 0)).synchronize().unwrap();
    for status in threads_named("anywarp-worker") {
        let blocked = u64::from_str_radix(field(&status, "SigBlk"), 16).unwrap();
        for signal in [libc::SIGINT, libc::SIGTERM, libc::SIGCHLD, libc::SIGALRM] {
            assert_eq!(blocked >> (signal - 1) & 1, 1);
        }
    }
}
