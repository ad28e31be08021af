//! The structures shared with generated code; `intrinsics.h`, `module.h` and `vector/blocks.h` hold their mirrors.

use std::ffi::{c_char, c_void};

/// Why a range ended early.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
#[allow(dead_code, reason = "generated code constructs these")]
pub(super) enum Fault {
    None,
    /// `thread[0]` is the signal, and `detail` the address.
    Signal,
    /// `text` is the condition, at `file` and line `detail`.
    Assertion,
    Trap,
    /// `detail` is the mask of the warp operation, or 0 for a tile's barrier.
    Deadlock,
    /// The runtime asked it to stop.
    Cancelled,
    /// `text` says what the thread did.
    Message,
    /// A thread wrote past the launch's dynamic shared memory.
    SharedOverrun,
}

/// What a block that keeps pausing in a loop is doing.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(u32)]
#[allow(dead_code, reason = "generated code constructs these")]
pub(super) enum Waiting {
    /// The loop may be getting work done.
    Busy,
    /// Every thread that can run is now in a loop that does nothing but look at memory.
    NewlyIdle,
    /// None has left that loop since the last report.
    StillIdle,
}

/// A run of blocks for one worker, and what became of it.
#[repr(C)]
pub(super) struct Range {
    pub(super) args: *const *mut c_void,
    pub(super) grid: [u32; 3],
    pub(super) block: [u32; 3],
    pub(super) first: u64,
    pub(super) last: u64,
    pub(super) dynamic_shared: *mut u8,
    /// On the vector route: the worker's own memory, and the module's.
    pub(super) scratch: *mut u8,
    pub(super) variables: *mut u8,
    /// A bit for each of the first 64 arguments that is a buffer which will not stay in the caches.
    pub(super) streamed: u64,
    /// The worker's copy of the variant's [`Tally`], which may have no bytes.
    pub(super) tally: *mut u8,
    pub(super) tally_bytes: u64,
    /// The scheduler's state, and then one stack per thread; null for a kernel with no fibers.
    pub(super) stacks: *mut u8,
    pub(super) stack_stride: u64,
    pub(super) print: unsafe extern "C" fn(*const u8, u64),
    pub(super) allocate: extern "C" fn(u64) -> *mut u8,
    pub(super) release: extern "C" fn(*mut u8) -> bool,
    pub(super) keep_waiting: unsafe extern "C" fn(*mut Range, Waiting) -> bool,
    pub(super) worker: *const c_void,
    /// Set by the kernel: abandons the range, and returns from its `run`.
    pub(super) escape: Option<unsafe extern "C" fn() -> !>,
    pub(super) running: u64,
    pub(super) fault: Fault,
    pub(super) thread: [u32; 3],
    pub(super) text: *const c_char,
    pub(super) file: *const c_char,
    pub(super) detail: u64,
}

#[repr(C)]
pub(super) struct Entry {
    pub(super) run: unsafe extern "C" fn(*mut Range),
    pub(super) type_codes: *const u64,
    pub(super) type_code_count: u64,
    pub(super) uses_fibers: bool,
    pub(super) waits_on_memory: bool,
}

#[repr(C)]
pub(super) struct Variable {
    pub(super) address: *mut u8,
    pub(super) bytes: u64,
    pub(super) type_code: u64,
}

/// The tables are as long as the module's `Interface` says.
#[repr(C)]
pub(super) struct Module {
    pub(super) entries: *const Entry,
    pub(super) variables: *const Variable,
}

/// A buffer that a kernel only counts into.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Tally {
    /// Adds a copy to the buffer, given the two and their size. Null if the kernel has no such buffer.
    pub(super) merge: Option<unsafe extern "C" fn(u64, *const u8, u64)>,
    /// What a fresh copy is filled with.
    pub(super) identity: u64,
    /// A bit for each other argument whose buffer the kernel touches.
    pub(super) others: u64,
    pub(super) argument: u32,
}

/// A kernel of the vector route, compiled for some of its launches.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Variant {
    pub(super) run: unsafe extern "C" fn(*mut Range),
    pub(super) scratch_bytes: u64,
    /// Every buffer has to be smaller than this.
    pub(super) buffer_limit: u64,
    /// The most threads along the grid's first axis.
    pub(super) thread_limit: u64,
    pub(super) tally: Tally,
    /// The blocks that it runs at once.
    pub(super) group: u32,
    pub(super) entry: u32,
    /// The block's shape or, followed by zeros, a divisor of its width.
    pub(super) block: [u32; 3],
    /// Whether the module's tables have to hold their initial values.
    pub(super) has_tables_built_in: bool,
}

#[repr(C)]
pub(crate) struct Variants {
    pub(super) first: *const Variant,
    pub(super) count: u64,
    /// In sealed code, the module's encoded `Storage`.
    pub(super) storage: *const u8,
    pub(super) storage_bytes: u64,
}
