//! Choosing a device, and what it says of itself.

use std::ffi::{c_char, c_int};

use gpu::{Backend, Gpu};

use crate::driver;
use crate::runtime::{DEVICE, Out, Runtime, call, give};
use crate::status::{Outcome, Status};

/// Some of `cudaDeviceAttr`.
pub(crate) const MAX_THREADS_PER_UNIT: c_int = 39;
pub(crate) const SHARED_BYTES_PER_UNIT: c_int = 81;
pub(crate) const MAX_BLOCKS_PER_UNIT: c_int = 106;
pub(crate) const RESERVED_SHARED_BYTES: c_int = 111;

/// Stands for the multiprocessors and the memory of a device that does not say, as WebGPU does not.
const ASSUMED_UNITS: u32 = 16;
const ASSUMED_BYTES: u64 = 4 << 30;

/// Off CUDA these describe the device that kernels are compiled for, which has compute capability 8.0. What it lacks is 0.
pub(crate) fn attribute(gpu: &Gpu, number: c_int) -> Outcome<c_int> {
    let info = gpu.info();
    if info.backend == Backend::Cuda {
        return Ok(driver::attribute(gpu, number).ok_or(Status::INVALID_VALUE)?);
    }
    let limits = info.limits;
    let is_host = info.capabilities.runs_on_host;
    let value = match number {
        1 | MAX_THREADS_PER_UNIT => limits.threads_per_block,
        2..=4 => limits.block[number as usize - 2],
        5..=7 => limits.grid[number as usize - 5],
        // Shared memory without opting in, constant memory, a warp, the greatest pitch, and registers.
        8 => 48 << 10,
        9 => 64 << 10,
        10 => 32,
        11 => i32::MAX as u32,
        12 | 82 => 64 << 10,
        // No backend knows its clock, and programs divide by it. This is 1 GHz, at which `clock` counts on the CPU.
        13 => 1_000_000,
        // The alignment of a texture, and of its pitch.
        14 => 256,
        51 => 32,
        16 if info.compute_units == 0 => ASSUMED_UNITS,
        16 => info.compute_units,
        // Whether it shares the host's memory, and whether the host may touch managed memory while it works.
        18 | 88 | 89 | 100 => is_host.into(),
        // It maps the host's memory, has one space of addresses, managed memory, cooperative launches and pools.
        19 | 41 | 83 | 95 | 99 | 115 => 1,
        // The sides of textures.
        21..=23 | 27..=28 | 70..=71 => 32 << 10,
        24..=26 | 29 => 2 << 10,
        69 => 1 << 27,
        75 => 8,
        SHARED_BYTES_PER_UNIT | 97 => limits.shared_bytes,
        MAX_BLOCKS_PER_UNIT => 32,
        ..=0 | 150.. => return Err(Status::INVALID_VALUE.into()),
        _ => 0,
    };
    Ok(value as c_int)
}

fn memory(gpu: &Gpu) -> [usize; 2] {
    let assumed = [ASSUMED_BYTES.saturating_sub(gpu.stats().live_bytes as u64), ASSUMED_BYTES];
    gpu.memory().map_or(assumed, |memory| [memory.free, memory.total]).map(|bytes| bytes as usize)
}

impl Runtime {
    fn numbered(&mut self, ordinal: c_int) -> Outcome<Gpu> {
        self.device(usize::try_from(ordinal).or(Err(Status::INVALID_DEVICE))?)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetDeviceCount(count: Out<'_, c_int>) -> Status {
    let mut found = 0;
    let status = call(|runtime| {
        found = runtime.devices.len() as c_int;
        Ok(())
    });
    give(count, found).map_or(Status::INVALID_VALUE, |()| status)
}

#[unsafe(no_mangle)]
extern "C" fn cudaSetDevice(ordinal: c_int) -> Status {
    call(|runtime| runtime.numbered(ordinal).map(|_| DEVICE.set(ordinal as usize)))
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetDevice(ordinal: Out<'_, c_int>) -> Status {
    call(|_| give(ordinal, DEVICE.get() as c_int))
}

#[unsafe(no_mangle)]
extern "C" fn cudaDeviceGetAttribute(value: Out<'_, c_int>, number: c_int, ordinal: c_int) -> Status {
    call(|runtime| give(value, attribute(&runtime.numbered(ordinal)?, number)?))
}

/// The rest of `cudaGetDeviceProperties` is attributes.
#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_describe(ordinal: c_int, name: Out<'_, [c_char; 256]>, bytes: Out<'_, usize>) -> Status {
    call(|runtime| {
        let gpu = runtime.numbered(ordinal)?;
        let mut letters = [0; 256];
        for (letter, byte) in letters[..255].iter_mut().zip(gpu.info().name.bytes()) {
            *letter = byte as c_char;
        }
        give(name, letters).and(give(bytes, memory(&gpu)[1]))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaMemGetInfo(free: Out<'_, usize>, total: Out<'_, usize>) -> Status {
    call(|runtime| {
        let gpu = runtime.gpu()?;
        gpu.trim();
        let bytes = memory(&gpu);
        give(free, bytes[0]).and(give(total, bytes[1]))
    })
}

#[unsafe(no_mangle)]
extern "C" fn cudaDeviceSynchronize() -> Status {
    call(|runtime| runtime.refuse_in_capture().and_then(|()| runtime.finish_work()))
}

#[unsafe(no_mangle)]
extern "C" fn cudaDeviceReset() -> Status {
    call(|runtime| {
        runtime.finish_work()?;
        let gpu = runtime.gpu()?;
        runtime.allocations.free_all_of(&gpu);
        runtime.modules.unload(&gpu)?;
        if runtime.devices.len() == 1 {
            runtime.host_blocks = Default::default();
            runtime.textures = Default::default();
        }
        Ok(())
    })
}

/// Makes a status the thread's last, for the calls that the headers implement. A `reason` is printed.
#[unsafe(no_mangle)]
unsafe extern "C" fn __gpu_cc_fail(status: Status, reason: *const c_char) -> Status {
    // SAFETY: a reason is a string literal.
    let reason = (!reason.is_null()).then(|| unsafe { std::ffi::CStr::from_ptr(reason) }.to_string_lossy());
    call(|_| Err(reason.map_or(status.into(), |reason| status.because(reason))))
}

/// Only NVIDIA's driver has these limits.
#[unsafe(no_mangle)]
extern "C" fn __gpu_cc_set_limit(limit: u32, value: usize) -> Status {
    call(|runtime| {
        let gpu = runtime.gpu()?;
        Status::INVALID_VALUE
            .unless(runtime.backend != Backend::Cuda || driver::set_limit(&gpu, limit, value).is_some())
    })
}
