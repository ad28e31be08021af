//! An open device, and its memory.

use std::any::Any;
use std::ptr::NonNull;
use std::sync::Arc;

use gpu_source::{Artifact, DeviceInfo, MemoryInfo, Result};

use super::Textures;
use super::{BinaryLoader, Compiler, Extent, Faults, Module, Operation, Queue, Queues, SealedLoader, Step, Timer};
use crate::cache::Cache;

/// An open device and its queues.
///
/// An implementor ensures that:
/// - the work of each queue takes effect in the order in which it was added;
/// - no `Drop`, its own or that of anything it made, waits for a queue;
/// - what it made stays valid if the device is dropped first.
///
/// The runtime ensures that:
/// - the methods that add to a queue are called one at a time, but for a copy with [`Order::Anytime`];
/// - those methods, and compiles, are called in the [`DefaultFloatMode`](super::DefaultFloatMode);
/// - a [`Memory`], [`Module`] or [`Replay`] lives until the work that uses it is done.
///
/// Every other method may be called from any thread at any time.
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

    /// Present if it can run PTX and cubins.
    fn binary_loader(&self) -> Option<&dyn BinaryLoader> {
        None
    }

    /// Present if its hardware reads textures.
    fn textures(&self) -> Option<&dyn Textures> {
        None
    }

    /// Present if it can run sealed code.
    fn sealed_loader(&self) -> Option<&dyn SealedLoader> {
        None
    }

    /// Allocates `bytes` > 0 bytes that are aligned to 256, initialised, and ready for every queue.
    fn allocate(&self, bytes: usize) -> Result<Box<dyn Memory>>;

    /// Gives another library's memory an address that kernels can use, unless its own address is one.
    ///
    /// # Safety
    /// The range is not empty, and stays allocated until the result is dropped.
    unsafe fn map_foreign(&self, _foreign: Extent) -> Result<Option<Box<dyn Memory>>> {
        Ok(None)
    }

    /// Says that kernels may now find `address` in memory, and follow it to its buffer.
    fn expose(&self, _address: u64) {}

    /// Says that these bytes mean nothing until they are written, so that the checker reports their use.
    fn mark_unwritten(&self, _extent: Extent) {}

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

    /// Copies from another device of the same backend, and is done on return. With `None` the bytes have to pass through
    /// the host.
    ///
    /// # Safety
    /// `from` is readable on `peer` and as many bytes at `to` are writable here. No queued work uses either.
    unsafe fn copy_from_peer(&self, _to: u64, _peer: &dyn Device, _from: Extent) -> Option<Result<()>> {
        None
    }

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
    /// Every step could be given to [`Device::operate`] or [`Function::launch`](super::Function::launch) now.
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

/// Device memory, freed on drop.
///
/// - It may be dropped on any thread, once no queued work uses it.
/// - Its drop neither waits nor panics. An error goes to the device's [`Faults`].
pub trait Memory: Send + Sync {
    /// The address that kernels see.
    fn address(&self) -> u64;

    /// Prepares the memory for a new buffer, each time that the pool hands it out.
    ///
    /// - `bytes` is the buffer's size, which is over 0 and at most the size that was allocated.
    /// - The address may change, and stays aligned to 256.
    /// - The first call keeps memory that was zero so. After a later one, the buffer may hold anything.
    fn reuse(&mut self, _bytes: usize) {}

    /// Says that its buffer is gone, so that no work that is queued from now on uses it.
    fn shelve(&self) {}
}

/// Host memory, freed on drop.
pub trait HostMemory: Send + Sync {
    /// Its first byte.
    fn as_ptr(&self) -> NonNull<u8>;
}
