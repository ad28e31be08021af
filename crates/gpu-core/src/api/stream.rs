//! Streams: where work goes, to be run in order or to be recorded.

use std::ffi::c_void;
use std::fmt;
use std::sync::Arc;

use bytemuck::Pod;
use gpu_source::{Error, Launch, Result};

use super::scalar::single;
use super::{Arithmetic, Comparison, Event, Gpu, GpuBuffer, GpuKernel, Graph, HostBuffer, Rejected, Scalar, Transfer};
use crate::backend::{Access, CopyRoute, Operation, Operator, Queue};
use crate::graph::{Diversion, Purpose, Recording, Sink, divert};
use crate::launch::{KernelArg, Value};
use crate::memory::{Counted, Span, fill_operations};
use crate::order::Stamp;
use crate::support::{byte_len, same_len};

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

/// What [`Stream::lend`] hands to another library.
#[derive(Debug)]
#[non_exhaustive]
pub struct Loan {
    /// The `CUstream` on CUDA, and otherwise `None`.
    pub stream: Option<u64>,
    /// The address of each buffer: a `CUdeviceptr` on CUDA, and a pointer on the CPU.
    pub addresses: Vec<u64>,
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

    pub(crate) fn default_of(gpu: &Gpu) -> Self {
        Self { gpu: gpu.clone(), target: Target::Default }
    }

    pub(crate) fn recording_into(gpu: &Gpu, recording: Arc<Recording>) -> Self {
        Self { gpu: gpu.clone(), target: Target::Graph(recording) }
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
        unsafe { self.sink()?.launch(&kernel.kernel, &launch, args) }
    }

    /// Does what [`GpuKernel::launch_raw`] does, on this stream. It runs beside no other work.
    ///
    /// # Safety
    /// As for [`GpuKernel::launch_raw`]. In a graph, that holds for every replay.
    pub unsafe fn launch_raw(&self, kernel: &GpuKernel, launch: Launch, args: *const *mut c_void) -> Result<()> {
        self.check_kernel(kernel)?;
        // SAFETY: the caller vouches for the cells and the kernel.
        unsafe { self.sink()?.launch_raw(&kernel.kernel, &launch, args) }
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

    /// Marks the present end of this stream's work, so that its time can be read later.
    #[cfg(not(target_family = "wasm"))]
    pub fn timestamp(&self) -> Result<super::Timestamp> {
        let mut timer = self.gpu.timeline().device.start_timer(self.queue("time its work")?)?;
        timer.stop()?;
        Ok(super::Timestamp(timer))
    }

    #[inline]
    pub(crate) fn check_kernel(&self, kernel: &GpuKernel) -> Result<()> {
        if *kernel.module.gpu() == self.gpu {
            return Ok(());
        }
        Err(kernel.kernel.invalid("it belongs to another device than the stream".to_owned()))
    }

    #[inline]
    pub(crate) fn sink(&self) -> Result<Sink> {
        match &self.target {
            Target::Default => Sink::of(self.gpu.engine(), 0),
            Target::Own(lease) => Sink::of(self.gpu.engine(), lease.queue),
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

/// # Buffers
impl Stream {
    /// Allocates `len` elements, and zeroes them on this stream.
    ///
    /// In a graph they are zeroed each time that a replay gets here. The buffer has memory of its own, which starts
    /// as zeros, if a handle to it is left when the graph is finished, or if it is made in the body of a condition or
    /// a loop and used after that body. Otherwise it is placed as [`Stream::scratch`] is.
    pub fn zeros<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        let (buffer, is_zero) = match self.sink()? {
            Sink::Queue(queue) => self.gpu().allocate(len, Some(queue))?,
            Sink::Graph(recording) => {
                (GpuBuffer::new(&self.gpu, recording.allocate(byte_len::<T>(len)?, Purpose::Buffer)?), false)
            }
        };
        if !is_zero {
            self.fill(&buffer.bytes(), 0)?;
        }
        Ok(buffer)
    }

    /// Allocates `len` elements that hold anything, preferring memory that this stream last used.
    ///
    /// In a graph this is a temporary: it exists only for the graph's own nodes, from the first that uses
    /// it to the last, and shares memory with others outside that span.
    pub fn scratch<T: Pod>(&self, len: usize) -> Result<GpuBuffer<T>> {
        match self.sink()? {
            Sink::Queue(queue) => Ok(self.gpu().allocate(len, Some(queue))?.0),
            Sink::Graph(recording) => {
                Ok(GpuBuffer::new(&self.gpu, recording.allocate(byte_len::<T>(len)?, Purpose::Scratch)?))
            }
        }
    }
}

/// # Copies and fills
impl Stream {
    /// Queues a copy between two buffers of one length that do not overlap.
    pub fn copy<T: Pod>(&self, to: &GpuBuffer<T>, from: &GpuBuffer<T>) -> Result<()> {
        same_len(from.len(), to.len())?;
        if to.gpu() != from.gpu() {
            return Err(Error::WrongDevice);
        }
        to.span.check_apart(&from.span)?;
        self.operate(&[Operation::Copy { to: to.span.clone(), from: from.span.clone() }])
    }

    /// Queues setting every element to `value`.
    pub fn fill<T: Pod>(&self, to: &GpuBuffer<T>, value: T) -> Result<()> {
        self.operate(&fill_operations(&to.span, bytemuck::bytes_of(&value)))
    }

    /// Nothing is queued unless every buffer can be used, and nothing comes between the operations.
    pub(crate) fn operate(&self, operations: &[Operation<Span>]) -> Result<()> {
        let queue = match self.sink()? {
            Sink::Queue(queue) => queue,
            Sink::Graph(recording) => return recording.operate(operations),
        };
        let mut submission = self.gpu().timeline().begin(queue)?;
        for operation in operations {
            let placed = operation.try_map(|buffer, access| buffer.enlist(&mut submission, access))?;
            // SAFETY: the operation was built to its rules, and the stamps keep its memory.
            unsafe { submission.operate(&placed) }?;
        }
        Ok(())
    }
}

/// # Copies to and from the host
impl Stream {
    /// Queues a copy from a staging buffer, which the [`Transfer`] owns until the copy is done.
    pub fn upload_from<T: Pod>(&self, to: &GpuBuffer<T>, host: HostBuffer<T>) -> Result<Transfer<T>, Rejected<T>> {
        let route = |to| CopyRoute::Upload { to, from: host.as_ptr().cast() };
        let queued = same_len(host.len(), to.len()).and_then(|()| self.transfer(&to.span, Access::Write, route));
        Transfer::new(self.gpu(), host, queued)
    }

    /// Queues a copy into a staging buffer, which the [`Transfer`] owns until the copy is done.
    pub fn download_into<T: Pod>(
        &self,
        from: &GpuBuffer<T>,
        mut host: HostBuffer<T>,
    ) -> Result<Transfer<T>, Rejected<T>> {
        let to = host.as_mut_ptr().cast();
        let route = |from| CopyRoute::Download { to, from };
        let queued = same_len(from.len(), host.len()).and_then(|()| self.transfer(&from.span, Access::Read, route));
        Transfer::new(self.gpu(), host, queued)
    }

    fn transfer(&self, buffer: &Span, access: Access, route: impl FnOnce(u64) -> CopyRoute) -> Result<Stamp> {
        let timeline = self.gpu().timeline();
        let queue = self.queue("copy to or from the host")?;
        let mut submission = timeline.begin(queue)?;
        let extent = buffer.enlist(&mut submission, access)?;
        if extent.bytes > 0 {
            let name = if access == Access::Write { "upload" } else { "download" };
            let _span = tracing::debug_span!("transfer", direction = name, bytes = extent.bytes, queue).entered();
            // SAFETY: the lengths are equal, and a `Transfer` keeps the host's end until the stamp is done.
            let transfer = || unsafe { timeline.device.transfer(queue, route(extent.address), extent.bytes) };
            submission.traced("copy", name, transfer)?;
        }
        // The copy is in flight, so it has to get its `Transfer`. With no mark, a wait is only longer.
        let stamp = submission.stamp();
        Ok(submission.mark().unwrap_or(stamp))
    }
}

/// # Events
impl Stream {
    /// Marks the present end of its work.
    pub fn record(&self) -> Result<Event> {
        let gpu = self.gpu();
        let stamp = gpu.timeline().begin(self.queue("hold an event")?)?.mark()?;
        Ok(Event { gpu: gpu.clone(), stamp, _counted: Arc::new(gpu.handles().events.add()) })
    }

    /// Puts its later work after an event of the same device. The host does not wait.
    pub fn wait_for(&self, event: &Event) -> Result<()> {
        if event.gpu != *self.gpu() {
            return Err(Error::InvalidInput("the event belongs to another device than the stream".to_owned()));
        }
        self.gpu().timeline().begin(self.queue("wait for an event")?)?.follow(event.stamp)
    }
}

/// # Scalars
impl Stream {
    /// A buffer of one element that starts as `value`.
    ///
    /// In a graph it has a fixed place in the graph's arena, and is set once, when the graph is finished.
    /// It then keeps its value between replays, and the host may read and write it.
    pub fn scalar<T: Scalar>(&self, value: T) -> Result<GpuBuffer<T>> {
        match self.sink()? {
            Sink::Graph(recording) => Ok(GpuBuffer::new(&self.gpu, recording.scalar(value)?)),
            Sink::Queue(_) => self.scratch(1).and_then(|scalar| self.fill(&scalar, value).map(|()| scalar)),
        }
    }

    /// Queues `out = left ∘ right`. Any of the three may be the same scalar.
    pub fn calculate<T: Scalar>(
        &self,
        out: &GpuBuffer<T>,
        left: &GpuBuffer<T>,
        arithmetic: Arithmetic,
        right: &GpuBuffer<T>,
    ) -> Result<()> {
        let operator = match arithmetic {
            Arithmetic::Add => Operator::Add,
            Arithmetic::Sub => Operator::Sub,
            Arithmetic::Mul => Operator::Mul,
            Arithmetic::Div => Operator::Div,
            Arithmetic::Min => Operator::Min,
            Arithmetic::Max => Operator::Max,
        };
        self.evaluate(operator, out, left, right)
    }

    /// Queues setting `flag` to 1 if the comparison holds, and to 0 if not.
    pub fn compare<T: Scalar>(
        &self,
        flag: &GpuBuffer<u32>,
        left: &GpuBuffer<T>,
        comparison: Comparison,
        right: &GpuBuffer<T>,
    ) -> Result<()> {
        let (operator, left, right) = match comparison {
            Comparison::Less => (Operator::Less, left, right),
            Comparison::LessOrEqual => (Operator::LessOrEqual, left, right),
            Comparison::Equal => (Operator::Equal, left, right),
            Comparison::NotEqual => (Operator::NotEqual, left, right),
            Comparison::GreaterOrEqual => (Operator::LessOrEqual, right, left),
            Comparison::Greater => (Operator::Less, right, left),
        };
        self.evaluate(operator, flag, left, right)
    }

    /// Queues `out = value as U`, with the meaning that Rust gives it.
    pub fn convert<T: Scalar, U: Scalar>(&self, out: &GpuBuffer<U>, value: &GpuBuffer<T>) -> Result<()> {
        self.evaluate(Operator::Convert, out, value, value)
    }

    /// Queues the square root of a float.
    pub fn sqrt<T: Scalar>(&self, out: &GpuBuffer<T>, value: &GpuBuffer<T>) -> Result<()> {
        if !T::TYPE.is_float() {
            return Err(Error::InvalidInput(format!(
                "a square root needs a float, not {}",
                std::any::type_name::<T>()
            )));
        }
        self.evaluate(Operator::Sqrt, out, value, value)
    }

    fn evaluate<T: Scalar, U: Scalar>(
        &self,
        operator: Operator,
        out: &GpuBuffer<U>,
        left: &GpuBuffer<T>,
        right: &GpuBuffer<T>,
    ) -> Result<()> {
        let out = single(out)?;
        let left = single(left)?;
        let right = single(right)?;
        self.operate(&[Operation::Calculate { operator, out, left, right, operand: T::TYPE, result: U::TYPE }])
    }
}

/// # Conditions and loops
impl Stream {
    /// Queues work that runs only if `flag` is not 0 when its turn comes.
    ///
    /// `body` is called once, now, and has to put all its work on the stream that it is given.
    pub fn when(&self, flag: &GpuBuffer<u32>, body: impl FnOnce(&Stream) -> Result<()>) -> Result<()> {
        self.control(flag, None, body)
    }

    /// Queues work of which one part runs: `then` if `flag` is not 0, and else `otherwise`.
    pub fn when_else(
        &self,
        flag: &GpuBuffer<u32>,
        then: impl FnOnce(&Stream) -> Result<()>,
        otherwise: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<()> {
        self.recorded(|stream, _| {
            // Decided first, since `then` may change the flag.
            let is_unset = stream.scalar(0)?;
            stream.compare(&is_unset, flag, Comparison::Equal, &stream.scalar(0)?)?;
            stream.when(flag, then)?;
            stream.when(&is_unset, otherwise)
        })
    }

    /// Queues work that repeats while `flag` is not 0, at most `limit` times. The flag is read before each round.
    ///
    /// `body` is called once, now, and has to put all its work on the stream that it is given.
    pub fn repeat_while(
        &self,
        flag: &GpuBuffer<u32>,
        limit: u32,
        body: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<()> {
        self.control(flag, Some(limit), body)
    }

    /// Queues a launch whose grid is read from the device when its turn comes.
    ///
    /// `blocks` has one to three elements, for x, y and z. Along each axis the grid is the lesser of that
    /// and `largest`'s. If one is 0, nothing runs.
    ///
    /// # Safety
    /// As for [`Stream::launch`], with any grid up to `largest`'s.
    pub unsafe fn launch_indirect(
        &self,
        kernel: &GpuKernel,
        largest: Launch,
        blocks: &GpuBuffer<u32>,
        args: &[&dyn KernelArg],
    ) -> Result<()> {
        self.check_kernel(kernel)?;
        if !(1..=3).contains(&blocks.len()) {
            return Err(Error::InvalidView(format!(
                "a grid has one to three extents, and this buffer has {}",
                blocks.len()
            )));
        }
        self.recorded(|_, recording| recording.launch(&kernel.kernel, &largest, Some(&blocks.span), args))
    }

    fn control(
        &self,
        flag: &GpuBuffer<u32>,
        limit: Option<u32>,
        body: impl FnOnce(&Stream) -> Result<()>,
    ) -> Result<()> {
        let flag = single(flag)?;
        self.recorded(|stream, recording| {
            recording.control(&flag, limit, || divert(recording, Diversion::Body, || body(stream)))
        })
    }

    fn recorded(&self, record: impl FnOnce(&Stream, &Arc<Recording>) -> Result<()>) -> Result<()> {
        if let Sink::Graph(recording) = self.sink()? {
            return record(&Stream::recording_into(&self.gpu, recording.clone()), &recording);
        }
        let builder = self.gpu().graph();
        record(&builder, &builder.recording)?;
        self.replay(&builder.finish()?)
    }
}

/// # Graphs
impl Stream {
    /// Queues all of a graph's work. A kernel's fault may end the replay early.
    pub fn replay(&self, graph: &Graph) -> Result<()> {
        let gpu = self.gpu();
        let queue = self.queue("hold another graph")?;
        if graph.gpu() != gpu {
            return Err(Error::Graph("the graph belongs to another device than the stream".to_owned()));
        }
        graph.executable.replay(queue)
    }
}

/// # Errors that kernels raise
impl Stream {
    /// Queues a test of `flag`. If it is not 0, the next wait for the work that set it fails with an
    /// [`Error::Fault`] that says `message`. Later work still runs, and the device stays usable.
    pub fn fail_if(&self, flag: &GpuBuffer<u32>, message: &str) -> Result<()> {
        self.fail_with(flag, &[message.to_owned()].into())
    }

    /// The same, where the flag picks one of several messages, counted from 1. Any larger flag picks the last.
    pub(crate) fn fail_with(&self, flag: &GpuBuffer<u32>, messages: &Arc<[String]>) -> Result<()> {
        let word = single(flag)?;
        let queue = match self.sink()? {
            Sink::Queue(queue) => queue,
            Sink::Graph(recording) => {
                let raised = GpuBuffer::new(&self.gpu, recording.fail_flag(messages)?);
                return self.calculate(&raised, &raised, Arithmetic::Max, flag);
            }
        };
        let mut submission = self.gpu().timeline().begin(queue)?;
        let cause = word.allocation.uses.last_write();
        let address = word.enlist(&mut submission, Access::Read)?.address;
        // SAFETY: the flag is live, and the submission is a use of it.
        unsafe { submission.arm(address, messages.clone(), cause) }?;
        submission.mark().map(drop)
    }
}

/// # Other libraries
impl Stream {
    /// Lets another library, such as cuBLAS, queue work on this stream and on some buffers.
    ///
    /// What `foreign` queues is ordered like a launch with those buffers, which count as written unless
    /// they are given as [`Reads`](crate::Reads). Unlike [`GpuBuffer::address`], this has no lasting cost.
    ///
    /// # Safety
    /// The loan is used only inside `foreign`, and the buffers only on the loan's stream. No other thread
    /// uses or releases them meanwhile.
    pub unsafe fn lend<R>(&self, buffers: &[&dyn KernelArg], foreign: impl FnOnce(&Loan) -> R) -> Result<R> {
        let timeline = self.gpu().timeline();
        let queue = self.queue("hold another library's work")?;
        let enlist = || {
            let mut submission = timeline.begin(queue)?;
            let address = |buffer: &&dyn KernelArg| {
                let Value::Buffer { allocation, offset, bytes, declared, .. } = buffer.describe().0 else {
                    return Err(Error::InvalidInput("only buffers can be lent".to_owned()));
                };
                let buffer = Span::new(allocation.clone(), offset, bytes);
                Ok(buffer.enlist(&mut submission, declared.unwrap_or(Access::Write))?.address)
            };
            buffers.iter().map(address).collect::<Result<Vec<_>>>()
        };
        let loan = Loan { addresses: enlist()?, stream: timeline.device.queues().map(|queues| queues.handle(queue)) };
        let result = foreign(&loan);
        // The first stamps put the work after the earlier uses. These put the later ones after it.
        enlist().map(|_| result)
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
