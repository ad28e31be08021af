//! Copies between pageable memory and the device, at the speed of the bus.
//!
//! The driver stages such a copy on one thread, which is several times slower than the bus. Here a few
//! threads each alternate between two pinned chunks, filling one while the device takes the other.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;

use cudarc::driver::sys::{self, CUstream};
use gpu_core::backend::{CopyRoute, Extent, HostMemory, lock, pieces};
use gpu_core::{Error, Result};

use super::api::check;
use super::context::Context;
use super::event::{Event, UNTIMED};
use super::memory::PinnedMemory;

fn tune(name: &str, default: usize) -> usize {
    std::env::var(name).map_or(default, |v| v.parse().unwrap())
}
static CHUNK_BYTES: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| tune("T_CHUNK", 4096) << 10);
static MAX_THREADS: std::sync::LazyLock<usize> = std::sync::LazyLock::new(|| tune("T_THREADS", 8));
/// A copy gets a thread for each this many bytes. With fewer it is left to the driver.
const THREAD_BYTES: usize = 4 << 20;

pub(super) struct Staging {
    context: Arc<Context>,
    /// Kept, since pinning memory takes longer than copying through it.
    idle: Mutex<Vec<Chunk>>,
}

struct Chunk {
    memory: PinnedMemory,
    /// Follows the last copy that uses the memory.
    copied: Event,
}

/// One thread's part in a copy.
struct Worker<'a> {
    chunks: &'a [Chunk],
    stream: CUstream,
    next: &'a AtomicUsize,
    count: usize,
}

impl Worker<'_> {
    /// The pieces that fall to this thread, each with the chunk that it goes through.
    fn turns(&self) -> impl Iterator<Item = (usize, &Chunk)> {
        let claims = std::iter::repeat_with(|| self.next.fetch_add(1, Relaxed));
        claims.take_while(|&index| index < self.count).zip(self.chunks.iter().cycle())
    }
}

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
}

impl Staging {
    pub(super) fn new(context: &Arc<Context>) -> Self {
        Self { context: context.clone(), idle: Mutex::default() }
    }

    /// # Safety
    /// As for `Device::write`, and no queued work uses the destinations.
    pub(super) unsafe fn upload(&self, runs: &[(u64, &[u8])]) -> Result<()> {
        let (context, chunks) = (&self.context, self.take_chunks(runs.iter().map(|run| run.1.len()).sum())?);
        // SAFETY: the caller vouches for the destination, and every path below ends in a wait for the stream.
        let queue =
            |stream, to, from, bytes| unsafe { context.transfer(stream, CopyRoute::Upload { to, from }, bytes) };
        if chunks.is_empty() {
            let stream = context.side_streams[0];
            let queued = runs.iter().try_for_each(|&(to, from)| queue(stream, to, from.as_ptr(), from.len()));
            return queued.and(context.synchronize(stream));
        }
        let pieces = pieces(runs, *CHUNK_BYTES);
        self.share(chunks, pieces.len(), &|worker| {
            worker.turns().try_for_each(|(index, chunk)| {
                chunk.copied.wait()?;
                let mut staged = chunk.memory.as_ptr().as_ptr();
                for &(to, from) in &pieces[index] {
                    // SAFETY: a piece fits its chunk, which the device is done with.
                    unsafe { staged.copy_from_nonoverlapping(from.as_ptr(), from.len()) };
                    queue(worker.stream, to, staged, from.len())?;
                    staged = staged.wrapping_add(from.len());
                }
                chunk.copied.record(worker.stream)
            })
        })
    }

    /// # Safety
    /// As for `Device::read`.
    pub(super) unsafe fn download(&self, to: *mut u8, from: Extent) -> Result<()> {
        let (context, chunks) = (&self.context, self.take_chunks(from.bytes)?);
        // SAFETY: the caller vouches for the source, and every path below ends in a wait for the stream.
        let queue =
            |stream, to, from, bytes| unsafe { context.transfer(stream, CopyRoute::Download { to, from }, bytes) };
        if chunks.is_empty() {
            let stream = context.side_streams[0];
            return queue(stream, to, from.address, from.bytes).and(context.synchronize(stream));
        }
        let (to, piece) = (to.expose_provenance(), |index| {
            (index * *CHUNK_BYTES, (*CHUNK_BYTES).min(from.bytes - index * *CHUNK_BYTES))
        });
        let deliver = |(index, chunk): (usize, &Chunk)| {
            let (start, bytes) = piece(index);
            let to = std::ptr::with_exposed_provenance_mut::<u8>(to + start);
            // SAFETY: the caller vouches for the destination, and the piece has arrived in its chunk.
            chunk.copied.wait().map(|()| unsafe { to.copy_from_nonoverlapping(chunk.memory.as_ptr().as_ptr(), bytes) })
        };
        self.share(chunks, from.bytes.div_ceil(*CHUNK_BYTES), &|worker| {
            let mut arriving = None;
            for (index, chunk) in worker.turns() {
                let (start, bytes) = piece(index);
                queue(worker.stream, chunk.memory.as_ptr().as_ptr(), from.address + start as u64, bytes)?;
                chunk.copied.record(worker.stream)?;
                arriving.replace((index, chunk)).map_or(Ok(()), deliver)?;
            }
            arriving.map_or(Ok(()), deliver)
        })
    }

    /// Two for each thread that a copy is worth, or as many pairs as can be pinned.
    fn take_chunks(&self, bytes: usize) -> Result<Vec<Chunk>> {
        if bytes < THREAD_BYTES {
            return Ok(Vec::new());
        }
        let threads =
            thread::available_parallelism().map_or(1, usize::from).min(*MAX_THREADS).min(bytes / THREAD_BYTES);
        let mut idle = lock(&self.idle);
        while idle.len() < 2 * threads {
            match PinnedMemory::new(&self.context, *CHUNK_BYTES) {
                Err(Error::OutOfMemory { .. }) => break,
                memory => idle.push(Chunk { memory: memory?, copied: Event::new(&self.context, UNTIMED)? }),
            }
        }
        let kept = idle.len() - 2 * threads.min(idle.len() / 2);
        Ok(idle.split_off(kept))
    }

    /// Has `count` pieces worked through, and waits for the device to be done with them.
    fn share(&self, chunks: Vec<Chunk>, count: usize, work: &(dyn Fn(&Worker<'_>) -> Result<()> + Sync)) -> Result<()> {
        let (context, next) = (&self.context, &AtomicUsize::new(0));
        let run = |(index, chunks): (usize, &[Chunk])| {
            let stream = context.side_streams[index % tune("T_STREAMS", 2)];
            let result = work(&Worker { chunks, stream, next, count }).inspect_err(|_| next.store(count, Relaxed));
            result.and(context.synchronize(stream))
        };
        let result = thread::scope(|scope| {
            let mut pairs = chunks.chunks(2).enumerate();
            let own = pairs.next();
            // A thread that cannot be started leaves its pieces to the others.
            let spawn = |pair| {
                thread::Builder::new().name("gpu-staging".to_owned()).spawn_scoped(scope, move || run(pair)).ok()
            };
            let helpers: Vec<_> = pairs.filter_map(spawn).collect();
            let own = own.map_or(Ok(()), run);
            let panicked = || Err(Error::System("a thread of a copy panicked".to_owned()));
            helpers.into_iter().map(|helper| helper.join().unwrap_or_else(|_| panicked())).fold(own, Result::and)
        });
        let mut idle = lock(&self.idle);
        idle.extend(chunks);
        idle.truncate(2 * *MAX_THREADS);
        result
    }
}
