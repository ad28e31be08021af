//! One function per command.

mod bench;
mod demo;
mod devices;
mod emit;
mod run;

use std::io::Write;

use anyhow::{Context, Result};

pub use self::bench::bench;
pub use self::demo::demo;
pub use self::devices::devices;
pub use self::emit::emit;
pub use self::run::run;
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
