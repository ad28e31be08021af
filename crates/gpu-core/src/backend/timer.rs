//! Spans on a device's clock.

use std::time::{Duration, Instant};

use gpu_source::Result;

/// A span on a device's clock.
pub trait Timer: Send {
    /// Ends the span at the present end of its queue. This may block.
    fn stop(&mut self) -> Result<()>;

    /// Waits for the end of the span, and returns its length.
    fn elapsed(&self) -> Result<Duration>;

    /// When the span began, by the host's clock. Called once it has ended.
    fn started(&self) -> Result<Instant>;
}

/// The timer of a device that does its work at once.
pub struct WallTimer {
    start: Instant,
    elapsed: Duration,
}

impl WallTimer {
    /// A span that begins now.
    pub fn start() -> Self {
        Self { start: Instant::now(), elapsed: Duration::ZERO }
    }
}

impl Timer for WallTimer {
    fn stop(&mut self) -> Result<()> {
        self.elapsed = self.start.elapsed();
        Ok(())
    }

    fn elapsed(&self) -> Result<Duration> {
        Ok(self.elapsed)
    }

    fn started(&self) -> Result<Instant> {
        Ok(self.start)
    }
}
