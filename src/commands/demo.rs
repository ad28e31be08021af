//! `gpu`: proves that a device gives right answers.

use std::io::Write;

use anyhow::{Result, bail};
use gpu::{GpuBuffer, GpuKernel, KernelArg, Launch, Source, args};

use crate::cli::{self, Choice};

const LEN: usize = 1_000_000;

pub fn demo(out: &mut impl Write, ordinal: usize, choice: Option<Choice>) -> Result<()> {
    // Opened first, so that listing the devices does not start a GPU's context a second time.
    let gpu = cli::open(choice, ordinal);
    super::devices(out, false)?;
    let gpu = gpu?;
    let info = gpu.info();
    writeln!(out, "\nrunning on {} {}: {}", info.backend, info.ordinal, info.name)?;

    // Every value and result is exact in a float, fused or not.
    let xs: Vec<_> = (0..LEN).map(|index| index as f32).collect();
    let ys: Vec<_> = (0..LEN).map(|index| (index % 1000) as f32 - 0.5).collect();
    let x = gpu.upload(&xs)?;
    let y = gpu.upload(&ys)?;
    let sum = gpu.zeros::<f32>(LEN)?;
    // SAFETY: the sources are our own.
    let (vadd, saxpy) = unsafe {
        let vadd = gpu.compile(Source::new(include_str!("../../kernels/vadd.cu")).named("vadd.cu"), "vadd")?;
        (vadd, gpu.compile(Source::new(include_str!("../../kernels/saxpy.cu")).named("saxpy.cu"), "saxpy")?)
    };
    check(out, &vadd, args![&x, &y, &sum, LEN as i32], &sum, |index| xs[index] + ys[index])?;
    check(out, &saxpy, args![2.5f32, &x, &y, LEN as i32], &y, |index| 2.5 * xs[index] + ys[index])
}

fn check(
    out: &mut impl Write,
    kernel: &GpuKernel,
    args: &[&dyn KernelArg],
    result: &GpuBuffer<f32>,
    expected: impl Fn(usize) -> f32,
) -> Result<()> {
    // SAFETY: both kernels touch `LEN` elements of buffers that long.
    let time = result.gpu().time(|| unsafe { kernel.launch(Launch::linear(LEN, 256), args) })?;
    if let Some((index, got)) = result.to_vec()?.into_iter().enumerate().find(|&(index, got)| got != expected(index)) {
        bail!("{} is wrong at element {index}: got {got}, expected {}", kernel.name(), expected(index));
    }
    Ok(writeln!(out, "{:<6} {LEN} elements correct ({:.3} ms)", kernel.name(), time.as_secs_f64() * 1e3)?)
}
