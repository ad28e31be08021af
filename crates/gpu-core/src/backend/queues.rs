//! The queues of a device that runs several side by side.

use std::sync::Arc;

use gpu_source::Result;

/// Which of a device's queues. Queue 0 is always open.
pub type Queue = usize;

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
