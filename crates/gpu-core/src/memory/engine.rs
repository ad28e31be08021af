//! A device together with what orders its work and pools its memory.

use std::sync::Arc;

use gpu_source::{DeviceInfo, Result};

use super::{Handles, Pool};
use crate::backend::{Device, Order};
use crate::order::Timeline;

/// Everything that allocations and loaded code need of their device. They keep it open.
pub(crate) struct Engine {
    pub(crate) info: DeviceInfo,
    pub(crate) handles: Handles,
    /// Dropped before the timeline, which owns the device.
    pub(crate) pool: Pool,
    pub(crate) timeline: Timeline,
}

impl Engine {
    pub(crate) fn new(device: Box<dyn Device>) -> Result<Arc<Self>> {
        let info = device.info();
        let timeline = Timeline::new(device, &info)?;
        let pool = Pool::new(timeline.traits.pool_bytes);
        Ok(Arc::new(Self { info, handles: Handles::default(), pool, timeline }))
    }

    /// # Safety
    /// As for `Device::write`.
    pub(crate) unsafe fn write_runs(&self, runs: &[(u64, &[u8])], order: Order) -> Result<()> {
        let timeline = &self.timeline;
        let bytes = runs.iter().map(|run| run.1.len()).sum::<usize>();
        let span = tracing::debug_span!("upload", bytes, tensors = runs.len());
        // SAFETY: the caller vouches for the runs.
        timeline.trace.on_host(
            span,
            "copy",
            || format!("upload {bytes} bytes"),
            || unsafe { timeline.device.write(runs, order) },
        )
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.pool.trim(&self.timeline);
        self.timeline.retire(self.timeline.tails(), self.timeline.fail_flags.take_pages());
    }
}
