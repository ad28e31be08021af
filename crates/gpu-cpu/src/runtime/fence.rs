//! Known bytes on both sides of a buffer, which show afterwards that a kernel wrote outside it.

use std::ptr;

/// The room that a buffer needs after it, and before it. Neighbours share one such gap.
pub(super) const GAP: usize = 256;

/// Neither a small integer nor a likely float.
const PATTERN: u8 = 0xa5;
const AFTER: [u8; 64] = [PATTERN; 64];
const BEFORE: [u8; 32] = [PATTERN; 32];

/// Marks the bytes from `end` on.
///
/// # Safety
/// A [`GAP`] follows `end`.
pub(super) unsafe fn raise_after(end: *mut u8) {
    // SAFETY: the caller vouches for the room, and an array of bytes needs no alignment.
    unsafe { ptr::write(end.cast(), AFTER) };
}

/// # Safety
/// As for [`raise_after`].
pub(super) unsafe fn stands_after(end: *const u8) -> bool {
    // SAFETY: as in `raise_after`.
    unsafe { ptr::read(end.cast::<[u8; AFTER.len()]>()) == AFTER }
}

/// Marks both sides of a buffer.
///
/// # Safety
/// The buffer has a [`GAP`] on each side.
pub(super) unsafe fn raise(start: *mut u8, bytes: usize) {
    // SAFETY: the caller vouches for the room.
    unsafe {
        ptr::write(start.sub(BEFORE.len()).cast(), BEFORE);
        raise_after(start.add(bytes));
    }
}

/// Whether both marks are as [`raise`] left them.
///
/// # Safety
/// As for [`raise`].
pub(super) unsafe fn stands(start: *const u8, bytes: usize) -> bool {
    // SAFETY: the caller vouches for the room.
    unsafe {
        ptr::read(start.sub(BEFORE.len()).cast::<[u8; BEFORE.len()]>()) == BEFORE && stands_after(start.add(bytes))
    }
}
