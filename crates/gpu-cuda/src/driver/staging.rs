//! Copies between pageable memory and the device, at the speed of the bus.
//!
//! The driver stages such a copy on one thread, which is several times slower than the bus. Here each of
//! several threads alternates between two pinned chunks, filling one while the device takes the other.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex};
use std::thread;

use cudarc::driver::sys::{self, CUstream};
use gpu_core::backend::{CopyRoute, Extent, HostMemory};
use gpu_core::internal::{lock, pieces};
use gpu_core::{Error, Result};

use super::api::{SUCCESS, check, driver};
use super::context::Context;
use super::event::{Event, UNTIMED};
use super::memory::PinnedMemory;

const CHUNK_BYTES: usize = 4 << 20;
const PAIR_BYTES: NonZeroUsize = NonZeroUsize::new(2 * CHUNK_BYTES).unwrap();
/// A server's core copies about a tenth of what PCIe 5 carries.
const MAX_THREADS: usize = 16;
/// A copy gets a thread for each this many bytes. With fewer it is left to the driver.
const THREAD_BYTES: usize = 4 << 20;

pub(super) struct Staging {
    context: Arc<Context>,
    /// Kept, since pinning memory takes longer than copying through it.
    idle: Mutex<Vec<Pair>>,
}

struct Pair {
    memory: PinnedMemory,
    /// Each follows the last copy that uses its chunk.
    copied: [Event; 2],
}

/// A piece of a copy, and the chunk that it goes through.
struct Turn<'a> {
    piece: usize,
    chunk: *mut u8,
    copied: &'a Event,
    stream: CUstream,
}

type Work<'a> = &'a (dyn Fn(&mut dyn Iterator<Item = Turn<'_>>) -> Result<()> + Sync);

impl Context {
    /// # Safety
    /// As for `Device::transfer`.
    pub(super) unsafe fn transfer(&self, stream: CUstream, route: CopyRoute, bytes: usize) -> Result<()> {
        let _bound = self.bind()?;
        // SAFETY: the caller vouches for both ends.
        let status = unsafe {
            match route {
                CopyRoute::Upload { to, from } => sys::cuMemcpyHtoDAsync_v2(to, from.cast(), bytes, stream),
                CopyRoute::Download { to, from } => sys::cuMemcpyDtoHAsync_v2(to.cast(), from, bytes, stream),
            }
        };
        check(status, "copy")
    }

    /// Queues the upload of runs that lie one after another in pinned memory.
    ///
    /// # Safety
    /// As for `Device::transfer`, for each run.
    unsafe fn upload_packed(&self, stream: CUstream, runs: &[(u64, &[u8])], packed: *const u8) -> Result<()> {
        /// `CUmemcpyAttributes` that says only that the source is read in stream order.
        const IN_STREAM_ORDER: [u32; 6] = [1, 0, 0, 0, 0, 0];
        let (to, sizes): (Vec<_>, Vec<_>) = runs.iter().map(|&(to, from)| (to, from.len())).unzip();
        let from = sizes.iter().scan(packed, |next, &size| Some(std::mem::replace(next, next.wrapping_add(size))));
        // SAFETY: the caller vouches for both ends, and the three lists are equally long.
        unsafe {
            // One call for each small tensor would leave the bus idle between them.
            let Some(copy_batch) = driver()?.copy_batch.filter(|_| runs.len() > 1) else {
                let mut each = to.iter().zip(from).zip(&sizes);
                return each.try_for_each(|((&to, from), &bytes)| {
                    self.transfer(stream, CopyRoute::Upload { to, from }, bytes)
                });
            };
            let _bound = self.bind()?;
            let from = Vec::from_iter(from.map(|from| from.expose_provenance() as u64));
            check(
                copy_batch(to.as_ptr(), from.as_ptr(), sizes.as_ptr(), runs.len(), &IN_STREAM_ORDER, &0, 1, stream),
                "copy",
            )
        }
    }
}

impl Staging {
    pub(super) fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), idle: Mutex::default() }
    }

    /// # Safety
    /// As for `Device::write`, and no queued work uses the destinations.
    pub(super) unsafe fn upload(&self, runs: &[(u64, &[u8])]) -> Result<()> {
        let context = &self.context;
        let bytes = runs.iter().map(|run| run.1.len()).sum();
        if let Some(first) = self.first_pair(bytes, runs.iter().map(|run| run.1.as_ptr())) {
            let pieces = pieces(runs, CHUNK_BYTES);
            return self.share(first, pieces.len(), &|turns| {
                for Turn { piece, chunk, copied, stream } in turns {
                    copied.wait()?;
                    // SAFETY: a piece fits its chunk, which the device is done with. `share` waits for the stream.
                    unsafe {
                        pieces[piece].iter().fold(chunk, |staged, (_, from)| {
                            staged.copy_from_nonoverlapping(from.as_ptr(), from.len());
                            staged.add(from.len())
                        });
                        context.upload_packed(stream, &pieces[piece], chunk)?;
                    }
                    copied.record(stream)?;
                }
                Ok(())
            });
        }
        let stream = context.side_streams[0];
        // SAFETY: the caller vouches for the destinations, and the wait ends the copies.
        let queue = |&(to, from): &(u64, &[u8])| unsafe {
            context.transfer(stream, CopyRoute::Upload { to, from: from.as_ptr() }, from.len())
        };
        runs.iter().try_for_each(queue).and(context.synchronize(stream))
    }

    /// # Safety
    /// As for `Device::read`.
    pub(super) unsafe fn download(&self, to: *mut u8, from: Extent) -> Result<()> {
        let context = &self.context;
        // SAFETY: the caller vouches for the source, and both paths end in a wait for the stream.
        let queue =
            |stream, to, from, bytes| unsafe { context.transfer(stream, CopyRoute::Download { to, from }, bytes) };
        let Some(first) = self.first_pair(from.bytes, [to.cast_const()].into_iter()) else {
            let stream = context.side_streams[0];
            return queue(stream, to, from.address, from.bytes).and(context.synchronize(stream));
        };
        let to = to.expose_provenance();
        let length = |piece: usize| CHUNK_BYTES.min(from.bytes - piece * CHUNK_BYTES);
        let deliver = |Turn { piece, chunk, copied, .. }: Turn<'_>| {
            let to = std::ptr::with_exposed_provenance_mut::<u8>(to + piece * CHUNK_BYTES);
            // SAFETY: the caller vouches for the destination, and the piece has arrived in its chunk.
            copied.wait().map(|()| unsafe { to.copy_from_nonoverlapping(chunk, length(piece)) })
        };
        self.share(first, from.bytes.div_ceil(CHUNK_BYTES), &|turns| {
            let mut arriving = None;
            for turn in turns {
                queue(turn.stream, turn.chunk, from.address + (turn.piece * CHUNK_BYTES) as u64, length(turn.piece))?;
                turn.copied.record(turn.stream)?;
                arriving.replace(turn).map_or(Ok(()), deliver)?;
            }
            arriving.map_or(Ok(()), deliver)
        })
    }

    /// With `None` the copy is left to the driver, which is fastest if it is small or its `host` memory is pinned.
    fn first_pair(&self, bytes: usize, mut host: impl Iterator<Item = *const u8>) -> Option<Pair> {
        (bytes >= THREAD_BYTES && !host.all(|start| self.is_pinned(start))).then(|| self.pair()).flatten()
    }

    fn is_pinned(&self, host: *const u8) -> bool {
        let Ok(_bound) = self.context.bind() else { return false };
        // SAFETY: the call only looks the address up.
        unsafe { sys::cuMemHostGetFlags(&mut 0, host.cast_mut().cast()) as u32 == SUCCESS }
    }

    fn pair(&self) -> Option<Pair> {
        let kept = lock(&self.idle).pop();
        let event = || Event::new(&self.context, UNTIMED).ok();
        kept.or_else(|| {
            Some(Pair {
                memory: PinnedMemory::of_huge_pages(&self.context, PAIR_BYTES).ok()?,
                copied: [event()?, event()?],
            })
        })
    }

    /// Has `count` pieces worked through, and waits for the device to be done with them. A helper that
    /// cannot be started, or can pin no memory, leaves its pieces to the others.
    fn share(&self, first: Pair, count: usize, work: Work<'_>) -> Result<()> {
        let context = &self.context;
        let next = AtomicUsize::new(0);
        let run = &|thread: usize, pair: Pair| {
            let stream = context.side_streams[thread % 2];
            let start = pair.memory.as_ptr().as_ptr();
            let claims = std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&piece| piece < count);
            let turn = |(piece, half): (usize, usize)| Turn {
                piece,
                chunk: start.wrapping_add(half * CHUNK_BYTES),
                copied: &pair.copied[half],
                stream,
            };
            let result = work(&mut claims.zip((0..2).cycle()).map(turn)).inspect_err(|_| next.store(count, Relaxed));
            let result = result.and(context.synchronize(stream));
            let mut idle = lock(&self.idle);
            idle.push(pair);
            idle.truncate(MAX_THREADS);
            result
        };
        // Asking reads several files.
        static CORES: LazyLock<usize> = LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
        thread::scope(|scope| {
            let help = |thread| move || self.pair().map_or(Ok(()), |pair| run(thread, pair));
            let spawn =
                |thread| thread::Builder::new().name("gpu-staging".to_owned()).spawn_scoped(scope, help(thread)).ok();
            let helpers: Vec<_> =
                (1..CORES.min(MAX_THREADS).min(count * CHUNK_BYTES / THREAD_BYTES)).filter_map(spawn).collect();
            let panicked = |_| Err(Error::System("a thread of a copy panicked".to_owned()));
            helpers.into_iter().map(|helper| helper.join().unwrap_or_else(panicked)).fold(run(0, first), Result::and)
        })
    }
}
