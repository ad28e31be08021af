//! The two ways to record a graph.

use std::ops::Deref;
use std::sync::Arc;

use super::Recording;
use super::capture::{Diversion, divert};
use crate::{Gpu, Graph, Result, Stream};

/// A graph that is being recorded. It is a [`Stream`] whose work is kept, and not run.
///
/// Work is checked as it is given. A call that is refused records nothing, and the builder goes on.
pub struct GraphBuilder {
    stream: Stream,
    pub(super) recording: Arc<Recording>,
}

impl Gpu {
    /// Starts a graph.
    pub fn graph(&self) -> GraphBuilder {
        let recording = Recording::new(self);
        GraphBuilder { stream: Stream::recording_into(recording.clone()), recording }
    }

    /// Makes a graph of all that `work` gives this device's streams, the default one included.
    ///
    /// # Safety
    /// As for [`GraphBuilder::capture`].
    pub unsafe fn capture(&self, work: impl FnOnce() -> Result<()>) -> Result<Graph> {
        let builder = self.graph();
        // SAFETY: the caller vouches for the work.
        unsafe { builder.capture(work) }?;
        builder.finish()
    }
}

impl GraphBuilder {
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
        Graph::new(self.gpu(), self.recording.close()?)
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
