//! What a kernel asks the runtime to do for it.

use std::collections::BTreeMap;
use std::io::Write;
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;
use std::sync::{LazyLock, Mutex};

use gpu_core::backend::Memory;
use gpu_core::internal::lock;

use super::heap::Heap;
use super::{memory, pointer, trap};

/// What kernels have from `malloc`, by address. It outlives a launch, and any module may free it.
static ALLOCATED: Mutex<BTreeMap<u64, Box<dyn Memory>>> = Mutex::new(BTreeMap::new());
static HEAP: LazyLock<Heap> = LazyLock::new(Heap::default);

/// # Safety
/// `text` is readable for `bytes` bytes.
pub(super) unsafe extern "C" fn print(text: *const u8, bytes: u64) {
    trap::outside_kernel(|| {
        // SAFETY: the kernel's printf formatted that many bytes.
        let text = unsafe { std::slice::from_raw_parts(text, bytes as usize) };
        // Not `io::stdout()`: the thread that launched may hold its lock. A closed pipe is not the kernel's fault.
        // SAFETY: the descriptor is only borrowed, and never closed here.
        let mut stdout = ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(libc::STDOUT_FILENO) });
        let _ = stdout.write_all(text);
    });
}

/// Null if there is no memory.
pub(super) extern "C" fn allocate(bytes: u64) -> *mut u8 {
    trap::outside_kernel(|| {
        let Ok(memory) = memory::allocate(&HEAP, bytes as usize) else { return std::ptr::null_mut() };
        let address = memory.address();
        lock(&ALLOCATED).insert(address, memory);
        pointer(address)
    })
}

/// Says whether `allocate` gave this memory, and it was not yet released.
pub(super) extern "C" fn release(memory: *mut u8) -> bool {
    trap::outside_kernel(|| lock(&ALLOCATED).remove(&(memory.addr() as u64)).is_some())
}
