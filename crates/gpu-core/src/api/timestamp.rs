//! When a stream reached a point in its work.

use std::fmt;
use std::time::Instant;

use gpu_source::Result;

use crate::backend::Timer;

/// The moment at which a stream finishes the work that was queued before [`Stream::timestamp`](super::Stream::timestamp).
pub struct Timestamp(pub(super) Box<dyn Timer>);

impl Timestamp {
    /// Waits for that moment, and gives it by the host's clock. A GPU measures it by its own.
    pub fn instant(&self) -> Result<Instant> {
        self.0.elapsed()?;
        self.0.started()
    }
}

impl fmt::Debug for Timestamp {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Timestamp").finish_non_exhaustive()
    }
}
