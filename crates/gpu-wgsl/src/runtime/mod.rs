//! Runs shaders through wgpu.
//!
//! Work is recorded into a `batch`, which is submitted when it is full, when somebody waits, or
//! when the `platform` finds a quiet moment. Submissions are in `flight` until they are done.

mod adapter;
mod arguments;
mod batch;
mod code;
mod context;
#[cfg(vulkan)]
mod controls;
mod device;
mod flight;
mod graph;
mod handwritten;
mod heap;
pub mod interop;
mod kernel;
mod memory;
mod module;
mod operation;
mod pipeline;
mod platform;
mod probe;
mod report;
#[cfg(all(test, not(target_family = "wasm")))]
mod tests;
#[cfg(not(target_family = "wasm"))]
mod timer;
mod transfer;
mod windows;

use std::fmt;
use std::sync::Arc;

use gpu_core::internal::setting;
use gpu_core::{Backend, Error, Gpu, Result};

pub use self::code::{check, translate};
use self::device::WgslDevice;

type Printer = Arc<dyn Fn(&[u8]) + Send + Sync>;

/// How to open a WebGPU device.
#[derive(Clone, Default)]
pub struct Options {
    baseline: bool,
    printer: Option<Printer>,
}

impl Options {
    /// The options that `GPU_WGSL_BASELINE` describes.
    pub fn from_env() -> Result<Self> {
        match setting::<String>("GPU_WGSL_BASELINE", "text")?.as_deref() {
            None | Some("0") => Ok(Self::default()),
            Some("1") => Ok(Self::default().baseline(true)),
            Some(other) => Err(Error::InvalidInput(format!("GPU_WGSL_BASELINE is `{other}`, but must be 0 or 1"))),
        }
    }

    /// Uses only WebGPU's default limits and no optional feature, as the least of browsers would.
    #[must_use]
    pub fn baseline(mut self, enabled: bool) -> Self {
        self.baseline = enabled;
        self
    }

    /// Hands what each launch prints to `printer`, on any thread, in place of standard output or the
    /// browser's console. It must not use the device.
    #[must_use]
    pub fn on_print(mut self, printer: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        self.printer = Some(Arc::new(printer));
        self
    }

    /// Whether only the baseline is used.
    pub fn is_baseline(&self) -> bool {
        self.baseline
    }

    /// Opens device `ordinal`. Discrete GPUs come first, and software last.
    #[cfg(not(target_family = "wasm"))]
    pub fn open(&self, ordinal: usize) -> Result<Gpu> {
        pollster::block_on(self.open_here(ordinal))
    }

    /// Opens device `ordinal` without blocking the calling thread. A browser has only device 0.
    pub async fn open_async(&self, ordinal: usize) -> Result<Gpu> {
        #[cfg(target_family = "wasm")]
        return self.open_here(ordinal).await;
        #[cfg(not(target_family = "wasm"))]
        {
            let options = self.clone();
            gpu_core::internal::in_background(move || options.open(ordinal)).await
        }
    }

    /// Runs on a device and queue that the application has already opened, with whatever features and
    /// limits they have. Its handlers for errors and for the device's loss are left as they are.
    pub fn adopt(&self, device: wgpu::Device, queue: wgpu::Queue) -> Result<Gpu> {
        let context = context::Context::new(device, queue, self)?;
        // A browser cannot wait for the probe.
        #[cfg(target_family = "wasm")]
        let floats = crate::Floats::UNKNOWN;
        #[cfg(not(target_family = "wasm"))]
        let floats = pollster::block_on(probe::floats(&context))?;
        let device = WgslDevice::new(context, floats, false, 0)?;
        // SAFETY: as in `open_here`.
        unsafe { gpu_core::internal::open(Box::new(device)) }
    }

    async fn open_here(&self, ordinal: usize) -> Result<Gpu> {
        let adapters = adapter::list().await?;
        let absent = Error::NoSuchDevice { backend: Backend::Wgsl, ordinal, count: adapters.len() };
        let device = WgslDevice::open(adapters.get(ordinal).ok_or(absent)?, ordinal, self).await?;
        // SAFETY: the device keeps the order of its queue, and is done with host memory before it says so.
        unsafe { gpu_core::internal::open(Box::new(device)) }
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").field("baseline", &self.baseline).finish_non_exhaustive()
    }
}

/// How many adapters there are, or why there is none.
#[cfg(not(target_family = "wasm"))]
pub fn device_count() -> Result<usize> {
    Ok(pollster::block_on(adapter::list())?.len())
}

fn unavailable(reason: impl Into<String>) -> Error {
    Error::Unavailable { backend: Backend::Wgsl, reason: reason.into() }
}
