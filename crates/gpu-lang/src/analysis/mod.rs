//! Facts about an optimised kernel, for the emitters.

mod points_to;
mod uniformity;
mod waits;

pub use self::points_to::{PointsTo, Root, Usage};
pub use self::uniformity::{Rules, Run, Shape, Uniformity};
pub use self::waits::{Wait, find_wait};
