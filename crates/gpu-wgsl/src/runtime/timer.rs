//! Times work by the device's clock, or by the host's where there are no timestamps.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use gpu_core::backend::Timer;
use gpu_core::{Error, Result};
use wgpu::{BufferUsages, ComputePassTimestampWrites};

use super::context::Context;
use super::memory::Range;
use super::platform;

pub(super) struct QueueTimer {
    context: Arc<Context>,
    started: Instant,
    stamps: Option<Stamps>,
    /// Present once it has stopped.
    elapsed: Option<Duration>,
}

struct Stamps {
    queries: wgpu::QuerySet,
    /// The pass that writes both. Launches join it, so most timings need no other.
    pass: Option<(u64, u32)>,
}

impl QueueTimer {
    pub(super) fn start(context: &Arc<Context>) -> Result<Self> {
        let queries = if context.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) {
            let wishes = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 2 };
            let queries = context.guarded(|| context.device.create_query_set(&wishes));
            Some(queries.map_err(|cause| Error::System(format!("cannot start a timer: {cause}")))?)
        } else {
            None
        };
        platform::wait(context)?;
        let mut recorder = context.recorder();
        recorder.batch.timers += 1;
        let stamps = queries.map(|queries| {
            recorder.begin_pass(Some(writes(&queries, Some(0))));
            Stamps { queries, pass: recorder.current_pass() }
        });
        Ok(Self { context: context.clone(), started: Instant::now(), stamps, elapsed: None })
    }

    fn leave_batch(&self) {
        let mut recorder = self.context.recorder();
        recorder.batch.timers -= 1;
        recorder.announce();
    }

    fn ticks(&self, Stamps { queries, pass }: &Stamps) -> Result<Option<u64>> {
        let resolved = self.context.buffer(16, BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?;
        let ticks = Arc::new(OnceLock::new());
        self.context.record(|recorder| {
            if recorder.current_pass() != *pass {
                recorder.begin_pass(Some(writes(queries, None)));
            }
            recorder.encoder().resolve_query_set(queries, 0..2, &resolved, 0);
            let ticks = ticks.clone();
            recorder.read_back(&Range::all_of(resolved), move |bytes| {
                let [start, end] = [0, 1].map(|index| u64::from_le_bytes(bytes.as_chunks().0[index]));
                // Metal does not stamp a pass that is empty.
                ticks.get_or_init(|| end.checked_sub(start).filter(|&ticks| start != 0 && ticks != 0));
            })
        })?;
        platform::wait(&self.context)?;
        Ok(ticks.get().copied().flatten())
    }
}

fn writes(query_set: &wgpu::QuerySet, beginning_of_pass_write_index: Option<u32>) -> ComputePassTimestampWrites<'_> {
    ComputePassTimestampWrites { query_set, beginning_of_pass_write_index, end_of_pass_write_index: Some(1) }
}

impl Timer for QueueTimer {
    fn stop(&mut self) -> Result<()> {
        let ticks = match &self.stamps {
            Some(stamps) => self.ticks(stamps)?,
            None => platform::wait(&self.context).map(|()| None)?,
        };
        let period = f64::from(self.context.queue.get_timestamp_period());
        self.elapsed = Some(
            ticks.map_or_else(|| self.started.elapsed(), |ticks| Duration::from_nanos((ticks as f64 * period) as u64)),
        );
        self.leave_batch();
        Ok(())
    }

    fn elapsed(&self) -> Result<Duration> {
        Ok(self.elapsed.unwrap_or_default())
    }

    fn started(&self) -> Result<Instant> {
        Ok(self.started)
    }
}

impl Drop for QueueTimer {
    fn drop(&mut self) {
        if self.elapsed.is_none() {
            self.leave_batch();
        }
    }
}
