//! Streams: where work goes, to be run in order or to be recorded.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use crate::backend::Queue;
use crate::graph::Recording;
use crate::stats::Counted;
use crate::uses::Stamp;
use crate::{Error, Gpu, GpuKernel, KernelArg, Launch, Result};

/// A sequence of work on one device. Clones are the same stream.
///
/// On CUDA the work of different streams overlaps, and elsewhere it takes turns. Either way, work that
/// shares a buffer takes effect in the order it was queued, with no [`Event`](crate::Event) needed.
///
/// A [`GraphBuilder`](crate::GraphBuilder) is a stream too, which records its work. So a function that takes a
/// `&Stream` can run at once or add itself to a graph.
#[derive(Clone)]
pub struct Stream {
    gpu: Gpu,
    target: Target,
}

#[derive(Clone)]
enum Target {
    Default,
    Own(Arc<Lease>),
    Graph(Arc<Recording>),
}

struct Lease {
    gpu: Gpu,
    queue: Queue,
    _counted: Counted,
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.gpu.timeline().end_lease(self.queue);
    }
}

/// Where a call's work goes.
pub(crate) enum Sink {
    Queue(Queue),
    Graph(Arc<Recording>),
}

impl Gpu {
    /// Makes a stream. Past 63 at once, new ones share hardware queues with the old.
    pub fn new_stream(&self) -> Result<Stream> {
        // SAFETY: nothing is borrowed.
        unsafe { Stream::lease(self, None) }
    }

    /// The stream that a call goes to if it names none, as [`GpuKernel::launch`] does.
    pub fn default_stream(&self) -> Stream {
        Stream { gpu: self.clone(), target: Target::Default }
    }
}

impl Stream {
    /// # Safety
    /// A `borrowed` stream is of this device, and outlives the result and its clones.
    pub(crate) unsafe fn lease(gpu: &Gpu, borrowed: Option<u64>) -> Result<Self> {
        // SAFETY: the caller vouches for the stream, and the lease ends with the last clone.
        let queue = unsafe { gpu.timeline().lease(borrowed) }?;
        let lease = Lease { gpu: gpu.clone(), queue, _counted: gpu.handles().streams.add() };
        Ok(Self { gpu: gpu.clone(), target: Target::Own(Arc::new(lease)) })
    }

    pub(crate) fn recording_into(recording: Arc<Recording>) -> Self {
        Self { gpu: recording.gpu.clone(), target: Target::Graph(recording) }
    }

    /// Its device.
    #[inline]
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Whether work that this thread gives it is recorded, and not run.
    pub fn is_recording(&self) -> bool {
        matches!(self.sink(), Ok(Sink::Graph(_)))
    }

    /// Does what [`GpuKernel::launch`] does, on this stream.
    ///
    /// # Safety
    /// As for [`GpuKernel::launch`]. In a graph, that holds for every replay, whatever the buffers then hold.
    #[inline]
    pub unsafe fn launch(&self, kernel: &GpuKernel, launch: Launch, args: &[&dyn KernelArg]) -> Result<()> {
        self.check_kernel(kernel)?;
        // SAFETY: the caller vouches for the kernel.
        unsafe { kernel.launch_into(self.sink()?, &launch, args) }
    }

    /// Does what [`GpuKernel::launch_raw`] does, on this stream. It runs beside no other work.
    ///
    /// # Safety
    /// As for [`GpuKernel::launch_raw`]. In a graph, that holds for every replay.
    pub unsafe fn launch_raw(&self, kernel: &GpuKernel, launch: Launch, args: *const *mut c_void) -> Result<()> {
        self.check_kernel(kernel)?;
        // SAFETY: the caller vouches for the cells and the kernel.
        unsafe { kernel.launch_raw_into(self.sink()?, &launch, args) }
    }

    /// Blocks until its work is done, and reports a kernel's fault.
    #[cfg(not(target_family = "wasm"))]
    pub fn sync(&self) -> Result<()> {
        self.gpu.timeline().wait_for([Stamp::end_of(self.queue("wait for its stream")?)])
    }

    /// Completes when its work is done, and reports a kernel's fault.
    pub async fn sync_async(&self) -> Result<()> {
        self.gpu.timeline().wait_for_async(vec![Stamp::end_of(self.queue("wait for its stream")?)]).await
    }

    /// Times the work that `queue_work` puts on this stream, and waits for it.
    ///
    /// This is device time on a GPU, and wall time on the CPU.
    #[cfg(not(target_family = "wasm"))]
    pub fn time(&self, queue_work: impl FnOnce() -> Result<()>) -> Result<std::time::Duration> {
        let mut timer = self.gpu.timeline().device.start_timer(self.queue("time its work")?)?;
        queue_work()?;
        timer.stop()?;
        self.sync()?;
        timer.elapsed()
    }

    #[inline]
    pub(crate) fn check_kernel(&self, kernel: &GpuKernel) -> Result<()> {
        if *kernel.module.gpu() == self.gpu {
            return Ok(());
        }
        Err(kernel.invalid("it belongs to another device than the stream".to_owned()))
    }

    #[inline]
    pub(crate) fn sink(&self) -> Result<Sink> {
        match &self.target {
            Target::Default => self.gpu.sink(0),
            Target::Own(lease) => self.gpu.sink(lease.queue),
            Target::Graph(recording) => Ok(Sink::Graph(recording.clone())),
        }
    }

    /// Its queue, for what no graph can hold. `action` completes "a graph cannot ...".
    pub(crate) fn queue(&self, action: &str) -> Result<Queue> {
        match self.sink()? {
            Sink::Queue(queue) => Ok(queue),
            Sink::Graph(_) => Err(Error::Graph(format!("a graph that is being recorded cannot {action}"))),
        }
    }
}

impl fmt::Debug for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.target {
            Target::Default => write!(f, "Stream(the default of {:?})", self.gpu),
            Target::Own(lease) => write!(f, "Stream({} of {:?})", lease.queue, self.gpu),
            Target::Graph(_) => write!(f, "Stream(recording for {:?})", self.gpu),
        }
    }
}
