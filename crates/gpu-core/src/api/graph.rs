//! Graphs, and the builders that record them.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use bytemuck::{NoUninit, Pod};
use gpu_source::{Error, Result};

use super::{Gpu, GpuBuffer, Stream};
use crate::graph::{Diversion, Executable, MemoryPlan, Recording, divert};
use crate::launch::Input;

/// Recorded work that is ready to replay. Clones are the same graph.
///
/// It keeps its buffers and kernels alive. Its nodes take effect as if in the order they were recorded,
/// though on CUDA those that share nothing may overlap. Replays of one graph never do.
#[derive(Clone)]
pub struct Graph {
    pub(crate) executable: Arc<Executable>,
    gpu: Gpu,
}

impl Graph {
    /// The device that it runs on.
    pub fn gpu(&self) -> &Gpu {
        &self.gpu
    }

    /// Queues all its work on the default stream.
    pub fn replay(&self) -> Result<()> {
        self.gpu().default_stream().replay(self)
    }

    /// Where its temporaries and scalars are.
    pub fn memory_plan(&self) -> &MemoryPlan {
        &self.executable.plan
    }

    /// Its nodes, with what they read, write and wait for, as input for Graphviz's `dot`.
    pub fn to_dot(&self) -> String {
        self.executable.to_dot()
    }

    /// Gives an input a new value for later replays. Those already queued keep the old.
    ///
    /// # Safety
    /// Each launch that takes the input is sound with this value.
    pub unsafe fn set<T: NoUninit>(&self, input: &Input<T>, value: T) -> Result<()> {
        self.executable.set(input.id, bytemuck::bytes_of(&value))
    }

    /// Makes later replays use `replacement` wherever the graph was recorded with `recorded` or a view of it.
    ///
    /// `recorded` is always the buffer of the recording, whatever stands in for it by now. The two are
    /// equally long, and the replacement may be a buffer that the graph uses elsewhere.
    ///
    /// # Safety
    /// Each launch that takes the buffer is sound with the replacement.
    pub unsafe fn rebind<T: Pod>(&self, recorded: &GpuBuffer<T>, replacement: &GpuBuffer<T>) -> Result<()> {
        if replacement.gpu() != self.gpu() {
            return Err(Error::WrongDevice);
        }
        if replacement.len() != recorded.len() {
            let old = recorded.len();
            let new = replacement.len();
            return Err(Error::Graph(format!("a buffer of {old} elements cannot be replaced by one of {new}")));
        }
        self.executable.rebind(&recorded.span, &replacement.span)
    }
}

impl fmt::Debug for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Graph({} nodes on {:?})", self.executable.node_count(), self.gpu())
    }
}

/// A graph that is being recorded. It is a [`Stream`] whose work is kept, and not run.
///
/// Work is checked as it is given. A call that is refused records nothing, and the builder goes on.
pub struct GraphBuilder {
    stream: Stream,
    pub(super) recording: Arc<Recording>,
}

impl GraphBuilder {
    pub(super) fn new(gpu: &Gpu) -> Self {
        let recording = Recording::new(gpu.engine());
        Self { stream: Stream::recording_into(gpu, recording.clone()), recording }
    }

    /// Records all that `work` gives the device's streams on this thread. Other threads' work runs as ever.
    ///
    /// An upload is made at once, and each replay starts from a copy of it. Waits, events, and host access to
    /// a buffer that the graph uses are refused.
    ///
    /// # Safety
    /// Each launch in `work` would be sound in every replay, whatever its buffers then hold.
    pub unsafe fn capture<T>(&self, work: impl FnOnce() -> T) -> T {
        divert(&self.recording, Diversion::Capture, work)
    }

    /// Plans the memory, compiles what the launches need, and prepares the graph on the device.
    pub fn finish(self) -> Result<Graph> {
        let executable = Executable::new(self.gpu().engine(), self.recording.close()?)?;
        Ok(Graph { executable: Arc::new(executable), gpu: self.gpu().clone() })
    }
}

impl Deref for GraphBuilder {
    type Target = Stream;

    fn deref(&self) -> &Stream {
        &self.stream
    }
}

/// Clones of the stream may outlive the builder, and must not keep its buffers.
impl Drop for GraphBuilder {
    fn drop(&mut self) {
        drop(self.recording.close());
    }
}

impl std::fmt::Debug for GraphBuilder {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "GraphBuilder({:?})", self.gpu())
    }
}
