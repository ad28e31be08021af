//! The seam between the runtime and its backends.
//!
//! A backend is mechanism only. The runtime has already checked sizes, ranges, limits, argument
//! types and ownership when it calls one, so a backend reports only what nobody could foresee:
//! exhausted memory, a faulting kernel, a failing driver.
//!
//! A device has one or more queues. The runtime calls the methods that add to a queue one at a time,
//! and the work of each must take effect in that order. Everything else may be called from any thread
//! at any time, as may a copy with [`Order::Anytime`]. The runtime keeps a [`Memory`], [`Module`] or
//! [`Replay`] alive until the work that uses it is done, but may drop the [`Device`] first. No `Drop`
//! may wait for a queue.
//!
//! Compiles, and the methods that add to a queue, are called in the [`DefaultFloatMode`].
//!
//! This module serves the project's own crates, which are released together. It is not part of the
//! stable API.

use std::any::Any;
use std::ffi::c_void;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub use crate::artifact::{Artifact, EntryInterface, Interface, VariableInterface, canonical_name};
pub use crate::bundle::{SealedCode, SealedImage, SealedModule, SealedRecord};
pub use crate::check::{Given, check_arguments, check_elements};
pub use crate::digest::Digest;
pub use crate::faults::Faults;
pub use crate::float_mode::DefaultFloatMode;
pub use crate::includes::{Includes, SourceFile};
pub use crate::work::{Action, Call, Extent, Number, Operation, Operator, Step, scope};
use crate::{Cache, DeviceInfo, Launch, MemoryInfo, Result, Signature};
#[cfg(not(target_family = "wasm"))]
pub use {crate::bundle::SEALED, linkme};

/// Which of a device's queues. Queue 0 is always open.
pub type Queue = usize;

/// An open device and its queues.
pub trait Device: Any + Send + Sync {
    /// What the device is. Called once.
    fn info(&self) -> DeviceInfo;

    /// How the runtime should treat it. Called once.
    fn traits(&self) -> DeviceTraits;

    /// Present if it has more than one queue.
    fn queues(&self) -> Option<&dyn Queues> {
        None
    }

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
    ///
    /// # Safety
    /// `code` and `interface` are those of one image of a [`SealedModule`]. Linked code is called.
    unsafe fn load_sealed(&self, code: SealedCode, interface: &Interface) -> Result<Box<dyn Module>>;

    /// Allocates `bytes` > 0 bytes that are aligned to 256, initialised, and ready for every queue.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>>;

    /// Whether a kernel has written just outside a buffer since this was last asked. Only a device that
    /// [runs at once](DeviceTraits::runs_at_once) is asked.
    ///
    /// # Safety
    /// `buffer` is the address of live memory from `allocate`, and the size that [`Memory::reuse`] was last given.
    unsafe fn was_overrun(&self, _buffer: Extent) -> bool {
        false
    }

    /// Allocates zeroed, page-aligned host memory that copies fastest, or `None` if any will do.
    fn allocate_host(&self, bytes: usize) -> Result<Option<Box<dyn HostMemory>>>;

    /// Copies each run of bytes to its address, and is done with them all on return.
    ///
    /// # Safety
    /// Each address is of that many writable bytes of this device, and no two runs overlap there.
    unsafe fn write(&self, runs: &[(u64, &[u8])], order: Order) -> Result<()>;

    /// Copies from the device, and has filled `destination` on return. Only a device with one queue
    /// has work on `source` outstanding.
    ///
    /// # Safety
    /// `source` is readable on this device, and `destination` writable on the host for its length.
    unsafe fn read(&self, destination: *mut u8, source: Extent) -> Result<()>;

    /// Queues a copy between the host and the device.
    ///
    /// # Safety
    /// Both ends are valid for `bytes` bytes, and stay so until the copy is done.
    unsafe fn transfer(&self, queue: Queue, route: CopyRoute, bytes: usize) -> Result<()>;

    /// Queues an operation.
    ///
    /// # Safety
    /// Its extents are as [`Operation`] describes them, and stay valid until it is done.
    unsafe fn operate(&self, queue: Queue, operation: &Operation<Extent>) -> Result<()>;

    /// Prepares steps for replay. With `None` the runtime goes through them itself, and waits for the
    /// queue wherever one depends on a scalar.
    ///
    /// # Safety
    /// Every step could be given to [`Device::operate`] or [`Function::launch`] now.
    unsafe fn instantiate(&self, _steps: &[Step]) -> Result<Option<Box<dyn Replay>>> {
        Ok(None)
    }

    /// Blocks until all work that the queue had before the call is done.
    fn wait(&self, queue: Queue) -> Result<()>;

    /// Calls `callback` once, on any thread, when all work that the queue had before the call is done
    /// or has failed. Does not block.
    fn when_done(&self, queue: Queue, callback: Callback);

    /// Where it puts a fault that spares the device, before the kernel's work counts as done, and an
    /// error from a `Drop`. Called once.
    fn faults(&self) -> Arc<Faults> {
        Arc::default()
    }

    /// Marks the present end of a queue on the device's clock.
    fn start_timer(&self, queue: Queue) -> Result<Box<dyn Timer>>;
}

/// How the runtime should treat a device.
#[derive(Debug, Clone, Copy)]
pub struct DeviceTraits {
    /// Whether work is done when the call that queued it returns.
    pub runs_at_once: bool,
    /// Whether new memory is all zero.
    pub zeroes_memory: bool,
    /// The most idle memory to keep, unless the caller says otherwise.
    pub pool_bytes: usize,
}

/// The most queues that a device has.
pub const MAX_QUEUES: usize = 64;

/// Queues that run side by side.
pub trait Queues {
    /// Opens a queue, or moves an open one: onto the driver's stream `borrowed`, or else onto its own.
    /// Its later work follows its earlier.
    ///
    /// # Safety
    /// A borrowed stream is of this device, and stays valid until the queue is moved again.
    unsafe fn open(&self, queue: Queue, borrowed: Option<u64>) -> Result<()>;

    /// The driver's handle for the stream that a queue is on.
    fn handle(&self, queue: Queue) -> u64;

    /// Marks the present end of a queue.
    fn mark(&self, queue: Queue) -> Result<Arc<dyn Mark>>;
}

/// A point in a queue.
pub trait Mark: Send + Sync {
    /// Whether the work before it is done.
    fn is_done(&self) -> Result<bool>;

    /// Blocks until the work before it is done.
    fn wait(&self) -> Result<()>;

    /// Makes the later work of another queue wait for it.
    fn precede(&self, queue: Queue) -> Result<()>;
}

/// Steps that a device has prepared.
pub trait Replay: Send + Sync {
    /// Queues the steps.
    ///
    /// # Safety
    /// All that they use is valid until they are done, and the last replay is done or ordered before.
    unsafe fn launch(&self, queue: Queue) -> Result<()>;

    /// Takes new cells and extents for the `changed` steps, for later replays. Returns false if the
    /// steps have to be instantiated afresh.
    ///
    /// # Safety
    /// As for [`Device::instantiate`]; all else about the steps is as it was.
    unsafe fn update(&mut self, _steps: &[Step], _changed: &[usize]) -> bool {
        false
    }
}

/// What [`Device::when_done`] calls.
pub type Callback = Box<dyn FnOnce(Result<()>) + Send>;

/// Whether a host copy has to wait its turn.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Order {
    /// Work on the device's only queue may touch the memory, so the copy goes behind it.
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

    /// Prepares the memory for a new buffer, each time that the pool hands it out.
    ///
    /// - `bytes` is the buffer's size, which is over 0 and at most the size that was allocated.
    /// - The address may change, and stays aligned to 256.
    /// - The first call keeps memory that was zero so. After a later one, the buffer may hold anything.
    fn reuse(&mut self, _bytes: usize) {}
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

    /// Whether a launch has needed code for its own shape, which the cache could have held and did not.
    fn has_compiled_variants(&self) -> bool {
        false
    }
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
pub trait Function: Any + Send + Sync {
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
    unsafe fn launch(&self, queue: Queue, launch: &Launch, args: *const *mut c_void, lengths: &[usize]) -> Result<()>;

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

/// A span on a device's clock.
pub trait Timer: Send {
    /// Ends the span at the present end of its queue. This may block.
    fn stop(&mut self) -> Result<()>;

    /// Waits for the end of the span, and returns its length.
    fn elapsed(&self) -> Result<Duration>;

    /// When the span began, by the host's clock. Called once it has ended.
    fn started(&self) -> Result<Instant>;
}

/// The timer of a device that does its work at once.
pub struct WallTimer {
    start: Instant,
    elapsed: Duration,
}

impl WallTimer {
    /// A span that begins now.
    pub fn start() -> Self {
        Self { start: Instant::now(), elapsed: Duration::ZERO }
    }
}

impl Timer for WallTimer {
    fn stop(&mut self) -> Result<()> {
        self.elapsed = self.start.elapsed();
        Ok(())
    }

    fn elapsed(&self) -> Result<Duration> {
        Ok(self.elapsed)
    }

    fn started(&self) -> Result<Instant> {
        Ok(self.start)
    }
}

/// Deals runs of bytes and their addresses into groups of at most `limit` bytes, cutting them where need be.
pub fn pieces<'a>(runs: &[(u64, &'a [u8])], limit: usize) -> Vec<Vec<(u64, &'a [u8])>> {
    let (mut groups, mut room) = (Vec::<Vec<_>>::new(), 0);
    for &(mut address, mut rest) in runs {
        while !rest.is_empty() {
            if room == 0 {
                groups.push(Vec::new());
                room = limit;
            }
            let (part, after) = rest.split_at(rest.len().min(room));
            groups.last_mut().into_iter().for_each(|group| group.push((address, part)));
            (address, rest, room) = (address + part.len() as u64, after, room - part.len());
        }
    }
    groups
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
