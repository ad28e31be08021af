//! One function per command.

mod bench;
mod demo;
mod devices;
mod emit;
mod kernel;
mod onnx;
mod run;
mod tune;

use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};

pub use self::bench::bench;
pub use self::demo::demo;
pub use self::devices::devices;
pub use self::emit::emit;
pub use self::onnx::onnx;
pub use self::run::{check, run};
use crate::cli::CacheAction;

pub fn cache(out: &mut impl Write, action: CacheAction) -> Result<()> {
    let cache = gpu::Cache::from_env()?;
    match action {
        CacheAction::Path => {
            writeln!(out, "{}", cache.path().context("this user has no cache folder; set GPU_CACHE_DIR")?.display())?
        }
        CacheAction::Size => writeln!(out, "{}", cache.size()?)?,
        CacheAction::Clear => cache.clear()?,
    }
    Ok(())
}

fn ms(time: Duration) -> f64 {
    time.as_nanos() as f64 / 1e6
}

/// In milliseconds. There is at least one time.
fn median_and_least(mut times: Vec<Duration>) -> (f64, f64) {
    times.sort();
    (ms((times[(times.len() - 1) / 2] + times[times.len() / 2]) / 2), ms(times[0]))
}
