//! NVTX's ranges, which go to the trace.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_int};
use std::time::Instant;

use crate::runtime::call;

thread_local! {
    static OPEN: RefCell<Vec<(String, Instant)>> = const { RefCell::new(Vec::new()) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn nvtxRangePushA(name: *const c_char) -> c_int {
    // SAFETY: the program gives a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_string_lossy().into_owned();
    OPEN.with_borrow_mut(|open| {
        open.push((name, Instant::now()));
        open.len() as c_int - 1
    })
}

#[unsafe(no_mangle)]
extern "C" fn nvtxRangePop() -> c_int {
    let Some((name, start)) = OPEN.with_borrow_mut(Vec::pop) else { return -1 };
    call(|runtime| runtime.gpu().map(|gpu| gpu_core::internal::trace_range(&gpu, &name, start)));
    OPEN.with_borrow(Vec::len) as c_int
}
