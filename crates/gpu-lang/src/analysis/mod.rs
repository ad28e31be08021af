//! Facts about an optimised kernel, for the emitters.

mod lanes;
mod liveness;
mod points_to;
mod proof;
mod range;
mod ranges;
mod uniformity;
mod waits;

pub use self::lanes::{Run, Shape};
pub use self::points_to::{PointsTo, Root, Usage};
pub use self::proof::{Known, unproven};
pub use self::range::Range;
pub(crate) use self::range::opposite;
pub(crate) use self::ranges::Facts;
pub use self::ranges::Ranges;
pub use self::uniformity::{Rules, Uniformity};
pub use self::waits::{Wait, find_sweep, find_wait};
