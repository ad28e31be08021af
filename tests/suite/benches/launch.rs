//! The host's cost of queueing a checked launch, beside a bare `cuLaunchKernel` of the same cubin.

use std::ffi::c_void;
use std::ptr;
use std::time::Instant;

use anyhow::{Result, ensure};
use cudarc::driver::sys;
use gpu::{Backend, Launch, Source, args};

const SOURCE: &str = include_str!("../../../kernels/vadd.cu");
/// Few enough that the driver's queue never fills, which would time the GPU instead.
const BATCH: usize = 200;
const ROUNDS: usize = 1000;

fn batch_nanos(mut launch: impl FnMut() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    (0..BATCH).try_for_each(|_| launch())?;
    Ok(start.elapsed().as_nanos() as f64 / BATCH as f64)
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<()> {
    let (gpu, source) = (gpu::open_on(Backend::Cuda, 0)?, Source::new(SOURCE));
    let (ones, ours, theirs) = (gpu.upload(&[1f32; 32])?, gpu.zeros::<f32>(32)?, gpu.zeros::<f32>(32)?);
    let cubin = gpu::inspect::cuda_binary(&source, "vadd", &gpu.info().architecture)?;
    let (mut ones_at, mut theirs_at, mut n) = (ones.address()?, theirs.address()?, 32i32);
    let mut cells: [*mut c_void; 4] =
        [(&raw mut ones_at).cast(), (&raw mut theirs_at).cast(), (&raw mut theirs_at).cast(), (&raw mut n).cast()];
    let (mut module, mut function, mut stream) = (ptr::null_mut(), ptr::null_mut(), ptr::null_mut());
    let (mut checked, mut bare) = (Vec::new(), Vec::new());
    // SAFETY: the kernel is our own and stays inside 32 elements. The runtime has left the primary
    // context current, and each side is idle before the other starts.
    unsafe {
        let vadd = gpu.compile(&source, "vadd")?;
        sys::cuModuleLoadData(&mut module, cubin.as_ptr().cast()).result()?;
        sys::cuModuleGetFunction(&mut function, module, c"vadd".as_ptr()).result()?;
        sys::cuStreamCreate(&mut stream, sys::CUstream_flags::CU_STREAM_NON_BLOCKING as u32).result()?;
        for _ in 0..ROUNDS {
            checked.push(batch_nanos(|| Ok(vadd.launch(Launch::new(1, 32), args![&ones, &ours, &ours, 32])?))?);
            gpu.sync()?;
            bare.push(batch_nanos(|| {
                Ok(sys::cuLaunchKernel(function, 1, 1, 1, 32, 1, 1, 0, stream, cells.as_mut_ptr(), ptr::null_mut())
                    .result()?)
            })?);
            sys::cuStreamSynchronize(stream).result()?;
        }
    }
    let expected = [(BATCH * ROUNDS) as f32; 32];
    ensure!(ours.to_vec()? == expected && theirs.to_vec()? == expected, "some launches did not run");
    let (checked, bare) = (median(checked), median(bare));
    println!("{}: checked {checked:.0} ns, cuLaunchKernel {bare:.0} ns, ratio {:.3}", gpu.info().name, checked / bare);
    Ok(())
}
