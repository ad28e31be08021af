//! Copies and fills. One core cannot fill the memory bus, so large ones are shared among the workers.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use gpu_core::backend::Extent;
use gpu_core::internal::pieces;

use super::{pointer, workers};

/// What a worker takes at a time. It is a multiple of every pattern's width.
const PIECE_BYTES: usize = 1 << 20;

/// Calls `work` for each index below `count`, on as many threads as help.
fn share(count: usize, work: impl Fn(usize) + Sync) {
    let next = AtomicUsize::new(0);
    let drain =
        || std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&index| index < count).for_each(&work);
    workers::run((count / 2).min(workers::count().unwrap_or(1)).saturating_sub(1), &drain, &|_| drain());
}

fn share_bytes(bytes: usize, work: impl Fn(Range<usize>) + Sync) {
    share(bytes.div_ceil(PIECE_BYTES), |index| work(index * PIECE_BYTES..bytes.min((index + 1) * PIECE_BYTES)));
}

/// # Safety
/// The two addresses are of `bytes` bytes each, which are apart and which nothing else touches.
pub(super) unsafe fn copy(to: u64, from: u64, bytes: usize) {
    // SAFETY: the caller vouches for both ends, and the pieces are apart.
    share_bytes(bytes, |piece| unsafe {
        pointer(to).add(piece.start).copy_from(pointer(from).add(piece.start), piece.len())
    });
}

/// # Safety
/// As for `Device::write`.
pub(super) unsafe fn write(runs: &[(u64, &[u8])]) {
    let pieces = pieces(runs, PIECE_BYTES);
    // SAFETY: the caller vouches for the destinations, and the pieces are apart.
    let write = |&(to, from): &(u64, &[u8])| unsafe { pointer(to).copy_from(from.as_ptr(), from.len()) };
    share(pieces.len(), |index| pieces[index].iter().for_each(write));
}

/// # Safety
/// As for `Operation::Fill`.
pub(super) unsafe fn fill(to: Extent, pattern: u32, width: usize) {
    let [a, b, c, d] = pattern.to_le_bytes();
    share_bytes(to.bytes, |piece| {
        // SAFETY: the caller vouches for the range, and the pieces are apart.
        let bytes = unsafe { std::slice::from_raw_parts_mut(pointer(to.address).add(piece.start), piece.len()) };
        match width {
            4 if pattern != 0 => bytes.as_chunks_mut().0.fill([a, b, c, d]),
            2 => bytes.as_chunks_mut().0.fill([a, b]),
            _ => bytes.fill(a),
        }
    });
}
