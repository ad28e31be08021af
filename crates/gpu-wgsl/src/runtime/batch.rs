//! Gathers work into few submissions.

use std::sync::{Arc, MutexGuard};

use gpu_core::Result;
use gpu_core::backend::Callback;
use gpu_core::internal::lock;
use rustc_hash::FxHashMap;
use wgpu::{BindGroup, BindGroupLayout, Buffer, BufferUsages, CommandEncoder, ComputePass};

use super::context::Context;
use super::flight::{Readback, Submission};
use super::graph::{Tape, Taped};
use super::memory::Range;
use super::pipeline::{Parameters, Pipeline};
use super::platform;
use super::report::Unread;

/// A batch this long is submitted, so that the device need not wait for the host to pause.
const MAX_COMMANDS: u32 = 256;
/// So is one that holds this much staging memory.
const MAX_STAGED_BYTES: u64 = 64 << 20;
/// Room for the parameter blocks of one batch.
const PARAMETER_BYTES: usize = 128 << 10;
const MAX_BIND_GROUPS: usize = 1024;

/// The work that is not yet submitted, and what recording it reuses.
pub(super) struct Batch {
    open: Open,
    /// The number that the open batch will be submitted under. The first is 1.
    serial: u64,
    /// While a timer runs, the platform leaves the batch alone.
    pub(super) timers: u32,
    /// Each submission overwrites it, in the order of the queue.
    parameter_buffer: Buffer,
    bind_groups: FxHashMap<BindGroupLayout, FxHashMap<Vec<Range>, BindGroup>>,
    bind_group_count: usize,
    /// Storage that a launch needs only while it runs.
    scratch: Vec<Option<Buffer>>,
    /// Reports that are read when the batch ends.
    pub(super) unread: Vec<Unread>,
}

#[derive(Default)]
struct Open {
    /// Declared first, since it has to end before its encoder does.
    pass: Option<ComputePass<'static>>,
    encoder: Option<CommandEncoder>,
    parameters: Vec<u8>,
    commands: u32,
    passes: u32,
    is_announced: bool,
    submission: Submission,
}

impl Batch {
    pub(super) fn new(device: &wgpu::Device) -> Self {
        let parameter_buffer = device.create_buffer(&wgpu::BufferDescriptor {
            label: Some("parameters"),
            size: PARAMETER_BYTES as u64,
            usage: BufferUsages::UNIFORM | BufferUsages::COPY_DST,
            mapped_at_creation: false,
        });
        Self {
            open: Open::default(),
            serial: 1,
            timers: 0,
            parameter_buffer,
            bind_groups: FxHashMap::default(),
            bind_group_count: 0,
            scratch: Vec::new(),
            unread: Vec::new(),
        }
    }

    /// Drops the bind groups that would keep `buffer` allocated.
    pub(super) fn forget(&mut self, buffer: &Buffer) {
        self.bind_groups.retain(|_, groups| {
            groups.retain(|ranges, _| ranges.iter().all(|range| range.buffer != *buffer));
            !groups.is_empty()
        });
        self.bind_group_count = self.bind_groups.values().map(FxHashMap::len).sum();
    }
}

/// The right to add to the batch.
pub(super) struct Recorder<'a> {
    pub(super) context: &'a Arc<Context>,
    pub(super) batch: MutexGuard<'a, Batch>,
    /// If present, commands go here for later replays, and not into the batch.
    pub(super) tape: Option<Tape>,
}

impl Context {
    pub(super) fn recorder(self: &Arc<Self>) -> Recorder<'_> {
        Recorder { context: self, batch: lock(&self.batch), tape: None }
    }

    /// Adds work to the queue. It will start with no further call.
    pub(super) fn record<T>(self: &Arc<Self>, work: impl FnOnce(&mut Recorder<'_>) -> Result<T>) -> Result<T> {
        self.loss.check()?;
        let mut recorder = self.recorder();
        let result = work(&mut recorder);
        let open = &recorder.batch.open;
        let is_full = open.commands >= MAX_COMMANDS || open.submission.staged_bytes >= MAX_STAGED_BYTES;
        if recorder.batch.timers == 0 {
            recorder.announce();
        }
        if is_full {
            let serial = recorder.submit();
            drop(recorder);
            platform::throttle(self, serial);
        }
        result
    }

    #[cfg(not(target_family = "wasm"))]
    pub(super) fn is_submitted(&self, serial: u64) -> bool {
        lock(&self.batch).serial > serial
    }

    /// Submits the batch with this number, if it is still open.
    pub(super) fn submit_if_open(self: &Arc<Self>, serial: u64) {
        let mut recorder = self.recorder();
        if recorder.batch.serial == serial {
            recorder.submit();
        }
    }

    pub(super) fn when_done(self: &Arc<Self>, callback: Callback) {
        let mut recorder = self.recorder();
        if recorder.batch.open.commands > 0 {
            recorder.batch.open.submission.callbacks.push(callback);
            return recorder.announce();
        }
        let last = recorder.batch.serial - 1;
        drop(recorder);
        match self.flight.follow(callback) {
            Some(callback) => callback(self.loss.check()),
            None => platform::announce(self, last),
        }
    }
}

impl Recorder<'_> {
    /// Has the platform see the open batch through.
    pub(super) fn announce(&mut self) {
        let open = &mut self.batch.open;
        if open.commands > 0 && !std::mem::replace(&mut open.is_announced, true) {
            platform::announce(self.context, self.batch.serial);
        }
    }

    /// Submits what is recorded, and returns the number of the last submission.
    pub(super) fn submit(&mut self) -> u64 {
        if self.batch.open.commands == 0 {
            return self.batch.serial - 1;
        }
        let context = self.context;
        if let Err(error) = self.read_reports() {
            context.loss.record(error);
        }
        let Open { pass, encoder, parameters, mut submission, .. } = std::mem::take(&mut self.batch.open);
        let submitted = context.guarded(|| {
            drop(pass);
            if !parameters.is_empty() {
                context.queue.write_buffer(&self.batch.parameter_buffer, 0, &parameters);
            }
            context.queue.submit(encoder.map(CommandEncoder::finish));
        });
        if let Err(error) = submitted {
            context.loss.record(error);
        }
        submission.serial = self.batch.serial;
        self.batch.serial += 1;
        context.take_off(submission);
        self.batch.serial - 1
    }

    /// The encoder, for one command outside any pass.
    pub(super) fn encoder(&mut self) -> &mut CommandEncoder {
        let open = &mut self.batch.open;
        open.pass = None;
        open.commands += 1;
        open.encoder.get_or_insert_with(|| self.context.device.create_command_encoder(&Default::default()))
    }

    pub(super) fn begin_pass(&mut self, timestamp_writes: Option<wgpu::ComputePassTimestampWrites<'_>>) {
        let pass = self.encoder().begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
        self.batch.open.pass = Some(pass.forget_lifetime());
        self.batch.open.passes += 1;
    }

    /// Names the pass that the next dispatch would join.
    #[cfg(not(target_family = "wasm"))]
    pub(super) fn current_pass(&self) -> Option<(u64, u32)> {
        self.batch.open.pass.as_ref().map(|_| (self.batch.serial, self.batch.open.passes))
    }

    /// `ranges` has one for each storage binding of the pipeline.
    pub(super) fn dispatch(
        &mut self,
        pipeline: &Pipeline,
        ranges: &[Range],
        parameters: &[u8],
        size: [u32; 3],
    ) -> Result<()> {
        if let Some(tape) = &mut self.tape {
            tape.dispatch(pipeline, ranges, parameters, size);
            return Ok(());
        }
        let group = self.bind_group(pipeline, ranges)?;
        let offset =
            matches!(pipeline.parameters, Parameters::Uniform { .. }).then(|| self.keep_parameters(parameters));
        if let Some(pass) = self.bound_pass(pipeline, &group, offset, parameters) {
            pass.dispatch_workgroups(size[0], size[1], size[2]);
        }
        Ok(())
    }

    /// A pass that is ready for one dispatch. The parameters are at `offset` in their buffer, or else immediate.
    pub(super) fn bound_pass(
        &mut self,
        pipeline: &Pipeline,
        group: &BindGroup,
        offset: Option<u32>,
        parameters: &[u8],
    ) -> Option<&mut ComputePass<'static>> {
        if self.batch.open.pass.is_none() {
            self.begin_pass(None);
        }
        self.batch.open.commands += 1;
        let pass = self.batch.open.pass.as_mut()?;
        pass.set_pipeline(&pipeline.raw);
        pass.set_bind_group(0, group, offset.as_slice());
        if offset.is_none() && !parameters.is_empty() {
            pass.set_immediates(0, parameters);
        }
        Some(pass)
    }

    fn keep_parameters(&mut self, block: &[u8]) -> u32 {
        let alignment = self.context.limits.min_uniform_buffer_offset_alignment as usize;
        if self.batch.open.parameters.len().next_multiple_of(alignment) + block.len() > PARAMETER_BYTES {
            self.submit();
        }
        let kept = &mut self.batch.open.parameters;
        let offset = kept.len().next_multiple_of(alignment);
        kept.resize(offset, 0);
        kept.extend(block);
        offset as u32
    }

    fn bind_group(&mut self, pipeline: &Pipeline, ranges: &[Range]) -> Result<BindGroup> {
        let batch = &mut *self.batch;
        if let Some(group) = batch.bind_groups.get(&pipeline.layout).and_then(|groups| groups.get(ranges)) {
            return Ok(group.clone());
        }
        let group = pipeline.bind(self.context, ranges, &batch.parameter_buffer)?;
        if batch.bind_group_count == MAX_BIND_GROUPS {
            batch.bind_groups.clear();
            batch.bind_group_count = 0;
        }
        batch.bind_groups.entry(pipeline.layout.clone()).or_default().insert(ranges.to_vec(), group.clone());
        batch.bind_group_count += 1;
        Ok(group)
    }

    /// At least `bytes` of storage that holds anything. Different slots never overlap.
    pub(super) fn scratch(&mut self, slot: usize, bytes: u64) -> Result<Range> {
        let batch = &mut *self.batch;
        let bytes = bytes.max(1).next_multiple_of(16);
        batch.scratch.resize(batch.scratch.len().max(slot + 1), None);
        let buffer = match batch.scratch[slot].take() {
            Some(buffer) if buffer.size() >= bytes => buffer,
            outgrown => {
                outgrown.inspect(|buffer| batch.forget(buffer));
                self.context.storage(bytes)?
            }
        };
        batch.scratch[slot] = Some(buffer.clone());
        Ok(Range { buffer, start: 0, bytes })
    }

    /// Copies whole words between two different buffers.
    pub(super) fn copy_words(&mut self, from: &Range, to: &Buffer, start: u64) {
        match &mut self.tape {
            Some(tape) => tape.push(Taped::Copy { from: from.clone(), to: to.clone(), start }),
            None => self.encoder().copy_buffer_to_buffer(&from.buffer, from.start, to, start, from.bytes),
        }
    }

    /// Zeroes whole words.
    pub(super) fn clear_words(&mut self, range: &Range) {
        match &mut self.tape {
            Some(tape) => tape.push(Taped::Clear(range.clone())),
            None => self.encoder().clear_buffer(&range.buffer, range.start, Some(range.bytes)),
        }
    }

    /// Writes whole words, ahead of all that is in the open batch.
    pub(super) fn write_words_first(&mut self, to: &Buffer, start: u64, bytes: &[u8]) {
        self.context.queue.write_buffer(to, start, bytes);
        self.batch.open.commands += 1;
        self.batch.open.submission.staged_bytes += bytes.len() as u64;
    }

    /// Hands `consume` the bytes that `range` holds at this point of the queue, before that point
    /// counts as done. If the device is lost it may never run.
    pub(super) fn read_back(&mut self, range: &Range, consume: impl FnOnce(&[u8]) + Send + 'static) -> Result<()> {
        let words = range.whole_words();
        let staging = self.context.buffer(words.bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
        self.copy_words(&words, &staging, 0);
        let skipped = (range.start - words.start) as usize;
        let bytes = range.bytes as usize;
        let consume = Box::new(move |words: &[u8]| consume(&words[skipped..][..bytes]));
        let submission = &mut self.batch.open.submission;
        submission.staged_bytes += words.bytes;
        submission.readbacks.push(Readback { staging, consume });
        Ok(())
    }
}
