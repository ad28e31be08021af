//! A launch that takes a kernel outside its memory is an error, and the process goes on.

use anyhow::Result;
use gpu::{Backend, Error, Gpu, GpuKernel, Launch, args};

use crate::{COMPILING, assert_error, compile, launch, source, tests};

const CPU: &[Backend] = &[Backend::Cpu];

tests! {
    CPU => a_write_beside_a_buffer_is_reported;
    CPU => a_long_overrun_is_reported_once;
    CPU => an_overrun_in_a_graph_is_reported;
    CPU => a_second_free_is_reported;
    &[Backend::Cpu, Backend::Wgsl] => dynamic_shared_memory_has_to_be_given;
    COMPILING => launch_bounds_limit_the_block;
    CPU => the_shim_route_reports_the_same in [("GPU_CPU_ROUTE", "shim")];
}

fn kernel(gpu: &Gpu, entry: &str) -> gpu::Result<GpuKernel> {
    compile(gpu, source("overruns.cu")?, entry)
}

fn a_write_beside_a_buffer_is_reported(gpu: Gpu) -> Result<()> {
    let put = kernel(&gpu, "put")?;
    for length in [1, 64, 1000, 1 << 18, 3_000_001] {
        let buffer = gpu.zeros::<i32>(length as usize)?;
        for index in [length, length + 15, -1] {
            launch(&put, Launch::new(1, 1), args![&buffer, index])?;
            assert_error!(gpu.sync(), Error::Fault { sticky: false, .. }, "`put` wrote outside `target`", "gpu check");
        }
        for index in [0, length - 1] {
            launch(&put, Launch::new(1, 1), args![&buffer, index])?;
        }
        gpu.sync()?;
    }
    Ok(())
}

fn a_long_overrun_is_reported_once(gpu: Gpu) -> Result<()> {
    let fill = kernel(&gpu, "fill")?;
    let buffers: Vec<_> = (0..4).map(|_| gpu.zeros::<i32>(100)).collect::<gpu::Result<_>>()?;
    // The first reaches the neighbours, and the second the guard.
    for count in [1000, 1 << 28] {
        launch(&fill, Launch::new(1, 32), args![&buffers[0], count])?;
        assert_error!(gpu.sync(), Error::Fault { sticky: false, .. }, "gpu check");
        for buffer in &buffers {
            launch(&fill, Launch::new(1, 32), args![buffer, 100])?;
        }
        gpu.sync()?;
    }
    assert_eq!(gpu.zeros::<i32>(100)?.to_vec()?, [0; 100]);
    Ok(())
}

fn an_overrun_in_a_graph_is_reported(gpu: Gpu) -> Result<()> {
    let put = kernel(&gpu, "put")?;
    let buffer = gpu.zeros::<i32>(10)?;
    let builder = gpu.graph();
    // SAFETY: the store lands in the gap after the buffer.
    unsafe { builder.launch(&put, Launch::new(1, 1), args![&buffer, 10]) }?;
    builder.finish()?.replay()?;
    assert_error!(gpu.sync(), Error::Fault { sticky: false, .. }, "a buffer of 40 bytes");
    Ok(())
}

fn a_second_free_is_reported(gpu: Gpu) -> Result<()> {
    let out = gpu.zeros::<i32>(1)?;
    launch(&kernel(&gpu, "free_twice")?, Launch::new(1, 1), args![&out])?;
    assert_error!(gpu.sync(), Error::Fault { sticky: false, .. }, "freed it twice");
    assert_eq!(out.to_vec()?, [5]);
    Ok(())
}

fn dynamic_shared_memory_has_to_be_given(gpu: Gpu) -> Result<()> {
    let reverse = kernel(&gpu, "reverse")?;
    let out = gpu.zeros::<i32>(8)?;
    launch(&reverse, Launch::new(1, 8), args![&out, 1])?;
    assert_error!(gpu.sync(), Error::Fault { .. }, "dynamic shared memory");
    launch(&reverse, Launch::new(1, 8), args![&out, 0])?;
    assert_eq!(out.to_vec()?, [0, 1, 2, 3, 4, 5, 6, 7]);
    launch(&reverse, Launch::new(1, 8).shared(32), args![&out, 1])?;
    assert_eq!(out.to_vec()?, [7, 6, 5, 4, 3, 2, 1, 0]);
    Ok(())
}

fn launch_bounds_limit_the_block(gpu: Gpu) -> Result<()> {
    let bounded = kernel(&gpu, "bounded<2>")?;
    let out = gpu.zeros::<i32>(1)?;
    assert_error!(launch(&bounded, Launch::new(1, [13, 5]), args![&out]), Error::InvalidLaunch { .. }, "allow 64");
    launch(&bounded, Launch::new(1, 64), args![&out])?;
    assert_eq!(out.to_vec()?, [64]);
    Ok(())
}

fn the_shim_route_reports_the_same(gpu: Gpu) -> Result<()> {
    a_write_beside_a_buffer_is_reported(gpu.clone())?;
    dynamic_shared_memory_has_to_be_given(gpu.clone())?;
    launch_bounds_limit_the_block(gpu)
}
