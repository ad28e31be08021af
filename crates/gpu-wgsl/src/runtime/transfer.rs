//! Copies and fills of any bytes. WebGPU moves only whole words, and only between different buffers.

use std::sync::Arc;

use gpu_core::Result;
use gpu_core::backend::Order;

use super::batch::Recorder;
use super::context::Context;
use super::memory::Range;
use super::pipeline::{Blueprint, Parameters};

/// The most that is staged, or dispatched, at once.
const PIECE_BYTES: u64 = 16 << 20;
/// The bytes that one workgroup of `transfer.wgsl` covers.
const WORKGROUP_BYTES: u64 = 128 * 4;
/// The scratch slot that a copy passes through.
pub(super) const TRANSIT: usize = 0;

const MOVER: Blueprint<'_> = Blueprint {
    name: "transfer",
    text: include_str!("transfer.wgsl"),
    storage: &[false, true],
    parameters: Parameters::Uniform { binding: 0, bytes: 32 },
};

enum Supply {
    Copy(Range),
    Pattern(u32),
}

fn pieces(range: &Range) -> impl Iterator<Item = (u64, Range)> {
    let piece = |skipped| (skipped, range.part(skipped, PIECE_BYTES.min(range.bytes - skipped)));
    (0..range.bytes).step_by(PIECE_BYTES as usize).map(piece)
}

impl Context {
    pub(super) fn write(self: &Arc<Self>, address: u64, bytes: &[u8], order: Order) -> Result<()> {
        let to = self.range_at(address, bytes.len())?;
        // The padding after an allocation's last byte is nobody's.
        let reaches_padding = self.rest_at(address).is_some_and(|rest| rest.bytes == to.bytes);
        pieces(&to).try_for_each(|(skipped, piece)| {
            let bytes = &bytes[skipped as usize..][..piece.bytes as usize];
            let is_direct = piece.is_whole_words() || (piece.start.is_multiple_of(4) && reaches_padding);
            self.record(|recorder| {
                if order == Order::AfterQueue || recorder.batch.timers > 0 {
                    recorder.submit();
                }
                if is_direct {
                    recorder.write_padded(&piece.buffer, piece.start, bytes);
                    return Ok(());
                }
                // No other work uses the slot before this batch ends.
                recorder.submit();
                let staged = recorder.scratch(TRANSIT, piece.bytes)?;
                recorder.write_padded(&staged.buffer, 0, bytes);
                recorder.place(&piece, Supply::Copy(staged))?;
                // The runtime takes the write for done, and may let the next one overtake the batch.
                recorder.announce();
                recorder.submit();
                Ok(())
            })
        })
    }

    /// Queues a copy to the host.
    ///
    /// # Safety
    /// `to` is writable for `bytes` bytes until the copy is done, or the device has reported its loss.
    pub(super) unsafe fn download(self: &Arc<Self>, to: *mut u8, address: u64, bytes: usize) -> Result<()> {
        let to = to.expose_provenance();
        let queued = pieces(&self.range_at(address, bytes)?).try_for_each(|(skipped, piece)| {
            let deliver = move |bytes: &[u8]| {
                let to = std::ptr::with_exposed_provenance_mut::<u8>(to + skipped as usize);
                // SAFETY: the caller vouches for the destination, and this runs before the copy is done.
                unsafe { to.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            };
            self.record(|recorder| recorder.read_back(&piece, deliver))
        });
        // The caller takes the memory back after an error, so no earlier piece may still arrive.
        if let Err(error) = &queued
            && super::platform::wait(self).is_err()
        {
            self.loss.record(error);
        }
        queued
    }
}

impl Recorder<'_> {
    /// Copies between two ranges of one length that do not overlap.
    pub(super) fn copy(&mut self, from: &Range, to: &Range) -> Result<()> {
        let is_aligned = from.is_whole_words() && to.is_whole_words();
        if is_aligned && from.buffer != to.buffer {
            self.copy_words(from, &to.buffer, to.start);
            return Ok(());
        }
        pieces(from).try_for_each(|(skipped, from)| {
            let words = from.whole_words();
            let to = to.part(skipped, from.bytes);
            let staged = self.scratch(TRANSIT, words.bytes)?;
            self.copy_words(&words, &staged.buffer, 0);
            let staged = staged.part(from.start - words.start, from.bytes);
            if is_aligned {
                self.copy_words(&staged, &to.buffer, to.start);
                return Ok(());
            }
            self.place(&to, Supply::Copy(staged))
        })
    }

    /// Gives each byte the one of `pattern` at its place in a word.
    pub(super) fn fill(&mut self, to: &Range, pattern: u32) -> Result<()> {
        if pattern == 0 && to.is_whole_words() {
            self.clear_words(to);
            return Ok(());
        }
        self.fill_by_shader(to, pattern)
    }

    /// Does what `copy_words` does, with dispatches, which a condition can turn off.
    pub(super) fn copy_by_shader(&mut self, from: &Range, to: &Range) -> Result<()> {
        pieces(to).try_for_each(|(skipped, piece)| self.place(&piece, Supply::Copy(from.part(skipped, piece.bytes))))
    }

    pub(super) fn fill_by_shader(&mut self, to: &Range, pattern: u32) -> Result<()> {
        pieces(to).try_for_each(|(_, piece)| self.place(&piece, Supply::Pattern(pattern)))
    }

    fn write_padded(&mut self, to: &wgpu::Buffer, start: u64, bytes: &[u8]) {
        let (words, rest) = bytes.split_at(bytes.len() / 4 * 4);
        if !words.is_empty() {
            self.write_words_first(to, start, words);
        }
        if !rest.is_empty() {
            let last = std::array::from_fn::<u8, 4, _>(|index| rest.get(index).copied().unwrap_or(0));
            self.write_words_first(to, start + words.len() as u64, &last);
        }
    }

    fn place(&mut self, to: &Range, supply: Supply) -> Result<()> {
        let (origin, fills, pattern) = match supply {
            Supply::Copy(origin) => (origin, 0, 0),
            Supply::Pattern(pattern) => (self.scratch(TRANSIT, 4)?, 1, pattern),
        };
        let window = to.widened(256, 4);
        let start = to.start - window.start;
        let job = [start as u32, (start + to.bytes) as u32, (origin.start % 256) as u32, fills, pattern, 0, 0, 0];
        let workgroups = to.whole_words().bytes.div_ceil(WORKGROUP_BYTES) as u32;
        let context = self.context;
        let ranges = [origin.widened(256, 4), window];
        self.dispatch(
            context.mover.get(context, &MOVER)?,
            &ranges,
            job.map(u32::to_le_bytes).as_flattened(),
            [workgroups, 1, 1],
        )
    }
}
