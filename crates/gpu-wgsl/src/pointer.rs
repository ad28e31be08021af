//! How a pointer is held.
//!
//! A pointer is a tag, which names an array, and a byte offset. As a number it is
//! `tag << 32 | ORIGIN + offset`, and tag 0 is null's.

/// The low word of a pointer to the start of an array. Pointers a little before it still sort rightly.
pub(crate) const ORIGIN: u32 = 1 << 30;

/// The tag of pointers to strings and constant tables. Their offsets count from the start of their
/// segment, so they mean the same in every launch, and to the host.
pub(crate) const IMMUTABLE_TAG: u32 = 1;

/// The least tag of a buffer's own, which is the high word of its address on the host. A kernel that stores pointers
/// or follows stored ones uses these tags. They are even, which leaves a buffer room to run past 3 GiB.
#[cfg(feature = "runtime")]
pub(crate) const FIRST_BUFFER_TAG: u32 = 1 << 16;

/// The bits of a buffer's place in the heap that hold its window's number. All are set if it is in none.
pub(crate) const NO_WINDOW: u32 = 255;
