//! The seam between the runtime and its backends.
//!
//! A backend is mechanism only. The runtime has already checked sizes, ranges, limits, argument
//! types and ownership when it calls one, so a backend reports only what nobody could foresee:
//! exhausted memory, a faulting kernel, a failing driver.
//!
//! A device has one queue. The runtime calls the methods that add to it ([`Function::launch`] and
//! the copies) one at a time, and work must take effect in that order. Everything else may be
//! called from any thread at any time. The runtime keeps a [`Memory`] or [`Module`] alive until the
//! work that uses it is done, but may drop the [`Device`] first. No `Drop` may wait for the queue.
//!
//! This module serves the project's own crates, which are released together. It is not part of the
//! stable API.

use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

pub use crate::artifact::{Artifact, EntryInterface, Interface, VariableInterface, canonical_name};
pub use crate::bundle::{SealedCode, SealedImage, SealedModule, SealedRecord};
pub use crate::digest::Digest;
pub use crate::faults::Faults;
pub use crate::includes::{Includes, SourceFile};
use crate::{Cache, DeviceInfo, Launch, MemoryInfo, Result, Signature};
#[cfg(not(target_family = "wasm"))]
pub use {crate::bundle::SEALED, linkme};

/// An open device and its queue.
pub trait Device: Send + Sync {
    /// What the device is. Called once.
    fn info(&self) -> DeviceInfo;

    /// Its free and total memory now.
    fn memory_info(&self) -> Result<MemoryInfo>;

    /// Its compiler, or why it has none. What it learns of the toolchain may be kept in `cache`.
    fn compiler(&self, cache: &Cache) -> Result<&dyn Compiler>;

    /// Loads what its compiler made. Variants that the module compiles later may be kept in `cache`.
    ///
    /// # Safety
    /// The code runs with the rights of the process.
    unsafe fn load(&self, artifact: &Artifact, cache: &Cache) -> Result<Box<dyn Module>>;

    /// Loads a binary in the device's own format, and says what it exports where that is known.
    ///
    /// # Safety
    /// As for [`Device::load`].
    unsafe fn load_binary(&self, code: &[u8]) -> Result<(Box<dyn Module>, Interface)>;

    /// Ranks sealed code, higher being better; `None` if this device cannot run it.
    fn rank_sealed(&self, target: &str) -> Option<u32>;

    /// Loads sealed code that [`Device::rank_sealed`] accepted, with its variables as initialised.
    fn load_sealed(&self, code: SealedCode, interface: &Interface) -> Result<Box<dyn Module>>;

    /// Allocates `bytes` > 0 bytes aligned to 256. Zeroing counts as queued work; without it
    /// the memory is ready at once.
    fn allocate(&self, bytes: usize, zeroed: bool) -> Result<Box<dyn Memory>>;

    /// Allocates zeroed, page-aligned host memory that copies fastest, or `None` if any will do.
    fn allocate_host(&self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>>;

    /// Copies `source` to the device, and is done with it on return.
    ///
    /// # Safety
    /// `destination` is the address of `source.len()` writable bytes of this device.
    unsafe fn write(&self, destination: u64, source: &[u8], order: Order) -> Result<()>;

    /// Copies `bytes` bytes from the device, and has filled `destination` on return.
    ///
    /// # Safety
    /// `source` is readable on this device and `destination` writable on the host for that length.
    unsafe fn read(&self, destination: *mut u8, source: u64, bytes: usize, order: Order) -> Result<()>;

    /// Queues a copy.
    ///
    /// # Safety
    /// Both ends are valid for `bytes` bytes, do not overlap, and stay so until the copy is done.
    unsafe fn copy(&self, route: CopyRoute, bytes: usize) -> Result<()>;

    /// Queues `count` repeats of `pattern`, which is 1, 2 or 4 bytes long.
    ///
    /// # Safety
    /// `destination` is aligned to the pattern and writable for all the repeats.
    unsafe fn fill(&self, destination: u64, pattern: &[u8], count: usize) -> Result<()>;

    /// Blocks until all work queued before the call is done.
    fn wait(&self) -> Result<()>;

    /// Calls `callback` once, on any thread, when all work queued before the call is done or has
    /// failed. Does not block.
    fn when_done(&self, callback: Callback);

    /// Where it puts a fault that spares the device, before the kernel's work counts as done. Called once.
    fn faults(&self) -> Arc<Faults> {
        Arc::default()
    }

    /// Marks the present end of the queue on the device's clock.
    fn start_timer(&self) -> Result<Box<dyn Timer>>;
}

/// What [`Device::when_done`] calls.
pub type Callback = Box<dyn FnOnce(Result<()>) + Send>;

/// Whether a host copy has to wait its turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Queued work may touch the memory, so the copy goes behind it.
    AfterQueue,
    /// No queued work touches the memory, so the copy may overtake it.
    Anytime,
}

/// The two ends of a queued copy.
#[derive(Debug, Clone, Copy)]
#[allow(missing_docs, reason = "the fields are the two ends")]
pub enum CopyRoute {
    /// Host to device.
    Upload { to: u64, from: *const u8 },
    /// Device to host.
    Download { to: *mut u8, from: u64 },
    /// Within the device.
    Within { to: u64, from: u64 },
}

/// Turns source into an [`Artifact`].
pub trait Compiler: Send + Sync {
    /// Hashes all that shapes the output besides the source: the compiler's version, the target and
    /// the code generator. With a warm `cache` this starts no process.
    fn identity(&self, cache: &Cache) -> Result<Digest>;

    /// Compiles `entries`, reading every user file through `includes`.
    fn compile(&self, includes: &mut Includes<'_>, entries: &[String], cache: &Cache) -> Result<Artifact>;
}

/// Device memory, freed on drop.
pub trait Memory: Send + Sync {
    /// The address that kernels see.
    fn address(&self) -> u64;
}

/// Host memory, freed on drop.
pub trait HostMemory: Send + Sync {
    /// Its first byte.
    fn as_ptr(&self) -> NonNull<u8>;
}

/// Loaded code, unloaded on drop.
pub trait Module: Send + Sync {
    /// The kernel `entry`, or `None` if the code has none of that name.
    fn function(&self, entry: &EntryInterface) -> Result<Option<Box<dyn Function>>>;

    /// Where `variable` is, or `None` if the code has none of that name.
    fn variable(&self, variable: &VariableInterface) -> Result<Option<Placement>>;
}

/// The memory of a module's variable.
#[derive(Debug, Clone, Copy)]
pub struct Placement {
    /// Its device address.
    pub address: u64,
    /// Its size.
    pub bytes: usize,
    /// The word from `reflect.h` for it or its elements, where that is known.
    pub type_code: Option<u64>,
}

/// A kernel of a loaded [`Module`].
pub trait Function: Send + Sync {
    /// Its parameters and limits. Called once.
    fn traits(&self) -> FunctionTraits;

    /// Queues a launch. A backend that runs it at once returns a fault as a non-sticky
    /// [`Error::Fault`](crate::Error::Fault), and the runtime keeps that for the next wait.
    ///
    /// `lengths` has the bytes of each argument that is a buffer, and `usize::MAX` for the others.
    /// It is empty for a raw launch.
    ///
    /// # Safety
    /// The module is loaded, the grid is not empty and within the limits, and `args` points at one
    /// readable cell per parameter. Cells are copied before the call returns, and a struct's cell
    /// may be less aligned than the struct.
    unsafe fn launch(&self, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()>;

    /// Compiles whatever that launch would have to compile first.
    ///
    /// # Safety
    /// As for [`Function::launch`].
    unsafe fn prepare(&self, _launch: &Launch, _args: *const *mut c_void, _lengths: &[usize]) -> Result<()> {
        Ok(())
    }
}

/// What launches of one kernel are checked against.
#[derive(Debug, Clone)]
pub struct FunctionTraits {
    /// Absent only for a binary under a driver too old to describe it.
    pub signature: Option<Signature>,
    /// The largest block, given its registers and launch bounds.
    pub max_threads: u32,
    /// Bytes of shared memory that it declares itself.
    pub static_shared: u32,
}

/// A point on a device's clock.
pub trait Timer {
    /// Waits for the work queued so far, and returns the time from the mark to its end.
    fn stop(self: Box<Self>) -> Result<Duration>;
}

/// Locks a mutex whose data is valid after any panic.
pub fn lock<T: ?Sized>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Reads a numeric setting from the environment. An empty variable counts as unset.
pub fn setting<T: std::str::FromStr>(name: &str, expected: &str) -> Result<Option<T>> {
    let Some(text) = std::env::var_os(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    let text = text.to_string_lossy();
    let invalid = |_| crate::Error::InvalidInput(format!("{name} is `{text}`, but must be {expected}"));
    text.trim().parse().map(Some).map_err(invalid)
}
