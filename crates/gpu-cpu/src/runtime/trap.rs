//! Turns a kernel's crash into an error. Signals that come from anything else go to the handler that
//! was installed before.

use std::cell::{Cell, RefCell};
use std::ffi::{c_int, c_void};
use std::sync::{Once, OnceLock};
use std::{mem, ptr};

use gpu_core::{Error, Result};

use super::SHARED_BYTES;
use super::abi::{Fault, Range};
use super::fence;
use super::grid::Code;
use super::mapping::Mapping;

const SIGNALS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGTRAP];
/// A multiple of every page size.
const SEGMENT: usize = 64 << 10;
/// Vector code may read this far to either side of shared memory and of local arrays.
const PADDING: usize = 256;

/// Stands for the address of a crash that reached us with none.
const UNKNOWN_ADDRESS: u64 = u64::MAX;

static PREVIOUS: [OnceLock<libc::sigaction>; SIGNALS.len()] = [const { OnceLock::new() }; SIGNALS.len()];

thread_local! {
    static RUNNING: Cell<*mut Range> = const { Cell::new(ptr::null_mut()) };
    static SCRATCH: Option<Scratch> = Scratch::new();
    /// For vector code, with its size between two guards.
    static WORKSPACE: RefCell<Option<(Mapping, usize)>> = const { RefCell::new(None) };
}

/// A thread's dynamic shared memory, and a stack on which to handle the overflow of another.
/// Guards lie on both sides of the first, and so below the second.
struct Scratch(Mapping);

impl Scratch {
    const UPPER_GUARD: usize = SEGMENT + (SHARED_BYTES + 2 * PADDING).next_multiple_of(SEGMENT);
    const SIGNAL_STACK: usize = Self::UPPER_GUARD + SEGMENT;

    fn new() -> Option<Self> {
        static INSTALL: Once = Once::new();
        INSTALL.call_once(install_handlers);
        let mut mapping = Mapping::sparse(Self::SIGNAL_STACK + SEGMENT)?;
        mapping.guard(0..SEGMENT)?;
        mapping.guard(Self::UPPER_GUARD..Self::SIGNAL_STACK)?;
        if signal_stack().ss_flags & libc::SS_DISABLE != 0 {
            let stack = libc::stack_t { ss_sp: mapping.at(Self::SIGNAL_STACK).cast(), ss_size: SEGMENT, ss_flags: 0 };
            // SAFETY: the memory stays mapped until `drop` has switched the stack off again.
            unsafe { libc::sigaltstack(&stack, ptr::null_mut()) };
        }
        Some(Self(mapping))
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let stack = signal_stack();
        if stack.ss_sp == self.0.at(Self::SIGNAL_STACK).cast() {
            // SAFETY: switching the signal stack off is always allowed outside a handler.
            unsafe { libc::sigaltstack(&libc::stack_t { ss_flags: libc::SS_DISABLE, ..stack }, ptr::null_mut()) };
        }
    }
}

/// The start of at least `bytes` bytes of `workspace`, which only ever grows.
fn reserve(workspace: &mut Option<(Mapping, usize)>, bytes: usize) -> Option<*mut u8> {
    if workspace.as_ref().is_none_or(|(_, size)| *size < bytes + 2 * PADDING) {
        let size = (bytes + 2 * PADDING).next_power_of_two().max(16 * SEGMENT);
        let mut mapping = Mapping::sparse(size + 2 * SEGMENT)?;
        mapping.guard(0..SEGMENT)?;
        mapping.guard(SEGMENT + size..size + 2 * SEGMENT)?;
        *workspace = Some((mapping, size));
    }
    workspace.as_ref().map(|(mapping, _)| mapping.at(SEGMENT + PADDING))
}

fn signal_stack() -> libc::stack_t {
    // SAFETY: the structure is plain data, and the call only fills it.
    unsafe {
        let mut stack = mem::zeroed();
        libc::sigaltstack(ptr::null(), &mut stack);
        stack
    }
}

/// Runs a range of blocks on this thread. A crash leaves `range.fault` set.
///
/// # Safety
/// The code's module is loaded, and the range describes a launch that the caller vouches for, which gives
/// `shared_bytes` of dynamic shared memory.
pub(super) unsafe fn run(code: &Code, range: &mut Range, shared_bytes: usize) -> Result<()> {
    let shared = SCRATCH.try_with(|scratch| scratch.as_ref().map(|scratch| scratch.0.at(SEGMENT + PADDING)));
    range.dynamic_shared =
        shared.ok().flatten().ok_or_else(|| Error::System("cannot map shared memory for this thread".to_owned()))?;
    if code.scratch_bytes > 0 {
        let workspace =
            WORKSPACE.try_with(|workspace| reserve(&mut workspace.borrow_mut(), code.scratch_bytes as usize));
        range.scratch = workspace.ok().flatten().ok_or(Error::OutOfMemory { bytes: code.scratch_bytes as usize })?;
    }
    let shared_end = range.dynamic_shared.wrapping_add(shared_bytes.min(SHARED_BYTES));
    let running = ptr::from_mut(range);
    // SAFETY: padding follows shared memory. The caller vouches for the kernel and the range.
    let is_intact = unsafe {
        code.thread_locals.make_ready();
        fence::raise_after(shared_end);
        RUNNING.set(running);
        (code.run)(running);
        RUNNING.set(ptr::null_mut());
        fence::stands_after(shared_end)
    };
    if !is_intact {
        range.fault = Fault::SharedOverrun;
    }
    Ok(())
}

/// Runs the runtime's own code for a kernel. It may hold locks, so a crash in it must not be escaped from.
pub(super) fn outside_kernel<T>(work: impl FnOnce() -> T) -> T {
    probe_stack();
    let range = RUNNING.replace(ptr::null_mut());
    let result = work();
    RUNNING.set(range);
    result
}

/// Overflows the stack now if it is nearly full, while that is still the kernel's fault.
#[inline(never)]
fn probe_stack() {
    const SERVICE_STACK_BYTES: usize = 16 << 10;
    std::hint::black_box(&mem::MaybeUninit::<[u8; SERVICE_STACK_BYTES]>::uninit());
}

pub(super) fn describe(signal: c_int, address: u64) -> String {
    match signal {
        libc::SIGFPE => "a thread divided an integer by zero, or the least one by -1".to_owned(),
        libc::SIGILL | libc::SIGTRAP => "a thread reached code whose behaviour is undefined".to_owned(),
        _ if address == UNKNOWN_ADDRESS => {
            "a thread accessed an illegal address; `gpu check` finds the line".to_owned()
        }
        _ if address < 4096 => "a thread used a null, misaligned or wild pointer".to_owned(),
        _ => format!("a thread accessed the illegal address {address:#x}; `gpu check` finds the line"),
    }
}

fn install_handlers() {
    for (signal, previous) in SIGNALS.into_iter().zip(&PREVIOUS) {
        // SAFETY: `sigaction` is plain data, and the old action is stored before ours can need it.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action);
            let _ = previous.set(action);
            action.sa_sigaction = handle as *const () as usize;
            // The handler may never return, so the signal must not be left blocked.
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER;
            libc::sigemptyset(&mut action.sa_mask);
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

/// # Safety
/// Only the system calls this, as a signal handler.
unsafe extern "C" fn handle(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) {
    // SAFETY: the system passes a valid `info`. `RUNNING` points at this thread's live range. The frames
    // that escaping abandons are this one, the kernel's, and those of C's functions on strings, which take no locks.
    unsafe {
        let was_sent = if cfg!(target_os = "linux") { (*info).si_code <= 0 } else { false };
        // A handler that was installed after ours, such as Python's faulthandler, passes a crash on by raising it again.
        #[cfg(target_os = "linux")]
        let was_passed_on = (*info).si_code == libc::SI_TKILL && (*info).si_pid() == libc::getpid();
        #[cfg(not(target_os = "linux"))]
        let was_passed_on = false;
        let range = RUNNING.get();
        if !range.is_null()
            && (!was_sent || was_passed_on)
            && let Some(escape) = (*range).escape
        {
            (*range).fault = Fault::Signal;
            (*range).thread[0] = signal as u32;
            (*range).detail = if was_sent { UNKNOWN_ADDRESS } else { (*info).si_addr().addr() as u64 };
            escape();
        }
        let index = SIGNALS.iter().position(|&known| known == signal);
        let Some(previous) = index.and_then(|index| PREVIOUS[index].get()) else { return };
        match previous.sa_sigaction {
            libc::SIG_IGN if was_sent => {}
            libc::SIG_DFL | libc::SIG_IGN => {
                libc::sigaction(signal, previous, ptr::null_mut());
                // A faulting instruction raises it again when it is retried; these two do not.
                if was_sent || signal == libc::SIGTRAP {
                    libc::raise(signal);
                }
            }
            handler if previous.sa_flags & libc::SA_SIGINFO != 0 => {
                mem::transmute::<usize, unsafe extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void)>(handler)(
                    signal, info, context,
                );
            }
            handler => mem::transmute::<usize, unsafe extern "C" fn(c_int)>(handler)(signal),
        }
    }
}
