//! Points in a stream that the host and other streams can wait for.

use std::sync::Arc;

use crate::stats::Counted;
use crate::uses::Stamp;
use crate::{Error, Gpu, Result, Stream};

/// The work that a stream had been given at one moment. Clones are the same event.
///
/// Buffers order their own uses, so an event is for what they do not show: pacing the host, or
/// ordering work that shares no buffer. On CUDA it also lets a wait for earlier work end there, and not
/// at the stream's present end.
#[derive(Debug, Clone)]
pub struct Event {
    gpu: Gpu,
    stamp: Stamp,
    _counted: Arc<Counted>,
}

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
