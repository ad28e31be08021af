use anyhow::Result;
use gpu::{Backend, Error, Gpu, Launch, Null, args};

use crate::{HOST, assert_error, compile, kernel, launch, source, tests};

tests! {
    HOST => a_fault_comes_at_the_next_wait_and_the_device_goes_on;
    HOST => a_fault_reaches_the_thread_that_launched_it;
    HOST => a_wait_for_a_block_that_cannot_run_is_an_error in [("GPU_CPU_THREADS", "2")];
    &[Backend::Cpu] => a_fenced_wait_lets_a_later_thread_run;
    &[Backend::Cpu] => a_sweep_lets_later_threads_and_blocks_run in [("GPU_CPU_THREADS", "2")];
    &[Backend::Cpu] => a_fence_follows_the_stores_of_its_whole_warp;
    &[Backend::Cpu] => a_fenced_wait_that_nothing_ends_is_an_error;
    &[Backend::Cpu] => what_only_a_gpu_can_do_is_refused_at_its_line;
    &[Backend::Cuda] => an_illegal_address_is_sticky in [];
    &[Backend::Cuda] => a_failed_assert_is_sticky in [];
}

fn start(gpu: &Gpu, entry: &str, blocks: u32) -> Result<gpu::GpuBuffer<i32>> {
    let kernel = compile(gpu, source("faults.cu")?, entry)?;
    let out = gpu.zeros::<i32>(2)?;
    let pointer: &dyn gpu::KernelArg = if entry == "null_store" { &Null } else { &out };
    launch(&kernel, Launch::new(blocks, 64), &[pointer])?;
    Ok(out)
}

fn a_fault_comes_at_the_next_wait_and_the_device_goes_on(gpu: Gpu) -> Result<()> {
    for (entry, cause) in [
        ("null_store", "null"),
        (
            "failed_assert",
            "block (5, 0, 0) of `failed_assert`, thread (3, 0, 0) failed the assertion `blockIdx.x != 5 || threadIdx.x != 3`",
        ),
        ("failed_assert", "faults.cu:4"),
        ("trapped", "__trap"),
        ("split_warp", "a barrier can never complete"),
        ("deep_recursion", "illegal address"),
        ("deep_in_fiber", "overflowed its stack"),
    ] {
        let out = start(&gpu, entry, 5000)?;
        assert_error!(out.to_vec(), Error::Fault { sticky: false, .. }, cause);
        let values = gpu.upload(&[1, 2, 3])?;
        launch(&kernel(&gpu, "reverse")?, Launch::new(1, 64).shared(12), args![&values, 3])?;
        assert_eq!(values.to_vec()?, [3, 2, 1]);
    }
    Ok(())
}

fn a_fault_reaches_the_thread_that_launched_it(gpu: Gpu) -> Result<()> {
    let out = start(&gpu, "trapped", 1)?;
    let elsewhere = std::thread::scope(|scope| scope.spawn(|| [gpu.sync().is_ok(), gpu.sync().is_ok()]).join());
    assert_eq!(elsewhere.ok(), Some([false, true]));
    assert_error!(pollster::block_on(out.to_vec_async()), Error::Fault { .. });
    Ok(gpu.sync()?)
}

fn a_wait_for_a_block_that_cannot_run_is_an_error(gpu: Gpu) -> Result<()> {
    // Each of the two workers stands for 1,024 threads.
    for blocks in [2, 3, 32] {
        assert_eq!(start(&gpu, "grid_barrier", blocks)?.to_vec()?[0], blocks as i32);
    }
    assert_error!(start(&gpu, "grid_barrier", 33)?.to_vec(), Error::Fault { .. }, "can never complete", "32 blocks");
    Ok(())
}

fn what_only_a_gpu_can_do_is_refused_at_its_line(gpu: Gpu) -> Result<()> {
    let text = "__global__ void k() {
                    asm volatile(\"wgmma.fence.sync.aligned;\"); }";
    assert_error!(compile(&gpu, text, "k"), Error::Compile { .. }, "kernel.cu:2", "wgmma.fence");
    // SAFETY: it is refused unread.
    assert_error!(unsafe { gpu.load_binary(b".version 8.0") }, Error::InvalidInput(_), "cuda backend");
    Ok(())
}

fn is_sticky(gpu: Gpu, entry: &str, cause: &str) -> Result<()> {
    assert_error!(
        start(&gpu, entry, 8)
            .and_then(|_| Ok(gpu.sync()?))
            .map_err(|error| error.downcast::<Error>().expect("a runtime error")),
        Error::Fault { sticky: true, .. },
        cause,
        "restarts"
    );
    assert_error!(gpu.zeros::<u8>(16).and_then(|buffer| buffer.to_vec()), Error::Fault { sticky: true, .. });
    assert_error!(pollster::block_on(gpu.sync_async()), Error::Fault { sticky: true, .. });
    Ok(())
}

fn an_illegal_address_is_sticky(gpu: Gpu) -> Result<()> {
    is_sticky(gpu, "null_store", "CUDA_ERROR_ILLEGAL_ADDRESS")
}

fn a_failed_assert_is_sticky(gpu: Gpu) -> Result<()> {
    is_sticky(gpu, "failed_assert", "CUDA_ERROR_ASSERT")
}

fn a_sweep_lets_later_threads_and_blocks_run(gpu: Gpu) -> Result<()> {
    const LENGTH: i32 = 300;
    let depths = gpu.zeros::<i32>(LENGTH as usize)?;
    launch(&compile(&gpu, source("waits.cu")?, "depths_in_chain")?, Launch::new(3, 64), args![&depths, LENGTH])?;
    assert_eq!(depths.to_vec()?, Vec::from_iter((1..=LENGTH).rev()));
    Ok(())
}

fn a_fence_follows_the_stores_of_its_whole_warp(gpu: Gpu) -> Result<()> {
    let words = gpu.zeros::<u32>(32)?;
    launch(&compile(&gpu, source("waits.cu")?, "count_under_lock")?, Launch::new(3, 64), args![&words])?;
    assert_eq!(words.to_vec()?, [[0].as_slice(), &[6; 31]].concat());
    Ok(())
}

fn a_fenced_wait_that_nothing_ends_is_an_error(gpu: Gpu) -> Result<()> {
    let flag = gpu.zeros::<i32>(1)?;
    launch(&compile(&gpu, source("waits.cu")?, "wait_in_vain")?, Launch::new(1, 64), args![&flag])?;
    assert_error!(gpu.sync(), Error::Fault { .. }, "can never complete");
    Ok(())
}

fn a_fenced_wait_lets_a_later_thread_run(gpu: Gpu) -> Result<()> {
    let text = "__global__ void k(int* p) { if (threadIdx.x == 40) p[0] = 7; while (p[0] == 0) __threadfence(); atomicAdd(p + 1, p[0]); }";
    let out = gpu.zeros::<i32>(2)?;
    launch(&compile(&gpu, text, "k")?, Launch::new(1, 64), args![&out])?;
    assert_eq!(out.to_vec()?, [7, 7 * 64]);
    Ok(())
}
