//! What differs between a process, which has threads and may block, and a browser, which has an event loop.

#[cfg(target_family = "wasm")]
mod browser;
#[cfg(not(target_family = "wasm"))]
mod native;

#[cfg(target_family = "wasm")]
pub(super) use self::browser::*;
#[cfg(not(target_family = "wasm"))]
pub(super) use self::native::*;
