//! The settings of the calling thread change no result, and are left as they were.

use std::arch::asm;

use anyhow::Result;
use gpu::{Arithmetic, Backend, Error, Gpu, Launch, Null, args};

use crate::{assert_error, compile, launch, tests};

tests! {
    &[Backend::Cpu] => the_hosts_float_mode_changes_nothing in [("GPU_CPU_THREADS", "3")];
    &[Backend::Cpu] => openmp_binding_leaves_the_caller_alone in [("OMP_PROC_BIND", "true"), ("OMP_PLACES", "threads")];
}

/// Flushes subnormals, rounds up, and traps on every exception.
#[cfg(target_arch = "x86_64")]
const HOSTILE_MODE: u64 = 0xc040 | 0x0b40 << 32;
#[cfg(target_arch = "aarch64")]
const HOSTILE_MODE: u64 = 1 << 24 | 1 << 22;

/// Sets this thread's MXCSR and, above it, the x87 control word. Returns the old ones.
#[cfg(target_arch = "x86_64")]
fn swap_float_mode(new: u64) -> u64 {
    let mut old = 0u64;
    // SAFETY: both places are eight bytes long, and the caller does no arithmetic of its own in the new mode.
    unsafe {
        asm!("stmxcsr [{0}]", "fnstcw [{0} + 4]", in(reg) &raw mut old);
        asm!("ldmxcsr [{0}]", "fnclex", "fldcw [{0} + 4]", in(reg) &raw const new);
    }
    old
}

/// Sets this thread's FPCR, and returns the old one.
#[cfg(target_arch = "aarch64")]
fn swap_float_mode(new: u64) -> u64 {
    let old;
    // SAFETY: the caller does no arithmetic of its own in the new mode.
    unsafe { asm!("mrs {0}, fpcr", "msr fpcr, {1}", out(reg) old, in(reg) new) };
    old
}

/// Each result is computed twice: from arguments, and from constants that the compiler folds.
const SENSITIVE: &str = "
    __device__ void results(float* out, float tiny, float one) {
        out[0] = tiny * 0.5f;
        out[1] = one + 1e-10f;
        out[2] = one / (one - one);
    }
    __global__ void k(float* out, float tiny, float one) {
        if (threadIdx.x > 0) return;
        results(out + 6 * blockIdx.x, tiny, one);
        results(out + 6 * blockIdx.x + 3, 0x1p-140f, 1.0f);
    }";

fn the_hosts_float_mode_changes_nothing(gpu: Gpu) -> Result<()> {
    const TINY: f32 = f32::from_bits(1 << 9);
    const EXPECTED: [u32; 3] = [1 << 8, 1f32.to_bits(), f32::INFINITY.to_bits()];
    let checker = gpu_suite::open(Backend::Check)?;
    let own_mode = swap_float_mode(HOSTILE_MODE);

    // The larger grid starts the workers, and is long enough for them to join in.
    for (gpu, blocks) in [(&gpu, 200_000), (&checker, 1)] {
        let kernel = compile(gpu, SENSITIVE, "k")?;
        let out = gpu.zeros::<f32>(6 * blocks)?;
        launch(&kernel, Launch::new(blocks as u32, 32), args![&out, TINY, 1f32])?;
        assert!(out.cast::<[u32; 3]>()?.to_vec()?.iter().all(|results| *results == EXPECTED));

        let builder = gpu.graph();
        let sum = builder.scalar(TINY)?;
        builder.calculate(&sum, &sum, Arithmetic::Add, &sum)?;
        builder.finish()?.replay()?;
        assert_eq!(sum.cast::<u32>()?.to_vec()?, [1 << 10]);
    }
    assert_eq!(swap_float_mode(HOSTILE_MODE), HOSTILE_MODE);

    launch(&compile(&gpu, SENSITIVE, "k")?, Launch::new(1, 32), args![Null, TINY, 1f32])?;
    assert_error!(gpu.sync(), Error::Fault { .. }, "null");
    assert_eq!(swap_float_mode(own_mode), HOSTILE_MODE, "after a crash");
    Ok(())
}

fn openmp_binding_leaves_the_caller_alone(gpu: Gpu) -> Result<()> {
    let allowed_cores = || std::thread::available_parallelism().map(|count| count.get());
    let before = allowed_cores()?;
    if before == 1 {
        return Err(gpu_suite::Excused("there is only one core".to_owned()).into());
    }
    let out = gpu.zeros::<i32>(1)?;
    let kernel = compile(&gpu, "__global__ void k(int* out) { atomicAdd(out, 1); }", "k")?;
    launch(&kernel, Launch::new(4096, 32), args![&out])?;
    assert_eq!(out.to_vec()?, [4096 * 32]);
    assert_eq!(allowed_cores()?, before);
    Ok(())
}
