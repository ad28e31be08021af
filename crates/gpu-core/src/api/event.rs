//! Points in a stream that the host and other streams can wait for.

use std::sync::Arc;

use gpu_source::Result;

use super::Gpu;
use crate::memory::Counted;
use crate::order::Stamp;

/// The work that a stream had been given at one moment. Clones are the same event.
///
/// Buffers order their own uses, so an event is for what they do not show: pacing the host, or
/// ordering work that shares no buffer. On CUDA it also lets a wait for earlier work end there, and not
/// at the stream's present end.
#[derive(Debug, Clone)]
pub struct Event {
    pub(super) gpu: Gpu,
    pub(super) stamp: Stamp,
    pub(super) _counted: Arc<Counted>,
}

impl Event {
    /// Whether the work is done. Does not block.
    pub fn is_done(&self) -> Result<bool> {
        self.gpu.timeline().poll(self.stamp)
    }

    /// Blocks until the work is done, and reports a kernel's fault.
    #[cfg(not(target_family = "wasm"))]
    pub fn wait(&self) -> Result<()> {
        self.gpu.timeline().wait_for([self.stamp])
    }

    /// Completes when the work is done, and reports a kernel's fault.
    pub async fn wait_async(&self) -> Result<()> {
        self.gpu.timeline().wait_for_async(vec![self.stamp]).await
    }
}
