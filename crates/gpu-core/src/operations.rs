//! Copies and fills, on a stream or in a graph.

use bytemuck::Pod;

use crate::backend::{Extent, Operation};
use crate::buffer::same_len;
use crate::stream::Sink;
use crate::timeline::Submission;
use crate::work::Access;
use crate::{Error, GpuBuffer, Result, Stream};

impl Stream {
    /// Queues a copy between two buffers of one length that do not overlap.
    pub fn copy<T: Pod>(&self, to: &GpuBuffer<T>, from: &GpuBuffer<T>) -> Result<()> {
        same_len(from.len(), to.len())?;
        if to.gpu() != from.gpu() {
            return Err(Error::WrongDevice);
        }
        check_apart(to, from)?;
        self.operate(&[Operation::Copy { to: to.bytes(), from: from.bytes() }])
    }

    /// Queues setting every element to `value`.
    pub fn fill<T: Pod>(&self, to: &GpuBuffer<T>, value: T) -> Result<()> {
        self.operate(&fill(&to.bytes(), bytemuck::bytes_of(&value))?)
    }

    /// Nothing is queued unless every buffer can be used, and nothing comes between the operations.
    pub(crate) fn operate(&self, operations: &[Operation<GpuBuffer>]) -> Result<()> {
        let queue = match self.sink()? {
            Sink::Queue(queue) => queue,
            Sink::Graph(recording) => return recording.operate(operations),
        };
        let mut submission = self.gpu().timeline().begin(queue)?;
        for operation in operations {
            let placed = operation.try_map(|buffer, access| self.enlist(&mut submission, buffer, access))?;
            // SAFETY: the operation was built to its rules, and the stamps keep its memory.
            unsafe { submission.operate(&placed) }?;
        }
        Ok(())
    }

    /// Checks a buffer, and makes the submission a use of it.
    pub(crate) fn enlist(&self, submission: &mut Submission<'_>, buffer: &GpuBuffer, access: Access) -> Result<Extent> {
        if buffer.gpu() != self.gpu() {
            return Err(Error::WrongDevice);
        }
        buffer.allocation.check_live()?;
        if access == Access::Write {
            buffer.allocation.check_writable()?;
        }
        submission.touch(&buffer.allocation, access).map(|()| buffer.extent())
    }
}

impl Submission<'_> {
    /// # Safety
    /// As for `Device::operate`, except that the operation may be empty.
    pub(crate) unsafe fn operate(&self, operation: &Operation<Extent>) -> Result<()> {
        let to = operation.target();
        if to.bytes == 0 {
            return Ok(());
        }
        let (kind, queue) = (operation.name(), self.queue());
        let _span = tracing::trace_span!("operation", kind, bytes = to.bytes, queue).entered();
        // SAFETY: the caller vouches for the operation.
        self.traced(kind, kind, || unsafe { self.timeline.device.operate(queue, operation) })
    }
}

pub(crate) fn check_apart<T: Pod>(to: &GpuBuffer<T>, from: &GpuBuffer<T>) -> Result<()> {
    if to.overlaps(from) {
        return Err(Error::InvalidView("the source and destination of a copy overlap".to_owned()));
    }
    Ok(())
}

/// Devices fill with patterns of up to 4 bytes; a longer one is written once and then doubled.
fn fill(to: &GpuBuffer, element: &[u8]) -> Result<Vec<Operation<GpuBuffer>>> {
    let fits = |width: &usize| element.len().is_multiple_of(*width) && to.offset.is_multiple_of(*width as u64);
    let width = [4, 2].into_iter().find(fits).unwrap_or(1);
    let repeat = |to: GpuBuffer, word: &[u8]| Operation::Fill {
        to,
        pattern: word.iter().rev().fold(0, |pattern, &byte| pattern << 8 | u32::from(byte)),
        width,
    };
    if to.is_empty() || element.chunks(width).all(|word| word == &element[..width]) {
        return Ok(vec![repeat(to.clone(), &element[..width])]);
    }
    let mut operations = Vec::new();
    for (start, word) in (0..).step_by(width).zip(element.chunks(width)) {
        operations.push(repeat(to.slice(start..start + width)?, word));
    }
    let mut done = element.len();
    while done < to.len() {
        let step = done.min(to.len() - done);
        operations.push(Operation::Copy { to: to.slice(done..done + step)?, from: to.slice(..step)? });
        done += step;
    }
    Ok(operations)
}
