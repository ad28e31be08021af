//! What a device shares with its buffers and kernels.

use std::sync::{Arc, Mutex, OnceLock};

use gpu_core::backend::Faults;
use gpu_core::{Error, Result};
use wgpu::ErrorFilter;

use super::batch::Batch;
use super::flight::Flight;
use super::memory::Addresses;
use super::pipeline::Lazy;
use super::platform::{self, Platform};
use super::{Options, Printer};

/// Locks are taken in the order `batch`, `flight`, and never held while a callback runs.
pub(super) struct Context {
    pub(super) batch: Mutex<Batch>,
    pub(super) flight: Flight,
    pub(super) addresses: Mutex<Addresses>,
    pub(super) mover: Lazy,
    pub(super) steering: Lazy,
    pub(super) platform: Platform,
    pub(super) loss: Loss,
    pub(super) faults: Arc<Faults>,
    pub(super) printer: Printer,
    #[cfg(not(target_family = "wasm"))]
    pub(super) is_gpu: bool,
    /// What strict shaders ask of the driver. The probe chooses them.
    #[cfg(vulkan)]
    pub(super) controls: Mutex<Option<crate::spirv::FloatControls>>,
    pub(super) limits: wgpu::Limits,
    pub(super) queue: wgpu::Queue,
    pub(super) device: wgpu::Device,
}

/// Why the device can no longer be trusted to have done its work. The first cause is kept.
#[derive(Clone, Default)]
pub(super) struct Loss(Arc<OnceLock<String>>);

impl Loss {
    pub(super) fn record(&self, cause: impl ToString) {
        self.0.get_or_init(|| cause.to_string().trim().to_owned());
    }

    pub(super) fn check(&self) -> Result<()> {
        self.0.get().map_or(Ok(()), |cause| Err(Error::DeviceLost(cause.clone())))
    }
}

impl Context {
    pub(super) fn new(device: wgpu::Device, queue: wgpu::Queue, options: &Options) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            batch: Mutex::new(Batch::new(&device)),
            flight: Flight::default(),
            addresses: Mutex::default(),
            mover: Lazy::default(),
            steering: Lazy::default(),
            platform: Platform::new()?,
            loss: Loss::default(),
            faults: Arc::default(),
            printer: options.printer.clone().unwrap_or_else(|| Arc::new(platform::print)),
            #[cfg(not(target_family = "wasm"))]
            is_gpu: device.adapter_info().device_type != wgpu::DeviceType::Cpu,
            #[cfg(vulkan)]
            controls: Mutex::default(),
            limits: device.limits(),
            queue,
            device,
        }))
    }

    /// Takes over the device's handlers for errors and for its loss. wgpu's own panics.
    pub(super) fn watch(&self) {
        let on_error = self.loss.clone();
        let on_loss = self.loss.clone();
        self.device.on_uncaptured_error(Arc::new(move |error| on_error.record(error)));
        self.device.set_device_lost_callback(move |reason, message| match reason {
            wgpu::DeviceLostReason::Destroyed => on_loss.record("it was destroyed"),
            wgpu::DeviceLostReason::Unknown => on_loss.record(format!("the driver says: {message}")),
        });
    }

    /// Catches what wgpu objects to in `calls`. A browser answers too late for that, so there an
    /// objection loses the device before the next submission counts as done.
    pub(super) fn guarded<T>(&self, calls: impl FnOnce() -> T) -> Result<T, wgpu::Error> {
        let filters = [ErrorFilter::Internal, ErrorFilter::Validation, ErrorFilter::OutOfMemory];
        let scopes = filters.map(|filter| self.device.push_error_scope(filter));
        let result = calls();
        let errors: Vec<_> = scopes.into_iter().rev().filter_map(|scope| self.platform.verdict(scope)).collect();
        errors.into_iter().next().map_or(Ok(result), Err)
    }

    /// A buffer of zeros.
    pub(super) fn buffer(&self, size: u64, usage: wgpu::BufferUsages) -> Result<wgpu::Buffer> {
        let wishes = wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false };
        let buffer = self.guarded(|| self.device.create_buffer(&wishes));
        self.loss.check()?;
        buffer.map_err(|error| match error {
            wgpu::Error::OutOfMemory { .. } => Error::OutOfMemory { bytes: size as usize },
            other => Error::System(format!("cannot allocate {size} bytes: {other}")),
        })
    }

    /// A buffer of zeros for shaders and copies.
    pub(super) fn storage(&self, size: u64) -> Result<wgpu::Buffer> {
        use wgpu::BufferUsages as Usage;
        self.buffer(size, Usage::STORAGE | Usage::COPY_SRC | Usage::COPY_DST)
    }
}
