//! Devices and streams.

use std::ffi::{CString, c_char};

use gpu::Gpu;

use crate::boundary::{Status, c_string, create, free, guarded, required, text_of};

/// An open device.
pub struct Device {
    pub(crate) gpu: Gpu,
    backend: CString,
    name: CString,
}

/// A sequence of work on a device.
pub struct Stream(pub(crate) gpu::Stream);

/// Opens a device of the backend "cuda", "cpu", "wgsl" or "check".
///
/// A null backend is the one that GPU_BACKEND names, or else CUDA if that can compile, or else the CPU.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_open(backend: *const c_char, ordinal: usize, out: Option<&mut *mut Device>) -> Status {
    create(out, || {
        let gpu = match backend.is_null() {
            true => gpu::open(ordinal)?,
            // SAFETY: the caller vouches for the string.
            false => gpu::open_on(unsafe { text_of(backend, "backend") }?.parse()?, ordinal)?,
        };
        Ok(Device { backend: c_string(&gpu.info().backend.to_string()), name: c_string(&gpu.info().name), gpu })
    })
}

/// Frees a handle. The device closes once all that was made from it has been freed too.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_device_free(device: Option<Box<Device>>) {
    free(device);
}

/// The name of a device's backend. It is valid as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_device_backend(device: Option<&Device>) -> *const c_char {
    device.map_or(c"", |device| &device.backend).as_ptr()
}

/// A device's own name. It is valid as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_device_name(device: Option<&Device>) -> *const c_char {
    device.map_or(c"", |device| &device.name).as_ptr()
}

/// Waits for the work of every stream, and reports a kernel's fault.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_device_sync(device: Option<&Device>) -> Status {
    guarded(|| Ok(required(device, "device")?.gpu.sync()?))
}

/// Makes a stream.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_stream_create(device: Option<&Device>, out: Option<&mut *mut Stream>) -> Status {
    create(out, || Ok(Stream(required(device, "device")?.gpu.new_stream()?)))
}

/// Makes a stream of a `CUstream` of the device's primary context, which has to outlive it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gpu_stream_borrow(
    device: Option<&Device>,
    cu_stream: *mut std::ffi::c_void,
    out: Option<&mut *mut Stream>,
) -> Status {
    let handle = cu_stream.expose_provenance() as u64;
    // SAFETY: the caller vouches for the stream.
    create(out, || Ok(Stream(unsafe { required(device, "device")?.gpu.borrow_stream(handle) }?)))
}

/// Waits for a stream's work, and reports a kernel's fault.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_stream_sync(stream: Option<&Stream>) -> Status {
    guarded(|| Ok(required(stream, "stream")?.0.sync()?))
}

/// Frees a stream. Its work still runs.
#[unsafe(no_mangle)]
pub extern "C" fn gpu_stream_free(stream: Option<Box<Stream>>) {
    free(stream);
}
