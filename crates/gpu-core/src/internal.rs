//! What the project's own crates need of the handles, beyond their public methods. It is not part of the stable API.

use std::any::Any;
use std::sync::{Arc, Mutex};

use gpu_source::{Result, Signature};

use crate::api::{Gpu, GpuBuffer, GpuModule, Graph, Stream};
use crate::backend::{Device, Interface, Memory, SealedCode};
pub use crate::cache::{load_cached, store_cached};
use crate::code::Bundle;
use crate::launch::{self, KernelArg};
pub use crate::launch::{BytesInput, Given, check_elements};
use crate::memory::{Allocation, Owner, Span};
pub use crate::support::{in_background, lock, pieces, setting};
pub use crate::variants::VariantCache;
pub use gpu_source::internal::*;

/// Wraps a backend's device.
///
/// # Safety
/// `device` keeps the promises of [`Device`], on which the safe API rests.
pub unsafe fn open(device: Box<dyn Device>) -> Result<Gpu> {
    // SAFETY: the caller vouches for the device.
    unsafe { Gpu::new(device) }
}

/// The backend's device, if it is a `D`.
pub fn device_of<D: Device>(gpu: &Gpu) -> Option<&D> {
    (&*gpu.timeline().device as &dyn Any).downcast_ref()
}

/// Whether the kernels that `gpu` is asked for are being recorded for a manifest.
pub fn is_recording_kernels(gpu: &Gpu) -> bool {
    gpu.registry().recorder.is_on()
}

/// Whether the program has sealed kernels, and `gpu` can run all of them with no compiler.
pub fn runs_linked_bundle(gpu: &Gpu) -> bool {
    Bundle::linked().runs_on(&*gpu.timeline().device)
}

/// Loads code that is linked into the program, but is in no bundle.
///
/// # Safety
/// `code` was compiled for `target`, and `interface` describes it.
pub unsafe fn load_linked(gpu: &Gpu, target: &str, interface: &Interface, code: SealedCode) -> Result<GpuModule> {
    // SAFETY: the caller vouches for the code.
    let loaded = unsafe { gpu.registry().linked(target, interface, code) }?;
    Ok(GpuModule::new(gpu, loaded, crate::Origin::Sealed))
}

/// Adds a slice of the host's, which ends now, to the trace.
pub fn trace_range(gpu: &Gpu, name: &str, start: std::time::Instant) {
    gpu.timeline().trace.since(start, "range", name);
}

/// Writes the rest of the trace, for a device that will never be dropped.
pub fn finish_trace(gpu: &Gpu) {
    gpu.timeline().trace.collect(|_| true);
}

/// Has the checker report a use of what the buffer holds now. Other backends do nothing.
pub fn mark_unwritten(buffer: &GpuBuffer) {
    buffer.gpu().timeline().device.mark_unwritten(buffer.extent());
}

/// Makes a buffer of memory that another library made. The memory is dropped once no work uses it.
///
/// # Safety
/// `memory` is of this device, and has that many initialised bytes.
pub unsafe fn adopt_memory(gpu: &Gpu, memory: Box<dyn Memory>, bytes: usize) -> GpuBuffer {
    let address = memory.address();
    let allocation = Allocation::unowned(gpu.engine(), Owner::Adopted(Mutex::new(Some(memory))));
    GpuBuffer::new(gpu, Span::new(allocation, address, bytes))
}

/// As [`Stream::fail_if`], but a flag of `n` picks message `n`, counted from 1, or else the last.
pub fn fail_with(stream: &Stream, flag: &GpuBuffer<u32>, messages: &Arc<[String]>) -> Result<()> {
    stream.fail_with(flag, messages)
}

/// As [`GpuBuffer::write`] for several buffers of one device, with one wait.
pub fn write_all(writes: &[(&GpuBuffer, &[u8])]) -> Result<()> {
    GpuBuffer::write_all(writes)
}

/// As [`Graph::set`], with the bytes that the input has now.
///
/// # Safety
/// Each launch that takes the input is sound with them.
pub unsafe fn set_bytes(graph: &Graph, input: &BytesInput) -> Result<()> {
    graph.executable.set(input.id, &input.bytes)
}

/// Checks arguments as a launch of a kernel with this name and signature would, and says what each is.
pub fn check_arguments<'a>(
    gpu: &Gpu,
    kernel: &str,
    signature: &Signature,
    args: &[&'a dyn KernelArg],
) -> Result<Vec<Given<'a>>> {
    launch::check_arguments(gpu.engine(), kernel, signature, args)
}
