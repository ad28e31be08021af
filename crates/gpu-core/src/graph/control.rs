//! Work that depends on scalars on the device. Outside a graph, each call is a graph of its own.

use std::sync::Arc;

use super::Recording;
use super::capture::{Diversion, divert};
use crate::scalar::single;
use crate::stream::Sink;
use crate::{Comparison, Error, GpuBuffer, GpuKernel, KernelArg, Launch, Result, Stream};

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
        self.recorded(|_, recording| recording.launch(kernel, &largest, Some(&blocks.bytes()), args))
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
            return record(&Stream::recording_into(recording.clone()), &recording);
        }
        let builder = self.gpu().graph();
        record(&builder, &builder.recording)?;
        self.replay(&builder.finish()?)
    }
}
