//! Buffers and their addresses. An address is a [pointer](crate::pointer) with the buffer's own tag.

use std::sync::Arc;

use gpu_core::backend::Memory;
use gpu_core::internal::lock;
use gpu_core::{Error, Result};
use rustc_hash::FxHashMap;

use super::context::Context;
use super::platform;
use crate::pointer::{FIRST_BUFFER_TAG, ORIGIN};
use std::collections::BTreeSet;

/// Shaders read buffers as arrays of vectors this long.
pub(super) const GRAIN: u64 = 16;

/// Shaders keep the offsets past this for pointers just before a window.
const MAX_WINDOW_BYTES: u64 = 3 << 30;

/// The live buffers, by tag.
#[derive(Default)]
pub(super) struct Addresses {
    buffers: FxHashMap<u32, Range>,
    /// Those whose addresses may be stored in device memory.
    exposed: BTreeSet<u32>,
    last: u32,
}

/// Bytes of a buffer.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) struct Range {
    pub(super) buffer: wgpu::Buffer,
    pub(super) start: u64,
    pub(super) bytes: u64,
}

impl Range {
    pub(super) fn all_of(buffer: wgpu::Buffer) -> Self {
        Self { start: 0, bytes: buffer.size(), buffer }
    }

    pub(super) fn end(&self) -> u64 {
        self.start + self.bytes
    }

    pub(super) fn part(&self, skipped: u64, bytes: u64) -> Self {
        Self { buffer: self.buffer.clone(), start: self.start + skipped, bytes }
    }

    /// Moves its start back and its end on, each to a multiple of a number.
    pub(super) fn widened(&self, start: u64, end: u64) -> Self {
        let start = self.start - self.start % start;
        Self { buffer: self.buffer.clone(), start, bytes: self.end().next_multiple_of(end) - start }
    }

    pub(super) fn whole_words(&self) -> Self {
        self.widened(4, 4)
    }

    pub(super) fn is_whole_words(&self) -> bool {
        (self.start | self.bytes).is_multiple_of(4)
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        self.buffer == other.buffer && self.start < other.end() && other.start < self.end()
    }

    pub(super) fn binding(&self) -> wgpu::BufferBinding<'_> {
        wgpu::BufferBinding { buffer: &self.buffer, offset: self.start, size: wgpu::BufferSize::new(self.bytes) }
    }
}

/// The tag of the buffer that `address` is in.
pub(super) fn tag_of(address: u64) -> u32 {
    (address >> 32) as u32 & !1
}

fn start_of(tag: u32) -> u64 {
    u64::from(tag) << 32 | u64::from(ORIGIN)
}

impl Context {
    /// From now on, kernels that follow stored pointers can reach the buffer that `address` is in.
    pub(super) fn expose(&self, address: u64) {
        let mut addresses = lock(&self.addresses);
        if addresses.buffers.contains_key(&tag_of(address)) {
            addresses.exposed.insert(tag_of(address));
        }
    }

    /// The buffers with these `tags`, and all that are exposed too if `with_exposed`.
    pub(super) fn reachable(&self, mut tags: BTreeSet<u32>, with_exposed: bool) -> Vec<(u32, Range)> {
        let addresses = lock(&self.addresses);
        if with_exposed {
            tags.extend(&addresses.exposed);
        }
        tags.into_iter().filter_map(|tag| Some((tag, addresses.buffers.get(&tag)?.clone()))).collect()
    }

    /// What lies from `address` to the end of its allocation, or `None` if it is in none.
    pub(super) fn rest_at(&self, address: u64) -> Option<Range> {
        let addresses = lock(&self.addresses);
        let tag = tag_of(address);
        let offset = address.checked_sub(start_of(tag))?;
        let whole = addresses.buffers.get(&tag)?;
        Some(whole.part(offset, whole.bytes.checked_sub(offset)?))
    }

    pub(super) fn range_at(&self, address: u64, bytes: usize) -> Result<Range> {
        let range = self.rest_at(address).filter(|rest| rest.bytes >= bytes as u64);
        range.map(|rest| rest.part(0, bytes as u64)).ok_or_else(|| {
            Error::InvalidView(format!("{bytes} bytes at {address:#x} are not inside a buffer of this device"))
        })
    }

    /// Frees a buffer once the work so far is done. An upload counts as work here, though not to the runtime.
    pub(super) fn free(self: &Arc<Self>, buffer: wgpu::Buffer) {
        lock(&self.batch).forget(&buffer);
        // Natively wgpu itself keeps it for the work that uses it.
        if cfg!(target_family = "wasm") {
            self.when_done(Box::new(move |_| platform::free(buffer)));
        }
    }

    /// The most bytes that one binding holds.
    pub(super) fn binding_limit(&self) -> u64 {
        self.limits.max_storage_buffer_binding_size.min(self.buffer_limit()).min(MAX_WINDOW_BYTES) / GRAIN * GRAIN
    }

    pub(super) fn buffer_limit(&self) -> u64 {
        self.limits.max_buffer_size.min(u32::MAX.into()) / GRAIN * GRAIN
    }
}

/// A buffer that has an address.
pub(super) struct Allocation {
    context: Arc<Context>,
    tag: u32,
    is_adopted: bool,
}

impl Allocation {
    pub(super) fn zeroed(context: &Arc<Context>, bytes: usize) -> Result<Self> {
        let limit = context.buffer_limit();
        if bytes as u64 > limit {
            return Err(Error::BufferTooLarge { bytes, limit });
        }
        let buffer = context.storage((bytes as u64).next_multiple_of(GRAIN))?;
        Ok(Self::of(context, buffer, bytes, false))
    }

    /// Gives an address to a buffer that may be another library's.
    pub(super) fn of(context: &Arc<Context>, buffer: wgpu::Buffer, bytes: usize, is_adopted: bool) -> Self {
        let tag = lock(&context.addresses).insert(Range { buffer, start: 0, bytes: bytes as u64 });
        Self { context: context.clone(), tag, is_adopted }
    }
}

impl Addresses {
    /// Tags are reused as late as can be, so that a stale address is found out.
    fn insert(&mut self, range: Range) -> u32 {
        let mut tag = self.last;
        while tag == self.last || self.buffers.contains_key(&tag) {
            tag = tag.wrapping_add(2).max(FIRST_BUFFER_TAG);
        }
        self.last = tag;
        self.buffers.insert(tag, range);
        tag
    }

    fn remove(&mut self, tag: u32) -> Option<Range> {
        self.exposed.remove(&tag);
        self.buffers.remove(&tag)
    }
}

impl Memory for Allocation {
    fn address(&self) -> u64 {
        start_of(self.tag)
    }

    fn shelve(&self) {
        lock(&self.context.addresses).exposed.remove(&self.tag);
    }

    fn reuse(&mut self, bytes: usize) {
        let mut addresses = lock(&self.context.addresses);
        if let Some(range) = addresses.remove(self.tag) {
            self.tag = addresses.insert(Range { bytes: bytes as u64, ..range });
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let removed = lock(&self.context.addresses).remove(self.tag);
        match removed {
            Some(Range { buffer, .. }) if self.is_adopted => lock(&self.context.batch).forget(&buffer),
            Some(Range { buffer, .. }) => self.context.free(buffer),
            None => {}
        }
    }
}
