//! What a kernel that follows stored pointers is given: every buffer that a pointer could lead to, and a directory.

use std::sync::Arc;

use gpu_core::Result;
use gpu_core::internal::lock;

use super::context::Context;
use super::memory::Range;
use super::windows::{Target, Windows};
use crate::pointer::NO_WINDOW;

/// Every launch lists them all, so their number has to stay small.
const MAX_BUFFERS: usize = 16_384;

/// Each access has code for each window. The largest buffers are bound in place, and the rest are copied into one.
pub(super) const MAX_WINDOWS: usize = 4;

/// The windows that hold `buffers`, each of which has a tag, and the words of their directory.
pub(super) fn lay_out(
    buffers: &[(u32, Range)],
    written: bool,
    bindings: usize,
    limit: u64,
) -> Result<(Windows, Vec<u32>), String> {
    if buffers.len() > MAX_BUFFERS {
        let count = buffers.len();
        return Err(format!("it follows pointers, which may lead to {count} buffers; the limit is {MAX_BUFFERS}"));
    }
    if let Some((_, Range { bytes, .. })) = buffers.iter().find(|(_, range)| range.bytes > limit) {
        return Err(format!(
            "it follows pointers, which may lead to a buffer of {bytes} bytes; the device's limit for one binding is \
             {limit}"
        ));
    }
    let target = |(_, range): &(u32, Range)| Some(Target { view: range.clone(), used: true, written });
    let targets = Vec::from_iter(buffers.iter().map(target));
    let windows = Windows::new(&targets, bindings.min(MAX_WINDOWS), limit)?;

    let slots = (2 * buffers.len()).next_power_of_two().max(2);
    let mut directory = vec![[0, NO_WINDOW]; slots];
    for (index, &(tag, _)) in buffers.iter().enumerate() {
        let mut slot = (tag >> 1) as usize % slots;
        while directory[slot][0] != 0 {
            slot = (slot + 1) % slots;
        }
        directory[slot] = [tag, windows.offset(index) + windows.window(index)];
    }
    Ok((windows, directory.into_flattened()))
}

/// A kernel's last directory, which most launches can use again.
#[derive(Default)]
pub(super) struct Directory(std::sync::Mutex<Option<(Vec<u32>, Range)>>);

impl Directory {
    /// A buffer that holds `words`. A change makes a new one, since queued work may still read the old.
    pub(super) fn holding(&self, context: &Arc<Context>, words: Vec<u32>) -> Result<Range> {
        let mut last = lock(&self.0);
        if let Some((_, range)) = last.as_ref().filter(|(held, _)| *held == words) {
            return Ok(range.clone());
        }
        let range = Range::all_of(context.storage(size_of_val(&words[..]) as u64)?);
        context.queue.write_buffer(&range.buffer, 0, bytemuck::cast_slice(&words));
        if let Some((_, old)) = last.replace((words, range.clone())) {
            context.free(old.buffer);
        }
        Ok(range)
    }

    pub(super) fn free(&self, context: &Arc<Context>) {
        if let Some((_, range)) = lock(&self.0).take() {
            context.free(range.buffer);
        }
    }
}
